"""Guesses from values, which a build never makes: the coordinates, and a person's id."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Ints
from geodp.domain.job.reading import Reading
from geodp.sources.names import cell_column, coordinate_pairs, words
from geodp.sources.table import HEAD_ROWS, Selection, Table
from geodp.sources.values.cells import plain, spelled
from geodp.sources.values.numbers import matches, numbers
from geodp.sources.values.points import points
from geodp.sources.withholding import withholding

_PEOPLE = (
    "user userid username uid person personid individual participant respondent customer client "
    "member rider driver hack medallion cab taxi vehicle bike truck plate device deviceid imei "
    "imsi msisdn maid idfa mmsi phone email account subscriber host owner author patient bikeid "
    "tracker"
)
_IDENTIFIERS = "id ids no nr num number key hash uuid code name license licence"
_THINGS = (
    "location zone station stop area lsoa tract block cell place venue poi loc spot route vendor "
    "rate type category region district trip track trk trajectory traj journey ride tour leg "
    "segment seg shape line path way link edge node session visit event order booking run service "
    "stops trips tracks routes activity"
)
_ZONES = (
    "zone zones taz location station stop area lsoa msoa tract block cell region district county "
    "borough ward zip zipcode postcode fips geoid neighborhood neighbourhood municipality tower"
)
_H3 = r"^\s*8[0-9a-f]{14}\s*$"
_MOST_CANDIDATES = 3


def column_names(table: Table) -> list[str]:
    """A table's columns. For GeoJSON, which has no schema, those of its first features."""
    if table.geometry is None or table.preview is None:
        return list(table.columns)
    return list(dict.fromkeys([table.geometry, *_first_rows(table.name, table.preview)[0]]))


def _first_rows(name: str, preview: Callable[[], list[list[str]]]) -> list[list[str]]:
    return list(withholding(name, lambda: iter(preview())))


def id_candidates(columns: Sequence[str]) -> list[str]:
    """The columns that are named like a person's id, then those named like any other id."""
    columns = [name for name in columns if not _names_things(name)]
    ids = [name for name in columns if "id" in words(name)]
    return list(dict.fromkeys([*filter(_names_people, columns), *ids]))[:_MOST_CANDIDATES]


def _names_things(name: str) -> bool:
    """Whether the last noun is a place or a trip: in ``vehicle.stop_id``, not ``trip.user_id``."""
    nouns = [word for word in words(name) if _any([word], f"{_PEOPLE} {_THINGS}")]
    if nouns[-1:] == ["uid"]:  # As in trip_uid.
        nouns.pop()
    return _any(nouns[-1:], _THINGS)


def _names_people(name: str) -> bool:
    parts = [word for word in words(name) if not word.isdigit()]
    return _any(parts[-1:], _PEOPLE) or (_any(parts, _PEOPLE) and _any(parts[-1:], _IDENTIFIERS))


def _any(parts: Sequence[str], vocabulary: str) -> bool:
    return not set(parts).isdisjoint(vocabulary.split())


def likeliest_id(rows_per_value: Mapping[str, Ints]) -> str | None:
    """The first candidate that is named for people, or whose values repeat."""
    return next(
        (
            name
            for name, rows in rows_per_value.items()
            if len(rows) and (_names_people(name) or 1 < len(rows) <= 0.9 * rows.sum())
        ),
        None,
    )


def guess_reading(names: list[str], columns: list[pa.Array], reading: Reading) -> Reading | None:
    """Name the columns whose first values look like coordinates, if any do."""
    if any("\N{REPLACEMENT CHARACTER}" in name or "\0" in name for name in names):
        return None
    if pairs := coordinate_pairs(tuple(names)):
        return replace(reading, x=names[pairs[0].x], y=names[pairs[0].y])
    values = [numbers(column) for column in columns]
    neighbours = [
        (a, b)
        for a, b in pairwise(range(len(values)))
        if _in_degrees(values[a]) and _in_degrees(values[b])
    ]
    if neighbours:
        x, y = neighbours[0]
        if np.nanmedian(abs(values[y])) > 66 > np.nanmedian(abs(values[x])):
            x, y = y, x
        return replace(reading, x=names[x], y=names[y])
    whole = (
        name
        for name, column in zip(names, columns, strict=True)
        if _most(np.isfinite(points(column).x))
    )
    return next((replace(reading, point=name) for name in whole), None)


def guess_zone(names: list[str], columns: list[pa.Array]) -> str | None:
    """The first column that holds H3 cells, or else is named for cells or zones."""
    hexagons = (n for n, c in zip(names, columns, strict=True) if h3_resolution(c) is not None)
    cells = cell_column(tuple(names)) or ()
    zones = (name for name in names if _any(words(name), _ZONES) or "locationid" in name.lower())
    return next(chain(hexagons, cells[:1], zones), None)


def h3_resolution(column: pa.Array) -> int | None:
    """The resolution of H3 cells, which is their second digit. None for any other values."""
    text = plain(column)
    if text.type != pa.large_binary() or not _most(found := matches(text, _H3)):
        return None
    return int(text[int(found.argmax())].as_py().strip()[1:2], 16)


def guess_dialect(tables: Sequence[Table], reading: Reading) -> Reading:
    """Add the separator and the number of values that text with no header seems to have."""
    for table in tables:
        if table.guess_separator and (names := sample(table)[0]):
            separator = reading.separator or table.guess_separator()
            return replace(reading, separator=separator, fields=reading.fields or len(names))
    return reading


def _most(rows: np.ndarray) -> bool:
    return 2 * rows.sum() > len(rows)


def _in_degrees(values: np.ndarray) -> bool:
    """Whether most values are within 180, and some are finer than a price."""
    with np.errstate(all="ignore"):
        return _most(abs(values) <= 180) and bool((abs(values - values.round(2)) > 1e-6).any())


def sample(table: Table) -> tuple[list[str], list[pa.Array]]:
    """The first values of each column, and its name or number."""
    if table.preview is None:
        everything = Selection({str(at): at for at in range(len(table.columns))})
        batches = (batch for piece in table.pieces(everything) for batch in piece.read())
        first = next(withholding(table.name, lambda: batches), None)
        values = first.values if first else {}
        names = [table.columns[int(at)] for at in values]
        return names, [column[:HEAD_ROWS] for column in values.values()]
    rows = _first_rows(table.name, table.preview)
    widths = [len(row) for row in rows]
    width = max(widths, key=widths.count, default=0)
    rows = [row for row in rows if len(row) == width] or [[]]
    names = [str(number + 1) for number in range(width)]
    top = spelled(rows[0])
    if np.isnan(numbers(top)).all() and np.isnan(points(top).x).all():
        names, rows = rows[0], rows[1:]
    return names, [spelled(row[at] for row in rows) for at in range(width)]
