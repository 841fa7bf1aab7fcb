"""The count and variance of boxes, by walking down the nodes that their edges cut.

A walk keeps one row of ``families`` per open node. Over the children seen so far it holds the
sums of w, w g and w g², where w is a child's variance and g the fraction of its error that falls
in the region. :class:`~geodp.release.tree.Tree` gives the model behind this.

A walk also gathers three figures from the leaves that it cuts, which
:func:`~geodp.release.intervals.error_model` explains: their count, the part of it that the lines of
a grid could hold, and the most that one of them could hold.
"""

from typing import NamedTuple

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.limits import MAX_GENERATIONS
from geodp.release.tree import Tree

DEEPEST = MAX_GENERATIONS + 2

PEAK_DEVIATIONS = 5
"""A leaf could hold this many standard deviations above its count: peaks have a long tail."""

WIDEST_STRIP = 4.0
"""In leaves. Smoothing spreads a line's points across a measured cell, which is four wide."""

NO_GRID = np.zeros(2)

_ROWS_PER_NODE = 5
_PROFILED_NODES = 40
"""A smaller subtree is walked as quickly as it is looked up."""


class Profiles(NamedTuple):
    """Answers in advance for nodes that only one edge of a box crosses.

    As a line moves over a node, the count and the share of error before it change linearly
    between the edges of leaves, and the variance quadratically. With these tables a walk follows
    the corners of a box and not its whole outline.

    Attributes
    ----------
    starts
        Per node and axis, its first row in ``table``, or 0 if it has none. May be empty.
    steps
        Per node and axis, a length that divides those of all its leaves.
    table
        At every half step: the count, the variance within the node, its share of error, and the
        three figures of the cut leaves.
    """

    starts: Ints
    steps: Ints
    table: Floats

    @classmethod
    def of(cls, tree: Tree, grid: Floats = NO_GRID) -> "Profiles":
        """Tabulate the nodes where that saves most, in a few rows per node of the tree."""
        sides = tree.rects[:, 2:] - tree.rects[:, :2]
        steps, sizes = sides.copy(), np.ones((len(sides), 1))
        for nodes, offsets, heads in reversed(tree.shape.generations):
            steps[heads] = np.gcd.reduceat(steps[nodes], offsets)
            sizes[heads] += np.add.reduceat(sizes[nodes], offsets)
        rows = (2 * (sides // steps) + 1) * (sizes >= _PROFILED_NODES)
        while rows.sum() > _ROWS_PER_NODE * len(sides):
            costs = rows / sizes
            rows[costs > 0.7 * costs.max()] = 0
        profiles = cls(np.zeros_like(steps), steps, np.empty((1 + rows.sum(), 6)))
        end = 1
        for _, _, heads in reversed(tree.shape.generations):
            for axis in (0, 1):
                nodes = heads[rows[heads, axis] > 0]
                lengths = rows[nodes, axis]
                firsts, roots = np.cumsum(lengths) - lengths, np.repeat(nodes, lengths)
                halves = np.arange(len(roots)) - np.repeat(firsts, lengths)
                boxes = tree.rects[roots].astype(float)
                boxes[:, axis + 2] = boxes[:, axis] + halves * steps[roots, axis].astype(float) / 2
                out = profiles.table[end : end + len(roots)]
                _walk(*arrays_of(tree), *profiles, grid, roots.astype(np.int64), boxes, out)
                profiles.starts[nodes, axis] = end + firsts
                end += len(roots)
        return profiles


NO_PROFILES = Profiles(np.empty((0, 2), np.int32), np.empty((0, 2), np.int32), np.empty((0, 6)))


def box_moments(tree: Tree, boxes: Floats) -> Floats:
    """The estimates for boxes in lattice coordinates, and below them their variances."""
    return box_sums(tree, boxes)[:2]


def box_sums(
    tree: Tree,
    boxes: Floats,
    grid: Floats = NO_GRID,
    compiled: bool = True,
    profiles: Profiles = NO_PROFILES,
) -> Floats:
    """Five rows that add up over trees: count, variance, and the cut leaves' figures.

    The last is squared. ``grid`` is the spacing of rounded coordinates, in cells along x and y.
    """
    out = np.empty((len(boxes), 6))
    walk = _walk if compiled or _walk.loaded else _walk.interpreted
    walk(*arrays_of(tree), *profiles, grid, np.zeros(len(boxes), np.int64), boxes, out)
    count, own, share, cut, strip, peak = out.T
    return np.array([count, own + share**2 * float(tree.variances[0]), cut, strip, peak**2])


def arrays_of(tree: Tree) -> tuple[Rects, Ints, Ints, Floats, Floats, Floats]:
    """A tree as compiled code takes it."""
    shape = tree.shape
    return (
        tree.rects,
        shape.first_child,
        shape.child_count,
        tree.counts,
        tree.variances,
        tree.within_cell_variances,
    )


@jitable
def add_child(families: Floats, depth: int, variance: float, share: float) -> None:
    families[depth, 0] += variance
    families[depth, 1] += variance * share
    families[depth, 2] += variance * share * share


@jitable
def close_family(families: Floats, depth: int, variance: float) -> float:
    """Hand a node's share of error up to its parent, and return what its children add."""
    share = families[depth, 1] / families[depth, 0]
    own = families[depth, 2] - families[depth, 1] * share
    families[depth, 0] = families[depth, 1] = families[depth, 2] = 0.0
    add_child(families, depth - 1, variance, share)
    return max(own, 0.0)


@jitable
def strip_and_peak(
    count: float, variance: float, width: float, height: float, grid: Floats
) -> tuple[float, float]:
    """What half a spacing of the grid holds at a leaf's density, and the leaf's peak."""
    strip = count * min((grid[0] / width + grid[1] / height) / 4, WIDEST_STRIP)
    return strip, max(count, 0.0) + PEAK_DEVIATIONS * np.sqrt(variance)


@jitable
def _looked_up(table: Floats, start: int, steps: float) -> tuple[float, float, float]:
    """A profile's count, variance and share at a number of steps from the node's side."""
    row, t = start + 2 * int(steps), steps - int(steps)
    low, middle, high = table[row, 1], table[row + 1, 1], table[row + 2, 1]
    error = low + t * (high - low) + t * (1 - t) * (4 * middle - 2 * (low + high))
    count = table[row, 0] + t * (table[row + 2, 0] - table[row, 0])
    return count, max(error, 0.0), table[row, 2] + t * (table[row + 2, 2] - table[row, 2])


@Kernel
def _walk(
    rects: Rects,
    first_child: Ints,
    child_count: Ints,
    counts: Floats,
    variances: Floats,
    within_cell_variances: Floats,
    starts: Ints,
    steps: Ints,
    table: Floats,
    grid: Floats,
    roots: Ints,
    boxes: Floats,
    out: Floats,
) -> None:
    """For each box and its root, write a row as in ``Profiles.table``."""
    families, path = np.zeros((DEEPEST, 3)), np.empty((DEEPEST, 2), np.int64)
    for box in range(len(boxes)):
        west, south, east, north = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        total, error, depth, node, stop = 0.0, 0.0, 0, roots[box], roots[box] + 1
        families[0, 0] = families[0, 1] = cut = strip = peak = 0.0
        while node < stop or depth:
            if node == stop:
                node, stop = path[depth, 0], path[depth, 1]
                error += close_family(families, depth, np.float64(variances[node]))
                node, depth = node + 1, depth - 1
                continue
            x0, y0 = float(rects[node, 0]), float(rects[node, 1])
            x1, y1 = float(rects[node, 2]), float(rects[node, 3])
            width = max(min(east, x1) - max(west, x0), 0.0)
            if west > east:
                width = max(x1 - max(west, x0), 0.0) + max(min(east, x1) - x0, 0.0)
            height = max(min(north, y1) - max(south, y0), 0.0)
            share = width * height / ((x1 - x0) * (y1 - y0))
            count, own = (
                share * counts[node],
                share * (1 - share) * np.float64(within_cell_variances[node]),
            )
            if child_count[node] and share > 0 and (width < x1 - x0 or height < y1 - y0):
                axis = int(height < y1 - y0)
                low, high, first, last = (y0, y1, south, north) if axis else (x0, x1, west, east)
                once = (first <= low or last >= high) and first <= last
                if not (
                    once and len(starts) and starts[node, axis] and (not axis or width == x1 - x0)
                ):
                    depth += 1
                    path[depth, 0], path[depth, 1] = node, stop
                    node, stop = first_child[node], first_child[node] + child_count[node]
                    continue
                line = last if first <= low else first
                at = (line - low) / steps[node, axis]
                count, own, share = _looked_up(table, starts[node, axis], at)
                row = starts[node, axis] + 2 * int(at) + (at > int(at))
                cut, strip = cut + table[row, 3], strip + table[row, 4]
                peak = max(peak, table[row, 5])
                if first > low:
                    count, share = counts[node] - count, 1 - share
            elif 0 < share < 1:
                held, most = strip_and_peak(
                    counts[node], np.float64(variances[node]), x1 - x0, y1 - y0, grid
                )
                cut, strip, peak = cut + counts[node], strip + held, max(peak, most)
            total, error = total + count, error + own
            add_child(families, depth, np.float64(variances[node]), share)
            node += 1
        out[box, 0], out[box, 1], out[box, 2] = total, error, families[0, 1] / families[0, 0]
        out[box, 3], out[box, 4], out[box, 5] = cut, strip, peak
