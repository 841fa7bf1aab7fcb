"""The quadtree, grown in full or stopped early."""

from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.measurements import Measurements
from geodp.mechanisms.base import Hints
from geodp.mechanisms.trees.levels import LevelledTree
from geodp.trusted.queryable import ROOT, MapQueryable

_USUAL_HEIGHT = 10


@dataclass(frozen=True, kw_only=True)
class Quadtree(LevelledTree):
    """Quarter the map again and again, counting every level (Cormode et al. 2012).

    Takes the settings of :class:`LevelledTree`; the usual height is 10.

    Parameters
    ----------
    stop_below
        Do not split a node whose noisy count is lower. It spends the rest of its path's
        budget on a second count instead. If left out, the tree grows to its full height.
    """

    name = "quadtree"
    stop_below: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stop_below is not None:
            checks.number("stop_below", self.stop_below, -1e18, 1e18)

    def check(self, hints: Hints) -> None:
        height = self.levels(hints, _USUAL_HEIGHT)
        if self.stop_below is None:
            hints.check_side(1 << height, "Lower the height, or set stop_below.")

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        height = self.levels(hints, _USUAL_HEIGHT)
        cells, leaves = ROOT, 1
        for share in self.level_shares(height, int(queryable.remaining()[0]))[:-1]:
            if share:
                counts = queryable.measure(cells, share).counts
                cells = cells if self.stop_below is None else cells[counts >= self.stop_below]
            leaves += 3 * len(cells)
            if self.stop_below is not None and leaves > hints.max_cells:
                break
            cells = queryable.split(cells, 2, 2).cells
        cells = np.flatnonzero(queryable.is_leaf)
        queryable.measure(cells, queryable.remaining(cells))
        return self.measurements(queryable)
