"""Finer leaves for a release, so that public knowledge can say where in a cell its count lies."""

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.limits import MAX_GENERATIONS
from geodp.geometry.partition import Partition
from geodp.release.overlay import areas_of
from geodp.release.tree import Shape, Tree


class Refinement:
    """A tree's leaves as they are quartered, with at most ``spare`` more of them in the end."""

    def __init__(self, tree: Tree, spare: int) -> None:
        self.original, self.spare = tree, spare
        self.partition = Partition(tree.rects, tree.shape.parents)
        self._rounds = MAX_GENERATIONS - len(tree.shape.generations)

    def quarter(self, leaves: Ints, priority: Floats) -> Ints:
        """Cut leaves in four, by priority if there is no room for all. Return the pieces."""
        divisible: Bools = areas_of(self.partition.rects[leaves]) > 1
        leaves, priority = leaves[divisible], priority[divisible]
        room = self.spare // 3 if self._rounds > 0 else 0
        if len(leaves) > room:
            leaves = np.sort(leaves[np.argsort(-priority)[:room]])
        before = len(self.partition.rects)
        if len(leaves):
            self.partition.split(leaves, 2, 2)
        pieces = np.arange(before, len(self.partition.rects))
        self.spare -= len(pieces) - len(leaves)
        self._rounds -= 1
        return pieces

    def shared_out(self, weights: Floats) -> Tree:
        """The finer tree in which each old leaf's count goes to its pieces by their weights.

        ``weights`` has one entry per node, read at the leaves. The old leaf's within-cell
        variance becomes the variance of its pieces.
        """
        old, shape = self.original, Shape(self.partition.parents)
        origin = np.arange(len(weights))
        for nodes, _, _ in shape.generations:
            new = slice(max(nodes.start, len(old.rects)), nodes.stop)
            origin[new] = origin[shape.parents[new]]
        weights = shape.summed(np.maximum(weights[shape.is_leaf], 1e-100))
        shares = weights / weights[origin]
        within = old.within_cell_variances[origin] * shares
        # The floor makes pieces take their leaf's error by their shares, whatever else is zero.
        variances = np.maximum(within, 1e-6 * old.variances[origin] * shares)
        variances[: len(old.rects)] = old.variances
        return Tree.of(self.partition.rects, shape, old.counts[origin] * shares, variances, within)
