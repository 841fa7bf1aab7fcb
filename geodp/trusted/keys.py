"""The fate of each row, which depends on that row alone.

A row's *code* is its key if it is kept, else minus its fate's position in ``FATES``, or ``UNDATED``
or ``OTHER_PERIOD``.
"""

from functools import lru_cache

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.crs import is_geographic, transformer
from geodp.domain.manifest import FATES
from geodp.geometry.zorder import z_keys
from geodp.sources.rows import Rows
from geodp.sources.values.buffers import looked_up, present
from geodp.trusted.scope import Scope

UNUSABLE, OUTSIDE, SWAPPED, AMBIGUOUS = (
    -FATES.index(fate) for fate in ("unusable", "outside", "swapped", "ambiguous")
)
UNDATED = -len(FATES)
"""Periods are declared, and the row's time cannot be read."""
OTHER_PERIOD = UNDATED - 1
"""The row lies outside the declared periods, and must be dropped before anything is counted."""
FATE_CODES = 1 - UNDATED

MOST_PEOPLE_IN_A_ROW = 10**10
"""More than are alive. A larger count is unusable."""

_FURTHEST_LONGITUDE = 720  # Past this lie placeholders such as -999, which must not wrap.


def row_codes(rows: Rows, crs: str, scope: Scope) -> Ints:
    """The code of each row, leaving aside whose row it is."""
    axes = scope.axes
    codes = _place_codes(rows.x, rows.y, rows.zone, crs, scope)
    if axes.flows:
        ends = _place_codes(rows.to_x, rows.to_y, rows.to_zone, crs, scope)
        flows = np.where(ends < 0, ends, codes * axes.place_shape[1] + ends)
        codes = np.where(codes < 0, codes, flows)
    if axes.slices:
        index = _slice_of(rows, axes.slices)
        sliced = np.where(index < 0, OUTSIDE, codes + index * scope.space.places)
        codes = np.where(codes < 0, codes, sliced)
    if rows.time is not None:
        codes[np.isnat(rows.time)] = UNUSABLE
    if rows.people is not None:
        codes[(rows.people < 0) | (rows.people > MOST_PEOPLE_IN_A_ROW)] = UNUSABLE
    if rows.value is not None:
        codes[np.isnan(rows.value)] = UNUSABLE
    if rows.ambiguous is not None:
        codes[rows.ambiguous] = AMBIGUOUS
    if axes.slices and (periods := axes.slices.periods):
        assert rows.time is not None
        index = index if periods is axes.slices else periods.of_times(rows.time)
        _mark_other_periods(rows, index, periods, codes)
    return codes


def _slice_of(rows: Rows, slices: Slices) -> Ints:
    if slices.crossed:
        positions = np.array([_slice_of(rows, factor) for factor in slices.crossed])
        shape = [len(factor.labels) for factor in slices.crossed]
        index = np.ravel_multi_index(tuple(positions), shape, mode="clip")
        return np.where((positions < 0).any(axis=0), -1, index)
    if slices.kind == "category":
        return looked_up(rows.category, slices.of_category)
    assert rows.time is not None
    return slices.of_times(rows.time)


def _mark_other_periods(rows: Rows, index: Ints, periods: Slices, codes: Ints) -> None:
    """Whatever else is wrong with a row, a build about some periods must not count other ones.

    A row with an ambiguous date stays ambiguous if one of its readings is in the periods. It has
    at most three, so disjoint builds together spend at most three first looks on it.
    """
    assert rows.time is not None
    undated = np.isnat(rows.time)
    codes[index < 0] = OTHER_PERIOD
    codes[undated] = UNDATED
    if rows.possible_times is not None:
        codes[undated & ~np.isnat(rows.possible_times).all(axis=1)] = OTHER_PERIOD
        codes[undated & (periods.of_times(rows.possible_times) >= 0).any(axis=1)] = AMBIGUOUS


def _place_codes(x: Floats | None, y: Floats | None, ids: object, crs: str, scope: Scope) -> Ints:
    """The cell or zone of one end of each row, given by coordinates or by a zone's id."""
    if ids is None:
        assert x is not None
        assert y is not None
        with np.errstate(all="ignore"):
            return _point_codes(x, y, crs, scope)
    assert scope.axes.zones is not None
    zones = looked_up(ids, scope.axes.zones.of_id)
    return np.where(present(ids), _or_outside(zones, scope), UNUSABLE)


def _point_codes(x: Floats, y: Floats, crs: str, scope: Scope) -> Ints:
    lattice, zones = scope.axes.lattice, scope.axes.zones
    map_x, map_y = _projected(x, y, crs, lattice.crs)
    across, up, inside = _locate(map_x, map_y, lattice)
    if zones is None:
        codes = _cell_keys(_cells(across, lattice), _cells(up, lattice), scope)
    else:
        codes = _or_outside(zones.of_points(map_x, map_y), scope)
    if not inside.all():
        lost = np.flatnonzero(~inside)
        lost_x, lost_y = x[lost], y[lost]
        swapped = _locate(*_projected(lost_y, lost_x, crs, lattice.crs), lattice)[2]
        readable = np.isfinite(lost_x) & np.isfinite(lost_y)
        codes[lost] = np.where(readable, np.where(swapped, SWAPPED, OUTSIDE), UNUSABLE)
    if scope.mask is not None:
        found = np.flatnonzero(inside)
        codes[found[~scope.mask.contains(map_x[found], map_y[found])]] = OUTSIDE
    if (on_axis := x == 0).any():
        codes[on_axis & (y == 0)] = UNUSABLE
    return codes


def _or_outside(zones: Ints, scope: Scope) -> Ints:
    """Codes for zones, or -1 for none. Whatever a look-up gives, the code is a valid one."""
    codes = zones.astype(np.int64, copy=False).clip(-1, scope.axes.place_shape[0] - 1)
    codes += (codes < 0) * np.int8(OUTSIDE + 1)
    return codes


def _projected(x: Floats, y: Floats, source: str, target: str) -> tuple[Floats, Floats]:
    if source == target:
        return x, y
    if is_geographic(source):
        x = np.where(abs(x) > _FURTHEST_LONGITUDE, np.nan, x)
    return transformer(source, target).transform(x, y)


def _locate(x: Floats, y: Floats, lattice: Lattice) -> tuple[Floats, Floats, Bools]:
    """Lattice coordinates, and which of them are within the bounds or on their edges."""
    across, up = lattice.to_lattice(x, y)
    east, north = _far_corner(lattice)
    inside = (across >= 0) & (across <= east) & (up >= 0) & (up <= north)
    if lattice.geographic:
        inside &= (x >= -_FURTHEST_LONGITUDE) & (x <= _FURTHEST_LONGITUDE)
    return across, up, inside


@lru_cache
def _far_corner(lattice: Lattice) -> tuple[float, float]:
    """Where the east and north edges fall, which rounding may put just past ``side``."""
    across, up = lattice.to_lattice(*np.array([lattice.bounds[2:]], float).T)
    return max(across[0], lattice.side), max(up[0], lattice.side)


def _cells(coordinates: Floats, lattice: Lattice) -> Ints:
    """Columns or rows, with the far edge in the last. Points off the lattice get any of them.

    A point on a line belongs to the cell after it. ``coordinates`` is overwritten.
    """
    coordinates += lattice.slack
    cells = coordinates.astype(np.int32)
    return cells.clip(np.int32(0), np.int32(lattice.side - 1), out=cells)


def _cell_keys(column: Ints, row: Ints, scope: Scope) -> Ints:
    depth = scope.axes.lattice.depth
    if not scope.space.dense:
        return z_keys(column, row, depth)
    row <<= depth
    row += column
    return row.astype(np.int64)


def coarse_cells(keys: Ints, level: int, scope: Scope) -> Ints:
    """Number the cells, of a grid ``2**level`` wide, in which keys of the lattice lie."""
    depth, cells = scope.axes.lattice.depth, keys % scope.space.places
    shift = max(depth - level, 0)
    if not scope.space.dense:
        return cells >> 2 * shift
    return cells >> depth + shift << depth | (cells & (1 << depth) - 1) >> shift


def in_z_order(keys: Ints, scope: Scope) -> Ints:
    """The Z-order keys of the cells in which keys of the lattice lie."""
    depth, cells = scope.axes.lattice.depth, keys % scope.space.places
    return z_keys(cells & (1 << depth) - 1, cells >> depth, depth) if scope.space.dense else cells
