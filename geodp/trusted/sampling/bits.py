"""Random bits, and rigorous bounds to compare them with."""

from collections.abc import Callable
from decimal import Context
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Entropy = Callable[[int], bytes]
"""Returns that many fresh random bytes. Nothing is buffered, so a fork repeats nothing."""


def random_words(entropy: Entropy, size: int, bits: int) -> NDArray[np.unsignedinteger]:
    """``size`` uniform unsigned integers of ``bits`` bits, at most 64."""
    width = 2 if bits <= 16 else 8
    words = np.frombuffer(entropy(size * width), f"<u{width}")
    return words if bits == 8 * width else words >> (8 * width - bits)


def random_bits(entropy: Entropy, bits: int) -> int:
    """One uniform integer of ``bits`` bits."""
    return int.from_bytes(entropy(-(-bits // 8))) >> (-bits % 8)


def random_below(entropy: Entropy, limit: int) -> int:
    """One uniform integer from 0 to ``limit - 1``."""
    while (value := random_bits(entropy, (limit - 1).bit_length())) >= limit:
        pass
    return value


def exp_bounds(x: Fraction, bits: int) -> tuple[int, int]:
    """Integers that enclose ``2**bits * exp(-x)``, for ``x >= 0``, at most 3 apart.

    ``decimal`` rounds each of the three operations correctly, and they carry 20 digits more
    than the result has, so their joint error is far below the margin of 1.
    """
    if x > bits:
        return 0, 1
    context = Context(prec=bits // 3 + 20)
    power = context.exp(context.divide(-x.numerator, x.denominator))
    value = int(context.multiply(power, 1 << bits))
    return max(value - 1, 0), value + 2
