"""Consistent counts from noisy ones: weighted least squares on a tree, in two passes."""

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.measurements import NodeCounts
from geodp.inference.within_cell_variance import within_cell_variance
from geodp.release.tree import Shape, Tree


def least_squares(
    measured: NodeCounts,
    non_negative: bool = False,
    prune_below: float | None = None,
    within_cell_factor: float = 1,
) -> Tree:
    """The counts that add up and best fit the answers (Hay et al. 2010). Leaves need an answer.

    Parameters
    ----------
    non_negative
        Project each family onto non-negative counts with the same sum. Unlike clipping cell by
        cell, that leaves the total unbiased.
    prune_below
        Afterwards, make a leaf of every node whose count is lower.
    within_cell_factor
        Multiplies the within-cell variances.
    """
    rects, parents = measured.nodes
    shape = Shape(parents)
    means, variances = upward(shape, measured)
    counts = downward(shape, means, variances, non_negative)
    if prune_below is not None:
        kept = _under(shape, counts >= prune_below)
        rects, counts, variances = rects[kept], counts[kept], variances[kept]
        shape = Shape(np.r_[np.cumsum(kept) - 1, -1].astype(np.int32)[parents[kept]])
    within = within_cell_factor * within_cell_variance(rects, counts, variances)
    return Tree.of(rects, shape, counts, variances, within)


def upward(shape: Shape, measured: NodeCounts) -> tuple[Floats, Floats]:
    """Each node's best estimate from the answers within it, and that estimate's variance."""
    precision, weighted = (
        np.bincount(measured.cells, values / measured.variances, len(shape.parents)).astype(
            float, copy=False
        )
        for values in (1, measured.counts)
    )
    if np.any(shape.is_leaf & (precision == 0)):
        raise ValueError("Every leaf must be measured.")
    for nodes, offsets, heads in reversed(shape.generations):
        variance = np.add.reduceat(1 / precision[nodes], offsets)
        precision[heads] += 1 / variance
        weighted[heads] += np.add.reduceat(weighted[nodes] / precision[nodes], offsets) / variance
    return weighted / precision, 1 / precision


def downward(shape: Shape, means: Floats, variances: Floats, non_negative: bool) -> Floats:
    """Share each parent's final count among its children, the noisier ones moving more."""
    counts = means.copy()
    if non_negative:
        counts[0] = max(counts[0], 0)
    for nodes, offsets, heads in shape.generations:
        counts[nodes] = fit_to_sums(
            means[nodes], variances[nodes], offsets, counts[heads], non_negative
        )
    return counts


def fit_to_sums(
    means: Floats, variances: Floats, offsets: Ints, sums: Floats, non_negative: bool
) -> Floats:
    """The values nearest ``means``, by inverse variance, whose families have the given sums."""
    sizes = np.diff(offsets, append=len(means))
    while True:
        weight = np.add.reduceat(variances, offsets)
        step = (sums - np.add.reduceat(means, offsets)) / np.where(weight > 0, weight, 1)
        fitted = means + variances * np.repeat(step, sizes)
        if not non_negative or np.all(free := fitted >= 0):
            return fitted
        # A value that went negative is zero at the optimum, since the rest can only fall.
        means, variances = means * free, variances * free


def _under(shape: Shape, open_: Bools) -> Bools:
    """The nodes all of whose ancestors are open."""
    kept = np.ones(len(open_), bool)
    for nodes, _, _ in shape.generations:
        parents = shape.parents[nodes]
        kept[nodes] = kept[parents] & open_[parents]
    return kept
