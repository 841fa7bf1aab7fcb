"""One pass over the rows: which are usable, where they lie and whose they are."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from geodp.domain.arrays import Bools, Ints
from geodp.domain.crs import LONLAT, datum_warning, transformer
from geodp.evaluate.inspection.guesses import h3_resolution, likeliest_id
from geodp.evaluate.inspection.signs import (
    coordinate_causes,
    other_causes,
    signs_in_times,
    signs_of_misreading,
    zone_causes,
)
from geodp.evaluate.inspection.spread import Extent, Times, with_times
from geodp.sources.layout import Layout
from geodp.sources.table import HEAD_ROWS, Batch, Selection, Table
from geodp.sources.values.points import Points
from geodp.sources.withholding import withholding
from geodp.trusted.ids import canonical_ids, hash_key

_EXAMPLES = 5
_CANDIDATE = "id: "


@dataclass
class Cause:
    """The rows that are unusable for one reason, and where the first few are."""

    cause: str
    rows: int = 0
    where: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class People:
    """How many people have usable rows, and how many rows each."""

    column: str
    count: int
    median_rows: int
    rows_at_99_percent: int
    most_rows: int


class _RowsPerId:
    """Counts by id, in memory that grows with the ids and not with the rows."""

    def __init__(self) -> None:
        self._ids, self._rows = np.empty(0, np.int64), np.empty(0, np.int64)
        self._waiting: list[Ints] = []

    def add(self, ids: Ints) -> None:
        self._waiting.append(ids)
        if sum(map(len, self._waiting)) > max(4 * len(self._ids), 1 << 22):
            self.counts()

    def counts(self) -> Ints:
        ids, rows = np.unique(np.concatenate([self._ids[:0], *self._waiting]), return_counts=True)
        self._ids, index = np.unique(np.concatenate([self._ids, ids]), return_inverse=True)
        self._rows = np.bincount(index, np.concatenate([self._rows, rows])).astype(np.int64)
        self._waiting = []
        return self._rows


class Survey:
    """Running totals over the tables of an input.

    Attributes
    ----------
    signs
        How many rows show each sign of a misread, such as ``swapped``.
    h3
        The resolution of the zones' ids, if they are H3 cells.
    doubts
        Warnings about datums, each once.
    filled
        The roles for which some row has a value.
    """

    def __init__(self, candidates: Sequence[str], names_files: bool) -> None:
        self.rows = self.valid_rows = 0
        self.causes: dict[str, Cause] = {}
        self.signs: Counter[str] = Counter()
        self.filled: set[str] = set()
        self.extent = Extent()
        self.times: Times | None = None
        self.h3: int | None = None
        self.doubts: dict[str, None] = {}
        self._candidates, self._names_files = candidates, names_files
        self._ids: dict[str, _RowsPerId] = {}
        self._key = hash_key(os.urandom(32))

    def people(self, user: str | None) -> People | None:
        """Rows per person, by the ``user`` column or else by the likeliest candidate."""
        counts = {role.removeprefix(_CANDIDATE): ids.counts() for role, ids in self._ids.items()}
        column = user or likeliest_id(counts)
        rows = counts.get("user" if user else column or "")
        if column is None or rows is None or not len(rows):
            return None
        median, high = np.quantile(rows, [0.5, 0.99], method="inverted_cdf")
        return People(column, len(rows), int(median), int(high), int(rows.max()))

    def read(self, table: Table, layout: Layout) -> None:
        found = (name for name in self._candidates if name in table.columns)
        extra = {_CANDIDATE + name: table.columns.index(name) for name in found}
        pieces = table.pieces(Selection({**layout.positions, **extra}, lines=True))
        batches = ((batch, layout.points(batch)) for piece in pieces for batch in piece.read())
        rows_before = self.rows
        prefix = f"{table.name} " if self._names_files else ""
        for batch, points in withholding(table.name, lambda: batches):
            rows = self.rows - rows_before + 1 + np.arange(len(points.x))
            place = ("row", rows) if batch.lines is None else ("line", batch.lines)
            self._add(batch, points, layout, partial(self._drop, prefix + place[0], place[1]))

    def _add(
        self, batch: Batch, points: Points, layout: Layout, drop: Callable[..., Bools]
    ) -> None:
        lon, lat = points.x, points.y
        if layout.crs != LONLAT:
            lon, lat = transformer(layout.crs, LONLAT).transform(lon, lat)
        by_id = "zone" in batch.values
        causes = zone_causes(batch) if by_id else coordinate_causes(batch, points, lon, lat)
        valid = drop(np.ones(len(lon), bool), causes)
        self.rows += len(valid)
        self.valid_rows += int(valid.sum())
        if by_id:
            self.h3 = self.h3 or h3_resolution(batch.values["zone"][:HEAD_ROWS])
        else:
            self.extent.add(lon[valid], lat[valid])
            self._check_datum(points, valid, layout)
        for sign, rows in signs_of_misreading(batch, points, layout.crs).items():
            self.signs[sign] += int(np.count_nonzero(rows))
        ids = {
            role: canonical_ids(values, self._key)
            for role, values in batch.values.items()
            if role == "user" or (role.startswith(_CANDIDATE) and not values.type.num_fields)
        }
        read = layout.rows(batch, points)
        usable = drop(valid, other_causes(read, ids.get("user")))
        if read.time is not None:
            self.signs.update(signs_in_times(batch, read, layout.reading))
            self.times = with_times(self.times, read.time[usable], layout.reading.timezone or "UTC")
        self.filled |= {role for role, v in batch.values.items() if v.null_count < len(v)}
        for role, (low, high, known) in ids.items():
            # 64 of the 128 bits are plenty for a summary.
            folded = low if high is None else low ^ high
            self._ids.setdefault(role, _RowsPerId()).add(folded[usable & known])

    def _check_datum(self, points: Points, valid: Bools, layout: Layout) -> None:
        """A shift between datums holds only in some area, so try it at one of the points."""
        at = int(valid.argmax()) if valid.any() else None
        if at is not None:
            doubts = [datum_warning(layout.crs, LONLAT, (points.x[at], points.y[at]))]
            if layout.reading.input_crs is None:
                srids = np.unique(points.srids[valid & (points.srids > 0)])
                doubts += [datum_warning(f"EPSG:{srid}", layout.crs) for srid in srids]
            self.doubts |= dict.fromkeys(filter(None, doubts))

    def _drop(self, place: str, numbers: Ints, usable: Bools, causes: dict[str, Bools]) -> Bools:
        """Put each unusable row down to the first cause that applies. Return the rows left."""
        for name, rows in causes.items():
            if len(lost := np.flatnonzero(usable & rows)):
                cause = self.causes.setdefault(name, Cause(name))
                cause.rows += len(lost)
                examples = numbers[lost[: _EXAMPLES - len(cause.where)]]
                cause.where += [f"{place} {number}" for number in examples]
                usable = usable & ~rows
        return usable
