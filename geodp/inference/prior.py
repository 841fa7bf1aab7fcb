"""Public knowledge of where points tend to be, used as far as the noisy counts agree with it.

The prior predicts how far each node departs from an even share of its parent. Regressing the
release's own departures on those, at the finest scale that stands above the noise, tells how
much of a prediction to believe. A wrong prior gets a slope of zero and changes nothing. Only noisy
counts are read, so this is post-processing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.geometry.partition import Partition
from geodp.geometry.zorder import z_key
from geodp.inference.least_squares import downward
from geodp.inference.refinement import Refinement
from geodp.release.overlay import areas_of
from geodp.release.queries.traversal import box_moments
from geodp.release.tree import Shape, Tree

_DETAIL = 1 << 17
"""The prior is not resolved below one part in this many of its mass."""
_PSEUDO_POINTS = 3.0
"""Points spread evenly over every parent, so that a handful of public points says little."""
_LEAST_SIGNAL = 4.5
"""A family is clear of the noise if its count is this many times its children's joint error."""
_DECAY = 0.95
"""The slope is multiplied by this for each halving of cells below where it was fitted."""
_VARIANCE_MARGIN = 7.0
"""Inflates the variance of predictions, as that of `auto`'s own counts is for its intervals."""
_LEAST_COUNT = 1.0
"""A leaf with less is not worth dividing."""


class Fit(NamedTuple):
    """The slope of observed on predicted departures, and the share of them that it explains."""

    slope: float
    r_squared: float


@dataclass(frozen=True, eq=False)
class Prior:
    """A public density, which says nothing within a mass of ``unit`` or an area of ``grain``."""

    tree: Tree
    unit: float
    grain: int

    @classmethod
    def of_points(cls, lattice: Lattice, keys: Ints) -> "Prior":
        """From the Z-order keys of public points."""
        keys, counts = np.unique(keys, return_counts=True)
        return cls._of(lattice, keys, counts, grain=1)

    @classmethod
    def of_grid(cls, lattice: Lattice, values: Floats) -> "Prior":
        """From a square grid over the bounds, its side a power of two and row 0 in the south."""
        rows, columns = np.nonzero(values)
        grain, keys = (lattice.side // len(values)) ** 2, z_key(columns, rows)
        order = np.argsort(keys)
        masses = values[rows, columns][order].astype(float)
        # A raster has no sampling noise, so it stands for very many points.
        return cls._of(lattice, keys[order] * grain, masses * (1e9 / masses.sum()), grain)

    @classmethod
    def _of(cls, lattice: Lattice, keys: Ints, masses: Floats | Ints, grain: int) -> "Prior":
        before = np.r_[0.0, np.cumsum(masses)]
        partition, counts, first = Partition(lattice.whole), [before[-1:]], 0
        unit, area = max(before[-1] / _DETAIL, 1), lattice.side**2
        while area > grain and len(heavy := np.flatnonzero(counts[-1] > unit)):
            partition.split(first + heavy, 2, 2)
            first, area = first + len(counts[-1]), area // 4
            starts = z_key(*partition.rects[first:, :2].T.astype(np.int64))
            counts.append(np.diff(before[keys.searchsorted([starts, starts + area])], axis=0)[0])
        ones = np.ones(len(partition.rects))
        tree = Tree.of(
            partition.rects, Shape(partition.parents), np.concatenate(counts), ones, ones
        )
        return cls(tree, unit, grain)

    def applied(self, tree: Tree, spare: int) -> Tree:
        """The same total, drawn towards the prior where noise hides the truth and within leaves."""
        masses = tree.shape.summed(self._masses(tree.rects[tree.leaves]))
        tree, fit = _shrunk_towards(tree, masses, self._informative(masses, areas_of(tree.rects)))
        return self._refined(tree, masses, fit.slope, spare) if fit.slope else tree

    def _informative(self, masses: Floats, areas: Floats) -> Bools:
        """Whether the prior says anything about the inside of each rectangle."""
        return (masses > self.unit) & (areas > self.grain)

    def _masses(self, rects: Rects) -> Floats:
        return box_moments(self.tree, rects.astype(float))[0]

    def _refined(self, tree: Tree, masses: Floats, slope: float, spare: int) -> Tree:
        refinement, leaves = Refinement(tree, spare), tree.leaves
        counts, areas = np.abs(tree.counts), areas_of(tree.rects)
        while True:
            informative = self._informative(masses[leaves], areas[leaves])
            leaves = leaves[informative & (counts[leaves] > _LEAST_COUNT)]
            leaves = refinement.quarter(leaves, counts[leaves])
            if not len(leaves):
                return refinement.shared_out(counts)
            rects, parents = (
                refinement.partition.rects[leaves],
                refinement.partition.parents[leaves],
            )
            masses, areas = np.r_[masses, self._masses(rects)], np.r_[areas, areas_of(rects)]
            even = areas[leaves] / areas[parents]
            shares = even + slope * _departures(masses[leaves], masses[parents], even)
            counts, slope = np.r_[counts, counts[parents] * shares], slope * _DECAY


def _departures(masses: Floats, parent_masses: Floats, even: Floats) -> Floats:
    """How far the prior's share of each parent lies above the even share."""
    return (masses - even * parent_masses) / (parent_masses + _PSEUDO_POINTS)


def _shrunk_towards(tree: Tree, masses: Floats, informative: Bools) -> tuple[Tree, Fit]:
    """Move each count towards its prediction, the further the noisier it is."""
    parents, areas = np.maximum(tree.shape.parents, 0), areas_of(tree.rects)
    even, above = areas / areas[parents], np.maximum(tree.counts[parents], 0)
    observed = tree.counts - even * tree.counts[parents]
    predicted = above * _departures(masses, masses[parents], even)
    reliable = _reliable_nodes(tree)
    fit = _regress(
        observed[reliable] / above[reliable],
        predicted[reliable] / above[reliable],
        parents[reliable],
    )
    if not fit.slope:
        return tree, fit
    # A prediction's variance: the reliable nodes' residuals, scaled, plus sampling variance.
    scales, noise = above**2 * even * (1 - even), tree.variances.astype(float)
    misses = (observed - fit.slope * predicted)[reliable] ** 2
    spread = _VARIANCE_MARGIN * (np.mean(misses / scales[reliable]) * scales + above * even)
    pull = noise / (noise + spread) * (fit.slope * predicted - fit.r_squared * observed)
    means = tree.counts + pull * informative[parents]
    counts = downward(tree.shape, means, noise, non_negative=tree.counts.min() >= 0)
    return Tree.of(tree.rects, tree.shape, counts, tree.variances, tree.within_cell_variances), fit


def _reliable_nodes(tree: Tree) -> Ints:
    """The children in the finest families that are clear of the noise."""
    parents, nodes = tree.shape.parents[1:], len(tree.rects)
    joint = np.bincount(parents, tree.variances[1:], nodes)
    clear = (tree.shape.child_count > 1) & (tree.counts > _LEAST_SIGNAL * np.sqrt(joint))
    finest = clear & (np.bincount(parents, clear[1:], nodes) <= tree.shape.child_count // 2)
    return 1 + np.flatnonzero(finest[parents])


def _regress(observed: Floats, predicted: Floats, families: Ints) -> Fit:
    """Fit the slope, less two standard errors so that a chance correlation gives zero."""
    products = np.bincount(families, observed * predicted)
    squares = np.bincount(families, predicted**2)
    if not squares.sum() > 0:
        return Fit(0.0, 0.0)
    slope = products.sum() / squares.sum()
    error = np.linalg.norm(products - slope * squares) / squares.sum()
    slope = float(np.clip(slope - 2 * error, 0, 1))
    explained = slope * (2 * products.sum() - slope * squares.sum())
    return Fit(slope, float(explained / np.sum(observed**2)) if slope else 0.0)
