import itertools
from collections import Counter
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from geodp.trusted.sampling import laplace
from geodp.trusted.sampling.bits import exp_bounds, random_below
from geodp.trusted.sampling.laplace import FAST, Precision, discrete_laplace

TINY = Precision(head_bits=1, word_bits=3, table_bits=1)  # Ties and overflows at every turn.


def fit(samples, scale):
    """The chi-square p-value against SciPy's distribution, in bins of about equal chance."""
    law = stats.dlaplace(float(1 / scale))
    edges = np.unique(law.ppf([1e-3, *np.linspace(0.02, 0.98, 40), 1 - 1e-3]))
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(samples)
    seen = np.bincount(np.searchsorted(edges, samples), minlength=len(expected))
    return stats.chisquare(seen, expected).pvalue


@pytest.mark.parametrize("scale", ["1/3", "1", "7/3", "100", "1023", "1025", "50000", "1e13"])
def test_distribution(scale, rng):
    assert fit(discrete_laplace(Fraction(scale), 400_000, rng.bytes), Fraction(scale)) > 1e-3


@pytest.mark.parametrize("scale", ["1/2", "2", "9"])
@pytest.mark.parametrize("precision", [TINY, Precision(2, 3, 3)])
def test_distribution_with_forced_ties_and_tails(scale, precision, rng):
    samples = discrete_laplace(Fraction(scale), 6_000, rng.bytes, precision)
    assert fit(samples, Fraction(scale)) > 1e-3


def test_every_bit_string_gives_the_inverse_of_the_true_distribution():
    """Feeds the table every 9-bit start of U, so the check has no sampling error."""
    table, counts = laplace._Table(Fraction(1, 2), Precision(1, 3, 2)), Counter()
    for words in itertools.product(range(8), repeat=3):
        first, *later = words
        replies = iter(
            [(first >> 2 << 15).to_bytes(2, "little"), ((first & 3) << 14).to_bytes(2, "little")]
            + [bytes([word << 5]) for word in later]
        )
        try:
            value = table.capped(1, lambda size, replies=replies: next(replies) if size else b"")
        except StopIteration:
            continue  # Nine bits were too few to tell.
        low = mpmath.mpf(first * 64 + later[0] * 8 + later[1]) / 512
        for uniform in (low, low + mpmath.mpf(1) / 512):
            assert value[0] == sum(uniform < mpmath.exp(-j / 2) for j in range(1, 5))
        counts[int(value[0])] += 1
    assert counts.total() == 512 - 4  # One open interval around each power.


@pytest.mark.parametrize("rate", ["1", "1/1000", "37/11", "1e-15", "50", "1e9"])
def test_table_holds_the_exact_floors(rate):
    rate = Fraction(rate)
    with mpmath.workprec(400):
        ratio = mpmath.exp(-mpmath.mpf(rate.numerator) / rate.denominator)
        table = laplace._Table(rate, FAST)
        expected = [int(2**64 * ratio**j) for j in range(table.length, 0, -1)]
        low, high = exp_bounds(rate, 200)
        assert low <= 2**200 * ratio <= high
    assert table.ascending.tolist() == expected


def test_the_tail_has_no_end(rng):
    """Zero bits mean a tiny U, which must lead far past any table."""
    zeros = iter(range(80))
    value = laplace.geometric(
        Fraction(1), 1, lambda n: bytes(n) if next(zeros, None) is not None else rng.bytes(n), FAST
    )
    assert value[0] >= 40 * 12


def test_huge_budgets_add_nothing(rng):
    assert not discrete_laplace(Fraction(1, 10**9), 1000, rng.bytes).any()


def test_random_below_is_uniform(rng):
    counts = np.bincount([random_below(rng.bytes, 5) for _ in range(5000)])
    assert len(counts) == 5
    assert stats.chisquare(counts).pvalue > 1e-3
