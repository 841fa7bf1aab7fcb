"""Sums and means on a map, against pandas."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodp

BOUNDS = (-74.1, 40.6, -73.8, 40.9)
FARES = {"x": "lon", "y": "lat", "bounds": BOUNDS, "value": "fare", "value_range": (-10, 40)}


@pytest.fixture(scope="module")
def rides():
    """Fares that rise to the east and for cards, with refunds in the south."""
    rng, size = np.random.default_rng(3), 60_000
    lon, lat = rng.normal((-73.95, 40.75), 0.05, (size, 2)).clip(BOUNDS[:2], BOUNDS[2:]).T
    kind = rng.choice(["cash", "card"], size)
    fare = rng.gamma(2, 3, size) + 50 * (lon + 74.1) + 8 * (kind == "card") - 25 * (lat < 40.68)
    columns = {"lon": lon, "lat": lat, "kind": kind, "rider": rng.integers(0, 30_000, size)}
    return pd.DataFrame(columns).assign(fare=fare)


def truth(rides, shapes):
    fares = rides.fare.clip(-10, 40)
    within = [fares[shapely.intersects_xy(shape, rides.lon, rides.lat)] for shape in shapes]
    return pd.DataFrame({"sum": [f.sum() for f in within], "mean": [f.mean() for f in within]})


def test_with_no_noise_a_polygon_gets_its_sum_and_mean(seeded_build, rides, districts):
    answers = seeded_build(rides, **FARES, unit="row", epsilon=1e4).query(districts)
    expected = truth(rides, districts.geometry)
    np.testing.assert_allclose(answers["mean"], expected["mean"], atol=0.4)
    assert expected["mean"].between(answers.mean_low, answers.mean_high).all()
    np.testing.assert_allclose(answers["sum"], expected["sum"], rtol=0.01, atol=60)


@pytest.mark.parametrize(
    "options",
    [
        {"unit": "row", "epsilon": 1},
        {"unit": "row", "mu": 0.3, "mechanism": "uniform-grid"},
        {"user": "rider", "epsilon": 2},
    ],
    ids=str,
)
def test_intervals_hold_for_boxes(seeded_build, rides, rng, options):
    centres, half = rides[["lon", "lat"]][:150].to_numpy(), rng.uniform(0.003, 0.06, (150, 1))
    answers = seeded_build(rides, **FARES, **options).query(np.c_[centres - half, centres + half])
    for name, expected in truth(rides, answers.geometry).items():
        assert expected.between(answers[f"{name}_low"], answers[f"{name}_high"]).mean() > 0.92
    assert (answers.mean_high - answers.mean_low).median() < 3


def test_slices_have_their_own_means_and_survive_a_file(seeded_build, rides, tmp_path):
    release = seeded_build(
        rides, **FARES, unit="row", epsilon=2, slice_by="kind", slices="cash,card"
    )
    release.select("card").save(tmp_path / "card.geodp")
    whole = geopandas.GeoSeries([shapely.box(*BOUNDS), shapely.box(0, 0, 1, 1)], crs=4326)
    answers = geodp.open(tmp_path / "card.geodp").query(whole)
    pd.testing.assert_frame_equal(answers, release.select("card").query(whole))
    expected = rides.fare.clip(-10, 40)[rides.kind == "card"].mean()
    assert answers["mean"][0] == pytest.approx(expected, abs=0.15)
    assert answers.loc[1, ["sum", "sum_low", "mean", "mean_high"]].isna().all()
