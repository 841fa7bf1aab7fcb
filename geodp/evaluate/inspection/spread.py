"""Where and when the rows lie, as running totals."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from geodp.domain.arrays import Floats
from geodp.domain.axes.slices import periods


class Extent:
    """The bounds of some points in degrees. West is above east if they span the antimeridian."""

    def __init__(self) -> None:
        # Longitude, longitude counted from 0 to 360, and latitude.
        self._least, self._most = np.full(3, np.inf), np.full(3, -np.inf)

    def add(self, lon: Floats, lat: Floats) -> None:
        if len(lon):
            columns = lon, np.where(lon < 0, lon + 360, lon), lat
            self._least = np.minimum(self._least, [column.min() for column in columns])
            self._most = np.maximum(self._most, [column.max() for column in columns])

    @property
    def bounds(self) -> tuple[float, float, float, float] | None:
        if np.isinf(self._least).any():
            return None
        west, turned_west, south = self._least.tolist()
        east, turned_east, north = self._most.tolist()
        if turned_east - turned_west < 180 < east - west:
            west, east = turned_west, round(turned_east - 360, 12)
        return west, south, east, north


@dataclass
class Times:
    """The first and last time on the clock of a time zone, and the rows in each hour of the day."""

    timezone: str
    first: str
    last: str
    by_hour: list[int]


def with_times(seen: Times | None, times: NDArray[np.datetime64], timezone: str) -> Times | None:
    """The totals with some more readable times."""
    if not len(times):
        return seen
    first, last = (str(time).replace("T", " ") for time in (times.min(), times.max()))
    by_hour = np.bincount(periods(times, "hour") % 24, minlength=24)
    if seen is not None:
        first, last, by_hour = min(first, seen.first), max(last, seen.last), by_hour + seen.by_hour
    return Times(timezone, first, last, by_hour.tolist())
