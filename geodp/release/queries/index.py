"""Box counts in a time that does not depend on the box: four look-ups of the mass south-west.

A summed-area table over every line on which a cell starts or ends would be exact, but far too
large. So a *block* keeps only every 2^shift-th column and row of its own table. These cut it into
smaller blocks, each with far fewer lines, and so on until a block's whole table is small. The
mass south-west of a point is what a kept column and a kept row give, plus the same question
asked of the block between them. Between lines the density is constant, so interpolation is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints

LINES, SPANS, SHIFT, TABLE, CHILDREN = 0, 2, 4, 6, 7
"""The fields of a block: for x and y its first line, the spans between its lines and its shift;
then its first table entry and its first child."""

FULL_TABLE = 31
"""Stored as the y shift to mark a block that keeps its whole table, and so has no children."""

GUIDE_STEPS = 1 << 16


class Index(NamedTuple):
    """Flat arrays for compiled code, made by :func:`~geodp.release.queries.indexing.build_index`.

    Attributes
    ----------
    blocks
        One row each, the root first. A block's children are consecutive, column by column.
    tables
        For each block its kept columns and then its kept rows.
    guide
        For x and y, the root's span at even steps across the lattice, which shortens the search.
    """

    blocks: Ints
    lines: Ints
    tables: Floats
    guide: Ints
    side: float

    def counts(self, boxes: Floats) -> Floats:
        """The counts of boxes in lattice coordinates."""
        wraps = np.flatnonzero(boxes[:, 0] > boxes[:, 2])
        counts = np.empty(len(boxes))
        _counts(*self, boxes, counts)
        if len(wraps):
            # Reversed sides give minus the gap between them, which the whole band makes up.
            counts[wraps] += self.counts(boxes[wraps] * (0, 1, 0, 1) + (0, 0, self.side, 0))
        return counts


@jitable
def _span_at(lines: Ints, first: Any, spans: int, at: float) -> int:
    """The position of the last line at or before ``at``, among ``spans`` from ``first`` on."""
    while spans > 1:
        half = spans >> 1
        first += half * (lines[np.uint64(first + half)] <= at)
        spans -= half
    return first


@jitable
def _between(tables: Floats, entry: int, fraction: float) -> float:
    low = tables[np.uint64(entry)]
    return low + fraction * (tables[np.uint64(entry + 1)] - low)


@jitable
def _fraction(lines: Ints, line: int, at: float) -> float:
    low = lines[np.uint64(line)]
    return min(max((at - low) / (lines[np.uint64(line + 1)] - low), 0.0), 1.0)


@Kernel
def _counts(
    blocks: Ints, lines: Ints, tables: Floats, guide: Ints, side: float, boxes: Floats, out: Floats
) -> None:
    # Corners go down a level together, so that the processor overlaps their trips to memory.
    batch = 64
    at, masses = np.empty((4 * batch, 2)), np.empty(4 * batch)
    state = np.empty((4 * batch, 4), np.int64)  # The corner, its block, and its lines there.
    for start in range(0, len(boxes), batch):
        size = open_ = 4 * min(batch, len(boxes) - start)
        for corner in range(0, size, 4):
            for edge in range(4):
                axis, value = edge & 1, boxes[start + (corner >> 2), edge]
                step = int(value * (GUIDE_STEPS / side))
                first = guide[axis, step]
                line = _span_at(lines, np.int64(first), guide[axis, step + 1] - first + 1, value)
                one = corner + ((edge >> 1) << axis)
                at[one, axis] = at[one + 2 - axis, axis] = value
                state[one, 2 + axis] = state[one + 2 - axis, 2 + axis] = line
        for corner in range(size):
            state[corner, 0], state[corner, 1], masses[corner] = corner, 0, 0.0
        while open_:
            deeper = 0
            for slot in range(open_):
                corner, block = state[slot, 0], state[slot, 1]
                across = _fraction(lines, state[slot, 2], at[corner, 0])
                up = _fraction(lines, state[slot, 3], at[corner, 1])
                x, y = (
                    state[slot, 2] - blocks[block, LINES],
                    state[slot, 3] - blocks[block, LINES + 1],
                )
                width, height = blocks[block, SPANS], blocks[block, SPANS + 1]
                x_shift, y_shift = blocks[block, SHIFT], blocks[block, SHIFT + 1]
                column = blocks[block, TABLE] + (x >> x_shift) * (height + 1)
                west = _between(tables, column + y, up)
                if y_shift == FULL_TABLE:
                    east = _between(tables, column + height + 1 + y, up)
                    masses[corner] += west + across * (east - west)
                    continue
                columns, rows = -(-width >> x_shift), -(-height >> y_shift)
                row = (columns + 1) * (height + 1) + (y >> y_shift) * (width + 1)
                south = _between(tables, blocks[block, TABLE] + row + x, across)
                masses[corner] += west + south - tables[column + (y >> y_shift << y_shift)]
                child = blocks[block, CHILDREN] + (x >> x_shift) * rows + (y >> y_shift)
                state[deeper, 0], state[deeper, 1] = corner, child
                deeper += 1
            open_ = 0
            for slot in range(deeper):
                state[open_, 0], state[open_, 1] = state[slot, 0], state[slot, 1]
                open_ += blocks[state[slot, 1], SPANS] > 0
            for slot in range(open_):
                corner, block = state[slot, 0], state[slot, 1]
                for axis in range(2):
                    first, spans = blocks[block, LINES + axis], blocks[block, SPANS + axis]
                    state[slot, 2 + axis] = _span_at(
                        lines, np.int64(first), spans, at[corner, axis]
                    )
        for corner in range(0, size, 4):
            north, south = (
                masses[corner + 3] - masses[corner + 2],
                masses[corner + 1] - masses[corner],
            )
            out[start + (corner >> 2)] = north - south
