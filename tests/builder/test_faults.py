"""A build or an export that is killed, interrupted or out of disk leaves old or new, whole."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import geodp
from geodp.accounting.ledger import Ledger

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

TRIPS = Path(__file__).parents[2] / "data" / "trips.csv"
BUILD = (
    f"build {TRIPS} -o map.geodp --overwrite --bounds -74.3 40.45 -73.65 40.95 --epsilon 1 "
    "--unit row --mechanism identity --depth 9"
)

# Sends the signal when the named function is called, so every run fails at the same step.
SIGNAL_AT = """
import os, pkgutil, signal
owner, _, name = {target!r}.rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: signal.raise_signal({number}))
"""
# To a writer, the limit on a file's size is a disk that fills up. Python would leave a module's
# bytecode cut short, and every later import of it would fail.
FULL_DISK = """
import resource, signal, sys
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, prelude):
    script = f"{prelude}\nfrom geodp.cli import main\nmain({command.split()!r})"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def visible_files():
    return sorted(path.name for path in Path().iterdir() if not path.name.startswith("."))


@pytest.mark.parametrize(
    ("target", "charged"),
    [
        ("geodp.accounting.ledger.Ledger.charge", False),
        ("geodp.trusted.noise.Noise.laplace", True),
        ("os.fsync", True),
        ("pathlib.Path.replace", True),
    ],
)
def test_a_killed_build_keeps_the_old_file_and_its_charge(target, charged):
    Path("map.geodp").write_text("old")
    result = run(BUILD, SIGNAL_AT.format(target=target, number=int(signal.SIGKILL)))
    assert result.returncode == -signal.SIGKILL
    assert visible_files() == ["map.geodp"]
    assert Path("map.geodp").read_text() == "old"
    assert bool(Ledger().accounts()) == charged


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupted_save_leaves_nothing_behind(number):
    result = run(BUILD, SIGNAL_AT.format(target="os.fsync", number=int(number)))
    assert result.returncode == 128 + number
    assert "Traceback" not in result.stderr
    assert not list(Path().iterdir())


def test_a_full_disk_keeps_the_old_release(cli):
    cli(*BUILD.split())
    old = Path("map.geodp").read_bytes()
    result = run(BUILD, FULL_DISK)
    assert result.returncode == 2
    assert os.strerror(errno.EFBIG) in result.stderr
    assert "Traceback" not in result.stderr
    assert [path.name for path in Path().iterdir()] == ["map.geodp"]
    assert Path("map.geodp").read_bytes() == old
    assert "2 builds" in str(Ledger().accounts(TRIPS)[0])


@pytest.mark.parametrize(
    "ending", ["pmtiles", "mbtiles", "tif", "parquet", "gpkg", "geojson", "csv"]
)
def test_a_full_disk_keeps_the_old_export(ending, cli):
    cli(*BUILD.split())
    Path(f"out.{ending}").write_text("old")
    result = run(f"export map.geodp out.{ending} --overwrite", FULL_DISK)
    assert result.returncode == 2, result.stderr
    assert "Traceback" not in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["map.geodp", f"out.{ending}"]
    assert Path(f"out.{ending}").read_text() == "old"


def test_a_killed_export_keeps_the_old_file(cli):
    cli(*BUILD.split())
    Path("out.csv").write_text("old")
    prelude = SIGNAL_AT.format(target="os.fsync", number=int(signal.SIGKILL))
    assert run("export map.geodp out.csv --overwrite", prelude).returncode == -signal.SIGKILL
    assert Path("out.csv").read_text() == "old"
    assert geodp.open("map.geodp").manifest.mechanism == "identity"


def test_a_closed_pipe_is_no_error(cli):
    cli(*BUILD.split())
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "geodp", "info", "map.geodp"]
    assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE).stderr == b""
    os.close(writer)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on memory")
@pytest.mark.parametrize(
    "options",
    [
        "--depth 27",
        "--depth 13",
        "--max-cells 99999999999",
        "--mechanism quadtree(height=26) --depth 26",
        "--mechanism uniform-grid(side=60000) --depth 26",
        "--mechanism matrix --depth 20",
        "--mechanism net --depth 12",
        "--epsilon 1e-300",
        "--slice-by payment --slices " + ",".join(map(str, range(5000))),
    ],
    ids=lambda options: options[:40],
)
def test_input_past_a_limit_is_refused_within_caps_on_memory_and_time(options):
    caps = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30)); "
        "resource.setrlimit(resource.RLIMIT_CPU, (30, 30))"
    )
    base = BUILD.split()
    for option in set(options.split()) & {"--depth", "--mechanism", "--epsilon"}:
        del base[base.index(option) : base.index(option) + 2]
    result = run(f"{' '.join(base)} {options}", caps)
    assert result.returncode == 2
    assert result.stderr.startswith("Error: ")
    assert not Ledger().accounts()


def test_a_release_that_cannot_be_saved_is_rescued(cli, monkeypatch, tmp_path_factory):
    def pay_and_lose_the_race(accountant):
        Path("map.geodp").write_text("someone else's")

    monkeypatch.setattr("geodp.trusted.accountant.Accountant.close", pay_and_lose_the_race)
    monkeypatch.setattr("tempfile.tempdir", str(spare := tmp_path_factory.mktemp("spare")))
    status, _, err = cli(*BUILD.replace("--overwrite", "").split())
    (rescued,) = spare.glob("*.geodp")
    assert status == 2
    assert str(rescued) in err
    assert geodp.open(rescued).manifest.mechanism == "identity"
    assert Path("map.geodp").read_text() == "someone else's"
