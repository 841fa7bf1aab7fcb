import math
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Floats
from geodp.domain.budget import WHOLE
from geodp.domain.measurements import Measurements, Nodes, QuadtreeCounts
from geodp.inference.learned.network import trained
from geodp.inference.learned.quadtree_index import QuadtreeIndex
from geodp.inference.learned.setting import STEPS, Setting
from geodp.mechanisms.auto.descent import Descent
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

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        queryable.noisy_total()
        root, depth = queryable.answers[0], queryable.lattice.depth
        step = int(queryable.remaining()[0]) // STEPS
        part = step * STEPS / WHOLE
        epsilon = queryable.calibration.epsilon * (math.sqrt(part) if hints.gaussian else part)
        facts = float(root.counts[0]), float(root.variances[0]), epsilon, hints.gaussian
        setting = replace(Setting.of(depth, *facts), query_level=query_level(hints.workload, depth))
        tree = QuadtreeIndex(queryable, min(hints.max_cells, 4**depth))
        descent = Descent(tree, NoiseReduction(queryable, step).measure, setting, trained())
        with threadpool_limits(1, "blas"):  # Threads slow small matrix products down.
            descent.run()
        counts, steps = descent.counts[: tree.size].copy(), descent.steps[: tree.size].copy()
        answers = QuadtreeCounts(Nodes(queryable.rects, queryable.parents), counts, steps, *facts)
        return Measurements(answers, "learned", {"max_cells": tree.max_leaves})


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
