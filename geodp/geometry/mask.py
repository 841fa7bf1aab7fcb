"""Where points may count: inside a public region, and outside public exclusions."""

import os
import threading
from contextlib import closing
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.bounds import Bounds
from geodp.domain.crs import crs_name, is_geographic, transformer
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_MASK_POLYGONS, MAX_MASK_VERTICES
from geodp.geometry.extents import extent_of, within_a_turn
from geodp.geometry.regions import Polygons, folded, polygons_in

_SIDE = 256
_OUTSIDE, _INSIDE, _NEAR_EDGE = 0, 1, 2


class Mask:
    """Two polygons in one CRS, either of which may be None. Each includes its own outline.

    Examples
    --------
    >>> mask = Mask.read("EPSG:4326", shapely.box(0, 0, 4, 4), shapely.box(1, 1, 2, 2), None)
    >>> mask.contains(np.array([0.5, 1.5, 5.0]), np.array([0.5, 1.5, 0.5])).tolist()
    [True, False, False]
    """

    def __init__(self, region: Any, excluded: Any, geographic: bool) -> None:
        self.region, self.excluded, self.geographic = region, excluded, geographic
        # GEOS indexes a prepared polygon as it is used, so threads must take turns.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Mask, (self.region, self.excluded, self.geographic)

    @classmethod
    def read(cls, crs: str, region: Any, exclude: Any, bounds: Bounds | None) -> "Mask":
        """From the options, each a file, a layer, or shapely polygons in ``crs``."""
        polygons = (
            _merged("--region", region, crs, bounds),
            _merged("--exclude", exclude, crs, bounds),
        )
        return cls(*polygons, is_geographic(crs))

    def contains(self, x: Floats, y: Floats) -> Bools:
        """Whether each point counts."""
        x = within_a_turn(x) if self.geographic else x
        kept = np.ones(len(x), bool)
        with self._lock:
            sieves = self._sieves
        for sieve, wanted in sieves:
            fates = sieve.fates(x, y)
            near = np.flatnonzero(fates == _NEAR_EDGE)
            with self._lock:
                fates[near] = shapely.intersects_xy(sieve.polygon, x[near], y[near])
            kept &= fates == wanted
        return kept

    def region_bounds(self) -> Bounds:
        """The least bounds that hold the region, across the antimeridian if it is cut there."""
        return extent_of(np.array([self.region]), self.geographic)

    @cached_property
    def _sieves(self) -> list[tuple["_Sieve", int]]:
        wanted = (self.region, _INSIDE), (self.excluded, _OUTSIDE)
        return [(_Sieve(polygon), fate) for polygon, fate in wanted if polygon is not None]


class _Sieve:
    """A coarse grid over a polygon, which settles every point that is not near its outline."""

    def __init__(self, polygon: shapely.Geometry) -> None:
        shapely.prepare(polygon)
        low, high = np.reshape(polygon.bounds, (2, 2))
        self.polygon, self._step = polygon, (high - low) / (_SIDE - 7)
        self._origin = low - 3.5 * self._step
        centres = self._origin + (np.arange(_SIDE)[:, None] + 0.5) * self._step
        self._grid = shapely.intersects_xy(polygon, centres[:, :1], centres[:, 1]).astype(np.uint8)
        outline = shapely.transform(polygon.boundary, lambda xy: (xy - self._origin) / self._step)
        column, row = shapely.get_coordinates(shapely.segmentize(outline, 1)).astype(int).T
        for across, up in np.ndindex(3, 3):
            self._grid[column + across - 1, row + up - 1] = _NEAR_EDGE

    def fates(self, x: Floats, y: Floats) -> Any:
        column, row = (
            np.clip((values - origin) / step, 0, _SIDE - 1).astype(np.int32)
            for values, origin, step in zip((x, y), self._origin, self._step, strict=True)
        )
        return self._grid.take(column * _SIDE + row)


def _merged(option: str, source: Any, crs: str, bounds: Bounds | None) -> Any:
    if source is None:
        return None
    try:
        if isinstance(source, str | os.PathLike):
            from geodp.geometry.layers import read_layer

            source = read_layer(source, screen=partial(_screen, crs, bounds))
        polygons = polygons_in(crs, source, bounds)
    except GeodpError as error:
        raise GeodpError(f"{option}: {error}") from None
    if shapely.is_empty(polygons).all():
        where = " near the bounds" if bounds else ""
        raise GeodpError(f"{option} holds no polygon{where}. Check the file and its CRS.")
    polygons = folded(polygons, 0) if is_geographic(crs) else polygons
    if bounds and _too_detailed(_size(polygons)):
        polygons = polygons[_near(shapely.bounds(polygons), bounds, is_geographic(crs))]
    if _too_detailed(size := _size(polygons)):
        raise _refusal(f"{option} has", size)
    if not len(polygons):
        raise GeodpError(f"{option} holds no polygon near the bounds. Check the file and its CRS.")
    # Only polygons that meet are merged, which spares the overlay of many that lie apart.
    return shapely.disjoint_subset_union_all(polygons[~shapely.is_empty(polygons)])


def _screen(crs: str, bounds: Bounds | None, path: Path) -> None:
    """Refuse a file as soon as its polygons that lie wholly within the bounds pass a limit."""
    from geodp.geometry.skimming import skim_shapes

    size, name = np.zeros(2, np.int64), cache(crs_name)
    with closing(skim_shapes(path)) as batches:
        for shapes, declared in batches:
            counted = shapely.get_dimensions(shapes) == 2
            if bounds:
                project = transformer(name(declared) if declared else crs, crs).transform
                for x, y in shapely.bounds(shapes).T.reshape(2, 2, -1):  # Opposite corners.
                    corners = np.transpose(project(x, y))
                    counted &= _near(np.tile(corners, 2), bounds, is_geographic(crs))
            size += _size(shapes[counted])
            if _too_detailed(size):
                raise _refusal("The file has at least", size)


def _size(polygons: Polygons) -> Ints:
    """The numbers of parts and of vertices."""
    counts = shapely.get_num_geometries(polygons), shapely.get_num_coordinates(polygons)
    return np.sum(counts, axis=1, dtype=np.int64)


def _too_detailed(size: Ints) -> bool:
    return size[0] > MAX_MASK_POLYGONS or size[1] > MAX_MASK_VERTICES


def _refusal(opening: str, size: Ints) -> GeodpError:
    return GeodpError(
        f"{opening} {size[0]:,} polygons with {size[1]:,} vertices, and the limits are "
        f"{MAX_MASK_POLYGONS:,} and {MAX_MASK_VERTICES:,}. Merge or simplify them in your GIS. "
        "To count in each of many small places, use --zones."
    )


def _near(extents: Floats, bounds: Bounds, geographic: bool) -> Bools:
    """Which rows of west, south, east and north meet the bounds."""
    west, south, east, north = extents.T
    far_side = bounds.east + 360 * (bounds.east < bounds.west)
    turns = np.array([[-360], [0], [360]]) * geographic
    beside = (west + turns <= far_side) & (east + turns >= bounds.west)
    return beside.any(axis=0) & (south <= bounds.north) & (north >= bounds.south)
