"""NoiseFirst: a noisy histogram, then merged where that lowers the error."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Floats, Ints
from geodp.inference.dense_errors import smoothed_tree
from geodp.linear.strategies import identity
from geodp.mechanisms.base import Hints
from geodp.mechanisms.buckets.hilbert import hilbert_order
from geodp.mechanisms.dense import DenseMechanism, share_left
from geodp.release.tree import Tree
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_product

_LONGEST_BUCKET = 512


@dataclass(frozen=True, kw_only=True)
class NoiseFirst(DenseMechanism):
    """Count every cell, then average runs of similar ones (Xu et al. 2012).

    The whole budget goes to the cells. Dynamic programming then finds the runs, of up to 512
    cells along a Hilbert curve, with the least squared error plus a price for each.

    Parameters
    ----------
    price
        The price of a run, in variances of one cell's noise. The paper's rule amounts to 2, which
        keeps much of the noise. If left out, the logarithm of the number of cells.
    """

    name = "noise-first"
    largest_side = 512
    points_per_cell = 1.5
    price: float | None = None

    def __post_init__(self) -> None:
        if self.price is not None:
            checks.number("price", self.price, 0, 1e6)

    def build_on(self, histogram: Histogram, hints: Hints) -> Tree:
        side, cells, order = histogram.side, identity(histogram.side), hilbert_order(histogram.side)
        noisy, variance = measure_product(histogram, cells, cells, share_left(histogram.queryable))
        price = max(math.log(side**2), 2) if self.price is None else self.price
        line, counts = noisy[order].astype(float), np.empty(side**2)
        edges = merged_edges(line, price * variance)
        counts[order] = np.repeat(
            np.add.reduceat(line, edges[:-1]) / np.diff(edges), np.diff(edges)
        )
        grids = counts.reshape(side, side), noisy.reshape(side, side).astype(float)
        return smoothed_tree(hints.lattice, *grids, variance)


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
