"""The rows of a delimited file, streamed in pieces that start anywhere in it."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Ints
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources.formats.parsing import tidy_columns
from geodp.sources.formats.quoting import Dialect, unpaired_quotes
from geodp.sources.formats.separators import group_rows
from geodp.sources.formats.splitting import Block, in_order
from geodp.sources.formats.text import Text
from geodp.sources.layout import OPTIONS
from geodp.sources.table import Batch, Fault, Piece, Selection
from geodp.sources.values.cells import from_numpy, without

PIECE_BYTES = 1 << 25
BLOCK_BYTES = 1 << 21
MAX_SPAN_BYTES = 1 << 23
"""How long a row of several lines may be, and so how far a piece looks back for an open quote."""

_BYTES_PER_ROW = 32
_NEED_WHOLE_ROWS = OPTIONS.keys() - {"x", "y", "point"}
_Values = tuple[list[pa.Array], Ints, Bools]


@dataclass(frozen=True)
class Body:
    """The rows of a text file, which start at byte ``start``."""

    text: Text
    dialect: Dialect
    start: int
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
        position = self._line_from(start)
        # A piece that starts within a quoted value leaves that row to the piece before it.
        data = b'"-' if (is_partial := self._is_quoted(position)) else b""
        skipped = position if selection.lines or not self.text.seekable else 0
        with self.text.open(position - skipped) as read:
            head = read(skipped) if skipped else b""
            line = 1 + len(re.findall(rb"\r*\n|\r", head[:skipped]))
            position, data, is_last = position - len(data), data + head[skipped:], False
            is_tidy, wanted = not selection.lines, list(selection.positions.values())
            while not is_last and (position < stop or is_partial):
                more = read(max(BLOCK_BYTES, len(data)))
                data, is_last = data + (more or b"\n"), not more
                end = data.rfind(b"\n", 0, max(stop - position, 0)) + 1
                if is_tidy and more and not is_partial and 0 < end <= MAX_SPAN_BYTES:
                    # After one untidy block, more are likely: trying each would parse it twice.
                    if columns := tidy_columns(data, end, self.dialect, wanted):
                        yield Batch(dict(zip(selection.positions, columns, strict=True)))
                        data, position = data[end:], position + end
                        continue
                    is_tidy = False
                block = Block.of(data, self.dialect, self.reading.line_breaks != "no")
                first = int(is_partial and len(block) > 0)
                last = max(int(np.searchsorted(block.offsets[:-1], stop - position)), first)
                if first < last:
                    batch = self._batch(block.part(first, last), selection, line)
                    if any(map(len, batch.values.values())):
                        yield batch
                used, line = int(block.offsets[last]), line + int(block.lines[last])
                data, position, is_partial = data[used:], position + used, is_partial and not first
                if position < stop or is_partial:
                    self._check_rest(data, is_last)

    def _check_rest(self, rest: bytes, is_last: bool) -> None:
        """Refuse a row that has not ended, and will not within bounded memory."""
        is_long = len(rest) > MAX_SPAN_BYTES and self.reading.line_breaks != "yes"
        if (is_last or is_long) and len(self.dialect.line_ends(np.frombuffer(rest, np.uint8))):
            raise self._malformed()
        self.text.check_length(len(rest), "Check that its lines and quotes end.")

    def _batch(self, block: Block, selection: Selection, line: int) -> Batch:
        is_long = np.diff(block.offsets)[block.joined] > MAX_SPAN_BYTES
        if is_long.any() and self.reading.line_breaks != "yes":
            raise self._malformed()
        cut = self._values if len(self.dialect.separator) == 1 else self._values_by_row
        columns, faults, kept = cut(block, selection)
        if faults.any():
            columns = [without(column, faults > 0) for column in columns]
        if not kept.all():
            columns = [column.take(from_numpy(np.flatnonzero(kept))) for column in columns]
        values = dict(zip(selection.positions, columns, strict=True))
        return Batch(
            values, faults[kept], line + block.lines[:-1][kept] if selection.lines else None
        )

    def _values_by_row(self, block: Block, selection: Selection) -> _Values:
        """Cut each row at its own separator."""
        positions, everything = selection.positions, np.arange(len(block))
        coordinates = [positions[role] for role in ("x", "y", "point") if role in positions]
        is_strict = not _NEED_WHOLE_ROWS.isdisjoint(positions)
        stray = block.with_stray_quotes()
        if (block.joined & stray).any():
            raise self._malformed()
        faults = np.where(stray, Fault.STRAY_QUOTE, Fault.NO_SEPARATOR).astype(np.uint8)
        kept, groups, order = np.ones(len(block), bool), [], []
        lines, has_ids = block.rows(everything), "user" in positions
        for separator, rows in group_rows(
            lines, self.dialect.separator, coordinates, is_strict, has_ids
        ):
            columns = [pa.nulls(len(rows), pa.large_binary()) for _ in positions]
            if separator is not None:
                own = block.cut_at(separator, rows)
                columns, faults[rows], kept[rows] = self._values(own, selection)
            groups.append(columns)
            order.append(rows)
        return in_order(groups, np.concatenate(order)), faults, kept

    def _values(self, block: Block, selection: Selection) -> _Values:
        """The selected columns, each row's fault, and which rows are not blank.

        A ragged row's values may have shifted. Were a time taken for the id, one person's rows
        would count as that many people. So it gives at most a point, and that only where nothing
        else is read: then each row is its own unit, whatever it holds.
        """
        block, dialect, reading = block.unpadded(), self.dialect, self.reading
        stray = block.with_stray_quotes()
        columns, widths = block.columns(list(selection.positions.values()), stray)
        if len(columns[0]) != len(widths):
            raise self._malformed()
        extra = (widths - dialect.width) * dialect.exact
        overfull = block.overfull(extra)
        short = (widths < dialect.width) & (reading.short_rows != "pad")
        if (block.joined & (stray | ((short | overfull) & (reading.line_breaks != "yes")))).any():
            raise self._malformed()
        faults = np.zeros(len(widths), np.uint8)
        if not _NEED_WHOLE_ROWS.isdisjoint(selection.positions):
            faults[short] = Fault.TOO_FEW_VALUES
            faults[(extra > 0) & (reading.long_rows != "trim")] = Fault.TRAILING_SEPARATORS
        faults[overfull] = Fault.TOO_MANY_VALUES
        faults[stray] = Fault.STRAY_QUOTE
        return columns, faults, ~block.blank(columns) | stray

    def _malformed(self) -> GeodpError:
        return GeodpError(
            f"{self.text.file.name} has a quote that does not end where its value should, so its "
            "writer may not escape quotes. Export it again, or pass --line-breaks no to read each "
            "line as a row: `geodp inspect` then lists the lines with stray quotes. If values do "
            f"span lines in ragged rows, or for over {MAX_SPAN_BYTES >> 20} MB, pass "
            "--line-breaks yes."
        )

    def _line_from(self, start: int) -> int:
        """Where the first line at or after a byte begins."""
        if start <= self.start:
            return self.start
        with self.text.open(start - 1) as read:
            data = b""
            while more := read(max(len(data), 1 << 12)):
                data += more
                if len(ends := self.dialect.line_ends(np.frombuffer(data, np.uint8))):
                    return start + int(ends[0])
                self.text.check_length(len(data), "Check that it is a text file.")
        return start - 1 + len(data)

    def _is_quoted(self, end: int) -> bool:
        """Whether a quoted value is open at the start of a line, by the quotes above it."""
        is_open, probe, last_quote = False, end, end
        while self.reading.line_breaks != "no" and end > self.start:
            if last_quote - end > MAX_SPAN_BYTES:
                break
            probe -= BLOCK_BYTES // 2 + 1
            start = self._line_from(probe)
            with self.text.open(start) as read:
                data, end = read(end - start), start
            if b'"' in data:
                quotes, can_open = unpaired_quotes(np.frombuffer(data, np.uint8), self.dialect)
                if not can_open.all():
                    return is_open ^ bool(np.argmin(can_open[::-1]) % 2)
                is_open ^= bool(len(quotes) % 2)
                last_quote = start if len(quotes) else last_quote
        return is_open
