"""A tree of rectangles whose leaves always tile the lattice."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Bools, Ints, Rects

MAX_CHILDREN = 16

# Each quarter's sides, as positions in: west, south, east, north, middle x, middle y.
_QUARTER_SIDES = np.array([0, 1, 4, 5, 4, 1, 2, 5, 0, 5, 4, 3, 4, 5, 2, 3])


class Pieces(NamedTuple):
    """The leaves that a split gave, in no particular order.

    ``owner`` is the position, among the cells that were split, of the one each piece is in;
    ``column`` and ``row`` place the piece within it.
    """

    cells: Ints
    owner: Ints
    column: Ints
    row: Ints


class Partition:
    """Nodes are numbered from the root, 0. Siblings are consecutive and follow their parent.

    The arrays are read-only, and grow as leaves are split.

    Examples
    --------
    >>> partition = Partition(np.array([[0, 0, 8, 8]], np.int32))
    >>> halves = partition.split([0], 2, 1).cells
    >>> partition.rects[halves].tolist()
    [[0, 0, 4, 8], [4, 0, 8, 8]]
    """

    def __init__(self, rects: Rects, parents: Ints | None = None) -> None:
        self.rects, self.parents = np.empty((0, 4), np.int32), np.empty(0, np.int32)
        self.is_leaf: Bools = np.empty(0, bool)
        self._append([rects], [np.array([-1]) if parents is None else parents])

    def leaves(self, cells: ArrayLike) -> Ints:
        """Return ``cells`` as an array, if they are distinct leaves, and so disjoint."""
        cells = np.asarray(cells).astype(np.intp, casting="safe").reshape(-1)
        chosen = np.zeros(len(self.rects), bool)
        chosen[cells] = True
        if cells.min(initial=0) < 0 or np.count_nonzero(chosen & self.is_leaf) != len(cells):
            raise ValueError("Cells must be distinct leaves of the partition.")
        return cells

    def split(self, cells: ArrayLike, columns: ArrayLike, rows: ArrayLike) -> Pieces:
        """Cut each leaf into a grid, as evenly as the lattice allows and no finer than it.

        A cell cut 1 x 1 is returned itself. A grid wider than four is reached through nodes in
        between, so that queries never meet more than ``MAX_CHILDREN`` siblings.
        """
        cells = self.leaves(cells)
        outer = self.rects.take(cells, axis=0)
        in_four = all(isinstance(parts, int) and parts == 2 for parts in (columns, rows))
        if in_four and np.all(outer[:, 2:] - outer[:, :2] > 1):
            return self._quarter(cells, outer)
        outer = outer.astype(np.int64)
        wanted = np.stack([np.broadcast_to(n, len(cells)) for n in (columns, rows)], axis=1)
        shapes = np.clip(wanted, 1, outer[:, 2:] - outer[:, :2]).astype(np.int64)
        # A block is a range of its owner's grid, held like a rectangle.
        blocks, owner = np.c_[np.zeros_like(shapes), shapes].astype(np.int32), np.arange(len(cells))
        found, rects, parents, size = [], [], [], len(self.rects)
        while True:
            single = (blocks[:, 2] - blocks[:, 0] == 1) & (blocks[:, 3] - blocks[:, 1] == 1)
            pieces = Pieces(cells, owner, blocks[:, 0], blocks[:, 1])
            if single.all():
                found.append(pieces)
                break
            if single.any():
                found.append(Pieces(*(values[single] for values in pieces)))
                cells, owner, blocks = cells[~single], owner[~single], blocks[~single]
            lines = [_grid_lines(blocks[:, axis], blocks[:, axis + 2]) for axis in (0, 1)]
            edges = [
                _spaced(outer[owner, axis], outer[owner, axis + 2], shapes[owner, axis], at)
                for axis, at in enumerate(lines)
            ]
            blocks, children = _grid_cells(*lines)
            rects.append(_grid_cells(*edges)[0])
            parents.append(cells.astype(np.int32).repeat(children))
            cells, owner = np.arange(size, size + len(blocks)), owner.repeat(children)
            size += len(blocks)
        self._append(rects, parents)
        if len(found) == 1:
            return found[0]
        return Pieces(*(np.concatenate(values) for values in zip(*found, strict=True)))

    def cut(self, cells: ArrayLike, axis: int, lines: Ints) -> Pieces:
        """Cut each leaf in two at a lattice line that passes through it; axis 0 is x."""
        cells = self.leaves(cells)
        halves = np.repeat(self.rects[cells], 2, axis=0)
        halves[0::2, axis + 2] = halves[1::2, axis] = lines
        if axis not in (0, 1) or np.any(halves[:, axis] >= halves[:, axis + 2]):
            raise ValueError("A cut must pass through its cell.")
        owner, side = np.divmod(np.arange(len(halves)), 2)
        children = len(self.rects) + np.arange(len(halves))
        self._append([halves], [cells[owner]])
        return Pieces(children, owner, side * (axis == 0), side * (axis == 1))

    def _quarter(self, cells: Ints, outer: Rects) -> Pieces:
        """The commonest split, done quickly. Families follow the order of ``cells``, in Z-order."""
        lines = np.c_[outer, (outer[:, :2] + outer[:, 2:]) >> 1]
        first, numbers = len(self.rects), np.arange(4 * len(cells))
        self._append([lines.take(_QUARTER_SIDES, axis=1).reshape(-1, 4)], [cells.repeat(4)])
        return Pieces(first + numbers, numbers >> 2, numbers & 1, numbers >> 1 & 1)

    def _append(self, rects: list[Rects], parents: list[Ints]) -> None:
        old = len(self.rects)
        self.rects = np.concatenate([self.rects, *rects], dtype=np.int32)
        self.parents = np.concatenate([self.parents, *parents], dtype=np.int32)
        self.is_leaf = np.r_[self.is_leaf, np.ones(len(self.rects) - old, bool)]
        self.is_leaf[self.parents[max(old, 1) :]] = False
        for values in (self.rects, self.parents, self.is_leaf):
            values.flags.writeable = False


def _grid_lines(start: Ints, stop: Ints) -> Ints:
    """Cut each range into at most four, in steps of a power of four. Spare lines repeat stop."""
    length = (stop - start).astype(np.int64)
    step = 1 << 2 * (np.maximum(np.frexp(length - 1)[1] - 1, 0).astype(np.int64) // 2)
    parts = (-(-length // step)).max()
    return np.minimum(start[:, None] + step[:, None] * np.arange(parts + 1), stop[:, None])


def _spaced(low: Ints, high: Ints, parts: Ints, lines: Ints) -> Ints:
    """Where the numbered lines fall when each range is cut into even parts."""
    return low[:, None] + np.floor_divide(lines * (high - low)[:, None], parts[:, None])


def _grid_cells(xs: Ints, ys: Ints) -> tuple[Rects, Ints]:
    """The cells between each grid's lines, row by row, and the number of cells in each grid."""
    row, column = np.indices((ys.shape[1] - 1, xs.shape[1] - 1)).reshape(2, -1)
    sides = np.c_[column, xs.shape[1] + row, column + 1, xs.shape[1] + row + 1]
    cells = np.concatenate([xs, ys], axis=1, dtype=np.int32).take(sides.ravel(), axis=1)
    cells, wide, tall = cells.reshape(-1, 4), np.diff(xs) > 0, np.diff(ys) > 0
    if wide.all() and tall.all():
        return cells, np.full(len(xs), len(sides))
    real = wide.take(column, axis=1) & tall.take(row, axis=1)
    return cells.compress(real.ravel(), axis=0), real.sum(axis=1)
