"""Nested grids, every level counted."""

import math
from dataclasses import dataclass

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.mechanisms.dense import share_left, signal
from geodp.trusted.queryable import ROOT, MapQueryable

_POINTS_PER_CELL = 1


@dataclass(frozen=True, kw_only=True)
class Hierarchy(Mechanism):
    """Nested grids made consistent by least squares (Hay et al. 2010; Qardaji, Yang, Li 2013).

    Every level but the root gets the same share. The finest is the lattice if a depth was given,
    and is otherwise sized from a noisy total.

    Parameters
    ----------
    branching
        Each cell is cut this many times along each axis. If left out, Hb's choice: the b with
        the least b h², where h is the number of levels that it takes.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "hierarchy"
    branching: int | None = None
    non_negative: bool = False

    def __post_init__(self) -> None:
        if self.branching is not None:
            checks.whole_number("branching", self.branching, 2, 4096)

    def check(self, hints: Hints) -> None:
        hints.check_lattice()

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        side = hints.lattice.side
        if not hints.depth_given:
            side = min(math.ceil(math.sqrt(signal(queryable) / _POINTS_PER_CELL)), hints.max_side)
        branching = int(self.branching or best_branching(side))
        levels = height(side, branching)
        cells, share = ROOT, share_left(queryable) // levels
        # The last cut stops at the lattice by itself, but must be told of a coarser grid.
        last = branching if side == hints.lattice.side else side // branching ** (levels - 1)
        for parts in [branching] * (levels - 1) + [last]:
            cells = queryable.split(cells, parts, parts).cells
            queryable.measure(cells, share)
        return for_least_squares(queryable, non_negative=self.non_negative)


def best_branching(side: int) -> int:
    """Hb's choice for a grid.

    Examples
    --------
    >>> best_branching(16), best_branching(256)
    (16, 7)
    """
    return min(range(2, max(side, 2) + 1), key=lambda b: (b * height(side, b) ** 2, -b))


def height(side: int, branching: int) -> int:
    """The rounds of cutting that reach a grid, at least one."""
    return next(levels for levels in range(1, 64) if branching**levels >= side)
