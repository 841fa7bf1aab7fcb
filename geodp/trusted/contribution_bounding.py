"""Contribution bounding: what is kept of each person's rows depends on those rows alone.

Sampling picks K of a person's n usable rows by rank, and a second pass keeps the rows of those
ranks. Exactly min(n, K) distinct ranks are picked whatever the random numbers, and every set of
them is equally likely. A draw below n is a 64-bit word modulo n, uniform to within n / 2**64.

Scaling gives all of a person's rows the weight min(1, K / s), rounded down, where s is the norm of
their entries. A norm is homogeneous, so that of the weighted entries is at most K.

With tiers, :mod:`geodp.trusted.tiers` says how many rows are picked, or what they weigh, and which
table takes the rest.
"""

from collections import defaultdict
from functools import partial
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
from geodp.trusted.table import TableWriter
from geodp.trusted.tiers import Division, divide_rows, divide_weights

Writers = defaultdict[int, TableWriter]
_DROPPED = -1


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
    writers: Writers = defaultdict(partial(TableWriter, scope, context))
    for people in people_in(blocks, scope, secret, name, context):
        if norm is not None:
            summary.fates += people.votes()
            sizes, numbers = np.unique(people.sizes(norm), return_counts=True)
            summary.people.update(dict(zip(sizes.tolist(), numbers.tolist(), strict=True)))
        if bound is not None:
            (_sample if bound.sampled else _scale)(people, bound, writers)
    by_tier = {tier: writers[tier].finish() for tier in sorted(writers)}
    written = list(chain(*by_tier.values()))
    summary.sizes = block_bytes(written)
    summary.tiers = [tier for tier, own in by_tier.items() for _ in own]
    context.advance(1)
    return summary, blocks if bound is None else written


def _sample(people: PersonGroup, bound: ContributionBound, writers: Writers) -> None:
    if people.scope.measure.count != "rows":
        raise ValueError("Distinct people are bounded by scaling.")
    usable = people.rows[:, 0].copy()
    tier, lower, upper = divide_rows(usable, bound)
    cursors = np.cumsum(usable) - usable
    picked = np.zeros(int(usable.sum()) // 8 + 1, np.uint8)
    _pick(usable, lower, people.random("pick", int(lower[lower < usable].sum())), picked)
    # For each person, the tier of a row that was not picked, and of one that was.
    choices = np.c_[np.where(upper > 0, tier + 1, _DROPPED), tier].astype(np.int8)
    used = np.flatnonzero(np.bincount(np.r_[tier[lower > 0], tier[upper > 0] + 1])).tolist()
    for records, numbers in people.batches():
        tiers = np.empty(len(numbers), np.int8)
        _deal(records.codes, numbers, cursors, picked, choices, tiers)
        for each in used:
            rows = np.flatnonzero(tiers == each)
            writers[each].add_rows(records.codes[rows], _of_rows(records.values, rows))


def _scale(people: PersonGroup, bound: ContributionBound, writers: Writers) -> None:
    norms = people.sizes(bound.norm) ** (1 / bound.norm.order)
    division = divide_weights(people.sizes(Norm()), norms, bound)
    if people.scope.measure.count == "people":
        numbers, keys, _ = people.entries(Norm())
        _add_weighted(writers, division, numbers, keys, NO_COLUMN)
        return
    for records, numbers in people.batches():
        usable = np.flatnonzero(records.codes >= 0)
        values = _of_rows(records.values, usable)
        _add_weighted(writers, division, numbers[usable], records.codes[usable], values)


def _add_weighted(
    writers: Writers, division: Division, people: Ints, keys: Ints, values: Ints
) -> None:
    tier, lower, upper = division
    for each in range(tier.max(initial=0) + 2):
        weights = lower * (tier == each) + upper * (tier + 1 == each)
        if weights.any():
            rows = np.flatnonzero(own := weights[people])
            writers[each].add_weighted(keys[rows], _of_rows(values, rows), own[rows])


def _of_rows(values: Ints, rows: Ints) -> Ints:
    return values[rows] if len(values) else values


@Kernel
def _pick(usable: Ints, limits: Ints, words: Words, picked: Ints) -> None:
    """In each person's run of bits, set as many as their limit, by Floyd's algorithm."""
    start = used = 0
    for person in range(len(usable)):
        count, limit = usable[person], limits[person]
        for last in range(start + count - limit, start + count):
            bit = last
            if count > limit:
                drawn: Any = start + np.int64(words[used] % uint64(last - start + 1))
                used += 1
                bit = last if picked[drawn >> 3] >> (drawn & 7) & 1 else drawn
            picked[bit >> 3] |= 1 << (bit & 7)
        start += count


@Kernel
def _deal(
    codes: Ints, numbers: Ints, cursors: Ints, picked: Ints, choices: Ints, tiers: Ints
) -> None:
    """Give each usable row its person's next bit, and the tier that the bit chooses."""
    for row in range(len(codes)):
        tiers[row] = _DROPPED
        if codes[row] >= 0:
            person = uint64(numbers[row])
            bit = cursors[person]
            cursors[person] = bit + 1
            tiers[row] = choices[person, uint64(picked[uint64(bit >> 3)] >> (bit & 7) & 1)]
