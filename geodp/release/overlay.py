"""One tree for the sum of several slices."""

from collections.abc import Sequence

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_GENERATIONS, MAX_NODES
from geodp.geometry.partition import MAX_CHILDREN
from geodp.release.tree import Shape, Tree

_Nodes = tuple[Rects, Ints, Ints]


def overlay(trees: Sequence[Tree]) -> Tree:
    """The sum of trees, with a leaf wherever each of them has a constant density.

    Counts are exact. Where the trees' nodes differ, variances are shared out by area.
    """
    if len(trees) == 1:
        return trees[0]
    pair = overlay(trees[: len(trees) // 2]), overlay(trees[len(trees) // 2 :])
    rects, shape, sources = _common_nodes(pair)
    areas, sums = areas_of(rects), np.zeros((3, len(rects)))
    for tree, source in zip(pair, sources, strict=True):
        share = areas / areas_of(tree.rects)[source]
        for total, values in zip(
            sums, (tree.counts, tree.variances, tree.within_cell_variances), strict=True
        ):
            total += share * values[source]
    return Tree.of(rects, shape, *sums)


def areas_of(rects: Ints) -> Floats:
    """The number of lattice cells in each rectangle."""
    return np.multiply(rects[:, 2] - rects[:, 0], rects[:, 3] - rects[:, 1], dtype=float)


def _common_nodes(pair: tuple[Tree, Tree]) -> tuple[Rects, Shape, Ints]:
    """The nodes of the sum, and for each the smallest node of either tree that holds it."""
    nodes = [(tree.rects, tree.shape.first_child, tree.shape.child_count) for tree in pair]
    room, size = sum(len(tree.rects) for tree in pair), 0
    while not size and room < MAX_NODES:
        room = min(4 * room + MAX_CHILDREN, MAX_NODES)
        rects, links = np.empty((room, 4), np.int32), np.empty((3, room), np.int32)
        rects[0], links[:, 0] = pair[0].rects[0], (-1, 0, 0)
        size = _merge(*nodes, rects, *links)
    if not size or len((shape := Shape(links[0, :size].copy())).generations) > MAX_GENERATIONS:
        raise GeodpError("Together these slices make too many cells. Select fewer with --slices.")
    return rects[:size].copy(), shape, links[1:, :size]


@Kernel
def _merge(
    one: _Nodes, other: _Nodes, rects: Rects, parents: Ints, in_one: Ints, in_other: Ints
) -> int:
    """Grow the root in ``rects`` breadth first. Return the number of nodes, or 0 if out of room."""
    node, size = 0, 1
    while node < size:
        a = in_one[node] = _holder(one, in_one[node], rects[node])
        b = in_other[node] = _holder(other, in_other[node], rects[node])
        if size + MAX_CHILDREN > len(rects):
            return 0
        source, at = (one, a) if _extent(one, a) >= _extent(other, b) else (other, b)
        outlines, first_child, child_count = source
        for child in range(first_child[at], first_child[at] + child_count[at]):
            for axis in range(2):
                rects[size, axis] = max(rects[node, axis], outlines[child, axis])
                rects[size, axis + 2] = min(rects[node, axis + 2], outlines[child, axis + 2])
            parents[size], in_one[size], in_other[size] = node, a, b
            size += rects[size, 0] < rects[size, 2] and rects[size, 1] < rects[size, 3]
        node += 1
    return size


@jitable
def _holder(nodes: _Nodes, node: int, rect: Ints) -> int:
    """The deepest node, from ``node`` down, that holds a rectangle."""
    rects, first_child, child_count = nodes
    child = first_child[node]
    while child < first_child[node] + child_count[node]:
        across = rects[child, 0] <= rect[0] and rect[2] <= rects[child, 2]
        if across and rects[child, 1] <= rect[1] and rect[3] <= rects[child, 3]:
            node, child = child, first_child[child]
        else:
            child += 1
    return node


@jitable
def _extent(nodes: _Nodes, node: int) -> int:
    """Half the perimeter of a node that has children, else 0."""
    rects, _, child_count = nodes
    return (rects[node, 2] - rects[node, 0] + rects[node, 3] - rects[node, 1]) * (
        child_count[node] > 0
    )
