"""Builds on a real cluster of worker processes, which listens on the loopback address only."""

import os
import socket
import time
import warnings
from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster

import geodp
from geodp.domain.errors import GeodpError
from geodp.engine import cluster, tally
from geodp.engine.tasks import Task
from geodp.sources.rows import Part, Source
from geodp.trusted import census as census_module
from geodp.trusted.noise import Noise
from tests.inputs import (
    PLANE,
    any_rects,
    rows_at,
    scope,
    split,
    squares_around,
    take_census,
    unit_cells,
    views,
)

PEOPLE, ROWS_EACH = 500, 12
PERSON, VISIT = np.divmod(np.arange(PEOPLE * ROWS_EACH), ROWS_EACH)
CELLS = unit_cells(PERSON, VISIT)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    workers = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 9},
        local_directory=str(tmp_path_factory.mktemp("workers")),
    )
    with workers, Client(workers, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def _many_tasks(monkeypatch):
    monkeypatch.setattr(census_module, "BOUNDING_TASK_ROWS", (500, 2000))
    monkeypatch.setattr(tally, "SHARD_BYTES", 4000)


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 120)


def kill_workers(client):
    """Kill those that hold anything. Their nannies start new ones."""
    pids = client.run(os.getpid)
    for address, keys in client.has_what().items():
        if keys:
            psutil.Process(pids[address]).kill()


def dying_once(marker, read):
    if not marker.exists():
        marker.touch()
        os._exit(1)
    return read()


def in_a_new_order():
    order = np.random.default_rng().permutation(len(PERSON))
    yield rows_at(PERSON[order], VISIT[order], PERSON[order])


def away_from(pid, read):
    assert os.getpid() != pid
    return read()


@pytest.mark.parametrize(("depth", "kind"), [(6, "row"), (16, "row"), (20, "person")])
def test_the_tally_equals_the_local_one_and_is_made_on_the_workers(client, rng, depth, kind):
    column, row = rng.integers(-1, 2**depth, (2, 6000))
    local = split(6, column, row, person=PERSON)
    remote = Source(
        [Part(partial(away_from, os.getpid(), p.read), PLANE) for p in local.parts], PLANE
    )
    questions = any_rects(rng, depth, 50), squares_around(rng, depth, abs(column), abs(row))
    answers = []
    for points, scheduler in (local, "threads"), (remote, client.scheduler.address):
        with take_census(points, scope(depth, kind), scheduler) as census:
            (counts,) = views(census, ROWS_EACH)
            people = census.people_by_size(np.arange(1, 20))
            answers.append([people, census.fates().sum(), *map(counts.count, questions)])
    np.testing.assert_equal(*answers)


def test_lost_workers_lose_no_rows_and_pick_the_same_ones_again(client, tmp_path):
    parts = split(6, PERSON, VISIT, person=PERSON).parts
    parts[3] = Part(partial(dying_once, tmp_path / "died", parts[3].read), PLANE)
    with take_census(Source(parts, PLANE), scope(16, "person"), client) as census:
        assert (tmp_path / "died").exists()
        assert census.people_by_size(np.array([1, ROWS_EACH])).tolist() == [0, PEOPLE]
        (counts,) = views(census, 3)
        before = counts.count(CELLS)
        kill_workers(client)
        assert counts.count(CELLS).tolist() == before.tolist()
    assert before.reshape(PEOPLE, -1).sum(axis=1).tolist() == [3] * PEOPLE


def test_picks_from_an_input_that_changed_are_never_mixed_in(client):
    with take_census(
        Source([Part(in_a_new_order, PLANE)], PLANE), scope(16, "person"), client
    ) as found:
        (counts,) = views(found, 3)
        kill_workers(client)
        with pytest.raises(GeodpError, match="not the same when read again"):
            counts.count(CELLS)


def test_a_lost_worker_draws_no_noise_twice(client, rng, monkeypatch):
    lon, lat = rng.uniform(1, 2, (2, len(PERSON)))
    frame = dd.from_pandas(pd.DataFrame({"lon": lon, "lat": lat, "id": PERSON}), npartitions=4)
    draws, laplace = [], Noise.laplace

    def recorded(self, exact, scale):
        draws.append((len(exact), int(exact.sum()), scale))
        if len(draws) == kill_at:
            kill_workers(client)
        return laplace(self, exact, scale)

    def build():
        draws.clear()
        options = {"user": "id", "max_points": ROWS_EACH, "epsilon": 10**6}
        geodp.privatize(frame, bounds=(1, 1, 2, 2), mechanism="quadtree(height=3)", **options)
        return list(draws)

    monkeypatch.setattr(Noise, "laplace", recorded)
    kill_at = None
    undisturbed = build()
    kill_at = len(undisturbed) - 1
    with client.as_current():
        assert build() == undisturbed
    assert any("geodp-reading" in str(entry) for entry in client.cluster.scheduler.transition_log)


def test_nothing_tells_the_size_of_the_input_or_stays_on_the_workers(client):
    limit = {"distributed.admin.large-graph-warning-threshold": "1kB"}
    with (
        dask.config.set(limit),
        warnings.catch_warnings(action="error", category=UserWarning),
        take_census(split(2, PERSON, VISIT), scope(16), client) as census,
    ):
        (counts,) = views(census)
        assert counts.count(CELLS).all()
    deadline = time.monotonic() + 120
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_frame_that_the_cluster_shuffles_and_holds_is_counted(client):
    table = pd.DataFrame({"lon": 1.5, "lat": 1.5, "id": PERSON})
    with client.as_current():
        frame = dd.from_pandas(table, npartitions=3).shuffle("id")
        for points in frame, client.persist(frame):
            options = {"user": "id", "max_points": 2, "kept_only": True, "epsilon": 10**6}
            release = geodp.privatize(points, bounds=(1, 1, 2, 2), depth=2, **options)
            assert release.total == pytest.approx(2 * PEOPLE, abs=0.5)


def test_workers_with_another_version_are_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    points = split(1, PERSON, VISIT)
    with pytest.raises(GeodpError, match="every worker"), take_census(points, scope(4), client):
        pass


@pytest.mark.parametrize("scheme", ["tcp", "http", "tls"])
def test_a_scheduler_that_does_not_answer_is_named(monkeypatch, scheme):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"{scheme}://127.0.0.1:{unanswered.getsockname()[1]}"
        with (
            pytest.raises(GeodpError, match=address),
            take_census(split(1, PERSON, VISIT), scope(4), address),
        ):
            pass


def test_a_worker_that_joins_late_with_another_version_is_refused(tmp_path):
    (script := tmp_path / "other.py").write_text("import geodp.version as v; v.__version__ = '0'")
    workers = LocalCluster(
        n_workers=0,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
        preload=[str(script)],
    )
    with workers, Client(workers, set_as_default=False) as client:
        under_way = cluster.ClusterRunner(client, progress=False)
        workers.adapt(maximum=1, interval="100ms", wait_count=10_000)
        with pytest.raises(GeodpError, match="every worker"), cluster.cluster_runner(client, False):
            pass
        with pytest.raises(GeodpError, match="every worker"):
            under_way.total([Task(lambda _: np.ones(1))])
