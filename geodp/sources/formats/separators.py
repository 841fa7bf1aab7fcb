"""The separator of each row of a text file that has no header to show it.

Each row decides for itself, so that none can change how another is read.
"""

from collections.abc import Collection, Iterator
from itertools import product

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Ints
from geodp.sources.values.cells import from_numpy, to_numpy
from geodp.sources.values.numbers import matches

_QUOTED = r'"(?:[^"]|"")*"'


def group_rows(
    rows: pa.Array, separators: str, coordinates: Collection[int], strict: bool, has_ids: bool
) -> Iterator[tuple[str | None, Ints]]:
    r"""Each separator with the rows that are cut at it, and None with those that have none.

    A row with one kind of separator is cut at that. Any other is cut at the first that puts numbers
    in the columns of the ``coordinates``; if ``strict``, only where no other does. Ids are in the
    first column, and none is taken that could be an id with the values after it.

    Examples
    --------
    >>> rows = pa.array([b"a b,1,2\n", b"a;1,5;2,5\n", b"a 1 2\n", b"a;b,c\n"])
    >>> [(s, at.tolist()) for s, at in group_rows(rows, ";, ", [1, 2], True, True)]
    [(';', [1]), (',', [0]), (' ', [2]), (None, [3])]
    """
    chosen, rest = np.full(len(rows), len(separators)), np.arange(len(rows))
    for at, separator in enumerate(separators):
        found = matches(rows.take(from_numpy(rest)), _only(separator, separators))
        chosen[rest[found]], rest = at, rest[~found]
    if len(rest) and coordinates:
        mixed = rows.take(from_numpy(rest))
        fits = np.array([matches(mixed, _with_numbers(each, coordinates)) for each in separators])
        settled = fits.sum(axis=0) == 1 if strict else fits.any(axis=0)
        for (at, separator), other in product(enumerate(separators), separators if has_ids else ""):
            if other != separator and fits[at].any():
                settled &= ~(fits[at] & _ends_sooner(mixed, separator, other, max(coordinates)))
        chosen[rest[settled]] = fits.argmax(axis=0)[settled]
    for at in np.unique(chosen):
        yield [*separators, None][at], np.flatnonzero(chosen == at)


def _ends_sooner(rows: pa.Array, separator: str, other: str, least: int) -> Bools:
    """Whether the ``other`` separator comes first, and at least so many times."""
    import pyarrow.compute as pc

    often = to_numpy(pc.count_substring(rows, other).cast(pa.int64()), np.int64, 0) >= least
    return often & matches(rows, rf"^ *{_value(separator + other)}[{other}]")


def _value(banned: str) -> str:
    """A value as the parser takes it, with none of some characters outside its quotes."""
    padding = "" if " " in banned else " *"
    return rf'{padding}(?:{_QUOTED}{padding})?(?:[^" {banned}\r\n][^{banned}\r\n]*)?'


def _only(separator: str, separators: str) -> str:
    """A row with no other separator. Later values may hold spaces, as times do."""
    value = _value(separators if separator == " " else separators.replace(" ", ""))
    return rf"^ *{_value(separators)} *(?:[{separator}]{value})*[\r\n]*$"


def _with_numbers(separator: str, coordinates: Collection[int]) -> str:
    other = rf'[^"\t;|{separator}\r\n]*'
    bare = rf"{other}\d{other}" if separator != " " else r'[^"\s;|,]*\d(?:,\d)?[^"\s;|,]*'
    number = rf'(?:{bare}| *"[^"]*\d[^"]*" *)'
    value, cut = _value(separator), " +" if separator == " " else f"[{separator}]"
    if separator == " ":  # A run of spaces is one separator, so no value is empty.
        value = rf'(?:{_QUOTED}|[^" \r\n][^ \r\n]*)'
    first = (number if at in coordinates else value for at in range(max(coordinates) + 1))
    return rf"^ *{cut.join(first)}(?:{cut}{value})* *[\r\n]*$"
