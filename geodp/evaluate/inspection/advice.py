"""What to tell the user: suspected misreads, and the command to run next."""

import shlex
from collections.abc import Iterator, Sequence

from geodp.domain.crs import is_geographic
from geodp.domain.job.reading import Reading
from geodp.evaluate.inspection.survey import People, Survey
from geodp.sources.layout import Layout
from geodp.sources.names import Units, coordinate_pairs, units_of
from geodp.sources.rows import Columns
from geodp.sources.table import Table

_TIME_OPTIONS = (
    "time",
    "clock",
    "timezone",
    "input_timezone",
    "bare_dates",
    "date_order",
    "time_format",
)
_FEW = 0.01
_MOST = 0.5


def build_command(
    inputs: Sequence[str], reading: Reading, columns: Columns, people: People | None, h3: int | None
) -> str:
    """A shell command that reads the input in the same way. The area is left to fill in.

    ``h3`` is the resolution of the zone column's ids, if they are H3 cells.
    """
    user = columns.user or (people and people.column)
    unit = _options(user=user) if user else _options(unit="row", count_column=columns.count)
    # A build takes a time column only together with --per or --slices.
    shared = vars(reading) | dict.fromkeys(_TIME_OPTIONS)
    paths = [f"./{path}" if path.startswith("-") else path for path in inputs]
    start = shlex.join([*paths, "-o", "release.geodp", *_options(**shared), *unit])
    area = "--bounds WEST SOUTH EAST NORTH"
    if columns.zone is not None:
        zones = "--zones ZONES --zone-id ID" if h3 is None else f"--zones h3:{h3} {area}"
        area = f"{shlex.join(_options(zone_column=columns.zone))} {zones}"
    return f"geodp build {start} --epsilon 1 {area}"


def _options(**values: object) -> list[str]:
    tokens = []
    for name, value in values.items():
        option = name.replace("_", "-")
        if str(value).startswith("-"):
            tokens.append(f"--{option}={value}")
        elif value is not None:
            tokens += [f"--{option}", "tab" if value == "\t" else str(value)]
    return tokens


def guessed(reading: Reading) -> str:
    """The warning for coordinates that no name gave away."""
    options = shlex.join(_options(x=reading.x, y=reading.y, point=reading.point))
    return (
        f"The coordinates are a guess from the values, which a build never makes: pass {options}. "
        "Check by the extent that longitude and latitude are the right way round."
    )


def guessed_zone(column: str) -> str:
    """The warning for a file with no coordinates, whose rows seem to name their zone."""
    return (
        f"No column holds coordinates, but {column!r} looks like a zone's id, so the command "
        "passes it to --zone-column. --zones takes H3's resolution, or a public file of the zones "
        "whose column of the same ids is --zone-id."
    )


def named_as_degrees(table: Table, layout: Layout) -> bool:
    """Whether the columns that were read are called longitude and latitude."""
    names = [table.columns[at] for role, at in layout.positions.items() if role in ("x", "y")]
    return bool(names) and units_of(*names) == Units.DEGREES


def warnings(
    table: Table, layout: Layout, survey: Survey, columns: Columns, people: People | None
) -> list[str]:
    """Everything that suggests a misread or a weaker guarantee than was meant."""
    places = () if columns.zone else (*_about_points(table, layout, survey), *survey.doubts)
    return [*places, *_about_times(survey), *_about_people(survey, columns, people)]


def _about_points(table: Table, layout: Layout, survey: Survey) -> Iterator[str]:
    signs = survey.signs

    def most(sign: str) -> bool:
        return signs[sign] > _MOST * signs["located"]

    if not survey.valid_rows:
        yield "No row has a usable point." if survey.rows else "The input has no rows."
    if signs["ragged"] > _MOST * survey.rows:
        yield (
            "Most rows have more values than the header has names. Add the missing names (R leaves "
            "out the first, for its row names), or give every column by its number, from 1. If "
            "commas both separate values and mark decimals, export the file again."
        )
    if most("swapped"):
        yield f"The axes look swapped: latitude or northing is read as x. {_swap(table, layout)}"
    elif most("too small"):
        yield "The coordinates look like degrees. Pass --input-crs EPSG:4326."
    elif most("astray"):
        yield f"Most points lie far outside the area that {layout.crs[:40]} is for. Check the CRS."
    if signs["ruined"]:
        yield (
            f"{_rows(signs['ruined'])} coordinates that a spreadsheet has ruined with thousands "
            f"separators, as in 212.562.442. Export the file again.{_other_pair(table, layout)}"
        )
    elif signs["too large"] > _FEW * signs["located"]:
        yield (
            f"{_rows(signs['too large'])} coordinates too large for degrees: a placeholder, a "
            "total, or a number ruined by the loss of its decimal point. If they are eastings and "
            f"northings, pass --input-crs.{_other_pair(table, layout)}"
        )
    elif signs["whole degrees"] == signs["located"] > 10:
        yield "All coordinates are whole degrees. Check that their decimals were not lost."
    if not is_geographic(layout.crs) and layout.reading.crs is layout.reading.input_crs is None:
        yield (
            f"--bounds will be in {layout.crs[:40]}, the input's own CRS. To give them in degrees, "
            "add --crs EPSG:4326."
        )


def _about_times(survey: Survey) -> Iterator[str]:
    signs = survey.signs
    remedies = {
        "ambiguous times": "a time that can be read in several ways. Pass --date-order dmy (day "
        "first), mdy (month first) or ymd (year first), or --time-format.",
        "ambiguous clocks": "a time of day such as 830, which can be read in several ways. Pass "
        "--time-format %H, %H%M or %H%M%S.",
        "bare dates": "a date with no time of day, which slices by the hour cannot use. Name the "
        "column of times of day with --clock or, if it means 00:00, pass --bare-dates midnight.",
        "unread times": "a time that cannot be read. Give its --time-format. A time of day alone, "
        "such as 83000, goes to --clock, and an abbreviation such as CST must be that of "
        "--input-timezone.",
    }
    yield from (f"{_rows(signs[sign])} {text}" for sign, text in remedies.items() if signs[sign])
    if signs["midnights"] == signs["times"] > 10 and not signs["bare dates"]:
        yield "Every time is midnight. If another column has the time of day, pass it to --clock."


def _about_people(survey: Survey, columns: Columns, people: People | None) -> Iterator[str]:
    if survey.signs["rounded ids"]:
        yield (
            f"{_rows(survey.signs['rounded ids'])} an id that was rounded, as in 1.23E+15, so "
            "different people share one. Export the ids as text."
        )
    if columns.user is None and people is not None:
        yield f"{people.column!r} looks like a person's id, so the command passes it to --user."
    elif columns.user is None:
        yield (
            "No column looks like a person's id. --unit row is right only if no two rows come "
            "from the same person. Otherwise pass --user COLUMN."
        )


def _rows(count: int) -> str:
    return "1 row has" if count == 1 else f"{count:,} rows have"


def _swap(table: Table, layout: Layout) -> str:
    if "x" in layout.positions:
        x, y = (table.columns[layout.positions[role]] for role in ("y", "x"))
        return f"Pass {shlex.join(_options(x=x, y=y))}."
    if table.columns[layout.positions["point"]] == table.geometry:
        return "Export the layer again with longitude first."
    return f"For pairs of numbers, pass --point-order {'lat,lon' if layout.x_first else 'lon,lat'}."


def _other_pair(table: Table, layout: Layout) -> str:
    for pair in coordinate_pairs(table.columns):
        if pair.x != layout.positions.get("x"):
            options = shlex.join(_options(x=table.columns[pair.x], y=table.columns[pair.y]))
            return f" Or use {options}{'' if pair.units == Units.DEGREES else ' with their --crs'}."
    return ""
