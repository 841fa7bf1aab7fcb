import base64
import io
import re
from xml.etree import ElementTree

import dask.dataframe
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import geodp
from geodp.domain.job import Job
from geodp.evaluate.comparison import compare, workloads
from geodp.evaluate.comparison.experiment import Experiment
from geodp.evaluate.comparison.trials import errors
from geodp.evaluate.comparison.truth import ExactPoints, HeldInput
from geodp.mechanisms import CLASS_NAMES
from geodp.sample import BOUNDS, city_trips

QUICK = {"bounds": BOUNDS, "mechanisms": "uniform-grid", "epsilon": 1, "trials": 1}


@pytest.fixture(scope="module")
def trips():
    return city_trips(5000)


@pytest.fixture(scope="module")
def result(trips):
    mechanisms = ["uniform-grid", geodp.Identity(), "net"]
    choices = {"mechanisms": mechanisms, "epsilon": [0.05, 5], "sizes": "3000,12000", "trials": 2}
    return compare(trips, bounds=BOUNDS, unit="row", depth=5, **choices)


def held(data, **options):
    job = Job.from_options(**{"epsilon": 1, "bounds": BOUNDS} | options)
    return ExactPoints(HeldInput(data, job), job)


def test_true_counts_agree_with_brute_force(trips):
    frame = trips.assign(people=trips.index % 4)
    (asked,) = workloads.squares(held(frame, unit="row", count_column="people"), [2000])
    x, y, (west, south, east, north) = frame.lon, frame.lat, asked.regions.T[..., None]
    x, y = x.to_numpy(), y.to_numpy()
    inside = (west <= x) & (x < east) & (south <= y) & (y < north)
    assert asked.truth.tolist() == (inside @ frame.people.to_numpy()).tolist()
    sides = geopandas.GeoSeries(shapely.box(*asked.regions.T), crs=4326).to_crs(32618).length / 4
    assert sides.to_numpy() == pytest.approx(2000, rel=0.01)


def test_polygons_in_another_crs_agree_with_a_spatial_join(trips):
    places = geopandas.GeoSeries.from_xy(trips.lon, trips.lat, crs=4326).to_crs(2263)
    zones = places[:20].buffer(5000)
    asked = workloads.own_regions(held(trips, unit="row"), zones)
    assert asked.truth.tolist() == [places.within(zone).sum() for zone in zones]


def test_boxes_are_half_open_and_may_cross_the_antimeridian():
    data = np.array([[179.0, 1], [-179, 1], [-175, 1], [-170, 10]])
    boxes = [(175, 0, -175, 5), (-175, 0, -170, 10)]
    asked = workloads.own_regions(held(data, unit="row", bounds=(170, 0, -170, 10)), boxes)
    assert asked.truth.tolist() == [2, 2]


def test_the_truth_leaves_out_what_a_build_drops_and_nothing_else():
    rows = [("a", 1, 1)] * 3 + [(None, 1, 1), ("b", np.nan, 1), ("b", 0, 0), ("b", 9, 1)]
    frame = pd.DataFrame([*rows, ("c", 3, 3)], columns=["id", "lon", "lat"])
    options = {"user": "id", "max_points": 1, "exclude": shapely.box(2, 2, 4, 4)}
    data = dask.dataframe.from_pandas(frame, npartitions=2)
    assert held(data, bounds=(-1, -1, 5, 5), **options).weights.sum() == 3


def test_errors_by_hand():
    counts = np.array([[13.0, 16], [10, 20]])
    measured = errors(np.stack([counts, counts - 3, counts + 3], axis=1), np.array([10, 20]))
    assert measured == pytest.approx(
        {
            "mean_count": 15,
            "rmse": 2.5,
            "rmse_sd": 2.5,
            "median_error": 1.5,
            "bias": -0.25,
            "coverage": 0.75,
            "interval_width": 6,
        }
    )


def test_the_error_of_a_flat_grid_is_that_of_its_noise(rng):
    west, south = np.mgrid[:32, :32].reshape(2, -1) + 1.0
    options = {"bounds": (1, 1, 33, 33), "depth": 5, "mechanisms": "identity", "trials": 10}
    cells = np.c_[west, south, west + 1, south + 1]
    data = rng.uniform(1, 33, (50_000, 2))
    row = compare(data, unit="row", epsilon=0.1, regions=cells, **options).table.iloc[-1]
    assert row["rmse"] == pytest.approx(np.sqrt(2) / 0.1, rel=0.1)
    assert row["coverage"] == pytest.approx(0.95, abs=0.025)
    assert abs(row["bias"]) < 1


def test_a_limit_per_person_shows_as_bias(trips):
    table = compare(trips, user="person", max_points=1, kept_only=True, **QUICK).table
    assert table["bias"].iloc[-1] < -0.5 * table["mean_count"].iloc[-1]


def test_a_refusal_is_reported_and_the_rest_goes_on(result):
    assert [refusal.mechanism for refusal in result.refusals] == ["net", "net"]
    assert len(result.table) == 2 * 2 * 2
    assert sorted(result.ranking.index) == ["identity", "uniform-grid"]
    assert result.ranking["wins"].sum() == 4
    assert "NOT private" in repr(result)


def test_each_case_has_its_winner(result):
    for (workload, budget), case in result.table.groupby(["workload", "budget"]):
        best, other = case.sort_values("rmse").itertuples()
        expected = f"{best.mechanism} ({other.rmse / best.rmse:.2f}x)"
        assert result.winners.loc[workload, budget] == expected


def test_the_input_is_parsed_once_and_the_ledger_is_untouched(trips, tmp_path, monkeypatch, home):
    trips.to_csv(path := tmp_path / "trips.csv")
    draw = workloads.squares
    monkeypatch.setattr(workloads, "squares", lambda *given: path.unlink() or draw(*given))
    assert len(compare(path, unit="row", **QUICK | {"trials": 2}).table) == 5
    assert list(home.iterdir()) == []


def test_the_report_is_one_page_that_says_it_is_not_private(result, tmp_path):
    result.refusals.append(result.refusals[0]._replace(reason="<script>"))
    result.save(tmp_path / "report.html")
    result.refusals.pop()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "NOT private" in page
    assert "&lt;script&gt;" in page
    assert "DataFrame in memory: 5,000 points in the bounds -74.3 40.45 -73.65 40.95" in page
    assert not re.search(r'<script|href=|src="(?!data:)', page)
    images = {"svg+xml": [], "png": []}
    for kind, data in re.findall(r'src="data:image/(.+?);base64,(.+?)"', page):
        images[kind].append(io.BytesIO(base64.b64decode(data)))
    assert len([ElementTree.parse(file) for file in images["svg+xml"]]) == 4 * 2
    assert len(images["png"]) == 3
    assert len({Image.open(file).size for file in images["png"]}) == 1
    saved = pd.read_csv(tmp_path / "report.csv")
    assert saved["rmse"].to_numpy() == pytest.approx(result.table["rmse"].to_numpy(), rel=1e-5)


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ("auto, kd-tree,", ["auto", "kd-tree"]),
        ("quadtree(height=3, shares='equal'),auto", ["quadtree(height=3, shares='equal')", "auto"]),
        (["auto", "auto", geodp.Quadtree], ["auto", "quadtree"]),
        ("all", list(CLASS_NAMES)),
    ],
)
def test_lists_of_mechanisms(given, labels):
    assert list(Experiment.parse(given, None, None, None, None, 1).mechanisms) == labels


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epsilon": "one"}, "--epsilon takes"),
        ({"epsilon": []}, "--epsilon takes"),
        ({"epsilon": "nan"}, "--epsilon must be"),
        ({"mu": 1}, "not both"),
        ({"sizes": -5}, "--sizes must be"),
        ({"trials": 0}, "--trials must be"),
        ({"mechanisms": "atuo"}, "Did you mean 'auto'"),
        ({"mechanism": "auto"}, "mechanisms="),
        ({"mechanisms": "net", "depth": 8}, "No mechanism could"),
        ({"bounds": "private"}, "declared bounds"),
        ({"bounds": (0, 0, 1, 1)}, "No usable point"),
        ({"regions": (0, 0, 1, 1)}, "No point lies"),
    ],
)
def test_mistakes_are_named(trips, options, cause):
    with pytest.raises(geodp.GeodpError, match=cause):
        compare(trips, unit="row", **QUICK | options)
