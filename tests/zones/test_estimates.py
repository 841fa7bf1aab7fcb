"""The table estimator on synthetic tables whose truth is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from geodp.domain.measurements import NoisyTable
from geodp.inference.tables import estimate_table
from geodp.release.table_estimate import Sums

ZONES = 120


@pytest.fixture
def centres(rng):
    return np.c_[rng.uniform(0, 30, (ZONES, 2)), np.zeros(ZONES)]


@pytest.fixture
def estimated(rng, centres):
    def estimate(truth, scale=5.0, gaussian=False):
        law = stats.norm(0, scale) if gaussian else stats.dlaplace(1 / scale)
        noisy = truth + np.rint(law.rvs(truth.shape, random_state=rng)).astype(int)
        measured = NoisyTable(noisy[None], 1, scale, law.var(), gaussian)
        return estimate_table(measured, centres, np.ones(ZONES, bool)).counts, noisy

    return estimate


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


def gravity(rng, centres):
    sizes = rng.lognormal(0, 1.2, ZONES)
    distances = np.linalg.norm(centres[:, None] - centres, axis=2)
    return rng.poisson(30 * np.outer(sizes, sizes) * np.exp(-distances / 3))[None]


def hours(rng, centres):
    profile = 1.1 + np.sin(np.arange(24) / 24 * 2 * np.pi)
    return rng.poisson(np.outer(profile, rng.lognormal(1, 1.5, ZONES)))


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("table", [gravity, hours])
def test_structure_is_used_and_totals_are_not_inflated(estimated, rng, centres, table, gaussian):
    counts, noisy = estimated(truth := table(rng, centres), gaussian=gaussian)
    assert counts.min() >= 0
    assert counts.sum() == pytest.approx(noisy.sum())
    assert rmse(counts - truth) < rmse(noisy.clip(0) - truth) / 1.5


def test_a_table_with_no_structure_is_no_worse_than_its_noise(estimated, rng):
    counts, noisy = estimated(truth := rng.integers(0, 200, (24, ZONES)))
    assert rmse(counts - truth) < 1.01 * rmse(noisy - truth)


def test_a_surprising_entry_is_not_shrunk_away(estimated, rng, centres):
    truth = gravity(rng, centres)
    odd = np.unravel_index(rng.choice(np.flatnonzero(truth == 0), 5), truth.shape)
    truth[odd] = 120
    counts, noisy = estimated(truth)
    np.testing.assert_allclose(counts[odd], noisy[odd], atol=12)


@pytest.mark.parametrize("scale", [0.3, 1e4, 1e9])
@pytest.mark.parametrize("shape", [(1, ZONES), (2, ZONES), (3, ZONES, ZONES)])
def test_an_empty_table_gives_finite_estimates(estimated, scale, shape):
    counts, noisy = estimated(np.zeros(shape, int), scale, gaussian=True)
    assert counts.sum() == pytest.approx(max(noisy.sum(), 0), abs=1e-6 * scale)


def test_means_of_small_zones_are_drawn_toward_their_neighbours(rng, centres):
    rows, means = rng.integers(20, 200, ZONES), 0.2 + centres[:, 0] / 100
    parts = np.array([1 - means, means]) * rows + rng.laplace(0, 10, (2, ZONES))
    measured = NoisyTable(np.rint(parts[:, None] * 1e6).astype(int), 1e-6, 10, 200, False)
    (found,) = estimate_table(measured, centres, np.ones(ZONES, bool)).positions
    assert rmse(found - means) < rmse((parts[1] / parts.sum(axis=0)).clip(0, 1) - means) / 2


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95, 0.99])
@pytest.mark.parametrize("epsilon", [0.05, 0.5, 1, 2, 3, 5])
@pytest.mark.parametrize("entries", [1, 2, 7])
def test_intervals_of_counts_hold_by_the_exact_law(level, epsilon, entries):
    law, reach = stats.dlaplace(epsilon), np.arange(-600, 601)
    summed = np.ones(1)
    for _ in range(entries):
        summed = np.convolve(summed, law.pmf(reach))
    noise = np.arange(len(summed)) - 600.0 * entries
    low, high = Sums(noise[None], np.array(entries * law.var()), True).count_range(level)
    assert summed[(low <= 0) & (high >= 0)].sum() >= level - 0.01


@pytest.mark.parametrize(("rows", "mean"), [(3, 0.5), (40, 0.02), (40, 0.5), (5000, 0.9)])
def test_intervals_of_means_and_sums_hold(rng, rows, mean):
    parts = np.array([[1 - mean], [mean]]) * rows + rng.laplace(0, 2, (2, 20_000))
    sums = Sums(parts, np.full(20_000, 8.0))
    low, high = sums.position_range(0.95, SimpleNamespace(scale_up=1))
    assert np.mean((low <= mean) & (mean <= high)) > 0.94
    low, high = sums.value_range((-10, 30), 0.95)
    total = rows * (40 * mean - 10)
    assert np.mean((low <= total) & (total <= high)) > 0.94
