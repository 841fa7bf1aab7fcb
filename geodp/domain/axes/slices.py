"""The public list of categories or times by which one release is cut into several maps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice, pairwise, product, starmap
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from geodp.domain.arrays import Ints
from geodp.domain.axes.labels import LabelIndex
from geodp.domain.axes.periods import STEPS, Span, clock_text
from geodp.domain.errors import GeodpError
from geodp.domain.job.options import Slicing
from geodp.domain.limits import MAX_SLICES

CYCLES = {
    "hour": tuple(f"{hour:02}" for hour in range(24)),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
}


@dataclass(frozen=True)
class Slices:
    """Disjoint parts of the rows, so that each row is in at most one.

    Attributes
    ----------
    kind
        ``"category"``; ``"range"``, for declared periods; one of the cycles ``"hour"``,
        ``"weekday"`` and ``"month"``; or ``"crossed"``.
    labels
        One name for each slice. A crossed one joins those of its factors with spaces.
    spans
        For a range: the wall-clock times of each slice, in order. There may be gaps between them.
    timezone
        Whose wall clock it is. None for categories.
    crossed
        The factors whose every combination is a slice. The last varies fastest.
    """

    kind: str
    labels: tuple[str, ...]
    spans: tuple[Span, ...] = ()
    timezone: str | None = None
    crossed: tuple["Slices", ...] = ()

    @classmethod
    def parse(cls, slicing: Slicing, timezone: str | None = None) -> "Slices | None":
        """The slices that the options ask for, if any.

        Examples
        --------
        >>> Slices.parse(Slicing(slices="2024-01-01, 2024-02-01, 2024-03-01")).labels
        ('2024-01-01', '2024-02-01')
        >>> Slices.parse(Slicing(slices="month:2024-01..2024-02,weekday")).labels[6:8]
        ('2024-01 Sun', '2024-02 Mon')
        """
        if slicing.slice_by is None:
            if slicing.slices is None:
                return None
            return cls.of_factors(_time_factors(slicing.slices, "--slices", timezone))
        if slicing.slices is None:
            raise GeodpError(
                "--slice-by needs the list of categories, such as --slices cash,card. It is not "
                "read from the data, where a rare category would reveal the person who has it."
            )
        factors = [cls("category", _items(slicing.slices, "--slices"))]
        if slicing.time_slices is not None:
            factors += _time_factors(slicing.time_slices, "--time-slices", timezone)
        return cls.of_factors(factors)

    @classmethod
    def of_factors(cls, factors: Sequence["Slices"]) -> "Slices":
        """Every combination of some kinds of slice, of which the categories come first."""
        if len(factors) == 1:
            return factors[0]
        combinations = islice(product(*(factor.labels for factor in factors)), MAX_SLICES + 1)
        labels = tuple(map(" ".join, combinations))
        return cls("crossed", labels, (), factors[-1].timezone, tuple(factors))

    @classmethod
    def joined(cls, parts: Sequence["Slices | None"]) -> "Slices | None":
        """One axis for releases that differ only in their periods, which do not overlap.

        It is in order of time, and each slice keeps its label. None if the parts are not such.
        """
        periods = [part.periods for part in parts if part and part.periods]
        others = {(part.timezone, *part.without_periods) for part in parts if part}
        named = sorted(pair for own in periods for pair in zip(own.spans, own.labels, strict=True))
        overlap = any(one.meets(following) for (one, _), (following, _) in pairwise(named))
        if len(periods) < len(parts) or len(others) != 1 or overlap or parts[0] is None:
            return None
        spans, labels = zip(*named, strict=True)
        whole = cls("range", labels, spans, parts[0].timezone)
        return cls.of_factors([whole if each.spans else each for each in parts[0].factors])

    def __post_init__(self) -> None:
        if len(self.labels) > MAX_SLICES:
            raise GeodpError(
                f"A release takes at most {MAX_SLICES:,} slices, counting every combination. Ask "
                "for fewer or longer ones with --slices."
            )

    @property
    def factors(self) -> tuple["Slices", ...]:
        """The factors of crossed slices, else these slices alone."""
        return self.crossed or (self,)

    @property
    def periods(self) -> "Slices | None":
        """The factor that declares periods, if any. Rows outside them are never measured."""
        return next((factor for factor in self.factors if factor.kind == "range"), None)

    @property
    def cut_days(self) -> bool:
        """Whether a row's slice can depend on its time of day."""
        edges = (edge for factor in self.factors for span in factor.spans for edge in span)
        by_hour = any(factor.kind == "hour" for factor in self.factors)
        return by_hour or any(edge.time() != datetime.min.time() for edge in edges)

    @property
    def without_periods(self) -> tuple["Slices", ...]:
        """The other factors."""
        return tuple(factor for factor in self.factors if factor.kind != "range")

    def positions(self, labels: Iterable[str]) -> Ints:
        """Shape (labels, factors): where each of these slices is in each factor."""
        index = {label: at for at, label in enumerate(self.labels)}
        shape = [len(factor.labels) for factor in self.factors]
        return np.column_stack(np.unravel_index([index[label] for label in labels], shape))

    def to_json(self) -> dict[str, Any]:
        factors = [
            {"kind": factor.kind, "labels": factor.labels}
            | ({"spans": [[*map(clock_text, own)] for own in factor.spans]} if factor.spans else {})
            for factor in self.factors
        ]
        return {"timezone": self.timezone, "factors": factors}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Slices":
        """Raises ValueError, LookupError or TypeError if it describes no slices."""
        factors = []
        for factor in stored["factors"]:
            kind, labels = factor["kind"], tuple(factor["labels"])
            spans = tuple(Span.parse("..".join(edges)) for edges in factor.get("spans", ()))
            in_order = all(one.end <= following.start for one, following in pairwise(spans))
            known = kind in ("category", "range") or labels == CYCLES[kind]
            if not (labels and known and in_order) or len(spans) != len(labels) * (kind == "range"):
                raise ValueError("unsound slices")
            timezone = None if kind == "category" else ZoneInfo(stored["timezone"]).key
            factors.append(cls(kind, labels, spans, timezone))
        return cls.of_factors(factors)

    def of_category(self, value: object) -> int:
        """The slice of one value from the data, or -1 if it is not listed."""
        return self._index.find(value)

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.labels)

    def of_times(self, times: NDArray[np.datetime64]) -> Ints:
        """For one factor: the slice of each wall-clock time, or -1 outside every period."""
        if self.kind == "range":
            starts, ends = self._edges
            index = np.searchsorted(starts, times, side="right") - 1
            return np.where(times < ends[index], index, -1)
        if self.kind == "weekday":
            return (periods(times, "day") + _THURSDAY) % 7
        return periods(times, self.kind) % len(self.labels)

    @cached_property
    def _edges(self) -> NDArray[np.datetime64]:
        return np.array(self.spans, "datetime64[s]").T.copy()


_THURSDAY = 3  # The weekday of 1 January 1970, from which NumPy counts.


def periods(times: NDArray[np.datetime64], per: str) -> Ints:
    """Number the hour, day, week or month of each wall-clock time. Weeks begin on Monday."""
    if per == "week":
        return (periods(times, "day") + _THURSDAY) // 7
    unit = {"hour": "h", "day": "D", "month": "M"}[per]
    return times.astype(f"datetime64[{unit}]").view(np.int64)


def _items(value: Any, option: str) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    items = tuple(str(part).strip() for part in (parts if isinstance(parts, Iterable) else [parts]))
    if not items or not all(items):
        raise GeodpError(f"{option} takes a list with no blank entry, not {value!r}.")
    if len(set(items)) < len(items):
        raise GeodpError(f"{option} names a slice twice in {value!r}. List each once.")
    return items


def _time_factors(value: Any, option: str, timezone: str | None) -> list[Slices]:
    """The periods, if any are declared, and then the cycles as typed."""
    items = _items(value, option)
    cycles = dict.fromkeys(item.lower() for item in items if item.lower() in CYCLES)
    factors = [Slices(cycle, CYCLES[cycle], (), timezone) for cycle in cycles]
    if not (dates := [item for item in items if item.lower() not in CYCLES]):
        return factors
    try:
        spans = _spans(dates[0]) if len(dates) == 1 else _between_edges(dates, option)
    except GeodpError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise GeodpError(
            f"With --time, {option} takes cycles (hour, weekday, month), and periods: each hour, "
            "day, week or month of a range, as in day:2024-03-01..2024-03-31; one month, one "
            "date, or the edges of ranges such as 2024-01-01,2024-02-01T06:00. It cannot read "
            f"{','.join(dates)!r}. For categories, name their column with --slice-by."
        ) from None
    return [Slices("range", tuple(spans), tuple(spans.values()), timezone), *factors]


def _spans(text: str) -> dict[str, Span]:
    """One span, or each period of it if a step comes first, by label."""
    step, _, rest = text.partition(":")
    if (step := step.strip().lower()) not in STEPS:
        return {text: Span.parse(text)}
    spans = islice(Span.parse(rest).cut(step), MAX_SLICES + 1)
    return {clock_text(span.start) if step == "hour" else str(span): span for span in spans}


def _between_edges(items: list[str], option: str) -> dict[str, Span]:
    """The periods between some edges, each labelled by its start."""
    edges = [datetime.fromisoformat(item).replace(microsecond=0) for item in items]
    if any(edge.tzinfo for edge in edges):
        raise GeodpError(f"The times in {option} are in --timezone. Leave out their offsets.")
    if any(start >= end for start, end in pairwise(edges)):
        raise GeodpError(f"The times in {option} are the edges of ranges. List them in order.")
    Span.parse(f"{clock_text(edges[0])}..{clock_text(edges[-1])}")  # Checks the years.
    return dict(zip(items, starmap(Span, pairwise(edges)), strict=False))
