from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from geodp import GeodpError
from geodp.release.intervals import interval

PLAIN = SimpleNamespace(mechanism="auto", rescaled=False, kept_share=None)


@pytest.mark.parametrize("level", [0.5, 0.8, 0.95, 0.999])
def test_the_level_holds_for_one_laplace_draw_and_for_many(level):
    (low,), (high,) = interval(np.array([100.0]), np.array([4.0]), level, PLAIN)
    laws = stats.norm(100, 2), stats.laplace(100, np.sqrt(2))
    assert min(law.cdf(high) - law.cdf(low) for law in laws) == pytest.approx(level)


def test_a_range_stops_at_zero_but_always_holds_its_estimate():
    low, high = interval(np.array([3.0, -3, -50]), np.full(3, 25.0), 0.95, PLAIN)
    assert low.tolist() == [0, -3, -50]
    assert high == pytest.approx([13.59, 7.59, 0], abs=0.01)


def test_rescaled_counts_allow_for_the_rows_that_were_dropped(rng):
    errors = {"scale_error": 0.02, "clumping": 0, "drift": 0, "scaled_total": 4000}
    manifest = SimpleNamespace(mechanism="auto", rescaled=True, kept_share=0.25, **errors)
    counts = rng.binomial(4000, 0.25, 20_000) / 0.25 * rng.normal(1, 0.02, 20_000)
    low, high = interval(counts, np.zeros(20_000), 0.8, manifest)
    assert np.mean((low <= 4000) & (high >= 4000)) == pytest.approx(0.8, abs=0.02)


def test_a_place_that_looks_empty_could_be_a_frequent_visitors(rng):
    errors = {"scale_error": 0, "clumping": 40, "drift": 0, "scaled_total": 1e9}
    manifest = SimpleNamespace(mechanism="auto", rescaled=True, kept_share=0.25, **errors)
    counts, ones = 40.0 * rng.poisson(2, 2000), np.ones(2000)  # Visits are seen 40 at a time.
    assert (interval(counts, ones, 0.95, manifest, ones)[1] >= 80).all()
    assert interval(np.zeros(1), np.zeros(1), 0.95, manifest)[1] == 0


@pytest.mark.parametrize("level", [0, 1, 95, float("nan")])
def test_a_level_outside_zero_to_one_is_refused(level):
    with pytest.raises(GeodpError, match="level"):
        interval(np.ones(1), np.ones(1), level, PLAIN)
