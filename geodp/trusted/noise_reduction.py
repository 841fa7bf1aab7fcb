"""Counts that can be measured again, more closely, for the difference in price."""

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.budget import WHOLE
from geodp.trusted.queryable import MapQueryable


class NoiseReduction:
    """Noisy counts of leaves, bought in whole steps of ``step`` shares.

    Measured for 3 steps and then 5, a count is as accurate as if measured once for 8.

    Privacy with Laplace noise: each answer about a cell is the next one plus noise that depends on
    nothing else (see ``reduced_laplace``). So the probability of a cell's answers is the
    probability of its last, times factors that do not involve its count. The last is a discrete
    Laplace count for all the steps charged to the cell. Which measurement comes next follows from
    earlier answers, so it is the same on both sides of any comparison of one outcome's
    probabilities, and a point loses at most the steps charged along its path.

    Gaussian noise needs no such coupling. Each measurement is an ordinary one, and their
    weighted mean already has the accuracy of their summed shares.
    """

    def __init__(self, queryable: MapQueryable, step: int) -> None:
        self._queryable, self._step = queryable, step
        self._steps, self._exact = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self._answers = np.zeros(0, float if queryable.calibration.gaussian else np.int64)

    def measure(self, cells: Ints, steps: Ints) -> Floats:
        """Spend more steps on distinct leaves, and return the best count of each so far."""
        queryable = self._queryable
        cells, steps = np.array(cells), np.asarray(steps).astype(np.int64, casting="safe")
        if steps.shape != cells.shape or np.any((steps < 1) | (steps > WHOLE // self._step)):
            raise ValueError("Each cell needs a positive number of steps, within the budget.")
        self._make_room(len(queryable.rects))
        had, old = self._steps[cells], self._answers[cells]
        if queryable.calibration.gaussian:
            fresh = queryable.measure(cells, steps * self._step).counts
            answers = old + (fresh - old) * (steps / (had + steps))
        else:
            queryable._meter.charge(cells, steps * self._step)
            if len(unseen := cells[had == 0]):
                self._exact[unseen] = queryable._exact.count(queryable.rects.take(unseen, axis=0))
            scale = queryable.calibration.scale(self._step)
            answers = queryable._noise.sharpen(self._exact[cells], scale, steps, had, old)
        self._steps[cells], self._answers[cells] = had + steps, answers
        return answers.astype(float)

    def _make_room(self, nodes: int) -> None:
        if nodes > len(self._steps):
            self._steps, self._exact, self._answers = (
                np.pad(values, (0, 2 * nodes - len(values)))
                for values in (self._steps, self._exact, self._answers)
            )
