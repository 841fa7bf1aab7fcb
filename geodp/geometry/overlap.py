"""The area that each of many shapes has in common with one polygon."""

import threading
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
import shapely

from geodp.domain.arrays import Floats
from geodp.geometry.regions import Polygons

_PIECE_VERTICES = 256
_MOST_HALVINGS = 24


class Overlap:
    """A polygon, in pieces small enough that its detail slows only the shapes that meet it.

    Parameters
    ----------
    level
        Takes y to the plane in which areas are measured.

    Examples
    --------
    >>> square = Overlap(shapely.box(0, 0, 4, 4), lambda y: y)
    >>> square.of_boxes(np.array([[1, 1, 2, 2], [3, 2, 9, 9], [5, 5, 6, 6]])).tolist()
    [1.0, 2.0, 0.0]
    """

    def __init__(self, polygon: shapely.Geometry, level: Callable[[Floats], Floats]) -> None:
        parts = shapely.get_parts(polygon)
        parts = parts[shapely.area(parts) > 0]
        self._polygon, self._level = shapely.multipolygons(parts), level
        # Each ring is filled in and cut up by itself. A hole's area is then taken away.
        rings, owners = shapely.get_rings(parts, return_index=True)
        pieces = [list(_pieces(filled, _MOST_HALVINGS)) for filled in shapely.polygons(rings)]
        signs = np.where(np.diff(owners, prepend=-1), 1, -1)
        self._signs = np.repeat(signs, [len(each) for each in pieces])
        self._pieces = shapely.STRtree(list(chain.from_iterable(pieces)))
        self._piece_areas = self.areas(self._pieces.geometries)
        self.area = float(self._piece_areas @ self._signs)
        shapely.prepare(self._polygon)
        # GEOS indexes a prepared polygon as it is used, so threads must take turns.
        self._lock = threading.Lock()

    def of(self, shapes: Polygons) -> Floats:
        """The area of each shape's part in the polygon."""
        with self._lock:
            inside = shapely.contains_properly(self._polygon, shapes)
            rest = np.flatnonzero(~inside)
            owner, piece = self._pieces.query(shapes[rest], "intersects")
            held = self._pieces.query(shapes[rest], "contains_properly")
        key = len(self._signs), 1
        cut = ~np.isin(np.dot(key, [owner, piece]), np.dot(key, held))
        common = self._piece_areas[piece]
        common[cut] = self.areas(shapes[rest[owner[cut]]] & self._pieces.geometries[piece[cut]])
        areas = np.bincount(rest[owner], common * self._signs[piece], len(shapes)).clip(0.0)
        areas[inside] = self.areas(shapes[inside])
        return areas

    def of_boxes(self, boxes: Floats) -> Floats:
        """The same for rows of west, south, east, north."""
        areas, wide = np.zeros(len(boxes)), np.all(boxes[:, :2] < boxes[:, 2:], axis=1)
        areas[wide] = self.of(shapely.box(*boxes[wide].T))
        return areas

    def areas(self, shapes: Polygons) -> Floats:
        """The whole area of each shape."""
        return shapely.area(
            shapely.transform(shapes, lambda x, y: (x, self._level(y)), interleaved=False)
        )


def _pieces(polygon: shapely.Geometry, halvings: int) -> Iterator[shapely.Geometry]:
    if not halvings or shapely.get_num_coordinates(polygon) <= _PIECE_VERTICES:
        yield polygon
        return
    bounds = np.array(polygon.bounds)
    axis = int(np.argmax(bounds[2:] - bounds[:2]))
    for side in (axis, axis + 2):
        half = bounds.copy()
        half[side] = bounds[axis::2].mean()
        yield from _pieces(shapely.buffer(polygon & shapely.box(*half), 0), halvings - 1)
