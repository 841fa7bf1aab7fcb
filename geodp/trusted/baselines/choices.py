"""Private choices among public candidates, by the exponential mechanism.

Each function builds scores that one point moves by at most 1, so the rate ε/2 costs ε. What a
mechanism passes in is public, and only shifts the scores.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Ints
from geodp.trusted.baselines.histogram import MOST_POINTS, Histogram, whole_numbers
from geodp.trusted.baselines.linear import factors

LARGEST_GUESS = MOST_POINTS << 16


def choose_wrong_guess(
    histogram: Histogram, boxes: ArrayLike, guesses: ArrayLike, share: int
) -> tuple[int, bool]:
    """A box whose guess is far off, and whether it is too low.

    Each box stands twice, with the scores count - guess and guess - count.
    """
    errors = histogram._in_boxes(boxes) - whole_numbers(guesses, LARGEST_GUESS).reshape(-1)
    too_high, box = divmod(_choose(histogram, np.r_[errors, -errors], share), len(errors))
    return box, not too_high


def choose_best_guesses(
    histogram: Histogram, boxes: ArrayLike, guesses: ArrayLike, share: int
) -> int:
    """A row of guesses, one for each box, whose worst error is small.

    A point moves each error by at most 1, and so also the largest.
    """
    errors = histogram._in_boxes(boxes) - whole_numbers(guesses, LARGEST_GUESS)
    return _choose(histogram, -np.abs(errors).max(axis=1), share)


def choose_cutoff(histogram: Histogram, basis: ArrayLike, costs: ArrayLike, share: int) -> int:
    """How many of a basis's rows to keep along each axis: z, at the public cost ``costs[z - 1]``.

    To that is added the L2 norm of the coefficients that are dropped, in units of the largest
    norm of any one point's coefficients. By the triangle inequality a point moves it by at most
    1, and rounding up to a whole number keeps that so.
    """
    basis, _ = factors(basis, basis)
    unit = int(np.sum(basis**2, axis=0).max())
    squares = histogram._product(basis, basis).astype(object) ** 2
    kept = squares.cumsum(axis=0).cumsum(axis=1).diagonal()
    dropped = [-(-_root_rounded_up(kept[-1] - energy) // unit) for energy in kept]
    scores = -(np.array(dropped) + whole_numbers(costs, LARGEST_GUESS).reshape(len(basis)))
    return _choose(histogram, scores, share) + 1


def _root_rounded_up(value: int) -> int:
    root = math.isqrt(value)
    return root + (root * root < value)


def _choose(histogram: Histogram, scores: Ints, share: int) -> int:
    queryable = histogram.queryable
    queryable._meter.charge_everywhere(share)
    return queryable._noise.choose(scores, queryable.calibration.pure_epsilon(share) / 2)
