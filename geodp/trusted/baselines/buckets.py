"""Private ways to cut a line of cells into buckets of nearly even counts."""

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Ints
from geodp.trusted.baselines.histogram import MOST_POINTS, Histogram, whole_numbers

# With these, no sum below leaves 64 bits.
_MOST_BLOCK_CELLS, _LARGEST_PRICE = 1 << 20, 1 << 40
_MOST_EDGE_CELLS, _LARGEST_CAP = 1 << 12, 1 << 18
_NEVER = 1 << 61

DEVIATION_RANGE = 8
"""The most by which one point changes two buckets' deviations differently."""


def even_blocks(
    histogram: Histogram, order: ArrayLike, bucket_price: int, block_price: int, share: int
) -> Ints:
    """For each cell along the line, the length of its bucket.

    The line is cut into blocks: halves, quarters and so on. A block is one bucket, or is cut into
    equal ones of a power of four cells. The cheapest such plan is taken, after noise on the cost
    of each way to treat each block. That cost is the public prices plus the buckets' deviations:
    the least, over all c, of 7 for each point that a cell has above c and 1 for each it lacks.

    One point changes only the blocks that hold it, a path in the tree, and one bucket in each.
    For every c it changes that bucket's sum by -1 to 7, and so also the least sum. The changes
    differ by at most 8, and the scale 8/ε costs ε.
    """
    queryable, counts = histogram.queryable, histogram._along(order)
    if len(counts) > _MOST_BLOCK_CELLS:
        raise ValueError("There are too many cells.")
    capped = [min(price, _LARGEST_PRICE) for price in (bucket_price, block_price)]
    prices = whole_numbers(capped, _LARGEST_PRICE)
    queryable._meter.charge_everywhere(share)
    scale = DEVIATION_RANGE / queryable.calibration.pure_epsilon(share)
    if 64 * scale > _LARGEST_PRICE:  # Sums of such noise could overflow, and would tell nothing.
        return np.full(len(counts), len(counts))
    sizes = len(counts) >> np.arange(len(counts).bit_length())
    buckets = {size: _deviations(counts.reshape(-1, size)) + prices[0] for size in sizes}
    blocks, options = sizes[sizes >= min(64, len(counts) // 16)], sizes[::-2]
    costs = np.full((2 ** len(blocks) - 1, len(options)), _NEVER)
    for level, block in enumerate(blocks):
        for option, size in enumerate(np.minimum(options[options < 4 * block], block)):
            sums = buckets[size].reshape(1 << level, -1).sum(axis=1)
            costs[(1 << level) - 1 : (2 << level) - 1, option] = sums + prices[1]
    chosen, lengths = queryable._noise.cheapest(costs, scale), np.zeros(len(counts), np.int64)
    for level, block in enumerate(blocks):
        picks = chosen[(1 << level) - 1 : (2 << level) - 1]
        lengths += np.repeat(np.minimum(options[picks], block) * (picks >= 0), block)
    return lengths


def _deviations(buckets: Ints) -> Ints:
    """The best c is the count with seven eighths of the cells below it."""
    rank = buckets.shape[1] * 7 // 8
    gaps = buckets - np.partition(buckets, rank, axis=1)[:, rank, None]
    return np.maximum(7 * gaps, -gaps).sum(axis=1)


def even_edges(histogram: Histogram, order: ArrayLike, buckets: int, cap: int, share: int) -> Ints:
    """The edges of that many buckets, from 0 to the number of cells. Each inner one costs a share.

    Counts are first cut off at the public ``cap``, and counted in larger units if that is huge;
    call the highest result F. A point moves one of them by at most 1, and so the squared error of
    one bucket of any binning, rounded up, by at most 2F + 1. Edges are drawn from the last to the
    first. Each scores minus the least total error that it allows, a minimum over binnings, which
    moves no further. So the rate ε / (2 (2F + 1)) costs ε.
    """
    queryable, counts = histogram.queryable, histogram._along(order)
    cap = int(whole_numbers(cap, MOST_POINTS))
    if not (1 <= buckets <= len(counts) <= _MOST_EDGE_CELLS and cap >= 1):
        raise ValueError("There must be few cells, no more buckets than cells, and a positive cap.")
    unit = -(-cap // _LARGEST_CAP)
    errors = _squared_errors(np.minimum(counts, cap) // unit)
    least = [errors[:, 0]]  # Entry j, i: the least error of the first i cells in j + 1 buckets.
    for _ in range(buckets - 2):
        least.append(np.minimum((least[-1] + errors).min(axis=1), _NEVER))
    edges = [len(counts)]
    for before in range(buckets - 1, 0, -1):
        queryable._meter.charge_everywhere(share)
        rate = queryable.calibration.pure_epsilon(share) / (2 * (2 * (cap // unit) + 1))
        costs = (least[before - 1] + errors[edges[-1]])[before : edges[-1]]
        edges.append(before + queryable._noise.choose(-costs, rate))
    return np.array([0, *reversed(edges)])


def _squared_errors(counts: Ints) -> Ints:
    """Entry stop, start: the squared deviation of those cells from their mean, rounded up."""
    sums, squares = (np.r_[0, np.cumsum(counts**power)] for power in (1, 2))
    errors = np.full((len(sums), len(sums)), _NEVER)
    for stop in range(1, len(sums)):
        flat = (sums[stop] - sums[:stop]) ** 2 // np.arange(stop, 0, -1)
        errors[stop, :stop] = squares[stop] - squares[:stop] - flat
    return errors
