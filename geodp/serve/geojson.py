"""The GeoJSON that a request may hold, and its geometries."""

from itertools import chain
from typing import Annotated, Any, Literal

import numpy as np
import shapely
from pydantic import BaseModel, Field

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, crs_name, is_geographic, metres_per_unit
from geodp.domain.errors import GeodpError

MAX_FEATURES = 10_000
MAX_WIDTHS = 5000
"""The length of all the outlines of a request, in widths of the release."""
MAX_EDGE_PAIRS = 50_000_000

Coordinate = Annotated[float, Field(strict=True, ge=-1e9, le=1e9)]
_Position = Annotated[list[Coordinate], Field(min_length=2, max_length=4)]
_Ring = Annotated[list[_Position], Field(min_length=3, fail_fast=True)]
_Rings = Annotated[list[_Ring], Field(min_length=1, fail_fast=True)]


class CrsName(BaseModel):
    # Codes only: a PROJ string could name files on the server.
    name: str = Field(pattern=r"^(urn:ogc:def:crs:)?(EPSG::?[0-9]{4,6}|OGC:(1\.3:|:)?CRS84)$")


class Crs(BaseModel):
    """The member that GDAL and QGIS write for a layer that is not in longitude and latitude."""

    properties: CrsName


class GeoJson(BaseModel):
    crs: Crs | None = None


class Polygon(GeoJson):
    type: Literal["Polygon"]
    coordinates: _Rings

    def polygons(self) -> list[_Rings]:
        return [self.coordinates]


class MultiPolygon(GeoJson):
    type: Literal["MultiPolygon"]
    coordinates: list[_Rings] = Field(min_length=1, fail_fast=True)

    def polygons(self) -> list[_Rings]:
        return self.coordinates


class Feature(GeoJson):
    type: Literal["Feature"]
    geometry: Polygon | MultiPolygon = Field(discriminator="type")

    def polygons(self) -> list[_Rings]:
        return self.geometry.polygons()


class FeatureCollection(GeoJson):
    type: Literal["FeatureCollection"]
    features: list[Feature] = Field(max_length=MAX_FEATURES, fail_fast=True)


Area = Annotated[Polygon | MultiPolygon | Feature, Field(discriminator="type")]


def regions(document: Area | FeatureCollection, lattice: Lattice) -> Any:
    """A document's areas, in a form that a release can count."""
    areas = document.features if isinstance(document, FeatureCollection) else [document]
    if not areas:
        return np.empty((0, 4))
    crs = crs_name(document.crs.properties.name) if document.crs else LONLAT
    shapes, edges, owners = _multipolygons([area.polygons() for area in areas])
    if is_geographic(crs) and (np.abs(edges) > (540, 90)).any():
        raise GeodpError(
            "GeoJSON coordinates are longitude, then latitude. Convert them, or name their "
            'system with "crs": {"properties": {"name": "EPSG:27700"}}.'
        )
    _check_effort(edges * metres_per_unit(crs), owners, lattice.side * max(lattice.cell_metres))
    # Repairing a tangle can take far longer than finding it, so the client must do that.
    if len(broken := np.flatnonzero(~shapely.is_valid(shapes))):
        raise GeodpError(
            f"Area {broken[0] + 1} is not a valid polygon: "
            f"{shapely.is_valid_reason(shapes[broken[0]])}. Try `ogr2ogr -makevalid`."
        )
    if crs == lattice.crs:
        return shapes
    import geopandas

    return geopandas.GeoSeries(shapes, crs=crs)


def _multipolygons(areas: list[list[_Rings]]) -> tuple[Any, Floats, Ints]:
    """The geometries, the two ends of every edge, and the area that each edge belongs to."""
    polygons = list(chain.from_iterable(areas))
    rings = list(chain.from_iterable(polygons))
    area_of, polygon_of, ring_of = (
        np.repeat(np.arange(len(groups)), list(map(len, groups)))
        for groups in (areas, polygons, rings)
    )
    points = np.array([position[:2] for ring in rings for position in ring])
    outlines = shapely.linearrings(points, indices=ring_of)
    parts = shapely.polygons(outlines, indices=polygon_of)
    joined = ring_of[1:] == ring_of[:-1]
    edges = np.stack([points[:-1], points[1:]], axis=1)[joined]
    owners = area_of[polygon_of[ring_of[1:][joined]]]
    return shapely.multipolygons(parts, indices=area_of), edges, owners


def _check_effort(edges: Floats, owners: Ints, width: float) -> None:
    """Refuse a request that is small to send but would keep a core busy for minutes.

    Counting takes time for the length of the outlines, and validating for each pair of one
    area's edges that might cross.
    """
    lengths = np.ptp(edges, axis=1).max(axis=1)
    if np.minimum(lengths / width, 1).sum() > MAX_WIDTHS or (
        min(_overlaps(edges[..., axis], owners) for axis in (0, 1)) > MAX_EDGE_PAIRS
    ):
        raise GeodpError(
            "These outlines are too long or too tangled for one request. Simplify them, send "
            "fewer at a time, or use `geodp query --regions`."
        )


def _overlaps(spans: Floats, owners: Ints) -> int:
    """The pairs of intervals that overlap and have the same owner."""
    apart = np.sort(spans) + (owners * (np.ptp(spans) + 1))[:, None]
    starts, ends = np.sort(apart.T)
    return int(np.sum(np.searchsorted(starts, ends, "right") - np.arange(1, len(ends) + 1)))
