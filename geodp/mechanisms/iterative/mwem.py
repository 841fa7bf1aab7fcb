"""Multiplicative weights, corrected where they are most wrong."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Floats, Ints
from geodp.inference.dense_errors import CHECK_FRACTION, checked_tree
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import (
    DenseMechanism,
    box_factors,
    box_sums,
    grid_boxes,
    share_left,
    signal,
)
from geodp.release.tree import Tree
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

    def build_on(self, histogram: Histogram, hints: Hints) -> Tree:
        queryable, side = histogram.queryable, histogram.side
        total, boxes = queryable.noisy_total(), grid_boxes(hints, side, _MOST_BOXES)
        usual = min(math.ceil(12 * (signal(queryable) / 1000) ** 0.355), 140, 2 * side**2)
        rounds = int(self.rounds or usual)
        share = share_left(queryable, 1 - CHECK_FRACTION) // (2 * rounds)
        counts, measured = np.full((side, side), total / side**2), []
        for _ in range(rounds):
            guesses = np.rint(np.minimum(box_sums(counts, boxes), LARGEST_GUESS)).astype(np.int64)
            box = boxes[choose_wrong_guess(histogram, boxes, guesses, share)[0]]
            answer, variance = measure_pairs(histogram, *box_factors(box[None], side), share)
            measured.append((box, min(max(float(answer[0]), 0), total)))
            _reweight(counts, measured[::-1] + measured[1:], math.sqrt(variance) / 2 + 0.1)
        return checked_tree(queryable, counts)


def _reweight(counts: Floats, measured: list[tuple[Ints, float]], damping: float) -> None:
    """Scale each box in turn until its odds against the rest of the map are those measured."""
    total = held = counts.sum()
    for (x0, y0, x1, y1), answer in measured:
        cells = counts[y0:y1, x0:x1]
        inside = cells.sum()
        guess = min(inside * total / held, total)
        factor = (answer + damping) / (guess + damping)
        factor *= (total - guess + damping) / (max(total - answer, 0) + damping)
        cells *= factor
        held += inside * (factor - 1)
        if not total / 16 < held < total * 16:
            counts *= total / counts.sum()
            held = total
    counts *= total / counts.sum()
