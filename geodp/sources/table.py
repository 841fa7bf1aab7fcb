"""What every format has in common: named columns, read in batches."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import pyarrow as pa

from geodp.domain.arrays import Ints

BATCH_ROWS = 1 << 16
PIECE_ROWS = 1 << 20
HEAD_ROWS = 100
"""How far down a file its header may be."""


class Fault(IntEnum):
    """Why a row has no values at all."""

    NONE = 0
    TOO_MANY_VALUES = 1
    STRAY_QUOTE = 2
    NOT_JSON = 3
    TOO_FEW_VALUES = 4
    TRAILING_SEPARATORS = 5
    NO_SEPARATOR = 6


@dataclass(frozen=True)
class Batch:
    """Rows as the input holds them.

    Attributes
    ----------
    values
        The column for each role that was asked for.
    lines
        Each row's line in the file, where the format has lines and they were asked for.
    """

    values: Mapping[str, pa.Array]
    faults: Ints | None = None
    lines: Ints | None = None


@dataclass(frozen=True)
class Selection:
    """What to read from a table.

    Attributes
    ----------
    positions
        The column for each role: ``x`` and ``y`` or ``point``, then ``user`` and so on.
    lines
        Whether to number the rows by line, which keeps a text file in one piece.
    """

    positions: Mapping[str, int]
    lines: bool = False


@dataclass(frozen=True)
class Piece:
    """A run of a table's rows that can be read alone, as :class:`geodp.sources.rows.Part` is.

    ``read`` yields batches. ``rows`` is an estimate, used only to share out the work.
    """

    read: Callable[..., Iterator[Any]]
    rows: int = PIECE_ROWS
    needs: Any = None


@dataclass(frozen=True)
class Page:
    """Whether more pages follow, and if stated, the features in this page and in all of them."""

    has_next: bool
    returned: int | None = None
    matched: int | None = None


@dataclass(frozen=True, kw_only=True)
class Table:
    """A file, layer, sheet or frame, of which only the header and metadata have been read.

    Attributes
    ----------
    columns
        Empty if no header was found.
    geometry, crs
        The column of geometries and its CRS, where the format declares them.
    dates
        The positions of the columns whose type holds dates with no time of day.
    page
        What the file says of itself if it is one page of a web service's answer.
    is_empty
        Whether there is no header because there is nothing at all, which is zero rows.
    listable
        False if the names in ``columns`` come from a line that may be someone's row.
    preview
        For formats with no schema: the first rows as they stand. Only ``inspect`` may call it.
    guess_separator
        For delimited text: the separator of the ``preview``. Only ``inspect`` may call it.
    """

    name: str
    columns: tuple[str, ...]
    pieces: Callable[[Selection], list[Piece]]
    geometry: str | None = None
    crs: Any = None
    dates: frozenset[int] = frozenset()
    page: Page | None = None
    is_empty: bool = False
    listable: bool = True
    preview: Callable[[], list[list[str]]] | None = None
    guess_separator: Callable[[], str] | None = None
