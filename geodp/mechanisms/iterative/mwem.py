"""Multiplicative weights, corrected where they are most wrong."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements, PairedAnswers
from geodp.inference.multiplicative_weights import MultiplicativeWeights
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import (
    DenseMechanism,
    box_factors,
    box_sums,
    grid_boxes,
    share_left,
    signal,
)
from geodp.trusted.baselines.choices import LARGEST_GUESS, choose_wrong_guess
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_pairs

_MOST_BOXES = 4096
_MOST_ROUNDS = 500


@dataclass(frozen=True, kw_only=True)
class Mwem(DenseMechanism):
    """Find the worst-answered rectangle, measure it, reweight (Hardt, Ligett, McSherry 2012).

    The map starts even and holds a noisy total. The rounds share 90% of the budget equally, half
    to choose and half to measure, and the rest measures the error. It works best when told the
    workload.

    Parameters
    ----------
    rounds
        At most 500. If left out, from 12 where N ε is a thousand to 140 where it is a million.
    """

    name = "mwem"
    largest_side = 256
    rounds: int | None = None

    def __post_init__(self) -> None:
        if self.rounds is not None:
            checks.whole_number("rounds", self.rounds, 1, _MOST_ROUNDS)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side = histogram.queryable, histogram.side
        total, boxes = queryable.noisy_total(), grid_boxes(hints, side, _MOST_BOXES)
        usual = min(math.ceil(12 * (signal(queryable) / 1000) ** 0.355), 140, 2 * side**2)
        rounds = int(self.rounds or usual)
        share = share_left(queryable, 1 - CHECK_FRACTION) // (2 * rounds)
        weights, asked, noisy = MultiplicativeWeights(side, total), [], []
        for _ in range(rounds):
            sums = np.minimum(box_sums(weights.counts, boxes), LARGEST_GUESS)
            guesses = np.rint(sums).astype(np.int64)
            box = boxes[choose_wrong_guess(histogram, boxes, guesses, share)[0]]
            (answer,), variance = measure_pairs(histogram, *box_factors(box[None], side), share)
            weights.update(box, answer, variance)
            asked.append(box)
            noisy.append(answer)
        answers = PairedAnswers(*box_factors(np.array(asked), side), np.array(noisy), variance)
        return with_bias_check(histogram, answers, "multiplicative_weights", total=total)
