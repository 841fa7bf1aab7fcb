"""The zones that a release holds, and the part of each that a region covers."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import shapely

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.geometry.extents import in_space
from geodp.geometry.regions import Polygons, folded, polygons_in

if TYPE_CHECKING:
    import geopandas
    import pandas

_SLIVER = 1e-3
"""An overlap below this share of both shapes comes of redrawing one border, and holds little."""
_ROUNDING = 1e-9


class Overlaps(NamedTuple):
    """Pairs of a region and a zone that meet.

    ``share`` is the part of the zone's area in the region. The part of its rows there could be
    anything from ``least`` to ``most``. ``area`` is the overlap's share of the region.
    """

    region: Ints
    zone: Ints
    share: Floats
    least: Floats
    most: Floats
    area: Floats


@dataclass(frozen=True, eq=False)
class Zones:
    """One entry for each zone.

    Attributes
    ----------
    layer
        The id in the column ``id_column``, the other attributes, and the geometry as it was given.
    shapes
        In the release's CRS: the area whose rows are counted in the zone. It leaves out what
        another zone takes, and what lies beyond the bounds or is masked.
    covered
        False for a zone in which no row could be counted. It has no figures, which is not zero.
    """

    layer: "geopandas.GeoDataFrame"
    id_column: str
    shapes: Polygons
    covered: Bools

    def __len__(self) -> int:
        return len(self.layer)

    @property
    def ids(self) -> "pandas.Series":
        return self.layer[self.id_column]

    def same_as(self, other: "Zones") -> bool:
        """Whether both list the same ids, in the same order, for the same areas."""
        same_ids = self.ids.tolist() == other.ids.tolist()
        return same_ids and bool(shapely.equals_exact(self.shapes, other.shapes, 1e-9).all())

    def centres(self, lattice: Lattice) -> Floats:
        """Each zone's centroid in space, in kilometres; NaN for a zone with no shape."""
        centres = np.full((len(self), 2), np.nan)
        points, zones = shapely.get_coordinates(shapely.centroid(self.shapes), return_index=True)
        centres[zones] = points
        return in_space(lattice.crs, centres)

    def overlaps(self, regions: Polygons, lattice: Lattice) -> Overlaps:
        """Compare the zones with valid polygons in the release's CRS."""
        regions = folded(regions, 0) if lattice.geographic else regions
        region, zone = self._tree.query(regions, "intersects")
        whole = self._areas[zone]
        shapely.prepare(regions)
        cut = np.flatnonzero(~shapely.covers(regions[region], self.shapes[zone]))
        area = whole.copy()
        area[cut] = shapely.area(shapely.intersection(regions[region[cut]], self.shapes[zone[cut]]))
        share = np.minimum(area / whole, 1)
        of_region = area / np.maximum(shapely.area(regions)[region], np.finfo(float).tiny)
        relative = np.maximum(share, of_region)
        share[share > 1 - _ROUNDING] = 1
        # A zone's own outline stands for that zone, without the slivers that its neighbours took.
        main = np.flatnonzero((share == 1) & (of_region > 0.5) & (of_region < 1 - _ROUNDING))
        given = self._given_areas(zone[main], lattice)
        own = main[np.isclose(given, shapely.area(regions[region[main]]), rtol=1e-5, atol=0)]
        slivers = np.isin(region, region[own]) & (share < 0.5)
        share[slivers] = 0
        least, most = np.maximum(1 - (1 - share) / _SLIVER, 0), np.minimum(relative / _SLIVER, 1)
        most[slivers], real = 0, relative > _ROUNDING
        return Overlaps(*(each[real] for each in (region, zone, share, least, most, of_region)))

    def _given_areas(self, zones: Ints, lattice: Lattice) -> Floats:
        outlines = self.layer.geometry.iloc[zones]
        if not len(zones) or not outlines.geom_type.str.endswith("Polygon").all():
            return np.zeros(len(zones))
        return shapely.area(polygons_in(lattice.crs, outlines))

    @cached_property
    def _areas(self) -> Floats:
        return np.maximum(shapely.area(self.shapes), np.finfo(float).tiny)

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.shapes)
