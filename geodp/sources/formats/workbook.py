"""Excel workbooks, streamed cell by cell."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import openpyxl
from openpyxl.styles.numbers import is_datetime

from geodp.sources.files import File
from geodp.sources.formats.headers import Header, find_header, numbered_columns
from geodp.sources.formats.layers import choose_layer
from geodp.sources.table import BATCH_ROWS, HEAD_ROWS, Batch, Piece, Selection, Table
from geodp.sources.values.cells import spelled

_STRICT = re.compile(rb'((?:xmlns(?::\w+)?|Type)=")http://purl\.oclc\.org/ooxml/(\w+)/')


def open_workbook(file: File, layer: str | None, named: Mapping[str, str]) -> Table:
    """Open the sheet that was asked for, else the only one whose header names coordinates."""
    with _opened(file) as workbook:
        heads = {
            sheet.title: [_texts(row) for row in islice(_rows(sheet), HEAD_ROWS)]
            for sheet in workbook.worksheets
        }
    columns = numbered_columns(named)
    headers = {} if columns else {
        title: find_header(partial(_candidates, head), named) for title, head in heads.items()
    }  # fmt: skip
    headed = {title: header for title, header in headers.items() if header}
    certain = [title for title, header in headed.items() if _tops_table(header, heads[title])]
    likely = certain or list(headed) or list(heads)
    if not columns and not any(any(row) for head in heads.values() for row in head):
        likely = likely[:1]
    title = choose_layer(file.name, "sheets", list(heads), likely, layer)
    header = headers.get(title)
    if not columns and not any(map(any, heads[title])):
        return Table(name=file.name, columns=(), pieces=lambda _: [], is_empty=True)
    return Table(
        name=file.name,
        columns=header.names if header else columns or (),
        pieces=lambda selection: [
            Piece(partial(_read, file, title, header.place if header else 0, selection))
        ],
        listable=header is None or header.is_first,
        preview=lambda: [list(row) for row in heads[title] if any(row)],
    )


def _tops_table(header: Header[int], head: list[tuple[str, ...]]) -> bool:
    """Whether only titles stand above it. Below a row as wide, it may be another table's data."""
    *above, own = (sum(map(bool, row)) for row in head[: header.place])
    return max(above, default=0) < own


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    warnings.filterwarnings("ignore", module="openpyxl")  # Its warnings quote cells.
    with file.open(seekable=True) as stream:
        workbook = openpyxl.load_workbook(_transitional(stream), read_only=True, data_only=True)
        with closing(workbook):
            yield workbook


def _transitional(stream: IO[bytes]) -> IO[bytes]:
    """The workbook, with the namespaces of Strict Open XML changed to those that openpyxl knows."""
    with zipfile.ZipFile(stream) as archive:
        if b'"http://purl.oclc.org/ooxml/' not in archive.read("xl/workbook.xml"):
            return stream
        with zipfile.ZipFile(copy := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as target:
            for name in archive.namelist():
                target.writestr(name, _STRICT.sub(_renamed, archive.read(name)))
    return copy


def _renamed(found: re.Match[bytes]) -> bytes:
    return found[1] + b"http://schemas.openxmlformats.org/" + found[2] + b"/2006/"


def _rows(sheet: Any, has_dates: bool = False) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some writers state a size smaller than the sheet.
    if has_dates:
        return (tuple(map(_value, row)) for row in sheet.iter_rows())
    return sheet.iter_rows(values_only=True)


def _value(cell: Any) -> Any:
    """Only its format tells a date from the midnight at its start."""
    value = cell.value
    is_midnight = isinstance(value, datetime) and value.time() == datetime.min.time()
    return (
        value.date() if is_midnight and is_datetime(cell.number_format.lower()) == "date" else value
    )


def _texts(row: tuple[Any, ...]) -> tuple[str, ...]:
    return tuple("" if cell is None else str(cell).strip() for cell in row)


def _candidates(head: list[tuple[str, ...]]) -> Iterator[Header[int]]:
    filled = [(line, row) for line, row in enumerate(head, 1) if any(row)]
    return (Header(row, line, line == filled[0][0]) for line, row in filled)


def _read(file: File, title: str, skipped: int, selection: Selection) -> Iterator[Batch]:
    with _opened(file) as workbook:
        rows = islice(
            enumerate(_rows(workbook[title], "time" in selection.positions), 1), skipped, None
        )
        chosen = (
            (line, *(row[at] if at < len(row) else None for at in selection.positions.values()))
            for line, row in rows
            if any(cell is not None and str(cell).strip() for cell in row)
        )
        while batch := list(islice(chosen, BATCH_ROWS)):
            lines, *columns = zip(*batch, strict=True)
            values = dict(zip(selection.positions, map(spelled, columns), strict=True))
            yield Batch(values, lines=np.array(lines))
