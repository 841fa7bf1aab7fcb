"""The rows of a delimited file, streamed in pieces that start anywhere in it."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.formats.cutting import CONTESTED, DOUBTFUL, JOINED, REACH, Dialect
from geodp.sources.formats.splitting import Split, split_rows
from geodp.sources.formats.text import Text
from geodp.sources.layout import Layout
from geodp.sources.table import Batch, Piece, Selection

PIECE_BYTES = 1 << 25
BLOCK_BYTES = 1 << 21
_BYTES_PER_ROW = 32
_COORDINATES = ("x", "y", "point")


@dataclass(frozen=True)
class Body:
    """The rows of a text file, which start at byte ``start``.

    ``returns_end_lines`` says whether a carriage return alone ends a line.
    """

    text: Text
    dialect: Dialect
    start: int
    returns_end_lines: bool
    reading: Reading

    def pieces(self, selection: Selection) -> list[Piece]:
        size = self.text.file.size
        in_one = selection.lines or self.reading.line_breaks == "yes" or not self.text.seekable
        count = 1 if in_one else max(-(-(size - self.start) // PIECE_BYTES), 1)
        starts = [self.start + (size - self.start) * i // count for i in range(count)]
        return [
            Piece(partial(self.read, selection, start, stop), size // count // _BYTES_PER_ROW)
            for start, stop in zip(starts, [*starts[1:], sys.maxsize], strict=True)
        ]

    def read(self, selection: Selection, start: int, stop: int) -> Iterator[Batch]:
        """The rows whose first byte lies from ``start`` and before ``stop``."""
        wanted = list(selection.positions.values())
        start = self._first_row_from(start)
        position = start if self.text.seekable and not selection.lines else 0
        data, at, line = b"", start - position, 1
        with self.text.open(position) as read:
            while position + at < stop:
                more = read(max(BLOCK_BYTES, len(data)))
                data = self._with_line_feeds(data + (more or b"\n"))
                breaks = _line_feeds(data) if selection.lines else np.empty(0)
                while True:
                    split = self._split(data, wanted, at, stop - position, not more)
                    if split.end == at:
                        break
                    self._check_joins(data, split, stop - position, selection)
                    at = split.end
                    lines = line + np.searchsorted(breaks, split.starts) if len(breaks) else None
                    yield split.batch(selection.positions, lines)
                if not more:
                    return
                used = min(at, len(data) - 1)
                line += int(np.searchsorted(breaks, used))
                data, at, position = data[used:], at - used, position + used
                if position + at < stop:
                    self.text.check_length(len(data), "Check that its lines and quotes end.")

    def _split(self, data: bytes, wanted: list[int], at: int, stop: int, final: bool) -> Split:
        """The next rows. A quote that stays open for longer than a row may be is a stray."""
        split = split_rows(data, self.dialect, wanted, at, stop, final)
        is_stuck = split.end == at and self.text.is_too_long(len(data) - at)
        if is_stuck and self.reading.line_breaks != "yes":
            return split_rows(data, self.dialect, wanted, at, min(at + 1, stop), True)
        return split

    def _with_line_feeds(self, data: bytes) -> bytes:
        """The same length of text. A last carriage return waits for what follows it."""
        if not self.returns_end_lines or b"\r" not in data:
            return data
        return data.replace(b"\r\n", b" \n")[:-1].replace(b"\r", b"\n") + data[-1:]

    def _first_row_from(self, start: int) -> int:
        """Where the first row at or after a byte begins, as the piece before it sees it too."""
        if start == self.start:
            return start
        position = max(start - REACH, self.start)
        with self.text.open(position) as read:
            data = read(size := start - position + 2 * REACH)
            data = self._with_line_feeds(data if len(data) == size else data + b"\n")
            while (line_end := data.find(b"\n", start - position - 1)) < 0:
                data = self._with_line_feeds(data + (read(len(data)) or b"\n"))
                self.text.check_length(len(data) // 2, "Check that it is a text file.")
        if b'"' not in data[: line_end + 1]:
            return position + line_end + 1
        at = 0 if position == self.start else data.find(b"\n") + 1
        while at <= line_end:
            at = split_rows(data, self.dialect, [0], at, line_end + 1, True).end
        return position + at

    def _check_joins(self, data: bytes, split: Split, stop: int, selection: Selection) -> None:
        """Refuse a file in which lines that were joined could as well be rows of their own."""
        if self.reading.line_breaks or not (split.flags & JOINED).any():
            return
        doubtful = np.flatnonzero(split.flags & DOUBTFUL)
        rows = (data[split.starts[row] : split.ends[row]] for row in doubtful)
        inner = [line for row in rows for line in row.split(b"\n")[1:-2]]
        # The next piece looks back only so far for the start of a row that reaches into it.
        is_long = split.ends[-1] > stop and split.ends[-1] - split.starts[-1] >= REACH - 1
        out_of_reach = is_long and split.flags[-1] & JOINED
        if (split.flags & CONTESTED).any() or out_of_reach or self._hold_points(inner, selection):
            raise GeodpError(
                f"{self.text.file.name} can be read in two ways: a quoted value spans lines that "
                "could be rows of their own. Pass --line-breaks no if the quotes are strays, or "
                "--line-breaks yes if values do span lines."
            )

    def _hold_points(self, lines: list[bytes], selection: Selection) -> bool:
        positions = {role: at for role, at in selection.positions.items() if role in _COORDINATES}
        layout = Layout(positions, "", None, self.reading)
        alone, data, at = self.dialect._replace(joins=False), b"\n".join([*lines, b""]), 0
        while at < len(data):
            split = split_rows(data, alone, list(positions.values()), at, len(data), True)
            found = layout.points(split.batch(positions))
            if (np.isfinite(found.x) & np.isfinite(found.y)).any():
                return True
            at = split.end
        return False


def _line_feeds(data: bytes) -> np.ndarray:
    return np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
