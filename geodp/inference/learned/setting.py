"""What is public about a build, in the units that the networks use."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geodp.domain.arrays import Floats, Ints

STEPS = 256
"""The budget of each location, in the steps by which it is spent."""


def variance_of(steps: Ints, gaussian: bool) -> Floats:
    """In noise units, of a count bought with so many steps; infinite for none."""
    with np.errstate(divide="ignore"):
        return 2 * (STEPS / steps) ** (1 if gaussian else 2)


def steps_of(precisions: Floats, gaussian: bool) -> Any:
    """The steps, not whole, that would buy counts with these precisions in noise units."""
    return STEPS * (2 * precisions) ** (1 if gaussian else 0.5)


@dataclass(frozen=True)
class Setting:
    """Counts are in *noise units*: a count that takes the whole budget has variance 2.

    Attributes
    ----------
    total, total_variance
        The noisy number of points that the first stage gave.
    point
        One point, in noise units. With Laplace noise, this is about ε per point.
    query_level
        The level whose cells are as large as the expected queries, if those are known.
    """

    depth: int
    total: float
    total_variance: float
    point: float
    gaussian: bool
    query_level: float | None = None

    @classmethod
    def of(
        cls, depth: int, total: float, total_variance: float, point: float, gaussian: bool
    ) -> "Setting":
        """From a noisy total and its variance in points."""
        return cls(depth, total * point, max(total_variance * point**2, 2), point, gaussian)

    def variance(self, steps: Ints) -> Floats:
        return variance_of(steps, self.gaussian)

    def features(self, coarsening: float = 1) -> Floats:
        """A column that describes the build, as if the budget were ``coarsening`` times smaller."""
        size = np.log(np.clip(self.total / coarsening, 10, 1e6)) / 3 - 3
        point = np.log(np.clip(self.point / coarsening, 0.003, 3)) / 2 + 1
        return np.array([[size], [point], [self.gaussian], [min(self.depth, 14) / 3 - 4]])
