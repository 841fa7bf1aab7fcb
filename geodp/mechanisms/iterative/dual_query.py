"""DualQuery: synthetic points, each the best reply to sampled queries."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements, SyntheticPoints
from geodp.linear.workloads import public_generator
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, box_factors, grid_boxes, share_left, signal
from geodp.trusted.baselines.choices import LARGEST_GUESS, choose_wrong_guess
from geodp.trusted.baselines.histogram import Histogram

_MOST_BOXES = 1024
_MOST_ROUNDS, _MOST_SAMPLES = 500, 50


@dataclass(frozen=True, kw_only=True)
class DualQuery(DenseMechanism):
    """Sample badly answered rectangles, add the point that helps most (Gaboardi et al. 2014).

    After t points, a rectangle or its complement has the weight exp(η t e / N), where e is how
    far its count exceeds the synthetic one. Drawing by those weights is an exponential mechanism
    whose cost grows with t; η is what makes all draws cost 90% of the budget. The rest measures
    the error. The synthetic points share a noisy total equally.

    Parameters
    ----------
    rounds
        The number of synthetic points, at most 500. If left out, it grows with a noisy total.
    samples
        The rectangles drawn in each round, at most 50.
    """

    name = "dual-query"
    largest_side = 256
    usual_side = 128
    points_per_cell = 40
    rounds: int | None = None
    samples: int = 10

    def __post_init__(self) -> None:
        checks.whole_number("samples", self.samples, 1, _MOST_SAMPLES)
        if self.rounds is not None:
            checks.whole_number("rounds", self.rounds, 1, _MOST_ROUNDS)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side, samples = histogram.queryable, histogram.side, int(self.samples)
        total, boxes = queryable.noisy_total(), grid_boxes(hints, side, _MOST_BOXES)
        usual = min(
            math.ceil(math.sqrt(signal(queryable) / samples) / 2), _MOST_ROUNDS, 8 * side**2
        )
        rounds = int(self.rounds or usual)
        costs = np.arange(1.0, rounds + 1) ** (2 if hints.gaussian else 1)
        spare = share_left(queryable, 1 - CHECK_FRACTION) // samples - rounds
        y, x = (factor.astype(float) for factor in box_factors(boxes, side))
        points, covered = np.zeros((side, side), np.int64), np.zeros(len(boxes))
        ties = public_generator()
        for placed, share in enumerate(1 + int(spare * part) for part in costs / costs.sum()):
            guesses = np.minimum(covered * total / max(placed, 1), LARGEST_GUESS).astype(np.int64)
            drawn = [choose_wrong_guess(histogram, boxes, guesses, share) for _ in range(samples)]
            asked, too_low = np.array(drawn).T
            votes = y[asked].T * (2 * too_low - 1) @ x[asked]
            row, column = divmod(ties.choice(np.flatnonzero(votes == votes.max())), side)
            points[row, column] += 1
            covered += y[:, row] * x[:, column]
        return with_bias_check(histogram, SyntheticPoints(points, total), "scaled_points")
