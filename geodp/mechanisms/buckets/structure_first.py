"""StructureFirst: private bucket edges, then a count for each bucket."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements, ProductAnswers
from geodp.geometry.hilbert import hilbert_order
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, share_left, signal
from geodp.trusted.baselines.buckets import even_edges
from geodp.trusted.baselines.histogram import MOST_POINTS, Histogram
from geodp.trusted.baselines.linear import measure_product

_MOST_BUCKETS = 256


@dataclass(frozen=True, kw_only=True)
class StructureFirst(DenseMechanism):
    """Choose runs of similar cells privately, then count each run (Xu et al. 2012).

    The runs follow a Hilbert curve. Each edge is one exponential mechanism.

    Parameters
    ----------
    buckets
        The number of runs, at most 256. If left out, it grows with a noisy total, up to 100.
    cap
        When edges are chosen, a cell counts as at most this. It must not be read off the data.
        If left out, 16 times the average cell, from a noisy total.
    structure_share
        The fraction of the budget for the edges. Of the rest, the counts get 90%, and 10%
        measures the error.
    """

    name = "structure-first"
    largest_side = 64
    usual_side = 32
    buckets: int | None = None
    cap: int | None = None
    structure_share: float = 0.5

    def __post_init__(self) -> None:
        checks.number("structure_share", self.structure_share, 0.01, 0.99)
        if self.buckets is not None:
            checks.whole_number("buckets", self.buckets, 1, _MOST_BUCKETS)
        if self.cap is not None:
            checks.whole_number("cap", self.cap, 1, MOST_POINTS)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, order = histogram.queryable, hilbert_order(histogram.side)
        usual = min(math.ceil(math.sqrt(signal(queryable)) / 4), 100)
        buckets = min(int(self.buckets or usual), len(order))
        cap = self.cap or min(math.ceil(16 * queryable.noisy_total() / len(order)), MOST_POINTS)
        share = share_left(queryable, self.structure_share) // max(buckets - 1, 1)
        lengths = np.diff(even_edges(histogram, order, buckets, int(cap), share))

        members = np.zeros((buckets, len(order)), np.int64)
        members[np.repeat(np.arange(buckets), lengths), order] = 1
        one, share = np.ones((1, 1), np.int64), share_left(queryable, 1 - CHECK_FRACTION)
        sums = ProductAnswers(members, one, *measure_product(histogram, members, one, share))
        return with_bias_check(histogram, sums, "bucket_means")
