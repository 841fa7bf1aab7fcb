"""How far lattices and shapes reach, across the antimeridian if need be."""

import numpy as np
import shapely
from numpy.typing import NDArray

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, middle_meridian, transformer
from geodp.geometry.regions import Polygons, folded

_STRAIGHT_DEGREES = 0.2


def extent_of(shapes: NDArray[np.object_], geographic: bool) -> Bounds:
    """The least bounds that hold some shapes, across the antimeridian if they are cut there."""
    west, south, east, north = shapely.total_bounds(shapes).tolist()
    if geographic and east - west > 180:
        sides = shapely.bounds(shapely.get_parts(shapes))[:, ::2]
        sides += 360 * (sides[:, :1] < 0)
        if np.nanmax(sides) - np.nanmin(sides) < 180:
            west, east = float(np.nanmin(sides)), float(np.nanmax(sides)) - 360
    return Bounds(west, south, east, north)


def lonlat_extent(lattice: Lattice) -> Bounds:
    """Longitudes and latitudes that hold the lattice. West is below 180; east may run past it."""
    west, south, east, north = lattice.bounds
    if lattice.crs != LONLAT:
        to_lonlat = transformer(lattice.crs, LONLAT)
        corners = np.array([[west, west, east, east], [south, north, south, north]])
        returned = transformer(LONLAT, lattice.crs).transform(*to_lonlat.transform(*corners))
        west, south, east, north = to_lonlat.transform_bounds(*lattice.bounds, densify_pts=255)
        if not lattice.geographic and not np.allclose(returned, corners, 0, lattice.width / 100):
            # The corners of a world projection lie off the globe. Its seam faces its middle.
            west = (middle_meridian(lattice.crs) or 0) % 360 - 180
            return Bounds(west, -90, west + 360, 90)
    east += 360 * (east <= west)
    turn = 360 * (west >= 180)
    return Bounds(west - turn, south, east - turn, north)


def within_reach(extent: Bounds) -> Bounds:
    """An extent with a small margin, inside which its CRS can be trusted to work.

    It stops just short of the poles, where Mercator fails, and of the edge of a world map.
    """
    west, south, east, north = extent
    wider, taller = min(east - west, 360 - (east - west)) / 20 - 1e-7, (north - south) / 20
    south, north = max(south - taller, -89.99999), min(north + taller, 89.99999)
    return Bounds(west - wider, south, east + wider, north)


def within_a_turn(longitudes: Floats) -> Floats:
    """The same meridians, from -180 to 180."""
    if longitudes.min(initial=0) >= -180 and longitudes.max(initial=0) <= 180:
        return longitudes
    return longitudes - 360 * np.round(longitudes / 360)


def in_own_crs(lattice: Lattice, shapes: Polygons) -> Polygons:
    """Shapes in longitude and latitude, cut to where the lattice's CRS works and put in it."""
    if lattice.crs == LONLAT:
        return shapes
    reach = within_reach(lonlat_extent(lattice))
    shapes, window = folded(shapes, (reach.west + reach.east) / 2), shapely.box(*reach)
    shapely.prepare(window)
    crossing = ~shapely.covers(window, shapes)
    shapes[crossing] = shapely.buffer(shapes[crossing] & window, 0)
    bent = shapely.segmentize(shapes, min(_STRAIGHT_DEGREES, (reach.north - reach.south) / 16))
    return shapely.transform(bent, transformer(LONLAT, lattice.crs).transform, interleaved=False)


def in_space(crs: str, points: Floats) -> Floats:
    """Points on a spherical Earth, in kilometres from its centre, for telling what is near."""
    lon, lat = np.radians(
        points.T if crs == LONLAT else transformer(crs, LONLAT).transform(*points.T)
    )
    with np.errstate(invalid="ignore"):
        return 6371 * np.c_[np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)]
