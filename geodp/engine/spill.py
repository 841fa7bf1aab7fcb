"""Arrays that stay in memory while there is room, and go to disk after that.

A spill file is private to the user and has no name from the start, so the system removes it
however the process ends.
"""

import contextlib
import mmap
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from geodp.domain.errors import GeodpError

MEMORY_BYTES = 1 << 30
SMALLEST_SPILLED_BYTES = 1 << 13


class SpillFile:
    """A file that is opened on first use, and closed when nothing refers to it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None

    def append(self, array: NDArray[Any]) -> "Spilled":
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile(prefix="geodp-")  # noqa: SIM115
                    self._close = weakref.finalize(self, _discard, self._file)
                offset = self._file.seek(0, 2)
                self._file.write(np.ascontiguousarray(array).data)
                self._file.flush()
        except OSError as error:
            raise GeodpError(
                f"Cannot write working files in {tempfile.tempdir or 'the temporary folder'}: "
                f"{error.strerror}. Make room there, or set TMPDIR to a folder on a larger disk."
            ) from None
        return Spilled(self, offset, len(array), array.dtype)

    def read(self, offset: int, out: NDArray[Any]) -> None:
        assert self._file is not None
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(out.data)  # type: ignore[attr-defined]

    def map(self, offset: int, size: int) -> memoryview:
        assert self._file is not None
        skipped = offset % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(
            self._file.fileno(), size + skipped, access=mmap.ACCESS_READ, offset=offset - skipped
        )
        return memoryview(pages)[skipped:]

    def close(self) -> None:
        if self._file is not None:
            self._close()


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # What could not be written to a full disk is not needed.
        file.close()


@dataclass(frozen=True, slots=True)
class Spilled:
    """A one-dimensional array on disk. Slicing it reads nothing."""

    file: SpillFile
    offset: int
    size: int
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, rows: slice) -> "Spilled":
        start, stop, _ = rows.indices(self.size)
        offset = self.offset + start * self.dtype.itemsize
        return Spilled(self.file, offset, stop - start, self.dtype)


Column = NDArray[Any] | Spilled
Block = dict[str, Column]
"""Named arrays that one stage leaves for the next."""


def loaded(column: Column) -> NDArray[Any]:
    """The whole of a column, in memory."""
    if isinstance(column, np.ndarray):
        return column
    array = np.empty(len(column), column.dtype)
    column.file.read(column.offset, array)
    return array


def mapped(column: Column) -> NDArray[Any]:
    """A read-only view of a column, of which only the parts used are read."""
    if isinstance(column, np.ndarray):
        return np.frombuffer(column.data.toreadonly(), column.dtype)
    pages = column.file.map(column.offset, len(column) * column.dtype.itemsize)
    return np.frombuffer(pages, column.dtype)


class BlockStore:
    """The blocks of one build, of which at most ``MEMORY_BYTES`` are in memory."""

    def __init__(self) -> None:
        self._lock = threading.RLock()  # Collecting an array may interrupt the holder.
        self._room = MEMORY_BYTES
        self._files: weakref.WeakSet[SpillFile] = weakref.WeakSet()

    def new_file(self) -> SpillFile:
        file = SpillFile()
        self._files.add(file)
        return file

    def keep(self, block: Block, file: SpillFile) -> Block:
        """The same block, with the columns that do not fit moved to ``file``."""
        return {name: self._keep(loaded(column), file) for name, column in block.items()}

    def close(self) -> None:
        for file in list(self._files):
            file.close()

    def _keep(self, array: NDArray[Any], file: SpillFile) -> Column:
        if array.nbytes < SMALLEST_SPILLED_BYTES:
            return array
        if not self._reserve(array.nbytes):
            return file.append(array)
        weakref.finalize(array, self._reserve, -array.nbytes)
        return array

    def _reserve(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._room
            self._room -= size if fits else 0
            return fits
