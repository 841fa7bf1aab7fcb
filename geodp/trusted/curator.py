"""The curator: the one way from an input to anything about it."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from types import TracebackType
from typing import Any, Self

import numpy as np

from geodp.accounting.ledger import Ledger
from geodp.domain.answers import Answers
from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.product import Axes
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.errors import MisreadError
from geodp.domain.job import Job
from geodp.domain.measure import Measure
from geodp.domain.measurements import NoisyTable
from geodp.engine.schedulers import open_runner
from geodp.sources import open_source
from geodp.sources.copies import holds_copy
from geodp.sources.rows import Columns
from geodp.trusted.accountant import Accountant
from geodp.trusted.calibration import Calibration
from geodp.trusted.census import Census
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import MapQueryable
from geodp.trusted.scope import PointFilter, Scope
from geodp.trusted.table import BoundedTable
from geodp.trusted.tiers import UpperTier

_PERSON_PARTS = 256


class Curator:
    """Reads the input, bounds each unit's contribution, charges the budget and adds the noise.

    Whatever it returns is noisy or public, so its callers never hold an exact figure. Making one
    reads headers only. Use it in a ``with`` block, at whose end everything exact is dropped.

    Parameters
    ----------
    note
        What the ledger records about the build.
    ledger, noise
        Only evaluation goes without a ledger, or brings its own noise.
    """

    def __init__(
        self,
        points: Any,
        job: Job,
        ledger: Ledger | None,
        note: str = "",
        progress: bool = False,
        noise: Noise | None = None,
    ) -> None:
        self._points, self._job, self._progress = points, job, progress
        self._source = open_source(points, job.reading, Columns.of(job))
        self._accountant = Accountant(job, ledger, self._source.paths, note)
        self._noise, self._running = noise or Noise(), ExitStack()
        self._upper_tiers: Iterator[UpperTier] = iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, _: TracebackType | None) -> None:
        """Give back what a misread left unspent. Any other failure stays charged in full."""
        self._running.close()
        try:
            if isinstance(error, MisreadError):
                spent = float(self._accountant.refund_remainder())
                raise MisreadError(
                    f"{error} Nothing was released; the check cost {spent:.0%} of the budget."
                ) from None
        finally:
            self._accountant.close()

    @property
    def crs(self) -> str:
        """The CRS of the release, from the options and the input's metadata."""
        return self._source.crs

    @property
    def calibration(self) -> Calibration:
        """The noise that shares buy on counts of units."""
        return self._accountant.calibration

    @property
    def remaining(self) -> int:
        return self._accountant.remaining

    @property
    def stages(self) -> dict[str, int]:
        return dict(self._accountant.stages)

    def choose_noise(self, gaussian: bool) -> None:
        """Under (ε, δ), ask once for a kind of noise. ``calibration`` then says which it is."""
        self._accountant.choose_noise(gaussian)

    def is_input(self, candidates: Sequence[Any]) -> bool:
        """Whether some of these supposedly public objects or files are the input, or copy it."""
        return holds_copy(candidates, (self._points, *self._source.paths))

    def read(
        self,
        axes: Axes,
        measure: Measure,
        mask: PointFilter | None = None,
        expected: ContributionBound | None = None,
    ) -> None:
        """Pass over the rows, at no charge. Later questions are about these axes."""
        self._running.close()
        runner = open_runner(self._job.running.scheduler, self._progress)
        scope = Scope(axes, self._job.unit, measure, mask)
        parts = self._source.parts
        self._census = Census(self._running.enter_context(runner), parts, scope, expected)

    @property
    def fate_sensitivity(self) -> int:
        """A unit moves one fate by one.

        With a unit for each period, a person's rows whose time cannot be read vote together as one
        more. Some of them may truly be in the period, and so can also move that vote to another
        fate. They are never kept, so nothing but the fates depends on them.
        """
        return 3 if self._job.unit.per else 1

    def fates(self, stage: str, share: int, undated: bool = False) -> Ints:
        """Noisy numbers of units by fate; with ``undated`` ones, if the ledger has room."""
        exact = self._census.fates(self._accountant.look(stage, share, undated))
        return self.calibration.add_noise(self._noise, exact, share, self.fate_sensitivity)

    def people_by_size(self, stage: str, share: int, marks: Ints, norm: Norm) -> Floats:
        """Noisy numbers of people at each mark, a size of contribution; the marks ascend from 1.

        A size is the norm to the power of its order: rows, or a sum of squares. A person between
        two marks is divided between them so as to keep their size, and one above the last counts
        there. Their parts are whole and add up to ``_PERSON_PARTS``, so they move the answer by at
        most that, in L1 and in L2.
        """
        if marks[0] != 1 or np.any(np.diff(marks) <= 0):
            raise ValueError("Marks must ascend from 1.")
        edges = np.union1d(marks, np.geomspace(1, marks[-1], 2000).astype(np.int64))
        middles = (edges + np.r_[edges[1:] - 1, edges[-1]]) / 2
        steps = np.arange(len(marks)) * _PERSON_PARTS
        positions = np.round(np.interp(middles, marks, steps)).astype(np.int64)
        parts = np.maximum(_PERSON_PARTS - abs(positions - steps[:, None]), 0)
        exact = parts @ self._census.people_by_size(edges, norm)
        return self._measured(stage, share, exact, _PERSON_PARTS) / _PERSON_PARTS

    def table(self, stage: str, share: int, bound: ContributionBound) -> NoisyTable:
        """Every entry of a table on zones, with noise."""
        table = self._paid_table(stage, share, bound)
        weight = table.part_weight if table.valued else 1
        sensitivity = table.sensitivity(self.calibration.gaussian) * weight
        exact, step = table.entries(), 1 / (table.row_weight * weight)
        noisy = self.calibration.add_noise(self._noise, exact.ravel(), share, sensitivity)
        return self.calibration.described(noisy.reshape(exact.shape), step, share, sensitivity)

    def map(
        self, stage: str, share: int, bound: ContributionBound, total: Answers | None = None
    ) -> MapQueryable:
        """The lattice, with all its slices, for a mechanism to question.

        ``total`` is a noisy count of the same rows, if an earlier stage gave one.
        """
        table = self._paid_table(stage, share, bound)
        return self._queryable(table, range(table.axes.slice_count), share, total)

    def maps_by_slice(
        self, stage: str, share: int, bound: ContributionBound
    ) -> Iterator[MapQueryable]:
        """Each slice by itself. A row is in only one, so each may spend the whole share."""
        table = self._paid_table(stage, share, bound)
        slices = range(table.axes.slice_count)
        return (self._queryable(table, slices[at : at + 1], share) for at in slices)

    def upper_tiers(self) -> Iterator[UpperTier]:
        """The further tiers of the latest table or map, whose share has paid for them."""
        return self._upper_tiers

    def _paid_table(self, stage: str, share: int, bound: ContributionBound) -> BoundedTable:
        first = self._census.table(bound)
        self._accountant.spend(stage, share)
        calibration = Calibration(self.calibration.part(share), self.calibration.gaussian)
        upper = self._census.upper_tiers(bound) if bound.tiers else ()
        self._upper_tiers = (UpperTier(table, calibration, self._noise) for table in upper)
        return first

    def _queryable(
        self, table: BoundedTable, slices: range, share: int, total: Answers | None = None
    ) -> MapQueryable:
        """Let each location spend the stage's strength over the sensitivity, per unit of count.

        Under a bound K in L1 this is group privacy. Under one in L2, the n units that a person has
        in one cell of the norm's grid cost at most n times the μ of one, by group privacy; other
        cells are measured apart, so the squares add up to at most K² times its square.
        """
        gaussian = self.calibration.gaussian
        per_unit = Calibration(self.calibration.part(share) / table.sensitivity(gaussian), gaussian)
        return MapQueryable(table.view(slices), per_unit, self._noise, total)

    def _measured(self, stage: str, share: int, exact: Ints, sensitivity: Fraction | int) -> Ints:
        self._accountant.spend(stage, share)
        return self.calibration.add_noise(self._noise, exact, share, sensitivity)
