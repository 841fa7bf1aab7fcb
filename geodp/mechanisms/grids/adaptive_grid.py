"""A coarse grid whose busy cells get finer grids."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.mechanisms.dense import signal
from geodp.trusted.queryable import ROOT, MapQueryable


@dataclass(frozen=True, kw_only=True)
class AdaptiveGrid(Mechanism):
    """Two grids, the second sized cell by cell from the first (Qardaji, Yang and Li 2013).

    Parameters
    ----------
    first_share
        The fraction of the budget for the first grid. The second gets the rest.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "adaptive-grid"
    first_share: float = 0.5
    non_negative: bool = False

    def __post_init__(self) -> None:
        checks.number("first_share", self.first_share, 0.01, 0.99)

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        epsilon = queryable.calibration.epsilon
        side = max(10, math.ceil(math.sqrt(signal(queryable) / 10) / 4))
        side = min(side, max(hints.max_side // 4, 1))
        share = round(int(queryable.remaining()[0]) * self.first_share)
        coarse = queryable.measure(queryable.split(ROOT, side, side).cells, share)

        wanted = np.maximum(coarse.counts, 0) * epsilon * (1 - self.first_share) / 5
        sides = np.maximum(np.ceil(np.sqrt(np.minimum(wanted, hints.max_cells))), 1)
        while (cells := np.sum(sides**2)) > hints.max_cells:
            sides = np.maximum(np.floor(sides * math.sqrt(hints.max_cells / cells)), 1)
        fine = queryable.split(coarse.cells, sides, sides).cells
        queryable.measure(fine, queryable.remaining(fine))
        return for_least_squares(queryable, non_negative=self.non_negative)
