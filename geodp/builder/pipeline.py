"""The order of a build. It sees public facts and the curator's noisy answers, nothing else."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geodp.accounting.ledger import Ledger
from geodp.api.release import Release
from geodp.builder.bound_selection import ChosenLimit, choose_limit
from geodp.builder.contribution_histogram import ContributionHistogram
from geodp.builder.manifest import manifest_of
from geodp.builder.map_values import reserve_for_values, with_values
from geodp.builder.people_maps import measure_in_tiers
from geodp.builder.private_bounds import WORLD, find_bounds
from geodp.builder.public import PublicInputs
from geodp.builder.slice_comparison import better_apart
from geodp.builder.survey import look_at_units
from geodp.domain.answers import Answers
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.contribution import ContributionBound
from geodp.domain.job import Job
from geodp.domain.limits import DEFAULT_CELLS, MAX_CELLS
from geodp.domain.measurements import Measurements
from geodp.inference.estimators import estimate, estimate_profiles
from geodp.mechanisms import as_mechanism
from geodp.mechanisms.auto import Auto
from geodp.mechanisms.base import Hints, Mechanism
from geodp.memory import TREE_CELL_BYTES, check_cells_fit
from geodp.release.density_map import DensityMap
from geodp.release.tree import Tree
from geodp.trusted.curator import Curator
from geodp.trusted.queryable import ROOT

if TYPE_CHECKING:
    from geodp.builder.tables import TableBuild


def build(
    points: Any,
    job: Job,
    *,
    ledger: Ledger | None,
    progress: bool = False,
    noise: Any = None,
) -> Release:
    """Run a job. This is not public API: ``ledger=None`` and ``noise`` are for evaluation."""
    mechanism = as_mechanism(job.method.mechanism)
    with Curator(points, job, ledger, str(mechanism), progress, noise) as curator:
        if job.zoning.zones is not None:
            return Release(_table_build(curator, job).release())
        run = _Build(curator, job, mechanism)
        return Release(run.release(run.bounds()))


def check(points: Any, job: Job, *, ledger: Ledger | None) -> str:
    """Make every check of a build that needs no rows, for free. Return the release's CRS."""
    mechanism = as_mechanism(job.method.mechanism)
    curator = Curator(points, job, ledger)
    if job.zoning.zones is not None:
        _table_build(curator, job)
        return curator.crs
    run = _Build(curator, job, mechanism)
    if not job.area.private:
        run.prepare(run.bounds())
    return curator.crs


def _table_build(curator: Curator, job: Job) -> "TableBuild":
    from geodp.builder.tables import TableBuild  # It loads geopandas, which a map does without.

    return TableBuild(curator, job, PublicInputs(job, curator.crs, curator.is_input))


class _Build:
    """A job whose options and headers are checked, and whose rows are still unread."""

    def __init__(self, curator: Curator, job: Job, mechanism: Mechanism) -> None:
        self.curator, self.job, self.mechanism = curator, job, mechanism
        self.slices = Slices.parse(job.slicing, job.reading.timezone)
        self.public = PublicInputs(job, curator.crs, curator.is_input)
        if job.area.private:  # Refuse what can be refused before the bounds are paid for.
            hints = self._hints(self._lattice(WORLD.bounds, WORLD.crs), None)
            self.mechanism.check(self.public.leaving_room(hints))

    def bounds(self) -> Bounds:
        if self.job.area.private:
            return find_bounds(self.curator, self.slices)
        return self.job.area.bounds or self.public.region_bounds()

    def prepare(self, bounds: Bounds) -> tuple[Hints, Callable[[Tree], Tree]]:
        lattice = self._lattice(bounds, self.curator.crs)
        hints = self._hints(lattice, self.public.workload(lattice))
        self.mechanism.check(own := self.public.leaving_room(hints))
        return own, self.public.shaper(hints)

    def release(self, bounds: Bounds) -> DensityMap:
        hints, shaped = self.prepare(bounds)
        job, curator, lattice = self.job, self.curator, hints.lattice
        given = job.protection.max_points
        expected = None if given is None else ContributionBound(given)
        axes = Axes(lattice, self.slices)
        curator.read(axes, job.measuring.measure, self.public.mask, expected)
        look, rows = look_at_units(curator, job)
        values = None
        if rows and self._suits_tiers(rows, hints.slices == axes.slice_count):
            first, limit = measure_in_tiers(curator, rows, hints)
            measured = [first]
        else:
            slices = axes.slice_count
            limit = choose_limit(curator, rows, job.protection, slices) if rows else ChosenLimit()
            values = reserve_for_values(curator, limit.max_points) if job.measuring.value else None
            total = None if rows else Answers(ROOT, *look.kept)
            measured = self._measure(limit.bound, total, hints, slices)
        trees = [shaped(estimate(each, lattice)) for each in measured]
        manifest = manifest_of(job, axes, curator, look, self.public.names)
        profiles = estimate_profiles(measured[0], trees[0])
        release = DensityMap(manifest, trees, measured, self.public.mask, profiles)
        release = limit.applied(release, job.protection.kept_only)
        return with_values(release, values) if values else release

    def _suits_tiers(self, rows: ContributionHistogram, together: bool) -> bool:
        """Whether geodp is free to choose the bound and the mechanism, for counts alone."""
        protection = self.job.protection
        fixed = protection.max_points or protection.kept_only or self.job.measuring.value
        return rows.clear and together and isinstance(self.mechanism, Auto) and not fixed

    def _measure(
        self, bound: ContributionBound, total: Answers | None, hints: Hints, slices: int
    ) -> list[Measurements]:
        curator = self.curator
        hints = replace(hints, gaussian=curator.calibration.gaussian)
        # A prior or a mask has planned the use of a given --max-cells for one map.
        free = not (self.job.method.max_cells and self.public.names)
        if total and free and better_apart(curator, total, hints):
            hints = replace(hints, slices=1, max_cells=hints.max_cells // slices or 1)
        if hints.slices == slices:
            queryables = iter([curator.map("map", curator.remaining, bound, total)])
        else:
            queryables = curator.maps_by_slice("map", curator.remaining, bound)
        return [self.mechanism.measure(queryable, hints) for queryable in queryables]

    def _lattice(self, bounds: Bounds, crs: str) -> Lattice:
        return Lattice.covering(bounds, crs, self.job.area.depth, self.job.area.resolution or 1.0)

    def _hints(self, lattice: Lattice, workload: Any) -> Hints:
        area, cells = self.job.area, self.job.method.max_cells
        slices = len(self.slices.labels) if self.slices else 1
        maps = 1 if self.mechanism.measures_together(slices) else slices
        most = min(cells or 0, lattice.side**2 * maps)
        check_cells_fit(most, TREE_CELL_BYTES, "Choose a lower --max-cells, or leave it out.")
        return Hints(
            lattice,
            gaussian=self.job.budget.gaussian,
            depth_given=area.depth is not None or area.resolution is not None,
            workload=workload,
            max_cells=max((cells or DEFAULT_CELLS) // maps, 1),
            cell_limit=max((cells or MAX_CELLS) // maps, 1),
            slices=slices // maps,
            maps=maps,
        )
