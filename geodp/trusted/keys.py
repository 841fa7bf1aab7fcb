"""The fate of each row, which depends on that row alone.

A row's *code* is the key of its cell if it is kept, else minus its fate's place in ``FATES``,
or ``UNDATED`` or ``OTHER_PERIOD``.
"""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.crs import is_geographic, transformer
from geodp.domain.manifest import FATES
from geodp.geometry.zorder import z_key
from geodp.sources.rows import Rows
from geodp.sources.values.buffers import plain, present, stored
from geodp.trusted.scope import Scope

if TYPE_CHECKING:
    import pyarrow as pa

UNUSABLE, OUTSIDE, SWAPPED, AMBIGUOUS = (
    -FATES.index(fate) for fate in ("unusable", "outside", "swapped", "ambiguous")
)
UNDATED = -len(FATES)
"""Periods are declared, and the row's time cannot be read."""
OTHER_PERIOD = UNDATED - 1
"""The row lies outside the declared periods, and must be dropped before anything is counted."""
FATE_CODES = 1 - UNDATED

MOST_PEOPLE_IN_A_ROW = 10**10
"""More than are alive. A larger count is unusable, and cannot make a sum overflow."""

_FURTHEST_LONGITUDE = 720  # Past this lie placeholders such as -999, which must not wrap.
_TABLE_BITS = 16


def place(rows: Rows, crs: str, scope: Scope) -> Ints:
    """The code of each row, leaving aside whose row it is."""
    with np.errstate(all="ignore"):
        codes = _place_points(rows.x, rows.y, crs, scope)
    if scope.slices:
        if rows.category is not None:
            index = _of_categories(rows.category, scope.slices)
        else:
            assert rows.time is not None
            index = scope.slices.of_times(rows.time)
        stride = 0 if scope.pooled else scope.lattice.side**2
        codes = np.where(codes < 0, codes, np.where(index < 0, OUTSIDE, codes + index * stride))
    if rows.time is not None:
        codes[np.isnat(rows.time)] = UNUSABLE
    if rows.people is not None:
        codes[(rows.people < 0) | (rows.people > MOST_PEOPLE_IN_A_ROW)] = UNUSABLE
    if rows.ambiguous is not None:
        codes[rows.ambiguous] = AMBIGUOUS
    if scope.slices and scope.slices.kind == "range":
        _mark_other_periods(rows, index, scope.slices, codes)
    return codes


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


def _place_points(x: Floats, y: Floats, crs: str, scope: Scope) -> Ints:
    lattice = scope.lattice
    map_x, map_y = _projected(x, y, crs, lattice.crs)
    across, up, inside = _locate(map_x, map_y, lattice)
    codes = _keys(_cells(across, lattice), _cells(up, lattice), scope)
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
    """Columns or rows, with the far edge in the last. Points off the lattice get any of them."""
    cells = coordinates.astype(np.int32)
    return cells.clip(np.int32(0), np.int32(lattice.side - 1), out=cells)


def _keys(column: Ints, row: Ints, scope: Scope) -> Ints:
    """The keys of cells in the first slice."""
    if scope.dense:
        row <<= scope.lattice.depth
        row += column
        return row.astype(np.int64)
    if scope.lattice.depth <= _TABLE_BITS:
        return _z_keys(column, row)
    low = (1 << _TABLE_BITS) - 1
    coarse = _z_keys(column >> _TABLE_BITS, row >> _TABLE_BITS)
    return coarse << 2 * _TABLE_BITS | _z_keys(column & low, row & low)


def _z_keys(column: Ints, row: Ints) -> Ints:
    """``z_key`` of small coordinates by look-up, in half the time."""
    keys = _spread_table().take(row, mode="clip")
    keys <<= 1
    keys |= _spread_table().take(column, mode="clip")
    return keys


@lru_cache
def _spread_table() -> Ints:
    return z_key(np.arange(1 << _TABLE_BITS), 0)


def _of_categories(values: "pa.Array", slices: Slices) -> Ints:
    encoded = plain(values).dictionary_encode()
    found = [slices.of_category(value) for value in encoded.dictionary.to_pylist()]
    indices = stored(encoded.indices, np.int32)
    return np.where(present(encoded), np.array([*found, -1]).take(indices, mode="clip"), -1)
