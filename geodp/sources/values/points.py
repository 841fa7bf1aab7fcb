"""Points held in one column, each read by itself."""

import contextlib
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.domain.crs import crs_name, transformer
from geodp.domain.errors import GeodpError
from geodp.sources.names import coordinate_pairs
from geodp.sources.values.buffers import present
from geodp.sources.values.cells import from_numpy, plain, spelled, to_bytes, to_numpy
from geodp.sources.values.numbers import DECIMAL, extract, matches, numbers

_POINT, _MULTIPOINT, _LAST_TYPE = 1, 4, 17
_HAS_SRID = 0x2000_0000
_SHORTEST_WKB = 9  # The header of a shorter value would be read from the next row.
_WKB_HEAD = 64  # A MultiPoint's header and first point fit in this many bytes.

_SRID = r"(?i)^\s*(?:SRID=\d+;\s*)?"
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_MORE = rf"(?:\s*,\s*{DECIMAL})?"
_X_FIRST = (
    rf"{_SRID}POINT\s*Z?M?\s*\(\s*(?P<a>{_NUMBER}),?\s+(?P<b>{_NUMBER})(?:\s+\S+)*\s*\)\s*$",
    rf"{_SRID}MULTIPOINT\s*Z?M?\s*\([\s(]*(?P<a>{DECIMAL})\s+(?P<b>{DECIMAL})[\s,)]",
    rf"""^\s*\{{.*['"]coordinates['"]\s*:\s*[\[(]\s*(?P<a>{DECIMAL})\s*,\s*(?P<b>{DECIMAL})""",
)
_LISTED = rf"^\s*\[\s*(?P<a>{DECIMAL})\s*,\s*(?P<b>{DECIMAL}){_MORE}\s*\]\s*$"
_BARE = (
    # Some portals put a street address before the pair.
    rf"(?:^|\s)\(\s*(?P<a>{DECIMAL})(?:°)?\s*,\s*(?P<b>{DECIMAL})(?:°)?{_MORE}\s*\)\s*$",
    rf"^[\s(]*(?P<a>{_NUMBER})(?:°)?(?:\s*;\s*|,?\s+|°,)(?P<b>{_NUMBER})(?:°)?[\s)]*$",
    r"^\s*(?P<a>[+-]?\d+\.\d+),(?P<b>[+-]?\d+(?:\.\d+)?)\s*$",
    r"^\s*(?P<a>[+-]?\d+),(?P<b>[+-]?\d+\.\d+)\s*$",
)
_COMPASS = r"^[\s(]*(?P<b>\d[^NS]*[NS])[\s,;]*(?P<a>\d[^EW]*[EW])[\s)]*$"
_SEVERAL = rf"{_SRID}MULTIPOINT.*,"
_GEO_URI = rf"(?i)^\s*geo:(?P<b>{DECIMAL}),(?P<a>{DECIMAL}){_MORE}(?:[;?].*)?\s*$"
_SHAPE = rf"{_SRID}(?:(?:MULTI)?(?:LINESTRING|POLYGON)|GEOMETRYCOLLECTION)\b"


@dataclass(frozen=True)
class Points:
    """One point per row, or NaN.

    Attributes
    ----------
    shapes
        Which rows hold a line or polygon instead.
    several
        Which rows hold a MultiPoint of more than one point, which is unusable.
    srids
        The EPSG code that a row's extended WKT or WKB gives for its point, else 0.
    """

    x: Floats
    y: Floats
    shapes: Bools
    several: Bools
    srids: Ints

    @classmethod
    def at(cls, x: Floats, y: Floats) -> "Points":
        return cls(x, y, np.zeros(len(x), bool), np.zeros(len(x), bool), np.zeros(len(x), np.int64))

    @classmethod
    def missing(cls, length: int) -> "Points":
        return cls.at(np.full(length, np.nan), np.full(length, np.nan))

    def put(self, rows: Ints | Bools, other: "Points") -> None:
        self.x[rows], self.y[rows] = other.x, other.y
        self.shapes[rows], self.several[rows] = other.shapes, other.several
        self.srids[rows] = other.srids

    def into(self, crs: str) -> "Points":
        """Move the points that name their own CRS. An unknown one makes its point unusable."""
        for srid in np.unique(self.srids[self.srids != 0]) if self.srids.any() else ():
            rows = self.srids == srid
            try:
                if (own := _srid_name(srid)) != crs:
                    moved = transformer(own, crs).transform(self.x[rows], self.y[rows])
                    self.x[rows], self.y[rows] = moved
            except GeodpError:
                self.x[rows] = self.y[rows] = np.nan
        return self


@lru_cache
def _srid_name(srid: int) -> str:
    return crs_name(f"EPSG:{srid}")


def points(array: pa.Array, x_first: bool | None = None) -> Points:
    """Read WKB, WKT, GeoArrow points or pairs of numbers.

    ``x_first`` is the order of bare pairs. Left out, it is ``(lat, lon)`` but ``[lon, lat]``.

    Examples
    --------
    >>> points(pa.array(["POINT Z (2 48 35)", "(48.0, 2.0)", "POINT EMPTY"])).x.tolist()
    [2.0, 2.0, nan]
    """
    array = plain(array)
    if array.type == pa.large_binary():
        return _from_bytes(array, x_first)
    if pa.types.is_struct(array.type):
        members = array.flatten()
        for pair in coordinate_pairs(tuple(array.type.names))[:1]:
            return Points.at(numbers(members[pair.x]), numbers(members[pair.y]))
    elif hasattr(array.type, "value_type"):
        return _from_lists(array, x_first is not False)
    return Points.missing(len(array))


def _from_lists(array: pa.Array, x_first: bool) -> Points:
    """Lists of coordinates, or lists of points."""
    found = Points.missing(len(array))
    lengths = to_numpy(array.value_lengths().cast(pa.int64()), np.int64, 0)
    starts, items = np.cumsum(lengths) - lengths, plain(array.flatten())
    nested = pa.types.is_nested(items.type)
    rows = lengths == 1 if nested else lengths >= 2
    if nested:
        found.put(rows, points(items.take(from_numpy(starts[rows])), x_first))
        found.several[:] = lengths > 1
    else:
        first, second = (numbers(items.take(from_numpy(starts[rows] + i))) for i in (0, 1))
        found.put(rows, Points.at(first, second) if x_first else Points.at(second, first))
    return found


def _from_bytes(array: pa.Array, x_first: bool | None) -> Points:
    offsets, data = to_bytes(array)
    data = np.concatenate([data[offsets[0] : offsets[-1]], np.zeros(_WKB_HEAD, np.uint8)])
    starts, ends = offsets[:-1] - offsets[0], offsets[1:] - offsets[0]
    filled = present(array) & (ends > starts)
    is_wkb = filled & (data[starts] <= 1) & (ends - starts >= _SHORTEST_WKB)
    found = Points.missing(len(array))
    found.put(is_wkb, _from_wkb(data, starts[is_wkb], ends[is_wkb]))
    rows = np.flatnonzero(filled & ~is_wkb)
    if len(rows):
        found.put(rows, _from_text(array.take(from_numpy(rows)), x_first))
    return found


def _from_wkb(data: Ints, starts: Ints, ends: Ints) -> Points:
    """ISO and extended WKB in either byte order. ``data`` is padded past the last value."""

    def read(at: Ints, dtype: str, little: Bools) -> Ints:
        values = sliding_window_view(data, np.dtype(dtype).itemsize)[at].view(f"<{dtype}")[:, 0]
        return values if little.all() else np.where(little, values, values.byteswap())

    def header(at: Ints) -> tuple[Bools, Ints, Ints]:
        little = data[at] == 1
        code = read(at + 1, "u4", little)
        return little, (code & 0xFFFF) % 1000, at + np.where(code & _HAS_SRID, 9, 5)

    little, kind, body = header(starts)
    srids = np.zeros(len(starts), np.int64)
    if (extended := body - starts > 5).any():
        srids[extended] = read(starts + 5, "i4", little)[extended].clip(0)
    shapes = (kind > _POINT) & (kind != _MULTIPOINT) & (kind <= _LAST_TYPE)
    members = np.where((kind == _MULTIPOINT) & (body + 4 <= ends), read(body, "u4", little), 0)
    if members.any():
        little, kind, body = header(np.where(members > 0, body + 4, starts))
    whole = (kind == _POINT) & (body + 16 <= ends) & (members <= 1)
    x, y = (np.where(whole, read(body + skip, "f8", little), np.nan) for skip in (0, 8))
    return Points(x, y, shapes, members > 1, srids)


def _from_text(text: pa.Array, x_first: bool | None) -> Points:
    found = Points.missing(len(text))
    spellings = [(pattern, True) for pattern in _X_FIRST] + [(_LISTED, x_first is not False)]
    spellings += [(pattern, bool(x_first)) for pattern in _BARE] + [
        (_COMPASS, True),
        (_GEO_URI, True),
    ]
    found.shapes[:], found.several[:] = matches(text, _SHAPE), matches(text, _SEVERAL)
    rest: Ints = np.flatnonzero(~found.shapes & ~found.several)
    rows, groups, _ = extract(text, rest, r"(?i)^\s*SRID=(?P<srid>\d+);")
    if len(rows):
        found.srids[rows] = numbers(groups["srid"]).clip(0, 2**31)
    for pattern, in_order in spellings:
        rows, groups, rest = extract(text, rest, pattern)
        if len(rows):
            a, b = numbers(groups["a"]), numbers(groups["b"])
            found.x[rows], found.y[rows] = (a, b) if in_order else (b, a)
    rows = rest[matches(text.take(from_numpy(rest)), r"^(?:\\x|0x)?0[01][0-9a-fA-F]+$")]
    if len(rows):
        found.put(rows, points(spelled(map(_unhex, text.take(from_numpy(rows)).to_pylist()))))
    return found


def _unhex(text: bytes) -> bytes:
    with contextlib.suppress(ValueError):
        return bytes.fromhex(text.rpartition(b"x")[2].decode())
    return b""
