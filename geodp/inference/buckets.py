"""Tables that are constant on runs of cells (Xu et al. 2012)."""

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.measurements import ProductAnswers
from geodp.geometry.hilbert import hilbert_order
from geodp.inference.grid_errors import smoothed_tree
from geodp.release.tree import Tree

_LONGEST_BUCKET = 512


def bucket_means(measured: ProductAnswers) -> Floats:
    """Spread each bucket's noisy sum evenly. A row of the strategy marks one bucket's cells."""
    return (measured.answers / measured.y.sum(axis=1) @ measured.y).reshape(measured.side, -1)


def merged_runs(lattice: Lattice, measured: ProductAnswers, price: float) -> Tree:
    """Average noisy cells over runs along a Hilbert curve. ``price`` is in variances per run."""
    side, noisy = measured.side, measured.answers.astype(float)
    order, counts = hilbert_order(side), np.empty(side**2)
    edges = merged_edges(noisy[order], price * measured.variance)
    lengths = np.diff(edges)
    counts[order] = np.repeat(np.add.reduceat(noisy[order], edges[:-1]) / lengths, lengths)
    grids = counts.reshape(side, side), noisy.reshape(side, side)
    return smoothed_tree(lattice, *grids, measured.variance)


def merged_edges(counts: Floats, price: float) -> Ints:
    """The edges of the runs with the least squared error plus ``price`` for each run.

    Examples
    --------
    >>> merged_edges(np.array([1.0, 2, 1, 3, 5, 1, 1]), price=2.5).tolist()
    [0, 3, 5, 7]
    """
    # Runs are tried from the end, so that each step reads a plain slice.
    least, lengths = np.zeros(len(counts) + 1), np.zeros(len(counts), np.int64)
    sizes = np.arange(1.0, _LONGEST_BUCKET + 1)
    for start in range(len(counts) - 1, -1, -1):
        gaps = counts[start : start + _LONGEST_BUCKET] - counts[start]
        costs = (gaps * gaps).cumsum() - gaps.cumsum() ** 2 / sizes[: len(gaps)]
        costs += least[start + 1 : start + 1 + len(gaps)]
        best = costs.argmin()
        least[start], lengths[start] = costs[best] + price, best + 1
    edges = [0]
    while edges[-1] < len(counts):
        edges.append(edges[-1] + lengths[edges[-1]])
    return np.array(edges)
