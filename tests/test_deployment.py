"""Containers and old systems: what can be foreseen fails before the charge, or not at all."""

import ast
import math
import os
import re
import sqlite3
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import geodp
from geodp import memory
from geodp.accounting import ledger_file
from geodp.accounting.ledger import Ledger
from geodp.mechanisms import CLASS_NAMES

POINTS = {"lon": [0.5] * 20, "lat": [0.5] * 20, "id": list(range(20))}
PLACE = {"bounds": (0, 0, 1, 1)}
KERNEL = """
from geodp.compiled import Kernel
print(Kernel(lambda number: 2 * number)(21))
"""
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
"""


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
@pytest.mark.parametrize("fault", [None, "no folder", "full disk"])
def test_a_kernel_runs_whether_or_not_it_can_be_cached(fault, tmp_path):
    (script := tmp_path / "kernel.py").write_text(FULL_DISK * (fault == "full disk") + KERNEL)
    if fault == "no folder":  # Not even root can make a folder where a file is.
        (tmp_path / "__pycache__").touch()
    hidden = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    env = {name: value for name, value in os.environ.items() if name not in hidden}
    output = subprocess.check_output([sys.executable, script], env=env | {"HOME": str(script)})
    assert output.split() == [b"42"]
    assert any(tmp_path.rglob("*.nbc")) == (fault is None)


@pytest.mark.parametrize("cause", ["cannot be written", "has no home"])
def test_a_ledger_without_a_home_is_found_before_the_input_is_read(cause, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GEODP_HOME")
    monkeypatch.setenv("HOME", os.devnull)
    monkeypatch.delattr("geodp.trusted.curator.Curator.read")
    if cause == "has no home":
        monkeypatch.setattr("os.path.expanduser", os.fspath)
    with pytest.raises(geodp.GeodpError, match=f"{cause}. Set GEODP_HOME"):
        geodp.privatize(POINTS, **PLACE, epsilon=1, unit="row")
    assert not list(tmp_path.iterdir())


def test_the_home_of_an_unknown_user_is_not_taken_for_a_folder_here(monkeypatch):
    monkeypatch.setenv("GEODP_HOME", "~no-such-user/geodp")
    with pytest.raises(geodp.GeodpError, match="no-such-user has no home"):
        Ledger()


def test_sql_that_sqlite_does_not_know_is_not_called_damage():
    with pytest.raises(geodp.GeodpError, match=f"{sqlite3.sqlite_version}.*unharmed"):  # noqa: SIM117
        with ledger_file.transaction(Ledger().path, write=True) as tables:
            tables._run("SELECT 1 FROM caps FUTURE KEYWORD")


def test_the_ledger_uses_no_sql_newer_than_sqlite_3_34():
    since_3_35 = (
        r"RETURNING|DROP COLUMN|MATERIALIZED|\bSTRICT\b|(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM"
        r"|->>|unixepoch|jsonb|string_agg|concat\(|ON CONFLICT DO UPDATE"
    )
    for module in Path(ledger_file.__file__).parent.glob("*.py"):
        assert not re.search(since_3_35, module.read_text("utf-8")), module.name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("budget", [{"epsilon": 1e-6}, {"epsilon": 1e-6, "delta": 1e-100}])
@pytest.mark.parametrize("name", [*CLASS_NAMES, "fpa(frequencies=64)", "projection(rank=64)"])
def test_the_least_budget_is_refused_for_free_or_gives_a_release(name, budget):
    options = {"user": "id", "max_points": 10, "neighbours": "replace-one", "depth": 6}
    try:
        release = geodp.privatize(POINTS, **PLACE, **budget, **options, mechanism=name)
    except geodp.GeodpError:
        assert not Ledger().accounts()
        assert name in ("net", "privtree")
    else:
        assert math.isfinite(release.total)


def test_a_budget_too_small_for_its_limit_is_refused_for_free():
    with pytest.raises(geodp.GeodpError, match="budget per point"):
        geodp.privatize(POINTS, **PLACE, epsilon=1e-6, user="id", max_points=11)
    assert not Ledger().accounts()


@pytest.mark.parametrize(
    "options",
    [
        {"max_cells": 16_000_000},
        {"mechanism": "identity", "depth": 12},
        {"mechanism": "uniform-grid(side=4000)"},
        {"mechanism": "identity", "depth": 10, "slice_by": "id", "slices": list("0123456789")},
    ],
)
def test_a_release_too_large_for_memory_is_refused_for_free(options, monkeypatch):
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 2 << 30)
    with pytest.raises(geodp.GeodpError, match=r"GB of memory.*2\.1 GB"):
        geodp.privatize(POINTS, **PLACE, epsilon=1, unit="row", **options)
    assert not Ledger().accounts()


def test_a_high_limit_on_cells_passes_if_the_lattice_is_small(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2 << 30)
    options = {"max_cells": 16_000_000, "depth": 2, "mechanism": "identity"}
    release = geodp.privatize(POINTS, **PLACE, epsilon=1000, unit="row", **options)
    assert round(release.total) == 20


def test_every_import_is_declared_with_a_lower_bound():
    root = Path(geodp.__file__).parent
    needs = tomllib.loads((root.parent / "pyproject.toml").read_text())["project"]["dependencies"]
    declared = {re.match(r"[\w-]+", need)[0].replace("-", "_") for need in needs if ">=" in need}
    nodes = [node for file in root.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    imported = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    assert len(declared) == len(needs)
    assert imported - declared == {"geodp", "PIL", "deltalake", "pyiceberg"}
