"""From a count's variance to the range in which the true count lies."""

import math
from statistics import NormalDist

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Floats
from geodp.domain.manifest import Manifest


def interval(
    counts: Floats, variances: Floats, level: float, manifest: Manifest
) -> tuple[Floats, Floats]:
    """The lower and upper ends at a confidence level.

    True counts are never negative, so the range stops at zero, unless the estimate is lower.
    """
    margin = quantile(level) * np.sqrt(variances + rescaling_variance(counts, manifest))
    return np.maximum(counts - margin, np.minimum(counts, 0)), np.maximum(counts + margin, 0)


def quantile(level: float) -> float:
    """The margin in standard deviations.

    An error is a sum of anything from one Laplace draw to thousands, so it gets the wider of
    the Laplace and normal quantiles.
    """
    level = checks.number("The level, such as 0.95,", level, 0.01, 0.999999)
    return max(NormalDist().inv_cdf((1 + level) / 2), -math.log(1 - level) / math.sqrt(2))


def rescaling_variance(counts: Floats, manifest: Manifest) -> Floats:
    """The dropped rows are guessed from the kept ones, by a factor that is itself noisy."""
    if not (manifest.rescaled and manifest.kept_share):
        return np.zeros(np.shape(counts))
    return np.abs(counts) * (1 / manifest.kept_share - 1) + (manifest.scale_error * counts) ** 2
