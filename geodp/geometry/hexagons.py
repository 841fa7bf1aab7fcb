"""The H3 cells that cover an extent."""

from collections.abc import Iterator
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
_PARENTS = 4096
"""The cells whose children make one batch."""


def covering(
    extent: Bounds, resolution: int, most: int, option: str = "--h3 "
) -> Iterator[tuple[Ints, Floats]]:
    """The ids and centres (longitude, latitude) of the cells in an extent, and a few round it.

    They come in batches, by id. They are found coarse to fine, which the poles and the
    antimeridian do not disturb.
    """
    _refuse_many(extent, resolution, most, option)
    return _descendants(np.array(sorted(h3.get_res0_cells())), 0, extent, resolution)


def _descendants(
    cells: Ints, level: int, extent: Bounds, resolution: int
) -> Iterator[tuple[Ints, Floats]]:
    west, south, east, north = extent
    lat, lon = np.array(list(map(h3.cell_to_latlng, cells.tolist()))).T
    # No part of a cell or of its descendants is two mean edges from its centre.
    reach = 2 * h3.average_hexagon_edge_length(level, "m") / METRES_PER_DEGREE
    narrowing = np.cos(np.radians(np.minimum(np.abs(lat) + reach, 90)))
    beside = np.abs((lon - (west + east) / 2 + 180) % 360 - 180) - (east - west) / 2
    near = (south - reach < lat) & (lat < north + reach) & (beside * narrowing < reach)
    if level == resolution:
        if near.any():
            yield cells[near], np.c_[lon, lat][near]
        return
    for start in range(0, near.sum(), _PARENTS):
        children = map(h3.cell_to_children, cells[near][start : start + _PARENTS].tolist())
        below = np.fromiter(chain.from_iterable(children), int)
        yield from _descendants(below, level + 1, extent, resolution)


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
    # A strip meets more cells than its area holds: those within about an edge of its outline.
    outline_km = 2 * sum(box.cell_metres) / 1000
    cells = [
        (km2 + outline_km * h3.average_hexagon_edge_length(level)) / h3.average_hexagon_area(level)
        for level in range(resolution + 1)
    ]
    if cells[-1] > most:
        raise GeodpError(
            f"{option}{resolution} would make about {cells[-1]:,.0f} hexagons, and the limit is "
            f"{most:,}. Use {np.searchsorted(cells, most) - 1} or less."
        )
