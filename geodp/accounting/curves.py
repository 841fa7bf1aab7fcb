"""Trade-off curves (Dong, Roth and Su 2019): a guarantee as the errors of the best attack.

These explain a guarantee. The ledger charges by :mod:`geodp.accounting.totals` alone.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln, log_expit, ndtr, ndtri

from geodp.accounting.conversions import gaussian_mu
from geodp.domain import checks
from geodp.domain.arrays import Floats
from geodp.domain.budget import Budget
from geodp.domain.limits import MAX_POINTS

_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Curve:
    """For each rate of false alarms, the least rate of misses of any test for one unit.

    Examples
    --------
    >>> curve = Curve.of(Budget(mu=1))
    >>> round(float(curve(0.05)), 3), round(curve.delta(epsilon=1), 6)
    (0.74, 0.126937)
    """

    misses: Callable[[Floats], Floats]

    def __call__(self, false_alarms: ArrayLike) -> Floats:
        return self.misses(np.asarray(false_alarms, float))

    @classmethod
    def of(cls, budget: Budget, releases: int = 1) -> "Curve":
        """The guarantee of ``releases`` builds, their number and budget fixed in advance."""
        releases = checks.whole_number("--releases", releases, 1, MAX_POINTS)
        if budget.gaussian:
            mu = gaussian_mu(budget) * math.sqrt(releases)
            return cls(lambda alarms: ndtr(-ndtri(alarms) - mu))
        assert budget.epsilon is not None
        if releases == 1:
            return cls.from_pairs([(budget.epsilon, 0)])
        return cls._randomized_responses(budget.epsilon, releases)

    @classmethod
    def from_pairs(cls, pairs: Iterable[tuple[float, float]]) -> "Curve":
        """The curve of a mechanism that meets every one of these (ε, δ)."""
        epsilons, deltas = np.array(list(pairs), float).T
        slopes = np.exp(np.minimum(epsilons, _LARGEST_EXPONENT))

        def misses(alarms: Floats) -> Floats:
            steep = 1 - deltas - slopes * alarms[..., None]
            shallow = (1 - deltas - alarms[..., None]) / slopes
            return np.maximum(steep, shallow).max(axis=-1, initial=0)

        return cls(misses)

    @classmethod
    def _randomized_responses(cls, epsilon: float, times: int) -> "Curve":
        """The worst case of pure ε repeated (Kairouz, Oh and Viswanath 2015): two binomials."""
        lies = np.arange(times + 1)
        ways = gammaln(times + 1) - gammaln(lies + 1) - gammaln(times - lies + 1)
        chances = np.exp(ways + lies * log_expit(-epsilon) + (times - lies) * log_expit(epsilon))
        corners = np.append(0, np.cumsum(chances[::-1] / chances.sum()))
        return cls(lambda alarms: np.interp(alarms, corners, corners[::-1]))

    def delta(self, epsilon: float) -> float:
        """The least δ for which this curve is (ε, δ)-DP, to within about 1e-14."""
        slope = math.exp(min(epsilon, _LARGEST_EXPONENT))
        low, high = -740.0, 0.0
        for _ in range(9):  # The gap is concave in the rate, so zooming in finds its peak.
            logs = np.linspace(low, high, 200)
            gaps = 1 - self(np.exp(logs)) - slope * np.exp(logs)
            peak = int(gaps.argmax())
            low, high = logs[max(peak - 1, 0)], logs[min(peak + 1, len(logs) - 1)]
        return max(float(gaps[peak]), 0.0)

    def epsilon(self, delta: float) -> float:
        """The least ε for which this curve is (ε, δ)-DP; infinite if above 700."""
        checks.number("delta", delta, 1e-12, 1)
        if self.delta(_LARGEST_EXPONENT) > delta:
            return math.inf
        enough = _bisect(lambda epsilon: self.delta(float(epsilon)) <= delta, _LARGEST_EXPONENT)
        return float(enough)

    def group(self, size: int) -> "Curve":
        """The guarantee for ``size`` units together, such as a household."""
        size = checks.whole_number("--group", size, 1, MAX_POINTS)

        def misses(alarms: Floats) -> Floats:
            for _ in range(size):
                alarms = 1 - self(alarms)
            return 1 - alarms

        return Curve(misses)

    def sampled(self, rate: float) -> "Curve":
        """The guarantee if each unit is first kept, in secret, with chance ``rate``."""
        rate = checks.number("--sample-rate", rate, 1e-9, 1)

        def mixed(alarms: Floats) -> Floats:
            return rate * self(alarms) + (1 - rate) * (1 - alarms)

        even = _bisect(lambda alarms: self(alarms) <= alarms, 1)
        mirrored = mixed(even)

        def misses(alarms: Floats) -> Floats:
            # The convex hull of the mixture and its mirror image: the two, and a bridge between.
            inverse = _bisect(lambda guess: mixed(guess) <= alarms, np.ones_like(alarms))
            sides = [alarms <= even, alarms >= mirrored]
            return np.select(sides, [mixed(alarms), inverse], even + mirrored - alarms)

        return Curve(misses)


def sampled_epsilon(epsilon: float, rate: float) -> float:
    """The ε left when each unit is first kept, in secret, with chance ``rate``.

    Examples
    --------
    >>> round(sampled_epsilon(1, 0.1), 4)
    0.1586
    """
    return epsilon + math.log1p((1 - rate) * math.expm1(-epsilon))


def central_limit_mu(budget: Budget, releases: int) -> float:
    """The μ that many releases approach. It can understate the loss, so it is never charged."""
    if budget.gaussian:
        return gaussian_mu(budget) * math.sqrt(releases)
    assert budget.epsilon is not None
    # Twice the mean of the privacy loss over its deviation, summed over the releases.
    truth, lie = float(expit(budget.epsilon)), float(expit(-budget.epsilon))
    return (truth - lie) * math.sqrt(releases / (truth * lie)) if lie else math.inf


def _bisect(passed: Callable[[Floats], ArrayLike], top: ArrayLike) -> Floats:
    """The points from 0 to ``top`` at which ``passed`` becomes true."""
    high = np.asarray(top, float)
    low = np.zeros_like(high)
    for _ in range(52):
        middle = (low + high) / 2
        above = passed(middle)
        low, high = np.where(above, low, middle), np.where(above, middle, high)
    return high
