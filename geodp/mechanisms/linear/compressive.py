"""Compressive sensing: a few random measurements of a map that is sparse in some basis."""

import math
from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.measurements import Measurements, PairedAnswers
from geodp.inference.linear_answers import BASES
from geodp.linear.workloads import public_generator
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, share_left, signal
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_pairs

_MOST_TERMS = 256


@dataclass(frozen=True, kw_only=True)
class Compressive(DenseMechanism):
    """Noisy random ±1 sums of all cells, then sparse recovery (Li, Zhang, Winslett, Yang 2011).

    To find s terms among n, it measures about 2 s ln(n / s) public sums with 90% of the budget,
    and recovers the terms by CoSaMP. The rest measures the error.

    Parameters
    ----------
    terms
        How many terms to recover, at most 256. If left out, it grows with a noisy total.
    basis
        Where the map is sparse: ``"haar"`` for patches, ``"cosines"`` for smooth maps, or
        ``"cells"`` for a few hot spots.
    """

    name = "compressive"
    largest_side = 256
    usual_side = 64
    points_per_cell = 100
    terms: int | None = None
    basis: str = "haar"

    def __post_init__(self) -> None:
        checks.one_of("basis", self.basis, BASES)
        if self.terms is not None:
            checks.whole_number("terms", self.terms, 1, _MOST_TERMS)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side = histogram.queryable, histogram.side
        usual = min(math.ceil(math.sqrt(signal(queryable)) / 2), _MOST_TERMS)
        terms = min(int(self.terms or usual), side**2)
        sums = math.ceil(2 * terms * max(math.log(side**2 / terms), 2)) + 16
        y, x = public_generator().choice([-1, 1], (2, sums, side))
        y[0] = x[0] = 1
        noisy = measure_pairs(histogram, y, x, share_left(queryable, 1 - CHECK_FRACTION))
        answers = PairedAnswers(y, x, *noisy)
        return with_bias_check(histogram, answers, "sparse_recovery", basis=self.basis, terms=terms)
