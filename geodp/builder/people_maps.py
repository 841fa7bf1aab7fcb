"""A map of people in tiers: sharp where the first tier is, and true in sum to all of them."""

import math
from dataclasses import replace

import numpy as np

from geodp.builder.bound_selection import ChosenLimit
from geodp.builder.contribution_histogram import STAGE, ContributionHistogram, share_for
from geodp.builder.survey import gaussian_gain
from geodp.builder.tiers import Likely, TierCount, count_upper_tiers, ladder, squared_norms
from geodp.domain.answers import Answers
from geodp.domain.axes.lattice import Lattice
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.limits import MAX_POINTS
from geodp.domain.measurements import Measurements, QuadtreeCounts, SlicedCounts
from geodp.inference.estimators import estimate, estimate_profiles
from geodp.inference.upper_tiers import CLUMPING, groups_of, place, reweighted
from geodp.mechanisms.auto import Auto
from geodp.mechanisms.base import Hints
from geodp.mechanisms.outline import Outline
from geodp.release.tree import Shape
from geodp.trusted.curator import Curator
from geodp.trusted.queryable import ROOT
from geodp.trusted.tiers import NoisySums, UpperTier

# Fitted on synthetic crowds and public reviews. A crowd's size is its people times ε.
_MOST_ABOVE, _LARGE_CROWD = 0.45, 2e5
_WIDEST_STEP, _ROOM = 7, 6
"""The second limit over the first, and its least multiple of a person's mean rows. Whoever is near
that limit adds little to the first tier."""
_FEWEST_TO_PLACE = {False: 35, True: 150}
"""A tier's rows, in scales of its noise, from which it is counted in cells; by whether the noise is
Gaussian. People who roam are much alike, so for them an exact total matters more."""
_CELL, _OUTLINE_CELL = 1.4, 0.018
"""Factors in the share of all rows that one cell of a tier, or of the outline, may hold."""
_OUTLINE_PEOPLE = 70
"""The people of a small crowd, in deviations of the noise on the outline's map."""
_LEAST_UNRESOLVED = 0.3
"""However well cells are counted, regions cut through them."""
_PROBE, _BY_SLICE = {False: WHOLE * 6 // 100, True: WHOLE // 4}, WHOLE * 3 // 10


def measure_in_tiers(
    curator: Curator, rows: ContributionHistogram, hints: Hints
) -> tuple[Measurements, ChosenLimit]:
    """Spend all that is left. The measurements are the first tier's, reshaped by the others."""
    curator.choose_noise(_gaussian_is_better(curator, rows, hints.max_cells))
    hints = replace(hints, gaussian=curator.calibration.gaussian)
    if hints.gaussian:
        outline = _outline(curator, rows, hints)
        bound = _in_norm(curator, rows, Norm(2, starts=outline.starts))
        first_limit, hints = rows.quantile(0.5), replace(hints, outline=outline)
    else:
        bound = _in_rows(curator, rows)
        first_limit = bound.limit
    total = _rough_total(rows, first_limit)
    measured = Auto().measure(curator.map("map", curator.remaining, bound, total), hints)
    clumping = min(CLUMPING, (bound.limit / first_limit) ** 2)
    whole = _AllTiers(measured, hints.lattice, clumping)
    dropped = count_upper_tiers(curator.upper_tiers(), whole.kept, first_limit, whole.add)
    kept = min(whole.kept, rows.rows(first_limit))
    return whole.measurements(), ChosenLimit(bound, kept, dropped)


def _crowd(curator: Curator, rows: ContributionHistogram) -> float:
    return float(rows.people.sum() * curator.calibration.epsilon)


def _above(curator: Curator, rows: ContributionHistogram) -> float:
    """The share of people to leave over the first limit. A small crowd needs its noise low."""
    return _MOST_ABOVE / (1 + (_crowd(curator, rows) / _LARGE_CROWD) ** 0.6)


def _in_rows(curator: Curator, rows: ContributionHistogram) -> ContributionBound:
    above = _above(curator, rows)
    limit = int(np.clip(math.ceil(rows.quantile(1 - above) - 0.3), 1, MAX_POINTS))
    second = np.clip(1.5 * rows.quantile(0.95), 3 * limit, _WIDEST_STEP * limit)
    second = max(second, _ROOM * rows.rows(rows.quantile(0.9)) / rows.people.sum())
    return ContributionBound(limit, tiers=ladder(curator, second, sampled=True))


def _in_norm(curator: Curator, rows: ContributionHistogram, norm: Norm) -> ContributionBound:
    typical, squares = rows.quantile(0.5), squared_norms(curator, rows, norm, 25)
    above = _above(curator, rows)
    limit = math.sqrt(squares.quantile(1 - above)) if squares.clear else typical / 2
    limit = min(max(limit, 1), MAX_POINTS)
    second = max(2 * typical, 1.3 * rows.quantile(0.9), 2 * limit)
    return ContributionBound(limit, norm, False, ladder(curator, second, sampled=False))


def _gaussian_is_better(curator: Curator, rows: ContributionHistogram, max_cells: int) -> bool:
    """Whether people spread over enough cells for a bound in L2 to outweigh the larger noise."""
    if (gain := gaussian_gain(curator)) >= 1:
        return True
    crowd, typical = max(_crowd(curator, rows) * gain, 1), rows.quantile(0.5)
    # In the outline's cells, a person's rows also meet because some cells are busy.
    even = (gain**2 - 0.4 * _cell_share(crowd)) * typical**2
    if even <= typical or max_cells < 6 / _cell_share(crowd):
        return False
    grid = Norm(2, 6 + int(crowd > 400) + int(crowd > 4000))
    share = share_for(curator, rows.people.sum() / 7, 0.04)
    low, high = curator.people_by_size(STAGE, share, np.array([1, math.ceil(2 * even)]), grid)
    return bool(low > high)


def _cell_share(crowd: float) -> float:
    """Of all rows, the most in a cell of the outline. Finer cells lower norms, but add noise."""
    return float(np.clip(_OUTLINE_CELL * (1400 / crowd) ** 0.35, 0.002, 0.1))


def _outline(curator: Curator, rows: ContributionHistogram, hints: Hints) -> Outline:
    """Cells that each hold a small share of the rows, from a cheap first map."""
    people = rows.people.sum()
    bound = ContributionBound(int(np.clip(rows.quantile(0.1), 1, 16)))
    share = share_for(curator, people / _OUTLINE_PEOPLE / max(people / 1000, 1) ** 0.4, 0.1)
    queryable = curator.map("outline", share, bound, _rough_total(rows, bound.limit))
    measured = Auto().measure(queryable, Hints(hints.lattice, True, max_cells=1 << 13))
    # Each cell adds its noise to every slice.
    largest = _cell_share(_crowd(curator, rows) / hints.slices)
    return Outline.of(estimate(measured, hints.lattice), hints.lattice, largest, hints.max_cells)


def _rough_total(rows: ContributionHistogram, limit: float) -> Answers:
    """The first tier's rows as the survey predicts them, which is enough to size its cells."""
    total = 0.85 * rows.rows(limit)
    variance = total**2 / 4 + 3 * rows.variance * limit**2
    return Answers(ROOT, np.array([total]), np.array([variance]))


class _AllTiers:
    """The rows of the tiers so far, by slice and by measured leaf of the first. All are positive.

    Parameters
    ----------
    clumping
        What to assume until a tier shows it.
    """

    def __init__(self, measured: Measurements, lattice: Lattice, clumping: float) -> None:
        answers = measured.answers
        assert isinstance(answers, QuadtreeCounts | SlicedCounts)
        self._measured, self._answers, self._clumping = measured, answers, clumping
        pooled = answers.pooled if isinstance(answers, SlicedCounts) else answers
        nodes, self._gaussian = pooled.nodes, pooled.gaussian
        self._rects, self._shape = rects, shape = nodes.rects, Shape(nodes.parents)
        unsmoothed = replace(measured, options={"max_cells": int(shape.is_leaf.sum())})
        tree = estimate(unsmoothed, lattice)
        sides = (rects[shape.is_leaf, 2] - rects[shape.is_leaf, 0]) / lattice.side
        leaves = tree.counts[: len(rects)][shape.is_leaf] + 1e-6 * max(tree.total, 1) * sides**2
        profiles, self.kept = estimate_profiles(measured, tree), float(leaves.sum())
        slices = self.kept * (profiles.shares[0] + 1e-6 if profiles else np.ones(1))
        self._first = self._leaves, self._slices = leaves, slices

    def add(self, tier: UpperTier, likely: Likely) -> TierCount:
        """Count a tier roughly, and then in cells if it is full enough."""
        probe = tier.total(_PROBE[self._gaussian])
        if (signal := likely(probe) / tier.scale) < _FEWEST_TO_PLACE[self._gaussian]:
            return TierCount(_merged(probe, tier.total(tier.remaining)), self._clumping, 1)
        # More cells place a tier better, and add more noise to every large region.
        share = _CELL * signal**-0.45
        most = share * self._leaves.sum()
        cells, of_cell, of_leaf = groups_of(self._rects, self._shape, self._leaves, most)
        by_slice = [tier.by_slice(_BY_SLICE)] if len(self._slices) > 1 else []
        by_cell = tier.by_cell(tier.remaining, cells, of_cell)
        total = _merged(probe, by_cell, *by_slice)
        rows, so_far = likely(total), np.bincount(of_leaf, self._leaves)
        placed = place(so_far / so_far.sum(), rows, *by_cell, tier.limit)
        self._leaves = self._leaves * (1 + placed.rows / so_far)[of_leaf]
        for sums in by_slice:
            shares = self._slices / self._slices.sum()
            self._slices = self._slices + place(shares, rows, *sums, tier.limit).rows
        self._clumping = placed.clumping
        clumping = placed.clumping * max(placed.unresolved, _LEAST_UNRESOLVED)
        return TierCount(total, clumping, math.sqrt(share))

    def measurements(self) -> Measurements:
        """The first tier's, with the shape of all the tiers."""
        leaves, slices = self._first
        before = self._shape.summed(leaves)
        after = self._shape.summed(self._leaves * self.kept / self._leaves.sum())
        shifts = self._slices / self._slices.sum() - slices / slices.sum()
        return replace(self._measured, answers=reweighted(self._answers, before, after, shifts))


def _merged(*answers: NoisySums) -> NoisySums:
    """The best total from several answers that each cover a whole tier."""
    weights = [1 / (each.variance * len(each.rows)) for each in answers]
    total = np.average([each.rows.sum() for each in answers], weights=weights)
    return NoisySums(np.array([total]), 1 / sum(weights))
