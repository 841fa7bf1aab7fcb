import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.answers import Answers
from geodp.domain.arrays import Floats, Ints
from geodp.domain.budget import WHOLE
from geodp.domain.measurements import Measurements, Nodes, Option, QuadtreeCounts, SlicedCounts
from geodp.inference.learned.network import trained
from geodp.inference.learned.quadtree_index import QuadtreeIndex
from geodp.inference.learned.setting import STEPS, Setting
from geodp.mechanisms.auto.descent import Descent
from geodp.mechanisms.auto.sliced_descent import SlicedDescent
from geodp.mechanisms.base import Hints, Mechanism
from geodp.trusted.noise_reduction import NoiseReduction
from geodp.trusted.queryable import MapQueryable

_WIDEST_HINT = 2.0
"""The spread of a workload's sizes, in levels, beyond which it counts as having all sizes."""


@dataclass(frozen=True, kw_only=True)
class Auto(Mechanism):
    """Fit the cells and the spending to the data, place by place. It needs no settings.

    A quadtree grows from the top. From the noisy counts so far, each cell chooses between a more
    accurate count of itself and counts of its descendants, and how much of its location's budget
    to spend. Counts are then estimated with the help of their neighbours. Small networks, trained
    on public and synthetic maps, make both kinds of decision.
    """

    name = "auto"

    def measures_together(self, slices: int) -> bool:
        return True

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        queryable.noisy_total()
        root, depth = queryable.answers[0], queryable.lattice.depth
        step = int(queryable.remaining()[0]) // STEPS
        part = step * STEPS / WHOLE
        epsilon = queryable.calibration.epsilon * (math.sqrt(part) if hints.gaussian else part)
        row = queryable.row_weight
        total, variance = float(root.counts[0]) / row, float(root.variances[0]) / row**2
        facts = total, variance, epsilon * row, hints.gaussian
        setting = replace(Setting.of(depth, *facts), query_level=query_level(hints.workload, depth))
        tree = QuadtreeIndex(queryable, min(hints.max_cells, 4**depth))
        reduction = NoiseReduction(queryable, step)

        def measure(cells: Ints, steps: Ints) -> Floats:
            return reduction.measure(cells, steps) / row

        if hints.slices == 1:
            descent = Descent(tree, measure, setting, trained())
        else:
            by_slice = partial(_count_by_slice, queryable, step, hints.slices)
            descent = SlicedDescent(tree, measure, by_slice, hints.slices, setting, trained())
        if outline := hints.outline:
            descent.stay_within(lambda nodes: outline.shares(queryable.rects[nodes]), outline.size)
        with threadpool_limits(1, "blas"):  # Threads slow small matrix products down.
            descent.run()
        nodes = Nodes(queryable.rects, queryable.parents)
        options: dict[str, Option] = {"max_cells": tree.max_leaves}
        counts, steps = descent.measured()
        pooled = QuadtreeCounts(nodes, counts, steps, *facts)
        if isinstance(descent, SlicedDescent):
            cells, by_slices, variances = descent.by_slice()
            sliced = SlicedCounts(pooled, cells, by_slices.astype(float), variances)
            return Measurements(sliced, "learned_slices", options)
        return Measurements(pooled, "learned", options)


def _count_by_slice(
    queryable: MapQueryable, step: int, slices: int, cells: Ints, steps: Ints
) -> Answers:
    cells, counts, variances = queryable.measure_slices(cells, steps * step, np.arange(slices))
    if (row := queryable.row_weight) == 1:
        return Answers(cells, counts, variances)
    return Answers(cells, np.rint(counts / row).astype(np.int64), variances / row**2 + 1 / 12)


def query_level(workload: Floats | None, depth: int) -> float | None:
    """The typical level of a workload's rectangles; none if they come in all sizes.

    Only sizes matter. Every location has a budget of its own, so nothing is saved by neglecting
    the places that will not be asked about.
    """
    if workload is None:
        return None
    sides = np.maximum(workload[:, 2:] - workload[:, :2], 1)
    levels = depth - np.log2(sides).mean(axis=1)
    return float(np.clip(levels.mean(), 1.3, 13)) if levels.std() <= _WIDEST_HINT else None
