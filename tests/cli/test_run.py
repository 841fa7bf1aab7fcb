import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import geodp
from geodp.accounting import Ledger
from geodp.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def clone(tmp_path):
    for name in ("data", "pipelines"):
        shutil.copytree(ROOT / name, tmp_path / name)
    return tmp_path


@pytest.mark.parametrize("reverse", [False, True])
def test_the_pipelines_fit_in_one_ledger(clone, cli, reverse):
    first, *others = sorted(clone.glob("pipelines/*.toml"), reverse=reverse)
    first.write_text(first.read_text().partition("[[")[0])
    assert cli("run", str(first))[0] == 0
    assert [cli("run", str(job), "--dry-run")[0] for job in others] == [0, 0]


def test_a_job_that_only_builds_does_not_end_by_saying_that_nothing_was_written(clone, capsys):
    job = clone / "pipelines" / "daily_pickups.toml"
    job.write_text(job.read_text().partition("[[")[0])
    main(["run", str(job)])
    assert capsys.readouterr().err.endswith(" INFO Finished.\n")


@pytest.mark.parametrize("name", sorted(path.name for path in ROOT.glob("pipelines/*.toml")))
def test_each_pipeline_runs_as_it_is_and_only_once(clone, name, capsys):
    for options in (["--dry-run"], [], []):
        main(["run", str(clone / "pipelines" / name), *options])
    log = capsys.readouterr().err.splitlines()
    assert all(re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}Z INFO \S", line) for line in log)
    assert "Finished: 0 written" in log[-1]
    assert {len(account.entries) for account in Ledger().accounts()} == {1}
    assert {path.name for path in clone.iterdir()} == {"data", "pipelines", "output"}


def test_the_daily_pipeline_counts_the_day_it_is_given(clone):
    main(["run", str(clone / "pipelines/daily_pickups.toml"), "date=2024-03-05"])
    release = geodp.open(clone / "output/daily/pickups-2024-03-05.geodp")
    rows = pd.read_csv(clone / "data/trips.csv")["time"].str.startswith("2024-03-05").sum()
    assert (release.slices, release.manifest.unit.per) == (("2024-03-05",), "day")
    assert rows / 3 < release.total < 3 * rows


@pytest.mark.parametrize("parameters", [["2024-03-05"], ["date=1", "date=2"], ["date=soon"]])
def test_a_bad_parameter_exits_with_2(clone, parameters):
    with pytest.raises(SystemExit, match="2"):
        main(["run", str(clone / "pipelines/daily_pickups.toml"), *parameters])
    assert Ledger().accounts() == []


@pytest.mark.parametrize("options", [["--dry-run"], []])
def test_a_new_cap_that_earlier_builds_on_the_input_fill_refuses_and_says_so(clone, cli, options):
    geodp.privatize(
        clone / "data" / "trips.csv", bounds=geodp.sample.BOUNDS, epsilon=1, user="person", depth=2
    )
    status, _, error = cli("run", str(clone / "pipelines" / "daily_pickups.toml"), *options)
    assert status == 2
    assert "[--user person, --time time], and ε = 2 is spent" in error
    assert "counts builds on the same files with no name" in error
