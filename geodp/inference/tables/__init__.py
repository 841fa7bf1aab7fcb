"""Estimates for a table on zones, in which each entry borrows strength from the others."""

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Bools, Floats
from geodp.domain.measurements import NoisyTable
from geodp.inference.tables.expectation import expected_counts
from geodp.inference.tables.means import mean_positions
from geodp.inference.tables.posterior import Posterior, posterior
from geodp.inference.tables.relatives import Layout
from geodp.release.table_estimate import TableEstimate

_FEWEST_ENTRIES = 30
"""Fewer say too little about each other."""
_SLIGHT_NOISE = 0.2
"""A smaller variance, in rows squared, leaves nothing to gain."""


def estimate_table(measured: NoisyTable, centres: Floats, covered: Bools) -> TableEstimate:
    """Counts that are not negative and add up to an unbiased total, and means if there is a value.

    ``centres`` are the zones' in space. Entries of zones that are not ``covered`` are zero.
    """
    shape = measured.parts.shape[1:]
    inside = np.ix_(np.ones(shape[0], bool), *[covered] * (len(shape) - 1))
    parts = np.array([part[inside] for part in measured.parts]) * measured.step
    noisy, variance = parts.sum(axis=0), measured.variance * len(parts)
    layout = Layout.of(noisy.shape, np.nan_to_num(centres[covered]))
    with threadpool_limits(1, "blas"):  # Threads slow small matrix products down.
        if noisy.size < _FEWEST_ENTRIES or variance < _SLIGHT_NOISE:
            found = Posterior(noisy.clip(0), np.full(noisy.shape, variance))
        else:
            found = posterior(noisy, expected_counts(noisy, variance, layout), measured)
        counts = _adding_up(found, _total(noisy, variance, measured.total))
        arrays = [counts]
        if len(parts) == 2:
            arrays.append(mean_positions(parts, measured.variance, counts, layout))
    whole = np.zeros((len(arrays), *shape))
    for target, array in zip(whole, arrays, strict=True):
        target[inside] = array
    return TableEstimate(*whole)


def _total(noisy: Floats, variance: float, further: tuple[float, float] | None) -> float:
    """The sum of the noisy entries, weighed against a further count of them all."""
    total = float(noisy.sum())
    if further is not None:
        total += (further[0] - total) / (1 + further[1] / (variance * noisy.size))
    return max(total, 0)


def _adding_up(found: Posterior, total: float) -> Floats:
    """The nearest counts with that total, by inverse variance, that are not negative."""
    means, freedom = found.means, found.variances + 1e-300
    for _ in range(50):
        counts = means + freedom * ((total - means.sum()) / max(freedom.sum(), 1e-300))
        if (free := counts >= 0).all():
            break
        means, freedom = means * free, freedom * free
    return counts.clip(0)
