"""Hand-made inputs for the tests of the census, and a slow way to the right answers."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa

from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.bounds import Bounds
from geodp.domain.contribution import ContributionBound
from geodp.domain.unit import Unit
from geodp.engine.schedulers import open_runner
from geodp.sources.rows import Part, Rows, Source
from geodp.trusted.census import Census
from geodp.trusted.scope import Scope

PLANE = "EPSG:3857"
ORIGIN = 1000.0


def scope(depth, kind="row", per=None, slices=None, zones=None, flows=False, **options):
    """A plane whose cells are one unit wide, with its corner at ``ORIGIN``."""
    bounds = Bounds(ORIGIN, ORIGIN, ORIGIN + 2**depth, ORIGIN + 2**depth)
    axes = Axes(Lattice(bounds, depth, PLANE, False), slices, zones, flows)
    return Scope(axes, Unit(kind=kind, per=per), **options)


@contextmanager
def take_census(points, where, scheduler=None, progress=False, expected=None):
    with open_runner(scheduler, progress) as runner:
        yield Census(runner, points.parts, where, expected and ContributionBound(expected))


def views(census, limit=1):
    """The exact counts of each slice, with that many rows of each person."""
    table = census.table(ContributionBound(limit))
    return [table.view(range(at, at + 1)) for at in range(table.axes.slice_count)]


def rows_at(column, row, person=None, **columns):
    """Rows in the middles of cells."""
    x, y = (np.asarray(cells, float) + ORIGIN + 0.5 for cells in (column, row))
    return Rows(x, y, None if person is None else pa.array(person), **columns)


def source(*batches, crs=PLANE):
    """One part for each batch."""
    return Source([Part(partial(iter, [rows]), crs) for rows in batches], crs)


def split(parts, column, row, **columns):
    """The same rows, dealt out to some parts."""
    shares = [slice(first, None, parts) for first in range(parts)]
    return source(
        *(
            rows_at(column[share], row[share], **{name: c[share] for name, c in columns.items()})
            for share in shares
        )
    )


def unit_cells(column, row):
    return np.c_[column, row, np.add(column, 1), np.add(row, 1)].astype(np.int32)


def any_rects(rng, depth, count):
    """Rectangles of all shapes, with empty ones and the whole lattice among them."""
    corners = np.sort(rng.integers(0, 2**depth + 1, (count, 2, 2)), axis=1).reshape(-1, 4)
    corners[0], corners[1, 2] = (0, 0, 2**depth, 2**depth), corners[1, 0]
    return corners.astype(np.int32)


def squares_around(rng, depth, column, row):
    """An aligned square of any size around each cell."""
    side = 2 ** rng.integers(0, depth + 1, len(column))
    west, south = column // side * side, row // side * side
    return np.c_[west, south, west + side, south + side].astype(np.int32)


def brute_force(rects, column, row, weights=1):
    return [
        int((((column >= w) & (column < e) & (row >= s) & (row < n)) * weights).sum())
        for w, s, e, n in rects
    ]
