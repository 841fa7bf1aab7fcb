"""What to draw, so that noise in empty places does not look like people.

Counts are never changed. A picture shows each cell's *shade*: its count where that stands
clear of the noise; a smoothed count where only a group of cells does; otherwise nothing.

A count is *significant* if it is too large to be noise alone. A *pool* is a group of cells that
are not significant one by one, held as three rows: their total count, area and variance.
"""

import math
from dataclasses import replace

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.release.overlay import areas_of
from geodp.release.tree import Tree

_FALSE_DISCOVERY_RATE = 0.0005
"""The share of the cells drawn by themselves that may be noise alone."""

_LIKELY = 3.0
"""The lower threshold, in standard errors, for a part of a significant pool."""


def faded(tree: Tree) -> Tree:
    """The counts to draw, for estimates from which the noise has already been shrunk away.

    They are drawn as they are, except for traces in empty places: a child of a significant node
    fades out if it is not significant itself and is much less dense than its surroundings.
    """
    shape, counts = tree.shape, np.maximum(tree.counts, 0)
    scores, densities = counts / np.sqrt(tree.variances), counts / areas_of(tree.rects)
    significant = scores > _LIKELY
    kept, around = significant.astype(float), np.maximum(densities, 1e-100)
    for nodes, _, _ in shape.generations:
        parents = shape.parents[nodes]
        thickness = densities[nodes] / around[parents]
        around[nodes] = around[nodes] ** 0.25 * around[parents] ** 0.75
        evidence = np.minimum(np.maximum(scores[nodes] / 2, 2 * thickness), 1)
        fading = np.where(significant[parents], evidence**4 * (evidence > 0.5), 1)
        kept[nodes] = np.where(significant[nodes], 1, kept[parents] * fading)
    return _with_counts(tree, counts * kept)


def shaded(tree: Tree) -> Tree:
    """The counts to draw, for estimates that still carry their noise."""
    shape, counts, variances = tree.shape, tree.counts, tree.variances.astype(float)
    scores, areas = counts / np.sqrt(variances), areas_of(tree.rects)
    threshold = _threshold(scores)
    # Where no count is negative, the mechanism set its zeros on purpose, so they stay zero.
    pooled = shape.is_leaf & (scores <= threshold) & ((counts != 0) | (counts.min() < 0))
    pools = np.stack([counts, areas, variances]) * pooled
    expected = _densities(tree, pools, _gather(tree, pools, threshold)) * areas
    # Shrink each pooled cell toward its pool's density, the more so the noisier it is.
    weight = expected**2 / (expected**2 + variances) * (expected > 0)
    return _with_counts(tree, np.where(pooled, expected + weight * (counts - expected), counts))


def _with_counts(tree: Tree, shades: Floats) -> Tree:
    return replace(tree, counts=tree.shape.summed(np.maximum(shades[tree.shape.is_leaf], 0)))


def _threshold(scores: Floats) -> float:
    """The z-score of significance, by Benjamini and Hochberg's procedure on Laplace tails."""
    least = -math.log(2 * _FALSE_DISCOVERY_RATE) / math.sqrt(2)
    ranked = -np.sort(-scores[scores > least])
    needed = least + np.log(len(scores) / np.arange(1, len(ranked) + 2)) / math.sqrt(2)
    passed = np.flatnonzero(ranked > needed[:-1])
    return float(needed[passed[-1] if len(passed) else 0])


def _gather(tree: Tree, pools: Floats, threshold: float) -> Bools:
    """Merge pools into their parent's until they are significant. Return which nodes' are."""
    significant = np.zeros(len(tree.counts), bool)
    for nodes, offsets, heads in reversed(tree.shape.generations):
        pools[:, heads] = pool = _joined(
            tree, pools[:, nodes] * ~significant[nodes], nodes, offsets, heads
        )
        significant[heads] = _above(pool, threshold)
    return significant


def _densities(tree: Tree, pools: Floats, significant: Bools) -> Floats:
    """Spread each significant pool over those of its parts that probably hold points."""
    likely, densities = significant.copy(), np.zeros(len(significant))
    for nodes, offsets, heads in tree.shape.generations:
        parents, own = tree.shape.parents[nodes], pools[:, nodes]
        chosen = likely[parents] & ~significant[nodes] & _above(own, _LIKELY)
        likely[nodes] |= chosen
        rest = _joined(tree, own * ~likely[nodes], nodes, offsets, heads)
        drawn = likely[heads] & (_above(rest, _LIKELY) | ~np.logical_or.reduceat(chosen, offsets))
        densities[heads] = np.where(likely[heads], _density(rest) * drawn, densities[heads])
        densities[nodes] = np.where(likely[nodes], _density(own), densities[parents])
    return densities


def _joined(tree: Tree, parts: Floats, nodes: slice, offsets: Ints, heads: Ints) -> Floats:
    """Add up siblings' pools. As they fill their parent, the variance tends to the parent's."""
    count, area, weight = np.add.reduceat(parts, offsets, axis=1)
    share = np.minimum(weight / np.add.reduceat(tree.variances[nodes], offsets, dtype=float), 1)
    return np.stack([count, area, share**2 * tree.variances[heads] + weight * (1 - share)])


def _above(pools: Floats, errors: float) -> Bools:
    return pools[0] > errors * np.sqrt(pools[2])


def _density(pools: Floats) -> Floats:
    return pools[0] / np.maximum(pools[1], 1)
