"""The counts in the pixels of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.geometry.partition import MAX_CHILDREN
from geodp.release.queries.boxes import snapped
from geodp.release.queries.traversal import DEEPEST, arrays_of
from geodp.release.tree import Tree

MAX_PIXELS = 1 << 30
_MAX_TURNS = 16


def raster(lattice: Lattice, trees: Sequence[Tree], x_edges: Any, y_edges: Any) -> Floats:
    """Integrate trees between edges in map coordinates. Row 0 is in the south."""
    xs, ys = _edges(x_edges) - lattice.bounds.west, _edges(y_edges) - lattice.bounds.south
    if (len(xs) - 1) * (len(ys) - 1) > MAX_PIXELS:
        raise GeodpError(f"A raster takes at most {MAX_PIXELS:,} pixels. Make it in parts.")
    turns = range(1)
    if lattice.geographic:
        if not xs[-1] - xs[0] <= 360 * _MAX_TURNS:
            raise GeodpError("The x edges of the raster are not longitudes. Give them in degrees.")
        turns = range(int((xs[0] - lattice.width) // 360) + 1, int(-(-xs[-1] // 360)))
    pixels = np.zeros((len(ys) - 1, len(xs) - 1))
    rows = snapped(np.clip(ys * lattice.scale[1], 0, lattice.side))
    for turn in turns:
        columns = snapped(np.clip((xs - 360 * turn) * lattice.scale[0], 0, lattice.side))
        for tree in trees:
            _spread(*arrays_of(tree)[:4], columns, rows, pixels)
    return pixels


def _edges(value: Any) -> Floats:
    try:
        edges = np.asarray(value, float)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if edges.ndim != 1 or len(edges) < 2 or not np.all(edges[1:] >= edges[:-1]):
        raise GeodpError("The edges of a raster must be two or more numbers in ascending order.")
    return edges


@Kernel
def _spread(
    rects: Rects,
    first_child: Ints,
    child_count: Ints,
    counts: Floats,
    xs: Floats,
    ys: Floats,
    pixels: Floats,
) -> None:
    # Each entry is a node, and the columns and rows that its parent reaches.
    stack, size = np.empty((DEEPEST * MAX_CHILDREN, 5), np.int64), 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = (
        0, 0, len(xs) - 1, 0, len(ys) - 1,
    )  # fmt: skip
    while size:
        size -= 1
        node = stack[size, 0]
        x0, y0, x1, y1 = rects[node, 0], rects[node, 1], rects[node, 2], rects[node, 3]
        left, right = _reach(xs, stack[size, 1], stack[size, 2], x0, x1)
        bottom, top = _reach(ys, stack[size, 3], stack[size, 4], y0, y1)
        if left >= right or bottom >= top:
            continue
        if xs[left] <= x0 and x1 <= xs[left + 1] and ys[bottom] <= y0 and y1 <= ys[bottom + 1]:
            pixels[bottom, left] += counts[node]
        elif child_count[node]:
            for child in range(first_child[node], first_child[node] + child_count[node]):
                stack[size, 0], stack[size, 1], stack[size, 2] = child, left, right
                stack[size, 3], stack[size, 4] = bottom, top
                size += 1
        elif counts[node]:
            density = counts[node] / (float(x1 - x0) * float(y1 - y0))
            for row in range(bottom, top):
                strip = density * (min(ys[row + 1], y1) - max(ys[row], y0))
                for column in range(left, right):
                    pixels[row, column] += strip * (min(xs[column + 1], x1) - max(xs[column], x0))


@jitable
def _reach(edges: Floats, first: int, stop: int, low: int, high: int) -> tuple[int, int]:
    """The pixels, among ``range(first, stop)``, that overlap the span from low to high."""
    last = stop
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if edges[middle + 1] <= low else (first, middle)
    while last < stop:
        middle = (last + stop) >> 1
        last, stop = (middle + 1, stop) if edges[middle] < high else (last, middle)
    return first, stop
