"""Arrow arrays as NumPy arrays, without the import of pandas that ``to_numpy`` costs."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from geodp.domain.arrays import Bools, Ints
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    import pyarrow as pa


def plain(values: "pa.Array", option: str) -> "pa.Array":
    """The same values as integers, doubles, text or bytes, with no encoding or wrapper."""
    import pyarrow as pa

    if isinstance(values, pa.ChunkedArray):
        return plain(values.combine_chunks(), option)
    if isinstance(values, pa.DictionaryArray):
        return plain(values.dictionary, option).take(values.indices)
    if isinstance(values, pa.ExtensionArray):
        return plain(values.storage, option)
    kind = values.type
    if pa.types.is_nested(kind):
        raise GeodpError(
            f"The column of {option} holds lists or records. Name a column of numbers or text."
        )
    if pa.types.is_floating(kind):
        return values.cast(pa.float64())
    if pa.types.is_binary_view(kind):
        return values.cast(pa.large_binary())
    usable = (pa.string(), pa.binary(), pa.large_string(), pa.large_binary())
    if pa.types.is_integer(kind) or pa.types.is_fixed_size_binary(kind) or kind in usable:
        return values
    return values.cast(pa.large_string())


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


def looked_up(values: "pa.Array", find: Callable[[object], int], option: str) -> Ints:
    """``find`` of each value, called once for each distinct one; -1 where it is null."""
    encoded = plain(values, option).dictionary_encode()
    found = [find(value) for value in encoded.dictionary.to_pylist()]
    indices = stored(encoded.indices, np.int32)
    return np.where(present(encoded), np.array([*found, -1]).take(indices, mode="clip"), -1)
