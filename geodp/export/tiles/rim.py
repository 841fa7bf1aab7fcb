"""The edge of the globe in a projection, and the parts of the map that lie beyond it."""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, middle_meridian, transformer
from geodp.geometry.extents import lonlat_extent, within_reach

_STEP_OUT = 0.02


class Rim(NamedTuple):
    """In lattice coordinates.

    Attributes
    ----------
    centre, radius
        The middle of the globe, or a cone's apex; a distance from it well beyond the bounds.
    sides
        Which of the globe's west, south, east and north edges have nothing beyond them. In a polar
        projection, only one has.
    gap
        In a conic projection, the direction from the apex to the middle of the wedge that is cut
        out of the map.
    """

    centre: Floats
    radius: float
    sides: Bools
    gap: Floats | None = None

    @classmethod
    def of(cls, lattice: Lattice) -> "Rim | None":
        """None if the bounds stay on the globe, or the CRS cannot draw its edge."""
        extent = lonlat_extent(lattice)
        west, south, east, north = within_reach(extent)
        is_whole, poles = extent[1::2] == (-90, 90), np.abs([south, north]) > 89.9999
        if poles.any() and (cone := _cone(lattice)):
            apex, gap = cone
            sides = np.array([is_whole, poles[0], is_whole, poles[1]])
            return cls(apex, 8 * (np.abs(apex).max() + lattice.side), sides, gap)
        if not is_whole:
            return None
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
        if self.gap is None:
            rays = nodes[added] - self.centre
            nodes[added] += rays * self.radius / np.linalg.norm(rays, axis=1, keepdims=True)
        else:  # Rows go to the apex or away from it, and columns round it to close the gap.
            rays = nodes - self.centre
            lengths = np.linalg.norm(rays, axis=2, keepdims=True)
            rays /= lengths
            rays[:, [0] * west + [-1] * east] = self.gap
            below, above = (0, self.radius) if lengths[0, 0] < lengths[-1, 0] else (self.radius, 0)
            lengths[[0] * south], lengths[[-1] * north] = below, above
            nodes[added] = (self.centre + lengths * rays)[added]
        return np.pad(across, margins[1], "edge"), np.pad(down, margins[0], "edge"), nodes


def _cone(lattice: Lattice) -> tuple[Floats, Floats] | None:
    """A conic projection's apex and the direction of its gap. None for any other projection."""
    if (middle := middle_meridian(lattice.crs)) is None:
        return None
    places = np.meshgrid(np.add(middle, [-90, 0, 90]), [-45, 0, 45])
    x, y = lattice.to_lattice(*transformer(LONLAT, lattice.crs).transform(*places))
    if not np.isfinite([x, y]).all():
        return None
    # Its meridians are straight lines that meet in one point.
    normals = np.tile(np.c_[y[2] - y[0], x[0] - x[2]], (3, 1))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    offsets = np.sum(normals * np.c_[x.ravel(), y.ravel()], axis=1)
    apex = np.linalg.lstsq(normals, offsets, rcond=1e-6)[0]
    if not np.allclose(normals @ apex, offsets, 0, 1e-6 * np.ptp(x)):
        return None
    gap = apex - (x[1, 1], y[1, 1])
    return apex, gap / np.linalg.norm(gap)
