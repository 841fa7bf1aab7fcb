"""Counting the points of a shard in any rectangles, by sweeping a line from west to east."""

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel
from geodp.domain.arrays import Ints, Rects
from geodp.domain.limits import MAX_DEPTH
from geodp.engine.spill import Block, loaded, mapped
from geodp.engine.tasks import TaskContext
from geodp.geometry.zorder import z_cell

_ROW_MASK = (1 << MAX_DEPTH) - 1
_FAN_BITS = 4
_CHUNK = 1 << 15


def order_by_column(depth: int, context: TaskContext, shard: Block) -> tuple[None, list[Block]]:
    """The shard's cells as sorted ``points``: column above row, with layers side by side.

    On a lattice with more rows than the shard has cells, a row is given by its place among the
    occupied ``rows``, which keeps the sweep's tree small.
    """
    keys = loaded(shard["keys"])
    points = np.empty(len(keys), np.int64)
    for start in range(0, len(keys), _CHUNK):
        chunk = keys[start : start + _CHUNK].astype(np.int64)
        column, row = z_cell(chunk & (4**depth - 1))
        points[start : start + _CHUNK] = (chunk >> 2 * depth << depth | column) << MAX_DEPTH | row
    block: Block = {}
    if len(keys) < 1 << depth:
        block["rows"], ranks = np.unique(points & _ROW_MASK, return_inverse=True)
        points = points & ~_ROW_MASK | ranks
    if "totals" in shard:
        order = np.argsort(points)
        points, block["weights"] = points[order], np.diff(loaded(shard["totals"]))[order]
    else:
        points.sort()
    context.advance(1)
    return None, [context.keep(block | {"points": points})]


def crossing_order(rects: Rects) -> Ints:
    """The order in which the line meets edges: 2i is rectangle i's west, and 2i + 1 its east."""
    edges = rects[:, ::2].ravel().astype(np.int64)
    return (np.sort(edges << 32 | np.arange(len(edges))) & 0xFFFFFFFF).astype(np.uint32)


def count_rects(depth: int, index: int, rects: Rects, order: Ints, block: Block) -> Ints:
    """The count in each rectangle of layer ``index``, from the result of ``order_by_column``."""
    rects, height = np.array(rects, np.int32, order="C"), 1 << depth
    if "rows" in block:
        rows = mapped(block["rows"])
        rects[:, 1::2], height = np.searchsorted(rows, rects[:, 1::2]), len(rows)
    points = mapped(block["points"])
    weights = mapped(block.get("weights", np.empty(0, np.int64)))
    first = np.searchsorted(points, ((index << depth) + int(rects[:, 0].min())) << MAX_DEPTH)
    tiers = range(0, height.bit_length(), _FAN_BITS)
    starts = np.cumsum([0, *((height >> shift) + 1 for shift in tiers)])
    tree, counts = np.zeros(starts[-1], np.int64), np.zeros(len(rects), np.int64)
    _sweep(points, weights, first, index << depth, rects, mapped(order), tree, starts[:-1], counts)
    return counts


@Kernel
def _sweep(
    points: Ints,
    weights: Ints,
    at: int,
    shift: int,
    rects: Rects,
    order: Ints,
    tree: Ints,
    starts: Ints,
    counts: Ints,
) -> None:
    """A rectangle holds what lies in its rows west of its east edge, less that of its west edge.

    ``tree`` counts the points passed so far by row, then by 16 rows, by 256, and so on; each of
    those tiers begins at an entry of ``starts``.
    """
    within = (1 << _FAN_BITS) - 1
    for edge in order:
        rect, east = edge >> 1, edge & 1
        line = (shift + rects[rect, 2 * east]) << MAX_DEPTH
        while at < len(points) and points[uint64(at)] < line:
            row = points[uint64(at)] & _ROW_MASK
            weight = weights[uint64(at)] if len(weights) else 1
            for start in starts:
                tree[uint64(start + row)] += weight
                row >>= _FAN_BITS
            at += 1
        low, high, found = np.int64(rects[rect, 1]), np.int64(rects[rect, 3]), 0
        for start in starts:
            if low >= high:
                break
            middle = min((low + within) & ~within, high)
            for row in range(low, middle):
                found += tree[uint64(start + row)]
            for row in range(max(high & ~within, middle), high):
                found += tree[uint64(start + row)]
            low, high = (low + within) >> _FAN_BITS, high >> _FAN_BITS
        counts[rect] += found if east else -found
