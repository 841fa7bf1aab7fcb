"""Growing a whole PrivTree for one fixed price."""

import math
from fractions import Fraction

import numpy as np

from geodp.trusted.queryable import ROOT, MapQueryable

_ABOVE_LN_4 = Fraction(13_862_944, 10_000_000)


def grow_privtree(queryable: MapQueryable, share: int, max_cells: int) -> None:
    """Split the root, and then its quarters, wherever a noisy biased count is positive.

    Only the decisions leave the curator. With ε the share's worth, the noise has scale
    λ = 7 / (3ε), and a node of count c at depth d scores max(-δ, c - dδ), with δ = ⌈λ ln 4⌉.

    Privacy: one more point raises by at most 1 the scores on its own path, and those fall by
    at least δ from level to level. The leaf's decision not to split becomes less likely, by a
    factor of at most exp(1/λ). The splits above it become more likely: not at all where the
    score is at the floor; by at most exp(1/λ) at the one level whose new score is in (-δ, 0];
    and by at most exp(exp((1 - b)/λ) / λ) where it is b >= 1, which is a geometric series of
    ratio at most 1/4. The logarithms sum to at most (1 + 4/3) / λ = ε.

    Growth ends at the lattice, or before the level that would pass ``max_cells``; both are
    public. The argument needs Laplace tails, so a Gaussian budget is refused.
    """
    if queryable.calibration.gaussian:
        raise ValueError("PrivTree's proof does not hold for Gaussian noise.")
    queryable._meter.charge(ROOT, share)
    scale = queryable.calibration.scale(share, Fraction(7, 3))
    bias = math.ceil(scale * _ABOVE_LN_4)
    cells, leaves = ROOT, 1
    for depth in range(queryable.lattice.depth):
        counts = queryable._exact.count(queryable.rects[cells])
        cells = cells[queryable._noise.positive(np.maximum(counts - depth * bias, -bias), scale)]
        leaves += 3 * len(cells)
        if not len(cells) or leaves > max_cells:
            return
        cells = queryable.split(cells, 2, 2).cells
