"""One limit on the rows of each person, and the rows that it drops, from noisy answers."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from geodp.builder.contribution_histogram import ContributionHistogram, entry_variance
from geodp.builder.survey import gaussian_gain
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.job.options import Protection
from geodp.domain.limits import MAX_POINTS
from geodp.domain.manifest import Manifest
from geodp.inference.upper_tiers import CLUMPING, DRIFT
from geodp.release.density_map import DensityMap
from geodp.trusted.curator import Curator

_FURTHER_SHARES = [WHOLE * percent // 100 for percent in (0, 1, 2, 4, 8, 12, 16, 24)]
_EVEN_GAIN = 0.8
"""Gaussian noise may be a little the larger, since it adds up more slowly."""
_ONE_ROW = ContributionBound(1)

# The error of a mid-sized box, as a fraction of all rows. Fitted on synthetic people.
_NOISE, _NOISE_POWER = 0.45, -0.62  # By the number of points times ε per point.
_MOST_FOR_SLICES = 3  # The factor on that noise. Beyond it, the sum of all slices suffers.
_HABIT = 0.03  # The mean square of how far a person's share of rows in a box is from everyone's.
_DRIFT = 0.01  # How far frequent visitors as a group are from the rest, in that share.
_BOX_MEAN, _BOX_SQUARE = 0.04, 0.005  # The mean and mean square of everyone's share.


@dataclass(frozen=True)
class Dropped:
    """The counted rows that a table leaves out, and what is unknown about them.

    Attributes
    ----------
    rows, variance
        Their estimated number.
    counted_rows
        The most that are counted of one person, the kept ones included.
    clumps
        Their number times how many of them lie together, on average, for being one person's.
    unplaced
        How many were not located at all, and are taken to lie where the kept ones do.
    """

    rows: float
    variance: float
    counted_rows: int
    clumps: float
    unplaced: float


@dataclass(frozen=True)
class ChosenLimit:
    """A limit, with estimates of the rows that it keeps and drops, if anything is known."""

    bound: ContributionBound = _ONE_ROW
    kept: float = 0.0
    dropped: Dropped | None = None

    @property
    def max_points(self) -> int:
        return math.ceil(self.bound.limit)

    def recorded(self, manifest: Manifest, total: float, kept_only: bool) -> Manifest:
        """Note the share of rows kept and, unless ``kept_only``, that counts are scaled up.

        ``total`` is the release's own estimate of the kept rows.
        """
        if manifest.unit.kind == "person":
            manifest = replace(manifest, max_points=self.max_points, counted_rows=self.max_points)
            manifest = replace(manifest, norm=self.bound.norm.order, tiers=bool(self.bound.tiers))
        if (dropped := self.dropped) is None:
            return manifest
        # The release's own total cancels its noise in the product, unless it is implausibly low.
        kept = max(float(total), self.kept / 2, 1)
        rows = kept + dropped.rows
        manifest = replace(manifest, kept_share=kept / rows)
        if kept_only:
            return manifest
        return replace(
            manifest,
            counted_rows=max(dropped.counted_rows, self.max_points),
            rescaled=True,
            scale_error=dropped.variance**0.5 / rows,
            scaled_total=rows,
            clumping=dropped.clumps / rows,
            drift=DRIFT * dropped.unplaced / rows,
        )

    def applied(self, release: DensityMap, kept_only: bool) -> DensityMap:
        """The map with that noted, and its counts scaled."""
        manifest = self.recorded(release.manifest, release.total, kept_only)
        if manifest.rescaled:
            release = release.scaled(manifest.scale_up)
        return replace(release, manifest=manifest)


def choose_limit(
    curator: Curator, histogram: ContributionHistogram, protection: Protection, slices: int = 1
) -> ChosenLimit:
    """The user's limit, or else the one with the least predicted error.

    A lower limit means less noise, and a map that gives frequent visitors less than their
    weight. Where a closer count of the dropped rows pays, the histogram is bought again. A map's
    ``slices`` share its rows, so noise matters more to them.
    """
    given, kept_only = protection.max_points, protection.kept_only
    curator.choose_noise(gaussian_gain(curator) > _EVEN_GAIN)
    if not histogram.clear:
        return ChosenLimit(ContributionBound(given or 1))
    weight = 1 if given or kept_only else min(slices**0.5, _MOST_FOR_SLICES)
    error = partial(_error, curator, kept_only)
    if not kept_only:
        plans = itertools.product([given] if given else _limits(histogram), _FURTHER_SHARES)
        _, share = min(plans, key=lambda plan: error(1, histogram, *plan))
        if share:
            again = ContributionHistogram.buy(curator, share, histogram.marks, Norm())
            histogram = histogram.merged(again)
    limit = given or min(_limits(histogram), key=lambda k: error(weight, histogram, k, 0))
    by_mark, variance = histogram.dropped(limit)
    clumps = CLUMPING * by_mark @ np.minimum(histogram.marks - limit, histogram.counted)
    rows = float(by_mark.sum())
    dropped = Dropped(rows, variance, histogram.counted, float(clumps), rows)
    return ChosenLimit(ContributionBound(limit), histogram.rows(limit), dropped)


def _limits(histogram: ContributionHistogram) -> list[int]:
    """The limits worth weighing."""
    powers = 1 << np.arange(MAX_POINTS.bit_length())
    return powers[powers <= histogram.counted].tolist()


def _error(
    curator: Curator,
    kept_only: bool,
    weight: float,
    histogram: ContributionHistogram,
    limit: int,
    share: int,
) -> float:
    """The predicted squared error of a box, in rows, if ``share`` more goes on the histogram.

    The noise is multiplied by ``weight``.
    """
    by_mark, variance = histogram.dropped(limit)
    kept, dropped = max(histogram.rows(limit), 1), by_mark.sum()
    factor = 1 if kept_only else 1 + dropped / kept
    for_map = replace(
        curator.calibration, strength=curator.calibration.part(curator.remaining - share)
    )
    noise = weight * _NOISE * kept * factor * (kept * for_map.epsilon / limit) ** _NOISE_POWER
    rows = np.minimum(histogram.marks, max(histogram.counted, limit))
    used = np.minimum(rows, limit)
    misweighted = np.abs(rows - factor * used)
    habits = (
        _HABIT * histogram.people @ misweighted**2 + (_DRIFT * histogram.people @ misweighted) ** 2
    )
    sampling = _BOX_MEAN * factor**2 * histogram.people @ (used * (1 - used / rows))
    closer = 1 + (histogram.variance / entry_variance(curator, share) if share else 0)
    total = dropped**2 if kept_only else variance / closer
    return float(noise**2 + habits + sampling + _BOX_SQUARE * total)
