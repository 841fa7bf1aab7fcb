"""Choosing tiers, and counting the rows in the upper ones: see :mod:`geodp.trusted.tiers`."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from geodp.builder.bound_selection import Dropped
from geodp.builder.contribution_histogram import (
    ContributionHistogram,
    capped_rows,
    next_entry,
    share_for,
)
from geodp.builder.survey import marks_for
from geodp.domain.contribution import Norm
from geodp.domain.limits import MAX_POINTS
from geodp.trusted.curator import Curator
from geodp.trusted.tiers import NoisySums, UpperTier

_STEP = 3
"""From one upper tier's limit to the next."""
_MOST_WEIGHTED_ROWS = 2e6
"""Per unit of ε or μ. Noise for more, in fixed point, would not fit in 64 bits."""


def ladder(curator: Curator, first: float, sampled: bool) -> tuple[int, ...]:
    """The limits of the upper tiers, from ``first`` to the largest that there can be."""
    most = MAX_POINTS if sampled else _MOST_WEIGHTED_ROWS * curator.calibration.strength
    limits = (math.ceil(max(first, 2)) * _STEP**step for step in range(20))
    return tuple(limit for limit in limits if limit <= min(most, MAX_POINTS))


def squared_norms(
    curator: Curator, rows: ContributionHistogram, norm: Norm, per_deviation: float
) -> ContributionHistogram:
    """People by their squared L2 norm, with a deviation of one in ``per_deviation`` of them."""
    people = rows.people.sum()
    least, most = rows.quantile(0.5) / 4, 4 * rows.quantile(0.99) ** 2
    marks = marks_for(people * curator.calibration.epsilon, least, most)
    share = share_for(curator, people / per_deviation, 0.05)
    return ContributionHistogram.buy(curator, share, marks, norm)


class TierCount(NamedTuple):
    """A tier's noisy total, and what is not known of where its rows lie.

    Attributes
    ----------
    clumping
        The fraction of a person's rows that a region gets or misses together.
    unplaced
        From 1 if the tier was not counted in cells, to 0 as its cells get small.
    """

    total: NoisySums
    clumping: float
    unplaced: float


Likely = Callable[[NoisySums], float]
"""From a tier's noisy total to the rows that it probably holds, given the tiers below."""


def count_upper_tiers(
    tiers: Iterable[UpperTier],
    kept: float,
    first_limit: float,
    count: Callable[[UpperTier, Likely], TierCount],
) -> Dropped:
    """Spend each tier's budget through ``count``. The first holds ``kept`` rows, under that limit.

    A person between two limits is divided between their tiers, so the tiers' totals are a histogram
    of people. Rows are counted up to the limit above which it shows too few people to tell.
    """
    marks, people, counts = [first_limit], [max(kept, 1) / first_limit], []

    def likely(total: NoisySums) -> float:
        noisy, variance = total.rows[0] / marks[-1], total.variance / marks[-1] ** 2
        return marks[-1] * next_entry(np.array(marks), np.array(people), noisy, variance)

    for tier in tiers:
        marks.append(tier.limit)
        counts.append(count(tier, likely))
        people.append(likely(counts[-1].total) / tier.limit)
    if not counts:
        return Dropped(0, 0, math.ceil(first_limit), 0, 0)
    limits = np.array(marks[1:])
    variances = np.array([each.total.variance for each in counts]) / limits**2
    counted = ContributionHistogram(
        limits, np.array(people[1:]), variances.min(), len(limits)
    ).counted
    capped = np.minimum(limits, counted)
    noisy = np.array([each.total.rows[0] for each in counts]) / limits
    rows, variance = capped_rows(np.array(people[1:]), noisy, variances, capped, limits <= counted)
    clumps = (rows * capped) @ np.array([each.clumping for each in counts])
    unplaced = rows @ np.array([each.unplaced for each in counts])
    return Dropped(float(rows.sum()), variance, counted, float(clumps), float(unplaced))
