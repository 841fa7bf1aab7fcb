"""Counts by key, and their sums over any rectangles of a lattice.

A small lattice has a summed-area table. A large one has *shards*: sorted runs of Z-order keys,
each holding some of the points from anywhere on the map. A count is the sum of the shards' own,
so they need no shuffle, and no crowded spot can overload one of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, Protocol

import numpy as np

from geodp.domain.arrays import Ints, Rects
from geodp.engine.keyspace import KeySpace
from geodp.engine.rectangle_counts import count_rects, crossing_order, order_by_column
from geodp.engine.spill import Block, loaded, mapped
from geodp.engine.tasks import Done, Runner, Task, TaskContext, even_groups
from geodp.geometry.zorder import z_key

SHARD_BYTES = 1 << 28
SMALLEST_SHARD_BYTES = 1 << 24
RECTS_AT_ONCE = 1 << 21

_CACHED_RECTS = 1 << 15


class Tally(Protocol):
    """Layers of counts on a lattice."""

    def count(self, rects: Rects, layers: range) -> Ints:
        """The int64 count in each rectangle of each layer, with shape (rectangles, layers)."""

    def pooled(self, layers: range) -> "Tally":
        """A tally whose one layer is the sum of these."""


def add_up(runner: Runner, counted: list[Done], space: KeySpace) -> Ints:
    """The count of every key, from tasks that each left the blocks of a ``KeyCounter``.

    Each task's summary lists its blocks' ``sizes``, as ``block_bytes`` gives them. Blocks at either
    end whose size is given as 0 are left out.
    """
    groups = _group_blocks(runner, counted) or [[]]
    return runner.total([Task(partial(_add_up, space.size), needs) for needs in groups])


def build_tally(runner: Runner, counted: list[Done], space: KeySpace) -> Tally:
    """Like ``add_up``, for a lattice of any size."""
    assert space.depth is not None
    if space.dense and any(any(done.summary.sizes) for done in counted):
        side = 1 << space.depth
        return DenseTally.of(add_up(runner, counted, space).reshape(-1, side, side))
    tasks = [Task(_sort_shard, needs) for needs in _group_blocks(runner, counted)]
    return SparseTally(runner, runner.map(tasks, "Sorting"), space.depth)


@dataclass(frozen=True, repr=False)
class DenseTally:
    """A summed-area table for each layer."""

    tables: Ints

    @classmethod
    def of(cls, counts: Ints) -> "DenseTally":
        """From counts by layer, row and column."""
        layers, side, _ = counts.shape
        tables = np.zeros((layers, side + 1, side + 1), np.int64)
        np.cumsum(counts, axis=2, out=tables[:, 1:, 1:])
        for row in range(side):
            tables[:, row + 1] += tables[:, row]
        return cls(tables)

    def count(self, rects: Rects, layers: range) -> Ints:
        return _in_chunks(self._count, rects, layers, _CACHED_RECTS)

    def pooled(self, layers: range) -> Tally:
        return DenseTally(self.tables[layers.start : layers.stop].sum(axis=0, keepdims=True))

    def _count(self, rects: Rects, layers: range) -> Ints:
        west, south, east, north = rects.T.astype(np.int64, order="C")
        south, north = south * self.tables.shape[1], north * self.tables.shape[1]
        tables = self.tables[layers.start : layers.stop].reshape(len(layers), -1)
        below = partial(tables.take, axis=1)
        return below(north + east) - below(north + west) - below(south + east) + below(south + west)


@dataclass(repr=False)
class SparseTally:
    """Shards, wherever the runner keeps them.

    An aligned square is two binary searches in each; other shapes take a sweep.
    """

    runner: Runner
    by_key: list[Done]
    depth: int

    def count(self, rects: Rects, layers: range) -> Ints:
        if not self.by_key:
            return np.zeros((len(rects), len(layers)), np.int64)
        return _in_chunks(self._count, rects, layers, RECTS_AT_ONCE)

    def pooled(self, layers: range) -> Tally:
        shards = self._copy(partial(_pool_shard, 4**self.depth, layers), "Pooling")
        return SparseTally(self.runner, [done for done in shards if done.summary], self.depth)

    def _count(self, rects: Rects, layers: range) -> Ints:
        if (runs := key_runs(rects)) is not None:
            return self._total(partial(_count_runs, runs, 4**self.depth, layers), self.by_key)
        order = crossing_order(rects)
        sweeps = (partial(count_rects, self.depth, layer, rects, order) for layer in layers)
        return np.array([self._total(sweep, self._by_column) for sweep in sweeps])

    @cached_property
    def _by_column(self) -> list[Done]:
        """A second copy for the sweep, made only if a mechanism asks for more than squares."""
        return self._copy(partial(order_by_column, self.depth), "Indexing")

    def _copy(self, convert: Callable[..., Any], label: str) -> list[Done]:
        return self.runner.map([Task(convert, [self._need(done)]) for done in self.by_key], label)

    def _total(self, count: Callable[[Block], Ints], shards: list[Done]) -> Ints:
        question = self.runner.share(count)
        return self.runner.total([Task(_ask, [question, self._need(done)]) for done in shards])

    def _need(self, done: Done) -> Any:
        return self.runner.select(done, itemgetter(0))


def _ask(_: TaskContext, count: Callable[[Block], Ints], shard: Block) -> Ints:
    return count(shard)


def _in_chunks(
    count: Callable[[Rects, range], Ints], rects: Rects, layers: range, entries: int
) -> Ints:
    """``count`` gives shape (layers, rectangles), for about that many entries at a time."""
    counts, size = np.empty((len(layers), len(rects)), np.int64), entries // len(layers) + 1
    for start in range(0, len(rects), size):
        counts[:, start : start + size] = count(rects[start : start + size], layers)
    return counts.T


def key_runs(rects: Rects) -> Ints | None:
    """Each rectangle's first key and the one past its last, if all are aligned squares."""
    runs = np.empty((len(rects), 2), np.int64)
    for start in range(0, len(rects), _CACHED_RECTS):
        chunk = slice(start, start + _CACHED_RECTS)
        west, south, east, north = rects[chunk].T.astype(np.int64, order="C")
        side = east - west
        if ((side ^ (north - south)) | ((side | west | south) & (side - 1))).any():
            return None
        runs[chunk, 0] = first = z_key(west, south)
        runs[chunk, 1] = first + side * side
    return runs


def _count_runs(runs: Ints, places: int, layers: range, shard: Block) -> Ints:
    keys, runs = mapped(shard["keys"]), runs + places * np.array(layers)[:, None, None]
    # The search would copy the keys to a wider type for the sake of one end past their range.
    ranks = np.searchsorted(keys, runs.astype(keys.dtype, copy=False))
    ranks[runs > keys[-1]] = len(keys)
    before = mapped(shard["totals"])[ranks] if "totals" in shard else ranks
    return before[..., 1] - before[..., 0]


def _group_blocks(runner: Runner, counted: list[Done]) -> list[list[Any]]:
    """For each shard, the needs that give its blocks."""
    owners = [
        (n, at)
        for n, done in enumerate(counted)
        for at, size in enumerate(done.summary.sizes)
        if size
    ]
    sizes = [counted[n].summary.sizes[at] for n, at in owners]
    count = min(runner.threads, sum(sizes) // SMALLEST_SHARD_BYTES + 1)
    count *= sum(sizes) // (count * SHARD_BYTES) + 1
    groups = []
    for group in even_groups(sizes, count):
        needs = []
        for task, own in groupby(owners[group], itemgetter(0)):
            blocks = [at for _, at in own]
            needs.append(runner.select(counted[task], itemgetter(slice(blocks[0], blocks[-1] + 1))))
        groups.append(needs)
    return groups


def _add_up(key_count: int, _: TaskContext, *inputs: list[Block]) -> Ints:
    grid = np.zeros(key_count, np.int64)
    for block in chain(*inputs):
        np.add.at(
            grid, loaded(block["keys"]), loaded(block["weights"]) if "weights" in block else 1
        )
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


def _pool_shard(
    places: int, layers: range, context: TaskContext, shard: Block
) -> tuple[bool, list[Block]]:
    """Whether a shard has keys in these layers, and those as a shard of one layer."""
    keys = loaded(shard["keys"]).astype(np.int64)
    start, stop = np.searchsorted(keys, (layers.start * places, layers.stop * places))
    if start == stop:
        return False, []
    block: Block = {"keys": (keys[start:stop] % places).astype(shard["keys"].dtype)}
    if "totals" in shard:
        block["weights"] = np.diff(loaded(shard["totals"])[start : stop + 1])
    return True, _sort_shard(context, [block])[1]


def _joined(blocks: Sequence[Block], name: str) -> Ints:
    columns = [block[name] for block in blocks]
    joined, start = np.empty(sum(map(len, columns)), columns[0].dtype), 0
    for column in columns:
        joined[start : (start := start + len(column))] = loaded(column)
    return joined
