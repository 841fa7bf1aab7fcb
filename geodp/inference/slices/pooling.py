"""One map from quadtrees that were measured apart, such as those of a month's days.

Adding up their estimates would add up their biases. So their noisy counts are added first, by least
squares, which has none, and the learned estimate is made once, from that sum.

A node is known by its *code*: 1 for the root, and 4 c + i for the quarter i of the node c. Sorted
codes are in the order of a tree's nodes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.measurements import NodeCounts, Nodes, QuadtreeCounts, SlicedCounts
from geodp.geometry.partition import Partition
from geodp.inference.learned.setting import steps_of, variance_of
from geodp.inference.least_squares import downward, upward
from geodp.inference.slices.shares import SliceTable
from geodp.inference.slices.sliced import pooled_counts, slice_table
from geodp.release.tree import Shape

_SPREAD, _DRIFT = 0.06, 0.01
"""The variance of a quarter's share of its parent: over places, and over the pieces of one."""
_LEAST_KNOWN = 0.3
"""A node is not divided unless this much of its count is known to divide so."""
_MOST_ENTRIES = 1 << 20
"""The size of the table of nodes by slices."""


class Piece(NamedTuple):
    """The measurements of some slices, their columns in the whole, and the factor on counts."""

    measured: QuadtreeCounts | SlicedCounts
    columns: Sequence[int]
    scale: float


class Pooling:
    """The sum of some pieces, on every node that enough of them have.

    Attributes
    ----------
    counts
        The sum as one quadtree's measurements, of at most ``max_cells`` leaves.
    """

    def __init__(self, pieces: Sequence[Piece], lattice: Lattice, max_cells: int) -> None:
        self._pieces, self._fits = pieces, [_Fit.of(piece) for piece in pieces]
        codes, at = np.unique(
            np.concatenate([fit.codes for fit in self._fits]), return_inverse=True
        )
        sums, variances = (
            np.bincount(at, np.concatenate([getattr(fit, name) for fit in self._fits])).astype(
                float
            )
            for name in ("counts", "variances")
        )
        counts, variances, weak = _completed(_shape(codes), sums, variances, np.bincount(at))
        kept = _heaviest(_shape(codes), np.where(weak, -np.inf, counts), (max_cells - 1) // 3)
        self._codes, self._sums = codes[kept], counts[kept]
        # A cell that every piece counted with all of its budget has the variance 2 in noise units.
        point = sum((fit.scale / fit.epsilon) ** 2 for fit in self._fits) ** -0.5
        shape, variances = _shape(self._codes), variances[kept] * point**2
        below = np.bincount(shape.parents[1:], variances[1:], len(variances))
        own = np.maximum(1 / variances - 1 / np.where(shape.is_leaf, np.inf, below), 0)
        self.counts = QuadtreeCounts(
            _nodes(shape, lattice),
            self._sums,
            steps_of(own, gaussian=True),
            total=float(counts[0]),
            total_variance=1e4 * float(variances[0]) / point**2,
            epsilon=point,
            gaussian=True,
        )

    def table(self) -> SliceTable:
        """The pieces' counts of the fullest nodes, slice by slice."""
        slices = sum(len(piece.columns) for piece in self._pieces)
        upper = _heaviest(_shape(self._codes), self._sums, _MOST_ENTRIES // (4 * slices))
        codes = self._codes[upper]
        is_leaf = _shape(codes).is_leaf
        counts, precisions = np.zeros((2, len(codes), slices))
        for (measured, columns, scale), fit in zip(self._pieces, self._fits, strict=True):
            if isinstance(measured, SlicedCounts):
                own = slice_table(measured)
                _, rows, at = np.intersect1d(codes, fit.codes[own.nodes], return_indices=True)
                entries = own.counts[at] * scale, own.precisions[at] / scale**2
                counts[rows[:, None], columns], precisions[rows[:, None], columns] = entries
            else:
                _, rows, at = np.intersect1d(codes, fit.codes, return_indices=True)
                last = is_leaf[rows]  # These stand for all that was counted below them.
                counts[rows, columns[0]] = np.where(last, fit.within[at], fit.own[at])
                precisions[rows, columns[0]] = np.where(
                    last, 1 / fit.variances[at], fit.own_precisions[at]
                )
        return SliceTable(upper, counts, precisions)


class _Fit(NamedTuple):
    """Least squares on one piece, scaled.

    For each node: its own count, its estimate from the counts ``within`` it, which has the
    ``variances``, and its final estimate.
    """

    codes: Ints
    own: Floats
    own_precisions: Floats
    within: Floats
    variances: Floats
    counts: Floats
    scale: float
    epsilon: float

    @classmethod
    def of(cls, piece: Piece) -> "_Fit":
        measured, scale = piece.measured, piece.scale
        if isinstance(measured, SlicedCounts):
            measured = pooled_counts(measured)
        shape, own = Shape(measured.nodes.parents), measured.counts * scale
        noise = variance_of(measured.steps, measured.gaussian) * (scale / measured.epsilon) ** 2
        cells = np.flatnonzero(measured.steps)
        answers = NodeCounts(
            measured.nodes,
            np.r_[0, cells],
            np.r_[measured.total * scale, own[cells]],
            np.r_[measured.total_variance * scale**2, noise[cells]],
        )
        within, variances = upward(shape, answers)
        counts = downward(shape, within, variances, non_negative=False)
        codes = np.ones(len(own), np.int64)
        for nodes, _, heads in shape.generations:
            codes[nodes] = (4 * codes[heads, None] + np.arange(4)).ravel()
        return cls(codes, own, 1 / noise, within, variances, counts, scale, measured.epsilon)


def _completed(
    shape: Shape, sums: Floats, variances: Floats, pieces: Ints
) -> tuple[Floats, Floats, Floats]:
    """Counts over all pieces and their variances, from sums over the pieces that have each node.

    Pieces that stopped at a node are taken to divide as those do that went on, as far as these can
    be believed. Also says for which nodes they can hardly be.
    """
    counts, variances, weak = sums.copy(), variances.copy(), np.zeros(len(sums), bool)
    for nodes, _, heads in shape.generations:
        quarters, noise = sums[nodes].reshape(-1, 4).T, variances[nodes].reshape(-1, 4).T
        known, number = quarters.sum(axis=0), pieces[nodes][::4]
        seen, rest = np.maximum(known, 1e-9), counts[heads] - known
        error = (noise + seen / 4) / seen**2 + _DRIFT / number
        trust = _SPREAD / (_SPREAD + error.mean(axis=0))
        shares = 0.25 + trust * (quarters - known / 4) / seen
        counts[nodes] = (quarters + rest * shares).T.ravel()
        unseen = np.maximum(rest, 0)
        guessed = unseen**2 * trust * error + unseen / 4
        variances[nodes] = (noise * (1 + 2 * unseen * trust / seen) + guessed).T.ravel()
        partial = number < pieces[0]
        weak[heads] = partial & (known + unseen * trust < _LEAST_KNOWN * counts[heads])
    return counts, variances, weak


def _heaviest(shape: Shape, counts: Floats, families: int) -> Ints:
    """The nodes of the tree that divides at most so many of the fullest; never one of -inf."""
    rank = np.where(shape.is_leaf, -np.inf, counts)
    for nodes, _, _ in shape.generations:
        np.minimum(rank[nodes], rank[shape.parents[nodes]], out=rank[nodes])
    divided = np.argsort(-rank, kind="stable")[:families]
    return np.flatnonzero(np.r_[True, np.isin(shape.parents[1:], divided[rank[divided] > -np.inf])])


def _shape(codes: Ints) -> Shape:
    return Shape(np.r_[-1, codes.searchsorted(codes[1:] >> 2)].astype(np.int32))


def _nodes(shape: Shape, lattice: Lattice) -> Nodes:
    partition = Partition(lattice.whole)
    for _, _, heads in shape.generations:
        partition.split(heads, 2, 2)
    return Nodes(partition.rects, partition.parents)
