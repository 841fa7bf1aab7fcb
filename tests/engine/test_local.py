import io
import subprocess
import sys
import threading
from functools import partial

import dask
import numpy as np
import pytest

from geodp.domain.errors import GeodpError
from geodp.sources.rows import Part, Source
from tests.inputs import (
    PLANE,
    any_rects,
    brute_force,
    rows_at,
    scope,
    source,
    split,
    take_census,
    views,
)


@pytest.mark.parametrize("scheduler", ["threads", "synchronous", "processes"])
def test_every_scheduler_counts_files_and_dask_partitions(rng, scheduler):
    column, row = rng.integers(0, 2**14, (2, 900))
    parts = split(3, column[:600], row[:600]).parts
    for start in 600, 750:
        rows = dask.delayed(rows_at)(column[start : start + 150], row[start : start + 150])
        parts.append(Part(lambda rows: iter([rows]), PLANE, rows))
    rects = any_rects(rng, 14, 20)
    with take_census(Source(parts, PLANE), scope(14), scheduler) as census:
        assert views(census)[0].count(rects).tolist() == brute_force(rects, column, row)


def test_a_dask_input_that_fails_is_not_quoted():
    points = Source([Part(iter, PLANE, dask.delayed(float)("secret"))], PLANE)
    with (
        pytest.raises(GeodpError, match="with ValueError") as caught,
        take_census(points, scope(1)),
    ):
        pass
    assert "secret" not in str(caught.value)
    assert caught.value.__context__ is None


def test_tasks_stay_apart_when_dask_is_told_that_calls_are_pure():
    points = split(3, np.arange(7), np.arange(7))
    with dask.config.set(delayed_pure=True), take_census(points, scope(3)) as census:
        assert census.fates()[0] == 7


def test_an_unknown_scheduler_is_explained():
    with (
        pytest.raises(GeodpError, match="tcp://host:8786"),
        take_census(source(), scope(1), "thread"),
    ):
        pass


@pytest.mark.parametrize("error", [GeodpError("corrupt"), KeyboardInterrupt()])
def test_a_failure_stops_the_other_tasks(monkeypatch, error):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1}, raising=False)
    started = threading.Event()

    def endless():
        while True:
            started.set()
            yield rows_at([0], [0])

    def failing():
        started.wait()
        raise error

    points = Source([Part(endless, PLANE), Part(failing, PLANE)], PLANE)
    with pytest.raises(type(error)), take_census(points, scope(1)):
        pass
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("geodp")]


@pytest.mark.parametrize(("wanted", "terminal"), [(True, True), (True, False), (False, True)])
def test_progress_is_shown_only_when_wanted_on_a_terminal(monkeypatch, wanted, terminal):
    screen = io.StringIO()
    screen.isatty = partial(bool, terminal)
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    with take_census(split(2, np.arange(4), np.arange(4)), scope(2), progress=wanted):
        pass
    assert ("Reading" in screen.getvalue()) if wanted and terminal else not screen.getvalue()


def test_counting_rows_loads_no_heavy_library():
    script = """
import sys
import numpy as np
from tests.inputs import scope, split, take_census, views

where = scope(16)
with take_census(split(4, np.arange(9), np.arange(9)), where) as gathered:
    print(*views(gathered, 1)[0].count(where.axes.lattice.whole))
print(*{"distributed", "numba", "pandas"} & set(sys.modules), end="")
"""
    path = f"import sys; sys.path = {sys.path!r}"
    assert subprocess.check_output([sys.executable, "-c", path + script], text=True) == "9\n"


def test_processes_give_way_to_threads_inside_a_multiprocessing_pool(tmp_path):
    (script := tmp_path / "pooled.py").write_text("""
import multiprocessing, geodp
def total(rows):
    options = {"epsilon": 1000, "unit": "row", "mechanism": "identity", "depth": 1}
    points = {"x": [1] * rows, "y": [1] * rows}
    return geodp.privatize(points, bounds=(0, 0, 4, 4), scheduler="processes", **options).total
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(round(pool.apply(total, [70])))
""")
    assert subprocess.check_output([sys.executable, script]).split() == [b"70"]
