"""Vector and PNG tiles of a table's zones or flows, each made on demand."""

import gzip
import io
import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import mapbox_vector_tile
import numpy as np
import shapely
from pmtiles.tile import zxy_to_tileid

from geodp.domain.arrays import Floats, Ints
from geodp.domain.errors import GeodpError
from geodp.export.layers.attributes import plain_records
from geodp.export.options import LAYER, MAX_ZOOM, Options
from geodp.export.tables.choropleth import Choropleth
from geodp.export.tables.classes import UNCOVERED_COLOUR
from geodp.export.tables.lines import drawing_of
from geodp.export.tiles.archives import write_archive
from geodp.export.tiles.mercator import EXTENT, Tile
from geodp.export.tiles.tiler import PNG_PIXELS
from geodp.geometry.regions import Polygons
from geodp.release.zone_table import ZoneTable

MAX_TILES = 200_000
"""At the deepest zoom of one archive."""

MOST_LINES = 5_000
_MOST_FEATURES = 10_000
"""In one tile. Zones are never merged or dropped, so a table of more has no tiles far out."""

_USUAL_TILES, _DEEPEST_DEFAULT = 1_000, 18
_UNITS_ACROSS = 256  # What a small zone should span at the deepest zoom.
_MARGIN = 32 / EXTENT  # Keeps a tile's cut edges out of sight.
_MANY_VERTICES, _KEPT_PIECES = 1_000, 4_096
_WORLD = Tile(0, 0, 0)


def write(table: ZoneTable, path: Path, options: Options) -> None:
    """Write every zoom as an archive of vector tiles or of PNG."""
    tiler = ZoneTiler(drawing_of(table, options, MOST_LINES))
    if options.max_zoom is not None:
        tiler.max_zoom = _checked_zoom(tiler, options.max_zoom)
    classes = tiler.drawing.classes
    legend = json.dumps(list(zip(classes.labels, classes.colours, strict=True)))
    facts = tiler.tilejson() | {"legend": legend}
    write_archive(path, tiler.all_tiles(options.raster), facts, options.raster)


class ZoneTiler:
    """Any tile of a drawing. A feature carries its whole zone's figures in every tile it meets."""

    def __init__(self, drawing: Choropleth) -> None:
        self.drawing, degrees = drawing, drawing.lonlat()
        self._shapes = shapely.transform(degrees, _on_world, interleaved=False)
        self._index = shapely.STRtree(self._shapes)
        self._detailed = shapely.get_num_coordinates(self._shapes) > _MANY_VERTICES
        self._piece = lru_cache(_KEPT_PIECES)(self._make_piece)
        boxes = shapely.bounds(self._shapes[~shapely.is_empty(self._shapes)])
        self._boxes = boxes if len(boxes) else np.array([[0.0, 0, 1, 1]])
        self._extent = np.r_[self._boxes[:, :2].min(axis=0), self._boxes[:, 2:].max(axis=0)]
        layer = drawing.layer()
        self._attributes = layer.drop(columns=layer.geometry.name)

    @cached_property
    def min_zoom(self) -> int:
        def fullest(zoom: int) -> int:
            tiles = np.floor(self._boxes[:, :2] * 2**zoom) @ (2**zoom, 1)
            return np.unique(tiles, return_counts=True)[1].max()

        return next((z for z in range(MAX_ZOOM) if fullest(z) <= _MOST_FEATURES), MAX_ZOOM)

    @cached_property
    def max_zoom(self) -> int:
        """The zoom that shows the outlines of small zones well, if that takes few tiles."""
        small = np.quantile((self._boxes[:, 2:] - self._boxes[:, :2]).max(axis=1), 0.05)
        detailed = np.ceil(np.log2(_UNITS_ACROSS / EXTENT / max(small, 1e-12)))
        wanted = int(min(max(detailed, self._fitting_zoom + 2), _DEEPEST_DEFAULT))
        return max(self.deepest(_USUAL_TILES, wanted), self.min_zoom)

    def tiles_at(self, zoom: int) -> float:
        """At most how many tiles of a zoom hold anything."""
        corners = np.floor(np.vstack([self._extent, self._boxes]) * 2**zoom)
        tiles = (corners[:, 2:] - corners[:, :2] + 1).prod(axis=1)
        return min(tiles[0], tiles[1:].sum())

    def deepest(self, tiles: int, at_most: int) -> int:
        return max((z for z in range(at_most + 1) if self.tiles_at(z) <= tiles), default=0)

    def vector(self, z: int, x: int, y: int) -> bytes:
        """A Mapbox Vector Tile, not compressed; no bytes where there is nothing."""
        rows, shapes = self._cut(Tile(z, x, y), EXTENT)
        shapes = shapely.orient_polygons(shapely.set_precision(shapely.simplify(shapes, 0.5), 1))
        kept = ~shapely.is_empty(shapes)
        records = plain_records(self._attributes.iloc[rows[kept]])
        features = [
            {"id": row, "geometry": shape, "properties": record}
            for row, shape, record in zip(rows[kept].tolist(), shapes[kept], records, strict=True)
        ]
        return _encoded(features) if features else b""

    def png(self, z: int, x: int, y: int) -> bytes:
        """A picture of the shades: grey where not covered, transparent where there is no shade."""
        from PIL import Image, ImageColor
        from rasterio.features import rasterize

        rows, shapes = self._cut(Tile(z, x, y), PNG_PIXELS)
        drawing, pixels = self.drawing, np.zeros((PNG_PIXELS, PNG_PIXELS), np.uint8)
        if len(rows):
            levels = drawing.classes.of(drawing.shades[rows]) + 1
            levels[np.isnan(drawing.figures["count"][rows])] = len(drawing.classes.colours) + 1
            rasterize(zip(shapes, levels.tolist(), strict=True), out=pixels)
        colours = ("#ffffff00", *drawing.classes.colours, UNCOVERED_COLOUR)
        image, buffer = Image.fromarray(pixels), io.BytesIO()
        image.putpalette(
            np.array([ImageColor.getcolor(c, "RGBA") for c in colours], np.uint8).tobytes(), "RGBA"
        )
        image.save(buffer, "PNG")
        return buffer.getvalue()

    def all_tiles(self, raster: bool) -> Iterator[tuple[Tile, bytes]]:
        """The tiles that meet anything, as PNG or gzipped MVT, in the order of PMTiles."""
        level = [_WORLD]
        for zoom in range(self.max_zoom + 1):
            for tile in level if zoom >= self.min_zoom else ():
                # An archive needs one tile, even an empty one.
                data = self.png(*tile) if raster else self.vector(*tile) or _encoded([])
                yield tile, data if raster else gzip.compress(data, 3, mtime=0)
            parents = level if zoom < self.max_zoom else []
            below = [each for tile in parents for each in tile.children if len(self._near(each)[0])]
            level = sorted(below, key=lambda tile: zxy_to_tileid(*tile))

    def tilejson(self) -> dict[str, Any]:
        """TileJSON 3.0, lacking only the address of the tiles."""
        west, east = _WORLD.longitudes(self._extent[::2] * EXTENT).tolist()
        north, south = _WORLD.latitudes(self._extent[1::2] * EXTENT).tolist()
        zooms = {"minzoom": self.min_zoom, "maxzoom": self.max_zoom}
        kinds = {"b": "Boolean"} | dict.fromkeys("iuf", "Number")
        fields = {str(k): kinds.get(v.kind, "String") for k, v in self._attributes.dtypes.items()}
        start = max(min(self._fitting_zoom, self.max_zoom), self.min_zoom)
        return {
            "tilejson": "3.0.0",
            "name": LAYER,
            "description": self.drawing.description,
            "bounds": [west, south, east, north],
            "center": [(west + east) / 2, (south + north) / 2, start],
            "vector_layers": [{"id": LAYER, "fields": fields, **zooms}],
            **zooms,
        }

    @property
    def _fitting_zoom(self) -> int:
        """The deepest zoom at which everything spans no more than two tiles."""
        return int(np.log2(2 / max(*(self._extent[2:] - self._extent[:2]), 1e-9)))

    def _near(self, tile: Tile) -> tuple[Ints, Polygons]:
        """The rows that a tile meets, and their shapes, which may lack what is far from it."""
        window = shapely.box(*_window(tile))
        shapes = self._shapes[rows := np.sort(self._index.query(window))]
        for at in np.flatnonzero(self._detailed[rows]):
            shapes[at] = self._piece(int(rows[at]), tile.parent)
        shapely.prepare(window)
        meets = shapely.intersects(window, shapes)
        return rows[meets], shapes[meets]

    def _make_piece(self, row: int, tile: Tile) -> shapely.Geometry:
        """A detailed shape is cut zoom by zoom, so that no tile pays for all its vertices."""
        if not tile.z:
            return shapely.make_valid(self._shapes[row], method="structure", keep_collapsed=False)
        whole, window = self._piece(row, tile.parent), shapely.box(*_window(tile))
        if shapely.get_num_coordinates(whole) <= _MANY_VERTICES or window.covers(whole.envelope):
            return whole
        parts = shapely.get_parts(whole & window)
        return shapely.multipolygons(parts[shapely.get_dimensions(parts) == 2])

    def _cut(self, tile: Tile, units: int) -> tuple[Ints, Polygons]:
        """The rows that a tile meets, and their shapes in its units."""
        if tile.z < self.min_zoom:
            return np.arange(0), np.empty(0, object)
        rows, shapes = self._near(tile)
        shapes = shapely.clip_by_rect(shapes, *_window(tile))
        shapes = shapely.transform(shapes, lambda at: (at * 2**tile.z - (tile.x, tile.y)) * units)
        shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        return rows[~shapely.is_empty(shapes)], shapes[~shapely.is_empty(shapes)]


def _on_world(longitudes: Floats, latitudes: Floats) -> tuple[Floats, Floats]:
    """Web Mercator, from 0 to 1 eastward and southward."""
    return _WORLD.across(longitudes) / EXTENT, (_WORLD.down(latitudes) / EXTENT).clip(0, 1)


def _window(tile: Tile) -> Floats:
    return (np.tile(tile[1:], 2) + np.repeat([-_MARGIN, 1 + _MARGIN], 2)) / 2**tile.z


def _encoded(features: list[dict[str, Any]]) -> bytes:
    layer = {"name": LAYER, "features": features}
    options = {"y_coord_down": True, "check_winding_order": False}
    return mapbox_vector_tile.encode(layer, default_options=options)


def _checked_zoom(tiler: ZoneTiler, zoom: int) -> int:
    least, most = tiler.min_zoom, max(tiler.deepest(MAX_TILES, MAX_ZOOM), tiler.min_zoom)
    if not least <= zoom <= most:
        raise GeodpError(
            f"--max-zoom must be from {least} to {most} for these zones. Further out, a tile would "
            f"hold over {_MOST_FEATURES:,}; further in, there would be over {MAX_TILES:,} tiles."
        )
    return zoom
