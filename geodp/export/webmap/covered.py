"""Where a release has figures, for the page to draw and to measure areas against."""

import numpy as np
import shapely

from geodp.domain.errors import GeodpError
from geodp.export.webmap.geojson import Json, collection, feature, in_lonlat, thinned
from geodp.geometry.extents import lonlat_extent
from geodp.geometry.regions import folded
from geodp.release.density_map import DensityMap

_TOLERANCE, _MOST_VERTICES = 2e-7, 100_000
_WORLD = shapely.box(-180, -90, 180, 90)
_ON_THE_MAP = shapely.box(-179.9, -84, 179.9, 84)


def coverage(release: DensityMap) -> Json:
    """The features ``covered``, whose rings are oriented, and ``uncovered``."""
    try:
        covered = in_lonlat(np.array([release.covered_area]), release.lattice.crs)
    except GeodpError:  # The corners of a world projection lie off the globe.
        covered = _masked_globe(release)
    (shape,), tolerance = thinned(covered, _TOLERANCE, _MOST_VERTICES)
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape)))
    shape = shapely.orient_polygons(shapely.multipolygons(parts[shapely.area(parts) > 0]))
    features = [
        feature(shape, _TOLERANCE / 100, kind="covered"),
        feature(_WORLD - shape, tolerance, kind="uncovered"),
    ]
    return {"drawn": collection(features), "partial": not shape.covers(_ON_THE_MAP)}


def _masked_globe(release: DensityMap) -> np.ndarray:
    crs, mask = release.lattice.crs, release.mask
    area = folded(np.array([shapely.box(*lonlat_extent(release.lattice))]), 0)
    if mask and mask.region is not None:
        area &= in_lonlat(np.array([mask.region]), crs)
    if mask and mask.excluded is not None:
        area -= in_lonlat(np.array([mask.excluded]), crs)
    return area
