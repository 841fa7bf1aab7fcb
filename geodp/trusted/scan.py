"""The one pass over the input: tasks that turn rows into blocks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints
from geodp.engine.counter import block_bytes
from geodp.engine.shuffle import NO_COLUMN, Bucketer, Records
from geodp.engine.spill import Block
from geodp.engine.tasks import TaskContext
from geodp.sources.rows import Part, Rows
from geodp.trusted.ids import canonical_ids, hash_key, within_periods
from geodp.trusted.keys import FATE_CODES, MOST_PEOPLE_IN_A_ROW, OTHER_PERIOD, row_codes
from geodp.trusted.randomness import hash_salt
from geodp.trusted.scope import Scope
from geodp.trusted.table import TableWriter, fixed_point_values

BATCH_ROWS = 1 << 16
"""Few enough for the cache, and enough that threads seldom wait for the GIL."""


@dataclass(repr=False)
class TaskSummary:
    """What a task found: units by fate, people by the size of their contribution, and the
    sizes of the blocks or buckets that it left, with the tier of each block if it bounded people.
    """

    fates: Ints = field(default_factory=lambda: np.zeros(FATE_CODES, np.int64))
    people: Counter[float] = field(default_factory=Counter)
    sizes: list[int] = field(default_factory=list)
    tiers: list[int] = field(default_factory=list)
    rows_without_id: int = 0

    def of_tier(self, tier: int) -> "TaskSummary":
        """With the size of every other tier's blocks given as 0, so that a tally skips them."""
        tiers = self.tiers or [0] * len(self.sizes)
        sizes = [size * (own == tier) for size, own in zip(self.sizes, tiers, strict=True)]
        return replace(self, sizes=sizes)


def scan_rows(
    parts: Sequence[Part], scope: Scope, context: TaskContext, *inputs: Any
) -> tuple[TaskSummary, list[Block]]:
    """Count rows, or the people that they stand for, by fate and by key."""
    summary, writer = TaskSummary(), TableWriter(scope, context)
    for rows, codes, values in _coded(parts, inputs, scope, context):
        people = rows.people
        if people is not None:
            people = np.where((people < 0) | (people > MOST_PEOPLE_IN_A_ROW), 1, people)
        if (lowest := int(codes.min())) < 0:
            for code in range(max(lowest, OTHER_PERIOD + 1), 0):
                found = codes == code
                summary.fates[-code] += (
                    np.count_nonzero(found) if people is None else people @ found
                )
            kept = np.flatnonzero(codes >= 0)
            codes, people = codes.take(kept), None if people is None else people.take(kept)
            values = values.take(kept) if len(values) else values
        summary.fates[0] += len(codes) if people is None else people.sum()
        writer.add_rows(codes, values, people)
    blocks = writer.finish()
    summary.sizes = block_bytes(blocks)
    return summary, blocks


def scan_people(
    parts: Sequence[Part], scope: Scope, secret: bytes, context: TaskContext, *inputs: Any
) -> tuple[TaskSummary, list[Block]]:
    """Sort the rows that have an id into buckets by person."""
    summary, key = TaskSummary(), hash_key(secret)
    bucketer = Bucketer(hash_salt(secret), context)
    for rows, codes, values in _coded(parts, inputs, scope, context):
        ids = canonical_ids(rows.person, key)
        if scope.unit.per is not None:
            assert rows.time is not None
            ids = within_periods(ids, rows.time, scope.unit.per)
        records = Records(ids.low, NO_COLUMN if ids.high is None else ids.high, codes, values)
        in_periods = codes != OTHER_PERIOD
        if not (counted := ids.known & in_periods).all():
            known = np.flatnonzero(counted)
            summary.rows_without_id += int(np.count_nonzero(in_periods)) - len(known)
            records = Records(*(column[known] if len(column) else column for column in records))
        bucketer.add(records)
    blocks = bucketer.finish()
    summary.sizes = bucketer.sizes.tolist()
    return summary, blocks


def _coded(
    parts: Sequence[Part], inputs: Sequence[Any], scope: Scope, context: TaskContext
) -> Iterator[tuple[Rows, Ints, Ints]]:
    """Batches of rows with their codes and values. ``inputs`` are what the parts need."""
    # Having freed one large block, glibc keeps smaller ones for reuse. Otherwise every
    # temporary array is fresh pages from the system, which makes the arithmetic four times slower.
    np.empty(30 << 20, np.uint8)
    for part in parts:
        for rows in part.read(*inputs):
            columns = {name: values for name, values in vars(rows).items() if values is not None}
            for start in range(0, len(rows.x), BATCH_ROWS):
                span = slice(start, start + BATCH_ROWS)
                batch = Rows(**{name: values[span] for name, values in columns.items()})
                values = fixed_point_values(batch.value, scope.measure.value_range)
                yield batch, row_codes(batch, part.crs, scope), values
                context.advance(0)
        context.advance(1)
