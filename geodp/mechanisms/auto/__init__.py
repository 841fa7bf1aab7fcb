"""The default mechanism."""

import math
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Floats, Ints
from geodp.domain.budget import WHOLE
from geodp.inference.within_cell_variance import leaf_doubts
from geodp.mechanisms.auto.estimate import Estimate
from geodp.mechanisms.auto.network import trained
from geodp.mechanisms.auto.setting import STEPS, Setting, query_level
from geodp.mechanisms.auto.survey import Survey
from geodp.mechanisms.base import Hints, Mechanism
from geodp.release.tree import Shape, Tree
from geodp.trusted.noise_reduction import NoiseReduction
from geodp.trusted.queryable import MapQueryable

# The networks' variances are right on average over maps. Intervals must also hold on the odd map,
# and for the rare box that holds a few points where the noise hid them.
_VARIANCE_MARGIN, _DOUBT_MARGIN, _HIDDEN_CLUMP = 2.3, 4.0, 3.0


@dataclass(frozen=True, kw_only=True)
class Auto(Mechanism):
    """Fit the cells and the spending to the data, place by place. It needs no settings.

    A quadtree grows from the top. From the noisy counts so far, each cell chooses to look at
    itself more closely or at its descendants, and for how much of the budget that its location
    has left. Counts are then estimated with the help of their neighbours. Small networks, trained
    on public and synthetic maps, make both kinds of decision.
    """

    name = "auto"

    def build(self, queryable: MapQueryable, hints: Hints) -> Tree:
        queryable.noisy_total()
        total, depth = queryable.answers[0], queryable.lattice.depth
        step = int(queryable.remaining()[0]) // STEPS
        part = step * STEPS / WHOLE
        point = queryable.calibration.epsilon * (math.sqrt(part) if hints.gaussian else part)
        setting = Setting(
            depth=depth,
            total=float(total.counts[0]) * point,
            total_variance=max(float(total.variances[0]) * point**2, 2),
            point=point,
            gaussian=hints.gaussian,
            query_level=query_level(hints.workload, depth),
        )
        survey = Survey(_CuratorProbe(queryable, step, point), setting, trained(), hints.max_cells)
        # The matrices are so small that threads would mostly wait for each other.
        with threadpool_limits(1, "blas"):
            survey.run()
            estimate = Estimate(survey)
            estimate.run()
            estimate.smooth()
        return as_tree(estimate)


def as_tree(estimate: Estimate) -> Tree:
    """The estimate in points, as a release holds it."""
    tree, setting = estimate.tree, estimate.setting
    rects, parents = tree.layout(setting.depth)
    counts = tree.packed(estimate.counts) / setting.point
    variances = tree.packed(estimate.variances) * (_VARIANCE_MARGIN / setting.point**2)
    doubts = (tree.packed(estimate.doubts) * _DOUBT_MARGIN + _HIDDEN_CLUMP) / setting.point**2
    finest = tree.packed(tree.level) == setting.depth
    doubts[finest] = leaf_doubts(rects[finest], counts[finest], variances[finest])
    return Tree.of(rects, Shape(parents), counts, variances, doubts)


class _CuratorProbe:
    """Keeps the curator's partition in step with the quadtree."""

    def __init__(self, queryable: MapQueryable, step: int, point: float) -> None:
        self._queryable, self._looks, self._point = (
            queryable,
            NoiseReduction(queryable, step),
            point,
        )
        self._cells = np.zeros(4, np.int32)

    def split(self, nodes: Ints, children: slice) -> None:
        pieces = self._queryable.split(self._cells[nodes], 2, 2)
        cells = np.empty(len(pieces.cells), np.int32)
        cells[4 * pieces.owner + 2 * pieces.row + pieces.column] = pieces.cells
        self._cells = np.concatenate([self._cells, cells])

    def look(self, nodes: Ints, steps: Ints) -> Floats:
        return self._looks.look(self._cells[nodes], steps) * self._point
