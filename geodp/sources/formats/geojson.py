"""GeoJSON and GeoJSON lines, streamed feature by feature.

GDAL infers each property's type from all the features, so that one odd feature can turn every id
into a float. Here numbers stay as they were written.
"""

import codecs
import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.files import File
from geodp.sources.formats.text import Text
from geodp.sources.layout import OPTIONS, NoCoordinatesError
from geodp.sources.names import folded
from geodp.sources.table import BATCH_ROWS, HEAD_ROWS, Batch, Fault, Piece, Selection, Table
from geodp.sources.values.cells import spelled

BLOCK_BYTES = 1 << 20
_GEOMETRY = "geometry"
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
_SPACE = re.compile(r"[\s\x1e\ufeff]*")
_NOT_JSON = object()

Records = Iterator[tuple[int, Any]]
"""Each feature with its line, or with its number where the format has no lines."""


def open_geojson(file: File, reading: Reading, named: Mapping[str, str], lines: bool) -> Table:
    """Open a file whose columns are its geometry and whichever properties the user named."""
    text = Text.of(file, reading.encoding)
    records = partial(_lines if lines else _features, text)
    columns = tuple(dict.fromkeys([_GEOMETRY, *named.values()]))

    def pieces(selection: Selection) -> list[Piece]:
        names = {role: columns[at] for role, at in selection.positions.items()}
        return [Piece(partial(_read, file.name, records, names, lines), file.size // 32)]

    return Table(
        name=file.name,
        columns=columns,
        pieces=pieces,
        geometry=_GEOMETRY,
        crs=LONLAT if lines else _declared_crs(text),
        listable=False,
        preview=partial(_preview, records),
    )


class _Scanner:
    """JSON values, taken one at a time from a text of any length."""

    def __init__(self, text: Text, read: Callable[[int], bytes]) -> None:
        self._text, self._read = text, read
        self._decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
        self._buffer, self._at = "", 0

    def _extend(self) -> bool:
        rest = self._buffer[self._at :]
        self._text.check_length(len(rest), "Check that it is valid JSON.")
        more = self._read(max(BLOCK_BYTES, len(rest)))
        self._buffer, self._at = rest + self._decode(more), 0
        return bool(more)

    def peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._buffer) or not self._extend():
                return self._buffer[self._at : self._at + 1]

    def skip(self, mark: str) -> bool:
        found = self.peek() == mark
        self._at += found
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except (ValueError, RecursionError):
                if not self._extend():
                    raise self.invalid() from None
                continue
            # A number that ends with the buffer, or in "1." or "1e+", may go on.
            length = end - self._at
            if end + 2 < len(self._buffer) or not self._extend():
                self._at += length
                return value

    def items(self, closing: str) -> Iterator[None]:
        """Stop before each item of the array or object that has just been opened."""
        while not self.skip(closing):
            yield
            if not self.skip(",") and self.peek() != closing:
                raise self.invalid()

    def invalid(self) -> GeodpError:
        return GeodpError(
            f"{self._text.file.name} is not valid JSON. It may be cut short. Export it again."
        )


def _members(text: Text) -> Iterator[tuple[str, Any]]:
    """Each feature, and the ``crs`` of each collection, in the order in which they stand."""
    with text.open() as read:
        scanner = _Scanner(text, read)
        while scanner.peek():
            if scanner.skip("["):
                yield from (("feature", scanner.value()) for _ in scanner.items("]"))
            elif scanner.skip("{"):
                yield from _object_members(scanner)
            else:
                raise scanner.invalid()


def _object_members(scanner: _Scanner) -> Iterator[tuple[str, Any]]:
    members: dict[str, Any] = {}
    is_collection = False
    for _ in scanner.items("}"):
        key = scanner.value()
        if not isinstance(key, str) or not scanner.skip(":"):
            raise scanner.invalid()
        if key == "features" and scanner.skip("["):
            is_collection = True
            if "crs" in members:
                yield "crs", members.pop("crs")
            yield from (("feature", scanner.value()) for _ in scanner.items("]"))
        else:
            members[key] = scanner.value()
    yield ("crs", members.get("crs")) if is_collection else ("feature", members)


def _features(text: Text) -> Records:
    return enumerate((value for kind, value in _members(text) if kind == "feature"), 1)


def _lines(text: Text) -> Records:
    rest, number = b"", 0
    with text.open() as read:
        while (more := read(max(BLOCK_BYTES, len(rest)))) or rest:
            *lines, rest = (rest + (more or b"\n")).split(b"\n")
            text.check_length(len(rest), "Check that it has one feature on each line.")
            for line in lines:
                number += 1
                if content := line.decode(errors="surrogateescape").strip("\x1e\ufeff \t\r,"):
                    yield number, _decoded(content)


def _decoded(line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return _NOT_JSON


def _declared_crs(text: Text) -> str:
    """The collection's ``crs`` member, which may stand before its features or after them."""
    members = _members(text)
    kind, crs = next(members, ("crs", None))
    if kind != "crs":
        later = (value for kind, value in members if kind == "crs")
        crs = next(later, None) if _mentions_crs(text) else None
    if crs is None:
        return LONLAT
    about = crs.get("properties") if isinstance(crs, dict) else None
    if not isinstance(about, dict):
        return str(crs)
    return f"EPSG:{about['code']}" if "code" in about else str(about.get("name"))


def _mentions_crs(text: Text) -> bool:
    """A search of the bytes, which spares most files a second parse."""
    block = b""
    with text.open() as read:
        while more := read(BLOCK_BYTES):
            block = block[-4:] + more
            if b'"crs"' in block:
                return True
    return False


def _properties(record: Any) -> dict[str, Any]:
    """A feature's properties and id, or a plain record's members."""
    if not isinstance(record, dict):
        return {}
    properties = record.get("properties")
    if not isinstance(properties, dict):
        return record
    return {"id": record["id"], **properties} if "id" in record else properties


def _value(record: Any, name: str) -> Any:
    properties = _properties(record)
    if name in properties:
        return properties[name]
    wanted = folded(name)
    return next((value for key, value in properties.items() if folded(key) == wanted), None)


def _as_wkt(record: Any) -> str | None:
    """A feature's geometry, as much of it as :func:`points` needs."""
    geometry = record.get(_GEOMETRY, record) if isinstance(record, dict) else None
    if not isinstance(geometry, dict):
        return geometry if isinstance(geometry, str) else None
    match str(geometry.get("type")).strip().upper(), geometry.get("coordinates"):
        case "POINT", [str(x), str(y), *_]:
            return f"POINT ({x} {y})"
        case "MULTIPOINT", [[str(x), str(y), *_], *others]:
            return f"MULTIPOINT ({x} {y}{', ...' if others else ''})"
        case kind, _:
            return kind if "type" in geometry else None


def _read(
    file: str, records: Callable[[], Records], names: dict[str, str], has_lines: bool
) -> Iterator[Batch]:
    rows = (
        (
            line,
            Fault.NOT_JSON if record is _NOT_JSON else Fault.NONE,
            *(_as_wkt(record) if n == _GEOMETRY else _value(record, n) for n in names.values()),
        )
        for line, record in records()
    )
    unseen: set[str] | None = None
    while batch := list(islice(rows, BATCH_ROWS)):
        lines, faults, *columns = zip(*batch, strict=True)
        values = dict(zip(names, map(spelled, columns), strict=True))
        empty = {names[r] for r in OPTIONS if r in values and values[r].null_count == len(batch)}
        unseen = empty if unseen is None else unseen & empty
        yield Batch(values, np.array(faults), np.array(lines) if has_lines else None)
    if unseen and _GEOMETRY in unseen:
        raise NoCoordinatesError(
            f"{file} has no GeoJSON geometries. If its records have coordinates, name them with "
            "--x and --y."
        )
    if unseen:
        raise GeodpError(f"{file} has no property {min(unseen)!r}. `geodp inspect` lists them.")


def _preview(records: Callable[[], Records]) -> list[list[str]]:
    rows = [_properties(record) for _, record in islice(records(), HEAD_ROWS)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([str(row.get(name) or "") for name in names] for row in rows)]
