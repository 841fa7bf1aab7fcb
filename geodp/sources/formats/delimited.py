"""CSV and its relatives: the dialect, from the options and the lines up to the header."""

import codecs
import csv
import re
from collections.abc import Iterator, Mapping
from functools import partial

from geodp.domain.job.reading import Reading
from geodp.sources.files import File
from geodp.sources.formats.body import Body
from geodp.sources.formats.cutting import Dialect
from geodp.sources.formats.headers import Header, find_header, numbered_columns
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
    joins = reading.line_breaks != "no"
    table = partial(Table, name=file.name, preview=partial(_preview, head[mark:], separators))
    if columns := numbered_columns(named):
        # A row that no separator fits is cut at commas, and never at the spaces in a point.
        last = "," if separators != " " and separators.endswith(" ") else ""
        dialect = Dialect((separators + last).encode(), len(columns), False, joins)
        body = Body(text, dialect, mark, True, reading)
        return table(columns=columns, pieces=body.pieces)
    header = find_header(partial(_candidates, head, mark, separators), named)
    if header is None:
        return table(columns=(), pieces=lambda _: [])
    separator, start = header.place
    dialect = Dialect(separator.encode(), len(header.names), True, joins)
    body = Body(text, dialect, start, head[start - 1 : start] == b"\r", reading)
    return table(columns=header.names, pieces=body.pieces, listable=header.is_first)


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
    return names, sum(map(len, lines[: rows.line_num]))


def _preview(head: bytes, separators: str) -> list[list[str]]:
    """The first rows, cut at the first separator that gives most of them several values."""
    lines = [line for line in head.splitlines()[:HEAD_ROWS] if line.strip()]
    for separator in separators:
        rows = [list(_first_row([line], separator)[0]) for line in lines]
        if 2 * sum(len(row) > 1 for row in rows) > len(rows):
            return rows
    return [[line.decode(errors="replace")] for line in lines]
