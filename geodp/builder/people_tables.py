"""A table of people: the kind of noise, the norm and the limit with the least predicted error."""

import math
from typing import NamedTuple

import numpy as np

from geodp.builder.bound_selection import ChosenLimit
from geodp.builder.contribution_histogram import ContributionHistogram
from geodp.builder.survey import gaussian_gain
from geodp.builder.tiers import Likely, TierCount, count_upper_tiers, ladder, squared_norms
from geodp.domain.arrays import Floats
from geodp.domain.axes.product import Axes
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.limits import MAX_POINTS
from geodp.domain.measure import Measure
from geodp.domain.measurements import NoisyTable
from geodp.trusted.curator import Curator
from geodp.trusted.tiers import UpperTier

# Fitted on synthetic crowds and public reviews.
_STEP = 20
"""From the first limit to the second. The rows of someone at the second leave the table."""
_DRIFT = 0.08
"""How far frequent visitors as a group are from the rest."""
_SMOOTHED = 0.7
"""The share of the noise's variance that the table's estimate leaves."""


class _Crowd(NamedTuple):
    """The ``people`` with each number of ``rows``, and their squared L2 norms."""

    people: Floats
    rows: Floats
    squares: Floats
    drift: float


class _Plan(NamedTuple):
    error: float
    limit: float


def measure_in_tiers(
    curator: Curator, rows: ContributionHistogram, axes: Axes, measure: Measure
) -> tuple[NoisyTable, ChosenLimit]:
    """Spend all that is left. The first tier is the table, and the others only scale it up."""
    squares = rows if measure.count == "people" else squared_norms(curator, rows, Norm(2), 20)
    typical, sizes = rows.quantile(0.5), rows.sizes()
    habit = _habit(rows, squares, 0.5)
    # People who roam widely are alike as a group, however many rows they have.
    drift = _DRIFT * min(4 * max(habit, _habit(rows, squares, 0.85)) + 2 / typical, 1) ** 1.5
    entries = math.prod(axes.place_shape) * axes.slice_count
    crowd = _Crowd(rows.people, sizes, np.minimum(sizes + habit * sizes**2, sizes**2), drift)
    epsilon, gain, norms = curator.calibration.epsilon, gaussian_gain(curator), crowd.squares**0.5
    in_l1 = _best(crowd, sizes, entries, epsilon)
    in_l2 = _best(crowd, norms, entries, epsilon * (gain if 0 < gain < math.inf else 1))
    curator.choose_noise(gain > 0 and in_l2.error < in_l1.error)
    if curator.calibration.gaussian:
        norm, limit = Norm(2), in_l2.limit
        first_limit = float(np.interp(limit, norms, sizes))
    else:
        norm, limit, first_limit = Norm(), in_l1.limit, in_l1.limit
    second = _STEP ** (1 / norm.order) * first_limit
    bound = ContributionBound(limit, norm, False, ladder(curator, second, sampled=False))
    table = curator.table("table", curator.remaining, bound)
    kept = max(float(table.parts.sum()) * table.step, rows.rows(first_limit) / 2)

    def count(tier: UpperTier, _: Likely) -> TierCount:
        return TierCount(tier.total(tier.remaining), habit + 1 / tier.limit, unplaced=1)

    dropped = count_upper_tiers(curator.upper_tiers(), kept, first_limit, count)
    return table, ChosenLimit(bound, kept, dropped)


def _habit(rows: ContributionHistogram, squares: ContributionHistogram, rank: float) -> float:
    """The chance that two rows of one person are in the same entry, for people of that rank."""
    size = rows.quantile(rank)
    return float(np.clip((squares.quantile(rank) - size) / size**2, 0, 1)) if squares.clear else 1


def _best(crowd: _Crowd, norms: Floats, entries: int, epsilon: float) -> _Plan:
    """The limit on norms with the least squared error, summed over the entries.

    A lower limit means less noise, and a table that gives frequent visitors less than their weight.
    """
    people, rows, squares, drift = crowd
    limits = np.geomspace(1, min(norms.max(), MAX_POINTS), 80)[:, None]
    weights = np.minimum(limits / norms, 1)
    weights *= np.clip((_STEP - norms / limits) / (_STEP - 1), 0, 1) + 1e-9
    factors = people @ rows / (weights @ (people * rows))
    variances = 2 * (factors * limits[:, 0] / epsilon) ** 2
    # Entries that the noise drowns are estimated from the rest of the table.
    noisy_entries = (
        _SMOOTHED * np.minimum(entries, people @ rows / np.sqrt(variances)) + 0.03 * entries
    )
    misweighted = np.abs(1 - factors[:, None] * weights)
    drifted = drift * (misweighted @ (people * rows)) ** 2 / math.sqrt(entries)
    errors = noisy_entries * variances + misweighted**2 @ (people * squares) + drifted
    best = int(np.argmin(errors))
    return _Plan(float(errors[best]), float(limits[best, 0]))
