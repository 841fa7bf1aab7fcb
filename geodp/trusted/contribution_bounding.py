"""Contribution bounding: what is kept of each person's rows depends on those rows alone.

Sampling picks K of a person's n usable rows by rank, and a second pass keeps the rows of those
ranks. Exactly min(n, K) distinct ranks are picked whatever the random numbers, and every set of
them is equally likely. A draw below n is a 64-bit word modulo n, uniform to within n / 2**64.

Scaling gives all of a person's rows the weight min(1, K / s), rounded down, where s is the norm of
their entries. A norm is homogeneous, so that of the weighted entries is at most K.
"""

from itertools import chain
from typing import Any

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel
from geodp.domain.arrays import Ints
from geodp.domain.contribution import ContributionBound, Norm
from geodp.engine.counter import block_bytes
from geodp.engine.shuffle import NO_COLUMN
from geodp.engine.spill import Block
from geodp.engine.tasks import TaskContext
from geodp.trusted.people import PersonGroup, people_in
from geodp.trusted.randomness import Words
from geodp.trusted.scan import TaskSummary
from geodp.trusted.scope import Scope
from geodp.trusted.table import ONE, TableWriter

_ROUNDING = 2.0**-21
"""More than the relative error of a norm in floats, for up to 2**31 entries."""


def bound_contributions(
    scope: Scope,
    norm: Norm | None,
    bound: ContributionBound | None,
    secret: bytes,
    name: str,
    context: TaskContext,
    *inputs: list[Block],
) -> tuple[TaskSummary, list[Block]]:
    """A task over some buckets of people.

    Given a ``norm``, it counts them by fate and by size. Given a ``bound``, it writes their part of
    the table; otherwise it gives back the blocks that it took.
    """
    blocks, summary = list(chain(*inputs)), TaskSummary()
    writer = TableWriter(scope, context)
    for people in people_in(blocks, scope, secret, name, context):
        if norm is not None:
            summary.fates += people.votes()
            sizes, numbers = np.unique(people.sizes(norm), return_counts=True)
            summary.people.update(dict(zip(sizes.tolist(), numbers.tolist(), strict=True)))
        if bound is not None:
            (_sample if bound.sampled else _scale)(people, bound, writer)
    written = writer.finish()
    summary.sizes = block_bytes(written)
    context.advance(1)
    return summary, blocks if bound is None else written


def _sample(people: PersonGroup, bound: ContributionBound, writer: TableWriter) -> None:
    if people.scope.measure.count != "rows":
        raise ValueError("Distinct people are bounded by scaling.")
    usable, limit = people.rows[:, 0].copy(), int(bound.limit)
    cursors = np.cumsum(usable) - usable
    picked = np.zeros(int(usable.sum()) // 8 + 1, np.uint8)
    _pick(usable, limit, people.random("pick", limit * int((usable > limit).sum())), picked)
    for records, numbers in people.batches():
        kept = np.empty(len(numbers), np.int64)
        kept = kept[: _keep(records.codes, numbers, cursors, picked, kept)]
        writer.add_rows(records.codes[kept], _of_rows(records.values, kept))


def _scale(people: PersonGroup, bound: ContributionBound, writer: TableWriter) -> None:
    norms = people.sizes(bound.norm) ** (1 / bound.norm.order)
    shrunk = np.floor(ONE * bound.limit / (np.maximum(norms, 1) * (1 + _ROUNDING)))
    weights = np.minimum(shrunk, ONE).astype(np.int64)
    if people.scope.measure.count == "people":
        numbers, keys, _ = people.entries(0)
        writer.add_weighted(keys, NO_COLUMN, weights[numbers])
        return
    for records, numbers in people.batches():
        kept = np.flatnonzero(records.codes >= 0)
        values = _of_rows(records.values, kept)
        writer.add_weighted(records.codes[kept], values, weights[numbers[kept]])


def _of_rows(values: Ints, rows: Ints) -> Ints:
    return values[rows] if len(values) else values


@Kernel
def _pick(usable: Ints, limit: int, words: Words, picked: Ints) -> None:
    """In each person's run of bits, set ``limit`` of them or all, by Floyd's algorithm."""
    start = used = 0
    for count in usable:
        for last in range(start + max(count - limit, 0), start + count):
            bit = last
            if count > limit:
                drawn: Any = start + np.int64(words[used] % uint64(last - start + 1))
                used += 1
                bit = last if picked[drawn >> 3] >> (drawn & 7) & 1 else drawn
            picked[bit >> 3] |= 1 << (bit & 7)
        start += count


@Kernel
def _keep(codes: Ints, numbers: Ints, cursors: Ints, picked: Ints, rows: Ints) -> int:
    """Give each usable row its person's next bit. List those whose bit is set, and count them."""
    kept = 0
    for row in range(len(codes)):
        if codes[row] >= 0:
            bit = cursors[numbers[row]]
            cursors[numbers[row]] = bit + 1
            rows[uint64(kept)] = row
            kept += picked[uint64(bit >> 3)] >> (bit & 7) & 1
    return kept
