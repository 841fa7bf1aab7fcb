"""The matrix mechanism, with an optimised strategy, the workload itself, or the user's own."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from geodp import linear
from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import Measurements, PairedAnswers
from geodp.linear.forms import explicit
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, box_factors, grid_boxes, share_left
from geodp.mechanisms.linear.strategy import measure_strategy
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_pairs
from geodp.trusted.queryable import MapQueryable

_MOST_BOXES = 2048
_MOST_QUERIES = 1 << 22
_LARGEST_FLAT_SIDE = 32


@dataclass(frozen=True, kw_only=True)
class Matrix(DenseMechanism):
    """Measure one set of linear queries to answer another (Li et al. 2010; McKenna et al. 2018).

    The whole budget measures the strategy, rounded to whole numbers, and least squares gives the
    cells. A strategy that leaves some of them undetermined keeps 10% back to measure its error.

    Parameters
    ----------
    strategy
        ``"optimised"`` is fitted to the workload, or to all rectangles if none is given.
        ``"workload"`` measures up to 2,048 of the workload's own rectangles. Or give a
        ``geodp.linear.Kronecker`` of one matrix per axis; or, on up to 32 x 32 cells, a matrix
        with a column per cell or a ``Stack``. Its grid must be square, and a power of two wide.
    """

    name = "matrix"
    largest_side = usual_side = 512
    points_per_cell = 1
    strategy: Any = "optimised"

    def __post_init__(self) -> None:
        if isinstance(self.strategy, str):
            checks.one_of("strategy", self.strategy, ("optimised", "workload"))
        else:
            _own_strategy(self.strategy)

    def check(self, hints: Hints) -> None:
        super().check(hints)
        if not isinstance(self.strategy, str):
            side = _own_strategy(self.strategy)[0]
            hints.check_side(side, "Give a smaller strategy.")
            if side > hints.lattice.side or (hints.depth_given and side < hints.lattice.side):
                raise GeodpError(
                    f"The strategy is for {side} x {side} cells, and the lattice is "
                    f"{hints.lattice.side:,} wide. Give --depth {side.bit_length() - 1}."
                )

    def side(self, queryable: MapQueryable, hints: Hints) -> int:
        if isinstance(self.strategy, str):
            return super().side(queryable, hints)
        return _own_strategy(self.strategy)[0]

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        if not isinstance(self.strategy, str):
            return measure_strategy(histogram, *_own_strategy(self.strategy)[1:])
        if self.strategy == "workload":
            return _measure_boxes(histogram, grid_boxes(hints, histogram.side, _MOST_BOXES))
        boxes = b""
        if hints.workload is not None:
            boxes = grid_boxes(hints, histogram.side, _MOST_BOXES).tobytes()
        return measure_strategy(histogram, *_optimised(histogram.side, boxes, hints.gaussian))


@lru_cache(maxsize=8)
def _optimised(side: int, boxes: bytes, gaussian: bool) -> tuple[Ints, Ints]:
    """Kept, since every slice of a release needs the same."""
    asked = linear.Kronecker(linear.all_ranges(side), linear.all_ranges(side))
    if boxes:
        asked = linear.Kronecker(*box_factors(np.frombuffer(boxes, np.int64).reshape(-1, 4), side))
    strategy = linear.optimised(asked, gaussian=gaussian)
    return linear.rounded(strategy.y), linear.rounded(strategy.x)


def _measure_boxes(histogram: Histogram, boxes: Ints) -> Measurements:
    """Noisy counts of the boxes and of the whole grid."""
    queryable, side = histogram.queryable, histogram.side
    queryable.noisy_total()
    factors = box_factors(np.r_[boxes, [[0, 0, side, side]]], side)
    noisy = measure_pairs(histogram, *factors, share_left(queryable, 1 - CHECK_FRACTION))
    return with_bias_check(histogram, PairedAnswers(*factors, *noisy), "least_norm")


def _own_strategy(strategy: Any) -> tuple[int, Ints, Ints]:
    """The side of a strategy's grid, and its two factors in whole numbers."""
    stack = linear.Stack(strategy)
    side = math.isqrt(stack.shape[1])
    if side**2 != stack.shape[1] or side.bit_count() != 1:
        raise GeodpError(
            f"The strategy has {stack.shape[1]:,} columns. Give one for each cell of a square "
            "grid a power of two wide, or a geodp.linear.Kronecker of one matrix per axis."
        )
    is_product = [part.grid for part in stack.parts] == [(side, side)]
    largest = Matrix.largest_side if is_product else _LARGEST_FLAT_SIDE
    if side > largest or stack.shape[0] > _MOST_QUERIES // (1 if is_product else side**2 // 4 or 1):
        raise GeodpError(
            f"The strategy is past the limits: {Matrix.largest_side} cells wide and "
            f"{_MOST_QUERIES:,} queries for one Kronecker product, else {_LARGEST_FLAT_SIDE} cells "
            f"wide and {4 * _MOST_QUERIES:,} entries. Give a smaller one."
        )
    factors = [(explicit(part.y), explicit(part.x)) for part in stack.parts]
    y, x = factors[0] if is_product else (np.concatenate([np.kron(*f) for f in factors]), [[1]])
    if not (np.any(y) and np.any(x)):
        raise GeodpError("The strategy is all zeros. Give it at least one query.")
    return side, linear.rounded(y), linear.rounded(x)
