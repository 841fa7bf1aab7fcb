"""Vector and PNG tiles of a release, each made on demand."""

import io
import math
from functools import cached_property
from typing import Any

import numpy as np

from geodp.accounting.statement import plain_words
from geodp.domain.arrays import Floats, Ints
from geodp.domain.crs import LONLAT, METRES_PER_DEGREE
from geodp.export.drawing.scale import Scale, palette
from geodp.export.drawing.surface import Surface
from geodp.export.options import LAYER
from geodp.export.tiles import mvt
from geodp.export.tiles.features import cut, sliver_widths
from geodp.export.tiles.mercator import EXTENT, MAX_LATITUDE, Tile
from geodp.export.tiles.projection import LonLatView, ProjectedView
from geodp.geometry.areas import rect_km2
from geodp.release.density_map import DensityMap

MAX_TILE_BYTES = 500_000
"""Before compression."""

PNG_PIXELS = 256
_MOST_FEATURES = 10_000
_BUNDLE = 16
_DEEPEST_DEFAULT = 18
_FINEST_UNITS, _FINEST_UNITS_AT_THE_END = 12, 2
"""Smaller cells are merged. Clients magnify the deepest zoom, so that keeps more."""

_PALETTE = palette().tobytes()


class Tiler:
    """Any tile of a release, at any zoom. Threads may share one.

    At every zoom the features' counts add up to the release's total: cells too small to see are
    merged, never dropped, and a cell cut by a tile's edge gives each side its share.

    Parameters
    ----------
    scale
        The colours of PNG tiles; by default, fitted to the release.
    """

    min_zoom = 0

    def __init__(self, release: DensityMap, scale: Scale | None = None) -> None:
        self.release, self.surface, self._scale = release, Surface(release), scale
        self.view: LonLatView | ProjectedView = (
            LonLatView if release.lattice.crs == LONLAT else ProjectedView
        )(self.surface)

    @property
    def scale(self) -> Scale:
        return self._scale or self.surface.scale

    @cached_property
    def max_zoom(self) -> int:
        """The zoom at which the finest cells that matter fit in tiles unmerged."""
        counts, areas = self.surface.drawn
        if not len(counts):
            return self._fitting_zoom
        km2 = np.quantile(areas, 0.02, weights=counts, method="inverted_cdf")
        tile_degrees = math.sqrt(km2 * _MOST_FEATURES) * 900 / METRES_PER_DEGREE
        zoom = math.log2(360 * math.cos(math.radians(self._centre[1])) / tile_degrees)
        return min(max(math.ceil(zoom), self._fitting_zoom), _DEEPEST_DEFAULT)

    def vector(self, z: int, x: int, y: int) -> bytes:
        """A Mapbox Vector Tile, not compressed; no bytes where the release has nothing."""
        finest = _FINEST_UNITS if z < self.max_zoom else _FINEST_UNITS_AT_THE_END
        tile, most = Tile(z, x, y), _MOST_FEATURES
        windows, trees = self.view.windows(tile), (self.release.tree, self.surface.shades.tree)
        while len(windows.boxes):
            areas = finest**2 * windows.cells_per_unit
            features = cut(
                *trees, self._children(finest / EXTENT / 2**z), windows.corners, areas, most
            )
            if not len(features.counts):
                break
            km2 = np.fmax(rect_km2(self.release.lattice, features.boxes) * features.filled, 1e-15)
            values = np.array([features.counts, features.counts / km2, features.shades / km2]).T
            data = mvt.encode(self.view.to_tile(tile, windows, features), features.starts, values)
            if len(data) <= MAX_TILE_BYTES:
                return data
            most = int(len(values) * 0.95 * MAX_TILE_BYTES / len(data))
        return b""

    def png(self, z: int, x: int, y: int) -> bytes:
        """A picture of the shades, transparent where nothing is drawn."""
        from PIL import Image

        levels = self.scale.levels(self.view.densities(Tile(z, x, y), PNG_PIXELS))
        image, buffer = Image.fromarray(levels), io.BytesIO()
        image.putpalette(_PALETTE, "RGBA")
        image.save(buffer, "PNG")
        return buffer.getvalue()

    def shades_any(self, tile: Tile) -> bool:
        """Whether anything might be drawn in the tile, at its own zoom or a deeper one."""
        shades, corners = self.surface.shades.tree, self.view.windows(tile).corners
        whole = np.full(len(corners), np.inf)
        return bool(
            cut(shades, shades, shades.shape.child_count, corners, whole, len(corners)).counts.any()
        )

    def tilejson(self) -> dict[str, Any]:
        """TileJSON 3.0, lacking only the address of the tiles."""
        west, south, east, north = self.view.extent
        south, north = np.clip([south, north], -MAX_LATITUDE, MAX_LATITUDE).tolist()
        box = [west, south, east, north]
        bounds: dict[str, Any] = {"bounds": box}
        if east > 180:  # TileJSON's bounds may not cross it, so the true ones get tippecanoe's key.
            bounds["bounds"] = [-180, south, 180, north]
            bounds["antimeridian_adjusted_bounds"] = ",".join(map(str, box))
        zooms = {"minzoom": self.min_zoom, "maxzoom": self.max_zoom}
        layer = {"id": LAYER, "fields": dict.fromkeys(mvt.FIELDS, "Number"), **zooms}
        return {
            "tilejson": "3.0.0",
            "name": LAYER,
            "description": plain_words(self.release.manifest),
            **bounds,
            "center": [*self._centre, min(self._fitting_zoom, self.max_zoom)],
            "vector_layers": [layer],
            **zooms,
        }

    @cached_property
    def cell_size(self) -> Floats:
        """About how much of the web map's width and height one cell of the lattice spans."""
        west, south, east, north = self.view.extent
        top, bottom = Tile(0, 0, 0).down(np.array([north, south])) / EXTENT
        return np.array([(east - west) / 360, bottom - top]) / self.release.lattice.side

    def _children(self, width: float) -> Ints:
        """Each node's number of children, with none for a bundle of slivers below this width.

        Every tile along a bundle would otherwise visit each sliver. The width depends on the zoom
        alone, so neighbouring tiles agree on their shares.
        """
        children, (bundles, widths) = self.release.tree.shape.child_count, self._bundles
        if len(thin := bundles[widths < width]):
            children = children.copy()
            children[thin] = 0
        return children

    @cached_property
    def _bundles(self) -> tuple[Ints, Floats]:
        tree = self.release.tree
        widths = sliver_widths(tree, self.cell_size)
        # Small families are as quickly walked as skipped.
        many = tree.shape.summed(np.ones(len(tree.leaves))) >= _BUNDLE
        return np.flatnonzero(many := many & np.isfinite(widths)), widths[many]

    @property
    def _centre(self) -> tuple[float, float]:
        west, south, east, north = self.view.extent
        latitude = min(max((south + north) / 2, -MAX_LATITUDE), MAX_LATITUDE)
        return ((west + east) / 2 + 180) % 360 - 180, latitude

    @property
    def _fitting_zoom(self) -> int:
        """The deepest zoom at which the whole release spans no more than two tiles."""
        west, south, east, north = self.view.extent
        rows = Tile(0, 0, 0).down(np.array([north, south]))
        span = max((east - west) / 360, np.ptp(rows) / EXTENT)
        return min(int(math.log2(2 / span)), _DEEPEST_DEFAULT)
