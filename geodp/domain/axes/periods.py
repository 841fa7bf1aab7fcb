"""Spans of wall-clock time: how they are typed, cut into periods, and named."""

import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

STEPS = ("hour", "day", "week", "month")
_LENGTHS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
_FIRST, _LAST = datetime(1, 2, 1), datetime(9999, 11, 1)  # Leaves room to round to months.
_NAMES = {"month": "%m", "week": "W%V", "day": "%m-%d"}


class Span(NamedTuple):
    """The wall-clock times from ``start`` up to, but not including, ``end``."""

    start: datetime
    end: datetime

    @classmethod
    def parse(cls, text: str) -> "Span":
        """A day, an ISO week, a month, or ``FIRST..LAST``. Raises ValueError or OverflowError.

        A last day, week or month is included whole. A last time of day is where the span ends.

        Examples
        --------
        >>> print(Span.parse("2024-02-01..2024-02-29"), Span.parse("2024-W01..2024-01-09T06:00"))
        2024-02 2024-01-01T00:00..2024-01-09T06:00
        """
        first, dots, last = text.partition("..")
        span = cls(_named(first).start, _named(last if dots else first).end)
        if span.start.tzinfo or span.end.tzinfo or not _FIRST <= span.start < span.end <= _LAST:
            raise ValueError(text)
        return span

    @classmethod
    def around(cls, moment: datetime, step: str) -> "Span":
        """The hour, day, week or month that holds a moment. Weeks begin on Monday."""
        start = datetime.combine(moment, time(moment.hour if step == "hour" else 0))
        if step == "month":
            start = start.replace(day=1)
            return cls(start, (start + timedelta(days=31)).replace(day=1))
        start -= timedelta(days=start.weekday() if step == "week" else 0)
        return cls(start, start + _LENGTHS[step])

    def cut(self, step: str) -> Iterator["Span"]:
        """Each hour, day, week or month of the span, as far as it lies within it."""
        start = self.start
        while start < self.end:
            yield Span(start, start := min(Span.around(start, step).end, self.end))

    def holds(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end

    def meets(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def __str__(self) -> str:
        """The shortest text that :meth:`parse` reads as this span."""
        for step, pattern in _NAMES.items():
            if self == Span.around(self.start, step):
                year = self.start.isocalendar().year if step == "week" else self.start.year
                return f"{year:04}-{self.start:{pattern}}"
        if self.start.time() == self.end.time() == time():
            return f"{self.start.date()}..{self.end.date() - timedelta(days=1)}"
        return f"{clock_text(self.start)}..{clock_text(self.end)}"


def clock_text(moment: datetime) -> str:
    return moment.isoformat(timespec="seconds" if moment.second else "minutes")


def merged(spans: Iterable[Span]) -> list[Span]:
    """The same times in the fewest spans, in order."""
    runs: list[Span] = []
    for span in sorted(spans):
        if runs and span.start <= runs[-1].end:
            runs[-1] = Span(runs[-1].start, max(runs[-1].end, span.end))
        else:
            runs.append(span)
    return runs


def _named(text: str) -> Span:
    """The month, week or day that some text names, or a span of no length at a time of day."""
    text = text.strip()
    if re.fullmatch(r"\d{4}-\d\d", text):
        return Span.around(datetime.fromisoformat(f"{text}-01"), "month")
    moment = datetime.fromisoformat(text).replace(microsecond=0)
    try:
        date.fromisoformat(text)
    except ValueError:
        return Span(moment, moment)
    return Span.around(moment, "week" if re.fullmatch(r"\d{4}-?W\d\d", text) else "day")
