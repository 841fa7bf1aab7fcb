"""Bringing the records with one id together.

A reading task sorts its records into buckets by a hash of the id, so that a later task can take the
same few buckets from every block and see all the records of the ids in them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Ints
from geodp.engine.spill import Block, loaded
from geodp.engine.tasks import TaskContext, even_groups

BUCKET_BITS = 9
BUCKETS = 1 << BUCKET_BITS
BLOCK_ROWS = 1 << 21

NO_COLUMN = np.empty(0, np.int64)


class Records(NamedTuple):
    """Int64 columns: the two words of each record's id, and two of payload.

    ``high`` is ``NO_COLUMN`` if it is all 0, and ``values`` if there are none.
    """

    low: Ints
    high: Ints
    codes: Ints
    values: Ints = NO_COLUMN


class Bucketer:
    """Collects records into blocks that hold the columns of ``Records``, ordered by bucket.

    ``starts`` says where each bucket begins. A column is stored less its entry in ``bases``, in
    four bytes a record if that is enough. ``salt`` should be secret, so that no choice of ids can
    crowd a bucket.
    """

    def __init__(self, salt: int, context: TaskContext) -> None:
        self.sizes = np.zeros(BUCKETS, np.int64)
        self._salt, self._context = salt, context
        self._buffers: dict[str, Ints] = {}
        self._filled, self._used = 0, set[str]()
        self._blocks: list[Block] = []

    def add(self, records: Records) -> None:
        """Take a batch of at most ``BLOCK_ROWS`` records."""
        if self._filled + len(records.codes) > BLOCK_ROWS:
            self._flush()
        rows = slice(self._filled, self._filled + len(records.codes))
        for name, column in records._asdict().items():
            if name not in self._used and len(column) and (name != "high" or column.any()):
                self._used.add(name)
                self._buffers.setdefault(name, np.empty(BLOCK_ROWS, np.int64))[: rows.start] = 0
            if name in self._used:
                self._buffers[name][rows] = column if len(column) else 0
        self._filled = rows.stop

    def finish(self) -> list[Block]:
        if self._filled:
            self._flush()
        return self._blocks

    def _flush(self) -> None:
        columns = {name: self._buffers[name][: self._filled] for name in self._used}
        buckets, sizes = np.empty(self._filled, np.uint16), np.zeros(BUCKETS, np.int64)
        _choose_buckets(columns["low"], columns.get("high", NO_COLUMN), self._salt, buckets, sizes)
        starts, bases = np.r_[0, np.cumsum(sizes)], np.zeros(len(Records._fields), np.int64)
        block: Block = {"starts": starts, "bases": bases}
        for index, name in enumerate(Records._fields):
            if (values := columns.get(name)) is not None:
                bases[index] = least = int(values.min())
                narrow = int(values.max()) - least < 1 << 32
                block[name] = np.empty(len(values), np.uint32 if narrow else np.int64)
                _scatter(values, least, buckets, starts.copy(), block[name])
        self._blocks.append(self._context.keep(block))
        self.sizes += sizes
        self._filled, self._used = 0, set()


def take_buckets(buckets: slice, blocks: list[Block]) -> list[Block]:
    """Blocks that hold only a run of the buckets, numbered from 0. No row is read or copied."""
    taken = []
    for block in blocks:
        starts = loaded(block["starts"])[buckets.start : buckets.stop + 1]
        rows = slice(int(starts[0]), int(starts[-1]))
        if rows.start < rows.stop:
            columns = {name: block[name][rows] for name in Records._fields if name in block}
            taken.append({"starts": starts - rows.start, "bases": block["bases"], **columns})
    return taken


def read_records(blocks: list[Block]) -> Iterator[Records]:
    """The rows of some blocks, in batches of bounded size and always in the same order."""
    sizes = [len(block["codes"]) for block in blocks]
    for group in even_groups(sizes, sum(sizes) // (2 * BLOCK_ROWS) + 1):
        yield Records(*(_joined(blocks[group], index) for index in range(len(Records._fields))))


def _joined(blocks: list[Block], index: int) -> Ints:
    name = Records._fields[index]
    if not any(name in block for block in blocks):
        return NO_COLUMN
    joined, start = np.empty(sum(len(block["codes"]) for block in blocks), np.int64), 0
    for block in blocks:
        rows = joined[start : (start := start + len(block["codes"]))]
        np.add(loaded(block[name]) if name in block else 0, loaded(block["bases"])[index], rows)
    return joined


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
def _scatter(values: Ints, base: int, buckets: Ints, cursors: Ints, out: Ints) -> None:
    for row in range(len(values)):
        bucket = buckets[row]
        out[uint64(cursors[bucket])] = values[row] - base
        cursors[bucket] += 1
