"""The polygons of a vector tile. Cells are merged, never dropped, to limit their number."""

from typing import NamedTuple

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.release.queries.polygons import clip_rings, coverage
from geodp.release.tree import Tree

_MOST_CORNERS = 32
"""Room for a quadrilateral clipped to a rectangle, with the corners that clipping repeats."""
_SLIVER_RATIO = 16


class Features(NamedTuple):
    """Nodes cut to windows, in lattice coordinates, with their exact integrals.

    Attributes
    ----------
    points, starts
        The corners of all the features; where each feature's begin, and then their number.
    windows
        The window that each feature is in.
    boxes, filled
        A rectangle round each feature, and the share of it that the feature fills.
    """

    points: Floats
    starts: Ints
    windows: Ints
    boxes: Floats
    filled: Floats
    counts: Floats
    shades: Floats


def sliver_widths(tree: Tree, scale: Floats) -> Floats:
    """For each long, thin node whose leaves all run its whole length: its width. Else infinity.

    ``scale`` converts the x and y of the lattice to the unit of width.
    """
    sides, widths = (tree.rects[:, 2:] - tree.rects[:, :2]).T, np.full(len(tree.rects), np.inf)
    for across, along in ((0, 1), (1, 0)):
        shortest = sides[along].copy()
        for nodes, offsets, heads in reversed(tree.shape.generations):
            shortest[heads] = np.minimum.reduceat(shortest[nodes], offsets)
        width = sides[across] * scale[across]
        thin = (shortest == sides[along]) & (sides[along] * scale[along] > _SLIVER_RATIO * width)
        widths[thin] = width[thin]
    return widths


def cut(
    tree: Tree, shades: Tree, children: Ints, windows: Floats, finest: Floats, most: int
) -> Features:
    """The cells inside some windows, clipped to them. Empty ones are left out.

    Parameters
    ----------
    children
        Each node's number of children. With 0, its density is taken to be even.
    windows
        (n, 4, 2): quadrilaterals in lattice coordinates, anticlockwise.
    finest
        For each window, the area below which cells are merged.
    most
        If there would be more features than this, more is merged.
    """
    points, rows = np.empty((most * 8 + _MOST_CORNERS, 2)), np.empty((most, 7))
    starts, owners = np.empty((2, most + 1), np.int64)
    nodes = (tree.rects, tree.shape.first_child, children, tree.counts, shades.counts)
    while (found := _cut(*nodes, windows, finest, points, starts, owners, rows)) < 0:
        finest = finest * 2
    outlines = points[: starts[found]], starts[: found + 1]
    return Features(*outlines, owners[:found], rows[:found, :4], *rows[:found, 4:].T)


@Kernel
def _cut(
    rects: Rects,
    first_child: Ints,
    child_count: Ints,
    counts: Floats,
    shades: Floats,
    windows: Floats,
    finest: Floats,
    points: Floats,
    starts: Ints,
    owners: Ints,
    rows: Floats,
) -> int:
    """Fill in the last four arrays. Return the number of features, or -1 if out of room."""
    ring, band = np.full((6, 2), np.nan), np.empty((_MOST_CORNERS, 2))
    clipped, found, starts[0] = np.empty((_MOST_CORNERS, 2)), 0, 0
    for window in range(len(windows)):
        for corner in range(5):
            ring[corner, 0], ring[corner, 1] = windows[window, corner % 4]
        # Depth first. A merged node that the window cuts is still walked, adding to its own row.
        stack = [(0, -1, True)]
        while stack:
            node, row, is_cut = stack.pop()
            x0, y0 = float(rects[node, 0]), float(rects[node, 1])
            x1, y1 = float(rects[node, 2]), float(rects[node, 3])
            size, part, area, children = 0, 1.0, (x1 - x0) * (y1 - y0), child_count[node]
            if is_cut:
                size = clip_rings(band[: clip_rings(ring, 1, y0, y1, band)], 0, x0, x1, clipped)
                part, is_cut = coverage(clipped[:size], x0, y0, x1, y1)
            merged = row >= 0 or children == 0 or area < finest[window] * children
            known = merged and not (children and is_cut)
            if part == 0 or (known and counts[node] == 0 and shades[node] == 0):
                continue
            if merged and row < 0:
                if found == len(rows) or starts[found] + _MOST_CORNERS > len(points):
                    return -1
                owners[found], row, found = window, found, found + 1
                corners = size - 2 if is_cut else _rectangle(x0, y0, x1, y1, clipped)
                starts[found] = starts[row] + corners
                _begin(clipped[:corners], part * area, points[starts[row] :], rows[row])
            if known:
                rows[row, 5] += part * counts[node]
                rows[row, 6] += part * shades[node]
            else:
                for child in range(first_child[node], first_child[node] + children):
                    stack.append((child, row, is_cut))
    return found


@jitable
def _rectangle(x0: float, y0: float, x1: float, y1: float, out: Floats) -> int:
    out[0, 0], out[1, 0], out[2, 0], out[3, 0] = x0, x1, x1, x0
    out[0, 1], out[1, 1], out[2, 1], out[3, 1] = y1, y1, y0, y0
    return 4


@jitable
def _begin(corners: Floats, area: float, points: Floats, row: Floats) -> None:
    """Copy a feature's corners, and start its row: its box, the share filled, and two sums."""
    for axis in range(2):
        row[axis], row[axis + 2] = np.inf, -np.inf
        for corner in range(len(corners)):
            value = points[corner, axis] = corners[corner, axis]
            row[axis], row[axis + 2] = min(row[axis], value), max(row[axis + 2], value)
    row[4], row[5], row[6] = area / ((row[2] - row[0]) * (row[3] - row[1])), 0.0, 0.0
