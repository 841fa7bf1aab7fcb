"""Private partitions: a grid whose lines follow the data along each axis."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints, Mechanism, for_least_squares
from geodp.mechanisms.dense import share_left, signal
from geodp.trusted.baselines.histogram import MOST_POINTS
from geodp.trusted.baselines.segments import private_segments
from geodp.trusted.queryable import ROOT, MapQueryable

_MOST_STRIPS = 1 << 14
_MOST_SEGMENTS = 512
_FALSE_CUT = 0.05
_WITHIN_CELL_FACTOR = 4  # Segments end where points are dense, so errors in cells add up.
_HALVINGS_PER_LEVEL = 4


@dataclass(frozen=True, kw_only=True)
class Partitions(Mechanism):
    """Cut each axis into segments of similar weight, then count (Dwork et al. 2015).

    Each axis is scanned in up to 16,384 strips. A segment closes at the paper's threshold, or at
    a higher one if the grid would be too fine for the noise. The segments' grid is then counted
    as a tree of fan-out 16 x 16, every level with the same share.

    Parameters
    ----------
    partition_share
        The fraction of the budget for the segments, half to each axis. Counts get the rest.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "partitions"
    partition_share: float = 0.2
    non_negative: bool = False

    def __post_init__(self) -> None:
        checks.number("partition_share", self.partition_share, 0.01, 0.99)

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        most = min(_MOST_SEGMENTS, hints.max_side)
        wanted = min(math.sqrt(signal(queryable)), most)
        strips = min(hints.lattice.side, _MOST_STRIPS)
        share = share_left(queryable, self.partition_share / 2)
        threshold = 3 * math.log(strips / _FALSE_CUT) / queryable.calibration.pure_epsilon(share)
        if wanted < strips:
            threshold = max(threshold, queryable.noisy_total() / wanted)
        lines = []
        for axis in (0, 1):
            found = private_segments(
                queryable, axis, strips, int(min(threshold, MOST_POINTS)), share
            )
            lines.append(
                found[np.linspace(0, len(found) - 1, min(len(found), most + 1), dtype=int)]
            )

        halvings = (max(map(len, lines)) - 2).bit_length()
        levels = max(math.ceil(halvings / _HALVINGS_PER_LEVEL), 1)
        cells, share = ROOT, share_left(queryable) // levels
        for level in np.array_split(np.arange(halvings), levels):
            for axis in (0, 1) * len(level):
                cells = _halve(queryable, cells, axis, lines[axis])
            queryable.measure(cells, share)
        return for_least_squares(
            queryable, non_negative=self.non_negative, within_cell_factor=_WITHIN_CELL_FACTOR
        )


def _halve(queryable: MapQueryable, cells: Ints, axis: int, lines: Ints) -> Ints:
    """Cut each cell at the middle one of the lines that pass through it, if any does."""
    first, last = np.searchsorted(lines, queryable.rects[cells][:, [axis, axis + 2]].T)
    wide = last - first > 1
    halves = queryable.cut(cells[wide], axis, lines[(first + last)[wide] // 2])
    return np.r_[halves.cells, cells[~wide]]
