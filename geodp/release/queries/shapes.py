"""Regions of any form as polygons."""

from typing import Any

import numpy as np
import shapely

from geodp.domain.axes.lattice import Lattice
from geodp.geometry.regions import Polygons, polygons_in
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.boxes import as_boxes, to_lattice, unwrapped


def as_polygons(regions: Any, lattice: Lattice) -> Polygons:
    """One valid polygon in the lattice's CRS for each box, polygon or feature."""
    if is_geometry(regions):
        return polygons_in(lattice.crs, regions, lattice.bounds)
    boxes = to_lattice(lattice, as_boxes(regions).reshape(-1, 4))
    parts, wraps = unwrapped(lattice, boxes)
    polygons, returning = np.split(shapely.box(*lattice.to_map(parts).T), [len(boxes)])
    polygons[wraps] |= returning
    return np.where(shapely.area(polygons) > 0, polygons, shapely.Polygon())


def is_one_region(regions: Any) -> bool:
    """Whether the answer should be a number, and not an array."""
    if is_geometry(regions):
        return isinstance(getattr(regions, "geom_type", None), str)
    return as_boxes(regions).ndim == 1
