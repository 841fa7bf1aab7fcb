"""Bounds bought with budget: each privacy unit votes for one place on a world map."""

import numpy as np

from geodp.domain.answers import Answers
from geodp.domain.arrays import Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound
from geodp.domain.crs import LONLAT, transformer
from geodp.domain.errors import MisreadError
from geodp.domain.measure import Measure
from geodp.trusted.curator import Curator
from geodp.trusted.queryable import ROOT, MapQueryable

_SIDE = 32
WORLD = Lattice(Bounds(-180.0, -90.0, 180.0, 90.0), depth=10)
_SHARE = WHOLE // 10
_FALSE_CELL = 1e-4  # The chance, per round, that some empty cell seems occupied.


def find_bounds(curator: Curator, slices: Slices | None) -> Bounds:
    """Bounds around the cells with clearly many votes, from one point of each unit in the slices.

    A coarse world grid comes first. If a few of its cells hold the votes, a finer grid inside
    them narrows the bounds, unless it accounts for too few of their votes.
    """
    crs, one_point = curator.crs, ContributionBound(1)
    curator.read(Axes(WORLD, slices), Measure(), expected=one_point)
    queryable = curator.map("bounds", _SHARE, one_point)
    found = _vote(queryable, ROOT)
    if not len(found.cells):
        raise MisreadError(
            "Too few usable points lie together to find bounds privately at this budget. Declare "
            "--bounds WEST SOUTH EAST NORTH; `geodp inspect` shows whether the file reads well."
        )
    if len(found.cells) <= 8:
        finer = _vote(queryable, found.cells)
        if len(finer.cells) and finer.counts.sum() >= 0.8 * found.counts.sum():
            found = finer
    bounds = _hull(queryable.rects[found.cells])
    return bounds if crs == LONLAT else Bounds(*transformer(LONLAT, crs).transform_bounds(*bounds))


def _vote(queryable: MapQueryable, cells: Ints) -> Answers:
    answers = queryable.measure(queryable.split(cells, _SIDE, _SIDE).cells, WHOLE // 2)
    threshold = queryable.calibration.margin(WHOLE // 2, _FALSE_CELL / len(answers.cells))
    clear = answers.counts > threshold
    return Answers(answers.cells[clear], answers.counts[clear], answers.variances[clear])


def _hull(rects: Rects) -> Bounds:
    """The cells' extent with a margin of one cell, across the antimeridian if that is shorter."""
    cell, columns = int(rects[0, 2] - rects[0, 0]), np.unique(rects[:, 0])
    gaps = np.diff(columns, append=columns[0] + WORLD.side)
    widest = int(np.argmax(gaps))
    west, east = 0, WORLD.side
    if gaps[widest] > 3 * cell + WORLD.side // 4:
        west = (columns[(widest + 1) % len(columns)] - cell) % WORLD.side
        east = (columns[widest] + 2 * cell - 1) % WORLD.side + 1
    south, north = max(rects[:, 1].min() - cell, 0), min(rects[:, 3].max() + cell, WORLD.side)
    return Bounds(*WORLD.to_map(np.array([west, south, east, north], float)).tolist())
