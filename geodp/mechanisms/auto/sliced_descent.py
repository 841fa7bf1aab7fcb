"""A descent over all slices together, in which each location is also counted slice by slice."""

from collections.abc import Callable

import numpy as np

from geodp.domain.answers import Answers
from geodp.domain.arrays import Floats, Ints
from geodp.inference.learned.network import Networks
from geodp.inference.learned.quadtree_index import QuadtreeIndex
from geodp.inference.learned.setting import STEPS, Setting, steps_of
from geodp.mechanisms.auto.descent import Descent

_LEAST_SHARE, _MOST_SHARE, _HALFWAY = 0.3, 0.6, 1500
"""The part of a location's budget that goes on its counts by slice. Small slices cannot be told
apart, so it grows with their size in noise units, and is halfway at the size given."""
_DRIFT = 0.015
"""The variance of a cell's count in one slice, beyond that of scatter, over that count squared."""
_QUERY_LEVEL = 3.0
"""The level whose cells are about as large as the regions with the largest errors."""
_WORTH_DIVIDING, _WORTH_COUNTING = 3.0, 0.05
"""Thresholds on that variance, as multiples of the noise's."""
_SEARCH_COUNT, _MOST_SEARCH_STEPS = 6000, 8
"""A cell's quarters are counted with this many steps over its count in noise units, up to a cap."""
_KEPT_STEPS = 8
_MOST_ENTRIES = 1 << 20


class SlicedDescent(Descent):
    """Finds cells that are just full enough to count by slice, and then goes on as for one map.

    A region's count in one slice errs by the noise of the cells in it, and by how the slice is
    spread within those that it cuts. Dividing a cell adds to the first and lessens the second, so
    the search goes down, with cheap counts, while the second is the larger. The sum of a cell's
    slices is a further count of the cell, which the rest of the descent builds on.

    Parameters
    ----------
    measure_slices
        Spends steps on leaves, and returns a row of noisy counts for each, one for every slice.
    """

    outline_steps = 24

    def __init__(
        self,
        tree: QuadtreeIndex,
        measure: Callable[[Ints, Ints], Floats],
        measure_slices: Callable[[Ints, Ints], Answers],
        slices: int,
        setting: Setting,
        networks: Networks,
    ) -> None:
        super().__init__(tree, self._best_counts, setting, networks)
        self._measure_pooled, self._measure_slices, self._slices = measure, measure_slices, slices
        self._pooled, self._sums, self._sum_precisions = np.zeros((3, tree.capacity))
        self._pooled_steps = np.zeros(tree.capacity, np.int16)
        self._settled = np.zeros(tree.capacity, bool)  # Whether the search has ended there.
        self._cells_left = _MOST_ENTRIES // slices - 1
        self._answers: list[Answers] = []
        size = max(setting.total, 0) / slices
        share = _LEAST_SHARE + (_MOST_SHARE - _LEAST_SHARE) * size / (size + _HALFWAY)
        self._slice_steps = np.array(round(share * STEPS))

    def measured(self) -> tuple[Floats, Ints]:
        """The counts over all slices, without what ``by_slice`` adds to them."""
        return self._pooled[: self.tree.size].copy(), self._pooled_steps[: self.tree.size].copy()

    def by_slice(self) -> Answers:
        return Answers(*map(np.concatenate, zip(*self._answers, strict=True)))

    def split(self, parents: Ints) -> slice:
        new = super().split(parents)
        self._settled[new] = np.repeat(self._settled[parents], 4)
        return new

    def _move(self, nodes: Ints, level: int, round_: int) -> tuple[Ints, Ints]:
        down = self._search(nodes[~self._settled[nodes]], level)
        if not len(settled := nodes[self._settled[nodes]]):
            return settled, down
        ready, leaving = super()._move(settled, level, round_)
        return ready, np.r_[leaving, down]

    def _search(self, nodes: Ints, level: int) -> Ints:
        """Return the nodes to divide. Count the others by slice, unless they are nearly empty."""
        setting, steps = self.setting, self._slice_steps
        count = self.shrunk[nodes] / self._slices
        signal = (count * setting.point + _DRIFT * count**2) / setting.variance(steps)
        often_cut = min(1, 2.0 ** ((setting.query_level or _QUERY_LEVEL) - level))
        worth = (signal * often_cut > _WORTH_DIVIDING) & (self.remaining[nodes] > steps // 2 + 16)
        room = min(self._room, self._cells_left) // 3 * (level < setting.depth)
        fullest = np.argsort(-signal * worth, kind="stable")[: min(room, worth.sum())]
        down = nodes[np.sort(fullest)]
        self._room, self._cells_left = self._room - 3 * len(down), self._cells_left - 3 * len(down)
        cost = np.minimum(np.ceil(_SEARCH_COUNT / self.shrunk[down]), _MOST_SEARCH_STEPS).astype(
            int
        )
        self._jump_steps[down], self._ahead[down] = cost, 1
        self.remaining[down] -= cost
        self._settled[nodes], self._settled[down] = True, False
        wanted = (signal > _WORTH_COUNTING) | (signal == signal.max(initial=0))
        if len(counted := nodes[self._settled[nodes] & wanted]):
            self._count(counted, np.minimum(steps, self.remaining[counted] - _KEPT_STEPS))
        return down

    def _count(self, nodes: Ints, steps: Ints) -> None:
        """Count by slice, and show the networks the sums as if steps had been spent on them."""
        setting, answers = self.setting, self._measure_slices(nodes, steps)
        self._answers.append(answers)
        self.remaining[nodes] -= steps
        self._sums[nodes] = sums = answers.counts.sum(axis=1)
        self._sum_precisions[nodes] = added = 1 / (self._slices * setting.variance(steps))
        precision = added + 1 / setting.variance(np.maximum(self.steps[nodes], 1))
        self.noisy[nodes] += (sums * setting.point - self.noisy[nodes]) * added / precision
        self.shrunk[nodes] = np.maximum(self.noisy[nodes], 0.1 / np.sqrt(precision))
        self.steps[nodes] = np.round(steps_of(precision, setting.gaussian))

    def _best_counts(self, nodes: Ints, steps: Ints) -> Floats:
        self._pooled[nodes] = counts = self._measure_pooled(nodes, steps)
        self._pooled_steps[nodes] += steps
        added = self._sum_precisions[nodes]
        own = 1 / self.setting.variance(self._pooled_steps[nodes])
        return counts + (self._sums[nodes] - counts) * added / (added + own)
