"""Shapes as the page takes them: GeoJSON in longitude and latitude, with few digits."""

import json
import math
from typing import Any

import numpy as np
import shapely

from geodp.domain.crs import LONLAT, is_geographic
from geodp.geometry.regions import Polygons, folded, polygons_in

Json = dict[str, Any]


def in_lonlat(shapes: Polygons, crs: str) -> Polygons:
    """Polygons in a CRS as longitudes and latitudes, cut at the antimeridian."""
    if crs != LONLAT:
        import geopandas

        if is_geographic(crs):  # A long edge would be taken the other way round the globe.
            shapes = shapely.segmentize(shapes, 90)
        shapes = polygons_in(LONLAT, geopandas.GeoSeries(shapes, crs=crs))
    return folded(shapes, 0)


def thinned(shapes: Any, tolerance: float, most: int) -> tuple[Any, float]:
    """Shapes simplified by a tolerance, or further until they have few enough vertices."""
    simple = shapely.simplify(shapes, tolerance)
    for _ in range(6):
        if shapely.get_num_coordinates(simple).sum() <= most:
            break
        simple = shapely.simplify(simple, tolerance := 3 * tolerance)
    return simple, tolerance


def geometry(shape: shapely.Geometry, tolerance: float) -> Json:
    """With as many decimals as a tolerance in degrees calls for."""
    decimals = math.ceil(-math.log10(tolerance / 2))
    return json.loads(
        shapely.to_geojson(shapely.transform(shape, lambda xy: np.round(xy, decimals)))
    )


def feature(shape: shapely.Geometry, tolerance: float, **properties: Any) -> Json:
    return {"type": "Feature", "properties": properties, "geometry": geometry(shape, tolerance)}


def collection(features: list[Json]) -> Json:
    return {"type": "FeatureCollection", "features": features}


def encoded(document: Any) -> bytes:
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()
