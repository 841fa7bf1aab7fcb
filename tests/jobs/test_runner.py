import json
import logging
import shutil
import subprocess
import sys

import geopandas
import pytest
import shapely

import geodp
from geodp import jobs
from geodp.accounting import Ledger
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.jobs import runner

BUILD = """
[parameters]
name = "first"

[build]
inputs = "secret-*.csv"
output = "out/${name}.geodp"
bounds = [1, 1, 2, 2]
epsilon = 1
unit = "row"
depth = 2
mechanism = "identity"
dataset = "taxi"
"""
STEPS = """
[[export]]
output = "out/${name}.csv"

[[query]]
output = "out/counts/${name}.geojson"
regions = "zones.geojson"

[[query]]
output = "out/${name}.json"
bbox = [1, 1, 1.5, 2]
level = 0.9
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "jobs [2024]"
    folder.mkdir()
    (folder / "secret-trips.csv").write_text("lon,lat\n" + "1.2,1.2\n" * 2345)
    geopandas.GeoSeries([shapely.box(1, 1, 1.5, 2)], crs=4326).to_file(folder / "zones.geojson")
    return folder


@pytest.fixture
def job(folder):
    def write(text=BUILD + STEPS):
        (folder / "job.toml").write_text(text)
        return folder / "job.toml"

    return write


def builds():
    return len(Ledger().accounts("taxi")[0].entries)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_outputs_agree_with_the_release(job, folder):
    outcome = jobs.run(job())
    count, low, high = geodp.open(outcome.release).estimate((1, 1, 1.5, 2), 0.9)
    box = json.loads((folder / "out/first.json").read_text())
    assert (box["count"], box["low"], box["high"]) == (count, low, high)
    zones = geopandas.read_file(folder / "out/counts/first.geojson")
    assert zones["count"][0] == pytest.approx(count, abs=0.01)
    assert count == pytest.approx(2345, abs=100)
    assert (outcome.built, len(outcome.written), builds()) == (True, 3, 1)


def test_a_finished_job_does_nothing_even_if_moved_and_without_its_input(job, folder):
    jobs.run(job())
    (folder / "secret-trips.csv").unlink()
    moved = folder.rename(folder.with_name("moved"))
    before = files(moved)
    outcome = jobs.run(moved / "job.toml", overwrite=True)
    assert (outcome.built, outcome.written, builds()) == (False, [], 1)
    assert files(moved) == before


def test_only_missing_or_changed_outputs_are_written_again(job, folder):
    jobs.run(job())
    (folder / "out/first.csv").unlink()
    written = jobs.run(job(BUILD + STEPS.replace("0.9", "0.5"))).written
    assert [path.name for path in written] == ["first.csv", "first.json"]
    geopandas.GeoSeries([shapely.box(1, 1, 2, 2)], crs=4326).to_file(folder / "zones.geojson")
    assert [path.name for path in jobs.run(folder / "job.toml").written] == ["first.geojson"]
    assert builds() == 1


def test_a_failed_export_resumes_from_the_release(job, monkeypatch):
    def fail(*arguments, **options):
        raise GeodpError("No space left.")

    with monkeypatch.context() as patch:
        patch.setattr(geodp.Release, "export", fail)
        with pytest.raises(GeodpError, match=r"first\.csv failed: No space left\.\n.*resume"):
            jobs.run(job())
    outcome = jobs.run(job())
    assert ([path.name for path in outcome.written], builds()) == (["first.csv"], 1)


@pytest.mark.parametrize("saves", [2, 3])
def test_a_crash_around_any_output_resumes(job, monkeypatch, saves):
    save, calls = runner.Receipt.save, []

    def crash(*arguments):
        calls.append(1)
        if len(calls) == saves:
            raise KeyboardInterrupt
        save(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(runner.Receipt, "save", crash)
        with pytest.raises(KeyboardInterrupt):
            jobs.run(job())
    assert (len(jobs.run(job()).written), builds()) == (3, 1)


def test_runs_that_start_together_spend_once(job):
    command = [sys.executable, "-m", "geodp", "run", job(BUILD + "[cap]\nepsilon = 1")]
    workers = [subprocess.Popen(command) for _ in range(2)]
    assert ([worker.wait() for worker in workers], builds()) == ([0, 0], 1)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("epsilon = 1", "epsilon = 0.5", "epsilon"),
        ("secret-*", "secret-trips", "inputs"),
        ("depth = 2", "depth = 2\nmax_cells = 16", "max_cells"),
    ],
)
def test_changed_build_options_neither_reuse_nor_replace_the_release(job, folder, old, new, named):
    jobs.run(job())
    changed, before = job(BUILD.replace(old, new) + STEPS), files(folder)
    with pytest.raises(GeodpError, match=rf"other options \(changed: {named}\)"):
        jobs.run(changed)
    assert (files(folder), builds()) == (before, 1)
    assert (len(jobs.run(changed, overwrite=True).written), builds()) == (3, 2)


def test_an_edited_exclusion_is_a_changed_option(job, folder):
    path = job(BUILD + 'exclude = "zones.geojson"')
    (folder / "secret-trips.csv").write_text("lon,lat\n1.9,1.9\n")
    jobs.run(path)
    geopandas.GeoSeries([shapely.box(1, 1, 1.6, 2)], crs=4326).to_file(folder / "zones.geojson")
    with pytest.raises(GeodpError, match="changed: exclude"):
        jobs.run(path)


def test_the_same_options_spelled_otherwise_are_no_change(job):
    jobs.run(job(BUILD))
    respelled = BUILD.replace("epsilon = 1", 'epsilon = 1.0\nscheduler = "synchronous"')
    assert not jobs.run(job(respelled.replace("[1, 1, 2, 2]", '"1 1 2 2"'))).built


def test_another_release_in_its_place_is_not_adopted(job, folder):
    first, second = jobs.run(job(BUILD)), jobs.run(job(BUILD), {"name": "second"})
    shutil.copy(second.release, first.release)
    with pytest.raises(GeodpError, match="no record of building it"):
        jobs.run(job(BUILD))


def test_a_file_that_the_job_did_not_write_is_kept(job, folder):
    (folder / "out").mkdir()
    (folder / "out/first.csv").write_text("mine")
    with pytest.raises(GeodpError, match="did not write it"):
        jobs.run(job())
    assert ((folder / "out/first.csv").read_text(), builds()) == ("mine", 0)
    jobs.run(job(BUILD + STEPS.replace("[[export]]", "[[export]]\noverwrite = true")))
    assert "count" in (folder / "out/first.csv").read_text()


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ('[[export]]\noutput = "a.pmtile"', "pmtiles"),
        ('[[export]]\noutput = "a.pmtiles"\nmax_zom = 3', "max_zoom"),
        ('[[export]]\noutput = "a.pmtiles"\nmax_zoom = 99', "max-zoom"),
        ('[[export]]\noutput = "a.pmtiles"\nslices = "cash"', "no slices"),
        ('[[export]]\noutput = "zones.geojson/a.png"', "not a writable folder"),
        ('[[export]]\noutput = "secret-trips.csv"\noverwrite = true', "overlaps"),
        ('[[export]]\noutput = "secret-cells.csv"', "overlaps"),
        ('[[export]]\noutput = "site"\nbasemap = "nowhere"', "a provider's name"),
        ('[[export]]\noutput = "out"', "overlaps"),
        ('[[export]]\noutput = "a.png"\n[[export]]\noutput = "./a.png"', "overlaps"),
        ('[[query]]\noutput = "zones.geojson"\nregions = "zones.geojson"', "overlaps"),
        ('[[query]]\noutput = "a.csv"\nregions = "missing.gpkg"', "missing.gpkg"),
        ('[[query]]\noutput = "a.csv"\nregions = 3', "path or URL of a file"),
        ('[[query]]\noutput = "a.doc"\nregions = "zones.geojson"', "gpkg"),
        ('[[query]]\noutput = "a.csv"\nboxes = "zones.geojson"', "west,south"),
        ('[[query]]\noutput = "a.csv"', "exactly one"),
        ('[[query]]\noutput = "a.csv"\nbbox = [1, 1, 2, 2]', "JSON"),
        ('[[query]]\noutput = "a.json"\nbbox = [1, 1, 2]', "four numbers"),
        ('[[query]]\noutput = "a.json"\nbbox = [1, 1, 2, 2]\nlevel = 95', "level"),
        ('[[query]]\noutput = "a.json"\ncircle = [1, 1, -5]', "radius"),
    ],
)
def test_a_bad_step_is_refused_before_anything_is_spent(job, folder, step, cause):
    for dry_run in (True, False):
        with pytest.raises(GeodpError, match=cause):
            jobs.run(job(BUILD + step), dry_run=dry_run)
    assert (builds(), list(folder.rglob("*.geodp"))) == (0, [])


@pytest.mark.parametrize("kind", ["export", "query"])
def test_a_dry_run_tries_a_new_step_on_the_release_that_stands(job, kind):
    jobs.run(job(BUILD))
    with pytest.raises(GeodpError, match="no slices"):
        jobs.run(job(f'{BUILD}[[{kind}]]\noutput = "a.csv"\nslices = "cash"'), dry_run=True)


def test_a_dry_run_touches_nothing(job, folder, home):
    path = job(BUILD + "[cap]\nepsilon = 2" + STEPS)
    before = set(folder.rglob("*"))
    outcome = jobs.run(path, dry_run=True)
    assert (outcome.built, len(outcome.written)) == (True, 3)
    assert (set(folder.rglob("*")), list(home.iterdir())) == (before, [])


def test_a_job_sets_its_cap_keeps_to_it_and_never_changes_one(job):
    path = job(BUILD + "[cap]\nepsilon = 1.5")
    jobs.run(path)
    for dry_run in (True, False):
        with pytest.raises(BudgetError):
            jobs.run(path, {"name": "second"}, dry_run=dry_run)
    with pytest.raises(GeodpError, match=r"the ledger has ε = 1\.5"):
        jobs.run(job(BUILD + "[cap]\nepsilon = 9"), {"name": "second"})
    assert (Ledger().accounts("taxi")[0].cap.budget, builds()) == (Budget(epsilon=1.5), 1)


def test_neighbouring_inputs_differ_only_in_noisy_figures(job, folder, caplog):
    def logged():
        caplog.clear()
        jobs.run(job())
        receipt = json.loads((folder / "out/.first.geodp.job").read_text())
        assert not any(b"secret" in content for content in files(folder / "out").values())
        shutil.rmtree(folder / "out")
        Ledger().path.unlink()
        return [line for line in caplog.messages if "noisy" not in line], receipt["options"]

    caplog.set_level(logging.INFO, "geodp")
    first = logged()
    (folder / "secret-trips.csv").write_text("lon,lat\n" + "1.2,1.2\n" * 2346)
    assert logged() == first
