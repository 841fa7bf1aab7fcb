"""Noise reduction: less noisy answers that make the earlier ones worthless to an observer.

This is Koufogiannis, Han and Pappas's gradual release (2016), for noise on the integers.
"""

from fractions import Fraction

import numpy as np

from geodp.domain.arrays import Ints
from geodp.trusted.sampling.bits import Entropy
from geodp.trusted.sampling.laplace import geometric


def reduced_laplace(old: Ints, had: Ints, more: Ints, scale: Fraction, entropy: Entropy) -> Ints:
    """Turn discrete Laplace noise of scale ``scale / had`` into some of ``scale / (had + more)``.

    The old noise is the new noise plus a term that is independent of it. Where ``had`` is 0,
    there is no old noise and the new is simply drawn.

    Call a rate the -log P(G >= 1) of a geometric G. Three facts are used: G // k is geometric
    with k times the rate; the lesser of two geometrics has the sum of their rates; and, as a
    geometric has no memory, what either exceeds the lesser by is independent of the lesser.

    Discrete Laplace noise is A - B for two geometrics. By the last two facts, A and B can be
    drawn given their difference: they are its positive and negative parts, plus one geometric
    of twice the rate. Lowering each to a fresh geometric of the added rate gives A' and B' with
    the summed rate, and A - A' and B - B' are independent of them.
    """
    halves = geometric(1 / scale, 2 * len(more), entropy).reshape(2, -1) // more
    if len(again := np.flatnonzero(had)):
        shared = geometric(1 / scale, len(again), entropy) // (2 * had[again])
        before = np.maximum([old[again], -old[again]], 0) + shared
        halves[:, again] = np.minimum(halves[:, again], before)
    return halves[0] - halves[1]
