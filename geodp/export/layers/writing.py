"""A table of geometries as a file, in any common vector format or as CSV."""

import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import geopandas
import pandas
import pyarrow
import pyarrow.csv
import pyarrow.parquet
import pyogrio
import shapely
from pyarrow import compute
from pyogrio.errors import DataLayerError, DataSourceError

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.export.destination import safe_output
from geodp.export.layers.style import Style, style_table
from geodp.export.metadata import slice_lines, with_slices
from geodp.export.options import LAYER, check_layer_format

_NO_DATE = "1970-01-01"
"""Stands where a format demands the time of writing, so that equal exports are equal files."""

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
        write_draft(frame, draft, metadata or {}, style)


def write_draft(
    frame: geopandas.GeoDataFrame,
    path: Path,
    metadata: Mapping[str, str],
    style: Style | None = None,
) -> None:
    """Write a frame straight to a path. Only a GeoPackage holds a style."""
    ending = path.suffix.lower()
    if ending in (".csv", ".shp"):
        frame = with_slices(frame, metadata)
    if ending == ".csv":
        _csv(frame, path)
    elif ending.endswith("parquet"):
        _geoparquet(frame, path, metadata)
    else:
        _ogr(frame, path, metadata, style)


def write_plain(
    frame: pandas.DataFrame, file: Path | IO[bytes], ending: str, metadata: Mapping[str, str]
) -> None:
    """Write a frame that has no geometry, as ``.csv`` or ``.parquet``."""
    if ending == ".csv":
        _csv(frame, file)
    else:
        table = pyarrow.table(_attributes(frame, nested=True), metadata=dict(metadata))
        pyarrow.parquet.write_table(table, file)


def plain_columns(frame: pandas.DataFrame) -> dict[str, list[Any]]:
    """The attributes as JSON and tiles hold them: None, truth values, finite numbers and text."""
    columns = {}
    for name, array in _attributes(frame).items():
        if pyarrow.types.is_floating(array.type):
            array = compute.if_else(compute.is_finite(array), array, None)
        columns[name] = [
            value if isinstance(value, int | float | None) else str(value)
            for value in array.to_pylist()
        ]
    return columns


def plain_records(frame: pandas.DataFrame) -> list[dict[str, Any]]:
    """The same by row."""
    columns = plain_columns(frame)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _attributes(frame: pandas.DataFrame, nested: bool = False) -> dict[str, pyarrow.Array]:
    """The other columns. Mixed values become text, as do lists and records unless ``nested``."""
    columns = {}
    geometry = [frame.geometry.name] if isinstance(frame, geopandas.GeoDataFrame) else []
    for name in frame.columns.drop(geometry):
        array = _typed(frame[name], nested)
        if array is None:
            texts = frame[name].astype(object).map(_as_text, na_action="ignore")
            array = pyarrow.array(texts.astype(object), pyarrow.string(), from_pandas=True)
        columns[str(name)] = array
    return columns


def _typed(column: pandas.Series, nested: bool) -> pyarrow.Array | None:
    """A column under a type that the format can hold exactly, if there is one."""
    try:
        array = pyarrow.array(column, from_pandas=True)
        if nested:  # Parquet has no records without members.
            return None if "struct<>" in str(array.type) else array
        if array.type == pyarrow.uint64():
            return array.cast(pyarrow.int64())
    except (pyarrow.ArrowException, TypeError, OverflowError):
        return None
    is_plain = not (pyarrow.types.is_nested(array.type) or pyarrow.types.is_null(array.type))
    return array if is_plain and not pyarrow.types.is_decimal(array.type) else None


def _as_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _csv(frame: pandas.DataFrame, path: Path | IO[bytes]) -> None:
    columns = _attributes(frame)
    names = _inert(pyarrow.array(list(columns))).to_pylist()
    pyarrow.csv.write_csv(pyarrow.table(list(map(_inert, columns.values())), names), path)


def _inert(column: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if pyarrow.types.is_primitive(column.type):
        return column
    text = column
    if column.type not in (pyarrow.string(), pyarrow.large_string()):
        text = pyarrow.array([v if v is None else str(v) for v in column.to_pylist()], "string")
    marked = compute.replace_substring_regex(text, _FORMULA, r"'\1")
    return compute.if_else(compute.match_substring_regex(text, _NUMBER), text, marked)


def _geoparquet(frame: geopandas.GeoDataFrame, path: Path, metadata: Mapping[str, str]) -> None:
    geometries, name = frame.geometry.to_numpy(), str(frame.geometry.name)
    # Each row's bounds let readers skip the row groups that miss their window.
    box, sides = _unused("bbox", list(map(str, frame.columns))), ("xmin", "ymin", "xmax", "ymax")
    missing = pyarrow.array(shapely.is_missing(geometries))
    bounds = pyarrow.StructArray.from_arrays(shapely.bounds(geometries).T, sides, mask=missing)
    column = {
        "covering": {"bbox": {side: [box, side] for side in sides}},
        "encoding": "WKB",
        "geometry_types": sorted(set(frame.geom_type.dropna())),
        "crs": frame.crs and frame.crs.to_json_dict(),
    }
    geo = {"version": "1.1.0", "primary_column": name, "columns": {name: column}}
    wkb = pyarrow.array(shapely.to_wkb(geometries, output_dimension=2), pyarrow.binary())
    facts = {"geo": json.dumps(geo), **metadata}
    table = pyarrow.table(
        _attributes(frame, nested=True) | {name: wkb, box: bounds}, metadata=facts
    )
    pyarrow.parquet.write_table(table, path, use_dictionary=False)


def _ogr(
    frame: geopandas.GeoDataFrame, path: Path, metadata: Mapping[str, str], style: Style | None
) -> None:
    frame = frame.rename(columns=str)
    kinds = frame.dtypes.map(lambda dtype: dtype.name.lower())
    loose = frame.loc[:, kinds.isin(["object", "geometry", "uint64"])]
    for name, array in _attributes(loose).items():
        frame[name] = pandas.arrays.ArrowExtensionArray(array)
    if path.suffix.lower() == ".shp":  # Readers take a wider field of numbers for floats.
        for name, column in frame.items():
            if (
                column.dtype.kind == "i"
                and not column.dropna().between(1 - 10**17, 10**18 - 1).all()
            ):
                frame[name] = column.astype("string")
    # GDAL takes names that differ only in case for one column.
    names: list[str] = []
    for name in frame.columns:
        names.append(_unused(str(name), names))
    frame = frame.rename(columns=dict(zip(frame.columns, names, strict=True)))
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": f"{_NO_DATE}T00:00:00.000Z"})
    try:
        with _plainly_named(path) as plain, warnings.catch_warnings(action="ignore"):
            settings = _settings(frame, plain.suffix, metadata)
            pyogrio.write_dataframe(frame, plain, LAYER, use_arrow=True, **settings)
            if style and plain.suffix == ".gpkg":
                pyogrio.write_dataframe(style_table(LAYER, style), plain, "layer_styles", "GPKG")
    except (DataSourceError, DataLayerError) as error:
        reason = str(error).replace(str(plain), path.name)
        raise GeodpError(f"Could not write {path.name}: {reason} Try .parquet.") from None
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": None})


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """A stand-in for a path that pyogrio might take for a URL, and so write somewhere else."""
    beside = None if set("!;?") & set(str(path.parent.absolute())) else path.parent.absolute()
    with tempfile.TemporaryDirectory(dir=beside) as folder:
        plain = Path(folder, LAYER + path.suffix.lower())
        yield plain
        for file in plain.parent.iterdir():
            shutil.move(file, path if file == plain else path.with_suffix(file.suffix))


def _settings(
    frame: geopandas.GeoDataFrame, ending: str, metadata: Mapping[str, str]
) -> dict[str, Any]:
    lines = [metadata.get("description", ""), *slice_lines(metadata) * (ending != ".gpkg")]
    options: dict[str, Any] = {"DESCRIPTION": "\n".join(lines)}
    if ending == ".gpkg":
        # A layer's own "fid" or "geom" attribute must not be taken for the file's.
        names = list(frame.columns)
        options |= {"FID": _unused("fid", names), "GEOMETRY_NAME": _unused("geom", names)}
        return {"driver": "GPKG", "layer_options": options, "layer_metadata": dict(metadata)}
    if ending == ".fgb":
        options["SPATIAL_INDEX"] = not (frame.geometry.isna() | frame.geometry.is_empty).any()
        return {"driver": "FlatGeobuf", "layer_options": options}
    if ending == ".shp":
        return {"driver": "ESRI Shapefile", "layer_options": {"DBF_DATE_LAST_UPDATE": _NO_DATE}}
    # Under the RFC, GDAL reprojects, turns the rings and cuts at the antimeridian. It would also
    # take a shape nearly as wide as the world for a narrow one that lies across that line.
    may_cross = frame.crs not in (LONLAT, None) or (abs(frame.total_bounds[::2]) > 180).any()
    options |= {"RFC7946": True, "WRAPDATELINE": bool(may_cross), "COORDINATE_PRECISION": 9}
    return {"driver": "GeoJSON", "layer_options": options}


def _unused(name: str, taken: list[str]) -> str:
    while name.lower() in map(str.lower, taken):
        name += "_"
    return name
