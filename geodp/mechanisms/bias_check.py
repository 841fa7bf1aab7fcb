"""A coarse, unbiased map from which the error of a biased estimate is judged."""

import math
from typing import Any

import numpy as np

from geodp.domain.measurements import Measurements, NodeCounts, Option
from geodp.mechanisms.dense import power_of_two, share_left
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.queryable import ROOT

CHECK_FRACTION = 0.1
"""The part of the budget that a biased mechanism keeps back for :func:`with_bias_check`."""


def with_bias_check(
    histogram: Histogram, answers: Any, estimator: str, **options: Option
) -> Measurements:
    """Spend the rest of the budget on an adaptive grid, and return it beside the answers."""
    queryable, side = histogram.queryable, histogram.side
    total, share = queryable.noisy_total(), share_left(queryable, 0.4)
    epsilon = math.sqrt(2 / queryable.calibration.variance(share))
    first = power_of_two(math.sqrt(total * epsilon / 20), side)
    coarse = queryable.measure(queryable.split(ROOT, first, first).cells, share)
    wanted = np.clip(coarse.counts * epsilon / 2, 1, (side // first) ** 2)
    sides = 1 << np.rint(np.log2(wanted) / 2).astype(np.int64)
    fine = queryable.split(coarse.cells, sides, sides).cells
    queryable.measure(fine, queryable.remaining(fine))
    check = NodeCounts.of(queryable.rects, queryable.parents, queryable.answers)
    return Measurements(answers, estimator, options, check)
