"""GeoJSON, GeoJSON lines and plain JSON records as a table.

These formats have no schema, so the columns are those that the options name, and a record that
lacks one has a null. GDAL would infer each property's type from all the features, so that one odd
feature could turn every id into a float.
"""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from geodp.domain.crs import LONLAT
from geodp.domain.job.reading import Reading
from geodp.sources.files import File
from geodp.sources.formats.json_records import (
    NOT_JSON,
    collection_members,
    document_records,
    line_records,
)
from geodp.sources.names import folded
from geodp.sources.table import BATCH_ROWS, HEAD_ROWS, Batch, Fault, Page, Piece, Selection, Table
from geodp.sources.values.cells import spelled
from geodp.sources.values.members import member_at

_GEOMETRY = "geometry"
_NUMBERS = (str, int, Decimal)
_DEEPEST_PREVIEW = 8

Records = Iterator[tuple[int, Any]]
"""Each feature with its line, or with its number where the format has no lines."""


def open_geojson(file: File, reading: Reading, named: Mapping[str, str], lines: bool) -> Table:
    """Open a file whose columns are its geometry and whichever properties the user named."""
    records = partial(_records, file, reading, lines)
    columns = tuple(dict.fromkeys([_GEOMETRY, *named.values()]))
    keys = {folded(key): value for key, value in file.partition_keys.items()}

    about = {} if lines else collection_members(file, reading.encoding)

    def pieces(selection: Selection) -> list[Piece]:
        names = {role: columns[at] for role, at in selection.positions.items()}
        return [Piece(partial(_read, records, names, keys, lines), file.size // 32)]

    return Table(
        name=file.name,
        columns=columns,
        pieces=pieces,
        geometry=_GEOMETRY,
        crs=_crs_name(about.get("crs")),
        page=_page(about),
        listable=False,
        preview=partial(_preview, records),
    )


def _records(file: File, reading: Reading, lines: bool) -> Records:
    if lines:
        return line_records(file, reading.encoding)
    path = (reading.layer if file.member is None else None) or "features"
    return enumerate(document_records(file, reading.encoding, path.split(".")), 1)


def _crs_name(crs: Any) -> str:
    if crs is None:
        return LONLAT
    about = crs.get("properties") if isinstance(crs, dict) else None
    if not isinstance(about, dict):
        return str(crs)
    return f"EPSG:{about['code']}" if "code" in about else str(about.get("name"))


def _page(about: dict[str, Any]) -> Page:
    """What ArcGIS, OGC API and WFS say about the other pages of an answer."""
    links = about.get("links")
    has_link = isinstance(links, list) and any(member_at(link, "rel") == "next" for link in links)
    is_cut = _property(about, "exceededTransferLimit") is True
    returned, matched = (about.get(key) for key in ("numberReturned", "numberMatched"))
    counts = (returned, matched) if type(returned) is type(matched) is int else ()
    return Page(has_link or is_cut, *counts)


def _property(record: Any, name: str) -> Any:
    """One of a feature's properties, else one of the record's own members, such as its id."""
    if not isinstance(record, dict):
        return None
    properties = record.get("properties")
    if isinstance(properties, dict) and name in properties:
        return properties[name]
    value = member_at(properties, name)
    if value is None and (value := member_at(record, name)) is None and "|" in name:
        found = (_property(record, each) for each in name.split("|"))
        return next((each for each in found if each is not None), None)
    return value


def _scalar(value: Any) -> Any:
    """A value with its number as it was written. A list or an object is no value."""
    if type(value) is Decimal:
        return format(value, "f")
    return None if type(value) in (dict, list) else value


def _point(value: Any) -> Any:
    """A geometry as WKT, as much of it as :func:`points` needs, or else a pair of numbers."""
    if not isinstance(value, dict):
        return value
    kind = value.get("type")
    match (
        "POINT" if kind == "Point" else str(_scalar(kind)).strip().upper(),
        value.get("coordinates"),
    ):
        case "POINT" | "NONE", [x, y, *_] if type(x) in _NUMBERS and type(y) in _NUMBERS:
            return f"POINT ({x!s} {y!s})"
        case "MULTIPOINT", [[x, y, *_], *others] if type(x) in _NUMBERS and type(y) in _NUMBERS:
            return f"MULTIPOINT ({x} {y}{', ...' if others else ''})"
        case kind, _:
            return kind if "type" in value else None


def _getter(role: str, name: str, keys: Mapping[str, str | None]) -> Callable[[Any], Any]:
    """What reads one column from a record. A ``key=value`` folder fills in for a missing value."""
    if name == _GEOMETRY:
        return lambda record: _point(record.get(name, record)) if type(record) is dict else None
    convert, default = _point if role == "point" else _scalar, keys.get(folded(name))
    return lambda record: default if (value := _property(record, name)) is None else convert(value)


def _read(
    records: Callable[[], Records],
    names: Mapping[str, str],
    keys: Mapping[str, str | None],
    has_lines: bool,
) -> Iterator[Batch]:
    getters = [_getter(role, name, keys) for role, name in names.items()]
    rows = (
        (line, record is NOT_JSON, *[get(record) for get in getters]) for line, record in records()
    )
    while batch := list(islice(rows, BATCH_ROWS)):
        lines, broken, *columns = zip(*batch, strict=True)
        yield Batch(
            dict(zip(names, map(spelled, columns), strict=True)),
            np.where(broken, Fault.NOT_JSON, Fault.NONE),
            np.array(lines) if has_lines else None,
        )


def _preview(records: Callable[[], Records]) -> list[list[str]]:
    rows = [dict(_leaves(_attributes(record))) for _, record in islice(records(), HEAD_ROWS)]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([str(row.get(name) or "") for name in names] for row in rows)]


def _attributes(record: Any) -> dict[str, Any]:
    """A feature's id and properties, or a plain record's members."""
    if not isinstance(record, dict):
        return {}
    if _GEOMETRY not in record or not isinstance(properties := record.get("properties"), dict):
        return record
    return {"id": record["id"], **properties} if "id" in record else properties


def _leaves(members: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted path."""
    for key, value in members.items():
        if not isinstance(value, dict) or "coordinates" in value:
            yield prefix + key, _point(value)
        elif prefix.count(".") < _DEEPEST_PREVIEW:
            yield from _leaves(value, f"{prefix}{key}.")
