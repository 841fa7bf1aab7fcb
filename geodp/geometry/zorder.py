"""Z-order keys, in which every aligned square of the lattice is one run."""

from functools import cache
from typing import Any

import numpy as np

from geodp.compiled import jitable
from geodp.domain.arrays import Ints

_TABLE_BITS = 16


@jitable
def z_key(column: Any, row: Any) -> Any:
    """Interleave int64 coordinates (scalars or arrays), the column in the even bits.

    Examples
    --------
    >>> z_key(3, 1), z_cell(7)
    (7, (3, 1))
    """
    return _spread(column) | (_spread(row) << 1)


@jitable
def z_cell(key: Any) -> tuple[Any, Any]:
    """The column and row of int64 keys."""
    return _gather(key), _gather(key >> 1)


@jitable
def _spread(bits: Any) -> Any:
    bits = (bits | (bits << 16)) & 0x0000FFFF0000FFFF
    bits = (bits | (bits << 8)) & 0x00FF00FF00FF00FF
    bits = (bits | (bits << 4)) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | (bits << 2)) & 0x3333333333333333
    return (bits | (bits << 1)) & 0x5555555555555555


@jitable
def _gather(bits: Any) -> Any:
    bits = bits & 0x5555555555555555
    bits = (bits | (bits >> 1)) & 0x3333333333333333
    bits = (bits | (bits >> 2)) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | (bits >> 4)) & 0x00FF00FF00FF00FF
    bits = (bits | (bits >> 8)) & 0x0000FFFF0000FFFF
    return (bits | (bits >> 16)) & 0x00000000FFFFFFFF


def z_keys(column: Ints, row: Ints, depth: int) -> Ints:
    """``z_key`` of arrays of coordinates below ``2**depth``, by look-up, in half the time."""
    if depth > _TABLE_BITS:
        low = (1 << _TABLE_BITS) - 1
        coarse = z_keys(column >> _TABLE_BITS, row >> _TABLE_BITS, _TABLE_BITS)
        return coarse << 2 * _TABLE_BITS | z_keys(column & low, row & low, _TABLE_BITS)
    keys = _spread_table().take(row, mode="clip")
    keys <<= 1
    keys |= _spread_table().take(column, mode="clip")
    return keys


@cache
def _spread_table() -> Ints:
    return _spread(np.arange(1 << _TABLE_BITS))
