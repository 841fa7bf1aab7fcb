"""`geodp compare` on zones."""

import numpy as np
import pandas as pd
import pytest

import geodp

FARES = {"value": "fare", "value_range": (2, 40)}
KINDS = {"slice_by": "kind", "slices": "cash,card"}


@pytest.fixture
def compared(trips, districts):
    def compare(**options):
        usual = {"zones": districts, "zone_id": "code", "epsilon": 1e7, "trials": 1}
        found = geodp.compare(trips, **usual | options).table
        return found.set_index(["mechanism", "workload"])

    return compare


def test_flows_with_fares_are_judged_against_pandas(compared, trips):
    found = compared(unit="row", zone_column="start", to_zone_column="end", **KINDS, **FARES)
    fares = trips.fare.clip(2, 40).groupby([trips.start, trips.end, trips.kind])
    expected = [len(trips) / 288, fares.sum().sum() / 288, fares.mean()[fares.size() >= 10].mean()]
    for name in "table", "plain noise":
        assert list(found.loc[name].index) == ["flow counts", "flow sums", "flow means"]
        assert list(found.loc[name, "mean_count"]) == pytest.approx(expected)
    assert found["rmse"].max() < 0.01


def test_distinct_people_are_judged_against_pandas(compared, trips):
    found = compared(user="rider", count="people", zone_column="start", max_points=30, **KINDS)
    visitors = trips.groupby(["start", "kind"]).rider.nunique()
    assert list(found["mean_count"]) == pytest.approx([visitors.mean()] * 2)
    assert found["rmse"].max() < 0.01


def test_plain_noise_has_laplaces_error(compared):
    found = compared(unit="row", zone_column="start", to_zone_column="end", epsilon=1, trials=8)
    assert found.loc[("plain noise", "flow counts"), "rmse"] == pytest.approx(np.sqrt(2), rel=0.15)


def test_a_table_beats_a_map_on_its_zones_and_loses_on_squares(cli, trips, districts, tmp_path):
    crowded = trips.assign(lon=trips.lon.round(1) + 0.01, lat=trips.lat.round(1) + 0.01)
    crowded.to_parquet(tmp_path / "trips.parquet")
    districts.to_file(tmp_path / "zones.gpkg")
    status, _, err = cli(
        *("compare", tmp_path / "trips.parquet", "--x", "lon", "--y", "lat", "--unit", "row"),
        *("--zones", tmp_path / "zones.gpkg", "--zone-id", "code", "--epsilon", 1, "--trials", 1),
        *("--mechanisms", "uniform-grid", "--sizes", 3000, "-o", tmp_path / "report.html"),
    )
    assert status == 0, err
    rmse = pd.read_csv(tmp_path / "report.csv").set_index(["workload", "mechanism"])["rmse"]
    assert rmse["zone counts", "table"] < rmse["zone counts", "uniform-grid map"]
    assert rmse["3 km", "table"] > rmse["3 km", "uniform-grid map"]
    assert "trips.parquet: " in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"zone_column": "start", "mechanisms": "auto"}, "Only a table is judged"),
        ({"zone_column": "kind"}, "No usable row"),
        ({"zones": None, "zone_id": None, "bounds": (0, 0, 1, 1)} | FARES, "sums only on"),
    ],
)
def test_mistakes_are_named(compared, options, cause):
    with pytest.raises(geodp.GeodpError, match=cause):
        compared(unit="row", **options)
