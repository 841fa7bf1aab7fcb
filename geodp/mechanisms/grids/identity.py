"""Every cell of a grid, measured once."""

import math
from dataclasses import dataclass

from geodp.domain.measurements import Measurements, NodeCounts
from geodp.mechanisms.base import Hints, Mechanism
from geodp.mechanisms.dense import power_of_two, signal
from geodp.trusted.queryable import ROOT, MapQueryable


@dataclass(frozen=True, kw_only=True)
class Identity(Mechanism):
    """A plain noisy histogram (Dwork, McSherry, Nissim and Smith 2006).

    The grid is the lattice if a depth was given, and otherwise has about N ε cells, which gave
    the least error on real point sets. The whole budget counts each cell once, and the counts are
    published as they are: whole numbers, unbiased, sometimes negative.
    """

    name = "identity"

    def check(self, hints: Hints) -> None:
        hints.check_lattice()

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        side = hints.lattice.side
        if not hints.depth_given:
            side = power_of_two(math.sqrt(signal(queryable)), 1 << hints.max_depth)
        share = queryable.remaining()
        answers = queryable.measure(queryable.split(ROOT, side, side).cells, share)
        return Measurements(
            NodeCounts.of(queryable.rects, queryable.parents, [answers]), "least_squares"
        )
