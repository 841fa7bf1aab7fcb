"""From a count's variance to the range in which the true count lies."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Bools, Floats
from geodp.domain.manifest import Manifest

_REACH_QUANTILE = math.log(20) / math.sqrt(2)
"""``quantile(0.95)``: at that level, an interval takes in the whole reach and spill."""
_NO_REACH = 1e-6


def error_model(sums: Any, strip_weights: Floats | float) -> Floats:
    """Counts, variances, reaches and spills, from what a walk of the trees gathers.

    The variance is right for a region placed at random. People choose places because they are
    busy, and such a place may hold all that is in the cells which its outline cuts. Its *reach* is
    how much more than its count that could be: the most that one cut cell could hold, plus the
    count of all cut cells, which matters less the more the region holds beside them.

    A park or a lake is the opposite: its outline is where the crowd ends. Its *spill* is how much
    of its count may belong outside it, and grows with the cut cells' count in the same way.

    Where coordinates are rounded, the errors along a straight edge add up; see
    :mod:`~geodp.release.rounding`.
    """
    counts, variances, cut, strip, squared_peak = sums
    cut = np.maximum(cut, 0)
    edge = cut**2 / np.maximum(np.maximum(cut, counts), 1e-100)
    variances = variances + (strip_weights * strip) ** 2
    return np.array([counts, variances, np.sqrt(squared_peak) + edge, edge])


def spill_weight(manifest: Manifest) -> float:
    """The multiple of a region's spill that its interval gives up.

    A map's leaves are finer than what was measured if it was smoothed or shaped by a prior. A crowd
    then spreads beyond the leaves that its edge cuts.
    """
    return 2.5 if manifest.mechanism == "auto" or "prior" in manifest.public_inputs else 1


def too_fine(counts: Floats, variances: Floats, reaches: Floats) -> Bools:
    """Whether a region could be empty, and could also hold more than the noise would explain."""
    margins = _REACH_QUANTILE * np.sqrt(variances)
    return (counts < margins) & (2 * margins < reaches) & (reaches > _NO_REACH)


def interval(
    counts: Floats,
    variances: Floats,
    level: float,
    manifest: Manifest,
    reaches: Floats | float = 0,
    spills: Floats | float = 0,
) -> tuple[Floats, Floats]:
    """The lower and upper ends at a confidence level.

    True counts are never negative, so the range stops at zero, unless the estimate is lower.
    """
    if manifest.rescaled:
        # A place that looks empty may be one frequent visitor's haunt. As in Wilson's interval,
        # a variance in proportion to the true count adds this to the upper end.
        reaches = reaches + (reaches > _NO_REACH) * _REACH_QUANTILE**2 * manifest.clumping
    spills = spills * spill_weight(manifest)
    sides = (np.maximum(variances, (each / _REACH_QUANTILE) ** 2) for each in (spills, reaches))
    rescaling, deviations = rescaling_variance(counts, manifest), quantile(level)
    below, above = (deviations * np.sqrt(each + rescaling) for each in sides)
    return np.maximum(counts - below, np.minimum(counts, 0)), np.maximum(counts + above, 0)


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
    counts, sampling = np.abs(counts), 1 / manifest.kept_share - 1
    # Rows that are misplaced within a region do not change its count.
    exposed = counts * np.maximum(1 - counts / max(manifest.scaled_total, 1), 0)
    misplaced = exposed * manifest.clumping + (exposed * manifest.drift) ** 2
    return counts * sampling + misplaced + (manifest.scale_error * counts) ** 2
