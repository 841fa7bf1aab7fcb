"""What geodp reads in a file. NOT private: this reports exact figures and guesses from values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.evaluate.inspection import advice
from geodp.evaluate.inspection.guesses import (
    column_names,
    guess_dialect,
    guess_reading,
    guess_zone,
    id_candidates,
    sample,
)
from geodp.evaluate.inspection.spread import Times
from geodp.evaluate.inspection.survey import Cause, People, Survey
from geodp.sources import open_tables, release_crs
from geodp.sources.consistency import check_same_coordinates
from geodp.sources.formats.headers import numbered_columns
from geodp.sources.layout import (
    OPTIONS,
    Layout,
    NoCoordinatesError,
    choose_layout,
    listed,
    named_columns,
    needs_crs,
    not_points,
)
from geodp.sources.rows import Columns
from geodp.sources.table import Table


@dataclass(frozen=True, kw_only=True)
class Inspection:
    """Exact facts about an input. The fields are the keys of ``geodp inspect --json``.

    Attributes
    ----------
    valid_rows
        The rows with a point on Earth other than 0,0, or with a zone's id.
    usable_rows
        Those of them that also have each other value that was asked for.
    bounds
        The extent of the valid rows in longitude and latitude; None if there is none.
    read
        The column that was read for each option, in the first file.
    times
        The times of the usable rows, if a column was named for them.
    people
        Rows per person, by the column that was named or else the one that looks like an id.
    """

    private: bool = False
    files: int
    columns: list[str]
    read: dict[str, str]
    crs: str
    rows: int
    valid_rows: int
    usable_rows: int
    unusable: list[Cause]
    bounds: tuple[float, float, float, float] | None
    times: Times | None
    people: People | None
    warnings: list[str]
    command: str


def inspect_files(inputs: Sequence[str], reading: Reading, columns: Columns) -> Inspection:
    """Read files as a build would. If no name says where the coordinates are, guess."""
    try:
        return _inspect(inputs, reading, columns)
    except NoCoordinatesError as error:
        tables, _ = open_tables(inputs, reading, named_columns(reading, columns))
        tables.sort(key=lambda table: table.is_empty)
        names, values = sample(tables[0])
        is_named = (reading.x, reading.point, columns.zone) != (None, None, None)
        guessed = None if is_named else guess_reading(names, values, reading)
        if guessed is None and not is_named and (zone := guess_zone(names, values)):
            found = _inspect(inputs, reading, replace(columns, zone=zone))
            return replace(found, warnings=[advice.guessed_zone(zone), *found.warnings])
        if guessed is None:
            cause = str(error).partition(" `geodp inspect`")[0]
            seen = f" {tables[0].name} seems to have the columns {listed(names)}."
            raise GeodpError(cause + seen if names and tables[0].preview else cause) from None
    found = _inspect(inputs, guessed, columns)
    return replace(found, warnings=[advice.guessed(guessed), *found.warnings])


def _inspect(inputs: Sequence[str], reading: Reading, columns: Columns) -> Inspection:
    named = named_columns(reading, columns)
    if numbered_columns(named):
        unnamed = replace(reading, x=None, y=None, point=None)
        reading = guess_dialect(open_tables(inputs, unnamed, {})[0], reading)
    tables, files = open_tables(inputs, reading, named)
    if all(table.is_empty for table in tables):
        raise GeodpError("The input is empty. Export it again.")
    tables.sort(key=lambda table: table.is_empty)
    names = column_names(tables[0])
    candidates = (
        []
        if columns.user or columns.count
        else id_candidates([n for n in names if n != columns.zone])
    )
    if unopened := {name: name for name in candidates if name not in tables[0].columns}:
        tables, _ = open_tables(inputs, reading, unopened | named)
    layouts = [choose_layout(replace(table, listable=True), reading, named) for table in tables]
    check_same_coordinates(tables, layouts, named)
    survey = Survey(candidates, names_files=len(tables) > 1)
    for table, layout in zip(tables, layouts, strict=True):
        survey.read(table, layout)
    first, layout = tables[0], layouts[0]
    _check_values(first, layout, survey)
    if _lacks_crs(first, layout, survey):
        raise GeodpError(needs_crs(first.name))
    people = survey.people(columns.user)
    return Inspection(
        files=len(files),
        columns=names,
        read={role: first.columns[at] for role, at in layout.positions.items()},
        crs=release_crs(Reading(), (each.crs for each in layouts)),
        rows=survey.rows,
        valid_rows=survey.valid_rows,
        usable_rows=survey.rows - sum(cause.rows for cause in survey.causes.values()),
        unusable=list(survey.causes.values()),
        bounds=survey.extent.bounds,
        times=survey.times,
        people=people,
        warnings=advice.warnings(first, layout, survey, columns, people),
        command=advice.build_command(inputs, reading, columns, people, survey.h3),
    )


def _check_values(table: Table, layout: Layout, survey: Survey) -> None:
    """Refuse what only the rows reveal, which a build must leave to its noisy first look."""
    if survey.signs["shapes"] and not survey.signs["located"]:
        raise not_points(table.name)
    if table.geometry is None or table.preview is None or not survey.rows:
        return
    for role, at in layout.positions.items():
        if role in survey.filled:
            continue
        if table.columns[at] == table.geometry:
            raise NoCoordinatesError(
                f"{table.name} has no GeoJSON geometries. If its records have coordinates, name "
                "them with --x and --y. If they are in a nested list, give its path to --layer."
            )
        raise GeodpError(
            f"{table.name} has no property {table.columns[at]!r} ({OPTIONS[role]}) that holds a "
            f"number or text. Its first records have: {listed(column_names(table)[1:])}."
        )


def _lacks_crs(table: Table, layout: Layout, survey: Survey) -> bool:
    """Whether coordinates that were taken for degrees, for want of a CRS, are mostly far larger."""
    given = layout.reading.crs or layout.reading.input_crs
    return (
        given is None
        and layout.crs == LONLAT
        and not advice.named_as_degrees(table, layout)
        and 2 * survey.signs["too large"] > survey.rows
    )
