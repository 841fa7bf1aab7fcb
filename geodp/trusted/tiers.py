"""Tiers: tables with ever higher limits, which share each person's budget.

A table with the limit K gets noise in proportion to K, and a person who adds a of it uses the
fraction a / K of their budget. So a low limit gives a sharp map of too few rows, and a high limit a
blurred map of all. With tiers, a person whose n rows lie between two limits K < C adds a of them to
the lower table and b = n - a to the upper, where

    a / K + b / C <= 1              or, under a bound in L2,    (a / K)² + (b / C)² <= 1.

Every table is then measured with the whole share. By group privacy the person loses the fraction
a / K of its ε, or μ, in the one and b / C in the other, and nothing in the rest. Losses in ε add
up, as do the squares of those in μ, however the measurements are interleaved; and fractions that
add up to at most 1 have squares that do. So the tiers together cost one share, and hold every row.

Under a bound in L2, the first K is the person's own: the rows at which their norm is at the limit.
The upper tiers are always bounded in L1, which also bounds L2.
"""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound
from geodp.domain.errors import BudgetError
from geodp.trusted.calibration import Calibration
from geodp.trusted.noise import Noise
from geodp.trusted.table import ONE, BoundedTable

_ROUNDING = 2.0**-21
"""More than the relative error of a norm in floats, for up to 2**31 entries."""


class Division(NamedTuple):
    """For each person: a tier, and what they add to it and to the next, in rows or in weight."""

    tier: Ints
    lower: Ints
    upper: Ints


def divide_rows(rows: Ints, bound: ContributionBound) -> Division:
    """Whole rows. Rounding a down moves rows to the higher limit, where they cost less."""
    limits = np.array([bound.limit, *bound.tiers], np.int64)
    tier, low, high = _between(rows, limits)
    lower = low * (high - np.minimum(rows, high)) // np.maximum(high - low, 1)
    lower = np.where((rows <= low) | (low == high), np.minimum(rows, low), lower)
    return Division(tier, lower, (rows - lower) * (low < high))


def divide_weights(rows: Floats, norms: Floats, bound: ContributionBound) -> Division:
    """The weight of each row, in fixed point. ``norms`` are the people's in the bound's norm.

    Privacy rests on the last step alone, which works out the cost and scales it to under 1.
    """
    rows, norms = np.maximum(rows, 1), np.maximum(norms, 1)
    tier, low, high = _between(rows, np.array([bound.limit, *bound.tiers], float))
    low = np.where(tier == 0, bound.limit * rows / norms, low)
    is_last = tier == len(bound.tiers)
    # The fractions of their budget that all the person's rows would take in each of the two.
    below, above = rows / low, rows / high * ~is_last
    if bound.norm.order == 1:
        part = (1 - above) / np.maximum(below - above, 1e-300)
    else:
        squares = below**2 + above**2
        part = (above**2 + np.sqrt(np.maximum(squares - (below * above) ** 2, 0))) / squares
    part = np.where(below <= 1, 1, part.clip(0, 1))
    rest = (1 - part) * ~is_last
    cost = np.linalg.norm([part * below, rest * above], bound.norm.order, axis=0)
    scale = ONE / np.maximum(cost * (1 + _ROUNDING), 1)
    return Division(tier, (part * scale).astype(np.int64), (rest * scale).astype(np.int64))


def _between(rows: np.ndarray, limits: np.ndarray) -> tuple[Ints, np.ndarray, np.ndarray]:
    """The last limit under each number of rows, or else the first: its place, itself, the next."""
    tier = np.maximum(np.searchsorted(limits, rows) - 1, 0)
    return tier, limits[tier], limits[np.minimum(tier + 1, len(limits) - 1)]


class NoisySums(NamedTuple):
    """Independent noisy numbers of rows, and the variance of each."""

    rows: Floats
    variance: float


class UpperTier:
    """A tier above the first, which answers with sums until ``WHOLE`` shares are spent.

    In any one answer a row is in at most one sum, so a person moves it by at most what they added.
    """

    def __init__(self, table: BoundedTable, calibration: Calibration, noise: Noise) -> None:
        self._table, self._calibration, self._noise = table, calibration, noise
        self.limit, self.remaining = int(table.limit), WHOLE

    @property
    def scale(self) -> float:
        """In rows: about the scale of the noise on a sum that takes the whole budget."""
        return self.limit / self._calibration.epsilon

    def total(self, share: int) -> NoisySums:
        return self._measured(share, self._table.by_slice().sum(keepdims=True))

    def by_slice(self, share: int) -> NoisySums:
        return self._measured(share, self._table.by_slice())

    def by_cell(self, share: int, cells: Rects, groups: Ints) -> NoisySums:
        """A sum for each group of disjoint cells. ``groups`` numbers that of each, from 0."""
        sums = np.zeros(groups.max() + 1, np.int64)
        np.add.at(sums, groups, self._table.by_cell(cells))
        return self._measured(share, sums)

    def _measured(self, share: int, exact: Ints) -> NoisySums:
        if not 0 < share <= self.remaining:
            raise BudgetError("A tier was asked for more than the budget.")
        self.remaining -= share
        unit, sensitivity = self._table.row_weight, self._table.sensitivity(gaussian=False)
        noisy = self._calibration.add_noise(self._noise, exact, share, sensitivity)
        return NoisySums(noisy / unit, self._calibration.variance(share, sensitivity) / unit**2)
