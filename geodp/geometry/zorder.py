"""Z-order keys, in which every aligned square of the lattice is one run."""

from typing import Any

from geodp.compiled import jitable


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
