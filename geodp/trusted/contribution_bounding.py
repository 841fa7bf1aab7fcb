"""The limit per person, and each person's vote, from buckets that hold all their rows.

A first pass counts each person's rows by fate. Then K of their n usable rows are picked by rank,
and a second pass keeps the rows of those ranks. Exactly min(n, K) distinct ranks are picked
whatever the random numbers, every set of them is equally likely, and memory grows with the
number of people rather than with the rows of any one of them. A draw below n is a 64-bit word
modulo n, which is uniform to within n / 2**64.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel
from geodp.domain.arrays import Ints
from geodp.engine.counter import CellCounter, block_sizes
from geodp.engine.shuffle import Visits, read_visits, scramble, scramble_salt, take_buckets
from geodp.engine.spill import Block, loaded
from geodp.engine.tasks import TaskContext, even_groups
from geodp.trusted.keys import AMBIGUOUS, FATE_CODES
from geodp.trusted.randomness import Words, random_words
from geodp.trusted.scope import Scope

SPAN_ROWS = 1 << 17
"""Buckets are handled this many rows at a time, so that their people fit in the cache."""

_SPAN_ROWS_PER_BLOCK = 1 << 10  # With many small blocks, larger spans mean fewer tiny reads.
_SLOTS_PER_PERSON = 4


@dataclass(repr=False)
class TaskSummary:
    """What a task found: votes by fate, people by usable rows, and the sizes of its blocks."""

    fates: Ints = field(default_factory=lambda: np.zeros(FATE_CODES, np.int64))
    people: Counter[int] = field(default_factory=Counter)
    sizes: list[int] = field(default_factory=list)
    rows_without_id: int = 0


def limit_people(
    scope: Scope, secret: bytes, name: int, context: TaskContext, *inputs: list[Block]
) -> tuple[TaskSummary, list[Block]]:
    """Survey the people in some buckets and, if the limit is known, count the rows they keep.

    With no limit yet, it gives back the blocks that it took. ``name`` differs between the tasks
    of a stage, which so draw different random numbers.
    """
    blocks = list(chain(*inputs))
    sizes = np.diff(np.sum([loaded(block["starts"]) for block in blocks], axis=0))
    span_rows = max(SPAN_ROWS, _SPAN_ROWS_PER_BLOCK * len(blocks))
    summary, counter = TaskSummary(), CellCounter(scope, context)
    salt, room = scramble_salt(secret), 1 << 10
    for span in even_groups(sizes, int(sizes.sum()) // span_rows + 1):
        own, people_index = take_buckets(span, blocks), PersonIndex(salt, room)
        batches = 0
        for visits in read_visits(own):
            last, batches = (visits, people_index.enrol(visits)), batches + 1
            context.advance(0)
        room = people_index.room
        _survey(
            people_index.rows, partial(random_words, secret, f"vote {name} {span.start}"), summary
        )
        if scope.max_points is not None:
            again = ((visits, people_index.enrol(visits)) for visits in read_visits(own))
            draw = partial(random_words, secret, f"pick {name} {span.start}")
            for keys in _kept(
                people_index.rows, [last] if batches == 1 else again, scope.max_points, draw
            ):
                counter.add(keys)
                context.advance(0)
    kept = counter.finish()
    summary.sizes = block_sizes(kept)
    context.advance(1)
    return summary, blocks if scope.max_points is None else kept


class PersonIndex:
    """A hash table that numbers people as they appear, and counts their rows by fate."""

    def __init__(self, salt: int, room: int) -> None:
        self._salt, self._size = salt, 0
        self._allocate(room)

    @property
    def rows(self) -> Ints:
        """Shape (people, fates)."""
        return self._rows[: self._size]

    def enrol(self, visits: Visits) -> Ints:
        """Count these rows, and give the number of each one's person."""
        numbers, done = np.empty(len(visits.codes), np.uint32), 0
        while True:
            table = self._slots, self._ids, self._rows, self._size, self._salt
            done, self._size = _enrol(*visits, done, numbers, *table)
            if done == len(numbers):
                return numbers
            self._grow()

    def _allocate(self, room: int) -> None:
        self.room = room
        self._slots = np.zeros(_SLOTS_PER_PERSON * room, np.uint32)  # A person's number plus 1.
        self._ids = np.empty((room, 2), np.int64)
        self._rows = np.zeros((room, FATE_CODES), np.int64)

    def _grow(self) -> None:
        (low, high), rows = self._ids[: self._size].T.copy(), self.rows
        self._allocate(2 * self.room)
        self._size = 0
        self.enrol(Visits(low, high, np.zeros_like(low)))
        self._rows[: len(rows)] = rows


def _survey(rows: Ints, draw: Callable[[int], Words], summary: TaskSummary) -> None:
    _vote(rows, draw(len(rows)), summary.fates)
    usable, people = np.unique(rows[:, 0], return_counts=True)
    summary.people.update(dict(zip(usable.tolist(), people.tolist(), strict=True)))


def _kept(
    rows: Ints,
    batches: Iterable[tuple[Visits, Ints]],
    max_points: int,
    draw: Callable[[int], Words],
) -> Iterator[Ints]:
    """The keys of the rows that each person keeps."""
    usable = rows[:, 0].copy()
    cursors = np.cumsum(usable) - usable
    picked = np.zeros(int(usable.sum()) // 8 + 1, np.uint8)
    _pick(usable, max_points, draw(max_points * int((usable > max_points).sum())), picked)
    for visits, numbers in batches:
        keys = np.empty(len(numbers), np.int64)
        yield keys[: _keep(visits.codes, numbers, cursors, picked, keys)].copy()


@Kernel
def _enrol(
    low: Ints,
    high: Ints,
    codes: Ints,
    first: int,
    numbers: Ints,
    slots: Ints,
    ids: Ints,
    rows: Ints,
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
            person = uint64(slots[slot]) - one
            if ids[person, 0] == id_low and ids[person, 1] == id_high:
                break
            slot = (slot + one) & mask
        numbers[row] = person
        rows[person, uint64(max(-codes[row], 0))] += 1
    return len(low), size


@Kernel
def _vote(rows: Ints, words: Words, fates: Ints) -> None:
    """Add the fate of one random row of each person, or of an ambiguous one if they have any."""
    for person in range(len(rows)):
        if rows[person, -AMBIGUOUS]:
            fates[-AMBIGUOUS] += 1
            continue
        total = 0
        for fate in range(len(fates)):
            total += rows[person, fate]
        rank = np.int64(words[person] % uint64(total))
        fate = 0
        while rank >= rows[person, fate]:
            rank -= rows[person, fate]
            fate += 1
        fates[fate] += 1


@Kernel
def _pick(usable: Ints, max_points: int, words: Words, picked: Ints) -> None:
    """In each person's run of bits, set ``max_points`` of them or all, by Floyd's algorithm."""
    start = used = 0
    for count in usable:
        for last in range(start + max(count - max_points, 0), start + count):
            bit = last
            if count > max_points:
                drawn: Any = start + np.int64(words[used] % uint64(last - start + 1))
                used += 1
                bit = last if picked[drawn >> 3] >> (drawn & 7) & 1 else drawn
            picked[bit >> 3] |= 1 << (bit & 7)
        start += count


@Kernel
def _keep(codes: Ints, numbers: Ints, cursors: Ints, picked: Ints, keys: Ints) -> int:
    """Give each usable row its person's next bit. Copy those whose bit is set, and count them."""
    kept = 0
    for row in range(len(codes)):
        if codes[row] >= 0:
            bit = cursors[numbers[row]]
            cursors[numbers[row]] = bit + 1
            keys[uint64(kept)] = codes[row]
            kept += picked[uint64(bit >> 3)] >> (bit & 7) & 1
    return kept
