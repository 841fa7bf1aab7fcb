"""Where the rows of an upper tier lie, from coarse noisy counts and the map of the tiers below.

Frequent visitors are expected to go where everyone does. They depart from that in two ways: each
has places of their own (*clumping*), and as a group they prefer some areas (*drift*). How much of
each there is, the counts themselves say.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.measurements import QuadtreeCounts, SlicedCounts
from geodp.geometry.zorder import z_key
from geodp.release.tree import Shape

CLUMPING, DRIFT = 0.1, 0.2
"""Where nothing was measured: the fraction of a person's rows that a region takes or leaves
together, and the relative error of supposing that they lie where others' do."""

_CLUMPINGS, _DRIFTS = np.meshgrid([0.003, 0.02, 0.08, 0.25, 0.7], [0.02, 0.08, 0.25, 0.8])
_SURPRISE = 6
"""A count this many deviations from what was expected is believed, whatever the others say."""


class Placed(NamedTuple):
    """Estimated rows by cell, the clumping that they show, and the share of it still unknown."""

    rows: Floats
    clumping: float
    unresolved: float


def place(shares: Floats, total: float, noisy: Floats, variance: float, limit: int) -> Placed:
    """Posterior means, given each cell's expected share and the tier's limit on rows per person."""
    expected = max(total, 0) * shares
    clumpings, drifts = _CLUMPINGS.reshape(-1, 1), _DRIFTS.reshape(-1, 1)
    priors = clumpings * limit * expected + (drifts * expected) ** 2
    squares = (noisy - expected) ** 2
    # Student's t, so that one odd cell does not decide for all.
    fits = -(np.log(priors + variance) / 2 + 3 * np.log1p(squares / (priors + variance) / 3)).sum(1)
    weights = np.exp(fits - fits.max())
    weights /= weights.sum()
    priors = np.where(squares > _SURPRISE**2 * (priors + variance), squares, priors)
    gains = weights @ (priors / (priors + variance))
    rows = np.maximum(expected + gains * (noisy - expected), 0)
    # What is missing from the total goes where the estimates are least sure.
    freedom = gains * variance * (rows > 0) + 1e-12 * shares
    rows = np.maximum(rows + (total - rows.sum()) * freedom / freedom.sum(), 0)
    rows *= max(total, 0) / max(rows.sum(), 1e-300)
    return Placed(rows, float(weights @ clumpings[:, 0]), float(shares @ (1 - gains)))


class Groups(NamedTuple):
    """Cells that tile the lattice, the group of each, and the group that holds each leaf."""

    cells: Rects
    of_cell: Ints
    of_leaf: Ints


def groups_of(rects: Rects, shape: Shape, leaf_rows: Floats, most: float) -> Groups:
    """The highest nodes with at most so many rows, or leaves.

    Each count adds noise to the total, so nearly empty ones are grouped with their neighbours.
    """
    rows = shape.summed(leaf_rows)
    node = np.arange(len(rows))
    for nodes, _, _ in shape.generations:
        parents = shape.parents[nodes]
        node[nodes] = np.where(rows[parents] > most, node[nodes], node[parents])
    cells, of_leaf = np.unique(node[shape.is_leaf], return_inverse=True)
    order = np.argsort(z_key(*rects[cells, :2].astype(np.int64).T))
    slight, groups = order[rows[cells[order]] < most / 8], np.arange(len(cells))
    groups[slight] = len(cells) + np.cumsum(rows[cells[slight]]) // (most / 3)
    of_cell = np.unique(groups, return_inverse=True)[1]
    return Groups(rects[cells], of_cell, of_cell[of_leaf])


def reweighted(
    measured: QuadtreeCounts | SlicedCounts, before: Floats, after: Floats, shifts: Floats
) -> QuadtreeCounts | SlicedCounts:
    """Counts of the first tier, moved so as to have the shape of all tiers together.

    ``before`` and ``after`` are each node's estimate in the two, with the same total. ``shifts``
    is the change in each slice's share. Where a count is raised, so is its error.
    """
    raised = np.clip(after / np.maximum(before, 1e-300), 0.2, 4)
    if isinstance(measured, SlicedCounts):
        pooled, at = reweighted(measured.pooled, before, after, shifts), measured.cells
        assert isinstance(pooled, QuadtreeCounts)
        evenly = (after - raised * before)[at, None] / measured.slice_count
        counts = raised[at, None] * measured.counts + evenly + after[at, None] * shifts
        return SlicedCounts(pooled, at, counts, measured.variances * raised[at] ** 2)
    counted, power = measured.steps > 0, 2 if measured.gaussian else 1
    steps = np.ceil(measured.steps / np.maximum(raised, 1) ** power - 0.01).astype(np.int64)
    return replace(measured, counts=measured.counts + counted * (after - before), steps=steps)
