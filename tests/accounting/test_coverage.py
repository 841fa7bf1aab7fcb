"""Caps hold however the data is named."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from geodp.accounting import Ledger, identity
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.unit import Unit

ROW, ONE = Unit(kind="row"), Budget(epsilon=1)


@pytest.fixture(autouse=True)
def trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data/trips.csv").write_text("lon,lat,person\n1.5,1.5,7\n")
    return path


def spend(*names):
    return Ledger().charge(map(str, names), ONE, ROW)


def is_refused(*names):
    try:
        Ledger().check(map(str, names), ONE, ROW)
    except BudgetError:
        return True
    return False


def builds(name):
    return len(Ledger().accounts(name)[0].entries)


@pytest.mark.parametrize("name", ["", "--dataset Trips", "--dataset tirps"])
def test_the_quick_start_holds_whatever_later_builds_are_called(name, cli):
    build = (
        "build data/trips.csv -o out.geodp --overwrite --user person --epsilon 1 "
        "--bounds 1 1 2 2 --depth 2 --mechanism identity --max-points 1"
    )
    assert "matches nothing so far" in cli("ledger", "cap", "trips", "--epsilon", 2)[2]
    assert cli(*f"{build} --dataset trips".split())[0] == 0
    assert "on trips: ε = 2" in cli(*f"{build} {name}".split())[2]
    status, _, errors = cli(*f"{build} {name}".split())
    assert (status, "Refused by the cap on trips" in errors) == (2, True)


def test_a_label_counts_what_its_files_spent_before_they_had_it(trips):
    Ledger().cap("taxi", ONE)
    spend(trips)
    assert is_refused("TAXI ", trips)


def test_labels_with_caps_of_their_own_share_a_file(trips):
    for day in ("monday", "tuesday"):
        Ledger().cap(day, ONE)
        spend(day, trips)
    assert (builds("monday"), builds(trips), is_refused(trips)) == (1, 2, True)


def test_a_label_does_not_spread_to_files_read_beside_its_own(trips):
    Ledger().cap("taxi", Budget(epsilon=2))
    spend("taxi", trips), spend(trips, "/other.csv")
    assert (is_refused(trips), is_refused("/other.csv")) == (True, False)


@pytest.mark.parametrize("typed", ["later", "later/", "./later", "later/2025"])
def test_a_cap_on_a_folder_that_does_not_exist_yet(typed, tmp_path):
    Ledger().cap(typed, ONE)
    (tmp_path / "later/2025").mkdir(parents=True)
    spend(tmp_path / "later/2025/a.csv")
    assert is_refused(tmp_path / "later/2025/b.csv")


@pytest.mark.parametrize("scheme", ["file://", "file://localhost", "local://"])
def test_a_cap_on_a_file_url(scheme, tmp_path):
    Ledger().cap(f"{scheme}{tmp_path}/my%20data/", Budget(epsilon=0.5))
    assert is_refused(tmp_path / "my data/a.csv")


SAME = [
    ("s3a://bucket/trips", "s3://bucket/trips/a.csv"),
    ("s3://bucket/", "simplecache::s3a://bucket/a.csv"),
    ("gcs://bucket/trips", "gs://bucket/trips/a.csv"),
    ("az://box/trips", "abfss://box@acct.dfs.core.windows.net/trips/a.csv"),
    ("abfss://box@acct.dfs.core.windows.net/trips", "abfs://box/trips/a.csv"),
    ("abfs://box@acct.blob.core.windows.net", "az://acct.dfs.core.windows.net/box/a.csv"),
    ("ftp://me:pass/word@Host.invalid:21/trips", "ftp://host.invalid/trips/a.csv"),
    ("ssh://host.invalid/trips", "sftp://me@host.invalid:22/x/../trips/a.csv"),
    ("http://host.invalid/my trips", "https://host.invalid:443/my%20trips/a.csv?sig=1"),
    ("https://host.invalid/a.csv?sig=1", "http://host.invalid/a.csv?sig=2"),
    ("memory://trips", "memory:///trips/a.csv"),
]


@pytest.mark.parametrize(("capped", "built"), SAME)
@pytest.mark.parametrize("cap_first", [True, False])
def test_a_cap_on_a_url_holds_under_its_aliases(capped, built, cap_first):
    steps = [lambda: Ledger().cap(capped, ONE), lambda: spend(built)]
    for step in steps if cap_first else steps[::-1]:
        step()
    assert is_refused(built)
    assert b"word" not in Ledger().path.read_bytes()


@pytest.mark.parametrize(
    "url", ["ftp://{}.invalid/d/a.csv", "https://{}.invalid/a", "az://b@{}.dfs.core.windows.net/a"]
)
def test_two_hosts_are_two_files(url):
    Ledger().cap(url.format("one"), ONE)
    spend(url.format("two")), spend(url.format("one"))
    assert (is_refused(url.format("one")), is_refused(url.format("two"))) == (True, False)


def test_a_cap_on_a_url_pattern_is_refused():
    with pytest.raises(GeodpError, match="pattern"):
        Ledger().cap("s3://bucket/*.csv", ONE)


@pytest.mark.parametrize("move", [os.rename, os.link])
@pytest.mark.parametrize("capped", ["data/trips.csv", "data", "taxi", "moved.csv"])
def test_spending_and_caps_follow_a_file(move, capped, trips, tmp_path):
    spend("taxi", trips)
    Ledger().cap(capped, Budget(epsilon=2))
    move(trips, moved := tmp_path / "moved.csv")
    assert "the input: ε = 2" in spend(moved).summary()
    assert is_refused(moved)


@pytest.mark.parametrize("moved", ["data/trips.csv", "data"])
def test_a_cap_follows_what_was_never_built(moved, tmp_path):
    Ledger().cap(moved, Budget(epsilon=0.5))
    os.rename(moved, "new")
    assert is_refused(tmp_path / "new" / ("trips.csv" if moved == "data" else ""))


def test_a_file_that_grew_is_the_same_file(trips, tmp_path):
    if not (identity._linux_birth(str(trips)) or hasattr(trips.stat(), "st_birthtime")):
        pytest.skip("this disk keeps no time of birth")
    Ledger().cap(trips, Budget(epsilon=0.5))
    with trips.open("a") as stream:
        stream.write("1,1,8\n")
    assert is_refused(trips.rename(tmp_path / "rotated.csv"))


def test_a_new_file_on_an_old_inode_is_new(trips, tmp_path, monkeypatch):
    def lstat(path, real=os.lstat, **options):
        status = real(path, **options)
        if not str(path).endswith(".csv"):
            return status
        return os.stat_result((status[0], 42, *status[2:]), {"st_mtime_ns": status.st_mtime_ns})

    monkeypatch.setattr(os, "lstat", lstat)
    Ledger().cap(trips, Budget(epsilon=0.5))
    trips.unlink()
    time.sleep(0.02)  # File times move in ticks.
    (new := tmp_path / "new.csv").touch()
    assert not is_refused(new)


def test_summaries_and_refusals_name_no_file_and_count_none():
    def said(folder, people):
        files = [f"/{folder}/who={name}/{name}.csv" for name in people]
        for file in files:
            Ledger().cap(os.path.dirname(file), ONE)
        summary = spend(*files).summary()
        with pytest.raises(BudgetError) as refusal:
            spend(*files)
        return summary, str(refusal.value)

    assert said("a", ["alice"]) == said("b", ["bob", "carol", "dan"])


def test_format_1_is_read_as_it_is_and_upgraded_with_nothing_forgotten(home, trips, tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name("ledger-v1.sqlite"), home / "ledger.sqlite"))

    def run(statement, *values):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            return connection.execute(statement, values).fetchall()

    old = {str(trips): 1, "Taxi": 3, "ftp:///d/a.csv": 4, "https://Host.invalid:443/a.csv": 4}
    for number, (name, charge) in enumerate(old.items(), 100):
        run("INSERT INTO datasets VALUES (?, ?, 0, 1)", number, name)
        run("INSERT INTO charged VALUES (?, ?)", number, charge)
    run("INSERT INTO caps VALUES ('s3a://bucket', '{\"epsilon\": 0.5}', NULL)")
    before, stored = Ledger().accounts(), path.read_bytes()
    tables = [run(f"SELECT * FROM {table}") for table in ("charges", "caps")]
    assert path.read_bytes() == stored

    spend("new")
    assert run("PRAGMA user_version") == [(2,)]
    assert run("SELECT * FROM charges")[:-1] == [(*charge, None) for charge in tables[0]]
    assert run("SELECT * FROM caps") == tables[1]
    assert [account for account in Ledger().accounts() if account.names != ("new",)] == before
    assert builds("TAXI") == 4  # Both spellings, and an unlabelled build on one of the files.
    assert builds("ftp://host.invalid/d/a.csv") == builds("https://host.invalid/a.csv") == 1
    assert is_refused("s3://bucket/a.csv")
    assert is_refused(trips.rename(tmp_path / "moved.csv"))
    assert Ledger().uncap("s3://bucket") == ["s3a://bucket"]
