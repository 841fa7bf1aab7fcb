"""The count and variance of polygons, by clipping them to each node that their outlines cut."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from geodp.compiled import Kernel, in_threads, jitable
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.geometry.regions import folded
from geodp.release.queries.boxes import snapped
from geodp.release.queries.traversal import (
    DEEPEST,
    NO_GRID,
    add_child,
    arrays_of,
    close_family,
    strip_and_peak,
)
from geodp.release.tree import Shape, Tree


class Outlines(NamedTuple):
    """Polygons in lattice coordinates: closed rings, interior to the left, each ending in NaN.

    ``starts`` holds each polygon's first row in ``points``, and then their length.
    """

    points: Floats
    starts: Ints

    @classmethod
    def of(cls, lattice: Lattice, polygons: Any) -> "Outlines":
        """Trace an array of valid polygons in the lattice's CRS."""
        if lattice.geographic:
            polygons = folded(polygons, lattice.bounds.west + lattice.width / 2)
        parts, owner = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
        rings, part = shapely.get_rings(parts, return_index=True)
        vertices, ring = shapely.get_coordinates(rings, return_index=True)
        points = np.full((len(vertices) + len(rings), 2), np.nan)
        points[np.arange(len(ring)) + ring] = snapped(
            (vertices - lattice.bounds[:2]) * lattice.scale
        )
        sizes = np.bincount(owner[part], shapely.get_num_points(rings) + 1, len(polygons))
        return cls(points, np.r_[0, np.cumsum(sizes)].astype(np.int64))


def polygon_sums(tree: Tree, outlines: Outlines, grid: Floats) -> Floats:
    """For polygons, the rows of :func:`~geodp.release.queries.traversal.box_sums`."""
    points, starts = outlines
    sums = np.empty((len(starts) - 1, 5))

    def work(chunk: slice) -> None:
        ranges = starts[chunk.start : chunk.stop + 1]
        _walk(*arrays_of(tree), points, ranges, grid, sums[chunk], np.empty(0))

    in_threads(work, len(starts) - 1, 64)
    return sums.T


def covered(rects: Rects, shape: Shape, outline: Outlines) -> Floats:
    """Per node, to be read at leaves: the fraction of its area that one polygon covers."""
    parts, unused = np.zeros(len(rects)), np.ones(len(rects), np.float32)
    nodes = (rects.copy(), shape.first_child, shape.child_count, parts, unused, unused)
    _walk(*nodes, *outline, NO_GRID, np.empty((1, 5)), parts)
    for children, _, _ in shape.generations:
        parts[children] += parts[shape.parents[children]]
    return parts


@Kernel
def _walk(
    rects: Rects,
    first_child: Ints,
    child_count: Ints,
    counts: Floats,
    variances: Floats,
    within_cell_variances: Floats,
    points: Floats,
    starts: Ints,
    grid: Floats,
    sums: Floats,
    parts: Floats,
) -> None:
    families, path = np.zeros((DEEPEST, 3)), np.empty((DEEPEST, 3), np.int64)
    # The polygon as clipped to each open node, one after another; the last is stack[low:high].
    stack, row = np.empty((0, 2)), np.empty((0, 2))
    for polygon in range(len(sums)):
        total, error, depth, node, stop, low, high = 0.0, 0.0, 0, 0, 1, 0, 0
        families[0, 2] = cut = strip = peak = 0.0
        while node < stop or depth:
            if node == stop:
                node, stop, low, high = path[depth, 0], path[depth, 1], path[depth, 2], low
                error += close_family(families, depth, np.float64(variances[node]))
                node, depth = node + 1, depth - 1
                continue
            outer = stack[low:high] if depth else points[starts[polygon] : starts[polygon + 1]]
            if high + 4 * len(outer) > len(stack):
                row = np.empty((high + 8 * len(outer), 2))
                stack = np.concatenate((stack, row))
                row = np.empty_like(stack)
            x0, y0 = float(rects[node, 0]), float(rects[node, 1])
            x1, y1 = float(rects[node, 2]), float(rects[node, 3])
            size = clip_rings(row[: clip_rings(outer, 1, y0, y1, row)], 0, x0, x1, stack[high:])
            part, is_cut = coverage(stack[high : high + size], x0, y0, x1, y1)
            if child_count[node] and is_cut:
                depth += 1
                path[depth, 0], path[depth, 1], path[depth, 2] = node, stop, low
                node, stop = first_child[node], first_child[node] + child_count[node]
                low, high = high, high + size
                continue
            if len(parts):
                parts[node] = part
            if 0 < part < 1:
                held, most = strip_and_peak(
                    counts[node], np.float64(variances[node]), x1 - x0, y1 - y0, grid
                )
                cut, strip, peak = cut + counts[node], strip + held, max(peak, most)
            total += part * counts[node]
            error += part * (1 - part) * np.float64(within_cell_variances[node])
            add_child(families, depth, np.float64(variances[node]), part)
            node += 1
        sums[polygon, 0], sums[polygon, 1] = total, error + families[0, 2]
        sums[polygon, 2], sums[polygon, 3], sums[polygon, 4] = cut, strip, peak**2


@jitable
def clip_rings(rings: Floats, axis: int, low: float, high: float, out: Floats) -> int:
    """Clip rings to a band (Sutherland and Hodgman), and return the number of rows written."""
    size, first, other = 0, 0, 1 - axis
    for i in range(1, len(rings)):
        start, end = rings[i - 1, axis], rings[i, axis]
        if (start < low and end < low) or (start > high and end > high) or np.isnan(start):
            continue
        if np.isnan(end):
            if size > first:
                out[size, 0], out[size, 1] = out[first, 0], out[first, 1]
                out[size + 1, 0] = out[size + 1, 1] = np.nan
                size = first = size + 2
            continue
        for vertex in range(i - 1 if start < low or start > high else i, i + 1):
            at = min(max(rings[vertex, axis], low), high)
            out[size, axis], out[size, other] = at, rings[vertex, other]
            if at != rings[vertex, axis]:
                slope = (rings[i, other] - rings[i - 1, other]) / (end - start)
                out[size, other] += slope * (at - rings[vertex, axis])
            size += 1
    return size


@jitable
def coverage(rings: Floats, x0: float, y0: float, x1: float, y1: float) -> tuple[float, bool]:
    """The fraction of a rectangle in rings clipped to it, and whether any edge is inside it."""
    area, is_cut = 0.0, False
    for i in range(1, len(rings)):
        ax, ay, bx, by = rings[i - 1, 0], rings[i - 1, 1], rings[i, 0], rings[i, 1]
        if not np.isnan(ax + bx):
            area += ((ax - x0) + (bx - x0)) * (by - ay)
            is_cut |= not ((ax == bx and ax in (x0, x1)) or (ay == by and ay in (y0, y1)))
    part = min(max(area / (2 * (x1 - x0) * (y1 - y0)), 0.0), 1.0)
    return (part if is_cut else np.rint(part)), is_cut
