"""Public GeoJSON, parsed without GDAL, which gives each property one type and alters ids."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from geodp.domain.crs import LONLAT

SUFFIXES = (".geojson", ".json")
NOT_GEOJSON = (AttributeError, LookupError, TypeError, ValueError, shapely.errors.ShapelyError)
"""What may be raised when JSON is taken for GeoJSON and is not."""

_NAMES_OF_LONLAT = ("urn:ogc:def:crs:OGC:1.3:CRS84", "urn:ogc:def:crs:EPSG::4326", LONLAT)


def json_values(path: Path) -> Iterator[Any]:
    """The one value of a JSON document, or each value of a sequence."""
    text, end = path.read_text("utf-8-sig"), 0
    while start := re.compile(r"[^\s\x1e]").search(text, end):
        value, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        yield value


def is_standard_collection(values: Sequence[Any]) -> bool:
    """Whether these are one FeatureCollection in longitude and latitude, and in no dialect."""
    match values:
        case [{"conformsTo": _} | {"coordRefSys": _}]:  # JSON-FG.
            return False
        case [{"type": "FeatureCollection", "features": list()} as collection]:
            return named_crs(collection.get("crs")) in _NAMES_OF_LONLAT
    return False


def named_crs(member: Any) -> str | None:
    """The CRS that a collection's ``crs`` member names, or None if it gives one in another way."""
    match member:
        case None:
            return LONLAT
        case {"type": "name", "properties": {"name": str(name)}}:
            return name
    return None


def features_of(values: Sequence[Any]) -> list[Any]:
    """The features of collections, single features and bare geometries."""
    return [
        feature if "geometry" in feature or feature["type"] == "Feature" else {"geometry": feature}
        for value in values
        for feature in value.get("features", [value])
    ]


def shape_of(geometry: Any) -> shapely.Geometry:
    """Like ``shapely.geometry.shape``, which reads lists point by point, and arrays at once."""
    if depth := {"Polygon": 1, "MultiPolygon": 2}.get(geometry["type"]):
        with suppress(ValueError):  # Such as heights on only some points.
            geometry = geometry | {"coordinates": _arrays(geometry["coordinates"], depth)}
    return shapely.geometry.shape(geometry)


def _arrays(lists: Any, depth: int) -> Any:
    return [_arrays(each, depth - 1) for each in lists] if depth else np.array(lists, float)
