"""Noisy answers to public linear queries with whole coefficients.

A point in row r and column c moves the answer to the query ``y ⊗ x`` by ``y[r] * x[c]``. The
sensitivity is the largest norm of those moves over all cells, L1 for Laplace noise and L2 for
Gaussian, and is worked out here from the very matrices that are applied.
"""

from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Bools, Ints
from geodp.trusted.baselines.histogram import MOST_POINTS, Histogram, whole_numbers
from geodp.trusted.calibration import root_above

# Together these keep answers, and sums of squared coefficients, within 2**62.
LARGEST_COEFFICIENT = (1 << 62) // MOST_POINTS
_MOST_ANSWERS = 1 << 22


class Measured(NamedTuple):
    """Noisy answers, each with independent noise of the same variance."""

    answers: Ints
    variance: float


def measure_product(
    histogram: Histogram, y: ArrayLike, x: ArrayLike, share: int, keep: Bools | None = None
) -> Measured:
    """The table ``y @ counts @ x.T`` with noise, row by row, or only its entries in ``keep``.

    The counts are reshaped to fit, so ``x = [[1]]`` applies any matrix y to the list of cells.
    """
    y, x = factors(y, x)
    power = 2 if histogram.queryable.calibration.gaussian else 1
    moves_y, moves_x = np.abs(y) ** power, np.abs(x) ** power
    if keep is None:
        most = moves_y.sum(axis=0).max() * moves_x.sum(axis=0).max()
    else:
        keep = np.array(keep, bool).reshape(len(y), len(x))
        most = (moves_y.T @ keep @ moves_x).max()
    exact = histogram._product(y, x)
    return _released(histogram, exact.ravel() if keep is None else exact[keep], share, int(most))


def measure_pairs(histogram: Histogram, y: ArrayLike, x: ArrayLike, share: int) -> Measured:
    """``y[i] @ counts @ x[i]`` with noise, for each i. Rows of zeros and ones give boxes."""
    y, x = factors(y, x, paired=True)
    power = 2 if histogram.queryable.calibration.gaussian else 1
    most = (np.abs(y.T) ** power @ np.abs(x) ** power).max()
    return _released(histogram, np.sum(y @ histogram._counts * x, axis=1), share, int(most))


def factors(y: ArrayLike, x: ArrayLike, paired: bool = False) -> tuple[Ints, Ints]:
    """Private copies of two matrices, if they are small enough for exact arithmetic."""
    y, x = whole_numbers(y, LARGEST_COEFFICIENT), whole_numbers(x, LARGEST_COEFFICIENT)
    if y.ndim != 2 or x.ndim != 2 or (paired and y.shape != x.shape):
        raise ValueError("Queries must be two matrices, of one shape if they are paired.")
    if not 0 < np.abs(y).max() * np.abs(x).max() <= LARGEST_COEFFICIENT:
        raise ValueError("The queries' coefficients are all zero, or too large.")
    if len(y) * (1 if paired else len(x)) > _MOST_ANSWERS:
        raise ValueError("There are too many queries.")
    return y, x


def _released(histogram: Histogram, exact: Ints, share: int, most: int) -> Measured:
    """``most`` is the L1 sensitivity, or with Gaussian noise the square of the L2 one."""
    queryable, most = histogram.queryable, max(most, 1)
    queryable._meter.charge_everywhere(share)
    sensitivity: Fraction | int = root_above(most) if queryable.calibration.gaussian else most
    noisy = queryable._add_noise(exact, share, sensitivity)
    return Measured(noisy, queryable.calibration.variance(share, sensitivity))
