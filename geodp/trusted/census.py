"""From an input to its census and its tallies, in one pass over the points.

    rows:    read and count ----------------------------------> sort into shards
    people:  read and bucket --> survey, limit and count -----> sort into shards

No noise is drawn here, so a task may be run any number of times.
"""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import FATES
from geodp.engine.local import SCHEDULERS, local_runner
from geodp.engine.progress import show_on_terminal
from geodp.engine.shuffle import BUCKETS, take_buckets
from geodp.engine.tally import build_tallies
from geodp.engine.tasks import Done, Runner, Task, even_groups
from geodp.sources.rows import Part, Source
from geodp.trusted.contribution_bounding import limit_people
from geodp.trusted.exact import Tally
from geodp.trusted.keys import FATE_CODES, UNDATED, UNUSABLE
from geodp.trusted.scan import scan_people, scan_rows
from geodp.trusted.scope import Scope

MOST_PARTS_IN_A_TASK = 16
LIMIT_TASK_ROWS = (1 << 20, 1 << 25)
"""The fewest and the most rows that a task of the limit is given, as far as buckets allow."""

_TASKS_PER_THREAD = 4


@contextmanager
def take_census(
    source: Source, scope: Scope, scheduler: Any = None, progress: bool = False
) -> Iterator["ExactCensus"]:
    """Read the source. Everything exact is dropped when the block ends, tallies included.

    Parameters
    ----------
    scheduler
        One of ``SCHEDULERS``, or a dask.distributed address or client. By default the active
        client, else threads.
    progress
        Whether to show progress bars, if standard error is a terminal.
    """
    with _runner(scheduler, progress) as runner:
        census = ExactCensus(runner, source.parts, scope)
        census.show_uncounted_rows()
        yield census


class ExactCensus:
    """The ``Census`` of an input, and the way to its tallies."""

    def __init__(self, runner: Runner, parts: Sequence[Part], scope: Scope) -> None:
        self._runner, self._scope, self._secret = runner, scope, os.urandom(32)
        self._tallies: dict[int, Sequence[Tally]] = {}
        self._people: Counter[int] = Counter()
        self._per_person = scope.unit.kind == "person"
        if self._per_person:
            bucketed = self._read(parts, scan_people, scope, self._secret)
            self._shares = self._share_out(bucketed)
            self._counted = self._limit(scope.max_points)
            summaries = [done.summary for done in bucketed + self._counted]
            if scope.max_points is None:  # The survey kept its rows, which need not move again.
                self._shares = [[runner.select(done, list)] for done in self._counted]
        else:
            self._counted = self._read(parts, scan_rows, scope)
            summaries = [done.summary for done in self._counted]
        self._fates = np.zeros(FATE_CODES, np.int64)
        self._rows_without_id = sum(summary.rows_without_id for summary in summaries)
        for summary in summaries:
            self._fates += summary.fates
            self._people.update(summary.people)

    def fates(self, undated: bool = False) -> Ints:
        fates = self._fates[: len(FATES)].copy()
        fates[-UNUSABLE] += self._fates[-UNDATED] if undated else 0
        return fates

    def show_uncounted_rows(self) -> None:
        """Tell of rows that belong to no unit or period, whose number no noise would protect."""
        if self._rows_without_id:
            show_on_terminal(
                f"{self._rows_without_id:,} rows have no id or are broken, and are left out."
            )
        if undated := self._fates[-UNDATED]:
            plural = self._scope.unit.plural
            show_on_terminal(f"{undated:,} {plural} have no readable time, and are left out.")

    def people_by_rows(self, edges: Ints) -> Ints:
        people = self._people if self._per_person else {1: self._fates[FATES.index("kept")]}
        entries = np.zeros(len(edges) + 1, np.int64)
        np.add.at(entries, np.searchsorted(edges, list(people), "right"), list(people.values()))
        return entries[1:]

    def tally(self, max_points: int) -> Sequence[Tally]:
        """One tally for each slice, to all of which together a person adds ``max_points`` at most.

        The limit is ignored unless the unit is a person.
        """
        limit = int(max_points) if self._per_person else 1
        if limit not in self._tallies:
            ready = not self._per_person or limit == self._scope.max_points
            counted = self._counted if ready else self._limit(limit)
            self._tallies[limit] = build_tallies(self._runner, counted, self._scope)
            if ready:
                self._counted = []
        return self._tallies[limit]

    def _read(self, parts: Sequence[Part], scan: Any, *settings: Any) -> list[Done]:
        tasks = [
            Task(partial(scan, [replace(part, needs=None)], *settings), [part.needs])
            for part in parts
            if part.needs is not None
        ]
        files = [part for part in parts if part.needs is None]
        count = self._task_count(len(files), 1, MOST_PARTS_IN_A_TASK)
        for share in (files[first::count] for first in range(min(count, len(files)))):
            tasks.append(Task(partial(scan, share, *settings), steps=len(share)))
        try:
            return self._runner.read(tasks)
        except Exception as error:
            if isinstance(error, GeodpError) or len(files) == len(parts):
                raise
            failure = type(error).__name__
        # Outside the handler, so that not even this error's context quotes a row.
        raise GeodpError(
            f"Computing the dask input failed with {failure}, whose message may quote rows. "
            "Compute it yourself to see why."
        )

    def _share_out(self, bucketed: list[Done]) -> list[list[Any]]:
        """For each task of the limit, the needs that give all the rows of some buckets."""
        sizes = sum((done.summary.sizes for done in bucketed), np.zeros(BUCKETS, np.int64))
        count = self._task_count(int(sizes.sum()), *LIMIT_TASK_ROWS)
        return [
            [self._runner.select(done, partial(take_buckets, buckets)) for done in bucketed]
            for buckets in even_groups(sizes, count)
        ]

    def _limit(self, max_points: int | None) -> list[Done]:
        run = partial(limit_people, replace(self._scope, max_points=max_points), self._secret)
        tasks = [Task(partial(run, name), needs) for name, needs in enumerate(self._shares)]
        return self._runner.map(tasks, "Limiting" if max_points else "Surveying")

    def _task_count(self, work: int, least: int, most: int) -> int:
        """Enough tasks to keep every thread busy, each with ``least`` to ``most`` of the work."""
        return max(min(_TASKS_PER_THREAD * self._runner.threads, work // least), -(-work // most))


def _runner(scheduler: Any, progress: bool) -> AbstractContextManager[Runner]:
    distributed = sys.modules.get("distributed")  # Without it there can be no client.
    if scheduler is None and distributed:
        with suppress(ValueError):
            scheduler = distributed.default_client()
    if scheduler is None or scheduler in SCHEDULERS:
        return local_runner(scheduler or "threads", progress)
    is_address = isinstance(scheduler, str) and ":" in scheduler
    if not (is_address or (distributed and isinstance(scheduler, distributed.Client))):
        raise GeodpError(
            "--scheduler takes the address of a dask scheduler, such as tcp://host:8786, or one "
            f"of {', '.join(SCHEDULERS)}, not {scheduler!r}."
        )
    from geodp.engine.cluster import cluster_runner

    return cluster_runner(scheduler, progress)
