"""The estimates in a table on zones, and the intervals of its entries and of their sums.

Estimates lean on a model of the table, and intervals do not. They come from the noisy entries
alone, so they hold for any entry or sum, however it was chosen and however odd it is. Each is then
stretched to take in its estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.release.intervals import quantile, rescaling_variance

Range = tuple[Floats, Floats]

FEWEST_FOR_A_MEAN = 0.5


@dataclass(frozen=True, eq=False)
class TableEstimate:
    """Posterior means for each entry, by slice and place, in rows that were kept.

    Attributes
    ----------
    positions
        If a value is summed: where its mean lies in the range, from 0 to 1.
    """

    counts: Floats
    positions: Floats | None = None

    def of_slices(self, chosen: Sequence[int]) -> "TableEstimate":
        positions = None if self.positions is None else self.positions[chosen]
        return TableEstimate(self.counts[chosen], positions)

    def is_well_formed(self) -> bool:
        limits = (self.counts, 1e30), (self.positions, 1 + 1e-6)
        return all(0 <= own.min() <= own.max() <= most for own, most in limits if own is not None)


@dataclass(frozen=True, eq=False)
class ValueCells:
    """Rectangles that tile the lattice, and a table by slice and rectangle."""

    rects: Ints
    estimates: TableEstimate
    measured: NoisyTable

    def of_slices(self, chosen: Sequence[int]) -> "ValueCells":
        return ValueCells(
            self.rects, self.estimates.of_slices(chosen), self.measured.of_slices(chosen)
        )


def values_of_slices(tables: Sequence[ValueCells], chosen: Sequence[int]) -> tuple[ValueCells, ...]:
    """Some slices of tables whose slices follow one another, as in a combined release."""
    found, start = [], 0
    for table in tables:
        stop = start + len(table.estimates.counts)
        if own := [at - start for at in chosen if start <= at < stop]:
            found.append(table.of_slices(own))
        start = stop
    return tuple(found)


class Sums(NamedTuple):
    """Sums of noisy entries, which are unbiased: a row for each part, and one part's variance.

    ``whole`` says that counts and noise are whole numbers of rows.
    """

    parts: Floats
    variance: Floats
    whole: bool = False

    def count_range(self, level: float) -> Range:
        """The interval of the number of rows."""
        variance = len(self.parts) * self.variance
        margin = quantile(level) * np.sqrt(variance)
        if self.whole:  # The exact quantile of the discrete Laplace law with this variance.
            ratio = np.maximum(variance / (variance + 1 + np.sqrt(2 * variance + 1)), 1e-300)
            steps = np.ceil(np.log((1 - level) * (1 + ratio) / 2) / np.log(ratio) - 1)
            margin = np.maximum(np.ceil(margin - 0.5), steps) + 1e-6
        return self.parts.sum(axis=0) - margin, self.parts.sum(axis=0) + margin

    def position_range(self, level: float, manifest: Manifest) -> Range:
        """The positions m of the mean that the parts allow (Fieller's method).

        At the true m, (1 - m) high - m low is noise alone. Where some rows were dropped, it also
        has the error of a sample.
        """
        rows, high = self.parts.sum(axis=0), self.parts[1]
        dropped = 1 - 1 / manifest.scale_up
        sampling, known = np.maximum(rows, 0) * dropped, rows > 0
        ends = np.zeros_like(rows), np.ones_like(rows)
        for _ in range(3):  # Each round bounds the variance over the positions that are left.
            extreme = np.maximum(abs(ends[0] - 0.5), abs(ends[1] - 0.5))
            central = np.clip(0.5, *ends)
            variance = self.variance * (0.5 + 2 * extreme**2) + sampling * central * (1 - central)
            margin = quantile(level) * np.sqrt(variance)
            low, top = ((high + sign * margin) / np.where(known, rows, 1) for sign in (-1, 1))
            ends = np.where(known, low.clip(0, 1), 0), np.where(known, top.clip(0, 1), 1)
        return ends

    def value_range(self, limits: tuple[float, ...], level: float) -> Range:
        """The interval of the sum of the value."""
        total = np.tensordot(limits, self.parts, 1)
        margin = quantile(level) * np.sqrt(self.variance) * np.linalg.norm(limits)
        return total - margin, total + margin


def scaled_up(
    estimate: Floats, ends: Range, rows: Floats, per_row: Floats, level: float, manifest: Manifest
) -> tuple[Floats, Floats, Floats]:
    """A figure about kept rows as one about all that are counted, within its interval.

    ``rows`` are the kept rows behind it, and ``per_row`` the size of what one of them adds.
    """
    factor = manifest.scale_up
    further = quantile(level) * per_row * np.sqrt(rescaling_variance(rows * factor, manifest))
    below, above = np.maximum(estimate - ends[0], 0), np.maximum(ends[1] - estimate, 0)
    estimate = estimate * factor
    low, high = (np.hypot(side * factor, further) for side in (below, above))
    return estimate, estimate - low, estimate + high
