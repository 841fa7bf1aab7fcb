"""The error to expect of the default mechanism, from public figures alone.

The mechanism cuts cells as fine as their counts allow, so the error in a region follows from the
number of points in it, and hardly at all from its size. In units of 1/ε that is one curve for
every budget, fitted to builds of 14 public point sets (23,000 to 800,000 points) at ε from 0.03 to
4, on boxes of five sizes grouped by their count. docs/privacy.md says how well it predicts.
"""

import math
from dataclasses import asdict, dataclass
from typing import Any

from geodp.accounting.conversions import gaussian_mu
from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.limits import MAX_POINTS

_SCALE, _DENSE_POWER, _SPARSE_POWER = 1.95, 0.33, 0.92
_EPSILON_PER_MU = 2.0
"""Gaussian noise at μ is as accurate as Laplace noise at this many times μ."""


@dataclass(frozen=True)
class Region:
    """A region's points, their root-mean-square error, and its side in km at average density."""

    points: float
    error: float
    side_km: float | None


@dataclass(frozen=True)
class Forecast:
    """Errors for regions of several sizes. ``print`` it for a table.

    Attributes
    ----------
    smallest_useful
        The number of points from which a region's error is under a tenth of its count.
    """

    regions: list[Region]
    smallest_useful: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        sized = any(region.side_km for region in self.regions)
        lines = [f"{'Points in a region':>18}{'Error':>12}{'':8}" + "At average density" * sized]
        for region in self.regions:
            side = f"a square of {rough(region.side_km)} km" if region.side_km else ""
            share = f"{rough(100 * region.error / region.points)}%"
            lines.append(
                f"{region.points:>18,.0f}{'± ' + rough(region.error):>12}{share:>7} {side}"
            )
        return "\n".join(line.rstrip() for line in lines)


def forecast(
    budget: Budget, people: float, area: float | None = None, points_each: float = 1
) -> Forecast:
    """Predict the error of a build. No data is read and nothing is spent.

    Parameters
    ----------
    people
        About how many privacy units there are: people, person-days or rows.
    area
        The area of the bounds in km², to say how large each region would be.
    points_each
        About how many points each unit has.

    Examples
    --------
    >>> regions = forecast(Budget(epsilon=1), people=100_000, area=400).regions
    >>> regions[2].points, regions[2].side_km
    (1000, 2.0)
    """
    useful = smallest_useful(budget, points_each)
    total = checks.number("--people", people, 1, 1e12) * points_each
    area = None if area is None else checks.number("--area (km²)", area, 1e-6, 6e8)
    counts = [10**power for power in range(1, math.ceil(math.log10(total)))] or [total]
    regions = [
        Region(count, error(budget, count, points_each), area and math.sqrt(area * count / total))
        for count in counts
    ]
    return Forecast(regions, useful)


def error(budget: Budget, count: float, points_each: float = 1) -> float:
    """The root-mean-square error of a compact region that holds ``count`` points."""
    epsilon = _EPSILON_PER_MU * gaussian_mu(budget) if budget.gaussian else budget.epsilon
    assert epsilon is not None
    unit = checks.number("--points-each", points_each, 1, MAX_POINTS) / epsilon
    size = count / unit
    return float(unit * _SCALE * (1 + size) ** _DENSE_POWER * (size / (1 + size)) ** _SPARSE_POWER)


def smallest_useful(budget: Budget, points_each: float = 1) -> float:
    """The number of points from which a region's error is under a tenth of its count."""
    count = 1.0
    while error(budget, count, points_each) > count / 10:
        count *= 1.02
    return count


def rough(value: float) -> str:
    """To two significant digits, which is all that a forecast has."""
    return f"{float(f'{value:.2g}'):,.15g}"
