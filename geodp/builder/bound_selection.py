"""The limit on points per person, and the share of rows that it keeps, from noisy answers."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from geodp.builder.contribution_histogram import ContributionHistogram
from geodp.domain.arrays import Ints
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import Norm
from geodp.domain.job.options import Protection
from geodp.domain.limits import MAX_POINTS
from geodp.domain.manifest import Manifest
from geodp.release.density_map import DensityMap
from geodp.trusted.curator import Curator

_STAGE = "limit per person"
_POWERS = 1 << np.arange(MAX_POINTS.bit_length())
_PILOT = 40  # The first histogram gets a Laplace scale of about a fortieth of the people.
_FURTHER_SHARES = [WHOLE * percent // 100 for percent in (0, 2, 4, 8, 12, 16, 24, 32)]

# The error of a mid-sized box, as a fraction of all rows. Fitted on synthetic people.
_NOISE, _NOISE_POWER = 0.45, -0.62  # By the number of points times ε per point.
_HABIT = 0.03  # The mean square of how far a person's share of rows in a box is from everyone's.
_DRIFT = 0.01  # How far frequent visitors as a group are from the rest, in that share.
_BOX_MEAN, _BOX_SQUARE = 0.04, 0.005  # The mean and mean square of everyone's share.


@dataclass(frozen=True)
class ChosenLimit:
    """A limit, with estimates of the rows that it keeps and drops; None if nothing is known."""

    max_points: int = 1
    kept: float | None = None
    dropped: float = 0.0
    dropped_variance: float = 0.0
    counted_rows: int = 1

    def recorded(self, manifest: Manifest, total: float, kept_only: bool) -> Manifest:
        """Note the share of rows kept and, unless ``kept_only``, that counts are scaled up.

        ``total`` is the release's own estimate of the kept rows.
        """
        if manifest.unit.kind == "person":
            manifest = replace(manifest, counted_rows=self.max_points)
        if self.kept is None:
            return manifest
        # The release's own total cancels its noise in the product, unless it is implausibly low.
        kept = max(float(total), self.kept / 2, 1)
        rows = kept + self.dropped
        manifest = replace(manifest, kept_share=kept / rows)
        if kept_only:
            return manifest
        error = self.dropped_variance**0.5 / rows
        return replace(manifest, rescaled=True, scale_error=error, counted_rows=self.counted_rows)

    def applied(self, release: DensityMap, kept_only: bool) -> DensityMap:
        """The map with that noted, and its counts scaled."""
        manifest = self.recorded(release.manifest, release.total, kept_only)
        if manifest.rescaled and manifest.kept_share:
            release = release.scaled(1 / manifest.kept_share)
        return replace(release, manifest=manifest)


def choose_limit(curator: Curator, people: int, protection: Protection) -> ChosenLimit:
    """Buy a histogram of people by their rows; pick the limit with the least predicted error.

    A lower limit means less noise, and a map that gives frequent visitors less than their
    weight. Where a closer count of the dropped rows pays, the histogram is bought again.
    """
    given, kept_only = protection.max_points, protection.kept_only
    marks = np.union1d(_POWERS, [given or 1])
    share = round(WHOLE * np.clip(_PILOT / max(people * curator.calibration.epsilon, 1), 0.02, 0.2))
    histogram = _histogram(curator, share, marks)
    if histogram.clear and not kept_only:
        plans = itertools.product([given] if given else histogram.limits, _FURTHER_SHARES)
        _, share = min(plans, key=lambda plan: _error(curator, histogram, kept_only, *plan))
        if share:
            histogram = histogram.merged(_histogram(curator, share, marks))
    if not histogram.clear:
        return ChosenLimit(given or 1)
    limit = given or min(
        histogram.limits, key=lambda k: _error(curator, histogram, kept_only, k, 0)
    )
    variance = histogram.dropped_variance(limit, histogram.variance)
    counted = max(limit, 2 * histogram.limits[-1])
    return ChosenLimit(limit, histogram.kept(limit), histogram.dropped(limit), variance, counted)


def _histogram(curator: Curator, share: int, marks: Ints) -> ContributionHistogram:
    return ContributionHistogram(
        marks, curator.people_by_size(_STAGE, share, marks, Norm()), _variance(curator, share)
    )


def _variance(curator: Curator, share: int) -> float:
    """Of one entry of the histogram, whose noise comes in small fractions of a person."""
    return (1 if curator.calibration.gaussian else 2) * float(curator.calibration.scale(share)) ** 2


def _error(
    curator: Curator, histogram: ContributionHistogram, kept_only: bool, limit: int, share: int
) -> float:
    """The predicted squared error of a box, in rows, if ``share`` more goes on the histogram."""
    kept, dropped = histogram.kept(limit), histogram.dropped(limit)
    factor = 1 if kept_only else 1 + dropped / kept
    for_map = replace(
        curator.calibration, strength=curator.calibration.part(curator.remaining - share)
    )
    noise = _NOISE * kept * factor * (kept * for_map.epsilon / limit) ** _NOISE_POWER
    rows, used = histogram.marks, np.minimum(histogram.marks, limit)
    misweighted = np.abs(rows - factor * used)
    habits = (
        _HABIT * histogram.people @ misweighted**2 + (_DRIFT * histogram.people @ misweighted) ** 2
    )
    sampling = _BOX_MEAN * factor**2 * histogram.people @ (used * (1 - used / rows))
    precision = 1 / histogram.variance + (1 / _variance(curator, share) if share else 0)
    total = dropped**2 if kept_only else histogram.dropped_variance(limit, 1 / precision)
    return float(noise**2 + habits + sampling + _BOX_SQUARE * total)
