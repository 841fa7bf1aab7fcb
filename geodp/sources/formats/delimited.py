"""CSV and its relatives: the dialect, from the options and the lines up to the header."""

import codecs
import csv
import re
from collections.abc import Iterator, Mapping
from functools import partial

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.files import File
from geodp.sources.formats.body import Body
from geodp.sources.formats.headers import Header, find_header, numbered_columns
from geodp.sources.formats.quoting import Dialect
from geodp.sources.formats.text import Text
from geodp.sources.table import HEAD_ROWS, Table

_HEAD_BYTES = 1 << 19
_SEPARATORS = "\t;|,"


def open_delimited(file: File, reading: Reading, named: Mapping[str, str]) -> Table:
    """Take the dialect from the options and the header. With no header, each row has its own."""
    text = Text.of(file, reading.encoding)
    with text.open() as read:
        head = read(_HEAD_BYTES)
    mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    # In a CSV file, words with spaces between them are a title.
    spaces = "" if file.suffix in (".csv", ".tsv") or "point" in named else " "
    separators = reading.separator or _SEPARATORS + spaces
    table = partial(
        Table,
        name=file.name,
        preview=lambda: _preview(head[mark:], separators)[1],
        guess_separator=lambda: _preview(head[mark:], separators)[0],
    )
    if columns := numbered_columns(named):
        body = Body(text, _headerless(separators, reading, named, len(columns)), mark, reading)
        return table(columns=columns, pieces=body.pieces)
    header = find_header(partial(_candidates, head, mark, separators), named)
    if header is None:
        is_empty = len(head) < _HEAD_BYTES and not head[mark:].strip(b' \r\n\t,;|"')
        return table(columns=(), pieces=lambda _: [], is_empty=is_empty)
    separator, start = header.place
    dialect = Dialect(separator, len(header.names), True, head[start - 1 : start] == b"\r")
    body = Body(text, dialect, start, reading)
    return table(columns=header.names, pieces=body.pieces, listable=header.is_first)


def _headerless(separators: str, reading: Reading, named: Mapping[str, str], least: int) -> Dialect:
    # No missing or extra value can move the first column.
    if None in (reading.fields, reading.separator) and int(named.get("user", 1)) > 1:
        raise GeodpError(
            "With no header, --user needs --fields, the number of values in a row, and "
            "--separator, so that no id is taken from a row whose values have shifted. "
            "`geodp inspect` suggests the options."
        )
    if reading.fields is not None and reading.fields < least:
        raise GeodpError(f"There is no column {least} in rows of --fields {reading.fields}.")
    return Dialect(separators, reading.fields or least, reading.fields is not None, True)


def _candidates(head: bytes, start: int, separators: str) -> Iterator[Header[tuple[str, int]]]:
    """Each of the first lines, cut at each separator, with the offset of the line below."""
    is_first = True
    for _ in range(HEAD_ROWS):
        line = re.compile(rb"[^\r\n]*(?:\r*\n|\r)?").match(head, start)
        if not line or not line[0]:
            return
        spans_lines = line[0].count(b'"') % 2
        lines = head[start:].splitlines(keepends=True)[:HEAD_ROWS] if spans_lines else [line[0]]
        cuts = [(_first_row(lines, separator), separator) for separator in separators]
        cuts.sort(key=lambda cut: (cut[1] == " ", -len(cut[0][0]), cut[1] != ","))
        for (names, length), separator in cuts:
            # A line that has a separator is not also one long name.
            if len(names) > 1 or all(len(cut[0][0]) < 2 or cut[1] == " " for cut in cuts):
                yield Header(names, (separator, start + length), is_first)
        is_first = is_first and not line[0].strip()
        start = line.end()


def _first_row(lines: list[bytes], separator: str) -> tuple[tuple[str, ...], int]:
    """The values of the row that starts at the first line, and its length in bytes."""
    decoded = (line.decode(errors="replace") for line in lines)
    rows = csv.reader(decoded, delimiter=separator, skipinitialspace=True, strict=len(lines) > 1)
    try:
        names = tuple(name.strip() for name in next(rows, ()))
    except csv.Error:
        names = ()
    if separator == " " and names[-1:] == ("",):
        names = names[:-1]
    return names, sum(map(len, lines[: rows.line_num]))


def _preview(head: bytes, separators: str) -> tuple[str, list[list[str]]]:
    """The first separator that gives most of the first rows several values, and those rows."""
    lines = [line for line in head.splitlines()[:HEAD_ROWS] if line.strip()]
    for separator in separators:
        rows = [list(_first_row([line], separator)[0]) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            return separator, rows
    return separators[0], [[line.decode(errors="replace")] for line in lines]
