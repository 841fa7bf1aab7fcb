"""Each slice's share of the upper nodes of a pooled map, from noisy counts by slice."""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Floats, Ints
from geodp.inference.slices.corrections import correct
from geodp.inference.slices.linear_fit import LinearFit
from geodp.release.profiles import Profiles
from geodp.release.tree import Shape, Tree

_MARGIN, _DRIFT = 1.5, 0.2
"""For intervals: the factor on the fit's variances, and the drift that it does not model."""
_HIDDEN_DRIFT, _FEW_CELLS = 1.8, 3
"""Further drift, for districts with hours of their own inside the cells that were counted by slice.
It falls off once there are more than so many cells."""
_FAMILIES_PER_CELL, _MOST_ENTRIES = 1.5, 1 << 19
"""How many unmeasured families get shares of their own, and how far those may fill the table."""
_TRACE = 1e-3
"""The count that stands for an empty leaf, which needs shares too."""


class SliceTable(NamedTuple):
    """Independent noisy counts of some of a tree's nodes, with a column for each slice.

    An entry that was not measured has the precision 0.
    """

    nodes: Ints
    counts: Floats
    precisions: Floats


def profiles_of(pooled: Tree, table: SliceTable, scale: float = 1) -> Profiles:
    """``scale`` is the factor by which the tree's and the table's counts were scaled up."""
    nodes, fit = linear_fit(pooled, table, scale)
    with threadpool_limits(1, "blas"):  # Threads slow small matrix products down.
        correct(fit, pooled.rects[nodes])
    shares = (fit.counts / fit.counts.sum(axis=1, keepdims=True)).astype(np.float32)
    totals = fit.totals[:, 0]
    clumping = np.maximum(fit.spreads.sum(axis=1) / totals - 1, 0) / np.sqrt(totals)
    drift = _DRIFT + _HIDDEN_DRIFT / (1 + ((_resolved_cells(fit) - 1) / _FEW_CELLS) ** 2)
    errors = fit.precisions.mean(axis=1) / _MARGIN, clumping * _MARGIN, _MARGIN, drift
    return Profiles(nodes, shares, *errors, shares.shape[1]).scaled(scale)


def _resolved_cells(fit: LinearFit) -> float:
    """The effective number of the smallest cells in which a slice stands out from noise."""
    totals, slices = fit.totals[:, 0], fit.counts.shape[1]
    resolved = fit.precisions.mean(axis=1) * (totals / slices) ** 2 > 1
    cells = totals.copy()
    for nodes, _, _ in fit.shape.generations:
        cells[nodes] = np.where(resolved[nodes], totals[nodes], cells[fit.parents[nodes]])
    return float(totals[0] ** 2 / (totals * cells)[fit.shape.is_leaf].sum())


def linear_fit(pooled: Tree, table: SliceTable, scale: float = 1) -> tuple[Ints, LinearFit]:
    """The nodes that get shares of their own, and a first estimate on them."""
    slices = table.counts.shape[1]
    nodes, shape = _upper_part(pooled, table.nodes, _MOST_ENTRIES // slices)
    totals = shape.summed(np.maximum(pooled.counts[nodes[shape.is_leaf]] / scale, _TRACE))
    measured, precisions = np.zeros((2, len(nodes), slices))
    rows = nodes.searchsorted(table.nodes)
    measured[rows], precisions[rows] = table.counts / scale, table.precisions * scale**2
    return nodes, LinearFit(shape, totals, measured, precisions)


def _upper_part(pooled: Tree, measured: Ints, room: int) -> tuple[Ints, Shape]:
    """Whole families that hold the measured nodes, and the weightiest ones just below those."""
    shape, at = pooled.shape, measured
    divided = np.zeros(len(shape.parents), bool)
    while len(at := np.unique(shape.parents[at[at > 0]])):
        divided[at] = True
    near = np.zeros(0, np.intp)
    at = np.flatnonzero(np.r_[True, divided[shape.parents[1:]]] & ~divided)
    for _ in range(3):
        at = at[shape.child_count[at] == 4]
        near, at = np.r_[near, at], (shape.first_child[at, None] + np.arange(4)).ravel()
    # A region's edge is likelier to cut a wide cell. Parents come before their children.
    weights = np.maximum(pooled.counts[near], 0) * (pooled.rects[near, 2] - pooled.rects[near, 0])
    families = min(int(_FAMILIES_PER_CELL * len(measured)) + 8, room // 4 - divided.sum())
    divided[near[np.argsort(-weights, kind="stable")[: max(families, 0)]]] = True
    kept = np.r_[True, divided[shape.parents[1:]]]
    numbers = np.r_[np.cumsum(kept) - 1, -1].astype(np.int32)
    return np.flatnonzero(kept), Shape(numbers[shape.parents[kept]])
