"""Coordinates and counts, each read by itself."""

import re
import unicodedata

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.sources.values.cells import from_numpy, plain, to_bytes, to_numpy

DECIMAL = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_CASTABLE = rf"^(?:{DECIMAL}|[+-]?(?i:inf|infinity))$"
"""All the text of which Arrow's cast makes a float other than NaN."""
_THOUSANDS = r"^[^\d.,]*[1-9]\d{{0,2}}(?:{mark}\d{{3}}){groups}[^\d.,]*$"
_CURRENCIES = "$€£¥"
_LONGEST_TYPED = 100
_MARKS = str.maketrans("−–—‐‒′’´″”˚º", "-----'''\"\"°°")
_UNSIGNED = r"\d+(?:[.,]\d*)?"
_SIGNED = re.compile(r"(?P<before>[-+(NSEW]?) ?(?P<size>.*?) ?(?P<after>[-)NSEW]?)")
_ANGLE = re.compile(
    rf"({_UNSIGNED})(?: ?°|(?: ?[°:] ?| )([0-5]?\d(?:[.,]\d+)?)"
    r"(?: ?'|(?: ?[':] ?| )([0-5]?\d(?:[.,]\d+)?) ?(?:\"|'')?)?)"
)
_GROUPED = re.compile(r"(\d{1,3}([., '])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def numbers(array: pa.Array) -> Floats:
    """Float64 values, with NaN for whatever is not a number.

    Examples
    --------
    >>> numbers(pa.array(["1.5", "1,5", "1° 30' W", "212.562.442", None])).tolist()
    [1.5, 1.5, -1.5, nan, nan]
    """
    if array.type == pa.float64():
        return to_numpy(array, np.float64, np.nan)
    array = plain(array)
    if pa.types.is_decimal(array.type):
        array = plain(array.cast(pa.string()))  # Arrow rounds a direct cast differently.
    if array.type == pa.large_binary():
        return _from_text(array)
    if pa.types.is_floating(array.type) or pa.types.is_integer(array.type):
        return to_numpy(array.cast(pa.float64(), safe=False), np.float64, np.nan)
    return np.full(len(array), np.nan)


def counts(array: pa.Array, decimal: str | None = None) -> tuple[Ints, Bools]:
    """Int64 numbers of people, and which are ambiguous.

    A count is so for want of a ``decimal`` mark, or if it has a fraction, which shows that its
    column may hold amounts. Those, and whatever is not a whole number from zero up, are -1.

    Examples
    --------
    >>> counts(pa.array(["7", "1,000", "1.000"]), decimal=".")[0].tolist()
    [7, 1000, 1]
    """
    values, ambiguous = amounts(array, decimal)
    with np.errstate(invalid="ignore"):
        whole = (values >= 0) & (values < 2**53) & (values == np.floor(values))
    return np.where(whole, values, -1).astype(np.int64), ambiguous | (values > np.floor(values))


def amounts(array: pa.Array, decimal: str | None = None) -> tuple[Floats, Bools]:
    """Numbers that may have thousands separators or a currency sign, and which are ambiguous.

    Those, and whatever is not a number, are NaN.

    Examples
    --------
    >>> amounts(pa.array(["$7.50", "1,000", "12,5 €"]))[0].tolist()
    [7.5, nan, 12.5]
    """
    array = plain(array)
    if array.type != pa.large_binary():
        return numbers(array), np.zeros(len(array), bool)
    import pyarrow.compute as pc

    for sign in _CURRENCIES:
        array = pc.replace_substring(array, sign, "")
    values, ambiguous = numbers(array), np.zeros(len(array), bool)
    if decimal is None:
        ambiguous = matches(array, _THOUSANDS.format(mark="[.,]", groups=""))
    else:
        mark = "," if decimal == "." else "."
        grouped = matches(array, _THOUSANDS.format(mark=f"[{mark}]", groups="+"))
        values = np.where(grouped, numbers(pc.replace_substring(array, mark, "")), values)
    return np.where(ambiguous, np.nan, values), ambiguous


def matches(text: pa.Array, pattern: str) -> Bools:
    """Which values the regular expression is found in."""
    import pyarrow.compute as pc

    found = pc.match_substring_regex(text, pattern)
    return to_numpy(found.cast(pa.uint8()), np.uint8, 0).astype(bool)


def extract(text: pa.Array, rows: Ints, pattern: str) -> tuple[Ints, dict[str, pa.Array], Ints]:
    """Those of ``rows`` that a regular expression is found in, its groups, and the other rows."""
    import pyarrow.compute as pc

    found = matches(text.take(from_numpy(rows)), pattern) if len(rows) else np.zeros(0, bool)
    if not found.any():
        return rows[found], {}, rows
    groups = pc.extract_regex(text.take(from_numpy(rows[found])), pattern)
    return rows[found], dict(zip(groups.type.names, groups.flatten(), strict=True)), rows[~found]


def _from_text(text: pa.Array) -> Floats:
    """Cast at once if every value allows it. A value gives the same float on either path."""
    offsets, data = to_bytes(text)
    commas = data[: offsets[-1]] == ord(",")
    pointed = text
    if commas.any():
        points = data[: offsets[-1]] + commas.view(np.uint8) * np.uint8(ord(".") - ord(","))
        buffers = [*text.buffers()[:2], pa.py_buffer(points)]
        pointed = pa.Array.from_buffers(text.type, len(text), buffers, offset=text.offset)
    try:
        pointed[:8].cast(pa.float64())  # Failing is slow, so fail early.
        return to_numpy(pointed.cast(pa.float64()), np.float64, np.nan)
    except (pa.ArrowInvalid, UnicodeError):
        values = np.full(len(text), np.nan)
    simple = matches(pointed, _CASTABLE)
    values[simple] = numbers(pointed.take(from_numpy(np.flatnonzero(simple))).cast(pa.float64()))
    rest = np.flatnonzero(~simple & matches(text, r"[0-9\x80-\xff]"))
    values[rest] = [_as_typed(value) for value in text.take(from_numpy(rest)).to_pylist()]
    return values


def _as_typed(value: bytes) -> float:
    """A number as people and spreadsheets write it: padded, grouped, or as an angle."""
    # Bytes that are not UTF-8 are a Windows degree sign or no-break space, or spoil the number.
    text = value.decode(errors="surrogateescape").replace("\udcb0", "°").replace("\udca0", " ")
    text = unicodedata.normalize("NFKC", text.translate(_MARKS)).replace("\0", " ")
    text = " ".join(text.upper().split())
    if text.startswith(("'", '="')):
        text = text.strip("='\"")
    signed = _SIGNED.fullmatch(text) if len(text) <= _LONGEST_TYPED else None
    sign = signed["before"] + signed["after"] if signed else None
    if not signed or sign not in ("", "+", "N", "E", "-", "()", "S", "W"):
        return np.nan
    return _size(signed["size"]) * (-1 if sign in ("-", "()", "S", "W") else 1)


def _size(text: str) -> float:
    if text[:1] not in "+-" and re.fullmatch(DECIMAL, text.replace(",", ".")):
        return float(text.replace(",", "."))
    if angle := _ANGLE.fullmatch(text):
        degrees, minutes, seconds = (float(part.replace(",", ".")) for part in angle.groups("0"))
        return degrees + minutes / 60 + seconds / 3600
    # 212.562.442 is how a spreadsheet ruins 2.12562442, so points alone never group digits.
    if (grouped := _GROUPED.fullmatch(text)) and (grouped[3] or grouped[2] != "."):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return np.nan
