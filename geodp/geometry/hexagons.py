"""The H3 cells that cover an extent."""

from itertools import chain

import h3.api.basic_int as h3
import numpy as np
import shapely

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, METRES_PER_DEGREE
from geodp.domain.errors import GeodpError
from geodp.geometry.areas import rect_km2
from geodp.geometry.regions import Polygons, polygons_in

_STRAIGHT_KM = 20
"""An arc this long is as good as a straight line in degrees."""


def covering(
    extent: Bounds, resolution: int, most: int, option: str = "--h3 "
) -> tuple[Ints, Floats]:
    """The ids and centres (longitude, latitude) of the cells in an extent, and a few round it.

    They are found coarse to fine, which the poles and the antimeridian do not disturb.
    """
    _refuse_many(extent, resolution, most, option)
    west, south, east, north = extent
    cells = np.array(sorted(h3.get_res0_cells()))
    for level in range(resolution + 1):
        if level:
            cells = np.fromiter(chain.from_iterable(map(h3.cell_to_children, cells.tolist())), int)
        lat, lon = np.array(list(map(h3.cell_to_latlng, cells.tolist()))).T
        # No part of a cell or of its descendants is two mean edges from its centre.
        reach = 2 * h3.average_hexagon_edge_length(level, "m") / METRES_PER_DEGREE
        narrowing = np.cos(np.radians(np.minimum(np.abs(lat) + reach, 90)))
        beside = np.abs((lon - (west + east) / 2 + 180) % 360 - 180) - (east - west) / 2
        near = (south - reach < lat) & (lat < north + reach) & (beside * narrowing < reach)
        cells = cells[near]
    return cells, np.c_[lon, lat][near]


def outlines(cells: Ints, resolution: int) -> Polygons:
    """Polygons in longitude and latitude, cut at the antimeridian."""
    rings = [h3.cell_to_boundary(cell) for cell in cells.tolist()]
    sizes = np.array([len(ring) for ring in rings])
    corners = np.fromiter(chain.from_iterable(chain.from_iterable(rings)), float).reshape(-1, 2)
    steps = int(h3.average_hexagon_edge_length(resolution, "km") // _STRAIGHT_KM) + 1
    points = corners[:, ::-1] if steps == 1 else _arcs(corners, sizes, steps)
    owners = np.repeat(np.arange(len(cells)), sizes * steps)
    return polygons_in(LONLAT, shapely.polygons(shapely.linearrings(points, indices=owners)))


def _arcs(corners: Floats, sizes: Ints, steps: int) -> Floats:
    """Longitudes and latitudes along the great circles from each corner to its ring's next."""
    lat, lon = np.radians(corners).T
    start = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    following = np.arange(1, len(corners) + 1)
    following[np.cumsum(sizes) - 1] -= sizes
    along = np.arange(steps) / steps
    x, y, z = (start[..., None] * (1 - along) + start[:, following, None] * along).reshape(3, -1)
    return np.degrees(np.c_[np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])


def _refuse_many(extent: Bounds, resolution: int, most: int, option: str) -> None:
    box = Lattice(Bounds(0, extent.south, extent.east - extent.west, extent.north), 0)
    km2 = rect_km2(box, box.whole)[0]
    cells = [km2 / h3.average_hexagon_area(level) for level in range(resolution + 1)]
    if cells[-1] > most:
        raise GeodpError(
            f"{option}{resolution} would make about {cells[-1]:,.0f} hexagons, and the limit is "
            f"{most:,}. Use {np.searchsorted(cells, most) - 1} or less."
        )
