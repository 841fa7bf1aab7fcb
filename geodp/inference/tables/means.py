"""The mean of a value in each entry, drawn toward those of its relatives.

Means are positions in the value's range, from 0 to 1.
"""

from functools import partial
from typing import Any

import numpy as np
from scipy import optimize

from geodp.domain.arrays import Floats
from geodp.inference.tables.relatives import Layout, Relatives

_BLOCK = 4096
_FIRMNESS = (1, 10)
_SPREADS = np.geomspace(1e-5, 0.1, 13)
"""The variances of true means about their expectations that the fit picks among."""


def mean_positions(parts: Floats, variance: float, counts: Floats, layout: Layout) -> Floats:
    """From noisy low and high parts, each with that variance, and the estimated counts."""
    low, high = parts
    weight = counts / (1 + variance / np.maximum(counts, 1e-9) ** 2)
    centre = np.clip((weight * high).sum() / max((weight * (low + high)).sum(), 1e-9), 0.01, 0.99)
    expected = np.full(counts.shape, centre)
    departure, noise = _departures(parts, variance, counts, expected)
    spread = _spread(departure, noise, expected, counts)
    precision = 1 / (noise + spread)
    own = precision * departure, precision
    kinds: list[Relatives] = [partial(_without_own, total) for total in layout.main_effects]
    kinds += layout.relatives
    # These are most of a large table's memory, so they are held once, in single precision.
    hints = np.empty((len(kinds), len(_FIRMNESS), *counts.shape), np.float32)
    for hint, kind in zip(hints, kinds, strict=True):
        sums, weights = map(kind, own)
        hint[:] = [sums / (weights + firmness / spread.min()) for firmness in _FIRMNESS]
    if kinds:
        design = hints.reshape(-1, counts.size)
        fit = _weights(design, departure.ravel(), precision.ravel())
        expected = (expected + np.einsum("h,he", fit, design).reshape(counts.shape)).clip(
            0.01, 0.99
        )
        departure, noise = _departures(parts, variance, counts, expected)
        spread = _spread(departure, noise, expected, counts)
    return (expected + departure * spread / (spread + noise)).clip(0, 1)


def _without_own(total: Relatives, values: Floats) -> Floats:
    return total(values) - values


def _weights(design: Floats, target: Floats, precision: Floats) -> Floats:
    """Non-negative ridge regression on the rows of a design, factored a block at a time."""
    triangle: Any = 2 * np.eye(len(design), len(design) + 1)
    for start in range(0, len(target), _BLOCK):
        block = slice(start, start + _BLOCK)
        rows = np.vstack([design[:, block], target[block]]) * np.sqrt(precision[block])
        triangle = np.linalg.qr(np.vstack([triangle, rows.T]), mode="r")
    return optimize.nnls(triangle[:, :-1], triangle[:, -1])[0]


def _departures(
    parts: Floats, variance: float, counts: Floats, expected: Floats
) -> tuple[Floats, Floats]:
    """How far each mean seems to be from its expectation, and the variance of that figure."""
    rows = np.maximum(counts, 1e-3)
    departure = ((1 - expected) * parts[1] - expected * parts[0]) / rows
    return departure, variance * ((1 - expected) ** 2 + expected**2) / rows**2


def _spread(departure: Floats, noise: Floats, expected: Floats, counts: Floats) -> Floats:
    """The variance of true means: a part that all entries have, and that of few rows' mean."""
    few = 0.3 * expected * (1 - expected) / np.maximum(counts, 1)
    totals = (noise + few + spread for spread in _SPREADS)
    return few + _SPREADS[np.argmin([np.sum(np.log(t) + departure**2 / t) for t in totals])]
