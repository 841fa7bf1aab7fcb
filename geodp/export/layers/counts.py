"""A release as a layer: its own cells, a grid, hexagons or synthetic points."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from geopandas import GeoDataFrame

from geodp.domain.arrays import Floats
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, is_geographic, transformer
from geodp.domain.errors import GeodpError
from geodp.export.drawing.scale import Scale
from geodp.export.drawing.surface import Surface
from geodp.export.layers.style import density_style
from geodp.export.layers.synthetic import drawn_points
from geodp.export.layers.writing import write_draft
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
    """Write the layer in the format that the ending names."""
    surface, metadata, ending = (
        Surface(release),
        file_metadata(release.manifest),
        path.suffix.lower(),
    )
    if options.points:
        frame = _points(release)
        metadata["description"] = _SYNTHETIC + metadata["description"]
    elif options.h3 is not None:
        frame = _hexagons(surface, options.h3)
    elif options.grid is None:
        frame = _cells(surface)
    else:
        frame = (_projected_grid if release.lattice.geographic else _grid)(surface, options.grid)
    if ending != ".csv":
        frame = frame.drop(columns=_PLACE, errors="ignore")
    if ending.endswith("json") and frame.crs != LONLAT:
        # Long edges bend on the way to longitude and latitude.
        longest = np.ptp(frame.total_bounds[::2]) / 256
        frame = frame.set_geometry(frame.segmentize(longest)) if longest > 0 else frame
    scale = None
    if ending == ".gpkg" and not options.points:
        own_cells, weights = options.grid is None and options.h3 is None, frame["count"].clip(1e-9)
        scale = surface.scale if own_cells else Scale.fit(frame["shade"].values, weights.values)
    write_draft(frame, path, metadata, density_style(scale) if scale else None)


def _cells(surface: Surface) -> GeoDataFrame:
    release, lattice, (rects, counts) = surface.release, surface.lattice, surface.release.cells
    boxes = lattice.to_map(rects)
    # Each cell visits few nodes, so this is quicker than building estimate()'s index.
    rounding = release.rounding
    sums = sum(box_sums(tree, rects.astype(float), rounding.cells) for tree in release.trees)
    _, variances, reaches = error_model(sums, rounding.off_line)
    low, high = interval(counts, variances, 0.95, release.manifest, reaches)
    columns = _columns((counts, low, high), surface.shades.cells[1], rect_km2(lattice, rects))
    if lattice.geographic:
        boxes[:, ::2] -= 360 * (boxes[:, :1] >= 180)
    shapes = shapely.box(*boxes.T)
    if lattice.geographic:
        shapes, boxes[:, 2] = folded(shapes, 0), boxes[:, 2] - 360 * (boxes[:, 2] > 180 + 1e-9)
    sides = dict(zip(Bounds._fields, boxes.T, strict=True))
    return GeoDataFrame(sides | columns, geometry=shapes, crs=lattice.crs)


def _grid(surface: Surface, metres: float) -> GeoDataFrame:
    """A grid in the release's own projected CRS."""
    lattice = surface.lattice
    boxes = grids.square_grid(lattice, metres, MAX_GRID_CELLS).boxes
    areas = rect_km2(lattice, (boxes - np.tile(lattice.bounds[:2], 2)) * np.tile(lattice.scale, 2))
    columns = _columns(surface.release.judged(boxes), surface.shades.count(boxes), areas)
    place = _place(lattice.crs, (boxes[:, :2] + boxes[:, 2:]) / 2)
    return GeoDataFrame(place | columns, geometry=shapely.box(*boxes.T), crs=lattice.crs)


def _projected_grid(surface: Surface, metres: float) -> GeoDataFrame:
    """A grid in a projection chosen for a release in degrees."""
    lattice = surface.lattice
    grid = grids.square_grid(lattice, metres, MAX_GRID_CELLS)
    boxes, squares, regions = grid.boxes, grid.squares, grid.regions(lattice)
    place = _place(lattice.crs, grid.in_lattice_crs(lattice, (boxes[:, :2] + boxes[:, 2:]) / 2))
    frame = GeoDataFrame(place, geometry=squares, crs=grid.crs)
    # A square's area on these projections is its true one, to within 0.2% inside a UTM zone.
    return _answered(surface, frame, regions, shapely.area(squares) / 1e6)


def _hexagons(surface: Surface, resolution: int) -> GeoDataFrame:
    from geodp.geometry import hexagons

    cells, centres = hexagons.covering(lonlat_extent(surface.lattice), resolution, MAX_GRID_CELLS)
    shapes = hexagons.outlines(cells, resolution)
    columns = {"h3": [f"{cell:x}" for cell in cells.tolist()]} | _place(LONLAT, centres)
    frame = GeoDataFrame(columns, geometry=shapes, crs=LONLAT)
    flat = shapely.transform(shapes, transformer(LONLAT, _EQUAL_AREA).transform, interleaved=False)
    return _answered(surface, frame, in_own_crs(surface.lattice, shapes), shapely.area(flat) / 1e6)


def _answered(
    surface: Surface, frame: GeoDataFrame, regions: Polygons, areas: Floats
) -> GeoDataFrame:
    """Add the regions' answers to a frame, and leave out the rows beyond the bounds."""
    lattice = surface.lattice
    inside = _touching(regions, lattice.to_map(lattice.whole)[0], lattice.geographic)
    estimate, shades = (
        surface.release.judged(regions[inside]),
        surface.shades.count(regions[inside]),
    )
    return frame[inside].assign(**_columns(estimate, shades, areas[inside])).reset_index(drop=True)


def _touching(shapes: Polygons, extent: Floats, geographic: bool) -> Any:
    turns = (-360, 0, 360) if geographic else (0,)
    boxes = shapely.box(*(extent + np.outer(turns, [1, 0, 1, 0])).T)
    shapely.prepare(boxes)
    return shapely.intersects(boxes[:, None], shapes).any(axis=0)


def _points(release: DensityMap) -> GeoDataFrame:
    total = sum(max(tree.total, 0) for tree in release.trees)
    if total > MAX_SYNTHETIC_POINTS:
        raise GeodpError(
            f"--points would draw {total:,.0f} points, and the limit is {MAX_SYNTHETIC_POINTS:,}. "
            "Select fewer --slices, or export cells, --grid or --h3."
        )
    lattice, drawn = release.lattice, [drawn_points(tree) for tree in release.slice_trees()]
    columns = _place(lattice.crs, np.concatenate(drawn) / lattice.scale + lattice.bounds[:2])
    shapes = shapely.points(*columns.values())
    if release.slices:
        columns["slice"] = np.repeat(np.array(release.slices, object), [len(d) for d in drawn])
    return GeoDataFrame(columns, geometry=shapes, crs=lattice.crs)


def _place(crs: str, points: Floats) -> dict[str, Any]:
    x, y = points.T
    return {"lon": x - 360 * (x > 180), "lat": y} if is_geographic(crs) else {"x": x, "y": y}


def _columns(estimate: tuple[Floats, ...], shades: Floats, areas: Floats) -> dict[str, Floats]:
    """The map's own cells have no ``too_fine``, which is of regions that cut them."""
    figures = dict(zip(("count", "low", "high", "too_fine"), estimate, strict=False))
    return figures | {"density": figures["count"] / areas, "shade": shades / areas}
