"""The lowest spatial frequencies, and nothing else."""

from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.linear.strategies import cosines, rounded
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism, signal
from geodp.mechanisms.linear.strategy import measure_strategy
from geodp.trusted.baselines.histogram import Histogram


@dataclass(frozen=True, kw_only=True)
class Fpa(DenseMechanism):
    """A smooth map from noisy low-frequency coefficients (Rastogi and Nath 2010).

    The basis is of cosines, rounded to whole numbers. Its coefficients get 90% of the budget,
    and the rest measures the error.

    Parameters
    ----------
    frequencies
        How many to keep along each axis. If left out, it grows with a noisy total.
    """

    name = "fpa"
    largest_side = 512
    frequencies: int | None = None

    def __post_init__(self) -> None:
        if self.frequencies is not None:
            checks.whole_number("frequencies", self.frequencies, 1, self.largest_side)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        usual = affordable_rank(histogram)
        basis = rounded(cosines(histogram.side)[: int(self.frequencies or usual)])
        return measure_strategy(histogram, basis, basis)


def affordable_rank(histogram: Histogram) -> int:
    """The dense queries per axis beyond which noise grows faster than detail."""
    queryable = histogram.queryable
    power = 0.42 if queryable.calibration.gaussian else 0.3
    return min(max(round(signal(queryable) ** power), 1), histogram.side)
