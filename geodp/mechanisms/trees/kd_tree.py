"""The kd-tree, cut at private medians and then at midpoints."""

from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints
from geodp.mechanisms.trees.levels import LevelledTree
from geodp.trusted.baselines.medians import private_medians
from geodp.trusted.queryable import ROOT, MapQueryable

_USUAL_HEIGHT = 8


@dataclass(frozen=True, kw_only=True)
class KdTree(LevelledTree):
    """Halve the points by x, then by y, counting every level (Cormode et al. 2012).

    Takes the settings of :class:`LevelledTree`; the usual height is 8. Empty nodes are cut
    like any other, since stopping at them would reveal that they are empty.

    Parameters
    ----------
    median_levels
        The levels cut at private medians, at most 8; deeper ones are cut at midpoints. The
        default is the paper's hybrid, and the tree's height gives the plain kd-tree.
    median_share
        The fraction of the budget for medians, the same for each cut. Counts get the rest.
    """

    name = "kd-tree"
    median_levels: int = 5
    median_share: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole_number("median_levels", self.median_levels, 0, 8)
        checks.number("median_share", self.median_share, 0.01, 0.9)

    def check(self, hints: Hints) -> None:
        hints.check_side(1 << self.levels(hints, _USUAL_HEIGHT), "Lower the height.")

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        height, available = self.levels(hints, _USUAL_HEIGHT), int(queryable.remaining()[0])
        cuts = 2 * min(int(self.median_levels), height)
        per_cut = int(available * self.median_share / max(cuts, 1))
        cells = ROOT
        for level, share in enumerate(self.level_shares(height, available - cuts * per_cut)[:-1]):
            if share:
                queryable.measure(cells, share)
            if level < self.median_levels:
                cells = _halve(queryable, _halve(queryable, cells, 0, per_cut), 1, per_cut)
            else:
                cells = queryable.split(cells, 2, 2).cells
        queryable.measure(cells, queryable.remaining(cells))
        return self.measurements(queryable)


def _halve(queryable: MapQueryable, cells: Ints, axis: int, share: int) -> Ints:
    rects = queryable.rects[cells]
    wide = rects[:, axis + 2] - rects[:, axis] > 1
    medians = private_medians(queryable, cells[wide], axis, share)
    return np.r_[queryable.cut(cells[wide], axis, medians).cells, cells[~wide]]
