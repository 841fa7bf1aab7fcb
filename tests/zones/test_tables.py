"""Tables on zones against pandas."""

import pickle

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import geodp
from geodp.accounting.ledger import Ledger
from geodp.release import stored_tables

FARES = {"value": "fare", "value_range": (2, 40)}
KINDS = {"slice_by": "kind", "slices": "cash,card"}
FIGURES = ["count", "low", "high", "sum", "sum_low", "sum_high", "mean", "mean_low", "mean_high"]


def assert_table(release, expected, figure="count"):
    table = release.table()
    keys = [name for name in table if name not in FIGURES]
    found = table.set_index(keys)[figure]
    np.testing.assert_allclose(found[expected.index], expected, atol=0.02)
    assert np.nansum(found) == pytest.approx(expected.sum(), abs=0.5)


def test_counts_by_zone(exact, trips):
    release = exact()
    assert list(release.table()) == ["zone", "count", "low", "high"]
    assert_table(release, trips.groupby("start").size())
    assert release.total == pytest.approx(len(trips))


@pytest.mark.parametrize(
    "ends",
    [
        {"to_x": "end_lon", "to_y": "end_lat"},
        {"to_zone_column": "end"},
        {"zone_column": "start", "to_zone_column": "end"},
        {"zone_column": "start", "to_x": "end_lon", "to_y": "end_lat"},
    ],
    ids=str,
)
def test_flows_by_slice_with_mean_fares(exact, trips, ends):
    release = exact(**ends, **KINDS, **FARES)
    assert list(release.table()) == ["origin", "destination", "slice", *FIGURES]
    assert len(release.table()) == 12 * 12 * 2
    fares = trips.fare.clip(2, 40).groupby([trips.start, trips.end, trips.kind])
    for figure, expected in {
        "count": fares.size(),
        "sum": fares.sum(),
        "mean": fares.mean(),
    }.items():
        assert_table(release, expected, figure)
    assert release.select("card").total == pytest.approx((trips.kind == "card").sum())


@pytest.mark.parametrize("budget", [{}, {"epsilon": None, "mu": 1e6}], ids=str)
def test_distinct_people_are_counted_and_never_added(exact, trips, districts, budget):
    release = exact(user="rider", count="people", **KINDS, **budget)
    assert_table(release, trips.groupby(["start", "kind"]).rider.nunique())
    cash, first = release.select("cash"), districts.geometry[0]
    assert cash.count(first) == pytest.approx(release.table()["count"][0])
    for ask in (
        lambda: release.count(first),
        lambda: cash.count(districts.union_all()),
        lambda: cash.total,
    ):
        with pytest.raises(geodp.GeodpError, match="do not add up"):
            ask()


def test_a_count_column_weighs_counts_and_sums(exact, trips):
    rows = trips.assign(party=trips.rider % 4)
    release = exact(rows, count_column="party", **FARES)
    assert_table(release, rows.groupby("start").party.sum())
    assert_table(release, (rows.party * rows.fare.clip(2, 40)).groupby(rows.start).sum(), "sum")


def test_a_given_limit_keeps_that_many_rows(exact, trips):
    release = exact(user="rider", max_points=2, kept_only=True)
    assert release.total == pytest.approx(trips.groupby("rider").size().clip(upper=2).sum())


@pytest.mark.parametrize("spell", [str, float, "{:05d}".format, " {}.0".format])
def test_rows_name_their_zones_in_any_spelling(exact, trips, tmp_path, spell):
    rows = pd.DataFrame(
        {"PULocationID": trips.start.map(spell), "fare": "$" + trips.fare.astype(str)}
    )
    rows.to_csv(path := tmp_path / "trips.csv", index=False)
    release = exact(path, zone_column="PULocationID", **FARES)
    assert_table(release, trips.fare.clip(2, 40).groupby(trips.start).mean(), "mean")


def test_features_with_one_id_are_one_zone_and_a_row_is_in_one(exact, trips, districts):
    park = geopandas.GeoDataFrame(
        {"code": [1]}, geometry=[shapely.box(-74, 40.7, -73.98, 40.73)], crs=4326
    )
    zones = pd.concat([districts.assign(code=districts.code // 2 * 2 // 14), park])
    in_park = shapely.contains_xy(park.geometry[0], trips.lon, trips.lat)
    release = exact(zones=zones, zone_id="code")
    assert_table(release, (trips.start // 2 * 2 // 14).mask(in_park, 1).value_counts())
    assert release.count(park)[0] == pytest.approx(in_park.sum())


def test_a_union_of_zones_gets_their_sum_and_a_cut_zone_a_share(exact, trips, districts):
    release = exact(**FARES)
    union = districts[:5].dissolve().segmentize(1e-3).to_crs(2263)
    inside = trips[trips.start.isin(districts.code[:5])]
    answer = release.query(union).iloc[0]
    assert answer["count"] == pytest.approx(len(inside), rel=1e-5)
    assert answer["high"] - answer["low"] < 0.01 * len(inside)
    assert answer["mean"] == pytest.approx(inside.fare.clip(2, 40).mean(), rel=1e-4)

    spot = districts.geometry[0].representative_point().buffer(1e-4)
    count, low, high = release.estimate(spot)
    whole = (trips.start == 100).sum()
    assert count == pytest.approx(whole * spot.area / districts.geometry[0].area)
    assert (low, high) == pytest.approx((0, whole), abs=0.01)


def test_every_figure_of_a_box_lies_in_its_interval(exact, trips, rng):
    corners = np.sort(rng.uniform((-74.1, 40.6), (-73.8, 40.9), (40, 2, 2)), axis=1).reshape(-1, 4)
    answers = exact(**FARES).query(geopandas.GeoSeries(shapely.box(*corners.T), crs=4326))
    for _, box in answers.iterrows():
        fares = trips.fare[shapely.contains_xy(box.geometry, trips.lon, trips.lat)].clip(2, 40)
        assert box.low <= len(fares) <= box.high
        assert box.sum_low <= fares.sum() <= box.sum_high
        assert not len(fares) or box.mean_low <= fares.mean() <= box.mean_high


def test_a_place_inside_a_zone_is_too_fine(exact, districts):
    release, zone = exact(), districts.geometry.iloc[0]
    part = zone.representative_point().buffer(1e-4)
    answer = release.answer([zone, part, shapely.box(0, 0, 1, 1)])
    assert answer.too_fine.tolist() == [False, True, False]
    assert (answer.low[1], answer.high[1]) == pytest.approx((0, answer.high[0]), abs=0.01)


def test_rows_that_name_a_zone_beyond_the_bounds_are_not_measured(exact, trips):
    release = exact(zone_column="start", bounds=(-74.1, 40.6, -74.05, 40.65))
    inside = trips.start.isin(release.table().dropna().zone)
    assert release.content.measurements.parts.sum() == inside.sum() < len(trips)


def test_what_is_not_covered_is_not_zero(exact, districts, caplog):
    release = exact(bounds=(-74.1, 40.6, -74.05, 40.65))
    outside = ~districts.intersects(shapely.box(-74.1, 40.6, -74.05, 40.65))
    assert release.table()["count"].isna().tolist() == outside.tolist()
    assert np.isnan(release.estimate((0, 0, 1, 1))).all()
    assert "outside the area that is counted" in caplog.text


def test_a_saved_table_stands_alone_with_exact_ids_and_attributes(exact, districts, tmp_path):
    zones = districts.to_crs(2263).assign(
        code=617733122422996991 + np.arange(12),
        tracts=pd.array([None, *range(2**60, 2**60 + 11)], "Int64"),
        fips=[f"{n:03}" for n in range(12)],
        count="the user's own",
    )
    release = exact(zones=zones, zone_id="code", epsilon=1, **KINDS, **FARES)
    release.save(path := tmp_path / "zones.geodp")
    for copy in geodp.open(path), pickle.loads(pickle.dumps(release)):
        pd.testing.assert_frame_equal(copy.table(), release.table())
        layer = copy.to_geodataframe()
        assert layer.crs == zones.crs
        assert layer.geometry.geom_equals_exact(zones.geometry, 0).all()
        pd.testing.assert_frame_equal(
            layer[["code", "tracts", "fips"]], zones[["code", "tracts", "fips"]]
        )
        assert set(layer.count_1) == {"the user's own"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zone_id": None}, "Name the column of the zones' ids.*'code', 'name'"),
        ({"zone_id": "id"}, "no column 'id'"),
        ({"bounds": (2, 48, 3, 49)}, "None of --zones lies within the bounds"),
        ({"bounds": "private"}, "known in advance"),
        ({"value": "fare"}, "needs --value-range"),
        ({"value": "fare", "value_range": (5, 5)}, "is empty"),
        ({"value": "fare", "value_range": (0, np.inf)}, "finite"),
        ({"value": "tip", "value_range": (0, 5)}, r"no column 'tip' \(--value\)"),
        ({"count": "people"}, "needs --user"),
        ({"to_x": "end_lon"}, "both --to-x and --to-y"),
        ({"mechanism": "privtree"}, "shapes a map"),
        ({"zones": None, "zone_id": None, "zone_column": "start"}, "needs --zones"),
        ({"zones": "h3:8", "zone_id": None}, "Declare the area"),
        ({"zones": "h3:x", "zone_id": None, "bounds": (0, 0, 1, 1)}, "as in h3:8"),
        ({"zones": "grid:1", "zone_id": None, "bounds": (0, 0, 1, 1)}, "grid:1 would make"),
        (
            {
                "zones": "grid:1100",
                "zone_id": None,
                "bounds": (0, 0, 1, 1),
                "to_zone_column": "end",
            },
            "the limit is 16,777,216",
        ),
    ],
)
def test_mistakes_are_refused_before_the_charge(options, message, trips, districts):
    usual = {
        "x": "lon",
        "y": "lat",
        "epsilon": 1,
        "unit": "row",
        "zones": districts,
        "zone_id": "code",
    }
    with pytest.raises(geodp.GeodpError, match=message):
        geodp.privatize(trips, **usual | options)
    assert not Ledger().accounts()


def test_ids_that_match_no_zone_stop_the_build(exact, trips):
    with pytest.raises(geodp.MisreadError, match="name no zone"):
        exact(trips.assign(start=trips.start + 1), zone_column="start", epsilon=1)


def test_points_need_a_reach(exact, districts):
    stores = districts.set_geometry(districts.representative_point())
    with pytest.raises(geodp.GeodpError, match="--within"):
        exact(zones=stores, zone_id="code")


def test_many_ids_that_match_no_zone_are_a_warning(trips, districts):
    rows = trips.assign(start=trips.start + (trips.index % 3 == 0))
    options = {"zones": districts, "zone_id": "code", "zone_column": "start"}
    with pytest.warns(UserWarning, match="rows name no zone"):
        geodp.privatize(rows, epsilon=5, unit="row", **options)


@pytest.mark.parametrize("name", ["fare", "Total_Amt", "tripDurationSeconds", "FARE_CENTS"])
def test_a_column_named_as_an_amount_is_no_count_of_people(exact, trips, name):
    rows = trips.assign(**{name: 7, "riders_per_minute": 1})
    with pytest.raises(geodp.GeodpError, match=r"sounds like an amount.*--value"):
        exact(rows, count_column=name)
    assert exact(rows, count_column="riders_per_minute").total == pytest.approx(len(rows))


def test_counts_with_fractions_stop_the_build(exact, trips):
    rows = trips.assign(paid=trips.fare.round() + (trips.index % 5 == 0) / 2)
    with pytest.raises(geodp.MisreadError, match=r"whole numbers of people.*--value"):
        exact(rows, count_column="paid", epsilon=1)


def test_a_zones_own_outline_stands_for_it_where_borders_overlap(exact, districts):
    zones = districts.set_geometry(shapely.buffer(districts.geometry.to_numpy(), 5e-4)).to_crs(2263)
    release = exact(zones=zones, zone_id="code", user="rider", count="people", epsilon=5)
    figures = ["count", "low", "high"]
    np.testing.assert_allclose(release.query(zones)[figures], release.table()[figures])


def test_a_table_too_large_for_memory_is_refused_before_the_charge(exact, monkeypatch, home):
    monkeypatch.setattr("geodp.memory.memory_limit", lambda: 500 << 20)
    options = {"bounds": (-74.1, 40.6, -73.8, 40.9), "to_x": "end_lon", "to_y": "end_lat"}
    with pytest.raises(geodp.GeodpError, match=r"entries take about .* GB.*fewer, larger zones"):
        exact(zones="grid:600", **options)
    assert not list(home.iterdir())


def test_zones_are_read_in_batches_and_keep_their_counted_areas(exact, tmp_path, monkeypatch):
    release = exact(bounds=(-74.1, 40.6, -73.9, 40.9))
    release.save(path := tmp_path / "cut.geodp")
    monkeypatch.setattr(stored_tables, "_BATCH", 5)
    built = release.content.zones
    assert 0 < shapely.equals_identical(built.shapes, built.layer.geometry.values).sum() < 12
    for copy in geodp.open(path), pickle.loads(pickle.dumps(geodp.open(path))):
        assert shapely.equals_identical(copy.content.zones.shapes, built.shapes).all()


def test_a_run_of_slices_shares_its_entries(exact):
    whole = exact(slice_by="kind", slices="cash,other,card", **FARES)
    for labels in (["other", "card"], ["cash", "card"]):
        part, rows = whole.select(labels), whole.table().query("slice in @labels")
        pd.testing.assert_frame_equal(part.table(), rows.reset_index(drop=True))
        shared = np.shares_memory(part.content.measurements.parts, whole.content.measurements.parts)
        assert shared == ("other" in labels)
