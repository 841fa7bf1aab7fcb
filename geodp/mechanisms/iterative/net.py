"""The net mechanism: one private choice among all small databases."""

import math
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import numpy as np

from geodp.domain import checks
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import Measurements, SyntheticPoints
from geodp.mechanisms.base import Hints
from geodp.mechanisms.bias_check import CHECK_FRACTION, with_bias_check
from geodp.mechanisms.dense import DenseMechanism, box_factors, grid_boxes, share_left, signal
from geodp.trusted.baselines.choices import LARGEST_GUESS, choose_best_guesses
from geodp.trusted.baselines.histogram import Histogram

_MOST_DATABASES = 60_000
_MOST_POINTS = 64


@dataclass(frozen=True, kw_only=True)
class Net(DenseMechanism):
    """Pick a tiny database that answers all rectangles well (Blum, Ligett and Roth 2008).

    Every way to put a few points on the grid is a candidate, scaled to a noisy total and scored by
    its worst error on the workload, or on all rectangles. The choice gets 90% of the budget, and
    the rest measures the error. There are exponentially many, so the grid is at most 4 x 4.

    Parameters
    ----------
    points
        The size of the databases: at most 6 on 4 x 4 cells and 64 on 2 x 2. If left out, as
        many as a noisy total affords.
    """

    name = "net"
    largest_side = usual_side = 4
    points: int | None = None

    def __post_init__(self) -> None:
        if self.points is not None:
            checks.whole_number("points", self.points, 1, _MOST_POINTS)

    def check(self, hints: Hints) -> None:
        super().check(hints)
        side = min(hints.lattice.side, self.largest_side)
        if (self.points or 1) > _most_points(side):
            raise GeodpError(
                f"net tries at most {_MOST_DATABASES:,} databases, which allows "
                f"{_most_points(side)} points on {side} x {side} cells. Give fewer, or --depth 1."
            )

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        queryable, side = histogram.queryable, histogram.side
        usual = _most_points(side, min(signal(queryable) / 4, _MOST_DATABASES))
        points = int(self.points or usual)
        placed = np.array(list(combinations_with_replacement(range(side**2), points)))
        databases = np.sum(placed[:, :, None] == np.arange(side**2), axis=1)
        total = min(queryable.noisy_total(), LARGEST_GUESS / 2)
        if hints.workload is None:
            spans = list(combinations(range(side + 1), 2))
            boxes = np.array([(x0, y0, x1, y1) for x0, x1 in spans for y0, y1 in spans])
        else:
            boxes = grid_boxes(hints, side, side**4)
        y, x = box_factors(boxes, side)
        queries = (y[:, :, None] * x[:, None, :]).reshape(len(boxes), -1)
        guesses = np.rint(databases * (total / points) @ queries.T).astype(np.int64)
        share = share_left(queryable, 1 - CHECK_FRACTION)
        chosen = databases[choose_best_guesses(histogram, boxes, guesses, share)]
        synthetic = SyntheticPoints(chosen.reshape(side, side), total)
        return with_bias_check(histogram, synthetic, "scaled_points")


def _most_points(side: int, databases: float = _MOST_DATABASES) -> int:
    sizes = range(1, _MOST_POINTS + 1)
    return max((n for n in sizes if math.comb(side**2 + n - 1, n) <= databases), default=1)
