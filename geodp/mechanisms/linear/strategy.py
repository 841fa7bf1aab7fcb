"""Measuring a linear strategy, which several mechanisms end with."""

from geodp.domain.arrays import Ints
from geodp.domain.measurements import Measurements, ProductAnswers
from geodp.linear.forms import Kronecker
from geodp.linear.spectrum import Spectrum
from geodp.linear.strategies import rounded
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import share_left
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_product


def measure_strategy(
    histogram: Histogram, y: Ints, x: Ints, is_complete: bool = False
) -> Measurements:
    """The matrix mechanism: measure ``y ⊗ x`` with the rest of the budget.

    A strategy that leaves part of the grid undetermined is biased, so it pays for a check.
    ``is_complete`` says that it is known to determine every cell.
    """
    least = share_left(histogram.queryable, 1 - CHECK_FRACTION)
    moves = int(abs(y).sum(axis=0).max()) * int(abs(x).sum(axis=0).max())
    if not histogram.queryable.calibration.can_hide(least, moves):
        # Noise for such large coefficients would overflow, and leave nothing of their precision.
        y, x, is_complete = rounded(y, 1), rounded(x, 1), False
    unbiased = is_complete or _has_full_rank(y, x)
    share = share_left(histogram.queryable, 1 if unbiased else 1 - CHECK_FRACTION)
    answers = ProductAnswers(y, x, *measure_product(histogram, y, x, share))
    if unbiased:
        return Measurements(answers, "pseudoinverse")
    return with_bias_check(histogram, answers, "pseudoinverse")


def _has_full_rank(y: Ints, x: Ints) -> bool:
    enough = len(y) >= y.shape[1] and len(x) >= x.shape[1]
    return enough and bool(Spectrum.of([Kronecker(y, x)]).values.all())
