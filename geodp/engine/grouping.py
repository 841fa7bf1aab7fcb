"""Numbering the distinct ids in a stream of records."""

from typing import Any

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel
from geodp.domain.arrays import Ints
from geodp.engine.shuffle import scramble

_SLOTS_PER_GROUP = 4


class GroupIndex:
    """A hash table that numbers 128-bit ids as they appear, and counts their records.

    A record with a negative code c is counted in column -c, and any other in column 0.
    """

    def __init__(self, salt: int, room: int, columns: int) -> None:
        self._salt, self._columns, self._size = salt, columns, 0
        self._allocate(room)

    @property
    def ids(self) -> Ints:
        """Shape (groups, 2): the low and high word."""
        return self._ids[: self._size]

    @property
    def counts(self) -> Ints:
        """Shape (groups, columns)."""
        return self._counts[: self._size]

    def insert(self, low: Ints, high: Ints, codes: Ints) -> Ints:
        """Count these records, and give the number of each one's group. ``high`` may be empty."""
        numbers, done = np.empty(len(codes), np.uint32), 0
        while True:
            table = self._slots, self._ids, self._counts, self._size, self._salt
            done, self._size = _insert(low, high, codes, done, numbers, *table)
            if done == len(numbers):
                return numbers
            self._grow()

    def _allocate(self, room: int) -> None:
        self.room = room
        self._slots = np.zeros(_SLOTS_PER_GROUP * room, np.uint32)  # A group's number plus 1.
        self._ids = np.empty((room, 2), np.int64)
        self._counts = np.zeros((room, self._columns), np.int64)

    def _grow(self) -> None:
        (low, high), counts = self.ids.T.copy(), self.counts
        self._allocate(2 * self.room)
        self._size = 0
        self.insert(low, high, np.zeros_like(low))
        self._counts[: len(counts)] = counts


@Kernel
def _insert(
    low: Ints,
    high: Ints,
    codes: Ints,
    first: int,
    numbers: Ints,
    slots: Ints,
    ids: Ints,
    counts: Ints,
    size: int,
    salt: int,
) -> tuple[Any, int]:
    """Go on from row ``first`` until the table is full. Give the next row and the table's size."""
    one = uint64(1)
    mask = uint64(len(slots)) - one
    for row in range(uint64(first), uint64(len(low))):
        id_low, id_high = low[row], high[row] if len(high) else 0
        slot = scramble(id_low, id_high, salt) & mask
        while True:
            if not slots[slot]:
                if size == len(ids):
                    return np.int64(row), size
                ids[size, 0], ids[size, 1] = id_low, id_high
                size += 1
                slots[slot] = size
            group = uint64(slots[slot]) - one
            if ids[group, 0] == id_low and ids[group, 1] == id_high:
                break
            slot = (slot + one) & mask
        numbers[row] = group
        counts[group, uint64(max(-codes[row], 0))] += 1
    return len(low), size
