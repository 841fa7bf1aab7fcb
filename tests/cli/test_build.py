import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import geodp
from geodp.cli import _COMMANDS
from geodp.cli.info import summary

TRIPS = Path(__file__).parents[2] / "data" / "trips.csv"
BOUNDS = "--bounds -74.3 40.45 -73.65 40.95"
GOOD = f"{BOUNDS} --epsilon 1 --unit row"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_build_then_query_and_info(cli):
    status, out, err = cli("build", TRIPS, "-o", "a.geodp", *GOOD.split())
    assert status == 0
    assert "ε = 1 for one row" in out
    assert "Spent so far" in err
    trips = pd.read_csv(TRIPS)
    truth = (trips.lon.between(-74.02, -73.9) & trips.lat.between(40.7, 40.8)).sum()
    answer = json.loads(cli("query", "a.geodp", "--bbox", -74.02, 40.7, -73.9, 40.8, "--json")[1])
    assert answer["low"] < answer["count"] < answer["high"]
    assert answer["count"] == pytest.approx(truth, rel=0.1)
    facts = json.loads(cli("info", "a.geodp", "--json")[1])
    assert (facts["epsilon"], facts["unit"], facts["crs"]) == (1, "row", "EPSG:4326")
    assert "at most 23% sure" in " ".join(cli("info", "a.geodp")[1].split())
    assert cli("info", "a.geodp", "--markdown")[1].startswith("#")
    assert str(TRIPS.name).encode() not in Path("a.geodp").read_bytes()


def test_info_says_that_counts_are_rescaled(cli):
    options = f"{BOUNDS} --epsilon 50 --user person --max-points 2"
    assert cli("build", TRIPS, "-o", "a.geodp", *options.split())[0] == 0
    rows = pd.read_csv(TRIPS).groupby("person").size()
    share = geodp.open("a.geodp").manifest.kept_share
    assert share == pytest.approx(rows.clip(upper=2).sum() / rows.sum(), abs=0.04)
    assert (
        f"keeps about {share:.0%} of counted rows; counts are rescaled" in cli("info", "a.geodp")[1]
    )


@pytest.mark.parametrize(
    "bounds",
    [
        ["--bounds", "-74.3,40.45,-73.65,40.95"],
        ["--bounds=-74.3 40.45 -73.65 40.95"],
        ["--bounds=-74.3", "40.45", "-73.65", "40.95"],
    ],
    ids=str,
)
def test_other_spellings_of_bounds_before_the_input(bounds, cli):
    assert cli("build", *bounds, TRIPS, "-o", "a.geodp", "--epsilon", 1, "--unit", "row")[0] == 0
    assert geodp.open("a.geodp").lattice.bounds == (-74.3, 40.45, -73.65, 40.95)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (f"{BOUNDS} --unit row", "Choose a privacy budget"),
        (f"{BOUNDS} --epsilon 1", "Say whom to protect"),
        ("--epsilon 1 --unit row", "Declare the area"),
        (f"{BOUNDS} --unit row --epsilon 0", "--epsilon must be"),
        (f"{BOUNDS} --unit row --epsilon -1", "--epsilon must be"),
        (f"{BOUNDS} --unit row --epsilon nan", "--epsilon must be"),
        (f"{BOUNDS} --unit row --epsilon inf", "--epsilon must be"),
        (f"{BOUNDS} --unit row --epsilon one", "epsilon"),
        (f"{BOUNDS} --unit row --delta 1e-6", "Choose a privacy budget"),
        (f"{GOOD} --mu 1", "not both"),
        (f"{GOOD} --user person", "cannot be combined"),
        (f"{GOOD} --max-points 3", "apply to people"),
        (f"{GOOD} --depth 40", "--depth must be"),
        (f"{GOOD} --x nowhere --y lat", "nowhere"),
        (f"{GOOD} --crs EPSG:0", "not a known CRS"),
        (f"{GOOD} --x lat --y lon", "exchanged"),
        (f"{GOOD} --seed 1", "Unknown option --seed. See `geodp build --help`."),
        (f"{GOOD} --max-ponts 1", "Did you mean --max-points?"),
        ("--epsilon 1 --unit row --bbox 1 2 3 4", "Did you mean --bounds?"),
        (f"{GOOD} --slice-by payment --slices cash card", "Did not expect card. A list takes"),
        ("--epsilon 1 --unit row --bounds -74,3 40,45 -73,65 40,95", "four numbers"),
        (f"{GOOD} --crs", "Give a value for --crs."),
        (f"{BOUNDS} --epsilon 1 --user lon", "names a coordinate"),
        (f"{GOOD} missing.csv", "missing.csv"),
        (f"{BOUNDS} --epsilon 1 --user nobody", "nobody"),
        (f"{BOUNDS} --epsilon 1 --user person --per day", "needs --time"),
        ("--epsilon 1 --unit row --bounds 1 1 1 1", "no area"),
        ("--epsilon 1 --unit row --bounds 1 2 3", "four numbers"),
        ("--epsilon 1 --unit row --bounds 40.45 -74.3 40.95 -73.65", "exchanged"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(options, cause, cli):
    status, out, err = cli("build", TRIPS, "-o", "a.geodp", *options.split())
    assert (status, out) == (2, "")
    assert cause in err
    assert err.count("Error:") == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (["old.geodp"], "--overwrite"),
        (["no/a.geodp"], "folder"),
        (["map.pmtiles"], "Name it map.geodp"),
        (["http://127.0.0.1/a.geodp"], "one in a store"),
        (["a" * 300], "too long"),
        (["in.csv", "--overwrite"], "new"),
    ],
)
def test_a_bad_output_is_refused_before_spending(output, cause, cli):
    for name in ("old.geodp", "in.csv"):
        Path(name).write_text("lon,lat\n")
    status, _, err = cli("build", "in.csv", *GOOD.split(), "-o", *output)
    assert status == 2
    assert cause in err
    assert "Spent" not in err
    assert Path("old.geodp").read_text() == Path("in.csv").read_text() == "lon,lat\n"


def test_a_release_with_an_odd_name_can_be_replaced(cli):
    for _ in range(2):
        assert cli("build", TRIPS, "-o", "~draft", "--overwrite", *GOOD.split())[0] == 0
    assert geodp.open(Path("~draft").absolute()).total == pytest.approx(12_000, rel=0.05)


def test_a_release_is_no_input(cli):
    cli("build", TRIPS, "-o", "a.geodp", *GOOD.split())
    assert "a.geodp is a release" in cli("build", "a.geodp", "-o", "b.geodp", *GOOD.split())[2]
    assert "Give the release first" in cli("export", "a.png", "a.geodp")[2]
    assert "Keep one" in cli("info", "a.geodp", "--json", "--markdown")[2]


def test_the_summary_gives_the_size_of_the_bounds(cli):
    options = f"{BOUNDS} --epsilon 1 --user person --max-points 1"
    _, out, err = cli("build", TRIPS, "-o", "a.geodp", *options.split())
    width, height = map(float, re.search(r"about (\S+) x (\S+) km", out).groups())
    assert (width, height) == pytest.approx((0.65 * 84.5, 0.5 * 111.05), rel=0.01)
    assert "at most 1 point each" in out
    assert "Warning" not in err


def test_a_build_warns_of_no_protection_and_of_no_people(cli):
    Path("in.csv").write_text("lon,lat\n")
    options = f"{BOUNDS} --epsilon 20 --unit row"
    status, _, err = cli("build", "in.csv", "-o", "a.geodp", *options.split())
    assert status == 0
    assert "next to no protection" in err
    assert "Too few rows were kept" in err


def test_help_works_as_a_command(cli):
    assert cli("help", "build") == cli("build", "--help")
    assert cli("help") == cli("--help")


def test_explain_does_not_ignore_people_without_a_budget(cli):
    assert "Choose a privacy budget" in cli("explain", "--people", 1000, "--area", 5)[2]


def test_inspect_offers_no_build_of_nothing(cli):
    Path("in.csv").write_text("lon,lat\nx,y\n")
    out = cli("inspect", "in.csv")[1]
    assert "count nothing" in out
    assert "geodp build" not in out


@pytest.mark.parametrize("command", [["info"], ["query", "--bbox", 0, 0, 1, 1]], ids=str)
@pytest.mark.parametrize(("file", "cause"), [(TRIPS, "not a geodp release"), ("no", "Cannot open")])
def test_a_foreign_release_is_refused(command, file, cause, cli):
    status, _, err = cli(*command, file)
    assert status == 2
    assert cause in err


@pytest.mark.parametrize("command", [name for group in _COMMANDS.values() for name in group])
def test_every_command_has_help(command, cli):
    status, out, _ = cli(command, "--help")
    assert status == 0
    assert f"geodp {command}" in out


def test_the_demo_runs_twice_and_charges_nothing(cli, home):
    for _ in range(2):
        status, out, _ = cli("demo")
        assert status == 0
    assert out.rstrip().endswith("geodp serve geodp-demo/demo.geodp")
    assert geodp.open("geodp-demo/demo.geodp").total == pytest.approx(300_000, rel=0.05)
    assert Path("geodp-demo/demo.png").read_bytes().startswith(b"\x89PNG")
    assert not list(home.iterdir())


def test_a_query_never_loads_the_code_that_reads_points(cli):
    cli("build", TRIPS, "-o", "a.geodp", *GOOD.split())
    script = (
        "import sys; from geodp.cli import main; main('query a.geodp --bbox -74 40 -73 41'.split())"
        "; print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"geodp.engine", "geodp.trusted", "numba", "pandas"} & set(run.stdout.split())


def test_a_query_of_no_regions_says_so(cli):
    cli("build", TRIPS, "-o", "a.geodp", *GOOD.split())
    Path("none.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    status, out, err = cli("query", "a.geodp", "--regions", "none.geojson")
    assert (status, out) == (0, "")
    assert "nothing to count in" in err


def test_the_summary_shows_no_stage_as_free():
    trips = geodp.sample.city_trips(60_000, 20_000)
    release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=4, user="person", depth=4)
    assert 0 < release.manifest.stages["limit per person"] < 0.005
    assert "limit per person under 1%" in summary(release)
