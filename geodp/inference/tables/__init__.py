"""Estimates for a table on zones."""

import numpy as np

from geodp.domain.arrays import Bools, Floats
from geodp.domain.measurements import NoisyTable
from geodp.release.table_estimate import TableEstimate


def estimate_table(measured: NoisyTable, centres: Floats, covered: Bools) -> TableEstimate:
    """Each entry's noisy count, or zero if that is negative."""
    parts = measured.parts * measured.step
    counts = np.maximum(parts.sum(axis=0), 0)
    variances = np.full(counts.shape, measured.variance * len(parts))
    positions = None if len(parts) == 1 else (parts[1] / np.maximum(counts, 1e-9)).clip(0, 1)
    return TableEstimate(counts, variances, np.ones(counts.shape), positions)
