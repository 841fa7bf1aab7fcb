from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from geodp.trusted.sampling.reduction import reduced_laplace

SIZE, SCALE = 200_000, Fraction(10)


def chain(rng, *steps):
    """The noise after each of several looks."""
    noises, had = [np.zeros(SIZE, int)], np.zeros(SIZE, int)
    for more in steps:
        noises.append(reduced_laplace(noises[-1], had, np.full(SIZE, more), SCALE, rng.bytes))
        had = had + more
    return noises[1:]


def fits(samples, rate):
    edges = np.r_[-np.inf, -5.5:6, np.inf]
    expected = np.diff(stats.dlaplace.cdf(edges, rate)) * len(samples)
    return stats.chisquare(np.histogram(samples, edges)[0], expected).pvalue > 1e-4


def test_each_look_has_the_noise_of_all_its_steps(rng):
    first, second, third = chain(rng, 1, 3, 6)
    assert fits(first, 0.1)
    assert fits(second, 0.4)
    assert fits(third, 1.0)


@pytest.mark.parametrize("earlier", [0, 1])
def test_earlier_noise_adds_something_independent_of_the_last(earlier, rng):
    noises = chain(rng, 2, 3, 4)
    added, last = np.clip(noises[earlier] - noises[-1], -4, 4), np.clip(noises[-1], -3, 3)
    assert stats.chi2_contingency(stats.contingency.crosstab(added, last).count).pvalue > 1e-4


def test_both_answers_together_reveal_no_more_than_the_last(rng):
    """A count of 1 shifts both answers of a count of 0. Separate looks would lose 0.3 + 0.8."""
    first, last = chain(rng, 3, 5)
    table = np.histogram2d(first, last, [np.arange(-6.5, 7)] * 2)[0]
    common = (table[1:, 1:] > 2000) & (table[:-1, :-1] > 2000)
    losses = np.abs(np.log(table[1:, 1:][common] / table[:-1, :-1][common]))
    assert common.sum() > 5
    assert losses == pytest.approx(0.8, abs=0.1)


def test_cells_with_different_histories_share_a_call(rng):
    (old,) = chain(rng, 2)
    again = np.arange(SIZE) % 2 == 1
    new = reduced_laplace(old, 2 * again, np.where(again, 5, 3), SCALE, rng.bytes)
    assert fits(new[again], 0.7)
    assert fits(new[~again], 0.3)
    assert abs(np.corrcoef(old[~again], new[~again])[0, 1]) < 0.02
