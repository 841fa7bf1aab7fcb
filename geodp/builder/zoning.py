"""The public zones of a build, read and checked before any budget is spent."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely

from geodp.domain.arrays import Bools, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import is_geographic
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.limits import MAX_ENTRIES
from geodp.geometry.extents import extent_of
from geodp.geometry.regions import Polygons, folded
from geodp.geometry.zones import finders, kinds
from geodp.geometry.zones.listing import Zones

if TYPE_CHECKING:
    from geodp.geometry.mask import Mask


@dataclass(frozen=True)
class PreparedZones:
    """The zones as a release lists them, and as the curator looks rows up in them.

    ``cut`` is the number of a layer's zones of which the bounds or masks leave out some or all.
    """

    lattice: Lattice
    zones: Zones
    lookup: finders.ZoneLookup
    cut: int


def prepare_zones(job: Job, crs: str, mask: "Mask | None", slices: int) -> PreparedZones:
    """Read the zones, and cut them to the bounds, the region and each other."""
    zoning, bounds = job.zoning, job.area.bounds
    if bounds is None and mask is not None and mask.region is not None:
        bounds = mask.region_bounds()
    if zoning.is_tiling:
        found = kinds.tiling(zoning.zones, lattice := Lattice.covering(bounds, crs))
    else:
        found = kinds.from_layer(zoning.zones, zoning.zone_id, zoning.within, crs, bounds)
        lattice = Lattice.covering(bounds or extent_of(found.shapes, is_geographic(crs)), crs)
    shapes = folded(found.shapes, 0) if lattice.geographic else found.shapes.copy()
    cut = _clip(shapes, _counted_area(lattice, mask))
    covered = shapely.area(shapes) > 0
    if not covered.any():
        raise GeodpError(
            "None of --zones lies within the bounds. Leave out --bounds to use the zones' extent, "
            "or check them, --region and the zones' CRS."
        )
    kept = np.flatnonzero(covered) if zoning.is_tiling else np.arange(len(shapes))
    _check_size(len(kept), zoning.flows, slices)
    if not zoning.by_coordinates and not zoning.is_tiling:  # Rows can name a zone with no shape.
        covered |= shapely.is_empty(found.shapes)
    if found.ranks is not None:
        _remove_overlaps(shapes, found.ranks)
        covered &= (shapely.area(shapes) > 0) | (not zoning.by_coordinates)
    layer = found.layer.iloc[kept].reset_index(drop=True)
    zones = Zones(layer, found.id_column, shapes[kept], covered[kept])
    labels = finders.labels_of(zones.ids.tolist(), found.kind == "h3") if zoning.by_id else None
    finder = found.finder(kept) if zoning.by_coordinates else None
    lookup = finders.ZoneLookup(zones.covered, labels, finder, crs, found.finder_crs)
    return PreparedZones(lattice, zones, lookup, 0 if zoning.is_tiling else int(cut.sum()))


def _counted_area(lattice: Lattice, mask: "Mask | None") -> shapely.Geometry:
    west, south, east, north = lattice.bounds
    area = shapely.box(west, south, east + 360 * (east < west), north)
    area = folded(np.array([area]), 0)[0] if lattice.geographic else area
    if mask is not None and mask.region is not None:
        area &= mask.region
    return area if mask is None or mask.excluded is None else area - mask.excluded


def _clip(shapes: Polygons, area: shapely.Geometry) -> Bools:
    """Cut shapes to an area, in place, and tell which of them lose more than a sliver."""
    shapely.prepare(area)
    crossing, before = ~shapely.covers(area, shapes), shapely.area(shapes)
    shapes[crossing] = _parts_within(shapes[crossing], area)
    after = shapely.area(shapes)
    # Rounding leaves slivers of a zone that is masked whole, which would then be counted as empty.
    shapes[after < np.minimum(before, area.area) * 1e-6] = shapely.Polygon()
    return after < before * (1 - 1e-6)


def _parts_within(shapes: Polygons, area: shapely.Geometry) -> Polygons:
    """Each shape's part in an area. Halving both spares a shape the area's distant detail."""
    if len(shapes) <= 8 or shapely.get_num_coordinates(area) <= 1000:
        return _areas_only(shapely.intersection(shapes, area))
    parts, boxes = shapes.copy(), shapely.bounds(shapes)
    real = np.flatnonzero(~shapely.is_empty(shapes))
    axis = np.argmax(np.ptp(boxes[real, :2], axis=0)) if len(real) else 0
    for half in filter(len, np.array_split(real[np.argsort(boxes[real, axis])], 2)):
        low, high = boxes[half, :2].min(axis=0), boxes[half, 2:].max(axis=0)
        window = shapely.box(*(low - (high - low) / 100), *(high + (high - low) / 100))
        parts[half] = _parts_within(shapes[half], _areas_only(np.array([area & window]))[0])
    return parts


def _remove_overlaps(shapes: Polygons, rank: Ints) -> None:
    """Take from each shape, in place, what those of lower rank hold."""
    given = shapes.copy()
    loser, winner = shapely.STRtree(given).query(given)
    loser, winner = (each[rank[winner] < rank[loser]] for each in (loser, winner))
    real = shapely.relate_pattern(given[loser], given[winner], "2********")
    for zone, other in zip(loser[real], winner[real], strict=True):
        shapes[zone] = _areas_only(shapes[zone : zone + 1] - given[other])[0]


def _areas_only(shapes: Polygons) -> Polygons:
    """Without the lines and points that are left where shapes only touch."""
    odd = ~np.isin(shapely.get_type_id(shapes), (3, 6))
    shapes[odd] = shapely.buffer(shapes[odd], 0)
    return shapes


def _check_size(zones: int, flows: bool, slices: int) -> None:
    entries = zones ** (2 if flows else 1) * slices
    if entries > MAX_ENTRIES:
        axes = f"{zones:,} zones" + f" to {zones:,}" * flows + f" in {slices} slices" * (slices > 1)
        raise GeodpError(
            f"A table of {axes} has {entries:,} entries, and the limit is {MAX_ENTRIES:,}. Use "
            "fewer, larger zones or fewer slices: nearly all of those entries would be noise."
        )
