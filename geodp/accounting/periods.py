"""The declared periods of builds, and which builds can see the same moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from typing import Any

from geodp.domain.axes.periods import Span, merged
from geodp.domain.job import Job

MOST_FOR_LOOKS = Fraction(3, 10)
"""The largest part of a build's budget that its first look may take."""

_SPANS_SHOWN = 2


@dataclass(frozen=True)
class Clock:
    """A way of giving each row a time. Builds on different clocks may place one row differently.

    Attributes
    ----------
    reading
        The options that were given for reading it, with their values.
    """

    column: str
    timezone: str
    reading: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Periods:
    """The times that a build counts. A row with any other time is dropped unseen.

    Attributes
    ----------
    looks
        The part of the budget that went on the first look, which also sees a row with an ambiguous
        date if one of its readings is in the spans. The most it could be, until the build ends.
    undated
        The part of that which also counted rows with no readable time.
    """

    clock: Clock
    spans: tuple[Span, ...]
    looks: Fraction = MOST_FOR_LOOKS
    undated: Fraction = Fraction(0)

    @classmethod
    def of(cls, job: Job) -> "Periods | None":
        """The periods that a job declares, if any."""
        from geodp.domain.axes.slices import Slices

        slices, reading = Slices.parse(job.slicing), job.reading
        if slices is None or slices.periods is None:
            return None
        options = tuple(reading.time_options.items())
        clock = Clock(str(reading.time_source), str(reading.timezone), options)
        return cls(clock, tuple(merged(slices.periods.spans)))

    def to_json(self) -> dict[str, Any]:
        return {
            "clock": asdict(self.clock) | {"reading": dict(self.clock.reading)},
            "spans": [[edge.isoformat() for edge in span] for span in self.spans],
            "looks": str(self.looks),
            "undated": str(self.undated),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Periods":
        """Raises ValueError, TypeError or KeyError for a record that makes no sense."""
        clock = Clock(**stored["clock"] | {"reading": (*dict(stored["clock"]["reading"]).items(),)})
        spans = tuple(Span.parse("..".join(edges)) for edges in stored["spans"])
        periods = cls(clock, spans, Fraction(stored["looks"]), Fraction(stored["undated"]))
        if not (spans and 0 <= periods.undated <= periods.looks <= 1):
            raise ValueError("unsound periods")
        return periods


def overlaps(periods: Mapping[int, Periods], per: str | None) -> Iterator[tuple[int, ...]]:
    """For each stretch of time on one clock, the builds that count it, in ascending order.

    With ``per``, a build counts the whole of any day, week or month of which it counts a part.
    """
    changes: defaultdict[datetime, set[int]] = defaultdict(set)
    for build, own in periods.items():
        for span in merged(_widened(span, per) for span in own.spans):
            changes[span.start].add(build)
            changes[span.end].add(build)
    counting: set[int] = set()
    for moment in sorted(changes):
        if counting := counting ^ changes[moment]:
            yield tuple(sorted(counting))


def spans_words(spans: Iterable[Span]) -> str:
    """Some spans in a few words."""
    runs = merged(spans)
    if len(runs) > _SPANS_SHOWN:
        return f"parts of {Span(runs[0].start, runs[-1].end)}"
    return " and ".join(map(str, runs))


def _widened(span: Span, per: str | None) -> Span:
    if per is None:
        return span
    last = span.end - timedelta(seconds=1)
    return Span(Span.around(span.start, per).start, Span.around(last, per).end)
