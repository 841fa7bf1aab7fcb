"""Private partitions of an axis, by the sparse vector technique."""

import numpy as np

from geodp.domain.arrays import Ints
from geodp.trusted.baselines.histogram import MOST_POINTS, whole_numbers
from geodp.trusted.queryable import MapQueryable


def private_segments(
    queryable: MapQueryable, axis: int, strips: int, threshold: int, share: int
) -> Ints:
    """Lattice lines, from 0 to the side, with about ``threshold`` points between neighbours.

    The axis (0 is x) is cut into equal strips, and every one is scanned, empty or not. A segment
    closes at the first strip where its running count passes the threshold, both with fresh noise.

    Privacy: only the segment that holds a point sees it, as a rise of 1 in its running counts from
    some strip on. In the terms of the gate, adding the point takes a = 1 and removing it a = 0 (as
    does a point in the closing strip), and each costs 1/scale. The noisy threshold must be new for
    each segment, or moving it would disturb the others.
    """
    side = queryable.lattice.side
    if axis not in (0, 1) or strips < 1 or side % strips:
        raise ValueError("The strips must divide an axis of the lattice.")
    threshold = int(whole_numbers(threshold, MOST_POINTS))
    queryable._meter.charge_everywhere(share)
    lines = np.arange(strips + 1) * (side // strips)
    if (scale := 1 / queryable.calibration.pure_epsilon(share)) > MOST_POINTS:
        return lines[[0, -1]]  # Such noise would tell nothing, and might not fit in 64 bits.
    rects = np.repeat(queryable.lattice.whole, strips, axis=0)
    rects[:, axis], rects[:, axis + 2] = lines[:-1], lines[1:]
    counts, ends = queryable._exact.count(rects), [0]
    while ends[-1] < strips:
        running = np.cumsum(counts[ends[-1] : -1])  # The last strip closes its segment anyway.
        ends.append(ends[-1] + 1 + queryable._noise.first_above(running - threshold, scale))
    return lines[ends]
