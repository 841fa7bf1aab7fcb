"""Exact discrete Laplace noise, from integer comparisons alone.

The difference of two independent geometric variables with ``P(G >= j) = q**j`` has
``P(z)`` proportional to ``q**|z|``. A geometric variable is the number of powers ``q**j`` that
lie above a uniform U. Only as many bits of U are drawn as that comparison needs, and the powers
are known rigorously to that many bits, so no probability is ever rounded.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Ints
from geodp.trusted.sampling.bits import Entropy, exp_bounds, random_bits, random_words

_BATCH = 1 << 16  # Keeps the working arrays in cache.


class Precision(NamedTuple):
    """Sizes that affect speed only. Tests shrink them to force the rare paths."""

    head_bits: int = 16
    word_bits: int = 64
    table_bits: int = 10


FAST = Precision()


def discrete_laplace(
    scale: Fraction, size: int, entropy: Entropy, precision: Precision = FAST
) -> Ints:
    """``size`` int64 samples with ``P(z)`` proportional to ``exp(-|z| / scale)``."""
    samples, rate = np.empty(size, np.int64), 1 / scale
    for start in range(0, size, _BATCH):
        batch = samples[start : start + _BATCH]
        pairs = geometric(rate, 2 * len(batch), entropy, precision)
        np.subtract(pairs[: len(batch)], pairs[len(batch) :], out=batch)
    return samples


def geometric(rate: Fraction, size: int, entropy: Entropy, precision: Precision = FAST) -> Ints:
    """Samples with ``P(G >= j) = exp(-rate * j)``."""
    table = _table(rate, precision)
    if rate * table.length < 1:
        # The quotient and remainder by the table's length are independent, and the quotient
        # is geometric again.
        quotients = geometric(rate * table.length, size, entropy, precision)
        return quotients * table.length + table.remainders(size, entropy)
    values = table.capped(size, entropy)
    beyond = np.flatnonzero(values == table.length)
    values = values.astype(np.int64)
    while len(beyond):  # The geometric has no memory: past the table, it starts afresh.
        further = table.capped(len(beyond), entropy)
        values[beyond] += further
        beyond = beyond[further == table.length]
    return values


class _Table:
    """The first powers of ``exp(-rate)``, cut to whole words."""

    def __init__(self, rate: Fraction, precision: Precision) -> None:
        self.rate, self.precision = rate, precision
        self.length = min(math.ceil(12 / rate), 1 << precision.table_bits)
        self.rest_bits = precision.word_bits - precision.head_bits
        self.ascending = np.array(self._powers(precision.word_bits)[::-1], np.uint64)
        # The answer by U's first bits alone, or -1 if a power starts with the same bits.
        heads = (self.ascending >> self.rest_bits).astype(np.intp)
        runs = np.diff(heads, prepend=0, append=1 << precision.head_bits)
        self.by_head = np.repeat(np.arange(self.length, -1, -1, dtype=np.int16), runs)
        self.by_head[heads] = -1

    def capped(self, size: int, entropy: Entropy) -> Ints:
        """Samples of ``min(G, length)``."""
        heads = random_words(entropy, size, self.precision.head_bits)
        values = self.by_head.take(heads)
        open_ = np.flatnonzero(values < 0)
        words = heads[open_].astype(np.uint64) << self.rest_bits
        words |= random_words(entropy, len(open_), self.rest_bits)
        not_above = np.searchsorted(self.ascending, words, side="right")
        values[open_] = self.length - not_above
        for tie in np.flatnonzero(self.ascending[not_above - 1] == words):
            values[open_[tie]] = self._break_tie(int(words[tie]), entropy)
        return values

    def remainders(self, size: int, entropy: Entropy) -> Ints:
        """Samples of ``G % length``: a uniform r, kept with probability ``P(G >= r)``."""
        values, pending = np.empty(size, np.int64), np.arange(size)
        while len(pending):
            proposed = random_words(entropy, len(pending), self.precision.table_bits)
            values[pending] = proposed
            pending = pending[self.capped(len(pending), entropy) < proposed]
        return values

    def _break_tie(self, word: int, entropy: Entropy) -> int:
        bits = step = self.precision.word_bits
        while True:
            bits += step
            word = word << step | random_bits(entropy, step)
            powers = self._powers(bits)
            if word not in powers:
                return sum(power > word for power in powers)

    def _powers(self, bits: int, guard: int = 40) -> list[int]:
        """``floor(2**bits * exp(-rate * j))`` for j from 1, by interval arithmetic."""
        point = bits + guard
        ratio_low, ratio_high = exp_bounds(self.rate, point)
        low = high = 1 << point
        powers = []
        for _ in range(self.length):
            low, high = low * ratio_low >> point, (high * ratio_high >> point) + 1
            if low >> guard != high >> guard:
                return self._powers(bits, 2 * guard)  # Ends, as the powers are irrational.
            powers.append(low >> guard)
        return powers


_table = lru_cache(maxsize=256)(_Table)
