"""Square cells of a given size in metres."""

import math

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import crs_name, metres_per_unit, transformer
from geodp.domain.errors import GeodpError


def own_edges(lattice: Lattice, metres: float, most: int) -> tuple[Floats, Floats]:
    """The x and y edges of a grid in the lattice's CRS. In degrees, it is square at the middle."""
    steps = metres / np.array(lattice.cell_metres) / lattice.scale
    extent = lattice.to_map(lattice.whole)[0]
    if not lattice.geographic:
        return edges(extent, np.full(2, metres / metres_per_unit(lattice.crs)), metres, most)
    x, y = edges(extent - np.tile(extent[:2], 2), steps, metres, most)
    return x + extent[0], y + extent[1]


def edges(extent: Floats, steps: Floats, metres: float, most: int) -> tuple[Floats, Floats]:
    """The multiples of two steps that cover an extent, if they make at most ``most`` cells."""
    first, last = np.floor(extent[:2] / steps + 1e-9), np.ceil(extent[2:] / steps - 1e-9)
    last = np.maximum(last, first + 1)
    if (cells := np.prod(last - first)) > most:
        enough = float(f"{metres * math.sqrt(cells / most) * 1.06:.2g}")
        raise GeodpError(
            f"--grid {metres:g} would make {cells:,.0f} cells, and the limit for this format is "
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
    elif lattice.width > 6:
        crs = crs_name(f"+proj=laea +lon_0={lon} +lat_0={lat} +datum=WGS84")
    else:
        crs = f"EPSG:{(32601 if lat >= 0 else 32701) + int((lon + 180) // 6)}"
    # Slightly inside, so that the two sides of a world map stay apart.
    steps = np.linspace(1e-9, 1 - 1e-9, 257)
    mesh = np.meshgrid(west + steps * lattice.width, south + steps * lattice.height)
    x, y = transformer(lattice.crs, crs).transform(*mesh)
    return crs, np.array([x.min(), y.min(), x.max(), y.max()])
