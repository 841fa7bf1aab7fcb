"""The public list of categories or times by which one release is cut into several maps."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodp.domain.arrays import Ints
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
        ``"category"``, ``"range"``, or one of the cycles ``"hour"``, ``"weekday"``, ``"month"``.
    labels
        One name for each slice. A range of time is named by its start.
    edges
        For ranges: the times, on the wall clock, at which they begin and the last one ends.
    """

    kind: str
    labels: tuple[str, ...]
    edges: tuple[datetime, ...] = ()

    @classmethod
    def parse(cls, slicing: Slicing) -> "Slices | None":
        """The slices that the options ask for, if any.

        Examples
        --------
        >>> Slices.parse(Slicing(slices="2024-01-01, 2024-02-01, 2024-03-01")).labels
        ('2024-01-01', '2024-02-01')
        """
        if slicing.slices is None and slicing.slice_by is None:
            return None
        if slicing.slices is None:
            raise GeodpError(
                "--slice-by needs the list of categories, such as --slices cash,card. It is not "
                "read from the data, where a rare category would reveal the person who has it."
            )
        items = _items(slicing.slices)
        if slicing.slice_by is not None:
            return cls("category", items)
        if len(items) == 1 and (cycle := items[0].lower()) in CYCLES:
            return cls(cycle, CYCLES[cycle])
        edges = _edges(items)
        return cls("range", items[: len(edges) - 1], edges)

    def __post_init__(self) -> None:
        if len(self.labels) > MAX_SLICES:
            raise GeodpError(f"--slices takes at most {MAX_SLICES:,} slices. Merge some of them.")

    def of_category(self, value: object) -> int:
        """The slice of one value from the data, or -1 if it is not listed.

        Spaces around it and a trailing ".0" do not matter, nor does case, except between labels
        that differ in nothing else.

        Examples
        --------
        >>> slices = Slices("category", ("cash", "1"))
        >>> [slices.of_category(value) for value in (b" Cash", 1.0, "card")]
        [0, 1, -1]
        """
        text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        exact, loose = self._indices
        return exact[text] if text in exact else loose.get(_loosely(text), -1)

    @cached_property
    def _indices(self) -> tuple[dict[str, int], dict[str, int]]:
        exact = {label: index for index, label in enumerate(self.labels)}
        return exact, {_loosely(label): exact[label] for label in reversed(self.labels)}

    def of_times(self, times: NDArray[np.datetime64]) -> Ints:
        """The slice of each wall-clock time, or -1 for one outside every range."""
        if self.kind == "range":
            edges = np.array(self.edges, "datetime64[s]")
            index = np.searchsorted(edges, times, side="right") - 1
            return np.where(index < len(self.labels), index, -1)
        if self.kind == "weekday":
            return (periods(times, "day") + _THURSDAY) % 7
        return periods(times, self.kind) % len(self.labels)


_THURSDAY = 3  # The weekday of 1 January 1970, from which NumPy counts.


def periods(times: NDArray[np.datetime64], per: str) -> Ints:
    """Number the hour, day, week or month of each wall-clock time. Weeks begin on Monday."""
    if per == "week":
        return (periods(times, "day") + _THURSDAY) // 7
    unit = {"hour": "h", "day": "D", "month": "M"}[per]
    return times.astype(f"datetime64[{unit}]").view(np.int64)


def _loosely(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFC", text).casefold())


def _items(value: Any) -> tuple[str, ...]:
    parts = value.split(",") if isinstance(value, str) else value
    items = tuple(str(part).strip() for part in (parts if isinstance(parts, Iterable) else [parts]))
    if not items or not all(items):
        raise GeodpError(f"--slices takes a list with no blank entry, not {value!r}.")
    if len(set(items)) < len(items):
        raise GeodpError(f"--slices names a slice twice in {value!r}. List each once.")
    return items


def _edges(items: tuple[str, ...]) -> tuple[datetime, ...]:
    """The edges of ranges. One date by itself is that whole day."""
    try:
        if len(items) == 1:
            day = datetime.combine(date.fromisoformat(items[0]), time())
            return day, day + timedelta(days=1)
        edges = tuple(map(datetime.fromisoformat, items))
    except (ValueError, OverflowError):
        raise GeodpError(
            "With --time, --slices takes hour, weekday, month, one date, or the edges of ranges "
            f"such as 2024-01-01,2024-02-01T06:00, not {','.join(items)!r}. For categories, name "
            "their column with --slice-by."
        ) from None
    if any(edge.tzinfo for edge in edges):
        raise GeodpError("The times in --slices are in --timezone. Leave out their offsets.")
    if any(start >= end for start, end in pairwise(edges)):
        raise GeodpError("The times in --slices are the edges of ranges. List them in order.")
    return edges
