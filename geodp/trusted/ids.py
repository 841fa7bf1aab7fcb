"""Canonical ids: each value by itself becomes 128 bits that name one person.

A whole number that fits in 64 bits, signed or not, stands for itself, however it is stored: 7,
7.0, "7", " 7" and "7.00" are one person. Any other text is trimmed and hashed under a secret key,
so "007", "+7" and "7e0" are three more. Blanks, NaN and the usual words for missing are no id,
nor is a list or an object. A UUID is hashed as its 16 bytes, however it is written.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from geodp.compiled import Kernel, jitable_without_allocation
from geodp.domain.arrays import Bools, Ints
from geodp.domain.axes.slices import periods
from geodp.sources.values.buffers import UUID_BYTES, in_full, plain, present, stored
from geodp.trusted.randomness import Words, derived_words

if TYPE_CHECKING:
    import pyarrow as pa

Bytes = NDArray[np.uint8]

LONGEST_ID = 1 << 14
"""In bytes. Longer text is no id."""

# What pandas, R, databases and spreadsheets write for a missing value, in any case.
_MISSING = (b"nan", b"na", b"n/a", b"#n/a", b"<na>", b"null", b"none", b"\\n")
_LOWER_CASE = 0x20202020
_MISSING_WORDS = tuple(int.from_bytes(word, "little") | _LOWER_CASE for word in _MISSING)
_MINUS, _POINT, _ZERO = b"-.0"
_DASH, _OPEN_BRACE, _CLOSE_BRACE, _QUOTE, _APOSTROPHE = b"-{}\"'"
_NOT_HEX = 16
_HEX = np.array(["0123456789abcdef".find(chr(c).lower()) % 17 for c in range(256)], np.uint8)
_URN = np.frombuffer(b"urn:uuid:", np.uint8)
_TEXT, _BYTES, _FIXED_BYTES = range(3)
_LONGEST_NUMBER = len(str(2**64))
_NO_PERIOD = 1 << 61


class Ids(NamedTuple):
    """Two int64 words for each row. ``high`` is None where it would be all zeros."""

    low: Ints
    high: Ints | None
    known: Bools


def hash_key(secret: bytes) -> Words:
    """The key for ``canonical_ids``."""
    return derived_words(secret, "ids", LONGEST_ID + 8).reshape(-1, 4)


def canonical_ids(values: "pa.Array", key: Words) -> Ids:
    """The id of each value, the same in every file, whatever its type."""
    import pyarrow as pa

    values = plain(values)
    kind, known = values.type, present(values)
    if kind == pa.uint64():
        low = stored(values, np.int64)
        return Ids(low, (low < 0).astype(np.int64), known)
    if pa.types.is_integer(kind):
        return Ids(stored(values, str(kind)).astype(np.int64, copy=False), None, known)
    if pa.types.is_floating(kind):
        return _from_floats(values, known, key)
    return _from_text(values, known, key)


def within_periods(ids: Ids, times: NDArray[np.datetime64], per: str) -> Ids:
    """The ids of person-periods. A person's unreadable times make one more period."""
    period = np.where(np.isnat(times), _NO_PERIOD, periods(times, per)) << 1
    return ids._replace(high=period if ids.high is None else ids.high ^ period)


def _from_floats(values: "pa.Array", known: Bools, key: Words) -> Ids:
    import pyarrow as pa

    numbers = stored(values, np.float64)
    with np.errstate(all="ignore"):
        known = known & np.isfinite(numbers)
        whole = (abs(numbers) < 2.0**63) & (numbers == np.floor(numbers))
        low = numbers.astype(np.int64)
    if (whole | ~known).all():
        return Ids(low, None, known)
    others = zip(numbers.tolist(), (known & ~whole).tolist(), strict=True)
    texts = [in_full(number) if is_other else "0" for number, is_other in others]
    text = _from_text(pa.array(texts, pa.large_binary()), known, key)
    assert text.high is not None
    return Ids(np.where(whole, low, text.low), np.where(whole, 0, text.high), known)


def _from_text(values: "pa.Array", known: Bools, key: Words) -> Ids:
    import pyarrow as pa

    kind = _BYTES if values.type == pa.binary() else _TEXT
    if pa.types.is_fixed_size_binary(values.type):
        kind, values = _FIXED_BYTES, values.cast(pa.large_binary())
    large = values.type == pa.large_binary()
    offsets = stored(values, np.int64 if large else np.int32, extra=1).astype(np.int64)
    data = np.frombuffer(values.buffers()[2] or b"", np.uint8)
    data.flags.writeable = False  # One type of array means one compilation.
    low, high = np.zeros((2, len(values)), np.int64)
    _name_texts(data, offsets, kind, key, low, high, known)
    return Ids(low, high, known)


@Kernel
def _name_texts(
    data: Bytes, offsets: Ints, kind: int, key: Words, low: Ints, high: Ints, known: Bools
) -> None:
    uuid = np.empty(UUID_BYTES, np.uint8)
    for row in range(len(low)):
        start, end = offsets[row], offsets[row + 1]
        raw = kind == _FIXED_BYTES
        # Calls are dear, so each has a quick test before it.
        if not raw and start < end and not (32 < data[start] < 123 and 32 < data[end - 1] < 128):
            raw = end - start == UUID_BYTES and _is_binary(data, start, end, kind == _BYTES)
            if not raw:
                start, end = _trimmed(data, start, end)
                end = start if _is_object(data, start, end) else end
        short = not raw and end - start <= 4
        if not 0 < end - start <= LONGEST_ID or (short and _is_missing(data, start, end)):
            known[row] = False
            continue
        if not raw and (end - start <= _LONGEST_NUMBER or data[end - 1] <= _ZERO):
            end, fits, low[row], high[row] = _whole_number(data, start, end)
            if fits:
                continue
        like_uuid = 32 <= end - start <= 45 and _HEX[data[end - 2]] != _NOT_HEX
        if like_uuid and _read_uuid(data, start, end, uuid):
            low[row], high[row] = _hash(key, uuid, 0, UUID_BYTES)
        else:
            low[row], high[row] = _hash(key, data, start, end)


@jitable_without_allocation
def _is_binary(data: Bytes, start: int, end: int, typed_as_bytes: bool) -> bool:
    """Whether a value is bytes, which must not be trimmed. Some writers store text as bytes."""
    for at in range(start, end):
        if data[at] < 9 or 13 < data[at] < 32 or (typed_as_bytes and data[at] >= 127):
            return True
    return False


@jitable_without_allocation
def _is_object(data: Bytes, start: int, end: int) -> bool:
    """Whether text is a JSON object or Python's spelling of one, as exports and dask write them."""
    if end - start < 2 or data[start] != _OPEN_BRACE or data[end - 1] != _CLOSE_BRACE:
        return False
    first = data[_trimmed(data, start + 1, end)[0]]
    return first in (_QUOTE, _APOSTROPHE, _CLOSE_BRACE)


@jitable_without_allocation
def _read_uuid(data: Bytes, start: int, end: int, uuid: Bytes) -> bool:
    """Whether text is a UUID. If so, its bytes are left in ``uuid``."""
    if data[start] == _OPEN_BRACE and data[end - 1] == _CLOSE_BRACE:
        start, end = start + 1, end - 1
    elif end - start == len(_URN) + 36:
        for index in range(len(_URN)):
            if data[start + index] | 0x20 != _URN[index]:
                return False
        start += len(_URN)
    dashed = end - start == 36
    if not dashed and end - start != 32:
        return False
    at, seen = uint64(start), 0
    for index in range(UUID_BYTES):
        if dashed and 4 <= index <= 10 and index % 2 == 0:
            seen |= _NOT_HEX * (data[at] != _DASH)
            at += uint64(1)
        first, second = _HEX[data[at]], _HEX[data[at + uint64(1)]]
        seen |= first | second
        uuid[index] = (first << 4 | second) & 0xFF
        at += uint64(2)
    return seen < _NOT_HEX


@jitable_without_allocation
def _hash(key: Words, data: Bytes, start: int, end: int) -> tuple[Any, Any]:
    """Four independent multilinear hashes of the length and the 32-bit words, of 32 bits each.

    Each is strongly universal (Lemire and Kaser, 2014), so whatever two ids are, the chance over
    the key that they get one name is 2**-128.
    """
    a, b, c, d = key[0, 0], key[0, 1], key[0, 2], key[0, 3]
    word, at = uint64(end - start), start
    for index in range(uint64(1), uint64((end - start + 3) // 4 + 2)):
        a, b = a + key[index, 0] * word, b + key[index, 1] * word
        c, d = c + key[index, 2] * word, d + key[index, 3] * word
        word = _word_at(data, at, 4) if at + 4 <= end else _word_at(data, at, end - at)
        at += 4
    half = uint64(32)
    return a >> half << half | b >> half, c >> half << half | d >> half


@jitable_without_allocation
def _word_at(data: Bytes, start: int, length: int) -> Any:
    word = uint64(0)
    for index in range(length):
        word |= uint64(data[uint64(start + index)]) << uint64(8 * index)
    return word


@jitable_without_allocation
def _trimmed(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """Drop ASCII white space and no-break spaces (C2 A0 in UTF-8) from both ends."""
    while start < end:
        if data[start] == 32 or 9 <= data[start] <= 13:
            start += 1
        elif data[end - 1] == 32 or 9 <= data[end - 1] <= 13:
            end -= 1
        elif data[start] == 0xC2 and start + 1 < end and data[start + 1] == 0xA0:
            start += 2
        elif data[end - 1] == 0xA0 and start + 1 < end and data[end - 2] == 0xC2:
            end -= 2
        else:
            break
    return start, end


@jitable_without_allocation
def _is_missing(data: Bytes, start: int, end: int) -> bool:
    if data[end - 1] <= ord("9"):  # Zero bytes would read as padding.
        return False
    return (np.int64(_word_at(data, start, end - start)) | _LOWER_CASE) in _MISSING_WORDS


@jitable_without_allocation
def _whole_number(data: Bytes, start: int, end: int) -> tuple[int, Any, Any, int]:
    """Where the text ends without a ".00", whether it is a 64-bit integer, and its two words."""
    negative = data[start] == _MINUS
    first = at = start + negative
    value, fits = uint64(0), True
    while at < end and 0 <= data[at] - _ZERO <= 9:
        digit = uint64(data[at] - _ZERO)
        if at - first >= 19:
            fits &= bool(value <= ~digit // uint64(10))
        value = value * uint64(10) + digit
        at += 1
    zeros = at + 1 if at < end and data[at] == _POINT else at
    while zeros < end and data[zeros] == _ZERO:
        zeros += 1
    if at == first or zeros < end:
        return end, False, np.int64(0), 0
    fits &= data[first] != _ZERO or at == first + 1
    if negative:
        return at, fits and value <= uint64(1) << uint64(63), -np.int64(value), 0
    return at, fits, np.int64(value), int(np.int64(value) < 0)
