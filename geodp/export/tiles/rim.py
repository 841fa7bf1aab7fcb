"""The edge of the globe in a world projection, and the corners of the map that lie beyond it."""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, transformer
from geodp.geometry.extents import lonlat_extent, within_reach

_STEP_OUT = 0.02


class Rim(NamedTuple):
    """In lattice coordinates.

    Attributes
    ----------
    centre, radius
        The middle of the globe, and a distance from it that is well beyond the bounds.
    sides
        Which of the globe's west, south, east and north edges have nothing beyond them. In a polar
        projection, only one has.
    """

    centre: Floats
    radius: float
    sides: Bools

    @classmethod
    def of(cls, lattice: Lattice) -> "Rim | None":
        """None if the CRS cannot draw the whole globe."""
        west, south, east, north = within_reach(lonlat_extent(lattice))
        lon, lat = np.meshgrid(np.linspace(west, east, 33), np.linspace(south, north, 33))
        project = transformer(LONLAT, lattice.crs).transform
        lon, lat = (np.array([v[:, 0], v[0], v[:, -1], v[-1]]) for v in (lon, lat))
        x, y = project(lon, lat)
        if not np.isfinite([x, y]).all():
            return None
        middle = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
        steps = _STEP_OUT * np.array([x - middle[0], y - middle[1]])
        outside = np.array([x, y]) + steps
        # A place that is off the globe does not come back from longitude and latitude.
        returned = project(*transformer(lattice.crs, LONLAT).transform(*outside))
        on_globe = np.hypot(*(returned - outside)) < np.hypot(*steps) / 2
        centre = (np.array(middle) - lattice.bounds[:2]) * lattice.scale
        radius = 4 * (np.abs(centre).max() + lattice.side)
        return cls(centre, radius, ~on_globe.any(axis=1))

    def fanned(
        self, across: Floats, down: Floats, nodes: Floats, at_edge: Bools
    ) -> tuple[Floats, Floats, Floats]:
        """A tile's mesh with one more row or column, of no size in the tile, on each rim.

        ``at_edge`` says which of the mesh's four sides are the globe's.
        """
        west, south, east, north = (at_edge & self.sides).astype(int).tolist()
        if not (west or south or east or north):
            return across, down, nodes
        margins = (south, north), (west, east)
        added = np.pad(np.zeros(nodes.shape[:2], bool), margins, constant_values=True)
        nodes = np.pad(nodes, (*margins, (0, 0)), "edge")
        rays = nodes[added] - self.centre
        nodes[added] += rays * self.radius / np.linalg.norm(rays, axis=1, keepdims=True)
        return np.pad(across, margins[1], "edge"), np.pad(down, margins[0], "edge"), nodes
