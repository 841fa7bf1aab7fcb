"""The options that say how to read an input, shared by ``build`` and ``inspect``."""

import re
from dataclasses import dataclass
from typing import Any

from geodp.domain import checks
from geodp.domain.errors import GeodpError

MAX_COLUMNS = 16_384
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}

# Any option that is not listed may change the time that is read from a row, or whether one is.
_NOT_OF_TIME = ("x", "y", "point", "point_order", "crs", "input_crs", "layer", "decimal")
_OF_DAYS = ("time", "timezone", "input_timezone")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read the input. `geodp inspect FILE` suggests these.

    Parameters
    ----------
    x
        The column of longitudes or eastings, or its number in a file with no header. Found by
        name if left out.
    y
        The column of latitudes or northings.
    point
        Instead of --x and --y: one column that holds `POINT (x y)`, WKB or `(lat, lon)`.
    point_order
        `lon,lat` or `lat,lon`: the order of the bare pairs of numbers in the --point column.
    crs
        The coordinate system of --bounds, of the release, and of an input that declares none.
        The input's own if left out, else EPSG:4326.
    input_crs
        The coordinate system of the input's coordinates, if it is not that of --crs.
    layer
        The layer, sheet or member of a zip archive to read.
    time
        The column of dates and times, for --per and --slices.
    clock
        With --time: the column of times of day, if --time holds only dates.
    timezone
        With --time: the time zone in which days begin, such as America/New_York.
    input_timezone
        With --time: the time zone of times that have no offset, such as UTC. Else --timezone.
    bare_dates
        `midnight`: a date with no time of day stands for 00:00, as R and spreadsheets write it.
    date_order
        With --time: `dmy`, `mdy` or `ymd`, to read dates such as 01/02/24.
    time_format
        With --time: how its text is written, in strptime's notation, such as `%d%m%Y %H%M`, or
        `%s` for Unix time. ISO 8601 and other standard formats need none. For --clock, end
        it with that column's format, or give that alone, as in `%H%M`.
    separator
        The character between values in a text file, or `tab` or `space`. Taken from the header
        if left out, or with no header from each row.
    encoding
        The encoding of a text file that is not UTF-8, such as cp1252.
    line_breaks
        `no` reads each line of a text file as a row, for a writer that does not escape quotes.
        `yes` trusts every quoted value that spans lines.
    fields
        The number of values in each row of a text file with no header.
    short_rows
        `pad`: rows of a text file that have too few values only lack their last ones.
    long_rows
        `trim`: rows of a text file that have extra, empty values only end in spare separators.
    decimal
        With --count-column or --value: the decimal mark, `.` or `,`, for numbers such as 1,000.
    """

    x: str | None = None
    y: str | None = None
    point: str | None = None
    point_order: str | None = None
    crs: Any = None
    input_crs: Any = None
    layer: str | None = None
    time: str | None = None
    clock: str | None = None
    timezone: str | None = None
    input_timezone: str | None = None
    bare_dates: str | None = None
    date_order: str | None = None
    time_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    line_breaks: str | None = None
    fields: int | None = None
    short_rows: str | None = None
    long_rows: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if (self.x is None) != (self.y is None):
            raise GeodpError(
                "Give both --x and --y, or --point for one column that holds both coordinates."
            )
        if self.x is not None and self.point is not None:
            raise GeodpError("--point and --x with --y both name the coordinates. Give one.")
        if self.layer is not None:
            object.__setattr__(self, "layer", str(self.layer))
        if self.point_order is not None:
            checks.one_of("--point-order", self.point_order, ("lon,lat", "lat,lon"))
        if self.date_order is not None:
            checks.one_of("--date-order", self.date_order, ("dmy", "mdy", "ymd"))
        if self.clock is not None and self.time is None:
            raise GeodpError("--clock needs --time COLUMN, for the date of each row.")
        if self.time_format is not None:
            _check_time_format(self.time_format, needs_year=bool(self.time_formats[0]))
        if self.bare_dates is not None:
            checks.one_of("--bare-dates", self.bare_dates, ("midnight",))
        if self.line_breaks is not None:
            checks.one_of("--line-breaks", self.line_breaks, ("yes", "no"))
        if self.fields is not None:
            checks.whole_number("--fields", self.fields, 1, MAX_COLUMNS)
        if self.short_rows is not None:
            checks.one_of("--short-rows", self.short_rows, ("pad",))
        if self.long_rows is not None:
            checks.one_of("--long-rows", self.long_rows, ("trim",))
        if self.decimal not in (None, ".", ","):
            raise GeodpError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.separator is not None:
            object.__setattr__(self, "separator", _separator(self.separator))
        if self.encoding is not None:
            _check_encoding(self.encoding)
        if self.timezone is not None:
            _check_timezone("--timezone", self.timezone)
        if self.input_timezone is not None:
            _check_timezone("--input-timezone", self.input_timezone)

    @property
    def plain_timezone(self) -> str:
        """The time zone of times that have no offset."""
        return self.input_timezone or self.timezone or "UTC"

    @property
    def time_source(self) -> str | None:
        """The time column, with the time zone of its plain times if that moves the days.

        Examples
        --------
        >>> Reading(time="start", timezone="Europe/Rome", input_timezone="UTC").time_source
        'start --input-timezone UTC'
        """
        if self.time is None or self.input_timezone in (None, self.timezone):
            return self.time
        return f"{self.time} --input-timezone {self.input_timezone}"

    @property
    def time_options(self) -> dict[str, str]:
        """The other options given that bear on a row's time."""
        given = {name: str(value) for name, value in vars(self).items() if value}
        return {name: text for name, text in given.items() if name not in _NOT_OF_TIME + _OF_DAYS}

    @property
    def time_formats(self) -> tuple[str, str]:
        """The formats of the time column and of the clock column, or empty text for no format.

        Examples
        --------
        >>> Reading(time="day", clock="at", time_format="%d.%m.%Y %H%M").time_formats
        ('%d.%m.%Y', '%H%M')
        """
        pattern = str(self.time_format or "")
        parts = re.fullmatch(r"(.*?)(?: +|(?<!%)T)?(%[HITR].*)", pattern)
        return (parts[1], parts[2]) if parts and self.clock is not None else (pattern, "")


def _separator(given: str) -> str:
    separator = SEPARATOR_NAMES.get(given, given)
    if len(str(separator).encode(errors="replace")) != 1 or separator in tuple('"\r\n'):
        raise GeodpError(f"--separator must be one ASCII character, tab or space, not {given!r}.")
    return separator


def _check_encoding(encoding: str) -> None:
    try:
        "x".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise GeodpError(
            f"{encoding!r} is not a known --encoding. Use a name such as cp1252 or utf-16."
        ) from None


def _check_time_format(pattern: str, needs_year: bool) -> None:
    directives = set(re.findall(r"%(.?)", re.sub(r"(?<=%[ST])[.,]%f", "", str(pattern))))
    has_year = bool(directives & set("YyFD"))
    known = directives <= set("YymbBdejFDHIMSpTRaAz%") and has_year == needs_year and directives
    if pattern != "%s" and not known:
        raise GeodpError(
            f"--time-format {pattern!r} must have a year, and only the directives %Y %y %m %b %B "
            "%d %e %j %F %D %H %I %M %S %S.%f %p %T %R %a %A %z, as in '%d/%m/%Y %H:%M'. Or pass "
            "%s for Unix time."
        )


def _check_timezone(option: str, timezone: str) -> None:
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(timezone)
    except (LookupError, OSError, TypeError, ValueError):
        raise GeodpError(
            f"{timezone!r} is not a known {option}. Use a name such as America/New_York or UTC."
        ) from None
