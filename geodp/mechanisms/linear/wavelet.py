"""Privelet: noise on Haar wavelet coefficients."""

from dataclasses import dataclass

from geodp.linear.strategies import haar
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism
from geodp.mechanisms.linear.strategy import answer_through
from geodp.release.tree import Tree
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

    def build_on(self, histogram: Histogram, hints: Hints) -> Tree:
        transform = haar(histogram.side)
        return answer_through(histogram, transform, transform)
