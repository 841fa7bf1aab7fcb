"""A file opened by its format."""

import codecs
import fnmatch
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.files import File
from geodp.sources.folders import is_hidden, without_notes
from geodp.sources.formats.headers import is_headerless
from geodp.sources.formats.layers import choose_layer
from geodp.sources.layout import uses_geometry
from geodp.sources.names import folded
from geodp.sources.naming import real_name, unnamed
from geodp.sources.table import Batch, Piece, Selection, Table
from geodp.sources.values.cells import from_numpy, spelled
from geodp.sources.versioned import check_archive
from geodp.sources.withholding import withholding

_CODECS = {
    rb"\x1f\x8b\x08": "gzip",
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"\xfd7zXZ\x00": "xz",
}
_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"PK\x03\x04|PK\x05\x06": "zip",
    rb"SQLite format 3\x00|fgb\x03": "gis",
    rb"\xd0\xcf\x11\xe0|7z\xbc\xaf|Rar!\x1a|ARROW1\x00|%PDF-|\x89PNG|II\*\x00": "other",
}
_OTHER_ENDINGS = (".kml", ".gml", ".xml", ".html", ".xls", ".dbf", ".shx", ".prj", ".orc", ".avro")
_INDENTED_JSON = rb'(\xef\xbb\xbf)?(\[\r?\n\s*\{|\{\r?\n\s*")'


def open_file(file: File, reading: Reading, named: Mapping[str, str]) -> list[Table]:
    """The tables to read in a file: usually one."""
    return [_with_keys(table, file.partition_keys) for table in _withheld(file, reading, named)]


def _withheld(file: File, reading: Reading, named: Mapping[str, str]) -> Iterator[Table]:
    return withholding(file.name, lambda: iter(_tables(file, reading, named)))


def _tables(file: File, reading: Reading, named: Mapping[str, str]) -> list[Table]:
    head = file.head(16)
    # Text with no header begins with a row, which must have no say in how the others are read.
    is_rows = is_headerless(named) and file.format in (None, "text")
    encoding = (reading.encoding or "utf-8") if is_rows else None
    if codec := _recognised(head, _CODECS, None if file.named_as_packed else encoding):
        file = replace(file, codec=codec)
        head = file.head(16)
    if not head and file.format not in ("json", "json lines"):
        return [Table(name=file.name, columns=(), pieces=lambda _: [], is_empty=True)]
    if file.suffix == ".geodp":
        raise GeodpError(f"{file.name} is a release, which holds no points. See `geodp info`.")
    kind = _recognised(head, _SIGNATURES, encoding) or file.format
    kind = kind or _unnamed_format(file, b"" if is_rows else head)
    if kind == "json lines" and re.match(_INDENTED_JSON, head):
        kind = "json"
    if kind == "zip":
        with file.open(seekable=True) as stream, zipfile.ZipFile(stream) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            is_locked = any(member.flag_bits & 1 for member in archive.infolist())
        if "xl/workbook.xml" not in sizes:
            if is_locked or file.member is not None:
                raise GeodpError(f"{file.name} has a password or is a nested archive. Unpack it.")
            members = _members(file, sizes, reading)
            return [table for member in members for table in _withheld(member, reading, named)]
        kind = "workbook"
    return _opened(kind, file, reading, named)


def _opened(kind: str, file: File, reading: Reading, named: Mapping[str, str]) -> list[Table]:
    """Each format's libraries are imported only for its own files."""
    match kind:
        case "parquet":
            from geodp.sources.formats.parquet import open_parquet

            return [open_parquet(file, uses_geometry(named))]
        case "text":
            from geodp.sources.formats.delimited import open_delimited

            return [open_delimited(file, reading, named)]
        case "json" | "json lines":
            from geodp.sources.formats.geojson import open_geojson

            return [open_geojson(file, reading, named, lines=kind == "json lines")]
        case "workbook":
            from geodp.sources.formats.workbook import open_workbook

            return [open_workbook(file, reading.layer, named)]
        case "gis":
            from geodp.sources.formats.gis import open_gis

            return [open_gis(file, reading)]
        case "gpx":
            from geodp.sources.formats.gpx import open_gpx

            return [open_gpx(file, reading.layer)]
    raise GeodpError(
        f"{file.name} is not in a format that geodp reads. Save it as CSV, Parquet, GeoPackage, "
        "Shapefile, FlatGeobuf, GeoJSON, GPX or xlsx, with no password."
    )


def _unnamed_format(file: File, head: bytes) -> str:
    if file.suffix in _OTHER_ENDINGS:
        return "other"
    return "json" if re.match(rb"[\s\[]*\{", head) else "text"


def _recognised(head: bytes, signatures: Mapping[bytes, str], encoding: str | None) -> str | None:
    """What a file's signature names. Given an ``encoding``, text in it is no signature."""
    for start, name in signatures.items():
        if (found := re.match(start, head)) and not (encoding and _decodes(found[0], encoding)):
            return name
    return None


def _decodes(start: bytes, encoding: str) -> bool:
    try:
        codecs.getincrementaldecoder(encoding)().decode(start)
    except UnicodeError:
        return False
    return True


def _members(file: File, sizes: Mapping[str, int], reading: Reading) -> list[File]:
    """The only data file in an archive, or those that ``--layer`` names or matches."""
    check_archive(file.name, sizes)
    visible = (n for n in sizes if not n.endswith("/") and not is_hidden(PurePosixPath(n).parts))
    chosen = names = without_notes(visible)
    if len(names) != 1:
        pattern = reading.layer or ""
        chosen = [
            name
            for name in names
            if pattern in (name, PurePosixPath(name).stem) or fnmatch.fnmatch(name, pattern)
        ] or [choose_layer(file.name, "files", names, names, reading.layer, file.is_discreet)]

    def name_of(member: str) -> str:
        real = f"{real_name(file.name)}/{member}"
        return unnamed(f"a file in {file.name}", real) if file.is_discreet else real

    return [replace(file, name=name_of(n), member=n, size=sizes[n]) for n in chosen]


def _with_keys(table: Table, keys: Mapping[str, str | None]) -> Table:
    """Add the columns that a partitioned folder keeps in its paths."""
    own = set(map(folded, table.columns)) if keys else set()
    keys = {key: value for key, value in keys.items() if folded(key) not in own}
    if not keys or not table.columns:
        return table
    constants = dict(enumerate(keys.values(), len(table.columns)))

    def pieces(selection: Selection) -> list[Piece]:
        added = {role: constants[at] for role, at in selection.positions.items() if at in constants}
        stored = {role: at for role, at in selection.positions.items() if role not in added}
        found = table.pieces(replace(selection, positions=stored or {"": 0}))
        return [replace(piece, read=partial(_add, added, piece.read)) for piece in found]

    return replace(table, columns=(*table.columns, *keys), pieces=pieces)


def _add(constants: Mapping[str, Any], read: Callable[[], Iterator[Batch]]) -> Iterator[Batch]:
    for batch in read():
        zeros = from_numpy(np.zeros(len(next(iter(batch.values.values()))), np.int8))
        added = {role: spelled([value]).take(zeros) for role, value in constants.items()}
        yield replace(batch, values={**batch.values, **added})
