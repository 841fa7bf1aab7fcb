"""What counts by slice say about the pooled map, and the table that they make."""

from dataclasses import replace

import numpy as np

from geodp.domain.measurements import QuadtreeCounts, SlicedCounts
from geodp.inference.learned.setting import steps_of, variance_of
from geodp.inference.slices.shares import SliceTable


def pooled_counts(measured: SlicedCounts) -> QuadtreeCounts:
    """The counts of all slices, averaged with the sums of those by slice. Steps become real."""
    pooled, size = measured.pooled, len(measured.pooled.counts)
    own = 1 / variance_of(pooled.steps, pooled.gaussian)
    added = 1 / (measured.variances * measured.slice_count * pooled.epsilon**2)
    precision = own + np.bincount(measured.cells, added, size)
    sums = np.bincount(measured.cells, added * measured.counts.sum(axis=1), size)
    counts = (own * pooled.counts + sums) / np.where(precision > 0, precision, 1)
    return replace(pooled, counts=counts, steps=steps_of(precision, pooled.gaussian))


def slice_table(measured: SlicedCounts) -> SliceTable:
    precisions = np.broadcast_to(1 / measured.variances[:, None], measured.counts.shape)
    return SliceTable(measured.cells, measured.counts, precisions)
