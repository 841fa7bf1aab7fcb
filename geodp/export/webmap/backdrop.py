"""What tells a visitor where they are, with no request to any other site: ``backdrop.json``."""

from typing import Any

import numpy as np
import shapely

from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.export.webmap.coasts import coasts
from geodp.export.webmap.geojson import Json, collection, encoded, feature, thinned
from geodp.export.webmap.labels import label_zooms, names_of, places
from geodp.geometry.layers import read_layer

_METRE, _MOST_VERTICES = 1e-5, 300_000


def backdrop(extent: Bounds, own: list[Json]) -> bytes:
    """Coasts, borders and towns round an extent, and the publisher's own features."""
    return encoded(collection([*coasts(extent), *places(extent), *own]))


def own_outlines(source: Any) -> list[Json]:
    """The polygons and lines of ``--outlines``, and their names. No other column is published."""
    if source is None:
        return []
    try:
        layer = read_layer(source)
    except GeodpError as error:
        raise GeodpError(f"--outlines: {error}") from None
    layer = layer[layer.geometry.notna() & ~layer.geometry.is_empty]
    # A layer of points could well be the private data itself.
    if layer.empty or (shapely.get_dimensions(layer.geometry.to_numpy()) == 0).any():
        raise GeodpError(
            "--outlines takes public polygons or lines, such as districts, not points."
        )
    shapes = shapely.force_2d((layer.to_crs(LONLAT) if layer.crs else layer).geometry.to_numpy())
    if not (np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all():
        raise GeodpError(
            "--outlines is not in longitude and latitude, and declares no CRS that fits. Assign "
            "its CRS in your GIS (a Shapefile needs its .prj file)."
        )
    shapes, tolerance = thinned(shapes, _METRE, _MOST_VERTICES)
    features = [feature(shape, tolerance, kind="outline") for shape in shapes]
    if names := names_of(layer):
        labels = zip(
            shapely.point_on_surface(shapes), names, label_zooms(shapes, names), strict=True
        )
        features += [
            feature(point, _METRE, kind="own", name=name, zoom=zoom, order=zoom - 99)
            for point, name, zoom in labels
            if name
        ]
    return features
