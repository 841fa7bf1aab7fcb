"""The exact entries of a table on zones, and how a table or a map answers for them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from geodp.api.release import Release
from geodp.builder.zoning import prepare_zones
from geodp.domain.arrays import Bools, Floats
from geodp.domain.axes.product import Axes
from geodp.domain.axes.slices import Slices
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.job.tables import Zoning
from geodp.evaluate.comparison.truth import HeldInput
from geodp.evaluate.comparison.workloads import QuerySet
from geodp.release.table_estimate import TableEstimate
from geodp.release.zone_table import ZoneTable
from geodp.trusted.ids import canonical_ids, hash_key, within_periods
from geodp.trusted.keys import row_codes
from geodp.trusted.scope import Scope

PLAIN_NOISE = "plain noise"
FEWEST_FOR_A_MEAN = 10
"""Means are judged in the entries with at least this many rows."""


class ExactTable:
    """The entries before any limit per person, in the order of a release's.

    Attributes
    ----------
    counts, sums
        Flat. The sums are of clamped values, and 0 if there is no value.
    """

    def __init__(self, held: HeldInput, job: Job) -> None:
        slices, mask = Slices.parse(job.slicing, job.reading.timezone), held.public.mask
        prepared = prepare_zones(job, held.source.crs, mask, len(slices.labels) if slices else 1)
        self.lattice, self.zones, self._job = prepared.lattice, prepared.zones, job
        axes = Axes(self.lattice, slices, prepared.lookup, job.zoning.flows)
        keys, weights, values = _kept(held, Scope(axes, job.unit, job.measuring.measure, mask))
        if not weights.any():
            raise GeodpError(
                "No usable row lies in any of --zones. Check their ids or CRS, the slices and the "
                "columns; `geodp inspect` shows what is read."
            )
        covered = self.zones.covered
        covered = covered[:, None] & covered if job.zoning.flows else covered
        self._covered = np.tile(covered.ravel(), axes.slice_count)
        self.counts = np.bincount(keys, weights, len(self._covered))
        self.sums = np.bincount(keys, weights * values, len(self._covered))

    def questions(self) -> list[QuerySet]:
        """The counts of all entries and, with a value, their sums and means."""
        asked: dict[str, tuple[Bools, Any]] = {"count": (self._covered, self.counts)}
        if self._job.measuring.value is not None:
            asked["sum"] = self._covered, self.sums
            asked["mean"] = self.counts >= FEWEST_FOR_A_MEAN, self.sums / np.maximum(self.counts, 1)
        kind = "flow" if self._job.zoning.flows else "zone"
        return [
            QuerySet(f"{kind} {name}s", np.nan, None, truth[rows], partial(self._ask, name, rows))
            for name, (rows, truth) in asked.items()
            if rows.any()
        ]

    def _ask(self, name: str, rows: Bools, release: Release) -> Floats:
        content = release.content
        if isinstance(content, ZoneTable):
            figures = content.entries()
        else:
            figures = content.figures(self.zones.shapes)
        ends = ("low", "high") if name == "count" else (f"{name}_low", f"{name}_high")
        found, low, high = (figures[column].ravel()[rows] for column in (name, *ends))
        # A mean that is too uncertain to give is judged by the middle of its interval.
        low, high = (np.nan_to_num(end) for end in (low, high))
        return np.array([np.where(np.isnan(found), (low + high) / 2, found), low, high])


def with_plain_noise(release: Release) -> Release:
    """The table of each entry's own noisy count, raised to 0: the textbook method."""
    table = release.content
    assert isinstance(table, ZoneTable)
    measured = table.measurements
    counts = np.maximum(measured.parts.sum(axis=0), 0)
    positions = None
    if len(measured.parts) > 1:
        positions = np.clip(measured.parts[1] / np.maximum(counts, 1), 0, 1)
    estimates = TableEstimate(counts * measured.step, positions)
    return Release(ZoneTable(table.manifest, table.zones, estimates, measured))


def as_map(job: Job, exact: ExactTable) -> Job:
    """The job of a map that is asked about the same zones."""
    area = replace(job.area, bounds=exact.lattice.bounds)
    return replace(job, zoning=Zoning(), area=area)


def _kept(held: HeldInput, scope: Scope) -> tuple[Any, Any, Any]:
    """The key, weight and clamped value of each row that counts, or each visitor of an entry."""
    found: list[Any] = [(np.zeros((0, 3), np.int64), np.zeros(0), np.zeros(0))]
    key = hash_key(bytes(32))
    for rows, crs in held.batches():
        codes = row_codes(rows, crs, scope)
        kept, visits = codes >= 0, np.c_[codes, codes, codes]
        if rows.person is not None:
            ids = canonical_ids(rows.person, key)
            if scope.unit.per is not None and rows.time is not None:
                ids = within_periods(ids, rows.time, scope.unit.per)
            kept &= ids.known
            visits[:, 1], visits[:, 2] = ids.low, 0 if ids.high is None else ids.high
        weights = np.ones(len(codes)) if rows.people is None else rows.people
        limits = scope.measure.value_range or (0, 0)
        values = np.zeros(len(codes)) if rows.value is None else rows.value.clip(*limits)
        found.append((visits[kept], weights[kept], values[kept]))
    visits, weights, values = map(np.concatenate, zip(*found, strict=True))
    rows_kept = np.arange(len(visits))
    if scope.measure.count == "people":
        rows_kept = np.unique(visits, axis=0, return_index=True)[1]
    return visits[rows_kept, 0], weights[rows_kept], values[rows_kept]
