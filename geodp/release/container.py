"""The framing of a release file: a JSON header and named, typed, compressed arrays.

It knows nothing of what the arrays mean, so a new part of a release needs only new names.
docs/formats.md gives the layout. A change to the framing needs a new version number.
"""

import hashlib
import json
import math
import os
import struct
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import zstandard
from numpy.typing import DTypeLike, NDArray

from geodp.atomic import atomic_output
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_NODES
from geodp.location import Location, location

MAGIC = b"\x89GEODP\r\n"
VERSION = 2

Arrays = dict[str, NDArray[Any]]

_START = struct.Struct("<8sI")
_LENGTH = struct.Struct("<Q")
_DIGEST_SIZE = 32
_LARGEST_FILE = 96 * MAX_NODES
_LARGEST_ARRAY = 16 * MAX_NODES
_LARGEST_HEADER = 1 << 23
_MOST_EXPANSION = 256
"""No array unpacks to more than this many times its section, so a small file stays small."""
_INTEGERS = ("int8", "int16", "int32", "int64")
_TYPES = {name: np.dtype(name).newbyteorder("<") for name in _INTEGERS}
_TYPES |= {name: np.dtype(name).newbyteorder("<") for name in ("uint8", "float32", "float64")}


def write(
    path: str | os.PathLike[str],
    header: Mapping[str, Any],
    arrays: Mapping[str, NDArray[Any]],
    overwrite: bool,
) -> None:
    """Write a file, whole or not at all. The header's key ``arrays`` is reserved."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        packed = dict(zip(arrays, pool.map(_packed, arrays.values()), strict=True))
    listing = [[name, kind, arrays[name].shape] for name, (kind, _) in packed.items()]
    text = json.dumps({**header, "arrays": listing}, allow_nan=False, separators=(",", ":"))
    sections = [text.encode(), *(section for _, section in packed.values())]
    digest = hashlib.sha256()
    with atomic_output(path, overwrite) as draft, draft.open("wb") as file:
        framed = [part for section in sections for part in (_LENGTH.pack(len(section)), section)]
        for part in [_START.pack(MAGIC, VERSION), *framed]:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


class Container:
    """A file whose checksum is right. Nothing is unpacked until it is asked for.

    Its methods raise plain errors for a malformed file; call them within :meth:`checked`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = location(path)
        self._content = _verified(self._path)
        self.version: int = _START.unpack_from(self._content)[1]
        with self.checked():
            text = next(self._spans())
            if text.stop - text.start > _LARGEST_HEADER:
                raise ValueError("header too large")
            self.header: dict[str, Any] = json.loads(self._content[text])
            spans = self._spans()
            next(spans)
            listing = zip(self.header["arrays"], spans, strict=True) if self.version > 1 else ()
            self._arrays = {name: (kind, shape, span) for (name, kind, shape), span in listing}

    def array(self, name: str, dtype: DTypeLike, shape: Sequence[int] | None = None) -> Any:
        """Unpack an array of finite numbers as ``dtype``. A ``shape`` is checked first."""
        kind, stored_shape, span = self._arrays[name]
        stored, section = _TYPES[kind], memoryview(self._content)[span]
        if shape is not None and list(shape) != stored_shape:
            raise ValueError("wrong shape")
        length = math.prod(map(int, stored_shape))
        if stored.itemsize * length > min(_MOST_EXPANSION * len(section), _LARGEST_ARRAY):
            raise ValueError("array too large")
        values = unpacked(section, stored, length).reshape(stored_shape)
        if stored.kind == "f" and not np.isfinite(values).all():
            raise ValueError("not finite")
        casting: Any = "same_kind" if np.dtype(dtype).kind == "f" else "safe"
        return values.astype(dtype, casting=casting, copy=False)

    def unnamed_sections(self) -> Iterator[memoryview]:
        """The sections after the header, which version 1 tells apart by their order."""
        spans = self._spans()
        next(spans)
        return (memoryview(self._content)[span] for span in spans)

    @contextmanager
    def checked(self) -> Iterator[None]:
        """Report any error in decoding as a file that geodp did not write."""
        try:
            yield
        except (
            ArithmeticError, AttributeError, LookupError, RecursionError, StopIteration,
            TypeError, ValueError, struct.error, zstandard.ZstdError,
        ):  # fmt: skip
            raise GeodpError(
                f"{self._path} is not a valid release, though its checksum matches: it was not "
                "written by geodp. Ask its publisher for the original."
            ) from None

    def _spans(self) -> Iterator[slice]:
        at, end = _START.size, len(self._content) - _DIGEST_SIZE
        while at < end:
            start = at + _LENGTH.size
            if (at := start + _LENGTH.unpack_from(self._content, at)[0]) > end:
                raise ValueError("section too long")
            yield slice(start, at)


def unpacked(frame: memoryview, dtype: DTypeLike, length: int) -> NDArray[Any]:
    """The contents of a Zstandard frame, if it declares exactly the size expected."""
    if zstandard.frame_content_size(frame) != np.dtype(dtype).itemsize * length:
        raise ValueError("wrong section size")
    values = np.empty(length, dtype)
    with zstandard.ZstdDecompressor().stream_reader(frame) as reader:
        if length and reader.readinto(values.view(np.uint8).data) != values.nbytes:
            raise ValueError("section cut short")
    return values


def _packed(values: NDArray[Any]) -> tuple[str, bytes]:
    kind = _narrowest(values)
    plain = np.ascontiguousarray(values, _TYPES[kind]).reshape(-1)
    frame = zstandard.compress(plain.data, level=1)
    return kind, frame.ljust(-(-plain.nbytes // _MOST_EXPANSION), b"\0")


def _narrowest(values: NDArray[Any]) -> str:
    """The smallest type that holds whole numbers exactly; for other numbers, their own."""
    if values.dtype.kind in "bu" and values.itemsize == 1:
        return "uint8"
    if values.dtype.kind == "f":
        sample = values.reshape(-1)[:64]
        if not all(np.array_equal(part, np.rint(part)) for part in (sample, values)):
            return values.dtype.name
    peak = max(values.max(initial=0).item(), -values.min(initial=0).item())
    return next((name for name in _INTEGERS if peak <= np.iinfo(name).max), values.dtype.name)


def _verified(path: Location) -> bytes:
    """The contents of a file whose magic, checksum and version are right."""
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC or path.stat().st_size > _LARGEST_FILE:
                raise GeodpError(
                    f"{path} is not a geodp release. Make one from your points with `geodp build`."
                )
        content = path.read_bytes()
    except OSError as error:
        raise GeodpError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    body, digest = memoryview(content)[:-_DIGEST_SIZE], content[-_DIGEST_SIZE:]
    if len(body) < _START.size or hashlib.sha256(body).digest() != digest:
        raise GeodpError(
            f"{path} is damaged or cut short: its checksum does not match. Copy it again from "
            "the original; building it again would spend more budget."
        )
    if not 1 <= (version := _START.unpack_from(body)[1]) <= VERSION:
        raise GeodpError(
            f"{path} has format version {version}, and this geodp reads versions up to {VERSION}. "
            "Upgrade geodp."
        )
    return content
