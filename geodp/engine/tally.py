"""The exact count in any rectangles of the lattice.

A small lattice has a summed-area table. A large one has *shards*: sorted runs of Z-order keys,
each holding some of the points from anywhere on the map. A count is the sum of the shards' own,
so they need no shuffle, and no crowded spot can overload one of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints, Rects
from geodp.engine.rectangle_counts import count_rects, crossing_order, order_by_column
from geodp.engine.spill import Block, loaded, mapped
from geodp.engine.tasks import Done, Runner, Task, TaskContext, even_groups
from geodp.geometry.zorder import z_key
from geodp.trusted.exact import Tally
from geodp.trusted.scope import Scope

SHARD_BYTES = 1 << 28
SMALLEST_SHARD = 1 << 22
RECTS_AT_ONCE = 1 << 21

_CACHED_RECTS = 1 << 15


def build_tallies(runner: Runner, counted: list[Done], scope: Scope) -> list[Tally]:
    """One tally for each slice, from tasks that each left the blocks of a ``CellCounter``."""
    groups = _group_blocks(runner, counted, scope)
    if scope.dense:
        grid = runner.total([Task(partial(_add_up, scope.key_count), n) for n in groups or [[]]])
        side = scope.lattice.side
        return [DenseTally(counts) for counts in grid.reshape(-1, side, side)]
    done = runner.map([Task(_sort_shard, needs) for needs in groups], "Sorting")
    shards = Shards(runner, done, scope.lattice.depth)
    return [SparseTally(shards, index) for index in range(scope.slice_count)]


class DenseTally:
    """A summed-area table of counts given by row and column."""

    def __init__(self, counts: Ints) -> None:
        self._table = np.zeros((len(counts) + 1,) * 2, np.int64)
        np.cumsum(counts, axis=1, out=self._table[1:, 1:])
        for below, row in zip(self._table[:-1], self._table[1:], strict=True):
            row += below

    def count(self, rects: Rects) -> Ints:
        return _in_chunks(self._count, rects, _CACHED_RECTS)

    def _count(self, rects: Rects) -> Ints:
        west, south, east, north = rects.T.astype(np.int64, order="C")
        south, north, below = south * len(self._table), north * len(self._table), self._table.take
        return below(north + east) - below(north + west) - below(south + east) + below(south + west)


@dataclass(repr=False)
class Shards:
    """The shards of all slices, wherever the runner keeps them."""

    runner: Runner
    by_key: list[Done]
    depth: int

    @cached_property
    def by_column(self) -> list[Done]:
        """A second copy for the sweep, made only if a mechanism asks for more than squares."""
        order = partial(order_by_column, self.depth)
        return self.runner.map(
            [Task(order, [self._need(done)]) for done in self.by_key], "Indexing"
        )

    def total(self, count: Callable[[Block], Ints], copy: list[Done]) -> Ints:
        """The sum of ``count`` over the shards of one copy."""
        question = self.runner.share(count)
        return self.runner.total([Task(_ask, [question, self._need(done)]) for done in copy])

    def _need(self, done: Done) -> Any:
        return self.runner.select(done, itemgetter(0))


def _ask(_: TaskContext, count: Callable[[Block], Ints], shard: Block) -> Ints:
    return count(shard)


@dataclass(frozen=True, repr=False)
class SparseTally:
    """One slice. An aligned square is two binary searches; other shapes take a sweep."""

    shards: Shards
    index: int

    def count(self, rects: Rects) -> Ints:
        if not self.shards.by_key:
            return np.zeros(len(rects), np.int64)
        return _in_chunks(self._count, rects, RECTS_AT_ONCE)

    def _count(self, rects: Rects) -> Ints:
        shards = self.shards
        runs = _key_runs(rects, self.index << 2 * shards.depth)
        if runs is not None:
            return shards.total(partial(_count_runs, runs), shards.by_key)
        count = partial(count_rects, shards.depth, self.index, rects, crossing_order(rects))
        return shards.total(count, shards.by_column)


def _in_chunks(count: Callable[[Rects], Ints], rects: Rects, size: int) -> Ints:
    counts = np.empty(len(rects), np.int64)
    for start in range(0, len(rects), size):
        counts[start : start + size] = count(rects[start : start + size])
    return counts


def _key_runs(rects: Rects, offset: int) -> Ints | None:
    """Each rectangle's first key and the one past its last, if all are aligned squares."""
    runs = np.empty((len(rects), 2), np.int64)
    for start in range(0, len(rects), _CACHED_RECTS):
        chunk = slice(start, start + _CACHED_RECTS)
        west, south, east, north = rects[chunk].T.astype(np.int64, order="C")
        side = east - west
        if ((side ^ (north - south)) | ((side | west | south) & (side - 1))).any():
            return None
        runs[chunk, 0] = first = z_key(west, south) + offset
        runs[chunk, 1] = first + side * side
    return runs


def _count_runs(runs: Ints, shard: Block) -> Ints:
    keys = mapped(shard["keys"])
    # The search would copy the keys to a wider type for the sake of one end past their range.
    ranks = np.searchsorted(keys, runs.astype(keys.dtype, copy=False))
    ranks[runs > keys[-1]] = len(keys)
    before = mapped(shard["totals"])[ranks] if "totals" in shard else ranks
    return before[:, 1] - before[:, 0]


def _group_blocks(runner: Runner, counted: list[Done], scope: Scope) -> list[list[Any]]:
    """For each shard, the needs that give its blocks."""
    places = [(n, at) for n, done in enumerate(counted) for at in range(len(done.summary.sizes))]
    sizes = [size for done in counted for size in done.summary.sizes]
    weighted = scope.dense or scope.unit.kind == "counted"
    entry_bytes = 32 if weighted else 4 if scope.key_count <= 1 << 32 else 8
    count = min(runner.threads, sum(sizes) // SMALLEST_SHARD + 1)
    count *= sum(sizes) * entry_bytes // (count * SHARD_BYTES) + 1
    groups = []
    for group in even_groups(sizes, count):
        needs = []
        for task, own in groupby(places[group], itemgetter(0)):
            blocks = [at for _, at in own]
            needs.append(runner.select(counted[task], itemgetter(slice(blocks[0], blocks[-1] + 1))))
        groups.append(needs)
    return groups


def _add_up(key_count: int, _: TaskContext, *inputs: list[Block]) -> Ints:
    grid = np.zeros(key_count, np.int64)
    for block in chain(*inputs):
        np.add.at(grid, loaded(block["keys"]), loaded(block["weights"]))
    return grid


def _sort_shard(context: TaskContext, *inputs: list[Block]) -> tuple[None, list[Block]]:
    """Sorted ``keys`` and, unless each counts once, the ``totals`` before each and after all."""
    blocks = list(chain(*inputs))
    keys, totals = _joined(blocks, "keys"), None
    if "weights" in blocks[0]:
        order = np.argsort(keys)
        keys, totals = keys[order], np.zeros(len(keys) + 1, np.int64)
        np.cumsum(_joined(blocks, "weights")[order], out=totals[1:])
    else:
        keys.sort()
    fresh = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=fresh[1:-1])
    shard: Block = {"keys": keys}
    if totals is not None or np.count_nonzero(fresh) < len(keys) // 4:
        firsts = np.flatnonzero(fresh)
        shard = {"keys": keys[firsts[:-1]], "totals": firsts if totals is None else totals[firsts]}
    context.advance(1)
    return None, [context.keep(shard)]


def _joined(blocks: Sequence[Block], name: str) -> Ints:
    columns = [block[name] for block in blocks]
    joined, start = np.empty(sum(map(len, columns)), columns[0].dtype), 0
    for column in columns:
        joined[start : (start := start + len(column))] = loaded(column)
    return joined
