"""What a value is read as must not depend on the rows beside it, or one row could move many.

Readers take short cuts for a batch that is all of one kind. So each spelling, slightly damaged, is
read alone, among clean values, and among all the others.
"""

import numpy as np
import pyarrow as pa
import pytest

from geodp.domain.job.reading import Reading
from geodp.sources.values.numbers import amounts, counts, numbers
from geodp.sources.values.points import points
from geodp.sources.values.times import times
from geodp.trusted.ids import canonical_ids, hash_key

SPELLINGS_EACH = 200
PIECES = [*(bytes([byte]) for byte in b"0019+-.,:/ eETZ()\0\xff\t"), b"", b"", b"inf", b"9" * 20]
NUMBERS = ["-73.5", "12", "1,000", "1e3", "$7.50", "73°30'W", "426.936,65", "nan", "0x1p3"]
TIMES = [
    *("2024-03-10T02:30:00", "2024-03-10 02:30:00.123", "2024-11-03T01:30:00-04:00", "2024-02-29"),
    *("2024-01-31T17:00Z", "01/02/2024 12:00", "1706720400", "2024070108", "1 Jul 2024 8:05 PM"),
]
POINTS = [
    *("POINT (1.5 2.5)", "SRID=4326;POINT Z (1 2 3)", "(40.7, -73.9)", "[1.5, 2.5]", "geo:1,2"),
    *("0101000000000000000000F83F0000000000000440", "MULTIPOINT (1 2)", "40.7N 73.9W"),
    *("\0eo:1,2", "\1\4\0\0 0123"),  # These start as WKB does, and end within its header.
]
IDS = ["7", "007", "7.0", "1e3", "2" * 20, "anna", "123e4567-e89b-12d3-a456-426614174000", "{}"]


def read_times(**options):
    def read(column):
        found = times(column, Reading(timezone="America/New_York", **options), hourly=True)
        possible = np.full((len(column), 1), "NaT", "M8[s]")
        possible = possible if found.possible is None else found.possible
        ends = np.fmin.reduce(possible, axis=1), np.fmax.reduce(possible, axis=1)
        return found.time, found.hour_unknown, *ends

    return read


def read_ids(column):
    low, high, known = canonical_ids(column, hash_key(b"secret"))
    return low * known, known * (0 if high is None else high), known


READERS = {
    "numbers": (NUMBERS, lambda column: [numbers(column)]),
    "amounts": (NUMBERS, amounts),
    "counts": (NUMBERS, lambda column: counts(column, decimal=",")),
    "times": (TIMES, read_times()),
    "times, day first": (TIMES, read_times(date_order="dmy")),
    "times in a format": (TIMES, read_times(time_format="%Y-%m-%dT%H:%M:%S")),
    "points": (POINTS, lambda column: vars(points(column, x_first=True)).values()),
    "ids": (IDS, read_ids),
}


def damaged(text, rng):
    for _ in range(rng.integers(3)):
        start = rng.integers(len(text) + 1)
        text = text[:start] + PIECES[rng.integers(len(PIECES))] + text[start + rng.integers(2) :]
    return text


@pytest.mark.parametrize("name", READERS)
def test_a_value_reads_the_same_in_any_company(name, rng):
    clean, read = READERS[name]

    def rows(texts):
        return list(zip(*read(pa.array(texts, pa.large_binary())), strict=True))

    sources = [clean[at % len(clean)].encode() for at in range(SPELLINGS_EACH)]
    texts = [damaged(source, rng) for source in sources]
    for source, text, among_all in zip(sources, texts, rows(texts), strict=True):
        *_, among_clean = rows([source] * 9 + [text])
        assert repr(rows([text])[0]) == repr(among_clean) == repr(among_all), text
