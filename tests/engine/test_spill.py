import errno
import os
import signal
import stat
import subprocess
import sys
import tempfile

import numpy as np
import psutil
import pytest

from geodp.domain.errors import GeodpError
from geodp.engine import spill, tally
from tests.inputs import any_rects, brute_force, scope, split, squares_around, take_census, views


@pytest.fixture(autouse=True)
def _no_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr(spill, "SMALLEST_SPILLED_BYTES", 1)
    monkeypatch.setattr(tally, "SHARD_BYTES", 9000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def open_files(folder, pid="self"):
    if not psutil.LINUX:
        pytest.skip("files with no name are listed only on Linux")
    with os.scandir(f"/proc/{pid}/fd") as links:
        return [link.path for link in links if os.readlink(link).startswith(str(folder))]


@pytest.mark.parametrize("depth", [5, 12, 24])
@pytest.mark.parametrize("kind", ["row", "counted", "person"])
def test_spilled_counts_equal_brute_force(rng, depth, kind):
    column, row = rng.integers(0, 2**depth, (2, 9000))
    person, people = rng.integers(0, 900, 9000).astype(str), rng.integers(0, 9, 9000)
    extra = {"row": {}, "counted": {"people": people}, "person": {"person": person}}[kind]
    with take_census(split(5, column, row, **extra), scope(depth, kind)) as census:
        (counts,) = views(census, 1000)
        for rects in any_rects(rng, depth, 30), squares_around(rng, depth, column[:30], row[:30]):
            expected = brute_force(rects, column, row, extra.get("people", 1))
            assert counts.count(rects).tolist() == expected


def test_memory_is_used_first_and_given_back(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1000)
    store = spill.BlockStore()
    file = store.new_file()
    first, second = (store.keep({"keys": np.arange(100)}, file) for _ in range(2))
    assert isinstance(first["keys"], np.ndarray)
    assert isinstance(second["keys"], spill.Spilled)
    assert spill.loaded(second["keys"][10:][5:8]).tolist() == [15, 16, 17]
    del first
    assert isinstance(store.keep({"keys": np.arange(100)}, file)["keys"], np.ndarray)


def test_spill_is_private_and_gone_after_an_error(tmp_path):
    def fail():
        with take_census(split(2, np.arange(99), np.arange(99)), scope(16)) as census:
            views(census)
            modes.extend(stat.S_IMODE(os.stat(file).st_mode) for file in open_files(tmp_path))
            raise KeyboardInterrupt

    modes = []
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert modes == [0o600]
    assert not open_files(tmp_path)
    assert not list(tmp_path.iterdir())


def test_spill_is_gone_after_the_process_is_ended(tmp_path):
    script = """
import numpy as np
from geodp.engine.spill import SpillFile

kept = SpillFile().append(np.arange(9))
print(flush=True)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as child:
        child.stdout.readline()
        assert open_files(tmp_path, child.pid)
        child.terminate()
        assert child.wait() == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_a_full_disk_is_explained(monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    points = split(2, np.arange(99), np.arange(99))
    with pytest.raises(GeodpError, match=r"No space left.*TMPDIR"), take_census(points, scope(16)):
        pass
