"""The header of a text file or a sheet, below any title rows."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import MAX_COLUMNS
from geodp.sources.names import cell_column, coordinate_pairs, folded, point_columns, spellings

_FRACTION = re.compile(r"\d[.,]\d{2}")
_COORDINATE = re.compile(r"-?\d+[.,]\d+")

Place = TypeVar("Place")


@dataclass(frozen=True)
class Header(Generic[Place]):
    """A row of names, and where its format says that it is. Any but the first may be data."""

    names: tuple[str, ...]
    place: Place
    is_first: bool


def is_headerless(named: Mapping[str, str]) -> bool:
    """Whether the user gave the coordinates by number."""
    return _is_number(named.get("x", named.get("point", named.get("zone", ""))))


def numbered_columns(named: Mapping[str, str]) -> tuple[str, ...] | None:
    """The names of the columns of a file with no header."""
    if not is_headerless(named):
        return None
    if not all(_is_number(name) and 1 <= int(name) <= MAX_COLUMNS for name in named.values()):
        raise GeodpError(
            "Column numbers are for a file with no header, and count from 1. Give every column "
            "by number, or every column by name."
        )
    return tuple(str(number + 1) for number in range(max(map(int, named.values()))))


def find_header(
    candidates: Callable[[], Iterable[Header[Place]]], named: Mapping[str, str]
) -> Header[Place] | None:
    """The first row that names the coordinates, so that no row below it has a say.

    If no row has the names that the user gave, the one found without them serves to say so.
    """
    wanted = [named[role] for role in ("x", "y", "point", "zone") if role in named]
    if wanted:
        for row in candidates():
            names = set(map(folded, row.names))
            if all(names.intersection(map(folded, spellings(name))) for name in wanted):
                return row
    likely = (row for row in candidates() if _names_pair(row.names) or _names_point(row.names))
    cells = (row for row in candidates() if row.is_first and cell_column(row.names))
    return next(likely, None) or next(cells, None)


def _names_pair(names: tuple[str, ...]) -> bool:
    # "Latitude, 52.52, Longitude, 13.40" is not a header.
    return bool(coordinate_pairs(names)) and not any(map(_COORDINATE.fullmatch, names))


def _names_point(names: tuple[str, ...]) -> bool:
    # "Sales by location" is not a header.
    is_title = len(list(filter(None, names))) == 1 and len("".join(names).split()) > 1
    return bool(point_columns(names)) and not is_title and not _has_fractions(names)


def _has_fractions(names: Iterable[str]) -> bool:
    """Whether names include what could be a coordinate."""
    return any(_FRACTION.search(name) for name in names)


def _is_number(name: str) -> bool:
    return re.fullmatch(r"[0-9]{1,9}", name) is not None
