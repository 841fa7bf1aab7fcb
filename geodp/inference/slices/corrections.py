"""A network's corrections to the linear fit, from nearby places and from related slices.

The linear fit treats slices as unrelated, and a node as related to its family alone. The network
sees how each entry departs from its parent's profile, and what other entries suggest that it should
be. Its output is in standard deviations of the fit, so it vanishes as the budget grows.
"""

from pathlib import Path

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.inference.learned.network import apply, logged, squash, trained
from geodp.inference.learned.quadtree_index import batches
from geodp.inference.slices.linear_fit import LinearFit, family_sums

WEIGHTS = Path(__file__).with_name("weights.npz")

_NEIGHBOURS = 12
_REACHES = (0.6, 1.5)
"""The widths of the smoothing kernels, in sides of the measured cells."""
_LARGEST_SHIFT = 8.0


def correct(fit: LinearFit, rects: Rects) -> None:
    """Shift the fit's counts in place, keeping their sums."""
    network, inputs = trained(WEIGHTS)["shift"], features(fit, rects)
    flat = inputs.reshape(len(inputs), -1)
    shifts = np.concatenate([apply(network, flat[:, part])[0] for part in batches(flat.shape[1])])
    shifts = np.clip(shifts, -_LARGEST_SHIFT, _LARGEST_SHIFT).reshape(fit.counts.shape)
    for nodes, _, heads in fit.shape.generations:
        shifted = fit.counts[nodes] + shifts[nodes] * np.sqrt(fit.variances[nodes])
        fit.counts[nodes] = fit.balanced(nodes, shifted, fit.counts[heads])


def features(fit: LinearFit, rects: Rects) -> Floats:
    """The network's inputs, by feature, node and slice."""
    single, parents, slices = np.float32, fit.parents, fit.counts.shape[1]
    counts, totals = fit.counts.astype(single), fit.totals.astype(single)
    means = fit.fractions.astype(single) * counts[parents]
    per_spread = (fit.spreads**-0.5).astype(single)
    gain = (1 - fit.variances / fit.spreads).astype(single)
    own = (counts - means) * per_spread
    known = gain.mean(axis=1, keepdims=True)
    related, agreement = _from_other_slices(own, known)
    smoothed = _smoothed(fit, rects)
    slopes = [
        (each - fit.fractions * each[parents]).astype(single) * per_spread for each in smoothed
    ]
    near = [(each.astype(single) - means) * per_spread for each in smoothed]
    energy = np.sqrt((own**2).mean(axis=1, keepdims=True) / (known + 0.02))
    residuals = fit.residuals().astype(single)
    relative = (counts + 0.3) / (totals * counts[0] / totals[0] + 0.3)
    blocks = [
        *(squash(2 * each) * 2 for each in (own, *related, *slopes, *near, _beside(slopes[0]))),
        *(squash(2 * each[parents]) * 2 for each in (own, related[0])),
        squash(residuals) * 3,
        np.tanh(residuals * 4),  # Laplace noise tells most by its sign.
        squash(counts * np.sqrt(fit.precisions)) - 1,
        logged((counts + 0.3) / (means + 0.3)) * 4,
        gain * 2 - 1,
        gain[parents] * 2 - 1,
        logged(1 - gain),
        logged(means / 10) * 2,
        logged(means * per_spread) * 3,
        logged(relative[parents]) * 4,
        logged(_beside(relative)[parents] + 1e-3) * 4,
        logged(counts[parents] * slices / totals[parents]) * 4,
        energy,
        energy[parents],
        fit.fractions * 4 - 1,
        logged(totals / 1000),
        logged(fit.clumping) * 2,
        logged((rects[:, 2:3] - rects[:, :1]) * (32 / rects[0, 2])),
        *agreement,
        logged(slices / 24) * 2,
        logged(known.sum() / 100),
        logged((fit.clumping * known).sum() / (known.sum() + 1e-9)) * 2,
    ]
    inputs = np.empty((len(blocks), *counts.shape), single)
    for row, block in zip(inputs, blocks, strict=True):
        row[:] = block
    return inputs


def _beside(values: Floats) -> Floats:
    """The mean of the slices before and after."""
    return (np.roll(values, 1, axis=1) + np.roll(values, -1, axis=1)) / 2


def _from_other_slices(own: Floats, known: Floats) -> tuple[list[Floats], list[Floats]]:
    """Three guesses at each departure from the node's other slices, and how well each has done.

    They use the slices beside it; those at each distance, by how alike such slices are, which finds
    cycles; and each other slice, by how alike the two are at other nodes, which suits categories.
    """
    slices = own.shape[1]
    rows = np.tanh(own / 2) * 2
    products = rows.T @ rows
    np.fill_diagonal(products, 0)
    by_pair = own @ products - rows * ((own * rows).sum(axis=1, keepdims=True) - own * rows)
    lags = (np.arange(slices) - np.arange(slices)[:, None]) % slices
    by_lag = (np.bincount(lags.ravel(), products.ravel()) / slices).astype(own.dtype)
    guesses, agreement = [], []
    for guess in (_beside(own), own @ by_lag[lags], by_pair):
        size = np.sqrt((rows**2).sum() / ((guess.astype(float) ** 2).sum() + 1e-30))
        agreement.append((guess * rows).sum() * size / ((rows**2).sum() + 10) * 3)
        guesses.append((guess * size).astype(own.dtype))
    return guesses, agreement


def _smoothed(fit: LinearFit, rects: Rects) -> list[Floats]:
    """For each reach, the counts if every leaf had the mean profile of measured cells near it."""
    from scipy.sparse import csr_array
    from scipy.spatial import KDTree

    shape, totals = fit.shape, fit.totals
    middles = (rects[:, :2] + rects[:, 2:]) / 2
    centres = _summed(fit, (middles * totals)[shape.is_leaf]) / totals
    measured = fit.precisions.max(axis=1) > 0
    inner = np.zeros(len(totals), bool)
    inner[shape.parents[1:][measured[1:]]] = True
    cells = np.flatnonzero(~inner & np.r_[True, inner[shape.parents[1:]]])
    sides = (rects[cells, 2] - rects[cells, 0]).astype(float)
    evidence = totals[cells, 0] * (1 - fit.variances[cells] / fit.spreads[cells]).mean(axis=1)
    distances, nearest = KDTree(centres[cells]).query(
        centres[shape.is_leaf], np.arange(min(_NEIGHBOURS, len(cells))) + 1
    )
    profiles, smoothed = fit.counts[cells] / totals[cells], []
    for reach in _REACHES:
        scaled = distances**2 / (reach**2 * sides[nearest] * sides[nearest[:, :1]])
        weights = (evidence[nearest] + 1e-6) / (1 + scaled) ** 2
        weights *= totals[shape.is_leaf] / weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, weights.size + 1, weights.shape[1])
        mixing = csr_array((weights.ravel(), nearest.ravel(), starts), (len(weights), len(cells)))
        smoothed.append(_summed(fit, mixing @ profiles))
    return smoothed


def _summed(fit: LinearFit, leaf_rows: Floats) -> Floats:
    rows = np.empty((len(fit.totals), leaf_rows.shape[1]))
    rows[fit.shape.is_leaf] = leaf_rows
    for nodes, _, heads in reversed(fit.shape.generations):
        rows[heads] = family_sums(rows[nodes])
    return rows
