"""DAWA: buckets fitted to the data, then a hierarchy over them fitted to the workload.

The paper adds noise to the cost of every candidate bucket. At a scale that is private, that noise
either crumbles empty land into thousands of buckets or hides real detail. So here:

- Noise is drawn for each block of the curve and each bucket size within it, so that one draw
  decides many buckets.
- Deviation is measured from a bucket's ⅞ quantile, not its mean, which needs 4/7 of the noise
  against the same signal.
- Buckets are aligned halves, quarters and so on: rectangles, whose costs are quick to find.
- The partition gets 15% of the budget, not 25%, and negative counts move to zero.
"""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.measurements import Measurements
from geodp.geometry.hilbert import hilbert_order
from geodp.mechanisms.base import Hints, for_least_squares
from geodp.mechanisms.buckets.greedy_h import Level, greedy_fractions
from geodp.mechanisms.dense import DenseMechanism, grid_boxes, share_left
from geodp.trusted.baselines.buckets import DEVIATION_RANGE, even_blocks
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.queryable import ROOT, MapQueryable

_MOST_BOXES = 512
_STEPS = 40  # Shares are rounded to this many, as each needs its own table of noise.
# Chosen for the least error on real point sets.
_PRICE = 1.4  # Of a bucket, in standard deviations of its count.
_PENALTY = 2.4  # Per block, in noise scales. With much less, noise alone would split empty areas.


@dataclass(frozen=True, kw_only=True)
class Dawa(DenseMechanism):
    """Merge even runs of cells, then count them for the workload (Li, Hay, Miklau, Wang 2014).

    The buckets lie along a Hilbert curve, and are squares or pairs of squares. Each costs its L1
    deviation plus a price for one more count, and the set with the least noisy cost is chosen.
    GreedyH then shares the rest of the budget over the binary tree above the buckets.

    Parameters
    ----------
    partition_share
        The fraction of the budget that chooses the buckets.
    non_negative
        Move negative counts to zero without changing the total.
    """

    name = "dawa"
    largest_side = usual_side = 1024
    points_per_cell = 0.5
    partition_share: float = 0.15
    non_negative: bool = True

    def __post_init__(self) -> None:
        checks.number("partition_share", self.partition_share, 0.01, 0.99)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side, order = histogram.queryable, histogram.side, hilbert_order(histogram.side)
        share = share_left(queryable, self.partition_share)
        price = _PRICE * math.sqrt(queryable.calibration.variance(share_left(queryable) - share))
        # The least of many noisy costs is biased low, which a penalty on each block offsets.
        penalty = _PENALTY * DEVIATION_RANGE / queryable.calibration.pure_epsilon(share)
        levels = _levels(
            order, side, even_blocks(histogram, order, int(price), int(penalty), share)
        )
        fractions = greedy_fractions(levels, grid_boxes(hints, side, _MOST_BOXES), hints.gaussian)

        cells, step = ROOT, share_left(queryable) // _STEPS
        for (_, split), below, fraction in zip(levels, [*levels[1:], None], fractions, strict=True):
            left = queryable.remaining(cells)
            steps = np.minimum(np.rint(fraction * left / step), left // step - 1).astype(np.int64)
            shares = np.where(split, steps * step, left)
            queryable.measure(cells[shares > 0], shares[shares > 0])
            if below:
                cells = _halve(queryable, cells[split], below.rects * (hints.lattice.side // side))
        return for_least_squares(queryable, non_negative=self.non_negative)


def _levels(order: Ints, side: int, lengths: Ints) -> list[Level]:
    """The tree from the whole curve down to the buckets."""
    row, column = np.divmod(order, side)
    low, nodes, levels = [np.c_[column, row]], np.array([0]), []
    high = [low[0] + 1]
    while len(low[-1]) > 1:
        low.append(np.minimum(low[-1][0::2], low[-1][1::2]))
        high.append(np.maximum(high[-1][0::2], high[-1][1::2]))
    while len(nodes):
        length = len(order) // len(low[-1])
        split = lengths[nodes * length] < length
        levels.append(Level(np.c_[low.pop()[nodes], high.pop()[nodes]], split))
        nodes = (2 * nodes[split, None] + [0, 1]).ravel()
    return levels


def _halve(queryable: MapQueryable, cells: Ints, halves: Ints) -> Ints:
    """Cut each cell into the next two of ``halves``, and return the pieces in that order."""
    corners = halves[:, :2].reshape(-1, 2, 2)
    pieces = np.empty((len(cells), 2), np.int64)
    for axis in (0, 1):
        starts = corners[:, :, axis]
        across = starts[:, 0] != starts[:, 1]
        found = queryable.cut(cells[across], axis, starts[across].max(axis=1)).cells.reshape(-1, 2)
        pieces[across] = np.take_along_axis(found, starts[across].argsort(axis=1), axis=1)
    return pieces.ravel()
