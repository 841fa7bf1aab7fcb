"""Coordinates found by the names of their columns."""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache


class Units(IntEnum):
    """What a pair of names says about its coordinates. Earlier kinds are preferred."""

    DEGREES = 0
    PROJECTED = 1
    UNKNOWN = 2


@dataclass(frozen=True)
class Pair:
    """The positions of two columns that hold a point."""

    units: Units
    x: int
    y: int


# Each entry lists the words for x and for y, in lower case and without accents.
_AXES = {
    Units.DEGREES: (
        "longitude longitud longitudine lon lng long lonitude longtitude longitute lange "
        "langengrad laengengrad lengtegraad долгота 经度 經度 経度 경도",
        "latitude latitud latitudine lat lattitude latitute breite "
        "breitengrad breedtegraad широта 纬度 緯度 위도",
    ),
    Units.PROJECTED: (
        "easting eastings east rechtswert ostwert",
        "northing northings north hochwert nordwert",
    ),
    Units.UNKNOWN: ("x xcoord xcoordinate xcoor coordx", "y ycoord ycoordinate ycoor coordy"),
}
_GLUED = re.compile(r"(\w+?)(longitude|latitude|lon|lng|long|lat|easting|northing)")
_NOT_PART_OF_A_NAME = {"e", "n", "x", "y", "east", "north", "deg", "degree", "degrees"}
_PROJECTIONS = {"utm", "bng", "osgb", "osgr", "lambert", "l93", "rd", "lv", "plane", "mercator"}

_GEOMETRY_WORDS = {"geometry", "geom", "wkt", "wkb", "geopoint", "georeference"}
_POINT_WORDS = {"point", "location", "position", "coordinates", "coords", "coordinate", "shape"}
_FILLERS = {*_GEOMETRY_WORDS, *_POINT_WORDS, *_PROJECTIONS, "the", "geo", "gps", "decimal", " "}
_CELL_WORDS = re.compile(r"\b(h 3|s 2|geo ?hash|quad ?key)\b")
_LATITUDE_FIRST = re.compile(r"lat(itude)?(lon|lng|long|longitude)$")
_LONGITUDE_FIRST = re.compile(r"(lon|lng|long|longitude)lat(itude)?$")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name without its letter case and padding."""
    text = unicodedata.normalize("NFKC", name).replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")
    return " ".join(text.casefold().split())


def words(name: str) -> list[str]:
    """The words of a name, in lower case and without accents.

    Examples
    --------
    >>> words("decimalLongitude"), words(" Längengrad_2 (°)")
    (['decimal', 'longitude'], ['langengrad', '2'])
    """
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|[XY]\b|E\d)", " ", letters)
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", spaced).casefold())


@lru_cache(maxsize=256)
def coordinate_pairs(columns: tuple[str, ...]) -> list[Pair]:
    """Every two columns whose names differ only in the axis, the preferred kinds first.

    Examples
    --------
    >>> [(pair.x, pair.y) for pair in coordinate_pairs(("Y", "X", "Start Lat", "start_lng"))]
    [(3, 2), (1, 0)]
    """
    axes: dict[tuple[Units, tuple[str, ...]], tuple[list[int], list[int]]] = {}
    for position, name in enumerate(columns):
        if found := _axis(name):
            units, axis, stem = found
            axes.setdefault((units, stem), ([], []))[axis].append(position)
    pairs = [
        Pair(units, xs[min(i, len(xs) - 1)], ys[min(i, len(ys) - 1)])
        for (units, _), (xs, ys) in axes.items()
        if xs and ys
        for i in range(max(len(xs), len(ys)))
    ]
    return sorted(pairs, key=lambda pair: pair.units)


@lru_cache(maxsize=256)
def units_of(x: str, y: str) -> Units:
    """What the names of two columns that the user chose say about their coordinates."""
    units = {found[0] if (found := _axis(name)) else Units.UNKNOWN for name in (x, y)}
    return units.pop() if len(units) == 1 else Units.UNKNOWN


@lru_cache(maxsize=4096)
def _axis(name: str) -> tuple[Units, int, tuple[str, ...]] | None:
    """The units, the axis and the other words of a coordinate's name."""
    parts = words(name)
    if point_order(name) is not None:
        return None
    if parts and _spelled_axis(parts) is None and (glued := _GLUED.fullmatch(parts[-1])):
        parts = [*parts[:-1], *glued.groups()]
    if (found := _spelled_axis(parts)) is None:
        return None
    units, axis, word = found
    stem = tuple(part for part in parts if part != word and part not in _NOT_PART_OF_A_NAME)
    if word in ("east", "north") and not _PROJECTIONS.intersection(stem):
        # As often the edges of a box, or the parts of a wind speed.
        return None if stem else (Units.UNKNOWN, axis, (" ",))
    if units == Units.UNKNOWN and _PROJECTIONS.intersection(stem):
        units = Units.PROJECTED
    return units, axis, stem


def _spelled_axis(parts: list[str]) -> tuple[Units, int, str] | None:
    for units, spellings in _AXES.items():
        for axis, spelling in enumerate(spellings):
            for word in spelling.split():
                if word in parts:
                    return units, axis, word
    return None


def spellings(name: str) -> list[str]:
    """The names that a column goes by, as in ``bikeid|Bike ID`` for one that was renamed."""
    return [name, *name.split("|")] if "|" in name else [name]


def qualifiers(name: str) -> set[str]:
    """The words that tell a coordinate's column from others, such as pickup or dropoff."""
    found = _axis(name)
    if found is None:
        spelled = " ".join(_AXES[Units.DEGREES]).split()
        return {w for w in words(name) if w not in spelled and point_order(w) is None} - _FILLERS
    return set(found[2]) - _FILLERS


@lru_cache(maxsize=256)
def divisor(name: str) -> float:
    """What whole numbers must be divided by, in a column such as ``latitudeE7``."""
    found = re.search(r"(?i)(?:lat|latitude|lon|lng|long|longitude)[_ ]?e([567])$", name.strip())
    return 10.0 ** int(found[1]) if found else 1.0


def cell_column(columns: tuple[str, ...]) -> tuple[str, str] | None:
    """The first column that is named for the ids of a grid's cells, and the name of that grid."""
    found = ((name, _CELL_WORDS.search(" ".join(words(name)))) for name in columns)
    return next(((name, word[0].replace(" ", "")) for name, word in found if word), None)


def point_columns(columns: tuple[str, ...]) -> list[int]:
    """The columns whose names say that each holds whole points."""
    named = [words(name) for name in columns]
    certain = [
        position
        for position, parts in enumerate(named)
        if _GEOMETRY_WORDS.intersection(parts[-1:]) or point_order(columns[position]) is not None
    ]
    return certain or [
        position
        for position, parts in enumerate(named)
        if _POINT_WORDS.intersection(parts[-1:]) or parts[:2] == ["geo", "point"]
    ]


@lru_cache(maxsize=4096)
def point_order(name: str) -> bool | None:
    """Whether a name such as ``lat_lon`` says that x comes first; None if it does not say."""
    glued = "".join(words(name))
    if _LONGITUDE_FIRST.search(glued):
        return True
    return False if _LATITUDE_FIRST.search(glued) else None
