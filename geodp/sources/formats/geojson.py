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
    collection_crs,
    document_records,
    line_records,
)
from geodp.sources.names import folded
from geodp.sources.table import BATCH_ROWS, HEAD_ROWS, Batch, Fault, Piece, Selection, Table
from geodp.sources.values.cells import spelled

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

    def pieces(selection: Selection) -> list[Piece]:
        names = {role: columns[at] for role, at in selection.positions.items()}
        return [Piece(partial(_read, records, names, keys, lines), file.size // 32)]

    return Table(
        name=file.name,
        columns=columns,
        pieces=pieces,
        geometry=_GEOMETRY,
        crs=LONLAT if lines else _crs_name(collection_crs(file, reading.encoding)),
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


def _property(record: Any, name: str) -> Any:
    """One of a feature's properties, else one of the record's own members, such as its id."""
    if not isinstance(record, dict):
        return None
    properties = record.get("properties")
    if isinstance(properties, dict) and name in properties:
        return properties[name]
    value = _member(properties, name)
    return _member(record, name) if value is None else value


def _member(value: Any, name: str) -> Any:
    """The member at a dotted path. A key may itself have dots, and its case does not matter."""
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    wanted = folded(name)
    for key, member in value.items():
        if (own := folded(key)) == wanted:
            return member
        if wanted.startswith(f"{own}."):
            exact = name.startswith(f"{key}.")
            found = _member(member, name[len(key) + 1 :] if exact else wanted[len(own) + 1 :])
            if found is not None:
                return found
    return None


def _scalar(value: Any) -> Any:
    """A value with its number as it was written. A list or an object is no value."""
    if type(value) is Decimal:
        return format(value, "f")
    return None if isinstance(value, dict | list) else value


def _point(value: Any) -> Any:
    """A geometry as WKT, as much of it as :func:`points` needs, or else a pair of numbers."""
    if not isinstance(value, dict):
        return value
    match str(_scalar(value.get("type"))).strip().upper(), value.get("coordinates"):
        case "POINT" | "NONE", [x, y, *_] if type(x) in _NUMBERS and type(y) in _NUMBERS:
            return f"POINT ({x} {y})"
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
