"""A buffer of delimited text as Arrow columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Ints
from geodp.sources.formats.cutting import SHORT, STRAY_QUOTE, TOO_MANY_VALUES, Dialect, Output, cut
from geodp.sources.table import BATCH_ROWS, Batch
from geodp.sources.values.cells import from_bytes, without

_INTERPRETED_BYTES = 1_000_000
"""Python gets through this much in the time that numba takes to load."""

_bytes_seen = 0


@dataclass(frozen=True)
class Split:
    """Rows cut from a buffer, each with its flags and its extent. The next starts at ``end``."""

    columns: list[pa.Array]
    flags: Ints
    starts: Ints
    ends: Ints
    end: int

    def batch(self, roles: Iterable[str], lines: Ints | None = None) -> Batch:
        """The columns by role. A faulty row has no values, and one that ends early may have no id.

        Their values may have shifted. Were a time or a coordinate taken for the id, one person's
        rows would count as that many people in the first look, which would not hide them.
        """
        values = dict(zip(roles, self.columns, strict=True))
        faults = self.flags & (TOO_MANY_VALUES | STRAY_QUOTE)
        if faults.any():
            values = {role: without(column, faults > 0) for role, column in values.items()}
        if "user" in values and (short := self.flags & SHORT > 0).any():
            for role in values.keys() & {"x", "y", "point", "time"}:
                blank = np.array([not value for value in values[role].filter(short).to_pylist()])
                lacking = short.copy()
                lacking[short] = blank
                values["user"] = without(values["user"], lacking)
        return Batch(values, faults, lines)


def split_rows(
    data: bytes, dialect: Dialect, wanted: Sequence[int], start: int, stop: int, final: bool
) -> Split:
    r"""Cut up to a batch of the rows that start from ``start`` and before ``stop``.

    Unless the data is ``final``, this ends before a row that more data could change.

    Examples
    --------
    >>> data = b'1,"a\\nb"\n2,"stray\n3,c\n'
    >>> split_rows(data, Dialect(b",", 2, True), [1], 0, len(data), True).columns[0].to_pylist()
    [b'a\\nb', None, b'c']
    """
    global _bytes_seen
    limit = data.rfind(b"\n") + 1
    if start >= min(stop, limit):
        none = np.empty(0, np.uint8)
        return Split([], none, none, none, start)
    out = _output(dialect.width, sorted(set(wanted)), limit - start)
    found = bytes(each for each in dialect.separators[:-1] if each in data)
    dialect = dialect._replace(separators=found + dialect.separators[-1:])
    _bytes_seen += limit - start
    compiled = cut.loaded or _bytes_seen > _INTERPRETED_BYTES
    extent = (int(start), int(min(stop, limit)), limit, final)
    rows, end = (cut if compiled else cut.interpreted)(data, extent, dialect, out, compiled)
    columns = [from_bytes(out.offsets[at, : rows + 1], out.text[at]) for at in out.slots[wanted]]
    return Split(columns, out.flags[:rows], out.starts[:rows], out.ends[:rows], int(end))


def _output(width: int, columns: list[int], size: int) -> Output:
    slots, rows = np.full(width, -1), min(2 * BATCH_ROWS, size)
    slots[columns] = range(len(columns))
    offsets = np.empty((len(columns), rows + 1), np.int64)
    offsets[:, 0] = 0
    text = np.empty((len(columns), size), np.uint8)
    return Output(slots, text, offsets, np.empty(rows, np.uint8), *np.empty((2, rows), np.int64))
