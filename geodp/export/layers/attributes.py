"""A frame's columns under types that every format can hold."""

import json
from typing import Any

import geopandas
import pandas
import pyarrow
from pyarrow import compute


def plain_columns(frame: pandas.DataFrame) -> dict[str, list[Any]]:
    """The attributes as JSON and tiles hold them: None, truth values, finite numbers and text."""
    columns = {}
    for name, array in attributes(frame).items():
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


def attributes(frame: pandas.DataFrame, nested: bool = False) -> dict[str, pyarrow.Array]:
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


def is_too_wide(column: pandas.Series, ending: str) -> bool:
    """Whether a column has whole numbers that a format can hold exactly only as text."""
    if column.dtype.kind not in "iu" or ending.endswith("parquet") or column.isna().all():
        return False
    # Readers of Shapefiles take a wider field of numbers for floats.
    least, most = (1 - 10**17, 10**18 - 1) if ending == ".shp" else (-(2**63), 2**63 - 1)
    return int(column.min()) < least or int(column.max()) > most


def _as_text(value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def unused(name: str, taken: list[str]) -> str:
    """A column's name, lengthened until it differs from the others in more than case."""
    while name.lower() in map(str.lower, taken):
        name += "_"
    return name
