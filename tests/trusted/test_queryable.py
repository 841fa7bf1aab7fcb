import math
import os
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import geodp
from geodp.domain.budget import WHOLE
from geodp.mechanisms.base import Mechanism
from geodp.trusted.baselines.medians import private_medians
from geodp.trusted.baselines.privtree import grow_privtree
from geodp.trusted.calibration import Calibration, root_above
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import ROOT


def test_each_location_has_its_own_budget(queryable_of):
    queryable = queryable_of([(1, 1)])
    queryable.measure(ROOT, WHOLE // 4)
    west, east = queryable.split(ROOT, 2, 1).cells
    queryable.measure([west], 3 * WHOLE // 4)
    pieces = queryable.split([west, east], 8, 8)
    assert queryable.remaining(pieces.cells).tolist() == (pieces.owner * (3 * WHOLE // 4)).tolist()
    with pytest.raises(geodp.BudgetError):
        queryable.measure(pieces.cells, 1)
    assert queryable.remaining(pieces.cells).max() == 3 * WHOLE // 4


def test_empty_places_are_metered_too(queryable_of):
    queryable = queryable_of([])
    queryable.measure(ROOT, WHOLE)
    with pytest.raises(geodp.BudgetError):
        queryable.measure(queryable.cut(ROOT, 0, np.array([3])).cells, 1)


@pytest.mark.parametrize(
    ("cells", "share"), [([1, 1], 5), ([0], 5), ([1, -2], 5), ([1], 0), ([1], -5), ([1], 0.5)]
)
def test_overlaps_and_refunds_are_refused(cells, share, queryable_of):
    queryable = queryable_of([(1, 1)])
    queryable.split(ROOT, 2, 1)
    with pytest.raises(ValueError, match=r"distinct leaves|positive integers"):
        queryable.measure(cells, share)


def test_a_mechanism_cannot_move_cells(queryable_of):
    with pytest.raises(ValueError, match="read-only"):
        queryable_of([]).rects[0, 0] = 5


def test_an_overspending_mechanism_is_refused():
    class Greedy(Mechanism):
        name = "greedy"

        def measure(self, queryable, hints):
            queryable.measure(ROOT, WHOLE // 2)
            queryable.measure(queryable.split(ROOT, 2, 2).cells, WHOLE // 2 + 1)

    with pytest.raises(geodp.BudgetError, match="refused"):
        geodp.privatize(
            np.ones((5, 2)), bounds=(0, 0, 2, 2), epsilon=1, unit="row", mechanism=Greedy()
        )


@pytest.mark.parametrize(("gaussian", "strength"), [(False, 1), (True, 1), (True, 4)])
def test_noise_has_the_stated_variance_for_each_share(gaussian, strength, queryable_of):
    queryable = queryable_of([], depth=8, strength=strength, gaussian=gaussian)
    cells = queryable.split(ROOT, 256, 256).cells
    shares = np.where(np.arange(len(cells)) % 2, WHOLE // 16, WHOLE)
    answers = queryable.measure(cells, shares)
    for share in np.unique(shares):
        chosen, budget = shares == share, strength * (share / WHOLE) ** (0.5 if gaussian else 1)
        values = np.arange(-999, 1000)
        law = np.diff(stats.norm.cdf(np.r_[values - 0.5, np.inf] * budget))
        expected = law @ values**2 if gaussian else stats.dlaplace.var(budget)
        assert answers.variances[chosen] == pytest.approx(expected, rel=1e-3)
        assert answers.counts[chosen].var() == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize("value", [1, 2, Fraction(1, 3), 10**18 + 1])
def test_roots_round_up(value):
    assert (root_above(value) - Fraction(1, 2**24)) ** 2 < value <= root_above(value) ** 2


@pytest.mark.parametrize("mu", ["1/100", "1", "8"])
def test_a_pure_step_fits_in_its_gaussian_share(mu):
    epsilon = float(Calibration(Fraction(mu), gaussian=True).pure_epsilon(WHOLE // 4))
    assert -2 * stats.norm.ppf(1 / (1 + math.exp(epsilon))) <= Fraction(mu) / 2


def test_medians_follow_the_exponential_mechanism(queryable_of):
    columns = np.array([0, 1, 1, 4, 6, 7])
    queryable = queryable_of([(x, 0) for x in columns], depth=3, strength=2000)
    drawn = [private_medians(queryable, ROOT, 0, WHOLE // 2000)[0] for _ in range(2000)]
    weights = np.exp([-abs((columns < x).sum() - (columns >= x).sum()) / 2 for x in range(1, 8)])
    assert stats.chisquare(np.bincount(drawn)[1:], 2000 * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize("epsilon", ["1/10", "1", "5", "20"])
def test_privtree_loses_at_most_its_share_on_the_worst_path(epsilon, queryable_of):
    """Maximises the exact loss over all falling counts along a path, by dynamic programming."""

    class Recorder(Noise):
        def positive(self, exact, scale):
            self.scale, self.lowest = scale, exact.min()
            return np.ones(len(exact), bool)

    noise = Recorder()
    grow_privtree(queryable_of([], 4, Fraction(epsilon), noise=noise), WHOLE, 1000)
    law, bias = stats.dlaplace(float(1 / noise.scale)), -noise.lowest
    counts, best = np.arange(40 * bias), 0
    for depth in range(26):
        chance = [law.logsf(-np.maximum(counts + more - depth * bias, -bias)) for more in (0, 1)]
        best = np.maximum.accumulate((best + chance[1] - chance[0])[::-1])[::-1]
    assert 0.4 * Fraction(epsilon) < best.max() <= Fraction(epsilon)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.usefixtures("system_noise")
def test_a_fork_does_not_repeat_noise():
    noise, zeros = Noise(), np.zeros(64, np.int64)
    noise.laplace(zeros, Fraction(100))
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        os.write(writer, noise.laplace(zeros, Fraction(100)).tobytes())
        os._exit(0)
    assert os.read(reader, 512) != noise.laplace(zeros, Fraction(100)).tobytes()
    os.waitpid(child, 0)


@pytest.mark.parametrize("gaussian", [False, True])
def test_numpy_integers_calibrate_like_python_ones(gaussian):
    calibration = Calibration(Fraction(10**15 + 1, 10**17), gaussian)
    share, sensitivity = np.int64(333_333), np.int64(2**20 + 1)
    assert calibration.scale(share, sensitivity) == calibration.scale(333_333, 2**20 + 1)
    assert root_above(np.int64(2**40)) == 2**20
