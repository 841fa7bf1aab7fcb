"""An input read once and held in memory, and its exact counts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import shapely

from geodp.builder.public import PublicInputs
from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.crs import transformer
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.limits import MAX_DEPTH
from geodp.domain.unit import Unit
from geodp.engine.schedulers import open_runner
from geodp.sources import open_source
from geodp.sources.copies import holds_copy
from geodp.sources.rows import Columns, Part, Rows
from geodp.trusted.census import Census
from geodp.trusted.ids import canonical_ids, hash_key
from geodp.trusted.keys import row_codes
from geodp.trusted.scope import Scope


class HeldInput:
    """An input that is parsed once, as ``source``, and the job's ``public`` inputs."""

    def __init__(self, points: Any, job: Job) -> None:
        source = open_source(points, job.reading, Columns.of(job))
        is_input = partial(holds_copy, private=(points, *source.paths))
        self.public = PublicInputs(job, source.crs, is_input)
        self.source = replace(source, parts=[_held(part) for part in source.parts])

    def batches(self) -> Iterator[tuple[Rows, str]]:
        """The rows, with their CRS."""
        return ((rows, part.crs) for part in self.source.parts for rows in part.read())


class ExactPoints:
    """Every row that a build could count, before any limit per person.

    Attributes
    ----------
    lattice
        The finest there is, so that the truth does not share a coarse build's rounding.
    across, up, weights
        Each row's lattice coordinates, and the people that it stands for.
    """

    def __init__(self, held: HeldInput, job: Job) -> None:
        bounds = job.area.bounds or held.public.region_bounds()
        self.lattice = Lattice.covering(bounds, held.source.crs, MAX_DEPTH)
        scope = Scope(Axes(self.lattice), job.unit, mask=held.public.mask)
        kept = [_kept(rows, crs, scope) for rows, crs in held.batches()]
        if not any(rows.size for rows in kept):
            raise GeodpError(
                "No usable point lies inside the bounds. Check --bounds (west south east north) "
                "and the columns; `geodp inspect` shows what is read."
            )
        x, y, weights = np.hstack(kept)
        self.across, self.up = np.clip(self.lattice.to_lattice(x, y), 0, self.lattice.side - 1)
        self.weights = weights.astype(np.int64)
        self._rows = Rows(x, y, people=self.weights)

    def in_rects(self, rects: Rects) -> Ints:
        """The exact count in rectangles of the lattice."""
        parts = [Part(partial(iter, [self._rows]), self.lattice.crs)]
        with open_runner() as runner:
            census = Census(runner, parts, Scope(Axes(self.lattice), Unit(kind="counted")))
            return census.table().view(range(1)).count(rects)

    def in_shapes(self, shapes: Any) -> Ints:
        """The exact count in geometries of the lattice's CRS."""
        # Nudged north-east, a point on the edge between two shapes is in one, as with cells.
        order = np.argsort(self.across)
        nudged = np.c_[self.across, self.up, self.across, self.up][order] + 1e-3
        x, y = self.lattice.to_map(nudged)[:, :2].T
        weights, counts = self.weights[order], np.zeros(len(shapes), np.int64)
        for turn in (-360, 0, 360) if self.lattice.geographic else (0,):
            turned = x + turn
            for index, (west, south, east, north) in enumerate(shapely.bounds(shapes)):
                start, stop = np.searchsorted(turned, (west, east))
                near = start + np.flatnonzero((y[start:stop] >= south) & (y[start:stop] <= north))
                counts[index] += weights[near] @ shapely.contains_xy(
                    shapes[index], turned[near], y[near]
                )
        return counts

    def raster(self, x_edges: Floats, y_edges: Floats) -> Floats:
        """Exact counts between edges in lattice coordinates, with row 0 in the south."""
        return np.histogram2d(self.up, self.across, (y_edges, x_edges), weights=self.weights)[0]


def _held(part: Part) -> Part:
    batches = part.read() if part.needs is None else part.read(part.needs.compute())
    return Part(partial(iter, [rows for rows in batches if len(rows.x)]), part.crs)


def _kept(rows: Rows, crs: str, scope: Scope) -> Floats:
    """The x, y and weight of the rows that count, in the lattice's CRS."""
    weights = np.ones(len(rows.x)) if rows.people is None else rows.people
    kept = (row_codes(rows, crs, scope) >= 0) & (weights > 0)
    if rows.person is not None:
        kept &= canonical_ids(rows.person, hash_key(bytes(32))).known
    x, y = rows.x[kept], rows.y[kept]
    if crs != scope.axes.lattice.crs:
        x, y = transformer(crs, scope.axes.lattice.crs).transform(x, y)
    return np.array([x, y, weights[kept]])
