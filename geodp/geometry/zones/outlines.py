"""Which of many polygons holds each point, at about the cost of one look-up in a raster.

A raster over the polygons settles the cells that no outline comes near. In any other cell, a ray
is cast eastward through the edges that the cell's polygons have in that row of the raster.
"""

from typing import Any

import numpy as np
import shapely

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints
from geodp.geometry.regions import Polygons

NOWHERE, ON_AN_OUTLINE = -1, -2

_SIDES = (64, 2048)
_ROUNDING = 1e-8
"""In raster cells: far more than the rounding of any coordinate or product here."""


class OutlineIndex:
    """Polygons, in which to look points up.

    Parameters
    ----------
    ranks
        Where polygons overlap, a point goes to the one of lowest rank. By default, the first.
    tolerance
        Points at most this far from an outline, in the polygons' units, are left to the caller.

    Examples
    --------
    >>> index = OutlineIndex(np.array([shapely.box(0, 0, 1, 1), shapely.box(0, 0, 3, 3)]))
    >>> index.find(np.array([0.5, 2, 4, 1]), np.array([0.5, 2, 4, 0.5])).tolist()
    [0, 1, -1, -2]
    """

    def __init__(self, polygons: Polygons, ranks: Ints | None = None, tolerance: float = 0) -> None:
        parts, owners = shapely.get_parts(polygons, return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        points, ring = shapely.get_coordinates(rings, return_index=True)
        side = int(np.clip(8 * len(points) ** 0.5 + 8 * len(polygons) ** 0.5, *_SIDES))
        low, high = points.min(axis=0) - tolerance, points.max(axis=0) + tolerance
        scale = (side - 2) / (high - low)
        origin = low - 1 / scale
        self._frame = np.r_[origin, scale]
        blur = np.spacing(np.abs(points).max()) * 16
        self._margin = float((tolerance + blur) * scale.max() + _ROUNDING)
        points = (points - origin) * scale
        starts = np.flatnonzero(ring[1:] == ring[:-1])
        edges, owner = np.c_[points[starts], points[starts + 1]], owners[part[ring[starts]]]
        # One copy of each edge for every row that it comes near, the highest rank first.
        first = (np.minimum(edges[:, 1], edges[:, 3]) - self._margin).astype(np.int64)
        last = (np.maximum(edges[:, 1], edges[:, 3]) + self._margin).astype(np.int64)
        first, last = first.clip(0, side - 1), last.clip(0, side - 1)
        copies = np.repeat(np.arange(len(edges)), spans := last - first + 1)
        rows = np.arange(len(copies)) - np.repeat(np.cumsum(spans) - spans - first, spans)
        order = np.lexsort((-(owner if ranks is None else ranks[owner])[copies], rows))
        copies, rows = copies[order], rows[order]
        self._edges, self._cells = edges[copies], np.full((side, side), NOWHERE, np.int32)
        self._links = _paint(self._edges, rows, owner[copies], self._margin, self._cells)

    def find(self, x: Floats, y: Floats) -> Ints:
        """Each point's polygon, ``NOWHERE`` or ``ON_AN_OUTLINE``."""
        found = np.empty(len(x), np.int64)
        _find(x, y, self._frame, self._cells, self._links, self._edges, self._margin, found)
        return found


@Kernel
def _paint(edges: Floats, rows: Ints, owners: Ints, margin: float, cells: Ints) -> Ints:
    """Give each cell its polygon or, as -2 - i, link i of a chain of candidates.

    A link holds a polygon, the range of its edges in the row, and what the cell held before.
    """
    links, near = [(0, 0, 0, 0)], np.zeros(len(cells), np.bool_)
    start, east_most = 0, len(cells) - 1
    while start < len(edges):
        row, polygon, stop, west, east = rows[start], owners[start], start, east_most, 0
        while stop < len(edges) and rows[stop] == row and owners[stop] == polygon:
            low, high = _span_in_row(edges[stop], row - margin, row + 1 + margin)
            first, last = max(int(low - margin), 0), min(int(high + margin), east_most)
            near[first : last + 1] = True
            west, east, stop = min(west, first), max(east, last), stop + 1
        inside = -1  # Not known. It stays the same until the next cell near an outline.
        for column in range(west, east + 1):
            if near[column]:
                links.append((int(polygon), start, stop, int(cells[row, column])))
                cells[row, column], near[column], inside = -1 - len(links), False, -1
                continue
            if inside < 0:
                inside = _side_of(edges, start, stop, column + 0.5, row + 0.5, -1.0)
            if inside:
                cells[row, column] = polygon
        start = stop
    return np.array(links, np.int32)


@jitable
def _span_in_row(edge: Floats, south: float, north: float) -> tuple[float, float]:
    x0, y0, x1, y1 = edge[0], edge[1], edge[2], edge[3]
    if y0 != y1:
        enters = min(max((south - y0) / (y1 - y0), 0.0), 1.0)
        leaves = min(max((north - y0) / (y1 - y0), 0.0), 1.0)
        x0, x1 = x0 + enters * (x1 - x0), x0 + leaves * (x1 - x0)
    return min(x0, x1), max(x0, x1)


@jitable
def _side_of(edges: Floats, start: Any, stop: Any, x: float, y: float, margin: float) -> int:
    """1 inside the rings, 0 outside, and 2 within the margin of an edge."""
    inside = False
    for at in range(np.uint64(start), np.uint64(stop)):
        x0, y0, x1, y1 = edges[at, 0] - x, edges[at, 1] - y, edges[at, 2] - x, edges[at, 3] - y
        area = x0 * y1 - x1 * y0
        if abs(area) <= margin * (abs(x1 - x0) + abs(y1 - y0)):
            beyond = max(min(x0, x1), -max(x0, x1), min(y0, y1), -max(y0, y1))
            if beyond <= margin:
                return 2
        inside ^= ((y0 > 0) != (y1 > 0)) & ((area > 0) == (y1 > 0))
    return 1 if inside else 0


@Kernel
def _find(
    x: Floats,
    y: Floats,
    frame: Floats,
    cells: Ints,
    links: Ints,
    edges: Floats,
    margin: float,
    found: Ints,
) -> None:
    west, south, per_x, per_y = frame
    last, undecided, count = len(cells) - 1, np.empty(len(x), np.uint32), 0
    for at in range(len(x)):  # With no branch, the trips to memory overlap. The rim is empty.
        across, up = (x[at] - west) * per_x, (y[at] - south) * per_y
        column, row = (min(across, last) if across > 0 else 0), (min(up, last) if up > 0 else 0)
        found[at] = cells[np.uint64(row), np.uint64(column)]
        undecided[np.uint64(count)] = at
        count += found[at] < NOWHERE
    for at in undecided[:count]:
        value, across, up = found[at], (x[at] - west) * per_x, (y[at] - south) * per_y
        if not (0 <= across < len(cells) and 0 <= up < len(cells)):
            value = NOWHERE
        while value < NOWHERE:
            link = np.uint64(-2 - value)
            side = _side_of(edges, links[link, 1], links[link, 2], across, up, margin)
            if side == 2:
                value = ON_AN_OUTLINE
                break
            value = links[link, 0] if side else links[link, 3]
        found[at] = value
