"""Arrow arrays as NumPy arrays, without the import of pandas that ``to_numpy`` costs."""

from collections.abc import Callable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from geodp.domain.arrays import Bools, Ints

if TYPE_CHECKING:
    import pyarrow as pa


UUID_BYTES = 16

_MOST_DIGITS = 400
"""More than any float or Arrow decimal has."""


def plain(values: "pa.Array") -> "pa.Array":
    """The same values as integers, doubles, text or bytes, with no encoding or wrapper.

    Lists and records become nulls. Text is not checked, and may not be UTF-8.
    """
    import pyarrow as pa

    if isinstance(values, pa.ChunkedArray):
        return plain(values.combine_chunks())
    if isinstance(values, pa.DictionaryArray):
        return plain(values.dictionary).take(values.indices)
    if isinstance(values, pa.ExtensionArray):
        return plain(values.storage)
    kind = values.type
    if pa.types.is_nested(kind):
        return pa.nulls(len(values), pa.large_binary())
    if pa.types.is_floating(kind):
        return values.cast(pa.float64())
    if pa.types.is_decimal(kind):
        return _decimals(values)
    if pa.types.is_timestamp(kind):  # With a time zone, one far-off value fails the cast to text.
        values = values.view(pa.timestamp(kind.unit))
    if pa.types.is_binary_view(kind):
        return values.cast(pa.binary())
    usable = (pa.binary(), pa.large_binary())
    if pa.types.is_integer(kind) or pa.types.is_fixed_size_binary(kind) or kind in usable:
        return values
    return values.cast(pa.large_string()).view(pa.large_binary())


def in_full(number: Any) -> str:
    """A decimal or float with no exponent and no zeros at the end of its fraction.

    Examples
    --------
    >>> [in_full(number) for number in (Decimal("0E-10"), Decimal("7.50"), 1e20)]
    ['0', '7.5', '100000000000000000000']
    """
    if not isinstance(number, Decimal):
        number = float(number)
        number = Decimal(number if number.is_integer() else repr(number))
    if not number.is_finite() or abs(number.adjusted()) > _MOST_DIGITS:
        return ""
    text = format(number, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text


def _decimals(values: "pa.Array") -> "pa.Array":
    import pyarrow as pa

    distinct = values.cast(pa.large_string()).dictionary_encode()
    texts = [in_full(Decimal(text)) for text in distinct.dictionary.to_pylist()]
    return pa.array(texts, pa.large_binary()).take(distinct.indices)


def stored(values: "pa.Array", dtype: DTypeLike, extra: int = 0) -> NDArray[Any]:
    """A read-only view of an array's numbers, which are arbitrary where it is null.

    With ``extra=1``, the offsets of an array of text.
    """
    start = values.offset
    return np.frombuffer(values.buffers()[1], dtype, start + len(values) + extra)[start:]


def present(values: "pa.Array") -> Bools:
    """Where an array is not null."""
    if not values.null_count:
        return np.ones(len(values), bool)
    start, end = values.offset, values.offset + len(values)
    bits = np.frombuffer(values.buffers()[0], np.uint8)[start // 8 :]
    return np.unpackbits(bits, count=end - start // 8 * 8, bitorder="little")[start % 8 :].view(
        bool
    )


def looked_up(values: "pa.Array", find: Callable[[object], int]) -> Ints:
    """``find`` of each value, called once for each distinct one; -1 where it is null."""
    encoded = plain(values).dictionary_encode()
    found = [find(value) for value in encoded.dictionary.to_pylist()]
    indices = stored(encoded.indices, np.int32)
    return np.where(present(encoded), np.array([*found, -1]).take(indices, mode="clip"), -1)


def marked_as_bytes(values: "pa.Array") -> "pa.Array":
    """A typed column, such that its bytes are not taken for text.

    Large binary is the type in which the readers of text formats hand over their values.
    """
    import pyarrow as pa

    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values.cast(pa.binary_view()) if values.type == pa.large_binary() else values
