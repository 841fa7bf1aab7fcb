"""The gates. Whatever leaves the curator about the data has come out of one of them."""

import os
from fractions import Fraction

import numpy as np

from geodp.domain.arrays import Bools, Ints
from geodp.trusted.sampling.bits import Entropy
from geodp.trusted.sampling.choice import exponential_choice
from geodp.trusted.sampling.laplace import discrete_laplace
from geodp.trusted.sampling.reduction import reduced_laplace


class Noise:
    """Exact integers in, randomised answers out. The audit records and replays these calls."""

    def __init__(self, entropy: Entropy = os.urandom) -> None:
        self._entropy = entropy

    def laplace(self, exact: Ints, scale: Fraction) -> Ints:
        """Add discrete Laplace noise: a change of L1 size d costs ε = d / scale."""
        return exact + discrete_laplace(scale, len(exact), self._entropy)

    def sharpen(self, exact: Ints, scale: Fraction, more: Ints, had: Ints, last: Ints) -> Ints:
        """Improve this gate's ``last`` answers, whose noise had scale ``scale / had``.

        The new noise has scale ``scale / (had + more)``. Changes d cost a further
        ε = sum(more * |d|) / scale. Where ``had`` is 0, ``last`` is ignored.
        """
        return exact + reduced_laplace(last - exact, had, more, scale, self._entropy)

    def gaussian(self, exact: Ints, sigma: Fraction) -> Ints:
        """Add rounded Gaussian noise: a change of L2 size d costs μ = d / sigma."""
        from geodp.trusted.sampling.gaussian import rounded_gaussian

        return exact + rounded_gaussian(sigma, len(exact), self._entropy)

    def positive(self, exact: Ints, scale: Fraction) -> Bools:
        """Tell only whether each value plus discrete Laplace noise is above zero."""
        return exact + discrete_laplace(scale, len(exact), self._entropy) > 0

    def choose(self, scores: Ints, rate: Fraction) -> int:
        """Pick an index by weight exp(rate * score): moving each score by d costs ε = 2 d rate."""
        return exponential_choice(scores, rate, self._entropy)

    def first_above(self, exact: Ints, scale: Fraction) -> int:
        """Tell only the first place where a noisy value passes one noisy zero, else the length.

        This is the sparse vector technique. Let the values change by d, and the answer be k.
        Raising the zero by any a >= max(d[:k]) keeps the earlier values under it, and the noise
        at k must then rise by a - d[k]. So the answer costs at most ε = (|a| + |a - d[k]|) / scale.
        """
        noise = discrete_laplace(scale, len(exact) + 1, self._entropy)
        return int(np.argmax(np.r_[exact + noise[1:] > noise[0], True]))

    def cheapest(self, costs: Ints, scale: Fraction) -> Ints:
        """Tell only which nodes of a full binary tree cover its leaves at the least noisy cost.

        Row i holds the cost of each option for node i, whose children are 2i + 1 and 2i + 2. The
        answer is each node's option, or -1 off the cover; ties go to the first. Let the costs
        change by d, along one path from the root to a leaf. Every cover has one entry k on that
        path, so lowering the chosen one's noise by d[k] - min(d on the path) lets no other cover
        gain on it. That difference, over the scale, bounds the ε that the answer costs.
        """
        noisy = costs + discrete_laplace(scale, costs.size, self._entropy).reshape(costs.shape)
        levels = np.split(noisy.min(axis=1), 2 ** np.arange(1, len(costs).bit_length()) - 1)
        least, wins = levels[-1], [np.ones(len(levels[-1]), bool)]
        for own in reversed(levels[:-1]):
            below = least[0::2] + least[1::2]
            wins.append(own <= below)
            least = np.minimum(own, below)
        uncovered, chosen = np.ones(1, bool), []
        for level in reversed(wins):
            chosen.append(uncovered & level)
            uncovered = np.repeat(uncovered & ~level, 2)
        return np.where(np.concatenate(chosen), noisy.argmin(axis=1), -1)
