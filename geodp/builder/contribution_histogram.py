"""How many people have how many rows, as far as a noisy histogram shows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geodp.domain.arrays import Floats, Ints

# An entry this many standard deviations high is taken as it is; more, the further past the rest.
_PLAIN, _PER_MARK = 7, 0.4
_LOG_GUESSES, _LOG_STEP = np.linspace(-30, math.log(3 * _PLAIN), 400, retstep=True)


@dataclass(frozen=True)
class ContributionHistogram:
    """Noisy numbers of people at each mark, a number of rows, all with the same variance."""

    marks: Ints
    noisy: Floats
    variance: float

    def merged(self, other: "ContributionHistogram") -> "ContributionHistogram":
        weight = self.variance / (self.variance + other.variance)
        noisy = self.noisy + weight * (other.noisy - self.noisy)
        return ContributionHistogram(self.marks, noisy, self.variance * (1 - weight))

    @cached_property
    def _scores(self) -> Floats:
        return self.noisy / self.variance**0.5

    @cached_property
    def _run(self) -> slice:
        """The run of marks that stands out most from the noise."""
        sums = np.r_[0, np.cumsum(self._scores - 1.5)]
        stop = int(np.argmax(sums - np.minimum.accumulate(sums)))
        return slice(int(np.argmin(sums[: stop + 1])), stop)

    @property
    def clear(self) -> bool:
        """Whether there are people at all.

        Noise in a high bin adds many false rows, so such a bin needs stronger evidence.
        """
        scores = self._scores[self._run]
        return bool(scores.sum() > len(scores) + 2 + 0.4 * self._run.stop)

    @property
    def limits(self) -> list[int]:
        """The limits worth weighing."""
        return self.marks[self.marks <= self.marks[self.people > self.variance**0.5].max()].tolist()

    @cached_property
    def people(self) -> Floats:
        """The histogram, with its faint upper tail drawn toward a steady decline.

        Taken as it is, noise at a mark of a million rows would swamp any total; left out, the
        tail would be missed. One very heavy person, whom the noise hides, is left out either way.
        """
        scores, run = np.maximum(self._scores, 0), self._run
        scores[: max(run.start - 1, 0)] = 0
        peak = run.start + int(np.argmax(scores[run]))
        ratio, last_seen = 1.0, peak
        for mark in range(peak + 1, len(scores)):
            if scores[mark] < _PLAIN + _PER_MARK * (mark - last_seen):
                doublings = math.log2(self.marks[mark] / self.marks[mark - 1])
                expected = scores[mark - 1] * min(0.7 * ratio, 0.45) ** doublings
                if mark - last_seen == 2:  # One low reading must not end the tail.
                    expected = max(expected, scores[last_seen] / 50)
                scores[mark] = _shrunk(scores[mark], expected)
            ratio = min(scores[mark] / scores[mark - 1], 1)
            last_seen = mark if scores[mark] > 2 else last_seen
        return scores * self.variance**0.5

    def kept(self, limit: int) -> float:
        return float(self.people @ np.minimum(self.marks, limit))

    def dropped(self, limit: int) -> float:
        return float(self.people @ np.maximum(self.marks - limit, 0))

    def dropped_variance(self, limit: int, variance: float) -> float:
        """Had each entry's noise this variance. A faint entry is off by about its own size."""
        errors = 1 / (1 / variance + 1 / (4 * self.people**2 + 1e-30))
        return float(errors @ np.maximum(self.marks - limit, 0.0) ** 2)


def _shrunk(score: float, expected: float) -> float:
    """A Laplace reading of a count that is within a few times ``expected``, or else is zero."""
    prior = np.exp(-((_LOG_GUESSES - math.log(expected + 1e-12)) ** 2) / 2) * _LOG_STEP / 2.5
    weights = 0.9 * prior * np.exp(-math.sqrt(2) * np.abs(np.exp(_LOG_GUESSES) - score)) + 1e-300
    occupied = weights.sum() / (weights.sum() + 0.1 * math.exp(-math.sqrt(2) * abs(score)))
    return max(occupied * math.exp(np.average(_LOG_GUESSES, weights=weights)), 1e-12)
