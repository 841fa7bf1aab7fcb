"""The density that a release holds, whatever the mechanism."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints, Rects


class Shape:
    """The families of a tree whose siblings are consecutive and follow their parent.

    Attributes
    ----------
    first_child, child_count
        Per node; a leaf has no children.
    generations
        Runs of whole families, each with all its parents in earlier runs, for work on whole
        arrays. A run is its slice of nodes, the offset in it of each family, and their parents.
    """

    def __init__(self, parents: Ints) -> None:
        self.parents = parents
        starts = np.flatnonzero(parents[1:] != parents[:-1]) + 1
        heads = parents[starts]
        self.first_child, self.child_count = np.zeros((2, len(parents)), np.int32)
        self.first_child[heads] = starts
        self.child_count[heads] = np.diff(starts, append=len(parents))
        self.is_leaf: Bools = self.child_count == 0
        self.generations: list[tuple[slice, Ints, Ints]] = []
        latest, first = np.maximum.accumulate(heads), 0
        while first < len(starts):
            last = int(np.searchsorted(latest, latest.dtype.type(starts[first])))
            stop = starts[last] if last < len(starts) else len(parents)
            offsets = starts[first:last] - starts[first]
            self.generations.append((slice(starts[first], stop), offsets, heads[first:last]))
            first = last

    def summed(self, leaf_values: Floats | Bools) -> Floats:
        """Values for all nodes, each inner node holding the sum of its leaves."""
        values = np.empty(len(self.parents))
        values[self.is_leaf] = leaf_values
        for nodes, offsets, heads in reversed(self.generations):
            values[heads] = np.add.reduceat(values[nodes], offsets)
        return values


@dataclass(frozen=True, eq=False)
class Tree:
    """Nested rectangles with a constant density in each leaf, and a model of the error.

    Nodes are laid out as in :class:`~geodp.geometry.partition.Partition`: children tile their
    parent, and there are at most 16 of them. Build one with :meth:`of`.

    Attributes
    ----------
    counts
        Float64 per node. A parent's count is the sum of its children's.
    variances
        Float32 per node, positive. The root's is the variance of the total. Siblings with
        variances w, summing to W, take the fractions w / W of their parent's error, plus errors
        of their own with covariance diag(w) - w wᵀ / W. This is exact for least squares.
    within_cell_variances
        Float32 per node, read at leaves only. Spreading a leaf's count evenly misplaces, on a
        part with the fraction f of its area, a number of points with f (1 - f) times this variance.
    """

    rects: Rects
    shape: Shape
    counts: Floats
    variances: Floats
    within_cell_variances: Floats

    @classmethod
    def of(
        cls,
        rects: Rects,
        shape: Shape,
        counts: Floats,
        variances: Floats,
        within_cell_variances: Floats,
    ) -> "Tree":
        """Make a tree from arrays over all nodes. Inner nodes' counts are summed afresh."""
        return cls(
            np.ascontiguousarray(rects, np.int32),
            shape,
            shape.summed(counts[shape.is_leaf]),
            np.clip(variances, 1e-30, 1e36).astype(np.float32),
            np.where(shape.is_leaf, np.clip(within_cell_variances, 0, 1e36), 0).astype(np.float32),
        )

    @property
    def total(self) -> float:
        return float(self.counts[0])

    @cached_property
    def leaves(self) -> Ints:
        return np.flatnonzero(self.shape.is_leaf)

    def scaled(self, factor: float) -> "Tree":
        """The same map with every count multiplied by ``factor``."""
        variances, within_cell_variances = (
            np.float64(factor) ** 2 * v for v in (self.variances, self.within_cell_variances)
        )
        return Tree.of(
            self.rects, self.shape, self.counts * factor, variances, within_cell_variances
        )
