"""Synthetic points drawn from a release."""

import zlib
from collections.abc import Iterator

import numpy as np

from geodp.domain.arrays import Floats
from geodp.inference.least_squares import downward
from geodp.release.tree import Tree


def drawn_points(tree: Tree, batch: int) -> Iterator[Floats]:
    """As many points as the tree counts, in lattice coordinates, spread evenly in each cell.

    Each cell gets its count, rounded up or down at random. Negative counts first cancel positive
    ones nearby: dropping them would turn the noise of empty places into people. The seed comes
    from the counts, which are public, so one release always gives the same points. They come
    in batches, of which there is at least one.
    """
    counts = tree.counts
    random = np.random.default_rng(zlib.crc32(counts.tobytes()))
    if counts.min() < 0:
        counts = downward(tree.shape, counts, tree.variances.astype(float), non_negative=True)
    running = np.floor(np.cumsum(counts[tree.leaves]) + random.random()).astype(np.int64)
    for start in range(0, max(running[-1], 1), batch):
        numbers = np.arange(start, min(start + batch, running[-1]))
        rects = tree.rects[tree.leaves[np.searchsorted(running, numbers, "right")]]
        yield random.random((len(rects), 2)) * (rects[:, 2:] - rects[:, :2]) + rects[:, :2]
