import json

import pytest

import geodp
import geodp.jobs
from geodp.accounting import Ledger
from geodp.accounting.statement import disclosure, plain_words

VALUE = ("--value", "fare", "--value-range", 0, 40)
KINDS = {
    "counts": ("--unit", "row"),
    "flows": ("--unit", "row", "--to-x", "end_lon", "--to-y", "end_lat"),
    "people": ("--user", "rider", "--count", "people", "--max-points", 24),
    "values": ("--unit", "row", *VALUE),
}


@pytest.fixture
def built(cli, tmp_path, trips, districts):
    trips.to_parquet(tmp_path / "trips.parquet")
    districts.to_file(tmp_path / "zones.gpkg")

    def build(*options):
        status, out, err = cli(
            *("build", tmp_path / "trips.parquet", "-o", tmp_path / "t.geodp", "--epsilon", 1e6),
            *("--x", "lon", "--y", "lat", "--zones", tmp_path / "zones.gpkg", "--zone-id", "code"),
            *("--slice-by", "kind", "--slices", "cash,card", *options),
        )
        assert status == 0, err
        assert "12 zones" in out
        return tmp_path / "t.geodp"

    return build


@pytest.mark.parametrize("kind", KINDS)
def test_build_info_and_query(cli, built, trips, districts, tmp_path, kind):
    path = built(*KINDS[kind])
    facts = json.loads(cli("info", path, "--json")[1])
    assert facts["total"] == (None if kind == "people" else pytest.approx(len(trips), abs=1))
    assert facts["entries"] == (288 if kind == "flows" else 24)
    for form in ((), ("--markdown",)):
        words = cli("info", path, *form)[1].split()
        assert "zones" in words
        assert not {"cell", "cells", "cell.", "cells.", "map", "map.", "map,"} & set(words)

    asked = ("query", path, "--regions", tmp_path / "zones.gpkg", "--slices", "cash")
    cash = trips[trips.kind == "cash"].groupby("start")
    true = cash.rider.nunique() if kind == "people" else cash.size()
    rows = json.loads(cli(*asked, "--json")[1])
    assert [row["count"] for row in rows] == pytest.approx(list(true[districts.code]), abs=0.5)
    assert ("mean_high" in rows[0]) == ("mean_high" in cli(*asked)[1]) == (kind == "values")

    far = ("query", path, "--bbox", 10, 10, 11, 11, "--slices", "cash")
    assert json.loads(cli(*far, "--json")[1])["count"] is None
    assert "Not covered" in cli(*far)[1]
    status, out, err = cli("query", path, "--circle", -73.95, 40.75, 40_000)
    if kind == "people":
        assert status
        assert "do not add up" in err
    else:
        assert "About 6,000" in out


def test_an_exported_table_says_what_it_counts(cli, built, tmp_path):
    _, _, err = cli("export", built(*KINDS["people"]), tmp_path / "t.csv")
    assert "places of each person" in err


def test_a_box_and_boxes_get_the_sum_and_the_mean(cli, built, trips, tmp_path):
    path, fares = built(*KINDS["values"]), trips.fare.clip(0, 40)
    asked = ("query", path, "--bbox", -74.1, 40.6, -73.8, 40.9)
    assert f"Mean of fare: about {fares.mean():.4g}" in cli(*asked)[1]
    assert json.loads(cli(*asked, "--json")[1])["sum"] == pytest.approx(fares.sum(), rel=1e-3)
    (tmp_path / "boxes.csv").write_text("west,south,east,north\n-74.1,40.6,-73.8,40.9\n1,1,2,2")
    rows = json.loads(cli("query", path, "--boxes", tmp_path / "boxes.csv", "--json")[1])
    assert [row["mean"] for row in rows] == [pytest.approx(fares.mean(), rel=1e-3), None]


def test_the_statement_says_what_is_counted(exact, districts, trips):
    valued = exact(value="fare", value_range=(0, 40), to_x="end_lon", to_y="end_lat").manifest
    assert "trips from zone to zone, among 12 zones" in plain_words(valued)
    assert "fare, clamped to the range 0 to 40" in plain_words(valued)
    assert "an inner one takes it" in disclosure(valued)
    stores = districts.set_geometry(districts.representative_point())
    assert "nearest within 900 m" in disclosure(
        exact(zones=stores, zone_id="code", within=900).manifest
    )
    dated = trips.assign(when="2024-03-01T10:00:00Z")
    daily = {"user": "rider", "count": "people", "per": "day", "time": "when", "timezone": "UTC"}
    for slices, what in ("day:2024-03-01..2024-03-02", "people"), ("2024-03", "person-days"):
        assert f"distinct {what} in" in plain_words(exact(dated, slices=slices, **daily).manifest)


@pytest.mark.parametrize("zones", ['"zones.gpkg"\nzone_id = "code"', '"h3:5"'])
def test_a_job_finds_its_zones_beside_it(tmp_path, trips, districts, zones):
    trips.to_parquet(tmp_path / "trips.parquet")
    districts.to_file(tmp_path / "zones.gpkg")
    (tmp_path / "job.toml").write_text(
        f'[build]\ninputs = "trips.parquet"\noutput = "t.geodp"\nepsilon = 1\nuser = "rider"\n'
        f'x = "lon"\ny = "lat"\nbounds = [-74.1, 40.6, -73.8, 40.9]\ncount = "people"\n'
        f"zones = {zones}\n"
    )
    assert geodp.open(geodp.jobs.run(tmp_path / "job.toml").release).manifest.zones
    assert not geodp.jobs.run(tmp_path / "job.toml").built


@pytest.mark.parametrize(
    "adding",
    [
        "",
        'slices = "cash"\nsince_slices = "cash,card"',
        'slices = "cash"\nregions = "halves.gpkg"',
        'by_slice = true\nregions = "grid:9000"',
    ],
)
def test_a_job_that_would_add_people_up_is_refused_before_it_spends(
    tmp_path, trips, districts, adding
):
    districts.dissolve(districts.index % 2).to_file(tmp_path / "halves.gpkg")
    trips.to_parquet(tmp_path / "trips.parquet")
    districts.to_file(tmp_path / "zones.gpkg")
    job = (
        '[build]\ninputs = "trips.parquet"\noutput = "t.geodp"\nepsilon = 1\nuser = "rider"\n'
        'zones = "zones.gpkg"\nzone_id = "code"\nzone_column = "start"\ncount = "people"\n'
        'slice_by = "kind"\nslices = "cash,card"\n[[query]]\noutput = "people.csv"\n'
    )
    (tmp_path / "job.toml").write_text(job + adding)
    with pytest.raises(geodp.GeodpError, match="do not add up"):
        geodp.jobs.run(tmp_path / "job.toml")
    assert not (tmp_path / "t.geodp").exists()
    assert not Ledger().accounts()
    own = 'regions = "zones.gpkg"' * ("regions" in adding)
    (tmp_path / "job.toml").write_text(f"{job}by_slice = true\n{own}")
    geodp.jobs.run(tmp_path / "job.toml")
    assert len((tmp_path / "people.csv").read_text().splitlines()) == 1 + 12 * 2


@pytest.mark.parametrize(
    "options",
    [
        'zones = "h3:6"',
        'zones = "h3:6"\nto_x = "end_lon"\nto_y = "end_lat"',
        'mechanism = "identity"\ndepth = 2',
    ],
    ids=["table", "flows", "map"],
)
def test_a_job_with_a_value_passes_its_rehearsal(tmp_path, trips, districts, options):
    trips.to_parquet(tmp_path / "trips.parquet")
    districts.to_file(tmp_path / "zones.gpkg")
    (tmp_path / "job.toml").write_text(
        '[build]\ninputs = "trips.parquet"\noutput = "t.geodp"\nepsilon = 1\nunit = "row"\n'
        'x = "lon"\ny = "lat"\nregion = "zones.gpkg"\nvalue = "fare"\nvalue_range = [0, 60]\n'
        f'{options}\n[[export]]\noutput = "all.csv"\n'
        '[[query]]\noutput = "cells.csv"\nregions = "grid:9000"\n'
        '[[query]]\noutput = "one.json"\nbbox = [-74.1, 40.6, -73.9, 40.8]'
    )
    assert len(geodp.jobs.run(tmp_path / "job.toml").written) == 3
    assert json.loads((tmp_path / "one.json").read_text())["mean_high"] <= 60
