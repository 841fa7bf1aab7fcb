import numpy as np
import pytest

from geodp.builder.bound_selection import choose_limit
from geodp.builder.survey import Survey
from geodp.domain.budget import WHOLE
from geodp.domain.job.options import Protection
from geodp.sample import BOUNDS, city_trips


class People:
    def __init__(self, rows):
        self.rows = np.asarray(rows, np.int64)

    def people_by_size(self, edges, norm):
        return np.histogram(self.rows, np.r_[edges, np.inf])[0]


@pytest.fixture
def choose(curator_of):
    def run(rows, epsilon=1.0, slices=1, **options):
        curator = curator_of(People(rows), epsilon=epsilon, user="id")
        protection = Protection(user="id", **options)
        histogram = Survey(curator, protection.max_points).histogram(len(rows))
        limit = choose_limit(curator, histogram, protection, slices)
        assert curator.remaining > 0.45 * WHOLE
        return limit

    return run


@pytest.mark.parametrize("limit", [1, 5, 64, 700])
def test_kept_and_dropped_rows_are_right_when_noise_is_slight(limit, choose, rng):
    rows = np.ceil(rng.lognormal(3, 1.5, 5000))
    found = choose(rows, epsilon=1e6, max_points=limit)
    assert found.kept == pytest.approx(np.minimum(rows, limit).sum(), rel=0.003)
    assert found.dropped.rows == pytest.approx(np.maximum(rows - limit, 0).sum(), rel=0.01)


def test_people_with_one_row_each_get_a_limit_of_one(choose):
    assert np.median([choose(np.ones(20_000)).max_points for _ in range(9)]) == 1


def test_the_limit_grows_with_the_budget(choose, rng):
    rows = np.ceil(rng.lognormal(3, 1.2, 5000))
    assert choose(rows, 0.3).max_points < choose(rows, 30).max_points


def test_slices_get_a_lower_limit(choose, rng):
    rows = np.ceil(rng.lognormal(3, 1.2, 5000))
    assert 2 * choose(rows, slices=24).max_points <= choose(rows).max_points


def test_the_variance_allows_for_a_long_tail_that_noise_hides(choose, rng):
    rows = np.minimum(1 + 4 * rng.pareto(1.3, 6000), 3000).astype(int)
    limits = [choose(rows, max_points=4).dropped for _ in range(100)]
    errors = [each.rows - (rows.clip(4, each.counted_rows) - 4).sum() for each in limits]
    assert np.mean(np.square(errors) < [4.5 * each.variance for each in limits]) > 0.92


def test_one_heavy_person_does_not_move_the_total(choose):
    rows = np.r_[np.full(10_000, 4), 900_000]
    totals = [(limit := choose(rows)).kept + limit.dropped.rows for _ in range(20)]
    assert np.median(totals) == pytest.approx(40_000, rel=0.05)
    assert max(totals) < 60_000


def test_noise_alone_is_seldom_taken_for_people(choose):
    limits = [choose([]) for _ in range(400)]
    assert np.mean([limit.dropped is None for limit in limits]) > 0.95
    assert max(limit.max_points for limit in limits) <= 256


def test_counts_estimate_all_rows_by_default(seeded_build):
    trips, options = city_trips(60_000, 5000), {"bounds": BOUNDS, "epsilon": 4, "user": "person"}
    release = seeded_build(trips, max_points=3, **options)
    kept = seeded_build(trips, max_points=3, kept_only=True, **options)
    assert release.total == pytest.approx(60_000, rel=0.05)
    assert kept.total == pytest.approx(15_000, rel=0.03)
    assert (release.manifest.rescaled, kept.manifest.rescaled) == (True, False)
    assert release.manifest.kept_share == pytest.approx(0.25, abs=0.02)
    low, high = release.interval(BOUNDS, level=0.9999)
    assert low < 60_000 < high


def test_noise_at_high_marks_never_wrecks_the_total(choose, rng):
    rows = np.ceil(rng.lognormal(3, 1, 4000))
    totals = [(limit := choose(rows, max_points=4)).kept + limit.dropped.rows for _ in range(500)]
    assert np.median(totals) == pytest.approx(rows.sum(), rel=0.03)
    assert np.quantile(totals, 0.99) < 1.2 * rows.sum()
    assert max(totals) < 2 * rows.sum()
