"""Public layers of zones or regions, with their ids and attributes exactly as they were saved.

Whatever a format keeps apart from the attributes becomes a column too: a GeoJSON feature's ``id``,
a GeoPackage's ``fid``, and the index in a Parquet file.
"""

import json
import os
import re
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import geopandas
import pandas
import pyarrow as pa
import shapely

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.geometry import geojson
from geodp.geometry.gdal_paths import gdal_path
from geodp.geometry.skimming import PARQUET
from geodp.location import local_copy

_IN_ARCHIVES = (".shp", ".gpkg", ".fgb", ".geojson", ".gdb", ".kml", ".gml", ".tab", *PARQUET)
_OPEN_OPTIONS = {".shp": {"ADJUST_TYPE": "YES"}}  # Or ids of 19 digits would be read as floats.
_UNREADABLE = (OSError, RuntimeError, ValueError, zipfile.BadZipFile, shapely.errors.ShapelyError)
_SMALL_BYTES = 1 << 22

Screen = Callable[[Path], None]


def read_layer(
    source: Any, layer: str | None = None, screen: Screen | None = None
) -> geopandas.GeoDataFrame:
    """The features of a vector file, a frame, GeoJSON as a mapping, or geometries.

    ``screen`` is shown a large file before it is read, and may refuse it.

    Examples
    --------
    >>> point = {"type": "Point", "coordinates": [2, 48]}
    >>> read_layer({"type": "Feature", "id": 2**60 + 1, "geometry": point})["id"].tolist()
    [1152921504606846977]
    """
    if isinstance(source, geopandas.GeoDataFrame):
        return source
    if isinstance(source, str | os.PathLike):
        with local_copy(source) as path:
            return _read_path(path, layer, screen)
    try:
        if isinstance(source, dict):
            return _from_geojson([source], LONLAT, "the GeoJSON")
        return geopandas.GeoDataFrame(geometry=geopandas.GeoSeries(source))
    except GeodpError:
        raise
    except geojson.NOT_GEOJSON:
        raise GeodpError(
            "Regions must be a vector file, a GeoDataFrame, GeoJSON or shapely polygons, not "
            f"{source!r:.80}."
        ) from None


def _read_path(path: Path, layer: str | None, screen: Screen | None) -> geopandas.GeoDataFrame:
    if not path.exists():
        raise GeodpError(f"There is no file {path}. Check the path.")
    try:
        read = _read_archive if path.suffix.lower() == ".zip" else _read_file
        return read(path, str(path), layer, screen)
    except GeodpError:
        raise
    except (*_UNREADABLE, *geojson.NOT_GEOJSON):
        raise _no_geometries(str(path)) from None


def _no_geometries(name: str) -> GeodpError:
    return GeodpError(
        f"No geometries can be read from {name}. Use GeoJSON, GeoPackage, Shapefile, FlatGeobuf, "
        "GeoParquet, or CSV with a column of WKT."
    )


def _chosen(name: str, layers: Sequence[str], asked: str | None) -> str:
    if not layers:
        raise _no_geometries(name)
    if asked in layers or (asked is None and len(layers) == 1):
        return asked or layers[0]
    raise GeodpError(
        f"{name} has the layers {', '.join(map(repr, layers))}. Save one in a file of its own "
        "or, for a query, name it with --layer."
    )


def _read_archive(
    path: Path, name: str, layer: str | None, screen: Screen | None
) -> geopandas.GeoDataFrame:
    """The layer in a zip archive, at any depth."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as archive:
        archive.extractall(folder)
        files = [file for file in sorted(Path(folder).rglob("*")) if file.name[0] != "."]
        found = [file for file in files if file.suffix.lower() in _IN_ARCHIVES]
        found = found or [file for file in files if file.suffix.lower() in (".json", ".csv")]
        if len(found) == 1:
            return _read_file(found[0], name, layer, screen)
        names = [file.stem for file in found]
        if len(set(names)) < len(names):
            names = [file.relative_to(folder).as_posix() for file in found]
        return _read_file(found[names.index(_chosen(name, names, layer))], name, None, screen)


def _read_file(
    path: Path, name: str, layer: str | None, screen: Screen | None
) -> geopandas.GeoDataFrame:
    suffix = path.suffix.lower()
    if screen and (path.is_dir() or path.stat().st_size > _SMALL_BYTES):
        screen(path)
    if suffix in PARQUET:
        return _read_parquet(path, name)
    if suffix == ".csv":
        _refuse_nul(path, name)
    if suffix in geojson.SUFFIXES and layer is None:
        # GDAL would parse the whole file twice, only to name its driver and its CRS.
        with suppress(UnicodeError, json.JSONDecodeError):
            if geojson.is_standard_collection(values := list(geojson.json_values(path))):
                return _from_geojson(values, LONLAT, name)
            del values
    return _read_with_gdal(path, name, layer)


def _refuse_nul(path: Path, name: str) -> None:
    """GDAL ends a line at a NUL byte, and would silently lose the values after it."""
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if b"\0" in line:
                raise GeodpError(
                    f"Line {number} of {name} has a NUL byte, so the file is damaged or in UTF-16. "
                    "Export it again, in UTF-8."
                )


def _read_with_gdal(path: Path, name: str, layer: str | None) -> geopandas.GeoDataFrame:
    import pyogrio

    # GDAL warns of GeoJSON ids that it would alter, and those are not taken from it.
    with gdal_path(path) as source, warnings.catch_warnings(action="ignore"):
        kinds = dict(pyogrio.list_layers(source).tolist())
        layer = _chosen(name, [each for each in kinds if kinds[each]] or list(kinds), layer)
        about = pyogrio.read_info(source, layer)
        if about["driver"] in ("GeoJSON", "GeoJSONSeq"):
            # GDAL gives each property one type, and takes text such as "12:30" for a time.
            with suppress(UnicodeError, json.JSONDecodeError):
                return _from_geojson(list(geojson.json_values(path)), about["crs"], name)
        options = _OPEN_OPTIONS.get(path.suffix.lower(), {})
        keyed = bool(about["fid_column"]) and about["fid_column"] not in about["fields"]
        about, table = pyogrio.read_arrow(source, layer, return_fids=keyed, **options)
    if not kinds[layer]:
        return _from_table(table, name)
    shapes = shapely.from_wkb(table.columns[-1].to_numpy(), on_invalid="fix")
    columns = _columns(table.remove_column(table.num_columns - 1))
    if about["crs"] is None and path.suffix.lower() == ".csv":
        return _in_degrees_if_possible(_frame(columns, shapes, None))
    return _frame(columns, shapes, about["crs"])


def _frame(columns: Mapping[str, Any], shapes: Any, crs: Any) -> geopandas.GeoDataFrame:
    name = _unused("geometry", columns)
    geometry = geopandas.GeoSeries(shapes, crs=crs)
    return geopandas.GeoDataFrame({**columns, name: geometry}, geometry=name)


def _unused(name: str, taken: Mapping[str, Any]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _columns(table: pa.Table) -> dict[str, pandas.Series]:
    return {name: _series(table[at]) for at, name in enumerate(table.column_names)}


def _series(column: Any) -> pandas.Series:
    """Left alone, pandas would make floats of whole numbers for the sake of one gap."""
    if pa.types.is_nested(column.type):
        return pandas.Series(column.to_pylist(), dtype=object)
    if pa.types.is_integer(column.type) and column.null_count:
        dtype = "UInt64" if column.type == pa.uint64() else "Int64"
        return pandas.Series(column.to_pylist(), dtype=dtype)
    return column.to_pandas().rename(None)


def _read_parquet(path: Path, name: str) -> geopandas.GeoDataFrame:
    from pyarrow import parquet

    table = parquet.read_table(path, partitioning=None)
    if b"geo" not in (table.schema.metadata or {}):
        return _from_table(table, name)
    frame = geopandas.read_parquet(path, partitioning=None)
    indices = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns: dict[str, pandas.Series] = {}
    for index in indices:
        if isinstance(index, str):
            label = _unused("index", frame) if index.startswith("__index_level_") else index
            columns[_unused(label, columns)] = _series(table[index])
        elif index["name"] or (index["start"], index["step"]) != (0, 1):  # A range is not stored.
            columns[_unused(index["name"] or "index", frame)] = pandas.Series(frame.index)
    for label, dtype in frame.dtypes.drop(frame.geometry.name).items():
        if dtype.name == "geometry":  # Most formats have room for only one.
            columns[label] = pandas.Series(frame[label].to_wkt(rounding_precision=-1).to_numpy())
        else:
            columns[label] = _series(table[str(label)])
    return _frame(columns, frame.geometry.to_numpy(), frame.crs)


def _from_table(table: pa.Table, name: str) -> geopandas.GeoDataFrame:
    """A table that declares no geometry, by its column of WKT or WKB with most dimensions."""
    found = {label: _parsed(table[label]) for label in table.column_names}
    ranks = {label: shapely.get_dimensions(found[label]).max(initial=-1) for label in found}
    if max(ranks.values(), default=-1) < 0:
        raise _no_geometries(name)
    label = max(ranks, key=ranks.__getitem__)
    shapes, texts = found[label], table[label].to_pylist()
    for row, (shape, text) in enumerate(zip(shapes, texts, strict=True), 1):
        if shape is None and text:
            raise GeodpError(
                f"Row {row} of {name} has no valid WKT or WKB in {label!r}. It may be cut short, "
                "as spreadsheets do to long values. Export it again."
            )
    srids = set(shapely.get_srid(shapes).tolist()) - {-1, 0}
    if len(srids) > 1:
        raise GeodpError(f"{name} has geometries with different SRIDs. Reproject them to one.")
    frame = _frame(_columns(table.drop_columns(label)), shapes, srids.pop() if srids else None)
    return frame if frame.crs else _in_degrees_if_possible(frame)


def _parsed(column: pa.ChunkedArray) -> Any:
    def parse(value: Any) -> Any:
        if not isinstance(value, str | bytes):
            return None
        if isinstance(value, bytes) or re.match(r"0[01]", value):
            return shapely.from_wkb(value, on_invalid="fix")
        srid, _, text = value.rpartition(";")
        code = re.fullmatch(r"(?i)\s*SRID=(\d{1,9})", srid)
        return shapely.set_srid(shapely.from_wkt(text, "fix"), int(code[1]) if code else 0)

    return pandas.Series(map(parse, column.to_pylist()), dtype=object).to_numpy()


def _in_degrees_if_possible(frame: geopandas.GeoDataFrame) -> geopandas.GeoDataFrame:
    """As with points, text that names no CRS is in longitude and latitude."""
    fits = (abs(frame.total_bounds) <= [360, 90, 360, 90]).all()
    return frame.set_crs(LONLAT) if fits else frame


def _from_geojson(values: Sequence[Any], crs: Any, source: str) -> geopandas.GeoDataFrame:
    features = geojson.features_of(values)
    records = [feature.get("properties") or {} for feature in features]
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name) for record in records] for name in names}
    ids = [feature.get("id") for feature in features]
    if any(each is not None for each in ids) and ids != columns.get("id"):
        columns = {_unused("feature_id" if "id" in columns else "id", columns): ids, **columns}
    shapes = []
    for number, feature in enumerate(features, 1):
        try:
            geometry = feature.get("geometry")
            shapes.append(geojson.shape_of(geometry) if geometry else None)
        except geojson.NOT_GEOJSON:
            raise GeodpError(
                f"Feature {number} of {source} has a broken geometry. Mend it, or leave it out."
            ) from None
    return _frame({name: _typed(column) for name, column in columns.items()}, shapes, crs)


def _typed(values: list[Any]) -> pandas.Series:
    """JSON values under one type, if that loses nothing."""
    kinds = {type(value) for value in values} - {type(None)}
    if kinds in ({str}, {bool}, {int}, {float}, {int, float}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return _series(pa.array(values))
    return pandas.Series(values, dtype=object)
