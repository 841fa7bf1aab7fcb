"""A release as a layer: its own cells, a grid, hexagons or synthetic points."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
import shapely
from geopandas import GeoDataFrame

from geodp.domain.arrays import Floats, Rects
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, is_geographic, transformer
from geodp.domain.errors import GeodpError
from geodp.export.drawing.scale import Scale
from geodp.export.drawing.surface import Surface
from geodp.export.layers.style import Style, density_style
from geodp.export.layers.synthetic import drawn_points
from geodp.export.layers.writing import BATCH_ROWS, write_draft
from geodp.export.metadata import file_metadata
from geodp.export.options import Options
from geodp.geometry import grids
from geodp.geometry.areas import rect_km2
from geodp.geometry.extents import in_own_crs, lonlat_extent
from geodp.geometry.regions import Polygons, folded
from geodp.release.density_map import DensityMap
from geodp.release.intervals import error_model, interval
from geodp.release.queries.traversal import box_sums

MAX_GRID_CELLS = 5_000_000
MAX_SYNTHETIC_POINTS = 20_000_000

_EQUAL_AREA = "EPSG:6933"
_PLACE = ["lon", "lat", "x", "y", *Bounds._fields]
"""Columns that stand in for the geometry in CSV."""

_SYNTHETIC = "Synthetic points drawn from noisy counts. None is the place of a real person. "


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Write the layer in the format that the ending names, a batch of rows at a time."""
    surface, ending = Surface(release), path.suffix.lower()
    metadata = file_metadata(release.manifest)
    if options.points:
        metadata["description"] = _SYNTHETIC + metadata["description"]
    frames, width = _frames(surface, options)
    drawn: list[Floats] = []

    def finished(frame: GeoDataFrame) -> GeoDataFrame:
        if ending == ".gpkg" and (options.grid or options.h3 is not None):
            drawn.append(frame.loc[frame["shade"] > 0, ["shade", "count"]].to_numpy())
        if ending.endswith("json") and frame.crs != LONLAT:
            # Long edges bend on the way to longitude and latitude.
            frame = frame.set_geometry(frame.segmentize(width / 256))
        return frame if ending == ".csv" else frame.drop(columns=_PLACE, errors="ignore")

    def style() -> Style | None:
        if not drawn:
            return None if options.points else density_style(surface.scale)
        shades, counts = np.concatenate(drawn).T
        drawn.clear()
        return density_style(Scale.fit(shades, counts.clip(1e-9)))

    write_draft(map(finished, frames), path, metadata, style)


def _frames(surface: Surface, options: Options) -> tuple[Iterator[GeoDataFrame], float]:
    """The batches of rows, and the width of them all in their CRS."""
    lattice = surface.lattice
    if options.points:
        return _points(surface.release), lattice.width
    if options.h3 is not None:
        return _hexagons(surface, options.h3), lattice.width
    if options.grid is None:
        return _cells(surface), lattice.width
    grid = grids.square_grid(lattice, options.grid, MAX_GRID_CELLS)
    squares = _projected_grid if lattice.geographic else _grid
    frames = (squares(surface, piece) for piece in grid.pieces(BATCH_ROWS))
    return frames, float(np.ptp(grid.x_edges))


def _cells(surface: Surface) -> Iterator[GeoDataFrame]:
    tree, shades = surface.release.tree, surface.shades.tree
    for start in range(0, len(tree.leaves), BATCH_ROWS):
        own, shaded = (each.leaves[start : start + BATCH_ROWS] for each in (tree, shades))
        yield _some_cells(surface.release, tree.rects[own], tree.counts[own], shades.counts[shaded])


def _some_cells(release: DensityMap, rects: Rects, counts: Floats, shades: Floats) -> GeoDataFrame:
    lattice, rounding = release.lattice, release.rounding
    boxes = lattice.to_map(rects)
    # Each cell visits few nodes, so this is quicker than building estimate()'s index.
    sums = sum(box_sums(tree, rects.astype(float), rounding.cells) for tree in release.trees)
    _, variances, *allowances = error_model(sums, rounding.off_line)
    low, high = interval(counts, variances, 0.95, release.manifest, *allowances)
    columns = _columns((counts, low, high), shades, rect_km2(lattice, rects))
    if lattice.geographic:
        boxes[:, ::2] -= 360 * (boxes[:, :1] >= 180)
    shapes = shapely.box(*boxes.T)
    if lattice.geographic:
        shapes, boxes[:, 2] = folded(shapes, 0), boxes[:, 2] - 360 * (boxes[:, 2] > 180 + 1e-9)
    sides = dict(zip(Bounds._fields, boxes.T, strict=True))
    return GeoDataFrame(sides | columns, geometry=shapes, crs=lattice.crs)


def _grid(surface: Surface, grid: grids.SquareGrid) -> GeoDataFrame:
    """Squares in the release's own projected CRS."""
    lattice, boxes = surface.lattice, grid.boxes
    areas = rect_km2(lattice, (boxes - np.tile(lattice.bounds[:2], 2)) * np.tile(lattice.scale, 2))
    columns = _columns(surface.release.judged(boxes), surface.shades.count(boxes), areas)
    place = _place(lattice.crs, (boxes[:, :2] + boxes[:, 2:]) / 2)
    return GeoDataFrame(place | columns, geometry=shapely.box(*boxes.T), crs=lattice.crs)


def _projected_grid(surface: Surface, grid: grids.SquareGrid) -> GeoDataFrame:
    """Squares in a projection chosen for a release in degrees."""
    lattice = surface.lattice
    boxes, squares, regions = grid.boxes, grid.squares, grid.regions(lattice)
    place = _place(lattice.crs, grid.in_lattice_crs(lattice, (boxes[:, :2] + boxes[:, 2:]) / 2))
    frame = GeoDataFrame(place, geometry=squares, crs=grid.crs)
    # A square's area on these projections is its true one, to within 0.2% inside a UTM zone.
    return _answered(surface, frame, regions, regions, shapely.area(squares) / 1e6)


def _hexagons(surface: Surface, resolution: int) -> Iterator[GeoDataFrame]:
    from geodp.export.layers.off_globe import off_globe
    from geodp.geometry import hexagons

    lattice, flatten = surface.lattice, transformer(LONLAT, _EQUAL_AREA).transform
    batches = hexagons.covering(lonlat_extent(lattice), resolution, MAX_GRID_CELLS)
    beyond = off_globe(lattice, resolution)
    for cells, centres in batches:
        shapes = hexagons.outlines(cells, resolution)
        columns = {"h3": [f"{cell:x}" for cell in cells.tolist()]} | _place(LONLAT, centres)
        frame = GeoDataFrame(columns, geometry=shapes, crs=LONLAT)
        km2 = shapely.area(shapely.transform(shapes, flatten, interleaved=False)) / 1e6
        counted = (regions := in_own_crs(lattice, shapes)).copy()
        for at in np.flatnonzero(np.isin(cells, list(beyond))):
            counted[at] = shapely.make_valid(regions[at], method="structure") | beyond[cells[at]]
        yield _answered(surface, frame, counted, regions, km2)


def _answered(
    surface: Surface, frame: GeoDataFrame, counted: Polygons, drawn: Polygons, areas: Floats
) -> GeoDataFrame:
    """Add some regions' counts and others' shades. Leave out the rows beyond the bounds."""
    lattice = surface.lattice
    inside = _touching(counted, lattice.to_map(lattice.whole)[0], lattice.geographic)
    estimate, shades = surface.release.judged(counted[inside]), surface.shades.count(drawn[inside])
    return frame[inside].assign(**_columns(estimate, shades, areas[inside])).reset_index(drop=True)


def _touching(shapes: Polygons, extent: Floats, geographic: bool) -> Any:
    turns = (-360, 0, 360) if geographic else (0,)
    boxes = shapely.box(*(extent + np.outer(turns, [1, 0, 1, 0])).T)
    shapely.prepare(boxes)
    return shapely.intersects(boxes[:, None], shapes).any(axis=0)


def _points(release: DensityMap) -> Iterator[GeoDataFrame]:
    total = sum(max(tree.total, 0) for tree in release.trees)
    if total > MAX_SYNTHETIC_POINTS:
        raise GeodpError(
            f"--points would draw {total:,.0f} points, and the limit is {MAX_SYNTHETIC_POINTS:,}. "
            "Select fewer --slices, or export cells, --grid or --h3."
        )
    lattice = release.lattice
    for position, tree in enumerate(release.slice_trees()):
        for points in drawn_points(tree, BATCH_ROWS):
            place = _place(lattice.crs, points / lattice.scale + lattice.bounds[:2])
            frame = GeoDataFrame(place, geometry=shapely.points(*place.values()), crs=lattice.crs)
            if release.slices:
                frame["slice"] = pandas.array([release.slices[position]]).repeat(len(frame))
            yield frame


def _place(crs: str, points: Floats) -> dict[str, Any]:
    x, y = points.T
    return {"lon": x - 360 * (x > 180), "lat": y} if is_geographic(crs) else {"x": x, "y": y}


def _columns(estimate: tuple[Floats, ...], shades: Floats, areas: Floats) -> dict[str, Floats]:
    """The map's own cells have no ``too_fine``, which is of regions that cut them."""
    figures = dict(zip(("count", "low", "high", "too_fine"), estimate, strict=False))
    return figures | {"density": figures["count"] / areas, "shade": shades / areas}
