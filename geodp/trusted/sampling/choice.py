"""The exponential mechanism, sampled exactly."""

from fractions import Fraction

import numpy as np

from geodp.domain.arrays import Ints
from geodp.trusted.sampling.bits import Entropy, exp_bounds, random_below, random_bits

_BELOW_LOG2_E = 1.44


def exponential_choice(scores: Ints, rate: Fraction, entropy: Entropy, word_bits: int = 64) -> int:
    """An index drawn with probability proportional to ``exp(rate * score)``.

    A candidate whose score is ``gap`` below the best is proposed with integer weight
    proportional to ``2**-k`` and accepted with probability ``2**k * exp(-rate * gap)``, by an
    exact comparison. That is right for any k that keeps this probability at most 1, so the
    floats that pick k affect the running time only.
    """
    gaps = scores.max() - scores
    most = 62 - len(scores).bit_length()
    halvings = np.minimum(gaps * (float(rate) * _BELOW_LOG2_E), most).astype(np.int64)
    ends = np.cumsum(1 << (most - halvings))
    while True:
        index = int(np.searchsorted(ends, random_below(entropy, int(ends[-1])), side="right"))
        loss = rate * int(gaps[index])
        if loss == 0 or _accept(loss, int(halvings[index]), entropy, word_bits):
            return index


def _accept(loss: Fraction, doublings: int, entropy: Entropy, step: int) -> bool:
    """True with probability ``2**doublings * exp(-loss)``."""
    uniform = bits = 0
    while True:
        uniform, bits = uniform << step | random_bits(entropy, step), bits + step
        low, high = exp_bounds(loss, bits + doublings)
        if not low <= uniform < high:
            return uniform < low
