"""Counts by node and slice, as the posterior means of a normal model on the tree.

In each slice, a node holds about the same fraction of its parent as it does in all slices together.
It departs from that mean m with the variance m (1 + clumping ∜n), n being its count in all slices:
that of scattered points, and more if they come in bursts. Siblings' departures add up to zero.
Measurements are passed up the tree and estimates down, as in a Kalman smoother, so a node that was
measured closely keeps its count, and one that was not takes its parent's profile.
"""

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.release.tree import Shape

_FIRST_CLUMPING, _LEAST_CLUMPING, _MOST_CLUMPING = 0.6, 0.03, 100.0
_CLUMPING_WEIGHT = 14.0
"""How closely a family's clumping is held to its parent's: a precision, of their ratio."""
_EVEN = 0.02
"""The part of a mean that ignores the parent's profile, so that no slice is ruled out."""
_LEAST_SHARE = 1e-9
"""Without a floor, the share of an absent slice would underflow within a few levels."""
_SURPRISE = 8.0
"""A departure whose square is over this many variances widens its own spread by the excess."""
_ROUNDS = 2


class LinearFit:
    """Arrays have a row for each node of a quadtree, and a column for each slice.

    Attributes
    ----------
    totals, fractions, clumping
        One column: each node's count in all slices, its fraction of its parent's, its clumping.
    counts, variances
        The estimate, and its variance if the parent's count were known.
    spreads
        The variance of the departure before any measurement.
    precisions
        Of each entry, from the measurements in and below its node.
    """

    def __init__(self, shape: Shape, totals: Floats, measured: Floats, precisions: Floats) -> None:
        self.shape, self.totals = shape, totals[:, None]
        self.parents = np.maximum(shape.parents, 0)
        self.fractions = self.totals / self.totals[self.parents]
        self.clumping = np.full_like(self.totals, _FIRST_CLUMPING)
        self.counts = self.totals * np.full(measured.shape[1], 1 / measured.shape[1])
        self.spreads = self.counts * (1 + self.clumping * self.totals**0.25)
        self.variances = self.spreads.copy()
        for _ in range(_ROUNDS):
            self.precisions, self._weighted = precisions.copy(), precisions * measured
            self._pass_up()
            self._fit_root()
            for nodes, _, heads in shape.generations:
                self._divide(nodes, heads)

    def balanced(self, nodes: slice, counts: Floats, above: Floats) -> Floats:
        """Families' counts, moved to add up to their parents' ``above`` and to their own totals."""
        variances, totals = self.variances[nodes], self.totals[nodes]
        least = _EVEN * self.fractions[nodes] * above.repeat(4, axis=0)
        in_family = variances / family_sums(variances).repeat(4, axis=0)
        in_row = variances / variances.sum(axis=1, keepdims=True)
        for _ in range(2):
            counts = counts + in_family * (above - family_sums(counts)).repeat(4, axis=0)
            counts += in_row * (totals - counts.sum(axis=1, keepdims=True))
            counts = np.maximum(counts, least)
        counts *= (above / family_sums(counts)).repeat(4, axis=0)
        counts += _LEAST_SHARE * totals
        counts *= totals / counts.sum(axis=1, keepdims=True)
        # Both sums are made exact as by Altschuler, Weed and Rigollet: shrink, and then fill up.
        counts *= np.minimum(above / family_sums(counts), 1).repeat(4, axis=0)
        short = np.maximum(above - family_sums(counts), _LEAST_SHARE * above)
        short /= short.sum(axis=1, keepdims=True)
        lacking = np.maximum(totals - counts.sum(axis=1, keepdims=True), 0)
        return counts + lacking * short.repeat(4, axis=0) + _LEAST_SHARE * totals

    def residuals(self) -> Floats:
        """What was measured less what is estimated, in standard deviations of the noise."""
        return (self._weighted - self.precisions * self.counts) / np.sqrt(self.precisions + 1e-300)

    def _pass_up(self) -> None:
        for nodes, _, heads in reversed(self.shape.generations):
            spreads, precisions = self.spreads[nodes], self.precisions[nodes]
            left = spreads / (1 + spreads * precisions)
            unknown, whole = family_sums(left), family_sums(spreads)
            self.precisions[heads] += family_sums(left * spreads * precisions) / (whole * unknown)
            self._weighted[heads] += family_sums(left * self._weighted[nodes]) / unknown

    def _fit_root(self) -> None:
        """Shrink the slices' totals toward their mean, as far as they are not told apart."""
        total, precisions, weighted = self.totals[0, 0], self.precisions[0], self._weighted[0]
        mean = total / len(precisions)
        gaps = weighted - precisions * mean
        excess = (gaps @ gaps - precisions.sum()) / (precisions @ precisions + 1e-300)
        spread = max(excess, mean + 0.05 * mean**2)
        self.spreads[0], self.variances[0] = spread, spread / (1 + spread * precisions)
        counts = mean + self.variances[0] * gaps
        counts += self.variances[0] * (total - counts.sum()) / self.variances[0].sum()
        counts = np.maximum(counts, 1e-4 * mean)
        self.counts[0] = counts * (total / counts.sum())

    def _divide(self, nodes: slice, heads: Ints) -> None:
        totals, precisions = self.totals[nodes], self.precisions[nodes]
        means = self.fractions[nodes] * self.counts[heads].repeat(4, axis=0)
        gaps = self._weighted[nodes] - precisions * means
        scatter = means + _EVEN * totals / means.shape[1]
        bursts = scatter * totals**0.25
        self.clumping[nodes] = self._clumping(nodes, scatter, bursts, gaps)
        spreads = scatter + self.clumping[nodes] * bursts
        surprise = np.maximum(gaps**2 - _SURPRISE * precisions * (1 + spreads * precisions), 0)
        spreads += surprise / (precisions**2 + 1e-300)
        self.spreads[nodes], self.variances[nodes] = spreads, spreads / (1 + spreads * precisions)
        counts = means + self.variances[nodes] * gaps
        self.counts[nodes] = self.balanced(nodes, counts, self.counts[heads])

    def _clumping(self, nodes: slice, scatter: Floats, bursts: Floats, gaps: Floats) -> Floats:
        """Each family's, by Fisher scoring on its logarithm from its parent's."""
        precisions, free = self.precisions[nodes], 1 - self.fractions[nodes]
        inherited = clumping = self.clumping[self.parents[nodes]]
        for _ in range(2):
            damping = 1 / (1 + (scatter + clumping * bursts) * precisions)
            slope = clumping * bursts * damping
            score = (slope * (gaps**2 * damping - free * precisions)).sum(axis=1, keepdims=True)
            weight = (free * (slope * precisions) ** 2).sum(axis=1, keepdims=True)
            pull = family_sums(score).repeat(4, 0) - _CLUMPING_WEIGHT * np.log(clumping / inherited)
            step = pull / (family_sums(weight).repeat(4, axis=0) + _CLUMPING_WEIGHT)
            grown = np.where(step > 0, 1 + step, np.exp(np.minimum(step, 0)))
            clumping = np.clip(clumping * grown, _LEAST_CLUMPING, _MOST_CLUMPING)
        return clumping


def family_sums(values: Floats) -> Floats:
    """The sum of each four rows."""
    return values[0::4] + values[1::4] + values[2::4] + values[3::4]
