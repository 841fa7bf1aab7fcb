"""A release's slices as the page offers them: by factor, with words for each value and run."""

import calendar
import math
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np

from geodp.domain.axes.periods import Span
from geodp.domain.axes.slices import CYCLES, Slices
from geodp.domain.manifest import Manifest
from geodp.export.webmap.geojson import Json

_WORDS = {
    "hour": ("Hour of the day", "hours"),
    "weekday": ("Day of the week", "days of the week"),
    "month": ("Month", "months"),
    "range": ("Period", "periods"),
    "category": ("Category", "categories"),
}
_MOST_LISTED = 4


def factors(manifest: Manifest) -> list[Json]:
    """The factors whose combinations are the slices in order, the last varying fastest."""
    labels, axis = manifest.slices, manifest.slice_axis
    if not labels:
        return []
    if axis is None:  # Format 1 has labels alone.
        cycles = (Slices(kind, names) for kind, names in CYCLES.items() if {*labels} <= {*names})
        axis = next(cycles, None)
    if axis is not None:
        used = [np.unique(column).tolist() for column in axis.positions(labels).T]
        in_order = labels == tuple(label for label in axis.labels if label in {*labels})
        if in_order and math.prod(map(len, used)) == len(labels):
            return [_factor(*pair, manifest) for pair in zip(axis.factors, used, strict=True)]
    listed = _factor(Slices("category", labels), list(range(len(labels))), manifest)
    return [listed | {"key": "slices", "heading": "Slice", "plural": "slices", "everything": None}]


def clock(manifest: Manifest) -> str | None:
    """Whose clock the slices keep, such as "New York time"."""
    zone = manifest.slice_axis and manifest.slice_axis.timezone
    if not zone or zone.startswith("Etc/") or "/" not in zone:
        return zone or None
    return f"{zone.rpartition('/')[2].replace('_', ' ')} time"


def _factor(factor: Slices, used: list[int], manifest: Manifest) -> Json:
    heading, plural = _WORDS[factor.kind]
    whole = len(used) == len(factor.labels)
    cyclic = whole and factor.kind in CYCLES
    many = whole and factor.kind == "category" and len(used) > _MOST_LISTED
    values = [_value(factor, at) for at in used]
    for value, at, before in zip(values, used, [None, *used], strict=False):
        value["follows"] = before is not None and _follows(factor, before, at)
    return {
        "key": factor.kind.replace("range", "period"),
        "heading": heading,
        "plural": plural,
        "clock": None if factor.kind == "category" else clock(manifest),
        "ordered": factor.kind != "category",
        "cyclic": cyclic,
        "single": manifest.count == "people",
        "everything": f"all {plural}" if cyclic or many else None,
        "values": values,
    }


def _follows(factor: Slices, before: int, at: int) -> bool:
    if factor.kind == "range":
        return factor.spans[before].end == factor.spans[at].start
    return factor.kind != "category" and at == before + 1


def _value(factor: Slices, at: int) -> dict[str, Any]:
    """A value's label, its text on a button, its full name, and its words at each end of a run."""
    label = name = start = end = short = factor.labels[at]
    if factor.kind == "hour":
        start, end = f"{label}:00", f"{at + 1:02}:00"
        name = f"{start} to {end}"
    elif factor.kind == "range":
        start, end = _ends(factor.spans[at])
        name = start if start == end else f"{start} to {end}"
        years = {year for span in factor.spans for year in (span.start.year, span.end.year)}
        one_year = len(years) == 1 or factor.spans[-1].end == datetime(min(years) + 1, 1, 1)
        short = name.replace(f" {min(years)}", "") if one_year else name
    words = {"label": label, "short": short, "name": name, "start": start, "end": end}
    return words | {"length": _length(factor, at)}


def _length(factor: Slices, at: int) -> float:
    """A value's size against the others of its factor."""
    if factor.kind == "range":
        return (factor.spans[at].end - factor.spans[at].start).total_seconds()
    return calendar.monthrange(2001, at + 1)[1] if factor.kind == "month" else 1


def _ends(span: Span) -> tuple[str, str]:
    """Its first and last month or day, or else the times at which it starts and ends.

    Examples
    --------
    >>> _ends(Span.parse("2024-03-01..2024-03-16"))
    ('1 Mar 2024', '16 Mar 2024')
    """
    if not span.start.time() == span.end.time() == time():
        start, end = (f"{_day(edge)} {edge:%H:%M}" for edge in span)
        return start, end
    first, last = _day(span.start), _day(span.end - timedelta(days=1))
    if span.start.day == span.end.day == 1 and (span.end - span.start).days > 1:
        return first.partition(" ")[2], last.partition(" ")[2]
    return first, last


def _day(moment: datetime) -> str:
    return f"{moment.day} {CYCLES['month'][moment.month - 1]} {moment.year}"
