"""How many people have how many rows, as far as a noisy histogram shows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import Norm
from geodp.trusted.curator import Curator

STAGE = "limit per person"

_CLEAR = 5
"""The deviations by which a run of entries must pass one each."""
_PLAIN = 9
"""An entry this many deviations high is taken as it is. Noise is, once in 600,000 entries."""
_SUSPECT = 3.5
"""From this height an entry beyond the counted marks adds people, though with no more rows."""
_FAINT = 0.5
"""Rows are counted up to the first mark that has fewer people above it, in deviations."""
_LONG_TAIL = 1.2
"""The people, in deviations, that a tail which falls slowly may hide above that mark."""
_SHARES = np.geomspace(WHOLE // 400, WHOLE, 200).astype(int)


@dataclass(frozen=True)
class ContributionHistogram:
    """Noisy numbers of people at each mark, a size of contribution, with their variance.

    A person between two marks is divided between them. Entries before ``first`` are read as they
    are, and those from there on as a tail; left out, that is the entry after the peak.
    """

    marks: Ints
    noisy: Floats
    variance: float
    first: int | None = None

    @classmethod
    def buy(cls, curator: Curator, share: int, marks: Ints, norm: Norm) -> "ContributionHistogram":
        noisy = curator.people_by_size(STAGE, share, marks, norm)
        return cls(marks, noisy, entry_variance(curator, share))

    def merged(self, other: "ContributionHistogram") -> "ContributionHistogram":
        weight = self.variance / (self.variance + other.variance)
        noisy = self.noisy + weight * (other.noisy - self.noisy)
        return replace(self, noisy=noisy, variance=self.variance * (1 - weight))

    @cached_property
    def _run(self) -> tuple[slice, float]:
        """The run of marks that stands out most from the noise, and by how many deviations."""
        sums = np.r_[0, np.cumsum(self.noisy / self.variance**0.5 - 1)]
        gains = sums - np.minimum.accumulate(sums)
        stop = int(np.argmax(gains))
        return slice(int(np.argmin(sums[: stop + 1])), stop), float(gains[stop])

    @property
    def clear(self) -> bool:
        """Whether there are people at all.

        Noise at a high mark stands for many false rows, so there it takes stronger evidence.
        """
        run, gain = self._run
        return gain > _CLEAR + 0.2 * math.log2(self.marks[min(run.start, len(self.marks) - 1)])

    @cached_property
    def people(self) -> Floats:
        """The histogram, with its faint upper tail drawn toward a steady decline.

        Taken as it is, noise at a mark of a million rows would swamp any total; left out, the
        tail would be missed.
        """
        people, first = np.maximum(self.noisy, 0), self.first
        if first is None:
            run, deviation = self._run[0], self.variance**0.5
            first = run.start + int(np.argmax(people[run.start : run.stop + 1])) + 1
            before = people[: max(run.start - 1, 0)]
            before *= before > 4 * deviation
        for at in range(first, len(people)):
            people[at] = next_entry(
                self.marks[: at + 1], people[:at], self.noisy[at], self.variance
            )
        return people

    def sizes(self) -> Floats:
        """The counted marks, drawn together by as much as dividing people has spread them."""
        logs = np.log(np.minimum(self.marks, self.counted))
        middle = np.average(logs, weights=self.people)
        spread = np.average((logs - middle) ** 2, weights=self.people) + 1e-9
        added = math.log(self.marks[-1] / self.marks[-2]) ** 2 / 6
        sizes = np.exp(middle + (logs - middle) * max(1 - added / spread, 0.1) ** 0.5)
        return np.maximum(sizes * self.rows(self.counted) / (self.people @ sizes), 1)

    def quantile(self, fraction: float) -> float:
        """The size that this fraction of people are under."""
        marks = self.marks.astype(float)
        # The people up to a mark are those up to somewhere between it and the next.
        sizes = np.r_[marks[0] / 2, np.sqrt(marks[:-1] * marks[1:]), marks[-1]]
        below = np.r_[0, np.cumsum(self.people)] + 1e-9 * np.arange(len(sizes))
        return math.exp(np.interp(fraction * below[-1], below, np.log(sizes)))

    @cached_property
    def counted(self) -> int:
        """The mark up to which each person's rows can be counted: too few are above it to tell."""
        above = np.r_[np.cumsum(self.people[:0:-1])[::-1], 0]
        return int(self.marks[np.argmax(above < max(_FAINT * self.variance**0.5, 0.01))])

    def rows(self, limit: float) -> float:
        """All the rows, were each person counted up to a limit."""
        return float(self.people @ np.minimum(self.marks, limit))

    def dropped(self, limit: int) -> tuple[Floats, float]:
        """The counted rows over a limit, by mark, and the variance of their sum."""
        each = np.maximum(np.minimum(self.marks, self.counted) - limit, 0)
        variances = np.full(len(each), self.variance)
        counted = self.marks <= self.counted
        rows, variance = capped_rows(self.people, self.noisy, variances, each, counted)
        return rows, variance + self.variance * (_LONG_TAIL * float(each[-1])) ** 2


def capped_rows(
    people: Floats, noisy: Floats, variances: Floats, each: Ints, counted: Bools
) -> tuple[Floats, float]:
    """The rows at each mark, if a person there has ``each``, and the variance of their sum.

    The tail is shrunk, and the noise hides some people beyond the ``counted`` marks. So the
    variance also grows with the distance from the plain sum, taken two marks further.
    """
    rows = each.astype(float) * np.where(
        ~counted & (noisy > _SUSPECT * np.sqrt(variances)), noisy, people
    )
    near = slice(counted.sum() + 2)
    gap = max(noisy[near] @ each[near] - rows[near].sum(), 0)
    hidden = variances.min() * float(each[-1]) ** 2 / 4
    return rows, float((variances * counted) @ each.astype(float) ** 2 + hidden + gap**2 / 2)


def next_entry(marks: Ints, before: Floats, noisy: float, variance: float) -> float:
    """The posterior mean of the people at the last mark, given those at the marks before.

    A tail is expected to fall ever faster, give or take a factor of three. One that rises again,
    as for a fleet among phones, must be plain to see.
    """
    deviation = math.sqrt(variance)
    if noisy > _PLAIN * deviation:
        return noisy
    steps, logs = np.diff(np.log(marks)), np.log(np.maximum(before[-2:], 1e-9))
    slope = np.clip((logs[-1] - logs[0]) / steps[-2], -4, 0) if len(before) > 1 else 0
    expected = max(logs[-1] + (1.2 * slope - 1.3) * steps[-1], math.log(1e-9 * deviation))
    guesses = np.r_[np.geomspace(1e-9, 0.1, 120), np.arange(0.15, 2 * _PLAIN, 0.1)] * deviation
    gaps = np.log(guesses) - expected
    prior = np.exp(-((gaps / 1.2) ** 2) / 2) + 0.03 * np.exp(-((gaps / 2.5) ** 2) / 2)
    likelihood = np.exp(-math.sqrt(2) * np.abs(guesses - max(noisy, 0)) / deviation)
    return float(np.average(guesses, weights=prior * likelihood * np.gradient(np.log(guesses))))


def entry_variance(curator: Curator, share: int) -> float:
    """Of one entry of a histogram, whose noise comes in small fractions of a person."""
    return (1 if curator.calibration.gaussian else 2) * float(curator.calibration.scale(share)) ** 2


def share_for(curator: Curator, deviation: float, most: float) -> int:
    """The least share that counts people so closely, up to a fraction of the budget."""
    shares = _SHARES[most * WHOLE >= _SHARES].tolist()
    return next((s for s in shares if entry_variance(curator, s) <= deviation**2), shares[-1])
