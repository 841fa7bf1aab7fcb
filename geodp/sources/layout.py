"""Which columns hold what, decided from options, names and metadata, and never from rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools
from geodp.domain.crs import LONLAT, crs_name, is_geographic
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.names import (
    Units,
    coordinate_pairs,
    folded,
    point_columns,
    point_order,
    units_of,
)
from geodp.sources.rows import Columns, Rows
from geodp.sources.table import Batch, Table
from geodp.sources.values.cells import plain, without
from geodp.sources.values.numbers import amounts, counts, numbers
from geodp.sources.values.points import Points, points

OPTIONS = {
    "x": "--x",
    "y": "--y",
    "point": "--point",
    "user": "--user",
    "count": "--count-column",
    "category": "--slice-by",
    "time": "--time",
    "zone": "--zone-column",
    "to_x": "--to-x",
    "to_y": "--to-y",
    "to_zone": "--to-zone-column",
    "value": "--value",
}
"""The option that names the column for each role."""

_MOST_LISTED = 40
_COORDINATE = re.compile(r"\d[.,]\d{2}|\d°|\b\d{5}")


class NoCoordinatesError(GeodpError):
    """No column's name says that it holds coordinates."""


@dataclass(frozen=True)
class Layout:
    """The position of the column for each role, and how to read their values."""

    positions: Mapping[str, int]
    crs: str
    x_first: bool | None
    reading: Reading
    accented: bool = False

    def points(self, batch: Batch) -> Points:
        values = batch.values
        if "zone" in values:
            return Points.at(*np.full((2, len(values["zone"])), np.nan))
        if "point" in values:
            return points(values["point"], self.x_first)
        return Points.at(numbers(values["x"]), numbers(values["y"]))

    def rows(self, batch: Batch, found: Points) -> Rows:
        values, reading = batch.values, self.reading
        time = possible_times = people = value = None
        category, ambiguous = values.get("category"), np.zeros(len(found.x), bool)
        if "count" in values:
            people, ambiguous = counts(values["count"], reading.decimal)
        if "value" in values:
            value, unsettled = amounts(values["value"], reading.decimal)
            ambiguous |= unsettled
        if "time" in values:
            from geodp.sources.values.times import times

            time, possible_times = times(values["time"], reading)
        if possible_times is not None:
            ambiguous |= np.any(~np.isnat(possible_times), 1)
        if self.accented and category is not None:
            category, undecoded = _decoded(category)
            ambiguous |= undecoded
        return Rows(
            found.x,
            found.y,
            person=values.get("user"),
            people=people,
            time=time,
            possible_times=possible_times,
            category=category,
            zone=values.get("zone"),
            to_x=numbers(values["to_x"]) if "to_x" in values else None,
            to_y=numbers(values["to_y"]) if "to_y" in values else None,
            to_zone=values.get("to_zone"),
            value=value,
            ambiguous=ambiguous if ambiguous.any() else None,
        )


def named_columns(reading: Reading, columns: Columns) -> dict[str, str]:
    """The column that the user named for each role."""
    names = {"x": reading.x, "y": reading.y, "point": reading.point, "time": reading.time}
    names |= {role: name for role, name in vars(columns).items() if role in OPTIONS}
    if reading.x is not None and reading.x == reading.y:
        names |= {"x": None, "y": None, "point": reading.x}
    return {role: str(name) for role, name in names.items() if name is not None}


def choose_layout(table: Table, reading: Reading, named: Mapping[str, str]) -> Layout:
    """Find the named columns, the coordinates and their CRS, or say what to pass."""
    given = reading.input_crs if reading.input_crs is not None else reading.crs
    given = None if given is None else crs_name(given)
    if table.is_empty:
        return Layout({}, given or LONLAT, None, reading)
    if not table.columns:
        raise NoCoordinatesError(
            f"Found no header that names the coordinates in {table.name}. Name their columns with "
            "--x and --y, by number from 1 if there is no header. Text that is not UTF-8 may need "
            "--encoding, and a rare separator --separator. `geodp inspect` suggests the options."
        )
    positions = {role: _position(table, role, name) for role, name in named.items()}
    if "zone" in positions:
        return Layout(positions, given or LONLAT, None, reading)
    if "x" not in positions and "point" not in positions:
        positions |= _coordinates(table, given, positions.get("to_x"))
    if "user" in positions and positions["user"] in (positions.get("x"), positions.get("y")):
        raise GeodpError("--user names a coordinate, which protects nobody. Name the id column.")
    if "point" in positions:
        name = table.columns[positions["point"]]
        units, is_geometry = Units.UNKNOWN, name == table.geometry
    else:
        name = table.columns[positions["x"]]
        units = units_of(name, table.columns[positions["y"]])
        is_geometry = name.rpartition(".")[0] == table.geometry
    if reading.input_crs is not None:
        crs = given
    elif is_geometry and table.crs is not None:
        crs = _declared(table)
    elif units == Units.DEGREES:
        crs = given if given and is_geographic(given) else LONLAT
    else:
        crs = given or _undeclared(table, units)
    assert crs is not None
    x_first = point_order(name) if is_geographic(crs) else True
    if reading.point_order is not None:
        x_first = reading.point_order == "lon,lat"
    return Layout(positions, crs, x_first, reading)


def _position(table: Table, role: str, name: str) -> int:
    found = [at for at, column in enumerate(table.columns) if column == name] or [
        at for at, column in enumerate(table.columns) if folded(column) == folded(name)
    ]
    if len(found) == 1:
        return found[0]
    option = OPTIONS.get(role, role)
    if found:
        raise GeodpError(f"{table.name} has several columns named {name!r} ({option}). Rename one.")
    raise GeodpError(f"{table.name} has no column {name!r} ({option}). {_listing(table)}")


def _listing(table: Table) -> str:
    # Whatever was loaded from a file with no header has someone's row for its names.
    if not table.listable or any(map(_COORDINATE.search, table.columns)):
        return "`geodp inspect` lists its columns."
    return f"Its columns are: {listed(table.columns)}."


def listed(names: Sequence[str]) -> str:
    """Names for a message, quoted so that none can pass for anything but text."""
    more = ", ..." if len(names) > _MOST_LISTED else ""
    return ", ".join(repr(name[:80]) for name in names[:_MOST_LISTED]) + more


def _coordinates(table: Table, crs: str | None, to_x: int | None = None) -> dict[str, int]:
    columns = table.columns
    if table.geometry is not None:  # It stands after any attribute that has its name.
        return {"point": len(columns) - 1 - columns[::-1].index(table.geometry)}
    pairs = [pair for pair in coordinate_pairs(columns) if pair.x != to_x]
    # Members of deeply nested records are a last resort.
    pairs = [pair for pair in pairs if columns[pair.x].count(".") <= 1] or pairs
    if crs is not None and not is_geographic(crs):
        pairs = [pair for pair in pairs if pair.units != Units.DEGREES] or pairs
    choices = [{"x": pair.x, "y": pair.y} for pair in pairs if pair.units == pairs[0].units]
    choices = choices or [{"point": position} for position in point_columns(columns)]
    if not choices:
        raise NoCoordinatesError(
            f"{table.name} has no column named like a coordinate. Name them with --x and --y, "
            f"or with --point if one column holds both. {_listing(table)}"
        )
    if len(choices) > 1:
        options = (
            " ".join(f"{OPTIONS[role]} {columns[at].strip()!r}" for role, at in choice.items())
            for choice in choices[:_MOST_LISTED]
        )
        raise GeodpError(
            f"{table.name} has several sets of coordinates. Choose one: {', or '.join(options)}."
        )
    return choices[0]


def _declared(table: Table) -> str:
    try:
        return crs_name(table.crs)
    except GeodpError:
        raise GeodpError(
            f"{table.name} declares a CRS that is unknown or not a map's. Name the right one "
            "with --input-crs, such as --input-crs EPSG:4326."
        ) from None


def _undeclared(table: Table, units: Units) -> str:
    if units != Units.PROJECTED:
        return LONLAT
    if table.crs is None or is_geographic(_declared(table)):
        raise GeodpError(needs_crs(table.name))
    return _declared(table)


def needs_crs(name: str) -> str:
    """The message for projected coordinates of which nothing says the projection."""
    return (
        f"{name} has eastings and northings but no CRS. Name it, as in --input-crs EPSG:27700. "
        "Add --crs EPSG:4326 if you want to give --bounds in degrees."
    )


def _decoded(values: pa.Array) -> tuple[pa.Array, Bools]:
    """The categories that are UTF-8, and which are not: --encoding says what those stand for."""
    values, undecoded = plain(values), np.zeros(len(values), bool)
    if values.type != pa.large_binary():
        return values, undecoded
    try:
        return values.cast(pa.large_string()), undecoded
    except pa.ArrowInvalid:
        texts = (value or b"" for value in values.to_pylist())
        undecoded[:] = [text.decode(errors="ignore").encode() != text for text in texts]
        return without(values, undecoded).cast(pa.large_string()), undecoded


def not_points(name: str) -> GeodpError:
    """The error for a layer of lines or polygons."""
    return GeodpError(
        f"{name} holds lines or polygons, not points. Reduce each to one point first, such as its "
        "centroid or its start. Polygons to count in go to --region, or to `geodp query --regions`."
    )
