"""Consistent marginals from noisy Walsh coefficients."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements, ProductAnswers
from geodp.linear.strategies import walsh
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, power_of_two, share_left, signal
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_product
from geodp.trusted.queryable import MapQueryable


@dataclass(frozen=True, kw_only=True)
class Fourier(DenseMechanism):
    """Noisy ±1 coefficients of the coordinates' bits, then a table that fits (Barak et al. 2007).

    The bits of a cell's row and column are its attributes. The coefficients that some marginals
    need get 90% of the budget, and the release is the non-negative table nearest to them. The
    rest measures its error.

    Parameters
    ----------
    order
        Keep every marginal of this many bits. If left out, one marginal: that of as many leading
        bits of row and column as the budget affords, which is a coarser grid.
    """

    name = "fourier"
    largest_side = 256
    order: int | None = None

    def __post_init__(self) -> None:
        if self.order is not None:
            checks.whole_number("order", self.order, 0, 16)

    def side(self, queryable: MapQueryable, hints: Hints) -> int:
        side = super().side(queryable, hints)
        return side if hints.depth_given or self.order is not None else _affordable(queryable, side)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side = histogram.queryable, histogram.side
        queryable.noisy_total()
        if self.order is None:
            leading = np.arange(side) % (side // _affordable(queryable, side)) == 0
            keep = leading[:, None] & leading
        else:
            bits = np.bitwise_count(np.arange(side))
            keep = bits[:, None] + bits <= self.order
        signs, share = walsh(side), share_left(queryable, 1 - CHECK_FRACTION)
        answers = ProductAnswers(
            signs, signs, *measure_product(histogram, signs, signs, share, keep), keep
        )
        return with_bias_check(histogram, answers, "nearest_table")


def _affordable(queryable: MapQueryable, most: int) -> int:
    """Laplace noise on a cell grows with the side of the marginal; Gaussian noise does not."""
    if queryable.calibration.gaussian:
        return power_of_two(math.sqrt(signal(queryable) / 10), most)
    return power_of_two(math.cbrt(signal(queryable)), most)
