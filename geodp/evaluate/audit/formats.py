"""The audit's rows, written in each format that geodp reads.

Rows are dealt into two files, so that people span both.
"""

import csv
import io
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

import pyarrow as pa
import pyarrow.parquet as pq
import shapely


class Row(NamedTuple):
    """One row. ``lon`` is None where there is no geometry.

    ``form`` is ``short`` for a row that lacks its note, ``long`` for one with a further value
    after it, ``line`` for one whose geometry is no point, and ``deleted`` for one that is left
    in a table's stale files only. Only the audit of tables writes ``value`` and a trip's ``end``.
    """

    person: Any
    lon: float | None
    lat: float | None
    time: str = "2024-03-01 12:00:00"
    people: str = "1"
    kind: str | None = "a"
    form: str = ""
    value: str = "5"
    end: tuple[float, float] | None = None


Rows = Sequence[Row]

# The id follows a note, and the last column is blank, so a shifted row can pass for a whole one.
_COLUMNS = ("lon", "lat", "note", "person", "time", "people", "kind", "remark")
_ATTRIBUTES = ("person", "time", "people", "kind")
_GPX_NAMES = {"time": "time", "person": "name", "people": "desc", "kind": "type"}


@dataclass(frozen=True)
class Format:
    """A way to hand rows to a build.

    Attributes
    ----------
    write
        Takes an empty folder and rows, and returns the build's input.
    holds
        What it can express besides text values and missing points: the forms of ``Row``,
        ``objects`` as values, or ``typed`` ids that are bytes or decimals.
    names, options
        Its names for the columns, where they differ, and the options needed to read it.
    """

    write: Callable[[Path, Rows], Any]
    holds: tuple[str, ...] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)


def _record(row: Row, number: int) -> dict[str, Any]:
    """The row's values in the order of the columns."""
    values = row._asdict() | {"note": "tall"}
    columns = list(_COLUMNS)
    if row.form == "short":
        columns.remove("note")
    if row.form == "long":
        columns.insert(columns.index("note") + 1, "house")
        values["house"] = 100_000 + number
    return {column: values.get(column) for column in columns}


def _csv(path: Path, rows: Rows, header: bool = True) -> None:
    text = io.StringIO()
    lines = [_record(row, number).values() for number, row in enumerate(rows)]
    csv.writer(text).writerows([_COLUMNS, *lines] if header else lines)
    path.write_bytes(text.getvalue().encode())


def _xlsx(path: Path, rows: Rows) -> None:
    """Cells keep their columns, so rows differ in length at the end only."""
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(_COLUMNS)
    for row in rows:
        cells = list(_record(row._replace(form=""), 0).values())
        sheet.append({"short": cells[:4], "long": [*cells, "more"]}.get(row.form, cells))
    workbook.save(path)


def _feature(row: Row, number: int) -> dict[str, Any]:
    properties = _record(row, number)
    place = [properties.pop("lon"), properties.pop("lat")]
    geometry: Any = None if row.lon is None else {"type": "Point", "coordinates": place}
    if row.form == "line":
        geometry = {"type": "LineString", "coordinates": [place, place]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _geojson(path: Path, rows: Rows) -> None:
    features = [_feature(row, number) for number, row in enumerate(rows)]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _geojson_lines(path: Path, rows: Rows) -> None:
    path.write_text("".join(f"{json.dumps(_feature(row, n))}\n" for n, row in enumerate(rows)))


def _gpx(path: Path, rows: Rows) -> None:
    root = Element("gpx", version="1.1", xmlns="http://www.topografix.com/GPX/1/1")
    for row in rows:
        place = {} if row.lon is None else {"lon": str(row.lon), "lat": str(row.lat)}
        point = SubElement(root, "wpt", place)
        for column, tag in _GPX_NAMES.items():
            if (value := getattr(row, column)) is not None:
                SubElement(point, tag).text = value
    ElementTree(root).write(path)


def _table(rows: Rows, id_type: pa.DataType | None = None) -> pa.Table:
    types = dict.fromkeys(("lon", "lat"), pa.float64()) | dict.fromkeys(_ATTRIBUTES, pa.string())
    schema = pa.schema(types | {"person": id_type or pa.string()})
    return pa.Table.from_pylist([row._asdict() for row in rows], schema)


def _layer(path: Path, rows: Rows, **options: str) -> None:
    import pyogrio

    points = [None if row.lon is None else shapely.Point(row.lon, row.lat).wkb for row in rows]
    table = _table(rows).select(_ATTRIBUTES).append_column("wkb", pa.array(points, pa.binary()))
    about = {"geometry_name": "wkb", "geometry_type": "Point", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, path, **about, layer_options=options)


def _two_files(write: Callable[[Path, Rows], None], ending: str, folder: Path, rows: Rows) -> Path:
    for start, name in enumerate(("even", "odd")):
        write(folder / f"{name}{ending}", rows[start::2])
    return folder


def _file_each(write: Callable[[Path, Rows], None], ending: str, folder: Path, rows: Rows) -> Path:
    """A file for each person, named after them, and one of no bytes."""
    people = defaultdict(list)
    for row in rows:
        people[row.person if str(row.person).isdigit() else "visitor"].append(row)
    for person, own in people.items():
        write(folder / f"{person}{ending}", own)
    (folder / f"nobody{ending}").touch()
    return folder


def _parquet(folder: Path, rows: Rows) -> Path:
    """A column has one type, so ids that are not text get a file of their own."""
    typed = [row for row in rows if not isinstance(row.person, str | None)]
    if typed:
        person = typed[0].person
        id_type = pa.binary(len(person)) if isinstance(person, bytes) else pa.decimal128(20, 9)
        pq.write_table(_table(typed, id_type), folder / "typed.parquet")
    rest = [row for row in rows if isinstance(row.person, str | None)]
    return _two_files(lambda path, own: pq.write_table(_table(own), path), ".parquet", folder, rest)


def _frame(folder: Path, rows: Rows) -> Any:
    import pandas as pd

    frame = pd.DataFrame(list(rows), columns=Row._fields, dtype=object)
    return frame.astype({"lon": float, "lat": float})


def _dask_frame(folder: Path, rows: Rows) -> Any:
    import dask.dataframe as dd

    return dd.from_pandas(_table(rows).to_pandas(), npartitions=2)


def _live_and_stale(live: Path, stale: Path, rows: Rows) -> None:
    for path, own in ((stale, rows), (live, [row for row in rows if row.form != "deleted"])):
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(_table(own), path)


def _spark(folder: Path, rows: Rows) -> str:
    """A task's abandoned attempt, beside the finished file."""
    _live_and_stale(folder / "part-0.parquet", folder / "_temporary/0/part-0.parquet", rows)
    return f"{folder}/**/*.parquet"


def _delta(reached_by: str, folder: Path, rows: Rows) -> str:
    """A Delta table whose second version rewrites its one file, without the deleted rows."""
    table, old, new = folder / "table", "city=a/old.parquet", "city=a/new.parquet"
    _live_and_stale(table / new, table / old, rows)
    types = dict.fromkeys(("lon", "lat"), "double") | dict.fromkeys(
        (*_ATTRIBUTES, "city"), "string"
    )
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in types.items()]
    about = {
        "id": "00000000-0000-0000-0000-000000000000",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": fields}),
        "partitionColumns": ["city"],
        "configuration": {},
    }

    def file(path: str) -> dict[str, Any]:
        facts = {"partitionValues": {"city": "a"}, "modificationTime": 0, "dataChange": True}
        return facts | {"path": path, "size": (table / path).stat().st_size}

    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    versions: list[list[dict[str, Any]]] = [
        [{"protocol": protocol}, {"metaData": about}, {"add": file(old)}],
        [{"remove": {"path": old, "dataChange": True}}, {"add": file(new)}],
    ]
    (table / "_delta_log").mkdir()
    for number, actions in enumerate(versions):
        lines = "".join(f"{json.dumps(action)}\n" for action in actions)
        (table / "_delta_log" / f"{number:020}.json").write_text(lines)
    return str(folder / reached_by)


_RAGGED = ("short", "long")
_JSON = (*_RAGGED, "line", "objects")
_NUMBERS = {column: str(number) for number, column in enumerate(_COLUMNS, 1)}
_DELTA_PATHS = {
    "delta": "table",
    "delta-parent": "",
    "delta-partition": "table/city=a",
    "delta-glob": "table/*/*.parquet",
}

FORMATS: dict[str, Format] = {
    "csv": Format(partial(_two_files, _csv, ".csv"), _RAGGED),
    "csv-no-header": Format(
        partial(_two_files, partial(_csv, header=False), ".csv"),
        _RAGGED,
        _NUMBERS,
        {"x": _NUMBERS["lon"], "y": _NUMBERS["lat"], "fields": len(_COLUMNS), "separator": ","},
    ),
    "csv-per-person": Format(partial(_file_each, _csv, ".csv"), _RAGGED),
    "xlsx": Format(partial(_two_files, _xlsx, ".xlsx"), _RAGGED),
    "parquet": Format(_parquet, ("typed",)),
    "geojson": Format(partial(_two_files, _geojson, ".geojson"), _JSON),
    "geojson-lines": Format(partial(_two_files, _geojson_lines, ".geojsonl"), _JSON),
    "geojson-per-person": Format(partial(_file_each, _geojson, ".geojson"), _JSON),
    "geopackage": Format(partial(_two_files, partial(_layer, SPATIAL_INDEX="NO"), ".gpkg")),
    "shapefile": Format(partial(_two_files, _layer, ".shp")),
    "flatgeobuf": Format(partial(_two_files, partial(_layer, SPATIAL_INDEX="NO"), ".fgb")),
    "gpx": Format(partial(_two_files, _gpx, ".gpx"), names=_GPX_NAMES),
    "pandas": Format(_frame, ("objects", "typed")),
    "dask": Format(_dask_frame),
    "spark-glob": Format(_spark, ("deleted",)),
} | {name: Format(partial(_delta, path), ("deleted",)) for name, path in _DELTA_PATHS.items()}
