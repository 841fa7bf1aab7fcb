"""The digits of a number in a Shapefile's table, which GDAL would round to a float."""

import struct
from typing import IO

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Ints
from geodp.sources.values.cells import spelled

_BLOCK = 32
"""The size of the header's start, and of the description of each field after it."""


class NumberField:
    """One numeric field of a dBASE file, read forwards."""

    def __init__(self, stream: IO[bytes], position: int) -> None:
        header_bytes, self._row_bytes = struct.unpack_from("<HH", stream.read(_BLOCK), 8)
        widths = stream.read(header_bytes - _BLOCK)[16::_BLOCK]
        self._start = 1 + sum(widths[:position])  # A row starts with its mark of deletion.
        self._width, self._stream, self._next_row = widths[position], stream, 0

    def take(self, rows: Ints) -> pa.Array:
        """The text in some rows, which must come after those taken before."""
        if not len(rows):
            return spelled([])
        first, self._next_row = self._next_row, int(rows.max()) + 1
        data = self._stream.read((self._next_row - first) * self._row_bytes)
        starts = (rows.astype(np.int64) - first) * self._row_bytes + self._start
        texts = (data[at : at + self._width].strip(b" *\0") for at in starts.tolist())
        return spelled(t.rstrip(b"0") if b"." in t and b"e" not in t.lower() else t for t in texts)
