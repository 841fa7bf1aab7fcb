"""Which columns hold what, decided from options, names and metadata, and never from rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Floats
from geodp.domain.crs import LONLAT, crs_name, is_geographic
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.names import (
    Units,
    cell_column,
    coordinate_pairs,
    divisor,
    folded,
    point_columns,
    point_order,
    spellings,
    units_of,
)
from geodp.sources.naming import Unnamed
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
    "clock": "--clock",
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
    divisors: Mapping[str, float] = field(default_factory=dict)
    accented: bool = False
    hourly: bool = False

    @np.errstate(all="ignore")  # A warning would tell of one row's value.
    def points(self, batch: Batch) -> Points:
        values = batch.values
        if "zone" in values:
            return Points.at(*np.full((2, len(values["zone"])), np.nan))
        if "point" in values:
            found = points(values["point"], self.x_first)
            return found.into(self.crs) if self.reading.input_crs is None else found
        return Points.at(self._coordinate(batch, "x"), self._coordinate(batch, "y"))

    def _coordinate(self, batch: Batch, role: str) -> Floats:
        found, divisor = numbers(batch.values[role]), self.divisors.get(role, 1)
        # A fraction is in degrees already, whatever its column is called.
        return found if divisor == 1 else np.where(found == np.floor(found), found / divisor, found)

    @np.errstate(all="ignore")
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

            clock = values.get("clock")
            time, possible_times, unsettled = times(values["time"], reading, clock, self.hourly)
            ambiguous |= unsettled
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
            to_x=self._coordinate(batch, "to_x") if "to_x" in values else None,
            to_y=self._coordinate(batch, "to_y") if "to_y" in values else None,
            to_zone=values.get("to_zone"),
            value=value,
            ambiguous=ambiguous if ambiguous.any() else None,
        )


def named_columns(reading: Reading, columns: Columns) -> dict[str, str]:
    """The column that the user named for each role."""
    names = {"x": reading.x, "y": reading.y, "point": reading.point, "time": reading.time}
    names |= {role: name for role, name in vars(columns).items() if role in OPTIONS}
    names["clock"] = reading.clock
    if reading.x is not None and reading.x == reading.y:
        names |= {"x": None, "y": None, "point": reading.x}
    return {role: str(name) for role, name in names.items() if name is not None}


def choose_layout(table: Table, reading: Reading, named: Mapping[str, str]) -> Layout:
    """Find the named columns, the coordinates and their CRS, or say what to pass."""
    given = reading.input_crs if reading.input_crs is not None else reading.crs
    given = None if given is None else crs_name(given)
    if table.is_empty:
        return Layout({}, given or LONLAT, None, reading)
    if not table.columns and "zone" in named:
        raise GeodpError(
            f"Found no header in {table.name} that has {named['zone']!r} (--zone-column). "
            "`geodp inspect` lists its columns."
        )
    if not table.columns:
        raise NoCoordinatesError(
            f"Found no header that names the coordinates in {table.name}. Name their columns with "
            "--x and --y, by number from 1 if there is no header, or a column of zone ids with "
            "--zone-column. Text that is not UTF-8 may need "
            "--encoding, and a rare separator --separator. `geodp inspect` suggests the options."
        )
    positions = {role: _position(table, role, name) for role, name in named.items()}
    if not positions.keys() & {"x", "point", "zone"}:
        positions |= _coordinates(table, given, positions.get("to_x"))
    if "user" in positions and positions["user"] in (positions.get("x"), positions.get("y")):
        raise GeodpError("--user names a coordinate, which protects nobody. Name the id column.")
    names = {role: table.columns[at] for role, at in positions.items()}
    crs = _crs(table, names, reading, given)
    x_first = point_order(names.get("point", "")) if is_geographic(crs) else True
    if reading.point_order is not None:
        x_first = reading.point_order == "lon,lat"
    return Layout(positions, crs, x_first, reading, {r: divisor(n) for r, n in names.items()})


def _crs(table: Table, names: Mapping[str, str], reading: Reading, given: str | None) -> str:
    """The CRS of the chosen columns. ``given`` is that of --input-crs, else that of --crs."""
    x, y = (names.get(axis, names.get(f"to_{axis}")) for axis in "xy")
    if "point" in names:
        units, is_geometry = Units.UNKNOWN, names["point"] == table.geometry
    elif x is not None and y is not None:
        units, is_geometry = units_of(x, y), x.rpartition(".")[0] == table.geometry
    else:
        return given or LONLAT
    if given and reading.input_crs is not None:
        return given
    if is_geometry and table.crs is not None:
        return _declared(table)
    if units == Units.DEGREES:
        return given if given and is_geographic(given) else LONLAT
    return given or _undeclared(table, units)


def _position(table: Table, role: str, name: str) -> int:
    found = [at for at, column in enumerate(table.columns) if column == name] or [
        at
        for at, column in enumerate(table.columns)
        if folded(column) in map(folded, spellings(name))
    ]
    if len(found) == 1:
        return found[0]
    option = OPTIONS.get(role, role)
    if found:
        raise GeodpError(f"{table.name} has several columns named {name!r} ({option}). Rename one.")
    renamed = " If files name it differently, give each name, as in 'old|new'."
    raise GeodpError(
        f"{table.name} has no column {name!r} ({option}). {_listing(table)}"
        + renamed * isinstance(table.name, Unnamed)
    )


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
            f"or with --point if one column holds both. {_zone_remedy(columns)} {_listing(table)}"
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


def _zone_remedy(columns: tuple[str, ...]) -> str:
    match cell_column(columns):
        case _, "h3":
            return (
                "For its H3 ids, name their column with --zone-column and their resolution with "
                "--zones, as in --zones h3:9."
            )
        case _, grid:
            return (
                f"Its {grid} ids are not decoded: add the coordinates of each cell's centre, or "
                "pass a layer of the cells to --zones and their column to --zone-column."
            )
    return "If rows name their zone instead, pass --zones and --zone-column."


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


def uses_geometry(named: Mapping[str, str]) -> bool:
    """Whether the points may come from a geometry column."""
    return "x" not in named and "zone" not in named


def not_points(name: str) -> GeodpError:
    """The error for a layer of lines or polygons."""
    return GeodpError(
        f"{name} holds lines or polygons, not points. Reduce each to one point first, such as its "
        "centroid or its start. Polygons to count in go to --region, or to `geodp query --regions`."
    )
