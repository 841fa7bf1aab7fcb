"""Private medians of cells."""

import numpy as np

from geodp.domain.arrays import Ints
from geodp.trusted.queryable import MapQueryable

_MOST_STRIPS = 256


def private_medians(queryable: MapQueryable, cells: Ints, axis: int, share: int) -> Ints:
    """For each leaf at least two cells wide, a lattice line that nearly halves its points.

    The candidates are public: every line through the leaf, or 255 evenly spaced ones in a
    wider leaf. A line scores -|left - right|. One point moves each score of its own leaf by 1,
    and no other leaf's, so the exponential mechanism at rate ε/2 costs that leaf ε.
    """
    queryable._meter.charge(cells, share)
    rate = queryable.calibration.pure_epsilon(share) / 2
    rects = queryable.rects[cells]
    low, width = rects[:, axis, None], (rects[:, axis + 2] - rects[:, axis]).astype(np.int64)
    parts = np.minimum(width, _MOST_STRIPS)
    steps = np.minimum(np.arange(_MOST_STRIPS + 1), parts[:, None])
    lines = low + steps * width[:, None] // parts[:, None]
    real = np.diff(lines) > 0
    strips = np.repeat(rects, parts, axis=0)
    strips[:, axis], strips[:, axis + 2] = lines[:, :-1][real], lines[:, 1:][real]
    counts = np.zeros(real.shape, np.int64)
    counts[real] = queryable._exact.count(strips)
    left = np.cumsum(counts, axis=1)
    scores = -abs(2 * left - left[:, -1:])
    chosen = [
        queryable._noise.choose(row[: n - 1], rate) for row, n in zip(scores, parts, strict=True)
    ]
    return lines[np.arange(len(cells)), np.array(chosen, np.intp) + 1]
