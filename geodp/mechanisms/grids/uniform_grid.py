"""One grid, sized from the number of points."""

import math
from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.mechanisms.dense import signal
from geodp.trusted.queryable import ROOT, MapQueryable


@dataclass(frozen=True, kw_only=True)
class UniformGrid(Mechanism):
    """One even grid that balances noise against cell size (Qardaji, Yang and Li 2013).

    A noisy total sets the size, and the rest of the budget counts each cell once.

    Parameters
    ----------
    side
        Cells a side. The square root of N ε / 10 if left out.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "uniform-grid"
    side: int | None = None
    non_negative: bool = False

    def __post_init__(self) -> None:
        if self.side is not None:
            checks.whole_number("side", self.side, 1, 1 << 26)

    def check(self, hints: Hints) -> None:
        hints.check_side(min(self.side or 1, hints.lattice.side), "Choose a smaller side.")

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        side = self.side or min(max(round(math.sqrt(signal(queryable) / 10)), 1), hints.max_side)
        cells = queryable.split(ROOT, side, side).cells
        queryable.measure(cells, queryable.remaining(cells))
        return for_least_squares(queryable, non_negative=self.non_negative)
