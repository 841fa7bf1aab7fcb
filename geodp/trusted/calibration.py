"""From shares of a budget to amounts of noise, always rounding toward more noise."""

import math
from dataclasses import dataclass
from fractions import Fraction
from operator import index
from statistics import NormalDist

from geodp.domain.arrays import Ints
from geodp.domain.budget import WHOLE
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import NoisyTable
from geodp.trusted.noise import Noise

_ABOVE_ROOT_HALF_PI = Fraction(12534, 10_000)
_LARGEST_SCALE = 10**15  # Noise must fit in 64 bits.
_LEAST_VARIANCE = 1e-12  # Keeps inverse-variance weights finite.


@dataclass(frozen=True)
class Calibration:
    """A budget for adding or removing one point: ``strength`` is ε or, if ``gaussian``, μ.

    Shares add up in ε, or in μ²; both sums stay valid when shares are chosen adaptively
    under a fixed cap (for μ, Smith and Thakurta 2022).

    Attributes
    ----------
    fallback
        With Laplace noise, while Gaussian noise may still follow: that budget. A share then buys no
        more ε than the same share of either budget pays for.
    """

    strength: Fraction
    gaussian: bool
    fallback: "Calibration | None" = None

    @property
    def epsilon(self) -> float:
        """For sizing cells: the ε whose Laplace noise has this budget's variance."""
        return float(self.strength) * (math.sqrt(2) if self.gaussian else 1)

    def part(self, share: int) -> Fraction:
        """The ε or μ that a share buys."""
        fraction = Fraction(index(share), WHOLE)  # A NumPy integer would overflow.
        own = self.strength * (1 / root_above(1 / fraction) if self.gaussian else fraction)
        return min(own, self.fallback.pure_epsilon(share)) if self.fallback else own

    def pure_epsilon(self, share: int) -> Fraction:
        """The ε of a pure step that a share pays for. Pure ε is μ-GDP with μ <= ε sqrt(π/2)."""
        return self.part(share) / (_ABOVE_ROOT_HALF_PI if self.gaussian else 1)

    def scale(self, share: int, sensitivity: Fraction | int = 1) -> Fraction:
        """The Laplace scale for an L1 sensitivity, or the Gaussian σ for an L2 sensitivity."""
        scale = _exact(sensitivity) / self.part(share)
        if scale > _LARGEST_SCALE:
            raise GeodpError(
                "The budget per point is too small to measure anything. Raise the budget or "
                "lower --max-points."
            )
        return scale

    def can_hide(self, share: int, sensitivity: Fraction | int) -> bool:
        """Whether :meth:`scale` is small enough for the noise to be drawn."""
        return _exact(sensitivity) / self.part(share) <= _LARGEST_SCALE

    def add_noise(self, noise: Noise, exact: Ints, share: int, sensitivity: Fraction | int) -> Ints:
        add = noise.gaussian if self.gaussian else noise.laplace
        return add(exact, self.scale(share, sensitivity))

    def variance(self, share: int, sensitivity: Fraction | int = 1) -> float:
        """The variance of the noise at that scale."""
        scale = float(self.scale(share, sensitivity))
        if not self.gaussian:
            variance = 2 * math.exp(-1 / scale) / math.expm1(-1 / scale) ** 2
        elif scale >= 1:
            variance = scale**2 + 1 / 12
        else:
            variance = sum((2 * k + 1) * math.erfc((k + 0.5) / scale / 2**0.5) for k in range(9))
        return max(variance, _LEAST_VARIANCE)

    def described(
        self, noisy: Ints, step: float, share: int, sensitivity: Fraction | int
    ) -> NoisyTable:
        """Noisy entries in units of ``step`` rows, with the size of their noise in rows."""
        scale, variance = self.scale(share, sensitivity), self.variance(share, sensitivity)
        return NoisyTable(noisy, step, float(scale) * step, variance * step**2, self.gaussian)

    def margin(self, share: int, probability: float, sensitivity: int = 1) -> float:
        """A value that the noise on a count exceeds with at most this probability."""
        scale = float(self.scale(share, sensitivity))
        if self.gaussian:
            return 0.5 - scale * NormalDist().inv_cdf(probability)
        return -scale * math.log(probability)


def root_above(value: Fraction | int) -> Fraction:
    """A fraction at most 2**-24 above the square root of ``value``, and never below it."""
    return Fraction(math.isqrt(math.ceil(_exact(value) * 4**24) - 1) + 1, 2**24)


def _exact(value: Fraction | int) -> Fraction:
    """The same number on Python's integers, which unlike NumPy's cannot overflow."""
    return Fraction(index(value.numerator), index(value.denominator))
