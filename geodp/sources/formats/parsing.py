"""Rows of equal width as Arrow columns, by Arrow's CSV parser."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from geodp.domain.job.reading import MAX_COLUMNS
from geodp.sources.formats.quoting import CR, LF, QUOTE, SPACE, Dialect
from geodp.sources.values.buffers import present
from geodp.sources.values.cells import to_bytes

_ESCAPES = ((b"\xff", b"\xff\x81"), (b"\0", b"\xff\x80"))
"""The byte that starts an escape is escaped too, so that every value comes back as it was."""


def parse(text: Any, separator: str, width: int, wanted: Sequence[int]) -> list[pa.Array]:
    """The wanted columns of whole rows, with null for no value. Raises ArrowInvalid if ragged."""
    # The first blank line keeps Arrow from dropping a byte order mark that starts the first value.
    # A quote that is left open swallows the last, and so leaves one row too few.
    data = b"".join([b"\n", text.data, b"\r"])
    # Older versions can miss a separator that follows a NUL (apache/arrow#50481).
    if has_nul := b"\0" in data:
        for byte, escape in _ESCAPES:
            data = data.replace(byte, escape)
    names = [str(at) for at in dict.fromkeys(wanted)]
    table = csv.read_csv(
        pa.py_buffer(data),
        read_options=csv.ReadOptions(
            use_threads=False, block_size=len(data), column_names=list(map(str, range(width)))
        ),
        parse_options=csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
        ),
        convert_options=csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_binary()),
            include_columns=names,
            include_missing_columns=True,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    chunks = (table[str(at)].chunks for at in wanted)
    columns = [(each[0] if len(each) == 1 else pa.concat_arrays(each))[1:-1] for each in chunks]
    if has_nul:
        import pyarrow.compute as pc

        for byte, escape in reversed(_ESCAPES):
            columns = [pc.replace_substring(column, escape, byte) for column in columns]
    return columns


def tidy_columns(
    data: bytes, end: int, dialect: Dialect, wanted: Sequence[int]
) -> list[pa.Array] | None:
    """The wanted columns of the lines before ``end``, if Arrow's parser alone reads them rightly.

    It does if each line is one row, none is ragged or blank, and no wanted value is padded. That is
    the usual case, and spares the search for quotes.
    """
    text = np.frombuffer(data, np.uint8, end)
    found = [each for each in dialect.separator if each != " " and each.encode() in data]
    if len(found) != 1 or _is_cut_wrongly(data, text, found[0]):
        return None
    width = dialect.width if dialect.exact else data.count(found[0].encode(), 0, data.find(LF)) + 1
    # With no header, spaces may be what separates the values of a row that has one in its first.
    has_spaces = " " in dialect.separator and b" " in data
    if not dialect.width <= width <= MAX_COLUMNS or (has_spaces and b'"' in data):
        return None
    try:
        parsed = parse(text, found[0], width, [*wanted, *range(width * has_spaces)])
    except pa.ArrowInvalid:
        return None
    columns, every = parsed[: len(wanted)], parsed[len(wanted) :]
    if len(parsed[0]) != np.count_nonzero(text == LF) or any(map(_is_padded, parsed)):
        return None
    if has_spaces and (to_bytes(every[0])[1] == SPACE).any():
        return None
    return columns if np.logical_or.reduce([present(column) for column in columns]).all() else None


def _is_cut_wrongly(data: bytes, text: Any, separator: str) -> bool:
    """Whether Arrow would end a row at a carriage return, or miss a quote that follows padding."""
    if b"\r" in data and ((text[:-1] == CR) & (text[1:] != LF)).any():
        return True
    if b'"' not in data or b" " not in data:
        return False
    # Pairs of bytes are compared at once, from even positions and then from odd ones.
    for start in (0, 1):
        pairs = np.frombuffer(data, "<u2", (len(text) - start) // 2, start)
        before = text[start + 2 * np.flatnonzero(pairs == SPACE | QUOTE << 8) - 1]
        if ((before == ord(separator)) | (before == LF) | (before == SPACE)).any():
            return True
    return False


def _is_padded(column: pa.Array) -> bool:
    offsets, text = to_bytes(column)
    if not (spaces := text == SPACE).any():
        return False
    return bool(spaces.take(np.append(offsets[:-1], offsets[1:] - 1), mode="clip").any())
