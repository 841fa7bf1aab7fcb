"""The bounded table: exact entries, which know how far one privacy unit can move them.

Entries are integers. A row of weight w (1, unless its person was scaled down) adds w to the count
under its key. If a value is summed, let u be its position in the public range, from 0 to 1. The
row's weight is then split into a *low* part w (1 - u) and a *high* part w u, and those two are what
gets noise. Splitting keeps the L1 norm and can only lower the L2 norm, so count and sum together
cost what the count alone would, and each has half the variance that dividing the budget gives.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.contribution import ContributionBound
from geodp.engine.counter import KeyCounter
from geodp.engine.shuffle import NO_COLUMN
from geodp.engine.spill import Block
from geodp.engine.tally import Tally, add_up, build_tally, key_runs
from geodp.engine.tasks import Done, Runner, TaskContext
from geodp.geometry.zorder import z_key
from geodp.trusted.scope import Scope

_FRACTION_BITS = 20
ONE = 1 << _FRACTION_BITS
"""The number 1 in fixed point, for weights and for positions in a value's range."""


def fixed_point_values(values: Floats | None, limits: tuple[float, float] | None) -> Ints:
    """The position of each value in the range, from 0 to ``ONE``; 0 for NaN."""
    if values is None or limits is None:
        return NO_COLUMN
    low, high = limits
    positions = (np.fmin(np.fmax(values, low), high) - low) * (ONE / (high - low))
    return np.rint(positions).astype(np.int64).clip(0, ONE)


class TableWriter:
    """One task's additions to a table: counts and, in layers after those, high parts."""

    def __init__(self, scope: Scope, context: TaskContext) -> None:
        self._counter = KeyCounter(scope.space, context)
        self._high_keys = scope.axes.slice_count * scope.space.places

    def add_rows(self, keys: Ints, values: Ints, copies: Ints | None = None) -> None:
        """Whole rows, each of which may stand for several. ``values`` may be ``NO_COLUMN``."""
        if len(values):
            copies = np.ones_like(keys) if copies is None else copies
            self._counter.add(keys + self._high_keys, copies * values)
        self._counter.add(keys, copies)

    def add_weighted(self, keys: Ints, values: Ints, weights: Ints) -> None:
        """Rows with weights from 0 to ``ONE``. The high part, rounded, is at most the weight."""
        if len(values):
            self._counter.add(keys + self._high_keys, weights * values + ONE // 2 >> _FRACTION_BITS)
        self._counter.add(keys, weights)

    def finish(self) -> list[Block]:
        return self._counter.finish()


class BoundedTable:
    """The blocks that ``TableWriter`` left under one bound. Only a census makes one.

    Attributes
    ----------
    row_weight
        What one whole row adds to a count: 1, or ``ONE`` if people were scaled down.
    """

    def __init__(
        self, runner: Runner, written: list[Done], scope: Scope, bound: ContributionBound
    ) -> None:
        self.axes, self._bound, self._space = scope.axes, bound, scope.space
        self.limit = bound.limit
        self.row_weight = 1 if bound.sampled else ONE
        self.valued = scope.measure.value_range is not None
        if scope.axes.zones is None:
            self._tally = build_tally(runner, written, scope.space)
        else:
            self._entries = add_up(runner, written, scope.space)

    def sensitivity(self, gaussian: bool) -> Fraction:
        """How far one unit can move the counts: in L2 for Gaussian noise, else in L1."""
        if self._bound.norm.order == 2 and not gaussian:
            raise ValueError("A bound in L2 needs Gaussian noise.")
        return Fraction(self._bound.limit) * self.row_weight

    @property
    def part_weight(self) -> int:
        """The units of a low or high part in one unit of a count."""
        return ONE // self.row_weight

    def entries(self) -> Ints:
        """A table on zones by part, slice and place: its counts, or its low and high parts."""
        entries = self._entries.reshape(-1, self.axes.slice_count, *self.axes.place_shape)
        return self._parts(*entries) if self.valued else entries

    def by_slice(self) -> Ints:
        """The count in each slice."""
        slices = self.axes.slice_count
        if self.axes.zones is None:
            return self.view(range(slices)).count_by_slice(self.axes.lattice.whole)[0]
        return self._entries.reshape(-1, self._space.places)[:slices].sum(axis=1)

    def by_cell(self, cells: Rects) -> Ints:
        """The count in each of some disjoint squares of the lattice's quadtree."""
        runs = key_runs(cells)
        if runs is None or np.any(np.diff(runs[np.argsort(runs[:, 0])].ravel()) < 0):
            raise ValueError("Cells must be disjoint squares of a quadtree.")
        return self.view(range(self.axes.slice_count)).count(cells)

    def view(self, slices: range) -> "MapView":
        """Some slices of a table on the lattice."""
        return MapView(self, slices)

    def _parts(self, counts: Ints, high: Ints) -> Ints:
        return np.array([counts * self.part_weight - high, high])


@dataclass(frozen=True, repr=False)
class MapView:
    """Exact sums over rectangles, in a run of slices."""

    table: BoundedTable
    slices: range

    @property
    def lattice(self) -> Lattice:
        return self.table.axes.lattice

    @property
    def row_weight(self) -> int:
        return self.table.row_weight

    def count(self, rects: Rects) -> Ints:
        """The count in each rectangle, over all these slices."""
        return self._pooled_counts(self._checked(rects))

    def count_by_slice(self, rects: Rects) -> Ints:
        """Shape (rectangles, slices)."""
        return self.table._tally.count(self._checked(rects), self.slices)

    def parts_by_slice(self, rects: Rects) -> Ints:
        """The low and high parts, with shape (2, rectangles, slices)."""
        after = self.table.axes.slice_count
        layers = range(self.slices.start + after, self.slices.stop + after)
        return self.table._parts(self.count_by_slice(rects), self.table._tally.count(rects, layers))

    @cached_property
    def _pooled_counts(self) -> Callable[[Rects], Ints]:
        tally: Tally = self.table._tally
        layers = self.slices
        if len(layers) > 1:
            tally, layers = tally.pooled(layers), range(1)
        return lambda rects: tally.count(rects, layers)[:, 0]

    def _checked(self, rects: Rects) -> Rects:
        """A norm over the cells of a grid says nothing about a sum across their edges."""
        norm = self.table._bound.norm
        if not (norm.level or norm.starts):
            return rects
        corners = np.array([rects[:, :2], rects[:, 2:] - 1], np.int64)
        if norm.starts:  # No key in a rectangle is outside those of these two corners.
            cells = np.searchsorted(norm.starts, z_key(corners[..., 0], corners[..., 1]), "right")
        else:
            cells = corners >> max(self.lattice.depth - norm.level, 0)
        if np.any(cells[0] != cells[1]):
            raise ValueError("A rectangle is wider than the cells in which people are bounded.")
        return rects
