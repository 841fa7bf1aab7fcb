"""What mechanisms on a dense grid share: its size, its limit, and the workload on it."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from geodp.domain.arrays import Floats, Ints
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import Measurements
from geodp.linear.workloads import ranges, sample_boxes
from geodp.mechanisms.base import Hints, Mechanism
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.queryable import MapQueryable


@dataclass(frozen=True, kw_only=True)
class DenseMechanism(Mechanism):
    """The grid is the lattice if a depth was given, and is otherwise sized from a noisy total."""

    largest_side: ClassVar[int]
    usual_side: ClassVar[int] = 256
    """The finest grid that the mechanism picks by itself."""
    points_per_cell: ClassVar[float] = 10
    """The N ε per cell that it aims for; chosen for the least error on real point sets."""

    def check(self, hints: Hints) -> None:
        if not hints.depth_given:
            return
        if hints.lattice.side > (most := self.largest_side):
            raise GeodpError(
                f"{self.name} works on at most {most:,} x {most:,} cells, which is --depth "
                f"{most.bit_length() - 1}, and this lattice has depth {hints.lattice.depth}. Leave "
                "out --depth and --resolution, choose coarser ones, or use the mechanism auto."
            )
        hints.check_lattice()

    def measure(self, queryable: MapQueryable, hints: Hints) -> Measurements:
        histogram = Histogram(queryable, self.side(queryable, hints))
        with threadpool_limits(1):  # On a busy machine, threads slow small products down.
            return self.measure_grid(histogram, hints)

    def side(self, queryable: MapQueryable, hints: Hints) -> int:
        if hints.depth_given:
            return hints.lattice.side
        wanted = math.sqrt(signal(queryable) / self.points_per_cell)
        return power_of_two(wanted, min(self.usual_side, 1 << hints.max_depth))

    @abstractmethod
    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        """Spend the rest of the budget on questions about the grid."""


def signal(queryable: MapQueryable) -> float:
    """A noisy N ε: the number of points in units of the noise."""
    return queryable.noisy_total() * queryable.calibration.epsilon


def share_left(queryable: MapQueryable, fraction: float = 1) -> int:
    """That fraction of what is left of the budget, before the first split."""
    return int(queryable.remaining()[0] * fraction)


def power_of_two(wanted: float, most: int) -> int:
    """The nearest one from 1 to ``most``."""
    return min(1 << round(math.log2(max(wanted, 1))), most)


def grid_boxes(hints: Hints, side: int, most: int) -> Ints:
    """Up to ``most`` distinct boxes of whole cells: the workload's, else some of every size."""
    if hints.workload is None or not len(hints.workload):
        boxes = sample_boxes(side, most)
    else:
        sample = hints.workload[:: 1 + len(hints.workload) // (16 * most)]
        boxes = np.rint(sample * (side / hints.lattice.side)).astype(np.int64)
        boxes[:, :2] = np.minimum(boxes[:, :2], side - 1)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
    boxes = np.unique(boxes, axis=0)
    return boxes[np.linspace(0, len(boxes) - 1, min(len(boxes), most)).astype(int)]


def box_factors(boxes: Ints, side: int) -> tuple[Ints, Ints]:
    """Each box's rows and its columns, as zeros and ones."""
    x0, y0, x1, y1 = boxes.T
    return ranges(y0, y1, side).astype(np.int64), ranges(x0, x1, side).astype(np.int64)


def box_sums(counts: Floats, boxes: Ints) -> Floats:
    """The sum of a public table in each box."""
    x0, y0, x1, y1 = boxes.T
    below = np.pad(counts.cumsum(axis=0).cumsum(axis=1), (1, 0))
    return below[y1, x1] - below[y0, x1] - below[y1, x0] + below[y0, x0]
