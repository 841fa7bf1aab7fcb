import json
import pickle
import sqlite3

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodp
from geodp.sample import BOUNDS, city_trips

BOX = (-74.02, 40.70, -73.97, 40.76)
WEEK = "day:2024-03-01..2024-03-07"
EARLY, LATE = "2024-03-01..2024-03-03", "2024-03-04..2024-03-07"
CLOCK = {"time": "time", "timezone": "UTC", "epsilon": 1, "unit": "row"}
X, Y = np.meshgrid(np.linspace(-74.1, -73.87, 12), np.linspace(40.62, 40.85, 12))
SQUARES = geopandas.GeoDataFrame(
    {"code": range(X.size)},
    geometry=shapely.box(X.ravel(), Y.ravel(), X.ravel() + 0.02, Y.ravel() + 0.02),
    crs=4326,
)
PLACES = {"map": {"bounds": BOUNDS}, "table": {"zones": SQUARES, "zone_id": "code"}}


@pytest.fixture(scope="module")
def trips():
    """A week in which the west of the city loses half of its trips from Monday on."""
    trips = city_trips(50_000)
    return trips[(trips.time < "2024-03-04") | (trips.lon > -73.99) | (trips.index % 2 == 0)]


@pytest.fixture(scope="module", params=PLACES)
def releases(request, trips):
    options = CLOCK | PLACES[request.param]
    return {own: geodp.privatize(trips, slices=own, **options) for own in (WEEK, EARLY, LATE)}


@pytest.fixture
def files(releases, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, release in zip(("week", "early", "late"), releases.values(), strict=True):
        release.save(f"{name}.geodp")
    SQUARES.to_file("squares.geojson")


def truth(trips, first, last):
    rows = trips[trips.time.dt.day.between(first, last)]
    return np.array([shapely.contains_xy(s, rows.lon, rows.lat).sum() for s in SQUARES.geometry])


@pytest.mark.parametrize("selections", [False, True])
def test_intervals_hold_the_true_change(releases, trips, selections):
    early, late = (releases[WEEK].select(s) if selections else releases[s] for s in (EARLY, LATE))
    old, new = truth(trips, 1, 3), truth(trips, 4, 7)
    difference, low, high = change = late.change(early, SQUARES)
    assert difference == pytest.approx(late.count(SQUARES) - early.count(SQUARES))
    assert np.mean((low <= new - old) & (new - old <= high)) > 0.9
    known = ~np.isnan(change.percent) & (old > 0)
    assert known[old > 100].all()
    for name, days in ("percent", 1), ("rate", 4 / 3):
        true = 100 * (new[known] / old[known] / days - 1)
        low, high = (getattr(change, f"{name}_{end}")[known] for end in ("low", "high"))
        assert np.mean((low <= true) & (true <= high)) > 0.9
    busy_west = (old > 300) & (SQUARES.bounds.maxx < -73.99)
    assert set(change.rate_trend[busy_west]) == {"down"}
    assert np.mean(change.trend[new == old] == "within noise") > 0.85


def test_one_region_gives_plain_values(releases):
    change = releases[LATE].change(releases[EARLY], SQUARES.geometry[65])
    assert [type(each) for each in (*change, change.trend)] == [float, float, float, str]
    assert pickle.loads(pickle.dumps(change)).percent == change.percent
    assert releases[LATE].change(releases[EARLY], (0, 0, 1, 1)).trend == "not comparable"


def test_by_slice_is_each_selection_in_turn(releases):
    week = releases[WEEK]
    table = week.query(SQUARES, by_slice=True)
    assert list(table.code) == list(SQUARES.code.repeat(7))
    for label, rows in table.groupby("slice"):
        expected = week.select(label).estimate(SQUARES)
        np.testing.assert_allclose(rows[["count", "low", "high"]].T, expected)


@pytest.mark.usefixtures("files")
def test_the_command_line(cli, releases):
    since = ("query", "late.geodp", "--since", "early.geodp")
    expected = releases[LATE].change(releases[EARLY], BOX)
    out = cli(*since, "--bbox", *BOX)[1]
    assert f"{expected.difference:+,.0f} (95% interval" in out
    assert "cover 4 days, and the earlier 3" in out
    answer = json.loads(cli(*since, "--bbox", *BOX, "--json")[1])
    assert (answer["rate"], answer["since_slices"]) == (expected.rate, f"{EARLY} (UTC)")

    cli(*since, "--regions", "squares.geojson", "-o", "change.gpkg")
    layer = geopandas.read_file("change.gpkg", layer=0)
    assert list(layer.trend == "within noise") == list((layer.low <= 0) & (layer.high >= 0))
    with sqlite3.connect("change.gpkg") as package:
        assert "within noise" in package.execute("SELECT styleQML FROM layer_styles").fetchone()[0]

    week = ("query", "week.geodp", "--regions", "squares.geojson")
    cli(*week, "--slices", "Mon", "--since-slices", "Sun", "-o", "change.csv")
    assert set(pd.read_csv("change.csv").since_slices) == {"2024-03-03 (UTC)"}
    cli(*week, "--by-slice", "--slices", "Sat,Sun", "-o", "days.csv")
    assert list(pd.read_csv("days.csv").slice) == ["2024-03-02", "2024-03-03"] * len(SQUARES)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"crs": 32618, "input_crs": 4326, "bounds": (5e5, 44e5, 7e5, 46e5)}, "crs"),
        ({"unit": None, "user": "person", "max_points": 2, "kept_only": True}, "up to 2 rows"),
    ],
)
def test_releases_that_count_unlike_things_are_refused(seeded_build, trips, other, words):
    plain = {"bounds": BOUNDS, "epsilon": 1, "unit": "row", "depth": 4}
    with pytest.raises(geodp.GeodpError, match=words):
        seeded_build(trips, **plain).change(seeded_build(trips, **plain | other), BOX)


def test_a_region_that_the_two_cover_differently_has_no_change(seeded_build, trips):
    plain = {"bounds": BOUNDS, "epsilon": 1, "unit": "row", "depth": 6}
    closed = seeded_build(trips, **plain, exclude=shapely.box(-74, 40.7, -73.98, 40.74))
    change = closed.change(seeded_build(trips, **plain), [BOX, (-73.9, 40.6, -73.8, 40.7)])
    assert list(change.trend) == ["not comparable", "within noise"]
    assert np.isnan(change.difference[0])


@pytest.mark.usefixtures("files")
def test_places_that_need_no_file(cli, releases):
    late, since = releases[LATE], ("query", "late.geodp", "--since", "early.geodp")
    cli(*since, "--regions", "grid:5000", "-o", "cells.parquet")
    cells = geopandas.read_parquet("cells.parquet")
    assert cells.after.sum() == pytest.approx(late.total, rel=0.01)
    if not late.manifest.zones:
        assert "Say where" in cli(*since)[2]
        return
    own = pd.DataFrame(json.loads(cli(*since, "--json")[1]))
    assert list(own.code) == list(SQUARES.code)
    np.testing.assert_allclose(
        own[["difference", "low", "high"]].T, late.change("early.geodp", SQUARES)
    )


def test_only_declared_periods_have_a_rate(seeded_build, trips):
    def weekend_against_the_rest(slices):
        release = seeded_build(trips, bounds=BOUNDS, depth=8, slices=slices, **CLOCK)
        return release.select("Sat,Sun").change(release.select("Mon-Fri"), BOX)

    march = weekend_against_the_rest("2024-03,weekday")  # It has 10 such days, and 21 others.
    assert 100 + march.rate == pytest.approx((100 + march.percent) * 21 / 10)
    assert not hasattr(weekend_against_the_rest("weekday"), "rate")


@pytest.mark.parametrize("epsilon", [2, 3.8])
def test_noise_of_whole_rows_is_allowed_for_on_both_sides(seeded_build, epsilon):
    x, y = np.random.default_rng(1).uniform(0, 50_000, (2, 60_000))
    grid = {"bounds": (0, 0, 50_000, 50_000), "crs": 32631, "zones": "grid:1000", "unit": "row"}
    one, again = (seeded_build(np.c_[x, y], epsilon=epsilon, **grid) for _ in range(2))
    assert np.mean(one.change(again).trend == "within noise") > 0.95


@pytest.mark.parametrize("ending", ["csv", "dbf", "geojson", "fgb", "gpkg", "parquet"])
def test_every_layer_names_its_slices(releases, tmp_path, ending):
    path = tmp_path / f"out.{ending}"
    grid = {} if releases[WEEK].manifest.zones else {"grid": 9000}
    releases[WEEK].export(
        path.with_suffix(".shp") if ending == "dbf" else path, slices="Sat", **grid
    )
    assert b"2024-03-02" in path.read_bytes()
