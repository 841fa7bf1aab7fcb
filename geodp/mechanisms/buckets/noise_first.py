"""NoiseFirst: a noisy histogram, then merged where that lowers the error."""

import math
from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.measurements import Measurements, ProductAnswers
from geodp.linear.strategies import identity
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism, share_left
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_product


@dataclass(frozen=True, kw_only=True)
class NoiseFirst(DenseMechanism):
    """Count every cell, then average runs of similar ones (Xu et al. 2012).

    The whole budget goes to the cells. Dynamic programming then finds the runs, of up to 512
    cells along a Hilbert curve, with the least squared error plus a price for each.

    Parameters
    ----------
    price
        The price of a run, in variances of one cell's noise. The paper's rule amounts to 2, which
        keeps much of the noise. If left out, the logarithm of the number of cells.
    """

    name = "noise-first"
    largest_side = 512
    points_per_cell = 1.5
    price: float | None = None

    def __post_init__(self) -> None:
        if self.price is not None:
            checks.number("price", self.price, 0, 1e6)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        side, cells = histogram.side, identity(histogram.side)
        noisy = measure_product(histogram, cells, cells, share_left(histogram.queryable))
        price = max(math.log(side**2), 2) if self.price is None else self.price
        return Measurements(ProductAnswers(cells, cells, *noisy), "merged_runs", {"price": price})
