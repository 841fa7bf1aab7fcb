"""Dates, times and times of day in a declared or standard format, each read by itself."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from geodp.domain.arrays import Bools, Floats
from geodp.domain.job.reading import Reading
from geodp.sources.values.cells import from_numpy, plain, to_bytes, to_numpy
from geodp.sources.values.numbers import extract, matches, numbers
from geodp.sources.values.timezones import named_to_utc

DAY = 86_400
WALL, UTC, DATE = range(3)
"""The kinds of value: a time on some wall clock, an instant, and a date with no time of day."""

_YEAR_1000, _YEAR_2000 = -30_610_224_000, 946_684_800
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
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?:(?:\s+|\s*\[)(?P<zone>[a-z]{2,}(?:/[\w+-]+)*)\]?| \([a-z ]+ time\))?"
)
_DATE_AND_CLOCK = rf"(?i)^\s*{_WEEKDAY}(?P<date>{_DATE})(?:(?:T|,?\s+|:){_CLOCK}|Z| UTC)?\s*$"
_CLOCK_ALONE = rf"(?i)^\s*(?:(?:1899-12-3.|19[07]0-01-01)[T ])?{_CLOCK}\s*$"
_NUMBER = r"^\s*\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?\s*$"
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
"""Seconds since 1970, NaN where unreadable, and the kind of each value.

Both have a row for each value and a column for each way of reading it, or broadcast to that.
"""


def read_times(array: pa.Array, reading: Reading) -> Seconds:
    """Read a column of dates or times, of any type."""
    array = plain(array)
    kind = array.type
    if pa.types.is_timestamp(kind):
        return _from_timestamps(array)[:, None], WALL if kind.tz is None else UTC
    if pa.types.is_date32(kind):
        return numbers(array.view(pa.int32()))[:, None] * DAY, DATE
    if pa.types.is_date64(kind):
        return numbers(array.view(pa.int64()))[:, None] // 1000, DATE
    if pattern := reading.time_formats[0]:
        return _in_format(array, pattern)
    if kind != pa.large_binary():
        return _from_numbers(numbers(array), reading.date_order)
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            array[:8].cast(pa.large_string()).cast(iso)  # Failing is slow, so fail early.
            seconds, kinds = read_times(array.cast(pa.large_string()).cast(iso), reading)
            is_date = np.diff(to_bytes(array)[0]) == len("2024-01-31")
            return seconds, np.where(is_date, DATE, kinds)[:, None]
        except (pa.ArrowInvalid, UnicodeError):
            continue
    distinct = array.dictionary_encode(null_encoding="encode")  # Dates and minutes repeat.
    seconds, kinds = _from_text(distinct.dictionary, reading)
    index = to_numpy(distinct.indices, np.int32, 0)
    return seconds[index], kinds[index]


def read_clocks(array: pa.Array, reading: Reading) -> tuple[Seconds, Bools]:
    """Read a column of times of day, and say which are ambiguous, as 830 is.

    Examples
    --------
    >>> (seconds, _), ambiguous = read_clocks(pa.array(["1:00 am", "10000", "100"]), Reading())
    >>> seconds.ravel().tolist(), ambiguous.tolist()
    ([3600.0, 3600.0, nan], [False, False, True])
    """
    array, unambiguous = plain(array), np.zeros(len(array), bool)
    kind = array.type
    if pa.types.is_time(kind) or pa.types.is_duration(kind):
        ticks = numbers(array.view(pa.int32() if kind.bit_width == 32 else pa.int64()))
        return (ticks[:, None] // _TICKS[kind.unit], WALL), unambiguous
    if pa.types.is_timestamp(kind):
        seconds, kinds = read_times(array, reading)
        return (seconds % DAY, kinds), unambiguous
    if pattern := reading.time_formats[1]:
        return _clocks_in_format(array, pattern), unambiguous
    values = numbers(array) if kind != pa.large_binary() else _bare_numbers(array)
    with np.errstate(invalid="ignore"):
        seconds = _time_of_day(values // 1e4, values // 100 % 100, values % 100 // 1)
    seconds = np.where(values < 1, np.round(values * DAY), seconds)  # As in spreadsheets.
    ambiguous, kinds = (values >= 1) & (values < 1e4), np.full(len(array), WALL)
    seconds[ambiguous | (values < 0)] = np.nan
    if kind == pa.large_binary():
        rows, parts, _ = extract(array, np.flatnonzero(np.isnan(values)), _CLOCK_ALONE)
        if len(rows):
            seconds[rows], kinds[rows] = _since_midnight(parts), _kinds(parts)
            seconds[rows[matches(parts["zone"], ".") & (kinds[rows] == WALL)]] = np.nan
    return (seconds[:, None], kinds[:, None]), ambiguous


def _bare_numbers(text: pa.Array) -> Floats:
    """The values that are digits alone, and NaN for any other."""
    values, rows = np.full(len(text), np.nan), np.flatnonzero(matches(text, _NUMBER))
    values[rows] = numbers(text.take(from_numpy(rows)))
    return values


def _clocks_in_format(array: pa.Array, pattern: str) -> Seconds:
    text = array if array.type == pa.large_binary() else _digits(numbers(array))
    if re.fullmatch(r"(%[HMS])+", pattern):  # As a number, 0830 loses its first digit.
        values = _bare_numbers(text)
        padded = pc.ascii_lpad(_digits(values).cast(pa.large_string()), len(pattern), "0")
        text = plain(padded)
    seconds, kinds = _in_format(
        pc.replace_substring_regex(text, r"^\s*(.+)", r"2000 1 1 \1"), f"%Y %m %d {pattern}"
    )
    return seconds - _YEAR_2000, kinds


def _from_timestamps(array: pa.Array) -> Floats:
    ticks = to_numpy(array, np.int64, _NO_TICKS)
    return np.where(ticks == _NO_TICKS, np.nan, ticks // _TICKS[array.type.unit])


def _parsed(text: pa.Array, pattern: str) -> Floats:
    # A view skips the check for UTF-8, which one value could fail.
    strings = text.view(pa.large_string())
    return _from_timestamps(pc.strptime(strings, pattern, "s", error_is_null=True))


def _strptime(text: pa.Array, pattern: str) -> Floats:
    pattern = pattern.replace("%F", "%Y-%m-%d").replace("%D", "%m/%d/%y").replace("%e", "%d")
    seconds = _parsed(text, pattern)
    # Before version 27, Arrow takes February 30 for March 1. With the day as mere text it gives
    # February 1, which shows the month that was written. An offset moves it by under a day.
    late = np.flatnonzero(matches(text, "29|3[01]") if "%d" in pattern else [])
    for day in (29, 30, 31) if len(late) else ():
        first = _parsed(text.take(from_numpy(late)), pattern.replace("%d", str(day)))
        month = (first + 2 * DAY).astype("M8[s]").astype("M8[M]")
        seconds[late[month + np.timedelta64(day - 1, "D") >= month + 1]] = np.nan
    # %Y would take "24" for the year 24.
    return np.where((seconds >= _YEAR_1000) | matches(text, r"^0\d{3}\D"), seconds, np.nan)


def _in_format(array: pa.Array, pattern: str) -> Seconds:
    if pattern == "%s":
        return _unix(numbers(array))[:, None], UTC
    text = array if array.type == pa.large_binary() else _digits(numbers(array))
    text = pc.replace_substring_regex(text, r"^\s+|\s+$", "")
    if "%f" in pattern:  # Arrow has no directive for fractions of a second.
        text = pc.replace_substring_regex(text, r"(:\d\d|\d{6})[.,]\d+", r"\1")
        pattern = pattern.replace(".%f", "").replace(",%f", "")
    is_utc = "%z" in pattern or pattern.endswith(("Z", "UTC"))
    kind = DATE if not re.search("%[HITR]", pattern) else UTC if is_utc else WALL
    return _strptime(text, pattern)[:, None], kind


def _digits(values: Floats) -> pa.Array:
    """Whole numbers as text, and -1 for any other."""
    whole = (abs(values) < 2**53) & (values == np.floor(values))
    return plain(from_numpy(np.where(whole, values, -1).astype(np.int64)).cast(pa.large_string()))


def _unix(values: Floats) -> Floats:
    """Unix time in seconds to nanoseconds, told apart by size."""
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1, 1e3, 1e6], 1e9)
    return np.where(values < 1e19, np.floor(values / scale), np.nan)


def _from_numbers(values: Floats, date_order: str | None) -> Seconds:
    """Tell by its size whether a number is a spreadsheet's day, 20240131 or Unix time."""
    kinds = np.where(values >= 1e8, UTC, np.where(values == np.floor(values), DATE, WALL))
    seconds = np.where(kinds == UTC, _unix(values), np.nan)
    serial = (values >= 1e4) & (values < _SPREADSHEET_DAYS_IN_2100)
    seconds[serial] = np.round((values[serial] - _SPREADSHEET_DAYS_IN_1970) * DAY)
    for shift, kind in ((1, DATE), (1e4, WALL), (1e6, WALL)):  # Alone, with minutes, with seconds.
        rows, packed = _packed(values, shift)
        seconds[rows], kinds[rows] = packed, kind
    # 2024070108 is a date with an hour, and also a Unix time in 2034.
    rows, packed = _packed(values, 100)
    if date_order == "ymd":
        seconds[rows], kinds[rows] = packed, WALL
    elif len(rows):
        seconds = np.column_stack([seconds, np.full(len(values), np.nan)])
        seconds[rows, 1] = packed
        return seconds, np.column_stack([kinds, np.full(len(values), WALL)])
    return seconds[:, None], kinds[:, None]


def _packed(values: Floats, shift: float) -> tuple[Any, Floats]:
    """The numbers that start with a year and whose date, as 20240131, is followed by ``shift``."""
    rows = np.flatnonzero((values >= 1900_00_00 * shift) & (values < 2100_00_00 * shift))
    date, clock = np.divmod(values[rows] * (1e6 / shift), 1e6)
    midnight = _dates(_digits(date), "ymd")[:, 0] if len(rows) else date
    return rows, midnight + _time_of_day(clock // 1e4, clock // 100 % 100, clock % 100)


def _from_text(text: pa.Array, reading: Reading) -> Seconds:
    seconds = np.full((len(text), len(_ORDERS)), np.nan)
    kinds, values = np.full(seconds.shape, WALL), _bare_numbers(text)
    found, found_kinds = _from_numbers(values, reading.date_order)
    seconds[:, : found.shape[1]], kinds[:, : found.shape[1]] = found, found_kinds
    others = np.flatnonzero(np.isnan(values))
    rows, parts, _ = extract(_rewritten(text, _REWRITES), others, _DATE_AND_CLOCK)
    if len(rows):
        seconds[rows] = _dates(parts["date"], reading.date_order) + _since_midnight(parts)[:, None]
        kinds[rows] = _kinds(parts)[:, None]
        zones = parts["zone"].dictionary_encode()
        index = np.where(kinds[rows, 0] == WALL, to_numpy(zones.indices, np.int32, 0), -1)
        for at, name in enumerate(zones.dictionary.to_pylist()):
            if name and len(named := rows[index == at]):
                seconds[named] = named_to_utc(seconds[named], name.decode(), reading.plain_timezone)
                kinds[named] = UTC
    return seconds, kinds


def _kinds(parts: dict[str, pa.Array]) -> Any:
    """What the groups of ``_CLOCK`` make of a date, leaving aside a zone's name."""
    is_utc = matches(parts["utc"], ".") | matches(parts["sign"], ".")
    return np.where(is_utc, UTC, np.where(matches(parts["hour"], "."), WALL, DATE))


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
    return np.where((seconds <= DAY) & (minute < 60) & (second < 61), seconds, np.nan)
