"""Whole rows of delimited text as Arrow columns, by Arrow's CSV parser.

Ragged rows are parsed in groups of equal width. Arrow's own handler for them costs a Python call
for each row, and fails with a traceback on one that is not UTF-8.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Ints
from geodp.domain.job.reading import MAX_COLUMNS
from geodp.sources.formats.parsing import parse
from geodp.sources.formats.quoting import (
    CR,
    LF,
    QUOTE,
    SPACE,
    Dialect,
    Spans,
    quoted_values,
    runs,
    with_spaces,
)
from geodp.sources.values.buffers import present
from geodp.sources.values.cells import from_bytes, from_numpy, to_bytes
from geodp.sources.values.numbers import matches

_MOST_TRAILING = 1000
"""The most repeats that Arrow's regular expressions allow."""


def in_order(groups: Sequence[Sequence[pa.Array]], rows: Ints) -> list[pa.Array]:
    """Join the columns of groups of rows, and put the ``rows`` back in their order."""
    back = from_numpy(np.argsort(rows, kind="stable"))
    return [pa.concat_arrays(parts).take(back) for parts in zip(*groups, strict=True)]


@dataclass(frozen=True)
class Block:
    """Whole rows.

    Attributes
    ----------
    offsets, lines
        The number of bytes, and of lines, before each row and after the last.
    """

    text: Ints
    offsets: Ints
    lines: Ints
    quoted: Spans
    dialect: Dialect

    @classmethod
    def of(cls, data: bytes, dialect: Dialect, joins_lines: bool) -> "Block":
        """The rows that end in ``data``. Take a ``part`` of them to read it."""
        text = np.frombuffer(data, np.uint8)
        ends = breaks = dialect.line_ends(text)
        lines, quoted = np.arange(len(breaks) + 1), Spans(breaks[:0], breaks[:0])
        if b'"' in data:
            quoted = quoted_values(text, dialect, None if joins_lines else breaks)
            ends = quoted.outside(breaks)
            if len(ends) < len(breaks):
                lines = np.append(0, np.searchsorted(breaks, ends) + 1)
        return cls(text, np.append(0, ends + 1), lines, quoted, dialect)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def joined(self) -> Bools:
        """Which rows span lines."""
        return np.diff(self.lines) > 1

    def part(self, first: int, stop: int) -> "Block":
        """Some of the rows, and no text but theirs."""
        rows, start, end = slice(first, stop + 1), self.offsets[first], self.offsets[stop]
        own = slice(*np.searchsorted(self.quoted.opens, [start, end]))
        quoted = Spans(self.quoted.opens[own] - start, self.quoted.closes[own] - start)
        offsets = self.offsets[rows] - start
        return Block(self.text[start:end], offsets, self.lines[rows], quoted, self.dialect)

    def rows(self, rows: Ints) -> pa.Array:
        """The text of some rows, with their line ends."""
        return from_bytes(self.offsets, self.text).take(from_numpy(rows))

    def cut_at(self, separator: str, rows: Ints) -> "Block":
        """Some rows that are well-formed with this separator."""
        dialect = replace(self.dialect, separator=separator)
        return Block.of(self._lines(rows).tobytes(), dialect, joins_lines=True)

    def with_stray_quotes(self) -> Bools:
        """Which rows leave a quote open, or span lines and go on after a closing quote."""
        closes, joined, stray = self.quoted.closes, self.joined, np.zeros(len(self), bool)
        unclosed = closes[self.text[closes] != QUOTE]
        stray[np.searchsorted(self.offsets, unclosed, "right") - 1] = True
        if joined.any():
            after = self.text[closes + 1]
            loose = closes[~self.dialect.ends_value(after) & (after != CR)]
            rows = np.searchsorted(self.offsets, loose, "right") - 1
            stray[rows] |= joined[rows]
        return stray

    def unpadded(self) -> "Block":
        """The same rows with no spaces around their values, which Arrow would keep."""
        dialect = self.dialect
        # Arrow would end a row at any carriage return.
        text = with_spaces(self.text, self.quoted.outside(dialect.padding_returns(self.text)))
        first, last = runs(np.flatnonzero(text == SPACE))
        before, after = text[first - 1], text[last + 1]
        pads = dialect.ends_value(before) | dialect.ends_value(after) | (after == CR)
        sizes = last - first + 1
        lost = sizes * pads if dialect.separator != " " else sizes - ~pads
        starts = self.quoted.outside(first[lost > 0])
        if not len(starts):
            return replace(self, text=text)
        lost = lost[np.searchsorted(first, starts)]
        gone = np.repeat(starts - np.cumsum(lost) + lost, lost) + np.arange(lost.sum())
        offsets, opens, closes = (
            at - np.searchsorted(gone, at)
            for at in (self.offsets, self.quoted.opens, self.quoted.closes)
        )
        return Block(np.delete(text, gone), offsets, self.lines, Spans(opens, closes), dialect)

    def columns(self, wanted: Sequence[int], skipped: Bools) -> tuple[list[pa.Array], Ints]:
        """The wanted columns, null where a row has no value, and each row's number of values."""
        if self.dialect.exact and not skipped.any():
            widths = np.full(len(skipped), self.dialect.width)
            try:
                return parse(self.text, self.dialect.separator, self.dialect.width, wanted), widths
            except pa.ArrowInvalid:
                pass
        separators = self.quoted.outside(np.flatnonzero(self.text == ord(self.dialect.separator)))
        widths = np.diff(np.searchsorted(separators, self.offsets)) + 1
        keys = np.where(skipped | (widths > MAX_COLUMNS), 0, widths)
        order = np.argsort(keys, kind="stable")
        groups = [
            self._group(rows, int(keys[rows[0]]), wanted)
            for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
        ]
        return in_order(groups, order), widths

    def blank(self, columns: Sequence[pa.Array]) -> Bools:
        """Which rows have no value at all. Only those with none in ``columns`` are searched."""
        blank = ~np.logical_or.reduce([present(column) for column in columns])
        if blank.any():
            blank[blank] = self._match(np.flatnonzero(blank), rf'^(?:{self._separator}|["\r\n])*$')
        return blank

    def overfull(self, extra: Ints) -> Bools:
        """Which rows have something in their last ``extra`` values."""
        filled = extra > 0
        for count in np.unique(extra[filled & (extra <= _MOST_TRAILING)]):
            rows = np.flatnonzero(extra == count)
            filled[rows] = ~self._match(rows, rf'(?:{self._separator}(?:"")?){{{count}}}[\r\n]+$')
        return filled

    @property
    def _separator(self) -> str:
        return rf"\x{ord(self.dialect.separator):02x}"

    def _match(self, rows: Ints, pattern: str) -> Bools:
        return matches(self.rows(rows), pattern)

    def _group(self, rows: Ints, width: int, wanted: Sequence[int]) -> list[pa.Array]:
        if not width:
            return [pa.nulls(len(rows), pa.large_binary()) for _ in wanted]
        return parse(self._lines(rows), self.dialect.separator, width, wanted)

    def _lines(self, rows: Ints) -> Ints:
        offsets, text = to_bytes(self.rows(rows))
        text = text[: offsets[-1]].copy()
        text[offsets[1:] - 1] = LF  # Or one row's CR and the next row's LF would be one line end.
        return text
