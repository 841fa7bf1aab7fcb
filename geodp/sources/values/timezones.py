"""Seconds since 1970, moved between UTC and the wall clock of a time zone."""

from collections.abc import Callable
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodp.domain.arrays import Floats
from geodp.sources.values.cells import from_numpy, to_numpy

FIRST, LAST = -62_135_596_800, 253_402_300_799  # The years 1 to 9999.

_known_names = cache(available_timezones)


def to_wall_clock(seconds: Floats, timezone: str) -> Floats:
    """What a zone's clocks show at instants of UTC."""
    return _shifted(seconds, lambda at: pc.local_timestamp(at.view(pa.timestamp("s", timezone))))


def to_utc(seconds: Floats, timezone: str) -> Floats:
    """The instants at which a zone's clocks show these times: the first, if they do so twice."""
    return _shifted(
        seconds,
        lambda at: pc.assume_timezone(at, timezone, ambiguous="earliest", nonexistent="latest"),
    )


def named_to_utc(seconds: Floats, name: str, own: str) -> Floats:
    """The same for a name that follows a time, or NaN if it is not known.

    Several zones share abbreviations such as CST, so only those of the ``own`` zone are known.

    Examples
    --------
    >>> [named_to_utc(np.zeros(1), name, "Europe/Paris").item() for name in ("CEST", "CST")]
    [-7200.0, nan]
    """
    if "/" in name and name in _known_names():
        return to_utc(seconds, name)
    seasons = [datetime(2024, month, 1, tzinfo=ZoneInfo(own)) for month in (1, 7)]
    offset = {day.tzname(): day.utcoffset() for day in seasons}.get(name.upper())
    return seconds - (np.nan if offset is None else offset.total_seconds())


def _shifted(seconds: Floats, shift: Callable[[pa.Array], pa.Array]) -> Floats:
    known, shifted = (seconds >= FIRST) & (seconds <= LAST), np.full(seconds.shape, np.nan)
    ticks = from_numpy(seconds[known].astype(np.int64)).view(pa.timestamp("s"))
    shifted[known] = to_numpy(shift(ticks), np.int64, 0)
    return shifted
