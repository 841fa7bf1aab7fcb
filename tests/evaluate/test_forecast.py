import json

import numpy as np
import pandas as pd
import pytest

from geodp import sample
from geodp.builder import build
from geodp.domain.budget import Budget
from geodp.domain.job import Job
from geodp.evaluate.forecast import error, forecast
from geodp.trusted.noise import Noise


def misses(frame, bounds, budget, rng, points_each=1, **whom):
    """Real error over forecast error, for boxes of three sizes that lie on points."""
    job = Job.from_options(bounds=bounds, **budget, **whom or {"unit": "row"})
    release = build(frame, job, ledger=None, noise=Noise(rng.bytes))
    points, extent = frame[["lon", "lat"]].to_numpy(), np.subtract(bounds[2:], bounds[:2])
    x, y = points.T.copy()
    ratios = []
    for side in (0.01, 0.03, 0.1):
        corners = rng.choice(points, 150) - side * extent * rng.random((150, 2))
        boxes = np.c_[corners, corners + side * extent]
        counts = [np.count_nonzero((w <= x) & (x < e) & (s <= y) & (y < n)) for w, s, e, n in boxes]
        expected = [error(job.budget, max(count, 1), points_each) for count in counts]
        ratios.append(np.sqrt(np.mean(((release.count(boxes) - counts) / expected) ** 2)))
    return np.array(ratios)


@pytest.mark.parametrize("budget", [{"epsilon": 0.1}, {"epsilon": 2}, {"mu": 0.3}])
def test_it_predicts_builds_of_a_city_that_it_was_not_fitted_to(budget, rng):
    ratios = misses(sample.city_trips(30_000), sample.BOUNDS, budget, rng)
    assert np.all((ratios > 0.5) & (ratios < 2))


def test_it_predicts_a_build_that_protects_people(rng):
    trips = sample.city_trips(100_000, people=10_000)
    ratios = misses(trips, sample.BOUNDS, {"epsilon": 1}, rng, points_each=10, user="person")
    assert np.all((ratios > 1 / 3) & (ratios < 3))  # Wide, as rows are picked without a seed.


def test_it_still_fits_real_data(shared, rng):
    folder = shared / "data/train"
    ratios = [
        misses(
            pd.read_parquet(folder / f"{item['name']}.parquet"), item["bbox"], {"epsilon": 1}, rng
        )
        for item in json.loads((folder / "catalog.json").read_text())
        if item["rows"] < 60_000
    ]
    assert 0.7 < np.median(ratios) < 1.4


def test_the_table_agrees_with_itself():
    budget = Budget(epsilon=0.5)
    expected = forecast(budget, people=50_000, area=900, points_each=4)
    assert [region.points for region in expected.regions] == [10, 100, 1000, 10_000, 100_000]
    assert expected.regions[-1].side_km ** 2 == pytest.approx(450)
    useful = expected.smallest_useful
    assert error(budget, useful, 4) == pytest.approx(useful / 10, rel=0.02)
