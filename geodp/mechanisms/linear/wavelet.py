"""Privelet: noise on Haar wavelet coefficients."""

from dataclasses import dataclass

from geodp.domain.measurements import Measurements
from geodp.linear.strategies import haar
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism
from geodp.mechanisms.linear.strategy import measure_strategy
from geodp.trusted.baselines.histogram import Histogram


@dataclass(frozen=True, kw_only=True)
class Wavelet(DenseMechanism):
    """Noisy Haar coefficients along rows, then columns (Xiao, Wang and Gehrke 2010).

    The coefficients are sums and differences of counts, so whole numbers. A point moves
    (d + 1)² of them on a grid of depth d, and the whole budget measures them once.
    """

    name = "wavelet"
    largest_side = 1024
    usual_side = 512
    points_per_cell = 3

    def measure_grid(self, histogram: Histogram, hints: Hints) -> Measurements:
        transform = haar(histogram.side)
        return measure_strategy(histogram, transform, transform, is_complete=True)
