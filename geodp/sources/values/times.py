"""Dates and times in their usual spellings, each read by itself."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from geodp.domain.arrays import Floats, Ints
from geodp.domain.errors import GeodpError
from geodp.sources.values.cells import from_numpy, plain, to_numpy
from geodp.sources.values.numbers import extract, matches, numbers

_DAY = 86_400
_FIRST, _LAST = -62_135_596_800, 253_402_300_799  # The years 1 to 9999.
_SPREADSHEET_DAYS_IN_1970 = 25_569
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_CLOCK = (
    r"(?:(?:T|,?\s+|:)(?P<hour>\d\d?)(?:[:.]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)"
    r"(?:[.,]\d+)?)?)?\s*(?:(?P<half>[ap])\.?m\.?)?)?"
    r"\s*(?P<utc>Z|UTC|GMT)?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY_OF_MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _CLOCK,
    r"(?P<first>\d\d?)[-/.] ?(?P<middle>\d\d?)[-/.] ?(?P<last>\d{4}|\d\d)" + _CLOCK,
    r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)" + _CLOCK,
    rf"{_WEEKDAY}{_DAY_OF_MONTH}[-/ ]?{_NAME}[-/, ]*{_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_NAME}[-/ ]+{_DAY_OF_MONTH}[-/, ]+{_YEAR}{_CLOCK}",
    rf"{_WEEKDAY}{_NAME}\s+{_DAY_OF_MONTH}{_CLOCK}\s+(?P<year>\d{{4}})",
)

Seconds = tuple[Floats, Any]
"""Seconds since 1970, NaN where unreadable, and which of them are UTC rather than wall clock."""


def times(array: pa.Array, timezone: str | None, date_order: str | None) -> NDArray[np.datetime64]:
    """The wall clock in ``timezone`` as ``datetime64[s]``, with NaT for whatever is not a time.

    Examples
    --------
    >>> spellings = pa.array(["2024-01-31T17:00Z", "31/1/2024 12:00", "1706720400"])
    >>> {str(time) for time in times(spellings, "America/New_York", None)}
    {'2024-01-31T12:00:00'}
    """
    seconds, is_utc = _seconds(plain(array), date_order)
    known = (seconds >= _FIRST) & (seconds <= _LAST)
    clock = np.where(known, seconds, 0).astype(np.int64)
    if timezone is not None and np.any(is_utc):
        local = pc.local_timestamp(from_numpy(clock).view(pa.timestamp("s", timezone)))
        clock = np.where(is_utc, to_numpy(local, np.int64, 0), clock)
    return np.where(known, clock.view("M8[s]"), np.datetime64("NaT"))


def _seconds(array: pa.Array, date_order: str | None) -> Seconds:
    kind = array.type
    if pa.types.is_timestamp(kind):
        ticks = to_numpy(array, np.int64, np.iinfo(np.int64).min)
        unknown = ticks == np.iinfo(np.int64).min
        return np.where(unknown, np.nan, ticks // _TICKS[kind.unit]), kind.tz is not None
    if pa.types.is_date32(kind):
        return numbers(array.view(pa.int32())) * _DAY, False
    if pa.types.is_date64(kind):
        return numbers(array.view(pa.int64())) // 1000, False
    if kind != pa.large_binary():
        return _from_numbers(numbers(array))
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        try:
            array[:8].cast(pa.large_string()).cast(iso)  # Failing is slow, so fail early.
            return _seconds(array.cast(pa.large_string()).cast(iso), date_order)
        except (pa.ArrowInvalid, UnicodeError):
            continue
    distinct = array.dictionary_encode(null_encoding="encode")  # Dates and minutes repeat.
    seconds, is_utc = _from_text(distinct.dictionary, date_order)
    index = to_numpy(distinct.indices, np.int32, 0)
    return seconds[index], is_utc[index]


def _from_numbers(values: Floats) -> Seconds:
    """Tell by its size whether a number is a spreadsheet's day, 20240131 or Unix time."""
    values = np.where((values >= 1e4) & (values < 1e19), values, np.nan)
    scale = np.select([values < 1e11, values < 1e14, values < 1e17], [1, 1e3, 1e6], 1e9)
    seconds = np.where(values >= 1e8, np.floor(values / scale), np.nan)
    is_utc = values >= 1e8
    serial = values < 1e5
    seconds[serial] = np.round((values[serial] - _SPREADSHEET_DAYS_IN_1970) * _DAY)
    for shift in (1, 1e4, 1e6):  # A date alone, with minutes, with seconds.
        packed = (values >= 1900_00_00 * shift) & (values < 2100_00_00 * shift)
        date, clock = np.divmod(values[packed] * (1e6 / shift), 1e6)
        seconds[packed] = _midnight(date // 1e4, date // 100 % 100, date % 100)
        seconds[packed] += _time_of_day(clock // 1e4, clock // 100 % 100, clock % 100)
        is_utc[packed] = False
    return seconds, is_utc


def _from_text(text: pa.Array, date_order: str | None) -> Seconds:
    seconds, is_utc = np.full(len(text), np.nan), np.zeros(len(text), bool)
    numeric = matches(text, r"^\s*\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?\s*$")
    rows: Ints = np.flatnonzero(numeric)
    seconds[rows], is_utc[rows] = _from_numbers(numbers(text.take(from_numpy(rows))))
    rest: Ints = np.flatnonzero(~numeric)
    # Recent versions of Unicode's locale data put a narrow space before AM and PM.
    text = pc.replace_substring(text, "\N{NARROW NO-BREAK SPACE}", " ")
    for spelling in _SPELLINGS:
        rows, parts, rest = extract(text, rest, rf"(?i)^\s*{spelling}\s*$")
        if len(rows):
            seconds[rows], is_utc[rows] = _from_parts(parts, date_order)
    return seconds, is_utc


def _from_parts(parts: dict[str, pa.Array], date_order: str | None) -> Seconds:
    def number(name: str) -> Floats:
        digits = pc.ascii_lpad(parts[name].cast(pa.large_string()), 1, "0")
        return numbers(digits.cast(pa.int32()))

    if "first" in parts:
        date = _in_order(number("first"), number("middle"), number("last"), date_order)
    else:
        if "name" in parts:
            month = np.select([matches(parts["name"], f"(?i){m}") for m in _MONTHS], range(1, 13))
        else:
            month = number("month")
        short = matches(parts["year"], r"^\d\d$")
        year = np.where(short, _with_century(number("year")), number("year"))
        date = _midnight(year, month, number("day"))
    hour = number("hour")
    twelve_hours = matches(parts["half"], ".") & (hour <= 12)
    hour = np.where(twelve_hours, hour % 12 + 12 * matches(parts["half"], "[pP]"), hour)
    offset = number("hours") * 3600 + number("minutes") * 60
    offset = np.where(matches(parts["sign"], "-"), -offset, offset)
    seconds = date + _time_of_day(hour, number("minute"), number("second")) - offset
    return seconds, matches(parts["utc"], ".") | matches(parts["sign"], ".")


def _in_order(first: Floats, middle: Floats, last: Floats, date_order: str | None) -> Floats:
    """The date that three numbers stand for, if they are in a known order or allow only one."""
    readings = {
        "dmy": _midnight(_with_century(last), middle, first),
        "mdy": _midnight(_with_century(last), first, middle),
        "ymd": _midnight(_with_century(first), middle, last),
    }
    if date_order is not None:
        return readings[date_order]
    earliest = np.fmin.reduce(list(readings.values()))
    if np.any(earliest < np.fmax.reduce(list(readings.values()))):
        raise GeodpError(
            "The --time column has dates whose day and month can be read either way. Pass "
            "--date-order dmy (day first), mdy (month first) or ymd (year first)."
        )
    return earliest


def _with_century(year: Floats) -> Floats:
    return year + np.select([year < 69, year < 100], [2000, 1900], 0)


def _midnight(year: Floats, month: Floats, day: Floats) -> Floats:
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).view("M8[M]")
    first, following = ((months + step).astype("M8[D]").view(np.int64) for step in (0, 1))
    real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(real, (first + day - 1) * _DAY, np.nan)


def _time_of_day(hour: Floats, minute: Floats, second: Floats) -> Floats:
    seconds = hour * 3600 + minute * 60 + np.minimum(second, 59)
    return np.where((seconds <= _DAY) & (minute < 60) & (second < 61), seconds, np.nan)
