import json
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest

import geodp

DATA = Path(__file__).parents[2] / "data"
BOX = (-74.02, 40.70, -73.97, 40.76)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("query") / "pickups.geodp"
    options = {"bounds": geodp.sample.BOUNDS, "slice_by": "payment", "slices": "cash,card"}
    geodp.privatize(DATA / "trips.csv", epsilon=1, unit="row", **options).save(path)
    return path


def test_a_box_and_a_circle(cli, path):
    cash = geodp.open(path).select("cash")
    places = {("--bbox", *BOX): BOX, ("--circle", -74, 40.7, 900): cash.circles(-74, 40.7, 900)}
    for option, place in places.items():
        _, out, _ = cli("query", path, *option, "--slices", "cash", "--level", 0.8, "--json")
        expected = cash.answer(place, 0.8)._asdict() | {"slices": "cash"}
        assert json.loads(out) == pytest.approx(expected)
    assert (
        f"About {geodp.open(path).count(BOX):,.0f} points (95%"
        in cli("query", path, "--bbox", *BOX)[1]
    )


def test_one_box_loads_no_heavy_library(path):
    code = (
        "import sys, geodp.cli; geodp.cli.main(sys.argv[1:]);"
        "print({'numba', 'pandas', 'shapely', 'pyproj', 'pyarrow'} & set(sys.modules))"
    )
    arguments = [sys.executable, "-c", code, "query", path, "--bbox", *map(str, BOX)]
    assert subprocess.check_output(arguments, text=True).endswith("set()\n")


def test_likely_slips_get_a_note(cli, path):
    assert "covers none of this" in cli("query", path, "--bbox", 40.7, -74, 40.8, -73.9)[2]
    assert "antimeridian" in cli("query", path, "--bbox", -73.9, 40.7, -74, 40.8)[2]
    assert not cli("query", path, "--bbox", *BOX)[2]


def test_what_is_not_covered_is_never_shown_as_zero(cli, path, tmp_path):
    outside, half = (-75, 40.5, -74.5, 40.6), (-74.4, 40.5, -74.2, 40.6)
    assert cli("query", path, "--bbox", *outside)[1].startswith("Not covered")
    assert "is 50% covered" in cli("query", path, "--bbox", *half)[1]
    answer = json.loads(cli("query", path, "--bbox", *outside, "--json")[1])
    assert (answer["count"], answer["high"], answer["covered"]) == (None, None, 0)
    boxes = pd.DataFrame([outside, half, BOX], columns=["west", "south", "east", "north"])
    boxes.to_csv(tmp_path / "boxes.csv", index=False)
    lines = cli("query", path, "--boxes", tmp_path / "boxes.csv")[1].splitlines()
    assert lines[1].split()[3:] == ["-", "-", "-", "not", "covered"]
    assert "50% covered" in lines[2]
    assert "covered" not in lines[3]


def test_a_place_that_is_too_fine_is_never_shown_as_zero(cli, path, tmp_path):
    doorway = (-73.98003, 40.75001, -73.98001, 40.75003)
    answer = json.loads(cli("query", path, "--bbox", *doorway, "--json")[1])
    assert answer["too_fine"] is True
    assert answer["high"] > 100 * answer["count"]
    assert cli("query", path, "--bbox", *doorway)[1].startswith("Too fine to tell: up to")
    boxes = pd.DataFrame([doorway, BOX], columns=["west", "south", "east", "north"])
    boxes.to_csv(tmp_path / "boxes.csv", index=False)
    lines = cli("query", path, "--boxes", tmp_path / "boxes.csv")[1].splitlines()
    assert lines[1].split()[3] == "-"
    assert lines[1].endswith("too fine to tell")
    assert "fine" not in lines[2]


@pytest.mark.parametrize("name", ["counts.gpkg", "counts.geojson", "counts.csv"])
def test_regions_keep_their_attributes(cli, path, tmp_path, name):
    arguments = ("query", path, "--regions", DATA / "zones.geojson", "-o", tmp_path / name)
    assert cli(*arguments)[0] == 0
    written, expected = (
        gpd.read_file(tmp_path / name),
        geodp.open(path).query(DATA / "zones.geojson"),
    )
    assert list(written["name"]) == list(expected["name"])
    np.testing.assert_allclose(written["high"].astype(float), expected["high"], rtol=1e-5)
    assert cli(*arguments)[0] == 2
    assert cli(*arguments, "--overwrite")[0] == 0


def test_one_layer_of_several(cli, path, tmp_path):
    zones = gpd.read_file(DATA / "zones.geojson").assign(name="\x1b[2J")
    for rows in (2, 3):
        zones[:rows].to_file(tmp_path / "zones.gpkg", layer=f"first{rows}")
    arguments = ("query", path, "--regions", tmp_path / "zones.gpkg")
    assert "'first2', 'first3'" in cli(*arguments)[2]
    assert len(json.loads(cli(*arguments, "--layer", "first3", "--json")[1])) == 3
    assert "\x1b" not in cli(*arguments, "--layer", "first3")[1]


@pytest.mark.parametrize(
    "text",
    [
        "id,North, south,east,west\r\n007,40.76,40.70,-73.97,-74.02\r\n",
        "id,north,south,east,west,a;b\n007,40.76,40.70,-73.97,-74.02,c;d;e;f;g;h;i;j\n",
        "id;North; south;east;west;a, b\r\n007;40,76;40,70;-73,97;-74,02;c, d\r\n",
        '"id";"north";"south";"east";"west"\n"007";40.76;40.70;-73.97;-74.02\n',
        "id\tnorth\tsouth\teast\twest\n007\t40,76\t40,70\t-73,97\t-74,02\n",
    ],
)
def test_a_table_of_boxes(cli, path, tmp_path, text):
    (tmp_path / "boxes.csv").write_text(text, encoding="utf-8-sig")
    cli("query", path, "--boxes", tmp_path / "boxes.csv", "-o", tmp_path / "counts.csv")
    row = pd.read_csv(tmp_path / "counts.csv", dtype={"id": str}).iloc[0]
    assert (row["id"], row["count"]) == ("007", pytest.approx(geodp.open(path).count(BOX)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"west,south,east,north\n-74,02,40,70,-73,97,40,76\n", "a number in each"),
        (b"west;south;east;north\n1;2;3;4\n1;2;3;4;5\n", "a number in each"),
        (b"west;south;east;north\n1;2;3;4.000,5\n", "a number in each"),
        (b"west;south\n1;2\n3;4\n", "a number in each"),
        (b"", "a number in each"),
        (b"west;south;east;north;name\n1;2;3;4;K\xf6ln\n", "Save it as CSV UTF-8"),
    ],
)
def test_boxes_that_would_be_misread_are_refused(cli, path, tmp_path, content, cause):
    (tmp_path / "boxes.csv").write_bytes(content)
    status, out, err = cli("query", path, "--boxes", tmp_path / "boxes.csv")
    assert (status, out) == (2, "")
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "exactly one of"),
        (("--bbox", *BOX, "--circle", 0, 0, 1), "exactly one of"),
        (("--bbox", 1, 2, 3), "four numbers"),
        (("--circle", 0, 0, "1km"), "three numbers"),
        (("--bbox", *BOX, "--level", 95), "level"),
        (("--bbox", *BOX, "--slices", "cheque"), "not a valid slice"),
        (("--bbox", *BOX, "-o", "one.csv"), "goes with --regions"),
        (("--boxes", DATA / "trips.csv"), "west,south,east,north"),
        (("--regions", "zones.gpkg", "-o", "zones.gpkg", "--overwrite"), "replace the regions"),
    ],
)
def test_mistakes(cli, path, arguments, cause):
    status, out, err = cli("query", path, *arguments)
    assert (status, out) == (2, "")
    assert cause in err
