from fractions import Fraction

import numpy as np
import pytest
from scipy import special, stats

from geodp.trusted.sampling.choice import exponential_choice


@pytest.mark.parametrize("word_bits", [64, 1])
@pytest.mark.parametrize(
    ("scores", "rate"),
    [([0, -1, -2, -3, -3, -7], "1/2"), ([10**12, 10**12 - 3000, 10**12 - 500], "1/1000")],
)
def test_distribution(scores, rate, word_bits, rng):
    scores, rate = np.array(scores), Fraction(rate)
    drawn = [exponential_choice(scores, rate, rng.bytes, word_bits) for _ in range(4000)]
    expected = 4000 * special.softmax((scores - scores.max()) * float(rate))
    assert stats.chisquare(np.bincount(drawn), expected).pvalue > 1e-3


def test_many_poor_candidates_keep_their_joint_weight(rng):
    scores = np.r_[0, np.full(2000, -8)]
    best = sum(exponential_choice(scores, Fraction(1), rng.bytes) == 0 for _ in range(2000))
    assert stats.binomtest(best, 2000, 1 / (1 + 2000 * np.exp(-8))).pvalue > 1e-3


def test_a_hopeless_candidate_remains_possible():
    """Its weight, exp(-2000), is zero as a float."""
    replies = iter([(1 << 60).to_bytes(8)[:8]])

    def entropy(size):
        first = next(replies, None)
        return bytes(size) if first is None else (int.from_bytes(first) << 3).to_bytes(8)

    assert exponential_choice(np.array([0, -2000]), Fraction(1), entropy) == 1
