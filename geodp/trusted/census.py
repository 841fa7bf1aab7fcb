"""From an input to its exact figures and bounded tables, in one pass over the points.

    rows:    read and count ------------------------------------> table
    people:  read and bucket --> size up, bound and count ------> table

No noise is drawn here, so a task may be run any number of times.
"""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import FATES
from geodp.engine.shuffle import BUCKETS, take_buckets
from geodp.engine.tasks import Done, Runner, Task, even_groups
from geodp.engine.terminal import show_on_terminal
from geodp.sources.rows import Part
from geodp.trusted.contribution_bounding import bound_contributions
from geodp.trusted.keys import FATE_CODES, UNDATED, UNUSABLE
from geodp.trusted.sampling.bits import Entropy
from geodp.trusted.scan import scan_people, scan_rows
from geodp.trusted.scope import Scope
from geodp.trusted.table import BoundedTable

MOST_PARTS_IN_A_TASK = 16
BOUNDING_TASK_ROWS = (1 << 20, 1 << 25)
"""The fewest and the most rows that a task of bounding is given, as far as buckets allow."""

_TASKS_PER_THREAD = 4
_ROWS, _ONE_ROW = Norm(), ContributionBound(1)


class Census:
    """The privacy units of an input. Only the curator may hold one.

    Parameters
    ----------
    expected
        The bound that will be asked for, if that is known. It saves a pass over the people.
    entropy
        The source of the secret that decides which of a person's rows are kept.
    """

    def __init__(
        self,
        runner: Runner,
        parts: Sequence[Part],
        scope: Scope,
        expected: ContributionBound | None = None,
        entropy: Entropy = os.urandom,
    ) -> None:
        self._runner, self._scope, self._secret = runner, scope, entropy(32)
        self._per_person = scope.unit.kind == "person"
        self._people: dict[Norm, Counter[float]] = {}
        self._written: dict[ContributionBound, list[Done]] = {}
        self._tables: dict[ContributionBound, BoundedTable] = {}
        if self._per_person:
            done = self._read(parts, scan_people, scope, self._secret)
            self._buckets = self._share_out(done)
            done = done + self._pass_over_people(_ROWS, expected)
        else:
            self._written[_ONE_ROW] = done = self._read(parts, scan_rows, scope)
        self._fates = sum((each.summary.fates for each in done), np.zeros(FATE_CODES, np.int64))
        self._show_uncounted(sum(each.summary.rows_without_id for each in done))

    def fates(self, undated: bool = False) -> Ints:
        """Units by fate, in the order of ``FATES``. Each adds one to at most one entry.

        Where periods are declared, units with no readable time lie in none of them. They are left
        out unless ``undated`` asks for them, and then count as unusable.
        """
        fates = self._fates[: len(FATES)].copy()
        fates[-UNUSABLE] += self._fates[-UNDATED] if undated else 0
        return fates

    def people_by_size(self, edges: Ints, norm: Norm = _ROWS) -> Ints:
        """Entry i: the people whose ``PersonGroup.sizes`` is in ``[edges[i], edges[i + 1])``.

        ``edges`` ascend from 1, and the last entry has no upper end.
        """
        if self._per_person and norm not in self._people:
            self._pass_over_people(norm, None)
        people = self._people[norm] if self._per_person else {1: self._fates[0]}
        entries = np.zeros(len(edges) + 1, np.int64)
        np.add.at(entries, np.searchsorted(edges, list(people), "right"), list(people.values()))
        return entries[1:]

    def table(self, bound: ContributionBound = _ONE_ROW) -> BoundedTable:
        """The table to which no unit adds more than ``bound``. A row is bounded by itself."""
        bound = bound if self._per_person else _ONE_ROW
        if bound not in self._tables:
            if bound not in self._written:
                self._pass_over_people(None, bound)
            written = self._written[bound] if bound.tiers else self._written.pop(bound)
            self._tables[bound] = self._tier(written, 0, bound)
        return self._tables[bound]

    def upper_tiers(self, bound: ContributionBound) -> Iterator[BoundedTable]:
        """The bound's further tiers, made one at a time. Ask once, after ``table``."""
        written = self._written.pop(bound, [])
        for tier, limit in enumerate(bound.tiers, 1):
            yield self._tier(written, tier, ContributionBound(limit, sampled=bound.sampled))

    def _tier(self, written: list[Done], tier: int, bound: ContributionBound) -> BoundedTable:
        own = [replace(done, summary=done.summary.of_tier(tier)) for done in written]
        return BoundedTable(self._runner, own, self._scope, bound)

    def _pass_over_people(self, norm: Norm | None, bound: ContributionBound | None) -> list[Done]:
        run = partial(bound_contributions, self._scope, norm, bound, self._secret)
        tasks = [Task(partial(run, f"{n} {bound}"), needs) for n, needs in enumerate(self._buckets)]
        done = self._runner.map(tasks, "Counting people" if bound is None else "Bounding")
        if norm is not None:
            self._people[norm] = sum((each.summary.people for each in done), Counter())
        if bound is None:  # The tasks kept their rows, which need not move again.
            self._buckets = [[self._runner.select(each, list)] for each in done]
        else:
            self._written[bound] = done
        return done

    def _show_uncounted(self, rows_without_id: int) -> None:
        """Tell of rows that belong to no unit or period, whose number no noise would protect."""
        if rows_without_id:
            show_on_terminal(
                f"{rows_without_id:,} rows have no id or are broken, and are left out."
            )
        if undated := self._fates[-UNDATED]:
            plural = self._scope.unit.plural
            show_on_terminal(f"{undated:,} {plural} have no readable time, and are left out.")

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
        """For each task of bounding, the needs that give all the rows of some buckets."""
        sizes = sum((done.summary.sizes for done in bucketed), np.zeros(BUCKETS, np.int64))
        count = self._task_count(int(sizes.sum()), *BOUNDING_TASK_ROWS)
        return [
            [self._runner.select(done, partial(take_buckets, buckets)) for done in bucketed]
            for buckets in even_groups(sizes, count)
        ]

    def _task_count(self, work: int, least: int, most: int) -> int:
        """Enough tasks to keep every thread busy, each with ``least`` to ``most`` of the work."""
        return max(min(_TASKS_PER_THREAD * self._runner.threads, work // least), -(-work // most))
