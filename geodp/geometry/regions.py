"""Polygons as users bring them, made valid and put in one CRS."""

import os
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from geodp.domain.arrays import Floats
from geodp.domain.bounds import Bounds
from geodp.domain.crs import (
    LONLAT,
    crs_name,
    is_geographic,
    metres_per_unit,
    middle_meridian,
    transformer,
)
from geodp.domain.errors import GeodpError

Polygons = NDArray[np.object_]

MAX_RADIUS = 5_000_000
CIRCLE_VERTICES = 128
_STEP_METRES = 250
"""An edge this long bends by millimetres when it is reprojected."""
_MOST_STEPS = 4096
_JUMP = 300
"""An edge that spans more degrees of longitude goes the short way, over the antimeridian."""
_BESIDE_SEAM = 180 - 1e-9
_POLYGON, _MULTIPOLYGON, _COLLECTION = 3, 6, 7
_EMPTY = shapely.Polygon()


def polygons_in(crs: str, source: Any, near: Bounds | None = None) -> Polygons:
    """One valid, flat polygon per region, in ``crs``. A missing geometry becomes an empty one.

    Parameters
    ----------
    source
        Shapely geometries, which are in ``crs``, or what :func:`~.layers.read_layer` takes.
    near
        The bounds that matter. Parts far from them may be cut off.
    """
    if isinstance(source, str | os.PathLike | dict):
        from geodp.geometry.layers import read_layer

        source = read_layer(source)
    own = crs
    if hasattr(source, "crs"):
        declared, source = source.crs, getattr(source, "geometry", source)
        own = crs_name(declared) if declared else _assumed(crs, source.total_bounds, near)
    polygons = _areas(np.array(source, object, ndmin=1).ravel())
    if is_geographic(own):
        _check_degrees(polygons)
        polygons = _unwrapped(polygons, _JUMP)
    polygons = _valid(polygons)
    return polygons if own == crs else _reprojected(polygons, own, crs, near)


def circles(crs: str, x: Any, y: Any, metres: Any) -> Any:
    """Polygons in ``crs`` with the area of circles measured on the ground."""
    import pyproj

    try:
        x, y, metres = np.broadcast_arrays(*(np.asarray(v, float) for v in (x, y, metres)))
    except (TypeError, ValueError):
        raise GeodpError("A circle takes x, y and metres: numbers, or arrays as long.") from None
    if not np.all((metres > 0) & (metres <= MAX_RADIUS)):
        raise GeodpError(f"A circle's radius must be above 0 and at most {MAX_RADIUS:,} metres.")
    degrees = crs if is_geographic(crs) else LONLAT
    lon, lat = (x, y) if degrees == crs else transformer(crs, degrees).transform(x, y)
    if not np.all(np.isfinite(lon) & (np.abs(lat) <= 90)):
        raise GeodpError(f"A circle's centre is no place in {crs[:40]}. Give x, then y.")
    angle = 2 * np.pi / CIRCLE_VERTICES
    radius = metres * np.sqrt(angle / np.sin(angle))
    spokes = np.broadcast_arrays(
        *(np.reshape(v, (-1, 1)) for v in (lon, lat, radius)),
        np.degrees(angle * np.arange(CIRCLE_VERTICES)),
    )
    rim = pyproj.Geod(ellps="WGS84").fwd(spokes[0], spokes[1], spokes[3], spokes[2])[:2]
    if degrees == crs:
        return _unwrapped(shapely.polygons(np.stack(rim, axis=-1)), 180).reshape(x.shape)[()]
    polygons = shapely.polygons(np.stack(transformer(degrees, crs).transform(*rim), axis=-1))
    if (middle := middle_meridian(crs)) is not None:
        torn = np.ptp((rim[0] - middle + 180) % 360, axis=1) > 180
        whole = _unwrapped(shapely.polygons(np.stack(rim, axis=-1)[torn]), 180)
        polygons[torn] = _reprojected(whole, degrees, crs, None)
    return polygons.reshape(x.shape)[()]


def folded(polygons: Polygons, middle: float) -> Polygons:
    """Polygons in degrees, with every part moved to within half a turn of a longitude."""
    west, _, east, _ = shapely.bounds(polygons).T
    polygons = polygons.copy()
    for i in np.flatnonzero((west < middle - 180) | (east > middle + 180)):
        first, last = (int((edge - middle + 180) // 360) for edge in (west[i], east[i]))
        turns = [_moved(polygons[i], -360 * turn) for turn in range(first, last + 1)]
        window = shapely.box(middle - 180, -91, middle + 180, 91)
        polygons[i] = _dissolved(shapely.intersection(_valid(np.array(turns)), window))
    return polygons


def _assumed(crs: str, extent: Floats, near: Bounds | None) -> str:
    """The CRS of a layer that declares none, if its coordinates leave no doubt."""
    if near and not shapely.disjoint(shapely.box(*extent), shapely.box(*near)):
        return crs
    raise GeodpError(
        f"The regions declare no CRS, and are not known to be in {crs[:40]}. Assign theirs in "
        "your GIS (a Shapefile needs its .prj file), or with set_crs in geopandas."
    )


def _areas(geometries: NDArray[np.object_]) -> Polygons:
    if not shapely.is_valid_input(geometries).all():
        raise GeodpError(
            "Regions must be one file, one layer, or shapely polygons only. shapely.box makes a "
            "polygon of a box."
        )
    geometries[shapely.is_missing(geometries) | shapely.is_empty(geometries)] = _EMPTY
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise GeodpError("A region has a coordinate that is not a finite number. Mend or drop it.")
    if len(flat := np.flatnonzero(shapely.get_dimensions(geometries) < 2)):
        raise GeodpError(
            f"Region {flat[0] + 1} is a {geometries[flat[0]].geom_type}, which has no area. Use "
            "polygons: buffer points and lines first, or ask for a circle."
        )
    for i in np.flatnonzero(shapely.get_type_id(geometries) == _COLLECTION):
        geometries[i] = shapely.multipolygons(_polygon_parts(geometries[i]))
    return geometries


def _polygon_parts(geometries: Any) -> Polygons:
    parts = shapely.get_parts(geometries)
    while np.any(shapely.get_type_id(parts) >= _MULTIPOLYGON):
        parts = shapely.get_parts(parts)
    return parts[shapely.get_type_id(parts) == _POLYGON]


def _dissolved(geometries: Any) -> shapely.Geometry:
    parts = _valid(_polygon_parts(geometries))
    return shapely.union_all(parts) if len(parts) else _EMPTY


def _valid(polygons: Polygons) -> Polygons:
    """Rings that cross themselves or each other enclose what any shell does, less the holes."""
    broken = ~shapely.is_valid(polygons)
    polygons[broken] = shapely.make_valid(
        polygons[broken], method="structure", keep_collapsed=False
    )
    return polygons


def _check_degrees(polygons: Polygons) -> None:
    if np.any(np.abs(shapely.bounds(polygons)) > 1000):
        raise GeodpError(
            "The regions are not in degrees of longitude and latitude. Give them as a layer that "
            "declares its CRS, such as a GeoPackage or a GeoDataFrame."
        )


def _moved(polygon: shapely.Geometry, degrees: float) -> shapely.Geometry:
    return shapely.transform(polygon, lambda points: points + np.array([degrees, 0]))


def _unwrapped(polygons: Polygons, jump: float) -> Polygons:
    """Redraw the polygons whose longitudes leap from one side of the map to the other."""
    west, _, east, _ = shapely.bounds(polygons).T
    for i in np.flatnonzero(east - west > jump):
        parts = []
        for part in shapely.get_parts(polygons[i]):
            rings = np.array([_enclosed(ring, jump) for ring in shapely.get_rings(part)])
            shell, *holes = folded(_valid(rings), 0) if len(rings) else [_EMPTY]
            parts.append(shapely.difference(shell, shapely.union_all(holes)))
        polygons[i] = _dissolved(parts)
    return polygons


def _enclosed(ring: shapely.LinearRing, jump: float) -> shapely.Polygon:
    lon, lat = shapely.get_coordinates(ring).T
    steps = np.diff(lon)
    # An edge of a whole turn is the side of a world map or of a polar cap.
    leaps = np.sign(steps) * ((np.abs(steps) > jump) & (np.abs(steps) < 360))
    if leaps.any() and len(lon) == 5 and len(set(lon)) == 2:
        raise GeodpError(
            f"A rectangle from longitude {lon.min():g} to {lon.max():g} could go either way round "
            "the globe. Give it as a box or, to cross the antimeridian, count on past 180."
        )
    if leaps.sum() and np.any(seam := (np.abs(steps) == 360) & (np.abs(lat[1:]) < 90)):
        leaps = np.where(seam, np.sign(steps), leaps)
    lon = lon - 360 * np.r_[0, np.cumsum(leaps)]
    if leaps.sum():
        pole = np.copysign(90, lat.mean())
        lon, lat = np.r_[lon, lon[-1], lon[0]], np.r_[lat, pole, pole]
    return shapely.Polygon(np.c_[lon, lat])


def _reprojected(polygons: Polygons, source: str, target: str, near: Bounds | None) -> Polygons:
    middle = None if is_geographic(target) else middle_meridian(target)
    if middle is not None and not is_geographic(source):
        polygons, source = _reprojected(polygons, source, LONLAT, None), LONLAT
    if near and is_geographic(source) and not is_geographic(target):
        polygons = _cropped(polygons, source, target, near)
    if middle is not None:
        # A point on the seam itself could land on either side of the map.
        inside = (middle - _BESIDE_SEAM, -np.inf), (middle + _BESIDE_SEAM, np.inf)
        polygons = shapely.transform(folded(polygons, middle), lambda xy: xy.clip(*inside))
    steps = np.maximum(
        _STEP_METRES / metres_per_unit(source), shapely.length(polygons) / _MOST_STEPS
    )
    project = transformer(source, target).transform
    polygons = shapely.transform(shapely.segmentize(polygons, steps), project, interleaved=False)
    if not np.isfinite(shapely.get_coordinates(polygons)).all():
        raise GeodpError(
            f"Some regions cannot be drawn in {target[:40]}. Check that their CRS really is "
            f"{source[:40]}, and clip them to the area of the release."
        )
    return _valid(_unwrapped(polygons, 180) if is_geographic(target) else polygons)


def _cropped(polygons: Polygons, source: str, target: str, near: Bounds) -> Polygons:
    """Cut off what is far from bounds in ``target``, where a local projection folds or fails."""
    to_degrees, corners = transformer(target, source), shapely.get_coordinates(shapely.box(*near))
    returned = transformer(source, target).transform(*to_degrees.transform(*corners.T))
    # Bounds that reach off the globe have no outline in degrees.
    if not np.allclose(returned, corners.T, rtol=0, atol=(near.east - near.west) / 100):
        return polygons
    west, south, east, north = to_degrees.transform_bounds(*near)
    east += 360 * (east < west)
    polygons = folded(polygons, (west + east) / 2)
    window = shapely.box(west - 1, south - 1, east + 1, north + 1)
    for i in np.flatnonzero(~shapely.covers(window, shapely.envelope(polygons))):
        polygons[i] = _dissolved(shapely.intersection(polygons[i], window))
    return polygons
