"""The zone of each point, for each kind of zones. Points are in the release's CRS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.axes.labels import LabelIndex
from geodp.domain.crs import LONLAT, transformer
from geodp.geometry.extents import within_a_turn
from geodp.geometry.regions import Polygons
from geodp.geometry.zones.outlines import NOWHERE, ON_AN_OUTLINE, OutlineIndex

_POLAR = 70
"""The latitude beyond which straight edges bow too much to be looked up in degrees."""

Finder = Callable[[Floats, Floats], Ints]
"""Gives the position of each point's zone, or -1. It can be pickled."""


@dataclass(frozen=True, eq=False)
class ZoneLookup:
    """The axis of a table on zones. ``of_points`` is None if all rows name their zones.

    A row that names a zone which is not ``covered`` is in none, as it would be by its coordinates.
    """

    covered: Bools
    labels: LabelIndex | None
    finder: Finder | None
    crs: str
    finder_crs: str

    def __len__(self) -> int:
        return len(self.covered)

    def of_points(self, x: Floats, y: Floats) -> Ints:
        assert self.finder is not None
        if self.crs != self.finder_crs:
            x, y = transformer(self.crs, self.finder_crs).transform(x, y)
        return self.finder(x, y)

    def of_id(self, value: object) -> int:
        assert self.labels is not None
        zone = self.labels.find(value)
        return zone if self.covered[zone] else NOWHERE


def precedence(polygons: Polygons) -> Ints:
    """Each zone's rank in taking the points of an overlap.

    A zone that lies mostly inside larger ones comes before them, as a park before its district.
    Otherwise the first listed does, as where two borders were drawn a little apart.
    """
    areas = shapely.area(polygons)
    inner, outer = shapely.STRtree(polygons).query(polygons)
    for shapes in shapely.envelope(polygons), polygons:  # Envelopes rule most pairs out quickly.
        inner, outer = (each[areas[inner] < areas[outer] * (1 - 1e-6)] for each in (inner, outer))
        mostly = shapely.area(shapes[inner] & shapes[outer]) > areas[inner] / 2
        inner, outer = inner[mostly], outer[mostly]
    return np.argsort(np.argsort(-np.bincount(inner, minlength=len(areas)), kind="stable"))


class InPolygons:
    """A polygon includes its outline. A point in several goes to the one of lowest rank."""

    def __init__(self, polygons: Polygons, ranks: Ints, geographic: bool) -> None:
        self._index, self._tree = OutlineIndex(polygons, ranks), shapely.STRtree(polygons)
        self._ranks, self._by_rank = ranks, np.r_[np.argsort(ranks), NOWHERE]
        self._geographic = geographic

    def __call__(self, x: Floats, y: Floats) -> Ints:
        x = within_a_turn(x) if self._geographic else x
        found = self._index.find(x, y)
        if len(near := np.flatnonzero(found == ON_AN_OUTLINE)):
            distinct, copies = np.unique(x[near] + 1j * y[near], return_inverse=True)
            point, zone = self._tree.query(
                shapely.points(distinct.real, distinct.imag), "intersects"
            )
            lowest = np.full(len(distinct), len(self._ranks))
            np.minimum.at(lowest, point, self._ranks[zone])
            found[near] = self._by_rank[lowest[copies]]
        return found


class InHexagons:
    """The cell that H3 gives. H3 itself is asked only near an outline or a pole: it is slow."""

    def __init__(self, cells: Ints, outlines: Polygons) -> None:
        import h3.api.basic_int as h3

        self._positions = {cell: position for position, cell in enumerate(cells.tolist())}
        self._resolution = h3.get_resolution(int(cells[0]))
        longest = min(h3.average_hexagon_edge_length(self._resolution, "km"), 20) * 1.5
        self._index = _index_of_arcs(outlines, longest)

    def __call__(self, x: Floats, y: Floats) -> Ints:
        import h3.api.basic_int as h3

        found = self._index.find(x := within_a_turn(x), y)
        polar = (abs(y) > _POLAR) & (abs(y) <= 90) & np.isfinite(x)
        near = np.flatnonzero((found == ON_AN_OUTLINE) | polar)
        points = zip(y[near].tolist(), x[near].tolist(), strict=True)
        cells = (h3.latlng_to_cell(lat, lon, self._resolution) for lat, lon in points)
        found[near] = [self._positions.get(cell, NOWHERE) for cell in cells]
        return found


class HexagonLabels(LabelIndex):
    """H3 ids, which files hold as hexadecimal text or as 64-bit integers."""

    def find(self, value: object) -> int:
        text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        is_integer = text.isascii() and text.isdigit() and 18 <= len(text) <= 19
        return super().find(f"{int(text):x}" if is_integer else text)


class NearestPoint:
    """The zone of the nearest of some points in degrees, by distance on the ground."""

    def __init__(self, places: Floats, zones: Ints, metres: float) -> None:
        from scipy.spatial import KDTree

        places, firsts = np.unique(places, axis=0, return_index=True)  # The first listed wins.
        self._tree, self._metres = KDTree(_in_space(*places.T)), metres
        self._zones = np.r_[zones[firsts], NOWHERE]

    def __call__(self, x: Floats, y: Floats) -> Ints:
        points = np.nan_to_num(_in_space(x, y), posinf=0, neginf=0)  # The Earth's centre is far.
        return self._zones[self._tree.query(points, distance_upper_bound=self._metres)[1]]


class NearestShape:
    """The nearest of some shapes in a plane; the first listed, if several are as near."""

    def __init__(self, shapes: NDArray[np.object_], distance: float) -> None:
        self._tree, self._distance = shapely.STRtree(shapes), distance

    def __call__(self, x: Floats, y: Floats) -> Ints:
        size, usable = len(self._tree.geometries), np.flatnonzero(np.isfinite(x + y))
        points, shapes = self._tree.query_nearest(
            shapely.points(x[usable], y[usable]), self._distance
        )
        found = np.full(len(x), size)
        np.minimum.at(found, usable[points], shapes)
        return np.where(found < size, found, NOWHERE)


def labels_of(ids: Sequence[object], hexagons: bool = False) -> LabelIndex:
    """The index by which rows name their zones."""
    return (HexagonLabels if hexagons else LabelIndex)([str(each) for each in ids])


def _index_of_arcs(outlines: Polygons, longest_km: float) -> OutlineIndex:
    """For outlines in degrees whose true edges are straight on the ground, and so bow poleward."""
    south, north = shapely.total_bounds(outlines)[1::2]
    stretch = 1 / np.cos(np.radians(min(max(-south, north), _POLAR + 1)))
    chord = longest_km / 111
    return OutlineIndex(outlines, tolerance=np.radians(chord) * chord * stretch**2)


def _in_space(lon: Floats, lat: Floats) -> Floats:
    return np.column_stack(transformer(LONLAT, "EPSG:4978").transform(lon, lat, np.zeros_like(lon)))
