"""The public grid of finest cells on which points are counted."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, is_geographic, metres_per_unit
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_DEPTH

_FARTHEST = 1e9
"""In metres or feet, several times round the globe."""


@dataclass(frozen=True)
class Lattice:
    """The bounds cut into ``2**depth`` by ``2**depth`` half-open cells.

    *Lattice coordinates* count cells from the south-west corner, from 0 to ``side``.
    ``geographic`` is kept here so that queries need no CRS database.

    Examples
    --------
    >>> lattice = Lattice.covering(Bounds(170, -20, -170, 0), depth=2)
    >>> lattice.to_lattice(np.array([-175.0]), np.array([-10.0]))
    (array([3.]), array([2.]))
    """

    bounds: Bounds
    depth: int
    crs: str = LONLAT
    geographic: bool = True

    def __post_init__(self) -> None:
        west, south, east, north = self.bounds
        typed = " ".join(f"{edge:.10g}" for edge in self.bounds)
        if self.geographic and not (
            min(west, east) >= -180 and max(west, east) <= 360 and south >= -90 and north <= 90
        ):
            raise GeodpError(
                f"The bounds {typed} are not longitudes and latitudes. Give west south east "
                "north, longitude first, or name a projected system with --crs."
            )
        if not min(self.width, self.height) > 1e-10 * max(map(abs, self.bounds)):
            raise GeodpError(
                f"The bounds {typed} enclose no area. Give west south east north, with south "
                "below north and west left of east."
            )
        if max(map(abs, self.bounds)) > _FARTHEST:
            raise GeodpError(f"The bounds {typed} reach far beyond the Earth. Check their units.")
        if self.geographic and self.width > 360:
            raise GeodpError(f"The bounds {typed} circle the globe more than once. Narrow them.")

    @classmethod
    def covering(
        cls, bounds: Bounds, crs: str = LONLAT, depth: int | None = None, resolution: float = 1.0
    ) -> "Lattice":
        """The lattice of a given depth, else the one with cells nearest ``resolution`` metres."""
        whole = cls(bounds, 0, crs, is_geographic(crs))
        if not whole.geographic and _look_like_degrees(bounds):
            raise GeodpError(
                f"The bounds look like degrees, but are read in {crs[:40]}, where they span a few "
                "metres. Add --crs EPSG:4326, or give the bounds in that system."
            )
        if depth is None:
            depth = min(max(round(math.log2(max(whole.cell_metres) / resolution)), 0), MAX_DEPTH)
        return cls(bounds, depth, crs, whole.geographic)

    @property
    def side(self) -> int:
        return 1 << self.depth

    @property
    def width(self) -> float:
        width = self.bounds.east - self.bounds.west
        return width + 360 if self.geographic and width < 0 else width

    @property
    def height(self) -> float:
        return self.bounds.north - self.bounds.south

    @property
    def scale(self) -> tuple[float, float]:
        """Cells per unit of x and of y."""
        return self.side / self.width, self.side / self.height

    @property
    def slack(self) -> float:
        """In cells, how far short of a line floating point may leave a point that lies on it."""
        return min(4 * math.ulp(max(map(abs, self.bounds))) * max(self.scale), 0.01)

    @property
    def cell_metres(self) -> tuple[float, float]:
        """The width and height of a cell at the middle of the bounds."""
        metres = metres_per_unit(self.crs) / self.side
        middle = math.radians(self.bounds.south + self.height / 2) if self.geographic else 0
        return self.width * metres * math.cos(middle), self.height * metres

    @property
    def whole(self) -> Rects:
        """The one rectangle that holds every cell."""
        return np.array([[0, 0, self.side, self.side]], dtype=np.int32)

    def to_lattice(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Lattice coordinates of points. A longitude is taken at its turn nearest the bounds."""
        x = x - self.bounds.west
        middle = self.width / 2
        near = middle - 180 <= np.min(x, initial=0) <= np.max(x, initial=0) <= middle + 180
        if self.geographic and not near:
            x = x - 360 * np.round((x - middle) / 360)
        return x * self.scale[0], (y - self.bounds.south) * self.scale[1]

    def to_map(self, rects: Rects | Floats) -> Floats:
        """Map coordinates of rectangles. Past the antimeridian, longitudes run on above 180."""
        return rects / np.tile(self.scale, 2) + np.tile(self.bounds[:2], 2)


def _look_like_degrees(bounds: Bounds) -> bool:
    """Whole numbers, and bounds that start at 0, may be a made-up plane."""
    west, south, east, north = bounds
    in_range = max(abs(west), abs(east)) <= 180 and max(abs(south), abs(north)) <= 90
    made_up = west == south == 0 or all(edge % 1 == 0 for edge in bounds)
    return in_range and not made_up and max(east - west, north - south) < 10
