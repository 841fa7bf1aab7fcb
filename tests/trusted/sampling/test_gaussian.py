from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import stats

from geodp.trusted.sampling import gaussian
from geodp.trusted.sampling.gaussian import FAST, TilingSizes, rounded_gaussian

# One point in eight is in the tail, and one bit at a time leaves nearly every decision tied.
COARSE = TilingSizes(column_bits=0, rows=2, tile_bits=3, point_bits=1)
ROUGH = TilingSizes(column_bits=2, rows=8, tile_bits=6, point_bits=4)


def fit(samples, sigma):
    """The chi-squared p-value against the rounded normal, in bins that reach into the tails."""
    reach = stats.norm.isf(10 / len(samples))
    edges = np.unique(np.floor(np.linspace(-reach, reach, 60) * float(sigma))) + 0.5
    expected = np.diff(stats.norm.cdf(np.r_[-np.inf, edges, np.inf] / float(sigma))) * len(samples)
    observed = np.bincount(np.searchsorted(edges, samples), minlength=len(expected))
    used = expected > 5
    statistic = ((observed - expected)[used] ** 2 / expected[used]).sum()
    return stats.chi2.sf(statistic, used.sum() - 1)


@pytest.mark.parametrize("sigma", ["1/5", "1", "22/7", "4095", "4096", "1e9"])
def test_samples_follow_the_rounded_normal(sigma, rng):
    assert fit(rounded_gaussian(Fraction(sigma), 2_000_000, rng.bytes), Fraction(sigma)) > 1e-3


@pytest.mark.parametrize(("precision", "size"), [(COARSE, 8000), (ROUGH, 60_000)])
@pytest.mark.parametrize("sigma", ["2/3", "50"])
def test_forced_ties_and_tails_change_nothing(precision, size, sigma, rng):
    samples = rounded_gaussian(Fraction(sigma), size, rng.bytes, precision)
    assert fit(samples, Fraction(sigma)) > 1e-3


def test_it_is_not_the_discrete_gaussian(rng):
    zeros = np.mean(rounded_gaussian(Fraction(1, 2), 100_000, rng.bytes) == 0)
    assert zeros == pytest.approx(0.6827, abs=0.005)  # The discrete one gives 0.7866.


def test_the_tail_tile_holds_the_normal_tail(rng):
    tiling, tries = gaussian._tiling(FAST), 8000
    forced = [np.full(tries, tiling.tail, "<u2").tobytes()]
    samples = tiling.sample(
        Fraction(10**6), tries, 15, lambda size: forced.pop() if forced else rng.bytes(size)
    )
    area = stats.norm.sf(tiling.tail_start) * np.sqrt(2 * np.pi)
    chance = area * FAST.rows * 2**FAST.column_bits
    assert stats.binomtest(len(samples), tries, chance).pvalue > 1e-3
    tail = stats.truncnorm(tiling.tail_start, np.inf)
    assert stats.kstest(np.abs(samples) / 1e6, tail.cdf).pvalue > 1e-3


def test_a_huge_sigma_has_random_low_bits(rng):
    sigma = Fraction(10**15) + Fraction(1, 3)
    samples = rounded_gaussian(sigma, 20_000, rng.bytes)
    assert fit(samples, sigma) > 1e-3
    assert stats.chisquare(np.bincount(samples % 64)).pvalue > 1e-3


def test_a_tiny_sigma_gives_zeros(rng):
    assert not rounded_gaussian(Fraction(1, 10**9), 100_000, rng.bytes).any()


@pytest.mark.parametrize("size", [0, 1, 33, 70_000])
def test_sizes(size, rng):
    samples = rounded_gaussian(Fraction(3), size, rng.bytes)
    assert (samples.shape, samples.dtype) == ((size,), np.int64)


def test_the_float_curve_is_within_its_stated_error(rng):
    x = np.r_[rng.uniform(0, 6, 2000), 0, 1e-9, 19, 100]
    exact = np.array([float(mpmath.exp(-(mpmath.mpf(value) ** 2) / 2)) for value in x])
    assert np.abs(gaussian._curve(x) - exact).max() < gaussian._CURVE_ERROR / 2


@pytest.mark.parametrize("precision", [FAST, ROUGH, COARSE])
def test_tiles_cover_the_curve_once_and_inner_ones_are_under_it(precision):
    tiling = gaussian._tiling(precision)
    per_unit = 2**precision.column_bits
    inner = np.bincount(tiling.columns[: tiling.inner], minlength=tiling.tail_start * per_unit)
    for column, under in enumerate(inner.tolist()):
        edge = tiling.edge_rows[tiling.columns[tiling.inner : tiling.tail] == column].tolist()
        assert edge == list(range(under, under + len(edge)))
        left, right = (
            precision.rows * mpmath.exp(-((mpmath.mpf(x) / per_unit) ** 2) / 2)
            for x in (column, column + 1)
        )
        assert under <= right < left <= under + len(edge)
    assert mpmath.exp(-(tiling.tail_start**2) / 2) < float(tiling.first_step)
