"""A random projection of the workload."""

from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.measurements import Measurements
from geodp.linear.strategies import rounded
from geodp.linear.workloads import public_generator
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism, box_factors, grid_boxes
from geodp.mechanisms.linear.fpa import affordable_rank
from geodp.mechanisms.linear.strategy import measure_strategy
from geodp.trusted.baselines.histogram import Histogram

_MOST_BOXES = 4096


@dataclass(frozen=True, kw_only=True)
class Projection(DenseMechanism):
    """A few random ±1 combinations of the workload's queries (after Blocki et al. 2012).

    Along each axis, the total and the combinations are made orthogonal and rounded. They are
    public, so privacy comes from noise on their answers, not from a secret projection as in the
    paper. They get 90% of the budget, and the rest measures the error.

    Parameters
    ----------
    rank
        The queries along each axis, the total included. If left out, it grows with a noisy total.
    """

    name = "projection"
    largest_side = 512
    rank: int | None = None

    def __post_init__(self) -> None:
        if self.rank is not None:
            checks.whole_number("rank", self.rank, 1, self.largest_side)

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        usual, side = affordable_rank(histogram), histogram.side
        y, x = box_factors(grid_boxes(hints, side, _MOST_BOXES), side)
        rank = min(int(self.rank or usual), side)
        return measure_strategy(histogram, _projected(y, rank), _projected(x, rank))


def _projected(queries: Ints, rank: int) -> Ints:
    signs = public_generator().choice([-1.0, 1.0], (rank - 1, len(queries)))
    combined = np.r_[np.ones((1, queries.shape[1])), signs @ queries]
    _, strengths, basis = np.linalg.svd(combined, full_matrices=False)
    return rounded(basis[strengths > 1e-9 * strengths[0]])
