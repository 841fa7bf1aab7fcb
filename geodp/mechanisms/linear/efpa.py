"""The lowest spatial frequencies, as many as the data calls for."""

from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.linear.strategies import cosines, rounded
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION
from geodp.mechanisms.dense import DenseMechanism, share_left
from geodp.mechanisms.linear.strategy import measure_strategy
from geodp.trusted.baselines.choices import LARGEST_GUESS, choose_cutoff
from geodp.trusted.baselines.histogram import Histogram


@dataclass(frozen=True, kw_only=True)
class Efpa(DenseMechanism):
    """Like fpa, choosing privately how many frequencies to keep (Ács, Castelluccia, Chen 2012).

    A choice costs the root of the energy that it drops plus the root of the noise that it adds.

    Parameters
    ----------
    choice_share
        The fraction of the budget for the choice. Of the rest, the coefficients get 90%, and 10%
        measures the error.
    """

    name = "efpa"
    largest_side = 512
    choice_share: float = 0.1

    def __post_init__(self) -> None:
        checks.number("choice_share", self.choice_share, 0.01, 0.9)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, waves = histogram.queryable, cosines(histogram.side)
        queryable.noisy_total()
        calibration, share = queryable.calibration, share_left(queryable, self.choice_share)
        rest = int((share_left(queryable) - share) * (1 - CHECK_FRACTION))
        # z rows per axis give z² coefficients, each with noise for their joint sensitivity.
        if calibration.gaussian:
            deviations = np.cumsum(waves**2, axis=0).max(axis=1)
        else:
            deviations = np.cumsum(np.abs(waves), axis=0).max(axis=1) ** 2 * 2**0.5
        noise = np.arange(1, len(waves) + 1) * deviations / float(calibration.part(rest))
        costs = np.minimum(noise, LARGEST_GUESS).astype(np.int64)
        basis = rounded(waves)
        kept = basis[: choose_cutoff(histogram, basis, costs, share)]
        return measure_strategy(histogram, kept, kept)
