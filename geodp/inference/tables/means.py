"""The mean of a value in each entry, drawn toward those of its relatives.

Means are positions in the value's range, from 0 to 1.
"""

import numpy as np
from scipy import optimize

from geodp.domain.arrays import Floats
from geodp.inference.tables.relatives import Layout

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
    groups: list[list[Floats]] = [
        [total(each) - each for each in own] for total in layout.main_effects
    ]
    groups += [[relatives(each) for each in own] for relatives in layout.relatives]
    hints = [sums / (weights + f / spread.min()) for sums, weights in groups for f in _FIRMNESS]
    if hints:
        design, root = np.reshape(hints, (len(hints), -1)), np.sqrt(precision).ravel()
        rows = np.vstack([(design * root).T, 2 * np.eye(len(hints))])
        fit = optimize.nnls(rows, np.r_[departure.ravel() * root, np.zeros(len(hints))])[0]
        expected = (expected + (fit @ design).reshape(counts.shape)).clip(0.01, 0.99)
        departure, noise = _departures(parts, variance, counts, expected)
        spread = _spread(departure, noise, expected, counts)
    return (expected + departure * spread / (spread + noise)).clip(0, 1)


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
