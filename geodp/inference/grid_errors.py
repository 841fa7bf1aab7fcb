"""From a dense grid of estimates to a tree whose error model gives honest intervals.

The tree is the full quadtree over the grid. Its model gives each node an error of its own, of
some variance per node, which is found here in one of two ways: from a linear strategy's known
noise, or, where a mechanism is biased, by comparison with a coarse map that is not.
"""

from collections.abc import Sequence

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.measurements import NodeCounts
from geodp.geometry.zorder import z_cell
from geodp.inference.least_squares import least_squares
from geodp.inference.within_cell_variance import within_cell_variance
from geodp.linear.spectrum import Spectrum
from geodp.linear.workloads import ranges, sample_boxes
from geodp.release.queries.traversal import box_moments
from geodp.release.tree import Shape, Tree

_BOXES = 600
_LEAST_CORRELATION = 2  # Neighbours' biases tend to add up, where the model has them cancel.
_SHORTFALL_WEIGHT, _REFITS = 16, 8


def linear_tree(lattice: Lattice, counts: Floats, spectrum: Spectrum, variance: float) -> Tree:
    """The tree for an unbiased estimate, whose answers had noise of that variance.

    One variance per level is fitted to the exact variances of boxes of all sizes, erring high, and
    then raised until it is at least as large for four boxes in five.
    """
    from scipy.optimize import nnls

    side, depth = len(counts), len(counts).bit_length() - 1
    x0, y0, x1, y1 = sample_boxes(side, _BOXES).T
    y, x = ranges(y0, y1, side), ranges(x0, x1, side)
    # A box's variance in the model is the sum over levels of variance times contrast.
    squares = np.array([_squared_parts(y, n) * _squared_parts(x, n) for n in range(depth + 1)])
    contrasts = np.r_[squares[:1], squares[1:] - 4 * squares[:-1]].T
    relative = contrasts / spectrum.variances(y, x)[:, None]
    weights = np.ones(len(relative))
    for _ in range(_REFITS):
        levels = nnls(relative * weights[:, None], weights)[0]
        weights = np.where(relative @ levels < 1, _SHORTFALL_WEIGHT, 1.0)
    levels /= np.quantile(relative @ levels, 0.2)
    whole = np.ones((1, side))
    levels[0] = max(levels[0], spectrum.variances(whole, whole)[0])
    return _grid_tree(lattice, counts, list(levels * variance), np.zeros_like(counts))


def checked_tree(lattice: Lattice, counts: Floats, bias_check: NodeCounts) -> Tree:
    """The tree for a biased estimate, whose error is judged from a coarse, unbiased map.

    That map changes no count. Where it resolves a node, the node's error is how far the two maps
    disagree; inside its cells, their within-cell variance is added.
    """
    side, check = len(counts), least_squares(bias_check, non_negative=True)
    squares = check.rects[check.leaves] // (lattice.side // side)
    widths, leaf = np.zeros((2, side, side), np.int64)
    for width in np.unique(squares[:, 2] - squares[:, 0]):
        same, steps = squares[:, 2] - squares[:, 0] == width, np.arange(width)
        cells = squares[same, 1, None, None] + steps[:, None], squares[same, 0, None, None] + steps
        widths[cells], leaf[cells] = width, check.leaves[same, None, None]
    noise = check.variances[leaf].astype(float)
    within = check.within_cell_variances[leaf] / widths**2
    variances = _variances_of(lattice, check.counts[leaf] / widths**2 - counts)
    for level in range(1, len(variances)):
        step = side >> level
        inside = widths[::step, ::step] > step
        variances[level] += np.where(
            inside, within[::step, ::step] * step**2, noise[::step, ::step]
        )
    variances[0] += check.variances[0]
    return _grid_tree(lattice, counts, variances, within)


def smoothed_tree(lattice: Lattice, counts: Floats, noisy: Floats, variance: float) -> Tree:
    """The tree for a smoothed copy of noisy cells: their noise, plus what smoothing changed."""
    changed = _disagreement(noisy - counts)
    noise = [variance * counts.size / level.size for level in changed]
    return _grid_tree(lattice, counts, list(map(np.maximum, noise, changed)), np.zeros_like(counts))


def _squared_parts(covered: Floats, level: int) -> Floats:
    """For each range, the sum over a level's blocks of the square of the part that it covers."""
    return np.sum(covered.reshape(len(covered), 1 << level, -1).mean(axis=2) ** 2, axis=1)


def _variances_of(lattice: Lattice, gaps: Floats) -> list[Floats]:
    """Variances per level under which the sums of the gaps over boxes are no surprise.

    The model has families err independently, whereas a bias runs one way across them. So their
    disagreement is raised until 98% of small, of medium and of large boxes are within two
    standard deviations.
    """
    side, variances = len(gaps), _disagreement(gaps)
    boxes = sample_boxes(side, _BOXES)
    boxes = boxes[np.argsort(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))]
    model = _grid_tree(lattice, gaps, variances, np.zeros_like(gaps))
    sums, modelled = box_moments(model, boxes * float(lattice.side // side))
    factor = np.quantile((sums**2 / (4 * modelled)).reshape(3, -1), 0.98, axis=1).max()
    return [max(factor, _LEAST_CORRELATION) * each for each in variances]


def _disagreement(gaps: Floats) -> list[Floats]:
    """Per level from the root down, the sample variance of the gaps in each node's family."""
    levels = []
    while len(gaps) > 1:
        families = gaps.reshape(len(gaps) // 2, 2, -1, 2)
        levels.append(families.var(axis=(1, 3), ddof=1).repeat(2, axis=0).repeat(2, axis=1))
        gaps = families.sum(axis=(1, 3))
    return [gaps**2, *reversed(levels)]


def _grid_tree(
    lattice: Lattice, counts: Floats, variances: Sequence[Floats], least_within: Floats
) -> Tree:
    rects, spread = [], []
    for level, variance in enumerate(variances):
        column, row = z_cell(np.arange(4**level))
        rects.append(np.c_[column, row, column + 1, row + 1] * (lattice.side >> level))
        spread.append(np.broadcast_to(variance, (1 << level,) * 2)[row, column])
    nodes, noise = np.concatenate(rects).astype(np.int32), np.concatenate(spread) + 1e-12
    shape = Shape((np.arange(len(nodes), dtype=np.int32) - 1) // 4)
    sums = shape.summed(counts[row, column])
    within = within_cell_variance(nodes, sums, noise)
    within[shape.is_leaf] = np.maximum(within[shape.is_leaf], least_within[row, column])
    return Tree.of(nodes, shape, sums, noise, within)
