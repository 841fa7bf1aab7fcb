"""The one pass over the input: tasks that turn rows into blocks."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints
from geodp.domain.manifest import FATES
from geodp.engine.counter import CellCounter, block_sizes
from geodp.engine.shuffle import Bucketer
from geodp.engine.spill import Block
from geodp.engine.tasks import TaskContext
from geodp.sources.rows import Part, Rows
from geodp.trusted.contribution_bounding import TaskSummary
from geodp.trusted.ids import Ids, canonical_ids, hash_key, within_periods
from geodp.trusted.keys import MOST_PEOPLE_IN_A_ROW, OTHER_PERIOD, place
from geodp.trusted.scope import Scope

BATCH_ROWS = 1 << 16
"""Few enough for the cache, and enough that threads seldom wait for the GIL."""


def scan_rows(
    parts: Sequence[Part], scope: Scope, context: TaskContext, *inputs: Any
) -> tuple[TaskSummary, list[Block]]:
    """Count rows, or the people that they stand for, by fate and by cell."""
    summary, counter = TaskSummary(), CellCounter(scope, context)
    for rows, codes in _placed(parts, inputs, scope, context):
        weights = rows.people
        if weights is not None:
            weights = np.where((weights < 0) | (weights > MOST_PEOPLE_IN_A_ROW), 1, weights)
        if codes.min() < 0:
            kept = codes >= 0
            lost = np.flatnonzero(~kept & (codes != OTHER_PERIOD))
            np.add.at(summary.fates, -codes[lost], 1 if weights is None else weights[lost])
            codes, weights = codes[kept], None if weights is None else weights[kept]
        summary.fates[FATES.index("kept")] += len(codes) if weights is None else weights.sum()
        counter.add(codes, weights)
    blocks = counter.finish()
    summary.sizes = block_sizes(blocks)
    return summary, blocks


def scan_people(
    parts: Sequence[Part], scope: Scope, secret: bytes, context: TaskContext, *inputs: Any
) -> tuple[TaskSummary, list[Block]]:
    """Sort the rows that have an id into buckets by person; ``sizes`` are the buckets'."""
    summary, key = TaskSummary(), hash_key(secret)
    bucketer = Bucketer(secret, context)
    for rows, codes in _placed(parts, inputs, scope, context):
        ids = canonical_ids(rows.person, key)
        if scope.unit.per is not None:
            assert rows.time is not None
            ids = within_periods(ids, rows.time, scope.unit.per)
        in_periods = codes != OTHER_PERIOD
        if not (counted := ids.known & in_periods).all():
            known = np.flatnonzero(counted)
            summary.rows_without_id += np.count_nonzero(in_periods) - len(known)
            high = None if ids.high is None else ids.high[known]
            ids, codes = Ids(ids.low[known], high, ids.known[known]), codes[known]
        bucketer.add(ids, codes)
    blocks = bucketer.finish()
    summary.sizes = bucketer.sizes.tolist()
    return summary, blocks


def _placed(
    parts: Sequence[Part], inputs: Sequence[Any], scope: Scope, context: TaskContext
) -> Iterator[tuple[Rows, Ints]]:
    """Batches of rows with their codes. ``inputs`` are the values of the parts' needs."""
    # Having freed one large block, glibc keeps smaller ones for reuse. Otherwise every
    # temporary array is fresh pages from the system, which makes the arithmetic four times slower.
    np.empty(30 << 20, np.uint8)
    for part in parts:
        for rows in part.read(*inputs):
            columns = {name: values for name, values in vars(rows).items() if values is not None}
            for start in range(0, len(rows.x), BATCH_ROWS):
                span = slice(start, start + BATCH_ROWS)
                batch = Rows(**{name: values[span] for name, values in columns.items()})
                yield batch, place(batch, part.crs, scope)
                context.advance(0)
        context.advance(1)
