import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from geodp.accounting import Ledger, ledger_file
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.unit import Unit

ROW, ONE = Unit(kind="row"), Budget(epsilon=1)
PRELUDE = """
import os, resource, sys
from geodp.accounting import Ledger
from geodp.accounting import store
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.unit import Unit
def charge(files=0):
    names = ["taxi", *(f"/data/{number:0200}" for number in range(files))]
    Ledger().charge(names, Budget(epsilon=1), Unit(kind="row"))
"""


def start(code):
    # Under a limit on file size, Python would leave a module's bytecode cut short.
    command = [sys.executable, "-B", "-u", "-c", PRELUDE + code]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def builds():
    return {len(account.entries) for account in Ledger().accounts()}


def edit(statement):
    with closing(sqlite3.connect(Ledger().path, isolation_level=None)) as connection:
        connection.execute(statement)


@pytest.mark.parametrize("cap", [None, 7])
def test_concurrent_processes_lose_no_charge_and_pass_no_cap(cap):
    if cap:
        Ledger().cap("taxi", Budget(epsilon=cap))
    code = """
print(); input()
for _ in range(5):
    try:
        charge(); print("charged")
    except BudgetError:
        pass
"""
    workers = [start(code) for _ in range(4)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        print(file=worker.stdin, flush=True)
    charged = sum(worker.communicate()[0].count("charged") for worker in workers)
    assert [worker.returncode for worker in workers] == [0] * 4
    assert builds() == {charged} == {cap or 20}


def test_a_kill_in_the_middle_of_a_write_leaves_the_old_ledger(home):
    code = """
charge()
add = store.Store.add
store.Store.add = lambda *terms: (add(*terms), os.kill(os.getpid(), 9))
charge(files=10_000)  # More than SQLite's cache holds, so the file itself is half written.
"""
    with start(code) as worker:
        assert worker.wait() == -signal.SIGKILL
    assert (home / "ledger.sqlite-journal").stat().st_mode & 0o777 == 0o600
    assert [(account.names, len(account.entries)) for account in Ledger().accounts()] == [
        (("taxi",), 1)
    ]


def test_a_killed_process_stays_charged():
    with start("while True: charge(files=50); print('charged')") as worker:
        seen = [worker.stdout.readline() for _ in range(3)]
        worker.kill()
        seen += worker.stdout.readlines()
    assert builds() in ({len(seen)}, {len(seen) + 1})


@pytest.mark.parametrize(("before", "room"), [(0, 0), (0, 5000), (1, 0), (1, 100_000)])
def test_a_full_disk_refuses_the_charge_and_keeps_the_old_ledger(before, room):
    code = f"""
for _ in range({before}): charge()
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
try:
    charge(files=1000)
except GeodpError as error:
    print(error)
"""
    assert "Free some space" in start(code).communicate()[0]
    Ledger().charge(["taxi"], ONE, ROW)
    assert builds() == {before + 1}


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:6000]),
        lambda path: edit("PRAGMA application_id = 0"),
        lambda path: edit("DROP TABLE caps"),
        lambda path: edit("DELETE FROM charges"),
        lambda path: edit("UPDATE charges SET share = '-1'"),
        lambda path: edit("UPDATE charges SET budget = '{\"epsilon\": -1}'"),
        lambda path: edit("UPDATE charges SET periods = '{}'"),
        lambda path: edit("UPDATE caps SET subject = '['"),
    ],
)
def test_a_damaged_ledger_is_an_error_and_is_left_alone(damage):
    ledger = Ledger()
    ledger.cap("taxi", Budget(epsilon=5))
    ledger.charge(["taxi"], ONE, ROW)
    damage(ledger.path)
    damaged = ledger.path.read_bytes()
    for use in (ledger.accounts, lambda: ledger.charge(["taxi"], ONE, ROW)):
        with pytest.raises(GeodpError, match=r"is damaged.*backup"):
            use()
    assert ledger.path.read_bytes() == damaged


def test_a_newer_format_is_refused():
    Ledger().charge(["taxi"], ONE, ROW)
    edit(f"PRAGMA user_version = {ledger_file.FORMAT_VERSION + 1}")
    with pytest.raises(GeodpError, match="Upgrade geodp"):
        Ledger().check(["taxi"], ONE, ROW)


def test_a_ledger_that_cannot_be_reached_is_not_taken_for_empty(home):
    (home / "file").touch()
    (home / "link").symlink_to(home / "unmounted/ledger.sqlite")
    for path in (home / "file/ledger.sqlite", home / "link"):
        with pytest.raises(GeodpError, match="GEODP_HOME"):
            Ledger(path).check(["taxi"], ONE, ROW)


def test_a_lock_that_is_never_released_is_an_error(monkeypatch):
    monkeypatch.setattr(ledger_file, "_PATIENCE", 0.01)
    with (
        ledger_file.transaction(Ledger().path, write=True),
        pytest.raises(GeodpError, match="locked"),
    ):
        Ledger().charge(["taxi"], ONE, ROW)


def test_format_version_1_still_opens(home):
    shutil.copy(Path(__file__).with_name("ledger-v1.sqlite"), home / "ledger.sqlite")
    ledger = Ledger()
    assert {account.names: str(account) for account in ledger.accounts()} == {
        ("later",): "nothing. Cap: μ = 1 for the unit of the next build.",
        ("taxi",): "ε = 1.01 for one person in one day (UTC) [--user cab, --time start] in 2 "
        "builds. Cap: ε = 2 for one person in one day (UTC) [--user cab, --time start].",
        ("/data",): "μ = 0.5532 for one row in 2 builds. Cap: ε = 3, δ = 1e-06 for one row.",
        ("/data/a.csv",): "ε = 1, δ = 1e-06 for one row in 1 build.",
        ("/data/b.csv",): "μ = 0.5532 for one row in 2 builds.",
    }
    ledger.charge(["/data/c.csv"], Budget(mu=0.3), ROW)
    with pytest.raises(BudgetError):
        ledger.charge(["/data/c.csv"], Budget(mu=0.3), ROW)


def test_format_version_2_still_opens(home):
    shutil.copy(Path(__file__).with_name("ledger-v2.sqlite"), home / "ledger.sqlite")
    ledger = Ledger()
    assert {account.names: str(account) for account in ledger.accounts()} == {
        ("riders",): "μ = 0.5 for one person [--user person] in 1 build.",
        ("taxi",): "ε = 1 for one row in 2 builds over 2024-03-01..2024-03-02. "
        "Cap: ε = 2 for one row.",
    }
    with pytest.raises(BudgetError):
        ledger.charge(["taxi"], Budget(epsilon=1.1), ROW)
