"""Values on their way into and out of Arrow.

Arrays are built from buffers, because Arrow's own conversions import pandas.
"""

import datetime
import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from geodp.domain.arrays import Bools, Ints
from geodp.sources.values.buffers import present, stored


def to_numpy(array: pa.Array, dtype: Any, missing: Any) -> NDArray[Any]:
    """The values of an array as wide as ``dtype``, without a copy if none is null."""
    if array.null_count == len(array):
        return np.full(len(array), missing, dtype)
    values = stored(array, dtype)
    return np.where(present(array), values, missing) if array.null_count else values


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """An Arrow array of the same numbers."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_bytes(offsets: Ints, data: Any) -> pa.Array:
    """An array of the byte strings between int64 ``offsets``, with null for empty ones."""
    filled = np.packbits(offsets[1:] > offsets[:-1], bitorder="little")
    buffers = [pa.py_buffer(buffer) for buffer in (filled, offsets, data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def without(text: pa.Array, rows: Bools) -> pa.Array:
    """An array of text, with null in some more rows."""
    filled = np.append(np.zeros(text.offset, bool), present(text) & ~rows)
    buffers = [pa.py_buffer(np.packbits(filled, bitorder="little")), *text.buffers()[1:]]
    return pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)


def to_bytes(array: pa.Array) -> tuple[Ints, Ints]:
    """The offsets and the bytes of an array that :func:`plain` gave for text."""
    return stored(array, np.int64, extra=1), np.frombuffer(array.buffers()[2] or b"", np.uint8)


def plain(array: pa.Array) -> pa.Array:
    """The same values with no dictionary or extension type, and any text as large binary."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return plain(array.storage)
    if pa.types.is_dictionary(kind):
        return plain(array.dictionary).take(array.indices)
    if kind in (pa.null(), pa.string(), pa.large_string(), pa.string_view()):
        return array.cast(pa.large_binary())
    if kind in (pa.binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return array.cast(pa.large_binary())
    return array


def spelled(values: Iterable[Any]) -> pa.Array:
    """Python objects of any mix of types as text, each by itself and with every digit.

    Examples
    --------
    >>> spelled([2**64 + 1, 7.0, None, "a"]).to_pylist()
    [b'18446744073709551617', b'7.0', None, b'a']
    """
    texts = [_spelling(value) for value in values]
    offsets = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts)), out=offsets[1:])
    return from_bytes(offsets, b"".join(texts))


def _spelling(value: Any) -> bytes:
    if type(value) is str:
        return value.encode(errors="backslashreplace")
    if type(value) is int and value.bit_length() < 128:
        return b"%d" % value
    if value is None:
        return b""
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    try:
        return getattr(value, "wkb", None) or _text(value).encode(errors="backslashreplace")
    except (ValueError, TypeError, RecursionError):
        return b""


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        # In full: the shortest spelling of 2.0**60 is another whole number.
        return f"{value:.1f}" if value.is_integer() else repr(float(value))
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, dict):
        return json.dumps(value)
    if isinstance(value, tuple | list | np.ndarray):
        inner = ", ".join(map(_text, value))
        return f"({inner})" if isinstance(value, tuple) else f"[{inner}]"
    return str(value)


def column_paths(fields: Iterable[pa.Field]) -> dict[int, tuple[str, ...]]:
    """Each column, then each member of a struct column, by its position in a table's columns."""
    fields = list(fields)
    paths: list[tuple[str, ...]] = [(field.name,) for field in fields]
    for at, field in enumerate(fields):  # Both lists grow, until no struct is left.
        kind = getattr(field.type, "storage_type", field.type)
        if pa.types.is_struct(kind):
            fields += kind
            paths += [(*paths[at], member.name) for member in kind]
    return dict(enumerate(paths))


def column_at(batch: pa.RecordBatch, path: Sequence[str]) -> pa.Array:
    """The column, or member of a struct column, that :func:`column_paths` named."""
    column = batch.column(path[0])
    for name in path[1:]:
        struct = plain(column)
        column = struct.flatten()[struct.type.get_field_index(name)]
    return column
