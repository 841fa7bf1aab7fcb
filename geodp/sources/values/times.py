"""Dates and times in a declared or standard format, each read by itself."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from geodp.domain.arrays import Floats
from geodp.domain.job.reading import Reading
from geodp.sources.values.cells import from_numpy, plain, to_numpy
from geodp.sources.values.numbers import extract, matches, numbers

_DAY = 86_400
_FIRST, _LAST = -62_135_596_800, 253_402_300_799  # The years 1 to 9999.
_YEAR_1000 = -30_610_224_000
_SPREADSHEET_DAYS_IN_1970, _SPREADSHEET_DAYS_IN_2100 = 25_569, 73_051
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_NO_TICKS = np.iinfo(np.int64).min

_ORDERS = {"dmy": "%d %m %y", "mdy": "%m %d %y", "ymd": "%y %m %d"}
_UNAMBIGUOUS = ("%Y %m %d", "%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_DATE = (
    r"(?:19|20)\d{6}|\d{4}[-/.]\d\d?[-/.]\d\d?|(?:\d\d?[-/.] ?\d\d?[-/.] ?"
    r"|\d\d?[-/. a-z]+,? ?|[a-z]+[-/. ]+\d\d?[a-z]*[-/., ]+)(?:\d{4}|\d\d)"
)
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,]\d+)?)?)?"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: UTC)?"
)
_DATE_AND_CLOCK = rf"(?i)^\s*{_WEEKDAY}(?P<date>{_DATE})(?:(?:T|,?\s+|:){_CLOCK}|Z| UTC)?\s*$"
_REWRITES = {
    "\N{NARROW NO-BREAK SPACE}": " ",  # Unicode's locale data puts it before AM and PM.
    r"^(\d{4}-\d\d-\d\d)-(\d\d)$": r"\1 \2",  # An hourly partition.
    r"(?i)([a-z]{3} +\d\d?) +(\d\d?:.*) (\d{4})\s*$": r"\1 \3 \2",  # C's ctime, with the year last.
}
_DATE_REWRITES = {
    r"^(\d{4})(\d\d)(\d\d)$": r"\1 \2 \3",
    r"(?i)(\d)(?:st|nd|rd|th)": r"\1",
    r"(?i)([a-z]{3})[a-z]*": r" \1 ",
    r"[-/., ]+": " ",
    r"^ ": "",
}

Seconds = tuple[Floats, Any]
"""Seconds since 1970, NaN where unreadable, and which of them are UTC rather than wall clock.

Both have a row for each value and a column for each way of reading it, or broadcast to that.
"""


class Times(NamedTuple):
    """Wall-clock times as ``datetime64[s]``.

    Attributes
    ----------
    time
        NaT for a value that is no time, or that can be read in several ways.
    possible
        Shape (values, readings): the readings of each ambiguous value, and NaT elsewhere. None
        if no value is ambiguous.
    """

    time: NDArray[np.datetime64]
    possible: NDArray[np.datetime64] | None


def times(array: pa.Array, reading: Reading) -> Times:
    """Read a column as times on the wall clock of the declared time zone.

    Examples
    --------
    >>> spellings = pa.array(["2024-01-31T17:00Z", "31/1/2024 12:00", "1706720400"])
    >>> {str(time) for time in times(spellings, Reading(timezone="America/New_York")).time}
    {'2024-01-31T12:00:00'}
    """
    readings = _wall_clock(*_seconds(plain(array), reading), reading.timezone)
    if readings.shape[1] == 1:
        return Times(readings[:, 0], None)
    earliest = np.fmin.reduce(readings, axis=1)
    ambiguous = earliest < np.fmax.reduce(readings, axis=1)
    earliest[ambiguous] = readings[~ambiguous] = np.datetime64("NaT", "s")
    return Times(earliest, readings if ambiguous.any() else None)


def _wall_clock(seconds: Floats, is_utc: Any, timezone: str | None) -> NDArray[np.datetime64]:
    known = (seconds >= _FIRST) & (seconds <= _LAST)
    clock = np.where(known, seconds, 0).astype(np.int64)
    if timezone is not None and (instants := known & is_utc).any():
        local = pc.local_timestamp(from_numpy(clock[instants]).view(pa.timestamp("s", timezone)))
        clock[instants] = to_numpy(local, np.int64, 0)
    return np.where(known, clock, _NO_TICKS).view("M8[s]")


def _seconds(array: pa.Array, reading: Reading) -> Seconds:
    kind = array.type
    if pa.types.is_timestamp(kind):
        return _from_timestamps(array)[:, None], kind.tz is not None
    if pa.types.is_date32(kind):
        return numbers(array.view(pa.int32()))[:, None] * _DAY, False
    if pa.types.is_date64(kind):
        return numbers(array.view(pa.int64()))[:, None] // 1000, False
    if reading.time_format is not None:
        return _in_format(array, reading.time_format)
    if kind != pa.large_binary():
        return _from_numbers(numbers(array), reading.date_order)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            array[:8].cast(pa.large_string()).cast(iso)  # Failing is slow, so fail early.
            return _seconds(array.cast(pa.large_string()).cast(iso), reading)
        except (pa.ArrowInvalid, UnicodeError):
            continue
    distinct = array.dictionary_encode(null_encoding="encode")  # Dates and minutes repeat.
    seconds, is_utc = _from_text(distinct.dictionary, reading.date_order)
    index = to_numpy(distinct.indices, np.int32, 0)
    return seconds[index], is_utc[index]


def _from_timestamps(array: pa.Array) -> Floats:
    ticks = to_numpy(array, np.int64, _NO_TICKS)
    return np.where(ticks == _NO_TICKS, np.nan, ticks // _TICKS[array.type.unit])


def _strptime(text: pa.Array, pattern: str) -> Floats:
    # A view skips the check for UTF-8, which one value could fail.
    parsed = pc.strptime(text.view(pa.large_string()), pattern, "s", error_is_null=True)
    seconds = _from_timestamps(parsed)
    # %Y would take "24" for the year 24.
    return np.where((seconds >= _YEAR_1000) | matches(text, r"^0\d{3}\D"), seconds, np.nan)


def _in_format(array: pa.Array, pattern: str) -> Seconds:
    if pattern == "%s":
        return _unix(numbers(array))[:, None], True
    text = array if array.type == pa.large_binary() else _digits(numbers(array))
    text = pc.replace_substring_regex(text, r"^\s+|\s+$", "")
    if "%f" in pattern:  # Arrow has no directive for fractions of a second.
        text = pc.replace_substring_regex(text, r"(:\d\d|\d{6})[.,]\d+", r"\1")
        pattern = pattern.replace(".%f", "").replace(",%f", "")
    return _strptime(text, pattern)[:, None], "%z" in pattern or pattern.endswith(("Z", "UTC"))


def _digits(values: Floats) -> pa.Array:
    """Whole numbers as text, and 0 for any other."""
    whole = (abs(values) < 2**53) & (values == np.floor(values))
    return plain(from_numpy(np.where(whole, values, 0).astype(np.int64)).cast(pa.large_string()))


def _unix(values: Floats) -> Floats:
    """Unix time in seconds to nanoseconds, told apart by size."""
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1, 1e3, 1e6], 1e9)
    return np.where(values < 1e19, np.floor(values / scale), np.nan)


def _from_numbers(values: Floats, date_order: str | None) -> Seconds:
    """Tell by its size whether a number is a spreadsheet's day, 20240131 or Unix time."""
    is_utc = values >= 1e8
    seconds = np.where(is_utc, _unix(values), np.nan)
    serial = (values >= 1e4) & (values < _SPREADSHEET_DAYS_IN_2100)
    seconds[serial] = np.round((values[serial] - _SPREADSHEET_DAYS_IN_1970) * _DAY)
    for shift in (1, 1e4, 1e6):  # A date alone, with minutes, with seconds.
        rows, packed = _packed(values, shift)
        seconds[rows], is_utc[rows] = packed, False
    # 2024070108 is a date with an hour, and also a Unix time in 2034.
    rows, packed = _packed(values, 100)
    if date_order == "ymd":
        seconds[rows], is_utc[rows] = packed, False
    elif len(rows):
        seconds = np.column_stack([seconds, np.full(len(values), np.nan)])
        seconds[rows, 1] = packed
        return seconds, is_utc[:, None] & [True, False]
    return seconds[:, None], is_utc[:, None]


def _packed(values: Floats, shift: float) -> tuple[Any, Floats]:
    """The numbers that start with a year and whose date, as 20240131, is followed by ``shift``."""
    rows = np.flatnonzero((values >= 1900_00_00 * shift) & (values < 2100_00_00 * shift))
    date, clock = np.divmod(values[rows] * (1e6 / shift), 1e6)
    midnight = _dates(_digits(date), "ymd")[:, 0] if len(rows) else date
    return rows, midnight + _time_of_day(clock // 1e4, clock // 100 % 100, clock % 100)


def _from_text(text: pa.Array, date_order: str | None) -> Seconds:
    seconds = np.full((len(text), len(_ORDERS)), np.nan)
    is_utc = np.zeros(seconds.shape, bool)
    numeric = matches(text, r"^\s*\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?\s*$")
    found, in_utc = _from_numbers(numbers(text.take(from_numpy(numeric.nonzero()[0]))), date_order)
    seconds[numeric, : found.shape[1]], is_utc[numeric, : found.shape[1]] = found, in_utc
    rows, parts, _ = extract(_rewritten(text, _REWRITES), np.flatnonzero(~numeric), _DATE_AND_CLOCK)
    if len(rows):
        seconds[rows] = _dates(parts["date"], date_order) + _since_midnight(parts)[:, None]
        is_utc[rows] = (matches(parts["utc"], ".") | matches(parts["sign"], "."))[:, None]
    return seconds, is_utc


def _rewritten(text: pa.Array, rewrites: dict[str, str]) -> pa.Array:
    for pattern, replacement in rewrites.items():
        if matches(text, pattern).any():  # Matching is much faster than replacing.
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _dates(text: pa.Array, date_order: str | None) -> Floats:
    """Each date's midnight, with a column for each order that its numbers may be in."""
    distinct = text.dictionary_encode()
    dates = _rewritten(distinct.dictionary, _DATE_REWRITES)

    def first_of(*patterns: str) -> Floats:
        return np.fmin.reduce([_strptime(dates, pattern) for pattern in patterns])

    certain = first_of(*_UNAMBIGUOUS)
    orders = _ORDERS.values() if date_order is None else [_ORDERS[date_order]]
    readings = np.column_stack([first_of(order, order.replace("y", "Y")) for order in orders])
    readings = np.where(np.isnan(certain)[:, None], readings, certain[:, None])
    return readings[to_numpy(distinct.indices, np.int32, 0)]


def _since_midnight(parts: dict[str, pa.Array]) -> Floats:
    """The seconds that the groups of ``_CLOCK`` add to a date, less their offset from UTC."""

    def number(name: str) -> Floats:
        digits = pc.ascii_lpad(parts[name].cast(pa.large_string()), 1, "0")
        return numbers(digits.cast(pa.int32()))

    hour = number("hour")
    twelve_hours = matches(parts["half"], ".") & (hour <= 12)
    hour = np.where(twelve_hours, hour % 12 + 12 * matches(parts["half"], "[pP]"), hour)
    offset = number("hours") * 3600 + number("minutes") * 60
    offset = np.where(matches(parts["sign"], "-"), -offset, offset)
    return _time_of_day(hour, number("minute"), number("second")) - offset


def _time_of_day(hour: Floats, minute: Floats, second: Floats) -> Floats:
    """Unlike ``strptime``, this allows 24:00 and leap seconds."""
    seconds = hour * 3600 + minute * 60 + np.minimum(second, 59)
    return np.where((seconds <= _DAY) & (minute < 60) & (second < 61), seconds, np.nan)
