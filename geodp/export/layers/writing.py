"""A table of geometries as a file, in any common vector format or as CSV.

Rows come as a series of frames with the same columns, and only one is held at a time.
"""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, Any

import geopandas
import pandas
import pyarrow
import pyarrow.csv
import pyarrow.parquet
import shapely
from pyarrow import compute

from geodp.export.destination import safe_output
from geodp.export.layers.attributes import attributes, is_too_wide, unused
from geodp.export.layers.ogr import ogr_table, write_ogr
from geodp.export.layers.spool import Spool
from geodp.export.layers.style import Style
from geodp.export.metadata import with_slices
from geodp.export.options import check_layer_format

BATCH_ROWS = 1 << 15
"""About how many rows to make at a time."""

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_layer(
    frame: geopandas.GeoDataFrame,
    path: str | os.PathLike[str],
    overwrite: bool = False,
    metadata: Mapping[str, str] | None = None,
    style: Style | None = None,
) -> None:
    """Write a frame in the format that the path's ending names, whole or not at all.

    GeoJSON is always in longitude and latitude. CSV holds the attributes only.

    Parameters
    ----------
    metadata
        Kept where the format has room: see :func:`geodp.export.metadata.file_metadata`.
    """
    check_layer_format(path)
    with safe_output(path, overwrite) as draft:
        write_draft(in_batches(frame, draft.suffix.lower()), draft, metadata or {}, lambda: style)


def in_batches(frame: geopandas.GeoDataFrame, ending: str) -> Iterator[geopandas.GeoDataFrame]:
    """Parts of a frame, in each of which a column comes out as the same type."""
    columns = dict(frame.items())
    frame = frame.astype({name: "string" for name in columns if is_too_wide(columns[name], ending)})
    objects = (column for column in columns.values() if column.dtype == object)
    # The type of other objects is told from their values, so they must be seen together.
    is_text = all(pandas.api.types.infer_dtype(each, skipna=False) == "string" for each in objects)
    rows = BATCH_ROWS if is_text else len(frame) + 1
    return (frame.iloc[start : start + rows] for start in range(0, len(frame) or 1, rows))


def write_draft(
    frames: Iterable[geopandas.GeoDataFrame],
    path: Path,
    metadata: Mapping[str, str],
    style: Callable[[], Style | None],
) -> None:
    """Write one frame or more straight to a path.

    Only a GeoPackage holds a style, which is asked for after the last frame.
    """
    ending = path.suffix.lower()
    if ending in (".csv", ".shp"):
        frames = (with_slices(frame, metadata) for frame in frames)
    if ending == ".csv":
        write_plain(frames, path, ending, metadata)
        return
    with tempfile.TemporaryFile(dir=path.parent) as file:
        layer, is_parquet = Spool(file), ending.endswith("parquet")
        for frame in frames:
            table = _geoparquet_table(frame) if is_parquet else ogr_table(frame, ending)
            layer.add(table, frame.geometry)
        if is_parquet:
            _geoparquet(layer, path, metadata)
        else:
            write_ogr(layer, path, metadata, style() if ending == ".gpkg" else None)


def write_plain(
    frames: Iterable[pandas.DataFrame],
    file: Path | IO[bytes],
    ending: str,
    metadata: Mapping[str, str],
) -> None:
    """Write one frame or more, without any geometry, as ``.csv`` or ``.parquet``."""
    if ending == ".csv":
        tables, writer_of = (_csv_table(frame) for frame in frames), pyarrow.csv.CSVWriter
    else:
        tables = (pyarrow.table(attributes(f, nested=True), metadata=metadata) for f in frames)
        writer_of = pyarrow.parquet.ParquetWriter
    first = next(tables)
    with writer_of(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _csv_table(frame: pandas.DataFrame) -> pyarrow.Table:
    columns = attributes(frame)
    names = _inert(pyarrow.array(list(columns))).to_pylist()
    return pyarrow.table(list(map(_inert, columns.values())), names)


def _inert(column: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pyarrow.types.is_primitive(column.type):
        return column
    text = column
    if column.type not in (pyarrow.string(), pyarrow.large_string()):
        text = pyarrow.array([v if v is None else str(v) for v in column.to_pylist()], "string")
    marked = compute.replace_substring_regex(text, _FORMULA, r"'\1")
    return compute.if_else(compute.match_substring_regex(text, _NUMBER), text, marked)


def _geoparquet_table(frame: geopandas.GeoDataFrame) -> pyarrow.Table:
    """The last column has each row's bounds, so readers can skip groups that miss their window."""
    geometries, box = frame.geometry.to_numpy(), unused("bbox", list(map(str, frame.columns)))
    missing = pyarrow.array(shapely.is_missing(geometries))
    bounds = pyarrow.StructArray.from_arrays(shapely.bounds(geometries).T, _SIDES, mask=missing)
    wkb = pyarrow.array(shapely.to_wkb(geometries, output_dimension=2), pyarrow.binary())
    shapes = {str(frame.geometry.name): wkb, box: bounds}
    return pyarrow.table(attributes(frame, nested=True) | shapes)


def _geoparquet(layer: Spool, path: Path, metadata: Mapping[str, str]) -> None:
    column = {
        "covering": {"bbox": {side: [layer.schema.names[-1], side] for side in _SIDES}},
        "encoding": "WKB",
        "geometry_types": sorted(layer.kinds),
        "crs": layer.crs and layer.crs.to_json_dict(),
    }
    name = layer.geometry
    geo = {"version": "1.1.0", "primary_column": name, "columns": {name: column}}
    schema = layer.schema.with_metadata({"geo": json.dumps(geo), **metadata})
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for batch in layer.batches():
            writer.write_batch(batch)
