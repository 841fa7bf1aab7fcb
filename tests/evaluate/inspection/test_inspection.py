import json
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from geodp.cli import main
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.bounds import Bounds
from geodp.domain.job.reading import Reading
from geodp.domain.unit import Unit
from geodp.sources import open_source
from geodp.sources.rows import Columns
from geodp.trusted.scope import Scope
from tests.inputs import take_census, views

DIRTY = """Trips

driver,note,lon,lat
a,"two
lines",-74.01,40.71
a,,-73.95,40.75

b,,0,0
b,,,
b,,n/a,40.7
b,1,2,-73.9,40.7
b,-73.9,40.7
b,,-73.9,140.7
,,-73.9,40.8
c,,-73.92,40.6
"""


@pytest.fixture
def inspect(tmp_path, capsys):
    def run(content, *options, name="my points.csv"):
        path = content
        if isinstance(content, str):
            (path := tmp_path / name).write_text(content, "utf-8", newline="")
        main(["inspect", str(path), "--json", *options])
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_unusable_rows_by_cause_and_line(line_end, inspect, monkeypatch):
    monkeypatch.setattr("geodp.sources.formats.body.BLOCK_BYTES", 7)
    found = inspect(DIRTY.replace("\n", line_end), "--user", "driver")
    assert (found["rows"], found["valid_rows"], found["usable_rows"]) == (10, 4, 3)
    assert found["bounds"] == [-74.01, 40.6, -73.9, 40.8]
    assert {cause["cause"]: cause["where"] for cause in found["unusable"]} == {
        "at 0,0": ["line 8"],
        "no coordinates": ["line 9"],
        "coordinates that are not numbers": ["line 10"],
        "more values than the header has columns": ["line 11"],
        "too few values (see --short-rows)": ["line 12"],
        "not a place on Earth": ["line 13"],
        "no id": ["line 14"],
    }
    assert (found["people"]["count"], found["people"]["most_rows"]) == (2, 2)


def test_the_report_says_that_it_is_not_private_and_escapes_names(tmp_path, capsys):
    (path := tmp_path / "a.csv").write_text(DIRTY.replace("note", "\x1b[2Jnote"))
    main(["inspect", str(path), "--line-breaks", "no"])
    report = capsys.readouterr().out
    assert report.startswith("NOT PRIVATE")
    assert "1: a stray quote (line 4)" in report
    assert "\x1b" not in report


def test_the_suggested_command_builds_once_the_bounds_are_chosen(inspect, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = inspect(DIRTY, "--x", "lon", "--y", "lat")["command"]
    assert "--user driver" in command
    chosen = command.replace("WEST SOUTH EAST NORTH", "-75 40 -73 41")
    main([*shlex.split(chosen)[1:], "--mechanism", "identity", "--depth", "1"])
    assert (tmp_path / "release.geodp").exists()


@pytest.mark.parametrize(
    ("content", "options", "warning"),
    [
        ("lon,lat\n40.71,-74.01\n", [], "--x lat --y lon"),
        ('location\n"(139.7, 35.6)"\n', [], "--point-order lon,lat"),
        ("x,y\n4577079,426936\n", ["--crs", "EPSG:23031"], "swapped"),
        ("x,y\n2.1,41.3\n", ["--crs", "EPSG:23031"], "--input-crs EPSG:4326"),
        ("lon;lat;utm_x;utm_y\n212.562.442;4.134.004.482;1;1\n", [], "--x utm_x --y utm_y"),
        ("lon,lat\n212562442,4134004482\n", [], "decimal point"),
        ("id,lon,lat\n1.23457E+15,1.5,2.5\n", ["--user", "id"], "rounded"),
        ('wkt\n"MULTIPOINT (1 2, 3 4)"\n', [], "No row has a usable point"),
    ],
)
def test_suspected_misreads(content, options, warning, inspect):
    assert warning in " ".join(inspect(content, *options)["warnings"])


@pytest.mark.parametrize(
    ("content", "name", "options"),
    [
        ("7\t2010-10-19T23:55:27Z\t30.2359\t-97.7951\t22847\n" * 2, "a.txt", "--x 4 --y 3"),
        ("fare;a;b\n9,5;-97,7951;30,2359\n", "a.csv", "--x a --y b"),
        ("n,where\n1,POINT (-97.7951 30.2359)\n", "a.csv", "--point where"),
        ('[{"lat": 30.2359, "lng": -97.7951}]', "a.json", "--x lng --y lat"),
    ],
)
def test_coordinates_are_guessed_from_values(content, name, options, inspect):
    found = inspect(content, name=name)
    assert found["bounds"][:2] == [-97.7951, 30.2359]
    assert options in found["command"]
    assert "guess" in found["warnings"][0]


def test_columns_that_the_user_named_are_not_replaced_by_a_guess(inspect, capsys):
    with pytest.raises(SystemExit, match="2"):
        inspect("a,b\n-97.7951,30.2359\n", "--x", "c", "--y", "d")
    assert "the columns 'a', 'b'" in capsys.readouterr().err


def test_the_dialect_of_a_file_with_no_header_is_suggested(inspect):
    found = inspect("1.5\t2.5\tp\tnote\n" * 3, "--x", "1", "--y", "2", "--user", "3", name="a.txt")
    assert "--separator tab --fields 4" in found["command"]
    assert found["people"]["most_rows"] == 3


def test_metres_with_no_crs_are_an_error(inspect, capsys):
    with pytest.raises(SystemExit, match="2"):
        inspect("x,y\n383647.9,398129.0\n")
    assert "--crs" in capsys.readouterr().err


def test_an_id_is_told_from_a_row_number_and_a_place(inspect, tmp_path, rng):
    ids = rng.integers(0, 300, 2000)
    columns = {"trip_id": range(2000), "zone_id": ids % 9, "anon_id": ids}
    table = pa.table(columns | {"a": rng.random(2000), "b": rng.random(2000)})
    pq.write_table(table, tmp_path / "a.parquet")
    people = inspect(tmp_path / "a.parquet")["people"]
    rows = np.unique(ids, return_counts=True)[1]
    assert (people["column"], people["count"], people["most_rows"]) == (
        "anon_id",
        len(rows),
        rows.max(),
    )


@pytest.mark.parametrize(
    ("thing", "person"),
    [
        ("vehicle.stop_id", "vehicle.vehicle.id"),
        ("trajectory_id", "tracker"),
        ("vehicle.trip.route_id", "trip.user_id"),
        ("user_trip_id", "anon_id"),
        ("track_id", None),
        ("trip_uid", None),
    ],
)
def test_stops_tracks_trips_and_routes_are_not_people(thing, person, inspect):
    rows = "".join(f"1.5,2.5,{row % 10},{row % 4}\n" for row in range(40))
    people = inspect(f"lon,lat,{thing},{person or 'speed'}\n{rows}")["people"]
    assert (people and people["column"]) == person


def test_nested_json_is_given_dotted_paths(inspect):
    line = '{"user": {"id": 1}, "at": {"lat": 2.5, "lng": 1.5}}\n'
    assert "--x at.lng --y at.lat --user user.id" in inspect(line, name="a.jsonl")["command"]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [("Point", ["--user", "person"], "no property 'person'"), ("LineString", [], "centroid")],
)
def test_what_a_build_leaves_to_its_first_look_is_named(kind, options, message, inspect, capsys):
    feature = {"geometry": {"type": kind, "coordinates": [1, 2]}, "properties": {"who": 1}}
    with pytest.raises(SystemExit, match="2"):
        inspect(json.dumps([feature]), *options, name="a.json")
    assert message in capsys.readouterr().err


def test_ambiguous_dates_name_the_option(inspect):
    found = inspect("lon,lat,t\n1,2,01/02/2024\n", "--time", "t", "--timezone", "UTC")
    assert found["usable_rows"] == 0
    assert "--date-order" in " ".join(found["warnings"])


def test_real_files_give_their_catalogued_rows_and_a_build_tallies_them(shared, inspect):
    world = Scope(Axes(Lattice(Bounds(-180, -90, 180, 90), 2)), Unit(kind="row"))
    for entry in json.loads((shared / "data/files/catalog.json").read_text()):
        path = shared / "data/files" / entry["file"]
        named = {key: entry[key] for key in ("x", "y", "crs")}
        options = named if entry["file"].startswith(("tlc", "barcelona")) else {}
        found = inspect(path, *(f"--{key}={value}" for key, value in options.items()))
        assert [found[key] for key in ("rows", "valid_rows", "crs")] == [
            entry[key] for key in ("rows", "valid_rows", "crs")
        ]
        assert found["bounds"] == pytest.approx(entry["valid_bounds_wgs84"], abs=1e-4)
        with take_census(open_source(path, Reading(**options), Columns()), world) as census:
            (tally,) = views(census)
            assert tally.count(np.array([[0, 0, 4, 4]], np.int32))[0] == entry["valid_rows"]


def test_a_header_that_is_too_short_for_every_row_gets_a_remedy(inspect):
    content = 'lon,lat\n"1",1.5,2.5\n"2",3.5,4.5\n'
    assert any("by its number" in warning for warning in inspect(content)["warnings"])
    assert inspect(content, "--x", "2", "--y", "3")["valid_rows"] == 2
