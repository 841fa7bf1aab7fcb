"""Square cells of a given size in metres."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import shapely

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import crs_name, metres_per_unit, transformer
from geodp.domain.errors import GeodpError
from geodp.geometry.regions import Polygons

_STRAIGHT_METRES = 20_000
_UTM_DEGREES = 6
"""The widest bounds whose grid is in a UTM zone."""


def own_edges(
    lattice: Lattice, metres: float, most: int, option: str = "--grid "
) -> tuple[Floats, Floats]:
    """The x and y edges of a grid in the lattice's CRS. In degrees, it is square at the middle."""
    steps = metres / np.array(lattice.cell_metres) / lattice.scale
    extent = lattice.to_map(lattice.whole)[0]
    if not lattice.geographic:
        return edges(
            extent, np.full(2, metres / metres_per_unit(lattice.crs)), metres, most, option
        )
    x, y = edges(extent - np.tile(extent[:2], 2), steps, metres, most, option)
    return x + extent[0], y + extent[1]


def edges(
    extent: Floats, steps: Floats, metres: float, most: int, option: str
) -> tuple[Floats, Floats]:
    """The multiples of two steps that cover an extent, if they make at most ``most`` cells."""
    first, last = np.floor(extent[:2] / steps + 1e-9), np.ceil(extent[2:] / steps - 1e-9)
    last = np.maximum(last, first + 1)
    if (cells := np.prod(last - first)) > most:
        enough = float(f"{metres * math.sqrt(cells / most) * 1.06:.2g}")
        raise GeodpError(
            f"{option}{metres:g} would make {cells:,.0f} cells, and the limit here is "
            f"{most:,}. Use {enough:g} metres or more."
        )
    x, y = (np.arange(a, b + 1) * step for a, b, step in zip(first, last, steps, strict=True))
    return x, y


def needs_cylinder(lattice: Lattice) -> bool:
    """Whether a lattice in degrees is too wide, or too near a pole, for a plane to serve."""
    _, south, _, north = lattice.bounds
    return max(lattice.width, lattice.height) > 90 or max(-south, north) > 80


def projection_for(lattice: Lattice) -> tuple[str, Floats]:
    """A CRS in metres for a lattice in degrees, and the lattice's extent in it.

    That is the UTM zone for a city or region, and an equal-area projection for anything wider.
    """
    west, south, east, north = lattice.to_map(lattice.whole)[0]
    lon, lat = ((west + east) / 2 + 180) % 360 - 180, (south + north) / 2
    if needs_cylinder(lattice):
        parallel = min(max(abs(lat), 30), 88)
        crs = crs_name(f"+proj=cea +lon_0={lon} +lat_ts={parallel} +datum=WGS84")
    elif lattice.width > _UTM_DEGREES:
        crs = crs_name(f"+proj=laea +lon_0={lon} +lat_0={lat} +datum=WGS84")
    else:
        crs = f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6)}"
    # Slightly inside, so that the two sides of a world map stay apart.
    steps = np.linspace(1e-9, 1 - 1e-9, 257)
    mesh = np.meshgrid(west + steps * lattice.width, south + steps * lattice.height)
    x, y = transformer(lattice.crs, crs).transform(*mesh)
    return crs, np.array([x.min(), y.min(), x.max(), y.max()])


class SquareGrid(NamedTuple):
    """Squares over a lattice's bounds, row by row from the south-west, in a plane of their own."""

    crs: str
    x_edges: Floats
    y_edges: Floats

    @property
    def boxes(self) -> Floats:
        x, y = self.x_edges, self.y_edges
        sides = np.broadcast_arrays(x[:-1], y[:-1, None], x[1:], y[1:, None])
        return np.reshape(sides, (4, -1)).T

    @property
    def squares(self) -> Polygons:
        return shapely.box(*self.boxes.T)

    def pieces(self, most: int) -> Iterator["SquareGrid"]:
        """Grids of at most so many squares, which together hold these, in the same order."""
        x, y = self.x_edges, self.y_edges
        rows = max(most // (len(x) - 1), 1)
        for j, i in product(range(0, len(y) - 1, rows), range(0, len(x) - 1, most)):
            yield SquareGrid(self.crs, x[i : i + most + 1], y[j : j + rows + 1])

    def regions(self, lattice: Lattice) -> Polygons:
        """The squares in the lattice's CRS."""
        squares = self.squares
        if self.crs == lattice.crs:
            return squares
        if np.diff(self.x_edges).max() > _STRAIGHT_METRES:
            squares = shapely.segmentize(squares, _STRAIGHT_METRES)
        return shapely.transform(squares, partial(self.in_lattice_crs, lattice))

    def in_lattice_crs(self, lattice: Lattice, points: Floats) -> Floats:
        """Points of the grid's plane, with longitudes at their turn nearest the bounds."""
        if self.crs == lattice.crs:
            return points
        lon, lat = transformer(self.crs, lattice.crs).transform(*points.T)
        middle = lattice.bounds.west + lattice.width / 2
        return np.c_[lon - 360 * np.round((lon - middle) / 360), lat]


def square_grid(lattice: Lattice, metres: float, most: int, option: str = "--grid ") -> SquareGrid:
    """A grid in the lattice's own projected CRS, or in one chosen for a lattice in degrees."""
    if not lattice.geographic:
        return SquareGrid(lattice.crs, *own_edges(lattice, metres, most, option))
    crs, extent = projection_for(lattice)
    x, y = edges(extent, np.full(2, metres), metres, most, option)
    if needs_cylinder(lattice):  # Whole cells might overhang the globe.
        x, y = np.clip(x, *extent[::2]), np.clip(y, *extent[1::2])
    return SquareGrid(crs, x, y)
