"""Bringing each person's rows together.

A reading task sorts its rows into buckets by a hash of the id, so that a later task can take the
same few buckets from every block and see all the rows of the people in them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Ints
from geodp.engine.spill import Block, loaded
from geodp.engine.tasks import TaskContext, even_groups
from geodp.trusted.ids import Ids
from geodp.trusted.randomness import derived_words

BUCKET_BITS = 9
BUCKETS = 1 << BUCKET_BITS
BLOCK_ROWS = 1 << 21

_NONE = np.empty(0, np.int64)


class Visits(NamedTuple):
    """Int64 columns: the two words of each row's id, and its code. ``high`` is empty if all 0."""

    low: Ints
    high: Ints
    codes: Ints


class Bucketer:
    """Collects rows into blocks that hold the columns of ``Visits``, ordered by bucket.

    ``starts`` says where each bucket begins. A column is stored less its entry in ``bases``, in
    four bytes a row if that is enough.
    """

    def __init__(self, secret: bytes, context: TaskContext) -> None:
        self.sizes = np.zeros(BUCKETS, np.int64)
        self._salt, self._context = scramble_salt(secret), context
        self._buffer = Visits(*(np.empty(BLOCK_ROWS, np.int64) for _ in Visits._fields))
        self._filled, self._wide = 0, False
        self._blocks: list[Block] = []

    def add(self, ids: Ids, codes: Ints) -> None:
        """Take a batch of at most ``BLOCK_ROWS`` rows."""
        if self._filled + len(codes) > BLOCK_ROWS:
            self._flush()
        rows = slice(self._filled, self._filled + len(codes))
        if not self._wide and ids.high is not None and ids.high.any():
            self._buffer.high[: rows.start], self._wide = 0, True
        if self._wide:
            self._buffer.high[rows] = 0 if ids.high is None else ids.high
        self._buffer.low[rows], self._buffer.codes[rows] = ids.low, codes
        self._filled = rows.stop

    def finish(self) -> list[Block]:
        if self._filled:
            self._flush()
        return self._blocks

    def _flush(self) -> None:
        low, high, codes = (column[: self._filled] for column in self._buffer)
        visits = Visits(low, high if self._wide else _NONE, codes)
        buckets, sizes = np.empty(len(low), np.uint16), np.zeros(BUCKETS, np.int64)
        _choose_buckets(visits.low, visits.high, self._salt, buckets, sizes)
        starts, bases = np.concatenate([[0], np.cumsum(sizes)]), np.zeros(3, np.int64)
        block: Block = {"starts": starts, "bases": bases}
        for index, (name, values) in enumerate(visits._asdict().items()):
            if len(values):
                bases[index] = least = int(values.min())
                narrow = int(values.max()) - least < 1 << 32
                block[name] = np.empty(len(values), np.uint32 if narrow else np.int64)
                _scatter(values, least, buckets, starts.copy(), block[name])
        self._blocks.append(self._context.keep(block))
        self.sizes += sizes
        self._filled, self._wide = 0, False


def take_buckets(buckets: slice, blocks: list[Block]) -> list[Block]:
    """Blocks that hold only a run of the buckets, numbered from 0. No row is read or copied."""
    taken = []
    for block in blocks:
        starts = loaded(block["starts"])[buckets.start : buckets.stop + 1]
        rows = slice(int(starts[0]), int(starts[-1]))
        if rows.start < rows.stop:
            columns = {name: block[name][rows] for name in Visits._fields if name in block}
            taken.append({"starts": starts - rows.start, "bases": block["bases"], **columns})
    return taken


def read_visits(blocks: list[Block]) -> Iterator[Visits]:
    """The rows of some blocks, in batches of bounded size and always in the same order."""
    sizes = [len(block["codes"]) for block in blocks]
    for group in even_groups(sizes, sum(sizes) // (2 * BLOCK_ROWS) + 1):
        yield Visits(*(_joined(blocks[group], index) for index in range(3)))


def _joined(blocks: list[Block], index: int) -> Ints:
    name = Visits._fields[index]
    if not any(name in block for block in blocks):
        return _NONE
    joined, start = np.empty(sum(len(block["codes"]) for block in blocks), np.int64), 0
    for block in blocks:
        rows = joined[start : (start := start + len(block["codes"]))]
        np.add(loaded(block[name]) if name in block else 0, loaded(block["bases"])[index], rows)
    return joined


def scramble_salt(secret: bytes) -> int:
    """It is secret, so that no choice of ids can crowd a bucket or a hash table."""
    return int(derived_words(secret, "salt", 1)[0]) >> 1


@jitable
def scramble(low: int, high: int, salt: int) -> Any:
    """64 well-mixed bits of an id. They only place it; ids are told apart by all 128."""
    word = (uint64(low) ^ uint64(salt)) + uint64(high) * uint64(0x9E3779B97F4A7C15)
    word = (word ^ word >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
    word = (word ^ word >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
    return word ^ word >> uint64(32)


@Kernel
def _choose_buckets(low: Ints, high: Ints, salt: int, buckets: Ints, sizes: Ints) -> None:
    for row in range(len(low)):
        word = scramble(low[row], high[row] if len(high) else 0, salt)
        buckets[row] = word >> uint64(64 - BUCKET_BITS)
    for bucket in buckets:
        sizes[bucket] += 1


@Kernel
def _scatter(values: Ints, base: int, buckets: Ints, places: Ints, out: Ints) -> None:
    for row in range(len(values)):
        bucket = buckets[row]
        out[uint64(places[bucket])] = values[row] - base
        places[bucket] += 1
