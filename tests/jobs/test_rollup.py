import runpy
import shutil
from pathlib import Path

import geopandas
import pandas as pd
import pytest

import geodp
from geodp import jobs
from geodp.accounting import Ledger

ROOT = Path(__file__).parents[2]
ROLLUP = """
[combine]
inputs = "days/*.geodp"
output = "days/all.geodp"

[[query]]
output = "days.csv"
bbox = [1, 1, 2, 2]
by_slice = true
"""


def test_the_monthly_pipeline_finds_the_fall_in_the_east(tmp_path):
    for name in ("data", "pipelines/monthly"):
        shutil.copytree(ROOT / name, tmp_path / name)
    demo = runpy.run_path(str(tmp_path / "pipelines/monthly/demo.py"))
    demo["main"](days=4)
    zones = geopandas.read_file(tmp_path / "output/monthly/2024-03-change.gpkg", layer=0)
    trips = pd.read_parquet(tmp_path / "output/monthly/incoming")
    points = geopandas.GeoSeries.from_xy(trips.lon, trips.lat)
    signs = trips.time.dt.month.map({2: -1, 3: 1})
    true = pd.Series([signs[points.within(zone)].sum() for zone in zones.geometry])
    assert true.between(zones.low, zones.high).mean() > 0.8
    fallen = zones[zones.trend == "down"]
    assert len(fallen) > 0
    assert (fallen.bounds.maxx > -73.95).all()
    assert len(pd.read_csv(tmp_path / "output/monthly/2024-03-by-day.csv")) == 4 * len(zones)
    spent = str(Ledger().accounts("sample-monthly")[0])
    assert spent.startswith("ε = 1 for one person in one day")
    assert "in 8 builds" in spent
    months = {"month": "2024-03", "before": "2024-02"}
    assert jobs.run(tmp_path / "pipelines/monthly/change.toml", months).written == []
    with pytest.raises(geodp.GeodpError, match=r"2024-01\.geodp"):
        jobs.run(tmp_path / "pipelines/monthly/change.toml", months | {"before": "2024-01"})


@pytest.fixture
def add_day(tmp_path, seeded_build):
    (tmp_path / "days").mkdir()
    (tmp_path / "job.toml").write_text(ROLLUP)
    options = {"bounds": (1, 1, 2, 2), "epsilon": 1, "unit": "row", "depth": 2, "timezone": "UTC"}

    def add(day):
        rows = pd.DataFrame({"lon": [1.2] * 900, "lat": 1.2, "t": day})
        release = seeded_build(rows, time="t", slices=day, **options)
        release.save(tmp_path / f"days/{day}.geodp", overwrite=True)

    return add


def test_a_roll_up_follows_its_parts_and_never_loses_one(tmp_path, add_day):
    def run(**options):
        outcome = jobs.run(tmp_path / "job.toml", **options)
        assert not outcome.built
        return len(outcome.written), len(geodp.open(outcome.release).slices)

    with pytest.raises(geodp.GeodpError, match="no release matches"):
        run()
    add_day("2024-03-01")
    jobs.run(tmp_path / "job.toml", dry_run=True)
    assert not (tmp_path / "days.csv").exists()
    assert [run(), run()] == [(1, 1), (0, 1)]
    for _ in range(2):  # A new day, and then its correction.
        add_day("2024-03-02")
        assert run() == (1, 2)
    (tmp_path / "days/2024-03-01.geodp").unlink()
    assert run() == (0, 2)
    add_day("2024-03-03")
    with pytest.raises(geodp.GeodpError, match=r"holds 2024-03-01\.geodp"):
        run()
    assert run(overwrite=True) == (1, 2)


def test_a_roll_up_does_not_replace_a_release_that_cost_budget(tmp_path, add_day):
    add_day("2024-03-01")
    shutil.copy(tmp_path / "days/2024-03-01.geodp", tmp_path / "days/all.geodp")
    with pytest.raises(geodp.GeodpError, match="no record of combining"):
        jobs.run(tmp_path / "job.toml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ROLLUP + "[cap]\nepsilon = 1", "Only a .build. spends"),
        (ROLLUP + "[release]\ninput = 'a.geodp'", "more than one"),
        (ROLLUP.replace("[combine]", "[combine]\nepsilon = 1"), "'epsilon' is not a valid"),
        ("[release]\ninput = 'a.geodp'", "nothing to write"),
    ],
)
def test_mistakes_are_named(tmp_path, text, words):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(geodp.GeodpError, match=words):
        jobs.run(tmp_path / "job.toml")


def test_combine_takes_a_folder_or_a_glob(tmp_path, add_day):
    for day in ("2024-02-29", "2024-03-01", "2024-03-02"):
        add_day(day)
    assert len(geodp.combine(tmp_path / "days").slices) == 3
    assert geodp.combine(f"{tmp_path}/days/2024-03-*").slices == ("2024-03-01", "2024-03-02")
    with pytest.raises(geodp.GeodpError, match="No release matches"):
        geodp.combine(f"{tmp_path}/days/2024-04-*")


def test_a_build_on_zones_is_set_against_the_day_before(tmp_path):
    text = f"""
    parameters = {{ date = "", before = "" }}
    [build]
    inputs = '{ROOT / "data/trips.csv"}'
    zones = '{ROOT / "data/zones.geojson"}'
    zone_id = "name"
    output = "$date.geodp"
    epsilon = 1
    unit = "row"
    time = "time"
    timezone = "UTC"
    slices = "$date,hour"
    [[query]]
    output = "cells.csv"
    regions = "grid:5000"
    slices = "07-09"
    overwrite = true
    """
    (job := tmp_path / "job.toml").write_text(
        text + '[[query]]\noutput="$date.csv"\nsince="$before.geodp"'
    )
    with pytest.raises(geodp.GeodpError, match="Cannot open"):
        jobs.run(job, {"date": "2024-03-01", "before": "2024-02-29"})
    assert Ledger().accounts() == []
    (tmp_path / "first.toml").write_text(text)
    jobs.run(tmp_path / "first.toml", {"date": "2024-03-01", "before": "none"})
    jobs.run(job, {"date": "2024-03-02", "before": "2024-03-01"})
    before = geodp.open(tmp_path / "2024-03-01.geodp").query()["count"]
    assert list(pd.read_csv(tmp_path / "2024-03-02.csv").before) == pytest.approx(list(before))
