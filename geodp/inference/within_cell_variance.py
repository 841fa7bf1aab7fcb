"""How unevenly points may lie inside a leaf."""

import numpy as np

from geodp.domain.arrays import Floats, Rects


def within_cell_variance(rects: Rects, counts: Floats, variances: Floats) -> Floats:
    """Each cell's within-cell variance, from its noisy count alone.

    Points scattered independently give a variance equal to their number, and points in one clump
    its square. Addresses, venues and stations make real data nearer the second, so both are
    allowed for, as is a clump that the noise hides.

    A long, thin cell comes from cutting at the data's own quantiles. It reaches from a crowd out
    into empty land, so its points lie at one end, and its variance grows with its length.
    """
    counts = np.maximum(counts, 0)
    shape = (rects[:, 2] - rects[:, 0]) / (rects[:, 3] - rects[:, 1])
    thinness = np.clip(np.maximum(shape, 1 / shape) / 2, 1, 50)
    return (counts + counts**2 + variances) * thinness
