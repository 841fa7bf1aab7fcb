"""The XYZ tiles of web maps."""

import math
from typing import Any, NamedTuple

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.bounds import Bounds

EXTENT = 4096
"""The side of a tile in its own units."""

MAX_LATITUDE = 85.0511287798066


class Tile(NamedTuple):
    """A tile; rows count from the north.

    Examples
    --------
    >>> Tile(1, 1, 0).reach
    Bounds(west=0.0, south=0.0, east=180.0, north=90)
    """

    z: int
    x: int
    y: int

    @property
    def reach(self) -> Bounds:
        """The extent whose points the tile counts. The top and bottom rows reach the poles."""
        last = (1 << self.z) - 1
        south, north = self.latitudes(np.array([EXTENT, 0.0])).tolist()
        west, east = (360 * x / (last + 1) - 180 for x in (self.x, self.x + 1))
        return Bounds(west, -90 if self.y == last else south, east, 90 if self.y == 0 else north)

    @property
    def children(self) -> list["Tile"]:
        return [Tile(self.z + 1, 2 * self.x + i, 2 * self.y + j) for i in (0, 1) for j in (0, 1)]

    @property
    def parent(self) -> "Tile":
        """The world is its own."""
        return Tile(max(self.z - 1, 0), self.x >> 1, self.y >> 1)

    def longitudes(self, across: Floats) -> Floats:
        return (self.x + across / EXTENT) * (360 / 2**self.z) - 180

    def latitudes(self, down: Floats) -> Floats:
        angles = math.pi - (self.y + down / EXTENT) * (math.tau / 2**self.z)
        return np.degrees(np.arctan(np.sinh(angles)))

    def across(self, longitudes: Any) -> Any:
        return (longitudes + 180) * (EXTENT * 2**self.z / 360) - self.x * EXTENT

    def down(self, latitudes: Any) -> Any:
        """Tile units from the top. Latitudes beyond the map come to lie on its edge."""
        on_map = np.minimum(np.maximum(latitudes, -MAX_LATITUDE), MAX_LATITUDE)
        angles = np.arcsinh(np.tan(np.radians(on_map)))
        return (math.pi - angles) * (EXTENT * 2**self.z / math.tau) - self.y * EXTENT


def overlaps(tile: Tile, extent: Bounds) -> list[tuple[int, Bounds]]:
    """The parts of an extent in a tile, each with what was added to its longitudes: 0 or ±360."""
    reach = tile.reach
    south, north = max(reach.south, extent.south), min(reach.north, extent.north)
    spans = [
        (turn, max(reach.west + turn, extent.west), min(reach.east + turn, extent.east))
        for turn in (-360, 0, 360)
    ]
    return [
        (turn, Bounds(west, south, east, north))
        for turn, west, east in spans
        if west < east and south < north
    ]
