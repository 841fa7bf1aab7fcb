"""The first look at the units and, for people, a rough histogram of their rows."""

import math

import numpy as np

from geodp.builder.contribution_histogram import STAGE, ContributionHistogram, share_for
from geodp.builder.first_look import FirstLook, first_look
from geodp.domain.arrays import Ints
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import Norm
from geodp.domain.job import Job
from geodp.domain.limits import MAX_POINTS
from geodp.trusted.curator import Curator

_PEOPLE_PER_DEVIATION = 12
"""How closely a small crowd is surveyed, which is enough to tell it from none."""
_SMALL_CROWD = 200
"""In people times ε. Larger ones are surveyed more closely, and still for a smaller share."""
_FEWEST_FOR_GAUSSIAN = 70
"""In people times μ. For fewer, finding out whether Gaussian noise is better costs the gain."""
_MOST_AT_ONCE, _MOST_IN_ALL = 0.12, 0.4
_MOST_BEFORE_GAUSSIAN = WHOLE // 6
"""Choosing Gaussian noise forfeits twice what has been spent."""


def look_at_units(curator: Curator, job: Job) -> tuple[FirstLook, ContributionHistogram | None]:
    """Take the first look and, for people, a rough histogram of their rows."""
    if job.unit.kind != "person":
        return first_look(curator, job.unit, job.zoning.by_id), None
    survey = Survey(curator, job.protection.max_points)
    # The histogram says nothing of ambiguous values, which only these columns can hold.
    plain = not (job.reading.time or job.slicing.slice_by or job.measuring.value)
    look = first_look(curator, job.unit, job.zoning.by_id, survey.shows_people if plain else None)
    rows = survey.histogram(look.fates["kept"])
    return look.with_people(rows.people.sum() if rows.clear else None), rows


class Survey:
    """Buys the histogram when it is first needed. ``limit`` is the user's, if they gave one."""

    def __init__(self, curator: Curator, limit: int | None) -> None:
        self._curator, self._limit = curator, limit
        self._histogram: ContributionHistogram | None = None

    def shows_people(self, people: float) -> bool:
        """Whether the first histogram is clearly of some people. Their number is known roughly."""
        return self._first(people).clear

    def histogram(self, people: float) -> ContributionHistogram:
        """The histogram, bought again with a larger share while it shows nobody."""
        curator, found = self._curator, self._first(people)
        while not found.clear:
            spent = curator.stages[STAGE]
            if (share := min(2 * spent, round(_MOST_IN_ALL * WHOLE) - spent)) < spent:
                break
            curator.choose_noise(gaussian=False)
            found = found.merged(ContributionHistogram.buy(curator, share, found.marks, Norm()))
        return found

    def _first(self, people: float) -> ContributionHistogram:
        if self._histogram is None:
            curator, crowd = self._curator, max(people * self._curator.calibration.epsilon, 1)
            fallback = curator.calibration.fallback
            if fallback and people * fallback.strength < _FEWEST_FOR_GAUSSIAN:
                curator.choose_noise(gaussian=False)
            deviation = people / _PEOPLE_PER_DEVIATION * min((crowd / _SMALL_CROWD) ** -0.3, 1)
            marks = np.union1d(marks_for(crowd, 1, MAX_POINTS), [self._limit or 1])
            share = share_for(curator, max(deviation, 0), _MOST_AT_ONCE)
            self._histogram = ContributionHistogram.buy(curator, share, marks, Norm())
        return self._histogram


def marks_for(crowd: float, least: float, most: float) -> Ints:
    """Marks from 1, and then from ``least`` to ``most``: far apart if there are few people."""
    ratio = 4 if crowd < 1000 else 2
    first, last = (math.log(max(size, 1), ratio) for size in (least, most))
    return np.union1d([1], ratio ** np.arange(math.floor(first), math.ceil(last) + 1))


def gaussian_gain(curator: Curator) -> float:
    """How many times smaller Gaussian noise would be than Laplace, if L2 and L1 norms were equal.

    It is infinite or zero once the kind of noise is settled.
    """
    calibration, spent = curator.calibration, WHOLE - curator.remaining
    if calibration.fallback is None or spent > _MOST_BEFORE_GAUSSIAN:
        return math.inf if calibration.gaussian else 0
    left = math.sqrt(1 - 3 * spent / WHOLE) / (1 - spent / WHOLE)
    return left * calibration.fallback.epsilon / calibration.epsilon
