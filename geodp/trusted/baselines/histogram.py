"""The exact counts on a dense grid, for the primitives that ask about all of it at once."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Ints
from geodp.trusted.queryable import MapQueryable

MOST_POINTS = 1 << 42
"""Over four trillion. Up to this total, no sum in a primitive leaves 64 bits."""


class Histogram:
    """A queryable's counts on ``side`` x ``side`` equal squares, row 0 in the south.

    A point adds one to one square. Primitives that take a histogram charge every location.
    """

    def __init__(self, queryable: MapQueryable, side: int) -> None:
        if queryable.row_weight != 1:
            raise ValueError("Sums of weights in fixed point could leave 64 bits.")
        if side < 1 or queryable.lattice.side % side:
            raise ValueError("The grid must divide the lattice.")
        row, column = np.divmod(np.arange(side * side, dtype=np.int32), np.int32(side))
        squares = np.c_[column, row, column + 1, row + 1] * np.int32(queryable.lattice.side // side)
        self._queryable = queryable
        self._counts = queryable._exact.count(squares).reshape(side, side)

    @property
    def queryable(self) -> MapQueryable:
        return self._queryable

    @property
    def side(self) -> int:
        return len(self._counts)

    def _product(self, y: Ints, x: Ints) -> Ints:
        """``y @ counts @ x.T``, with the counts reshaped to fit. Zeros in y and x cost no time."""
        from scipy.sparse import csr_array

        counts = self._counts.reshape(y.shape[1], x.shape[1])
        return (csr_array(x) @ (csr_array(y) @ counts).T).T

    def _in_boxes(self, boxes: ArrayLike) -> Ints:
        """The count in each public box of squares, given as x0, y0, x1, y1."""
        x0, y0, x1, y1 = whole_numbers(boxes, self.side).T
        if np.any((x0 < 0) | (y0 < 0) | (x1 < x0) | (y1 < y0)):
            raise ValueError("Boxes must lie in the grid.")
        below = self._below
        return below[y1, x1] - below[y0, x1] - below[y1, x0] + below[y0, x0]

    @cached_property
    def _below(self) -> Ints:
        return np.pad(self._counts.cumsum(axis=0).cumsum(axis=1), (1, 0))

    def _along(self, order: ArrayLike) -> Ints:
        """The counts in a public order, which must name each square once."""
        order = whole_numbers(order, self._counts.size)
        if not np.array_equal(np.sort(order), np.arange(self._counts.size)):
            raise ValueError("The order must name each cell once.")
        return self._counts.ravel()[order]


def whole_numbers(values: ArrayLike, largest: int) -> Ints:
    """A private int64 copy of a mechanism's numbers, if none is larger in size than stated."""
    values = np.array(values).astype(np.int64, casting="safe", copy=False)
    if values.min(initial=0) < -largest or values.max(initial=0) > largest:
        raise ValueError(f"Numbers here must lie within ±{largest:,}.")
    return values
