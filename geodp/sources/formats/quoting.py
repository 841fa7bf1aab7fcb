"""Where the quoted values of delimited text are, by the rule that Arrow's parser follows.

Arrow reports neither a quote that never closes nor where its rows end. Both are needed to refuse
a malformed file and to read a large one in parts. All ``text`` here starts at the start of a line.
"""

from dataclasses import dataclass

import numpy as np

from geodp.domain.arrays import Bools, Ints

LF, CR, SPACE, QUOTE = b'\n\r "'


@dataclass(frozen=True)
class Dialect:
    """How a file's rows are written.

    Attributes
    ----------
    separator
        One character or, with no header, each that a row may have.
    width
        The number of values in a row. If it is not ``exact``, the least number.
    returns_end_lines
        Whether a carriage return alone ends a line.
    """

    separator: str
    width: int
    exact: bool
    returns_end_lines: bool

    def line_ends(self, text: Ints) -> Ints:
        """The last byte of each line. A carriage return at the end waits for what follows it."""
        ends = text == LF
        if self.returns_end_lines:
            ends[:-1] |= (text[:-1] == CR) & ~ends[1:]
        return np.flatnonzero(ends)

    def padding_returns(self, text: Ints) -> Ints:
        """The carriage returns that are no part of a line end. They count as spaces."""
        if self.returns_end_lines or not (returns := text[:-1] == CR).any():
            return np.empty(0, np.int64)
        return np.flatnonzero(returns & (text[1:] != LF))

    def ends_value(self, found: Ints) -> Bools:
        """Which bytes are separators or line ends."""
        ends = found == LF
        for byte in self.separator.encode() + b"\r" * self.returns_end_lines:
            ends |= found == byte
        return ends


@dataclass(frozen=True)
class Spans:
    """The opening and closing quote of each quoted value. One left open ends with the text."""

    opens: Ints
    closes: Ints

    def outside(self, positions: Ints) -> Ints:
        """Those of some sorted positions that are in no quoted value."""
        if not len(self.opens):
            return positions
        closes = np.append(-1, self.closes)
        return positions[closes[np.searchsorted(self.opens, positions)] <= positions]


def with_spaces(text: Ints, positions: Ints) -> Ints:
    """The same text, with spaces at some positions."""
    if len(positions):
        text = text.copy()
        text[positions] = SPACE
    return text


def runs(positions: Ints) -> tuple[Ints, Ints]:
    """The first and the last of each run of consecutive positions."""
    apart = np.ones(len(positions) + 1, bool)
    apart[1:-1] = np.diff(positions) > 1
    return (positions, positions) if apart.all() else (positions[apart[:-1]], positions[apart[1:]])


def unpaired_quotes(text: Ints, dialect: Dialect) -> tuple[Ints, Bools]:
    """The quotes that are not doubled, and which of them stand where a value can start.

    Such a quote opens a value, or closes the open one. After any other, no value is open.
    """
    text = with_spaces(text, dialect.padding_returns(text))
    first, last = runs(np.flatnonzero(text == QUOTE))
    if first is not last:
        odd = (last - first) & 1 == 0
        first, last = first[odd], last[odd]
    before = first - 1
    if " " not in dialect.separator and (padded := (text[before] == SPACE) & (first > 0)).any():
        spaces = runs(np.flatnonzero(text == SPACE))[0]
        before[padded] = spaces[np.searchsorted(spaces, first[padded]) - 1] - 1
    return last, dialect.ends_value(text[before]) | (before < 0)


def quoted_values(text: Ints, dialect: Dialect, line_ends: Ints | None = None) -> Spans:
    """Find the quoted values. With ``line_ends``, one that is open at the end of a line ends there.

    Examples
    --------
    >>> text = np.frombuffer(b'"a,""b",5" pipe,"open', np.uint8)
    >>> quoted_values(text, Dialect(",", 3, True, False))
    Spans(opens=array([ 0, 16]), closes=array([ 6, 21]))
    """
    quotes: Ints = np.flatnonzero(text == QUOTE)
    opens = quotes[::2].copy()
    if line_ends is None and (dialect.ends_value(text[opens - 1]) | (opens == 0)).all():
        return Spans(opens, np.append(quotes[1::2], len(text))[: len(opens)])  # The usual case.
    quotes, can_open = unpaired_quotes(text, dialect)
    count = np.cumsum(can_open, dtype=np.int32)
    settled = count * ~can_open
    closes = np.append(quotes, len(text))[1:]
    if line_ends is not None:
        lines = np.searchsorted(line_ends, quotes)
        settled = np.where(np.diff(lines, prepend=-1), count - can_open, settled)
        closes = np.minimum(closes, np.append(line_ends, len(text))[lines])
    opening = np.flatnonzero((count - np.maximum.accumulate(settled)) & 1 == 1)
    return Spans(quotes[opening], closes[opening])
