"""Files and frames as streams of rows.

A table's layout comes from the options, its header and its metadata. Each value is then read by
itself, so one row cannot change how another is read, and no error repeats a value.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from types import GeneratorType
from typing import Any

from geodp.domain.crs import LONLAT, crs_name, datum_warning
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.domain.spelling import spelled
from geodp.sources.consistency import check_all_pages, check_same_coordinates, check_time_of_day
from geodp.sources.files import File
from geodp.sources.layout import Layout, choose_layout, named_columns
from geodp.sources.naming import about
from geodp.sources.opening import open_file
from geodp.sources.rows import Columns, Part, Rows, Source
from geodp.sources.search import find_files
from geodp.sources.table import PIECE_ROWS, Batch, Piece, Selection, Table
from geodp.sources.withholding import withholding

_ROWS_WORTH_AN_OPENING = 4096
"""Opening a file takes as long as reading this many rows."""


def open_source(points: Any, reading: Reading, columns: Columns) -> Source:
    """Open paths, globs, folders, URLs, a frame or an array, and cut them into parts.

    A source that is already open is returned as it is.

    Examples
    --------
    >>> source = open_source({"Lat": ["48,85"], "Lon": [2.35]}, Reading(), Columns())
    >>> [(rows.x.tolist(), rows.y.tolist()) for part in source.parts for rows in part.read()]
    [([2.35], [48.85])]
    """
    if isinstance(points, Source):
        return points
    named = named_columns(reading, columns)
    tables, files = open_tables(points, reading, named, discreet=True)
    pieces: dict[str, list[Piece]] = {}
    layouts = []
    for table in tables:
        with about(table.name):
            layout = choose_layout(table, reading, named)
            layouts.append(
                layout := replace(layout, accented=columns.accented, hourly=columns.hourly)
            )
            check_time_of_day(table, layout)
            cut = table.pieces(Selection(layout.positions))
        if not table.is_empty:  # An empty file has no say in the CRS.
            pieces.setdefault(layout.crs, []).extend(
                replace(piece, read=partial(_rows, table.name, layout, piece.read)) for piece in cut
            )
    check_same_coordinates(tables, layouts, named)
    pieces = pieces or {layout.crs: [] for layout in layouts}
    parts = [part for crs, same_crs in pieces.items() for part in _parts(same_crs, crs)]
    paths = tuple(dict.fromkeys(path for file in files for path in file.places))
    crs = release_crs(reading, pieces)
    for warning in filter(None, (datum_warning(own, crs) for own in pieces)):
        logging.getLogger("geodp").warning("Warning: %s", spelled(warning))
    return Source(parts, crs, paths)


def open_tables(
    points: Any, reading: Reading, named: Mapping[str, str], discreet: bool = False
) -> tuple[list[Table], list[File]]:
    """The tables of an input, and its files. Only if ``discreet`` are their names private."""
    if isinstance(points, GeneratorType):  # As from Path.glob.
        points = list(points)
        if not (points and isinstance(points[0], str | os.PathLike)):
            raise GeodpError("The generator yields no paths. Check the folder and the pattern.")
    given = points if isinstance(points, list | tuple) else [points]
    if given and all(isinstance(path, str | os.PathLike) for path in given):
        files = find_files(given, discreet)
        tables = [table for file in files for table in open_file(file, reading, named)]
        check_all_pages(tables)
        return tables, files
    from geodp.sources.formats.frames import NAME, open_frame

    return list(withholding(NAME, lambda: iter([open_frame(points, named)]))), []


def release_crs(reading: Reading, own: Iterable[str]) -> str:
    """The CRS that was asked for, else the one that all tables share, else EPSG:4326."""
    if reading.crs is not None:
        return crs_name(reading.crs)
    distinct = set(own)
    return distinct.pop() if len(distinct) == 1 else LONLAT


def _parts(pieces: list[Piece], crs: str) -> Iterator[Part]:
    """Bundle small pieces, so that ten thousand files do not make as many tasks."""
    bundle: list[Callable[..., Any]] = []
    rows = 0
    for piece in pieces:
        if piece.needs is not None:
            yield Part(piece.read, crs, piece.needs)
            continue
        bundle.append(piece.read)
        rows += piece.rows + _ROWS_WORTH_AN_OPENING
        if rows >= PIECE_ROWS:
            yield Part(partial(_chained, bundle), crs)
            bundle, rows = [], 0
    if bundle or not pieces:
        yield Part(partial(_chained, bundle), crs)


def _chained(reads: list[Callable[[], Iterator[Rows]]]) -> Iterator[Rows]:
    for read in reads:
        yield from read()


def _rows(
    name: str, layout: Layout, read: Callable[..., Iterator[Batch]], *needs: Any
) -> Iterator[Rows]:
    return withholding(name, lambda: (layout.rows(b, layout.points(b)) for b in read(*needs)))
