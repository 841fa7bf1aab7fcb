"""The loops that cut delimited text into values, such that no row can change how another is read.

CSV libraries let a stray quote swallow the rows below it, or fail a file over one ragged row.
Here lines are joined only if together they are a well-formed row by RFC 4180. Any other line
with an unmatched quote is an unusable row by itself.

``data`` must have a line feed at ``limit - 1``, which ends every loop.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Ints

REACH = 1 << 20
"""How many bytes of context decide whether a line belongs to a row that spans lines."""

# A row's flags. The first two are those of table.Fault.
TOO_MANY_VALUES, STRAY_QUOTE = 1, 2
JOINED = 4
DOUBTFUL = 8
"""Joined lines that are ragged together, or whose last could be a whole row."""
CONTESTED = 16
"""Joined lines whose last quote could as well open a value of the next row."""
SHORT = 32
"""Fewer values than the header has columns."""

_LF, _CR, _SPACE, _QUOTE = b'\n\r "'
_OPEN = -1


class Dialect(NamedTuple):
    """How to cut rows.

    Attributes
    ----------
    separators
        With no header, each row takes the first of these that gives it ``width`` values,
        else the last. One that leaves its quotes well-formed comes before one that does not.
    width
        The number of columns in the header, or with no header the least that a row needs.
    joins
        Whether a quoted value can span lines.
    """

    separators: bytes
    width: int
    has_header: bool
    joins: bool = True


class Output(NamedTuple):
    """Where rows go. ``slots`` holds each column's row in ``text`` and ``offsets``, or -1."""

    slots: Ints
    text: Ints
    offsets: Ints
    flags: Ints
    starts: Ints
    ends: Ints


class _Row(NamedTuple):
    """A row's end, its number of values, that up to the last filled one, and its last line.

    It is ``loose`` if some quote stands where RFC 4180 allows none.
    """

    end: int
    values: int
    filled: int
    flag: int
    last_line: int
    loose: bool


@Kernel
def cut(
    data: bytes, extent: tuple[int, int, int, bool], dialect: Dialect, out: Output, quick: bool
) -> tuple[int, int]:
    """Cut the rows that start in ``extent``. Return how many, and where the next one starts."""
    at, stop, limit, final = extent
    spans = np.empty((len(out.slots), 3), np.int64)
    rows = 0
    while at < stop and rows < len(out.flags):
        if quick:
            rows, at = _cut_tidy(data, at, stop, dialect, out, rows)
            if at >= stop or rows == len(out.flags):
                break
        row, separator = _scan_by_dialect(data, at, limit, dialect, dialect.joins, spans)
        end, values, filled, flag, last_line, _ = row
        if not final and (flag == _OPEN or (flag == JOINED and last_line + REACH > limit)):
            break
        if flag == JOINED:
            flag = _weigh_join(data, row, limit, separator, dialect)
        if flag in (_OPEN, STRAY_QUOTE):
            flag, end, filled = STRAY_QUOTE, at + 1, 1
            while data[end - 1] != _LF:
                end += 1
            values = _scan_by_dialect(data, at, end, dialect, False, spans)[0].values
        elif dialect.has_header and filled > dialect.width:
            flag |= TOO_MANY_VALUES
        elif values < dialect.width:
            flag |= SHORT
        if filled:
            _copy(data, spans, values, out, rows)
            out.flags[rows], out.starts[rows], out.ends[rows] = flag, at, end
            rows += 1
        at = end
    return rows, at


@jitable
def _cut_tidy(
    data: bytes, start: int, stop: int, dialect: Dialect, out: Output, rows: int
) -> tuple[int, int]:
    """Three times as fast, up to the first row that is ragged, blank or oddly quoted.

    Unsigned positions spare numba its test for negative ones.
    """
    slots, text, offsets, flags, starts, ends = out
    separator, one = dialect.separators[0], uint64(1)
    while start < stop and rows < len(flags):
        at, values, filled, byte = uint64(start), 0, False, separator
        while byte == separator and not (dialect.has_header and values == len(slots)):
            slot = slots[values] if values < len(slots) else -1
            while data[at] == _SPACE:
                at += one
            quoted = data[at] == _QUOTE
            first = at = at + uint64(quoted)
            closing = _QUOTE if quoted else separator
            while data[at] != closing and data[at] != _LF and data[at] != _QUOTE:
                at += one
            last = at
            if quoted:
                if data[at] != _QUOTE:
                    return rows, start
                at += one + uint64(data[at + one] == _CR)
            else:
                while last > first and data[last - one] <= _SPACE and _pads(data[last - one]):
                    last -= one
            if slot >= 0:
                size = uint64(offsets[slot, rows])
                for index in range(last - first):
                    text[slot, size + uint64(index)] = data[first + uint64(index)]
                offsets[slot, rows + 1] = size + last - first
            byte, at, values = data[at], at + one, values + 1
            filled |= bool(last > first)
        if byte != _LF or values < max(dialect.width, 2) or not filled:
            break
        flags[rows], starts[rows], ends[rows] = 0, start, at
        rows, start = rows + 1, int(np.int64(at))
    return rows, start


@jitable
def _copy(data: bytes, spans: Ints, values: int, out: Output, row: int) -> None:
    slots, text, offsets = out.slots, out.text, out.offsets
    for column in range(len(slots)):
        slot = slots[column]
        if slot < 0:
            continue
        size, at = offsets[slot, row], spans[column, 0]
        while column < values and at < spans[column, 1]:
            text[slot, size] = data[uint64(at)]
            size += 1
            at += 2 if spans[column, 2] and text[slot, size - 1] == _QUOTE else 1
        offsets[slot, row + 1] = size


@jitable
def _scan_by_dialect(
    data: bytes, at: int, limit: int, dialect: Dialect, joins: bool, spans: Ints
) -> tuple[_Row, int]:
    """One row, and the separator that it was cut at.

    A line that opens a quote at some separator is never a row by itself at another, or the lines
    below would have a say in it.
    """
    best, chosen = 0, dialect.separators[0]
    for separator in dialect.separators:
        row = _scan(data, at, limit, separator, joins, spans)
        whole = row.flag != STRAY_QUOTE and row.values >= max(dialect.width, 2)
        if row.flag == _OPEN or (whole and not row.loose):
            return row, separator
        rank = 2 if row.last_line > at else int(whole)
        if rank > best or rank == best != 1:
            best, chosen = rank, separator
    return row if chosen == separator else _scan(data, at, limit, chosen, joins, spans), chosen


@jitable
def _scan(data: bytes, start: int, limit: int, separator: int, joins: bool, spans: Ints) -> _Row:
    """Find one row's values. Its flag is _OPEN if a quote is still open at ``limit``."""
    at = last_line = start
    values = filled = flag = 0
    loose = False
    while not flag and (at == start or data[at - 1] != _LF):
        while data[at] == _SPACE:
            at += 1
        first, last, quoted = at, at, False
        if data[at] == _QUOTE:
            last, last_line = _closing_quote(
                data, at, limit if joins and not loose else 0, last_line
            )
            if data[last] == _LF:
                flag = _OPEN if joins and not loose else STRAY_QUOTE
                return _Row(last, values, filled, flag, start, loose)
            at = _past_padding(data, last + 1, separator)
            quoted = data[at] == separator or data[at] == _LF
            loose |= not quoted
        if not quoted:
            while data[at] != separator and data[at] != _LF:
                loose |= data[at] == _QUOTE
                at += 1
            last = at
            while last > first and _pads(data[last - 1]):
                last -= 1
        if values < len(spans):
            spans[values, 0], spans[values, 1], spans[values, 2] = first + quoted, last, quoted
        values, at = values + 1, at + 1
        filled = values if last > first + quoted else filled
        flag = STRAY_QUOTE if loose and last_line > start else 0
    if flag or (loose and joins and _could_close(data, start, at, separator)):
        return _Row(at, values, filled, STRAY_QUOTE, last_line, loose)
    return _Row(at, values, filled, JOINED if last_line > start else 0, last_line, loose)


@jitable
def _closing_quote(data: bytes, opening: int, limit: int, last_line: int) -> tuple[int, int]:
    """The quote that closes a value, else the line feed that reaches ``limit``; and its line."""
    at = opening + 1
    while data[at] != _QUOTE or data[at + 1] == _QUOTE:
        if data[at] == _LF:
            if at + 1 >= limit:
                break
            last_line = at + 1
        at += 2 if data[at] == _QUOTE else 1
    return at, last_line


@jitable
def _pads(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _CR)


@jitable
def _past_padding(data: bytes, at: int, separator: int) -> int:
    while data[at] != separator and _pads(data[at]):
        at += 1
    return at


@jitable
def _could_close(data: bytes, start: int, end: int, separator: int) -> bool:
    """Whether a line could end a row begun above it, so that another row could swallow it."""
    quotes = last = 0
    for at in range(start, end):
        if data[at] == _QUOTE:
            quotes, last = quotes + 1, at
    after = data[_past_padding(data, last + 1, separator)]
    return quotes % 2 == 1 and bool((after == separator) | (after == _LF))


@jitable
def _weigh_join(data: bytes, row: _Row, limit: int, separator: int, dialect: Dialect) -> int:
    """The flags of lines that make a well-formed row together."""
    reach = min(limit, row.last_line + REACH)
    rival = _scan(data, row.last_line, reach, separator, dialect.joins, np.empty((0, 3), np.int64))
    fits = _fits(row.values, row.filled, dialect)
    if rival.flag == JOINED and _fits(rival.values, rival.filled, dialect):
        return JOINED | CONTESTED if fits else STRAY_QUOTE
    last_is_whole = _width(data, row.last_line, separator) >= dialect.width
    return JOINED | DOUBTFUL if last_is_whole or not fits else JOINED


@jitable
def _width(data: bytes, at: int, separator: int) -> int:
    """How many values a line has if its quotes are strays."""
    values = 1
    while data[at] != _LF:
        values, at = values + (data[at] == separator), at + 1
    return values


@jitable
def _fits(values: int, filled: int, dialect: Dialect) -> bool:
    return values >= dialect.width and (filled <= dialect.width or not dialect.has_header)
