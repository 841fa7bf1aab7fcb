"""The order of a build: check, read, charge, and only then draw noise."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from geodp.accounting.ledger import Charge, Ledger
from geodp.api.release import Release
from geodp.builder.bound_selection import Limit, choose_limit
from geodp.builder.first_look import first_look
from geodp.builder.private_bounds import WORLD, find_bounds
from geodp.builder.public import PublicInputs
from geodp.domain.answers import Answers
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.budget import WHOLE
from geodp.domain.errors import MisreadError
from geodp.domain.job import Job
from geodp.domain.limits import DEFAULT_CELLS, MAX_CELLS
from geodp.domain.manifest import Manifest
from geodp.inference.estimators import estimate
from geodp.mechanisms import as_mechanism
from geodp.mechanisms.base import Hints
from geodp.release.density_map import DensityMap
from geodp.release.tree import Tree
from geodp.sources import open_source
from geodp.sources.rows import Columns
from geodp.trusted.accountant import Accountant
from geodp.trusted.census import take_census
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import ROOT
from geodp.trusted.scope import Scope

log = logging.getLogger("geodp")

IN_MEMORY = "(data in memory)"
"""The data set that is charged for frames and arrays when none is named."""


def build(
    points: Any,
    job: Job,
    *,
    ledger: Ledger | None,
    progress: bool = False,
    noise: Noise | None = None,
) -> Release:
    """Run a job. This is not public API: ``ledger=None`` and ``noise`` are for evaluation."""
    run = _Build(points, job, ledger, progress, noise or Noise())
    with run.account.settled(run.accountant):
        return Release(run.release(run.bounds()))


def check(points: Any, job: Job, *, ledger: Ledger | None) -> str:
    """Make every check of a build that needs no rows, for free. Return the release's CRS."""
    run = _Build(points, job, ledger, progress=False, noise=Noise())
    if not job.area.private:
        run.prepare(run.bounds())
    return run.source.crs


class _Account:
    """What a build owes the ledger. Opening one checks that the caps allow it."""

    def __init__(
        self, ledger: Ledger | None, datasets: tuple[str, ...], job: Job, note: str
    ) -> None:
        self.ledger, self.datasets, self.job, self.note = ledger, datasets, job, note
        self.columns = {"user": job.protection.user, "time": job.reading.time}
        self.charge: Charge | None = None
        if ledger:
            ledger.check(datasets, job.budget, job.unit, **self.columns)

    def pay(self) -> None:
        if self.ledger and not self.charge:
            self.charge = self.ledger.charge(
                self.datasets, self.job.budget, self.job.unit, self.note, **self.columns
            )

    @contextmanager
    def settled(self, accountant: Accountant) -> Iterator[None]:
        """Give back what a misread left unspent. Any other failure stays charged in full."""
        try:
            yield
        except MisreadError as error:
            spent = Fraction(WHOLE - accountant.remaining, WHOLE)
            if self.charge:
                self.charge.reduce(spent)
            raise MisreadError(
                f"{error} Nothing was released; the check cost {float(spent):.0%} of the budget."
            ) from None
        finally:
            if self.charge:
                log.info("%s", self.charge.summary())


class _Build:
    """A job whose options and headers are checked, and whose rows are still unread."""

    def __init__(
        self, points: Any, job: Job, ledger: Ledger | None, progress: bool, noise: Noise
    ) -> None:
        self.job, self.progress = job, progress
        self.mechanism = as_mechanism(job.method.mechanism)
        self.slices = Slices.parse(job.slicing)
        self.accountant = Accountant(job.budget, job.unit, noise)
        columns = Columns(
            user=job.protection.user,
            count=job.protection.count_column,
            category=job.slicing.slice_by,
            accented=not "".join(self.slices.labels if self.slices else ()).isascii(),
        )
        self.source = open_source(points, job.reading, columns)
        self.public = PublicInputs(job, self.source.crs, (points, *self.source.paths))
        if job.area.private:  # Refuse what can be refused before the bounds are paid for.
            hints = self._hints(self._lattice(WORLD.bounds, WORLD.crs), None)
            self.mechanism.check(self.public.leaving_room(hints))
        named = () if job.running.dataset is None else (job.running.dataset,)
        datasets = (*named, *self.source.paths) or (IN_MEMORY,)
        self.account = _Account(ledger, datasets, job, str(self.mechanism))

    def bounds(self) -> Bounds:
        if not self.job.area.private:
            return self.job.area.bounds or self.public.region_bounds()
        scope = Scope(WORLD, self.job.unit, max_points=1, slices=self.slices, pooled=True)
        with self._gather(scope) as census:
            self.account.pay()
            return find_bounds(self.accountant, census.tally(1), self.source.crs)

    def prepare(self, bounds: Bounds) -> tuple[Hints, Callable[[Tree], Tree]]:
        lattice = self._lattice(bounds, self.source.crs)
        hints = self._hints(lattice, self.public.workload(lattice))
        self.mechanism.check(own := self.public.leaving_room(hints))
        return own, self.public.shaper(hints)

    def release(self, bounds: Bounds) -> DensityMap:
        hints, shaped = self.prepare(bounds)
        job, accountant, lattice = self.job, self.accountant, hints.lattice
        scope = Scope(lattice, job.unit, job.protection.max_points, self.public.mask, self.slices)
        with self._gather(scope) as census:
            self.account.pay()
            look = first_look(accountant, census, job.unit)
            limit, total = Limit(), None
            if job.unit.kind == "person":
                limit = choose_limit(accountant, census, look.fates["kept"], job.protection)
            elif not self.slices:
                total = Answers(ROOT, *look.kept)
            tallies = census.tally(limit.max_points)
            queryables = accountant.queryables(
                "map", accountant.remaining, tallies, lattice, limit.max_points, total
            )
            measured = [self.mechanism.measure(queryable, hints) for queryable in queryables]
        trees = [shaped(estimate(each, lattice)) for each in measured]
        manifest = Manifest(
            budget=job.budget,
            unit=job.unit,
            lattice=lattice,
            mechanism=str(self.mechanism),
            stages={stage: share / WHOLE for stage, share in accountant.stages.items()},
            fates=look.fates,
            fates_margin=look.margin,
            max_points=limit.max_points,
            slices=self.slices.labels if self.slices else (),
            public_inputs=self.public.names,
        )
        return limit.applied(DensityMap(manifest, trees, measured), job.protection.kept_only)

    def _gather(self, scope: Scope) -> Any:
        return take_census(self.source, scope, self.job.running.scheduler, self.progress)

    def _lattice(self, bounds: Bounds, crs: str) -> Lattice:
        return Lattice.covering(bounds, crs, self.job.area.depth, self.job.area.resolution or 1.0)

    def _hints(self, lattice: Lattice, workload: Any) -> Hints:
        area, cells = self.job.area, self.job.method.max_cells
        slices = len(self.slices.labels) if self.slices else 1
        return Hints(
            lattice,
            gaussian=self.job.budget.gaussian,
            depth_given=area.depth is not None or area.resolution is not None,
            workload=workload,
            max_cells=max((cells or DEFAULT_CELLS) // slices, 1),
            cell_limit=max((cells or MAX_CELLS) // slices, 1),
        )
