"""Building an :class:`~geodp.release.queries.index.Index`, one level of blocks at a time.

A level's *pieces* are the leaves that hold mass, clipped to each block that they meet. Their
edges are given as positions in the level's lines.
"""

from collections.abc import Sequence

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints
from geodp.release.overlay import areas_of
from geodp.release.queries.index import (
    CHILDREN,
    FULL_TABLE,
    GUIDE_STEPS,
    LINES,
    SHIFT,
    SPANS,
    TABLE,
    Index,
)
from geodp.release.tree import Tree

_FULL_TABLE_ENTRIES, _KEPT_LINES, _MOST_ENTRIES = 16, 2, 64
"""Table entries per piece: in a block that keeps its whole table, in one that does not, in all."""
_BLOCK_PIECES = 128
"""The fewest pieces, on average, that a child block is made for."""


def build_index(trees: Sequence[Tree]) -> Index | None:
    """Index the sum of trees, unless they are empty, or so irregular that it would be too large."""
    pieces, densities, lines = _filled_leaves(trees)
    if not len(pieces):
        return None
    starts, most = np.array([0, len(pieces)]), min(_MOST_ENTRIES * len(pieces) + 2**20, 2**31)
    levels, ends = [], np.zeros(3, np.int64)
    while len(pieces):
        blocks, kept = np.zeros((len(starts) - 1, 8), np.int64), np.empty(pieces.size, np.int32)
        lines = kept[: _rank(pieces, starts, lines, blocks, kept)].copy()
        entries, children = _plan(blocks, np.diff(starts), len(trees))
        if ends[2] + entries > most:
            return None
        tables, places = np.zeros(entries), np.zeros(children + 2, np.int64)
        level = (pieces, densities, starts, lines, blocks)
        _distribute(*level, tables, places[2:], pieces[:0], densities[:0])
        if (size := np.cumsum(places, out=places)[-1]) > most // 8:
            return None
        pieces, densities, starts = np.empty((size, 4), np.int32), np.empty(size), places[:-1]
        _distribute(*level, tables[:0], places[1:], pieces, densities)
        ends[0] += len(blocks)
        blocks[:, [CHILDREN, LINES, LINES + 1, TABLE]] += ends[[0, 1, 1, 2]]
        ends[1:] += len(lines), entries
        levels.append((blocks.astype(np.int32), lines, tables))
    blocks, lines, tables = map(np.concatenate, zip(*levels, strict=True))
    side = float(trees[0].rects[0, 2])
    steps = np.arange(GUIDE_STEPS + 2) * (side / GUIDE_STEPS)
    guide = [
        first + np.searchsorted(lines[first + 1 : first + spans], steps, "right")
        for first, spans in blocks[0, : SPANS + 2].reshape(2, 2).T
    ]
    return Index(blocks, lines, tables, np.array(guide, np.int32), side)


def _filled_leaves(trees: Sequence[Tree]) -> tuple[Ints, Floats, Ints]:
    filled = [(tree, np.flatnonzero(tree.shape.is_leaf & (tree.counts != 0))) for tree in trees]
    rects = np.concatenate([tree.rects.take(leaves, axis=0) for tree, leaves in filled])
    counts = np.concatenate([tree.counts[leaves] for tree, leaves in filled])
    used = np.zeros(trees[0].rects[0, 2] + 1, bool)
    used[rects] = True
    lines, positions = np.flatnonzero(used).astype(np.int32), np.empty(len(used), np.int32)
    positions[lines] = np.arange(len(lines))
    return positions[rects], counts / areas_of(rects), lines


def _plan(blocks: Ints, sizes: Ints, layers: int) -> tuple[int, int]:
    """Choose the shifts of a level and lay it out. Return its table entries and its children."""
    spans = blocks[:, SPANS : SPANS + 2]
    whole = np.prod(spans + 1, axis=1) <= _FULL_TABLE_ENTRIES * (sizes + 4)
    affordable = _KEPT_LINES * sizes / np.maximum(spans.sum(axis=1), 1)
    parts = np.maximum(np.minimum(affordable, np.sqrt(sizes / (_BLOCK_PIECES * layers))), 3)
    shifts = np.rint(np.log2(np.maximum(spans / parts[:, None], 1))).astype(np.int64)
    shifts[whole] = 0, FULL_TABLE
    columns, rows = (-(-spans >> shifts)).T
    entries = (columns + 1) * (spans[:, 1] + 1) + (rows + 1) * (spans[:, 0] + 1) * ~whole
    children = columns * rows * ~whole
    blocks[:, SHIFT : SHIFT + 2] = shifts
    blocks[:, TABLE] = np.cumsum(entries) - entries
    blocks[:, CHILDREN] = np.cumsum(children) - children
    return int(entries.sum()), int(children.sum())


@Kernel
def _rank(pieces: Ints, starts: Ints, lines: Ints, blocks: Ints, kept: Ints) -> int:
    """Keep for each block the lines that its pieces use, and renumber their edges by those."""
    positions, size = np.zeros(len(lines), np.int32), 0
    for block in range(len(blocks)):
        for axis in range(2 if starts[block] < starts[block + 1] else 0):
            first, last = len(lines), 0
            for piece in range(starts[block], starts[block + 1]):
                low, high = pieces[piece, axis], pieces[piece, axis + 2]
                positions[low] = positions[high] = -1
                first, last = min(first, low), max(last, high)
            blocks[block, LINES + axis] = size
            for line in range(first, last + 1):
                if positions[line] < 0:
                    positions[line], kept[size] = size, lines[line]
                    size += 1
            blocks[block, SPANS + axis] = size - 1 - blocks[block, LINES + axis]
            for piece in range(starts[block], starts[block + 1]):
                for edge in (axis, axis + 2):
                    pieces[piece, edge] = positions[pieces[piece, edge]]
    return size


@Kernel
def _distribute(
    pieces: Ints,
    densities: Floats,
    starts: Ints,
    lines: Ints,
    blocks: Ints,
    tables: Floats,
    places: Ints,
    passed: Ints,
    passed_densities: Floats,
) -> None:
    """Cut pieces along the kept lines: once to fill tables and count, then to fill children."""
    for block in range(len(blocks)):
        x, y = blocks[block, LINES], blocks[block, LINES + 1]
        width, height = blocks[block, SPANS], blocks[block, SPANS + 1]
        x_shift, y_shift = blocks[block, SHIFT], blocks[block, SHIFT + 1]
        if y_shift == FULL_TABLE and not len(tables):
            continue
        columns, rows = -(-width >> x_shift), -(-height >> y_shift)
        by_column = blocks[block, TABLE]
        by_row = by_column + (columns + 1) * (height + 1)
        for piece in range(starts[block], starts[block + 1]):
            x0, y0 = pieces[piece, 0] - x, pieces[piece, 1] - y
            x1, y1 = pieces[piece, 2] - x, pieces[piece, 3] - y
            for column in range(x0 >> x_shift, -(-x1 >> x_shift)):
                left, right = x + max(x0, column << x_shift), x + min(x1, (column + 1) << x_shift)
                if len(tables):
                    strip = densities[piece] * (lines[right] - lines[left])
                    _add(tables, by_column + (column + 1) * (height + 1), lines, y, y0, y1, strip)
                for row in range(y0 >> y_shift, -(-y1 >> y_shift) if y_shift != FULL_TABLE else 0):
                    low, high = y + max(y0, row << y_shift), y + min(y1, (row + 1) << y_shift)
                    child = blocks[block, CHILDREN] + column * rows + row
                    place, places[child] = places[child], places[child] + 1
                    if len(tables):
                        strip, entry = densities[piece] * (lines[high] - lines[low]), by_row
                        _add(
                            tables,
                            entry + (row + 1) * (width + 1),
                            lines,
                            x,
                            left - x,
                            right - x,
                            strip,
                        )
                    else:
                        passed[place, 0], passed[place, 1] = left, low
                        passed[place, 2], passed[place, 3] = right, high
                        passed_densities[place] = densities[piece]
        if len(tables):
            _accumulate(tables, by_column, columns, height + 1)
            _accumulate(tables, by_row, rows if y_shift != FULL_TABLE else 0, width + 1)


@jitable
def _add(
    tables: Floats, entry: int, lines: Ints, line: int, first: int, stop: int, density: float
) -> None:
    for span in range(first, stop):
        length = lines[np.uint64(line + span + 1)] - lines[np.uint64(line + span)]
        tables[np.uint64(entry + span + 1)] += density * length


@jitable
def _accumulate(tables: Floats, first: int, strips: int, length: int) -> None:
    """Turn masses into a summed-area table, whose first strip is zeros."""
    for start in range(first + length, first + (strips + 1) * length, length):
        running = 0.0
        for entry in range(start, start + length):
            running += tables[np.uint64(entry)]
            tables[np.uint64(entry)] = running + tables[np.uint64(entry - length)]
