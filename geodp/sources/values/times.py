"""The time of each row on the wall clock of the declared time zone."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from geodp.domain.arrays import Bools
from geodp.domain.job.reading import Reading
from geodp.sources.values.time_spellings import (
    DATE,
    DAY,
    UTC,
    WALL,
    Seconds,
    read_clocks,
    read_times,
)
from geodp.sources.values.timezones import FIRST, LAST, to_utc, to_wall_clock

_NO_TIME = np.datetime64("NaT", "s")


class Times(NamedTuple):
    """Wall-clock times as ``datetime64[s]``.

    Attributes
    ----------
    time
        NaT for a value that is no time, or that can be read in several ways.
    possible
        Shape (values, readings): the readings of each ambiguous value, and NaT elsewhere. None
        if no value is ambiguous.
    hour_unknown
        Which values are ambiguous because they leave the time of day open, where it is needed.
        Their ``possible`` reading is midnight, where slices of whole days would place a date.
    """

    time: NDArray[np.datetime64]
    possible: NDArray[np.datetime64] | None
    hour_unknown: Bools


def times(
    array: pa.Array, reading: Reading, clock: pa.Array | None = None, hourly: bool = False
) -> Times:
    """Read a column of times, or one of dates with one of ``clock`` times.

    If the slices are ``hourly``, or otherwise cut a day, a date alone is not taken for midnight.

    Examples
    --------
    >>> spellings = pa.array(["2024-01-31T17:00Z", "31/1/2024 12:00", "1706720400"])
    >>> {str(time) for time in times(spellings, Reading(timezone="America/New_York")).time}
    {'2024-01-31T12:00:00'}
    """
    seconds, kinds = read_times(array, reading)
    hour_unknown = np.zeros(len(array), bool)
    if clock is not None:
        midnights = _midnights((seconds, kinds), reading)
        (seconds, kinds), hour_unknown = read_clocks(clock, reading)
        seconds = midnights + np.where(hour_unknown[:, None], 0, seconds)
    elif reading.bare_dates == "midnight":
        kinds = np.where(kinds == DATE, WALL, kinds)
    elif hourly:
        hour_unknown = ((kinds == DATE) & ~np.isnan(seconds)).any(axis=1)
    readings = _wall_clock((seconds, kinds), reading)
    if readings.shape[1] == 1 and not hour_unknown.any():
        return Times(readings[:, 0], None, hour_unknown)
    earliest = np.fmin.reduce(readings, axis=1)
    ambiguous = hour_unknown | (earliest < np.fmax.reduce(readings, axis=1))
    earliest[ambiguous] = readings[~ambiguous] = _NO_TIME
    return Times(earliest, readings if ambiguous.any() else None, hour_unknown)


def _midnights(dates: Seconds, reading: Reading) -> NDArray[np.float64]:
    """The start of each date. Databases store one as midnight, either local or in UTC."""
    seconds, kinds = dates
    local = (kinds == UTC) & (seconds % DAY != 0)
    seconds[local] = to_wall_clock(seconds[local], reading.plain_timezone)
    return seconds - seconds % DAY


def _wall_clock(found: Seconds, reading: Reading) -> NDArray[np.datetime64]:
    seconds, kinds = found
    instants = np.broadcast_to(kinds == UTC, seconds.shape)
    if reading.plain_timezone != (timezone := reading.timezone or "UTC"):
        elsewhere = np.broadcast_to(kinds == WALL, seconds.shape)
        seconds[elsewhere] = to_utc(seconds[elsewhere], reading.plain_timezone)
        instants = instants | elsewhere
    if timezone != "UTC" and instants.any():
        seconds[instants] = to_wall_clock(seconds[instants], timezone)
    known = (seconds >= FIRST) & (seconds <= LAST)
    return np.where(known, np.where(known, seconds, 0).astype(np.int64).view("M8[s]"), _NO_TIME)
