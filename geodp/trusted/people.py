"""People and their contributions, from buckets that hold all their rows."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel
from geodp.domain.arrays import Floats, Ints
from geodp.domain.contribution import Norm
from geodp.engine.grouping import GroupIndex
from geodp.engine.shuffle import Records, read_records, take_buckets
from geodp.engine.spill import Block, loaded
from geodp.engine.tasks import TaskContext, even_groups
from geodp.trusted.keys import AMBIGUOUS, FATE_CODES, coarse_cells, in_z_order
from geodp.trusted.randomness import Words, hash_salt, random_words
from geodp.trusted.scope import Scope

SPAN_ROWS = 1 << 17
"""Buckets are handled this many rows at a time, so that their people fit in the cache."""

_SPAN_ROWS_PER_BLOCK = 1 << 10  # With many small blocks, larger spans mean fewer tiny reads.


class PersonGroup:
    """Some people, numbered from 0, with every row of theirs.

    Memory grows with the number of people and of their distinct entries, not with their rows.

    Attributes
    ----------
    rows
        Each person's rows by fate, with the usable ones in column 0.
    """

    def __init__(
        self,
        blocks: list[Block],
        scope: Scope,
        new_index: Callable[[int], GroupIndex],
        random: Callable[[str, int], Words],
        context: TaskContext,
    ) -> None:
        self.scope, self.random = scope, random
        self._blocks, self._new_index, self._context = blocks, new_index, context
        self.index, self._only_batch = new_index(FATE_CODES), None
        for number, batch in enumerate(self._read()):
            self._only_batch = None if number else batch
        self.rows = self.index.counts if self._only_batch else self.index.counts.copy()

    def batches(self) -> Iterable[tuple[Records, Ints]]:
        """The rows, with the number of each one's person."""
        return [self._only_batch] if self._only_batch else self._read()

    def votes(self) -> Ints:
        """People by fate. Each adds one to one entry."""
        fates = np.zeros(FATE_CODES, np.int64)
        _vote(self.rows, self.random("vote", len(self.rows)), fates)
        return fates

    def entries(self, norm: Norm) -> tuple[Ints, Ints, Ints]:
        """The person, key and count of each entry to which a person adds.

        On a lattice, the keys number the norm's cells. Where the measure is distinct
        people, every count is 1.
        """
        pairs, starts = self._new_index(1), np.array(norm.starts, np.int64)
        for records, people in self.batches():
            usable = np.flatnonzero(records.codes >= 0)
            keys = records.codes[usable]
            if norm.starts:
                keys = starts.searchsorted(in_z_order(keys, self.scope), "right")
            elif self.scope.axes.zones is None:
                keys = coarse_cells(keys, norm.level, self.scope)
            pairs.insert(people[usable].astype(np.int64), keys, keys)
        counts = pairs.counts[:, 0]
        distinct = self.scope.measure.count == "people"
        return pairs.ids[:, 0], pairs.ids[:, 1], np.ones_like(counts) if distinct else counts

    def sizes(self, norm: Norm) -> Floats:
        """Each person's sum of entries to the power ``norm.order``."""
        if norm.order == 1 and self.scope.measure.count == "rows":
            return self.rows[:, 0].astype(float)
        people, _, counts = self.entries(norm)
        return np.bincount(people, counts.astype(float) ** norm.order, len(self.rows)).astype(float)

    def _read(self) -> Iterator[tuple[Records, Ints]]:
        for records in read_records(self._blocks):
            yield records, self.index.insert(records.low, records.high, records.codes)
            self._context.advance(0)


def people_in(
    blocks: list[Block], scope: Scope, secret: bytes, name: str, context: TaskContext
) -> Iterator[PersonGroup]:
    """The people in some buckets, a few buckets at a time.

    ``name`` differs between tasks, which so draw different random numbers.
    """
    sizes = np.diff(np.sum([loaded(block["starts"]) for block in blocks], axis=0))
    span_rows, room = max(SPAN_ROWS, _SPAN_ROWS_PER_BLOCK * len(blocks)), 1 << 10
    for span in even_groups(sizes, int(sizes.sum()) // span_rows + 1):
        new_index = partial(GroupIndex, hash_salt(secret), room)
        random = partial(_random, secret, f"{name} {span.start}")
        people = PersonGroup(take_buckets(span, blocks), scope, new_index, random, context)
        room = people.index.room
        yield people


def _random(secret: bytes, name: str, purpose: str, count: int) -> Words:
    return random_words(secret, f"{purpose} {name}", count)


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
