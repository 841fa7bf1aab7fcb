"""Some of a release's slices: reading a user's choice of them, and putting it into words."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Bools
from geodp.domain.axes.periods import STEPS, Span, merged
from geodp.domain.axes.slices import CYCLES, Slices
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest

_CYCLE_STEPS = {"hour": "hour", "weekday": "day", "month": "month"}
_MOST_NAMED = 8

Match = tuple[str, Bools]
"""The kind of thing that a term names, and which of the release's slices it takes in."""


def select_labels(manifest: "Manifest", choice: Any) -> set[str]:
    """The labels of the slices that a user means.

    A term is a label, or names one factor: a category, a value or run of a cycle (``Mon``,
    ``07-09``), or a span of dates. Terms of one kind add up, and those of different kinds narrow
    each other: ``Sat,Sun,07-09`` is three hours of two days. ``hour=07`` says which kind is meant.
    """
    labels = manifest.slices
    if not labels:
        raise GeodpError("This release has no slices. Leave out --slices, or build with it.")
    if isinstance(choice, str) and choice not in labels:
        choice = choice.split(",")
    if isinstance(choice, str) or not np.iterable(choice):
        choice = [choice]
    terms = list(dict.fromkeys(str(term).strip() for term in choice))
    if not terms:
        raise GeodpError(f"Select at least one slice of: {describe(manifest)}.")
    if set(terms) <= set(labels):
        return set(terms)
    matcher = _Matcher(manifest)
    chosen = _combined([matcher.matches(term) for term in terms])
    if not chosen.any():
        raise GeodpError(f"No slice is in {','.join(terms)!r}. There are: {describe(manifest)}.")
    return {label for label, wanted in zip(labels, chosen, strict=True) if wanted}


def describe(manifest: "Manifest") -> str:
    """The slices in a line: their kinds, their values and their time zone. Empty if none."""
    axis, labels = manifest.slice_axis, manifest.slices
    if axis is None or axis.kind == "category":
        return ", ".join(labels)
    used = [np.unique(column).tolist() for column in axis.positions(labels).T]
    if math.prod(map(len, used)) == len(labels):
        words = " × ".join(map(_factor_words, axis.factors, used))
    else:
        kinds = " × ".join(factor.kind.replace("range", "period") for factor in axis.factors)
        within = f" in {_listed(map(str, periods_of(manifest)))}" if axis.periods else ""
        words = f"{_listed(labels)}, of {kinds}{within}"
    return f"{words} ({axis.timezone})"


def periods_of(manifest: "Manifest") -> list[Span]:
    """The declared times that a release's slices cover. Empty if it declares none."""
    axis = manifest.slice_axis
    if axis is None or axis.periods is None:
        return []
    column = axis.positions(manifest.slices)[:, axis.factors.index(axis.periods)]
    return merged(axis.periods.spans[at] for at in column)


def factor_columns(manifest: "Manifest") -> dict[str, list[str]]:
    """For crossed slices: each slice's label in each factor, by the name of the factor."""
    axis = manifest.slice_axis
    if axis is None or not axis.crossed:
        return {}
    return {
        factor.kind.replace("range", "period"): [factor.labels[at] for at in column]
        for factor, column in zip(axis.crossed, axis.positions(manifest.slices).T, strict=True)
    }


def _combined(terms: list[list[Match]]) -> Bools:
    """Terms such as ``Mon 07`` each name a block of slices; single words pool by kind."""
    if len({len(matches) > 1 for matches in terms}) > 1:
        raise GeodpError(
            "--slices mixes whole slices, such as 'Mon 07', with single factors, such as '08'. "
            "Write 'Mon 07,Mon 08' or 'Mon,07,08'."
        )
    blocks = terms if len(terms[0]) > 1 else [[match for (match,) in terms]]
    chosen = np.zeros_like(terms[0][0][1])
    for block in blocks:
        by_kind: dict[str, Bools] = {}
        for kind, mask in block:
            by_kind[kind] = by_kind.get(kind, False) | mask
        chosen |= np.all(list(by_kind.values()), axis=0)
    return chosen


class _Matcher:
    """Finds the slices of one release that a term takes in."""

    def __init__(self, manifest: "Manifest") -> None:
        self._manifest, labels = manifest, manifest.slices
        axis = manifest.slice_axis or _guessed_axis(labels)
        self._factors = dict(zip(axis.factors, axis.positions(labels).T, strict=True))
        self._cycles = {f.kind: column for f, column in self._factors.items() if f.kind in CYCLES}
        self._spans: list[Span] = []
        if periods := axis.periods:
            self._spans = [periods.spans[at] for at in self._factors[periods]]
            starts = np.array([span.start for span in self._spans], "datetime64[s]")
            for cycle, step in _CYCLE_STEPS.items():  # Days have weekdays, but weeks have none.
                if all(Span.around(span.start, step).holds(span) for span in self._spans):
                    self._cycles.setdefault(cycle, Slices(cycle, CYCLES[cycle]).of_times(starts))

    def matches(self, term: str) -> list[Match]:
        """One match for each factor that the term names, with spaces between them."""
        if term in self._manifest.slices:
            own = np.array([label == term for label in self._manifest.slices])
            return [(factor.kind, own) for factor in self._factors]
        words = term.split(" ")
        found: list[tuple[str, Bools]] = []
        while words:  # A category may have spaces in it, so take the longest that matches.
            tries = ((n, self._match(" ".join(words[:n]))) for n in range(len(words[:12]), 0, -1))
            count, match = next(((n, match) for n, match in tries if match), (0, None))
            if match is None or len(found) > len(CYCLES) + 1:
                checks.one_of("slice", term, self._names())
                raise GeodpError(f"{term!r} is not among the slices: {describe(self._manifest)}.")
            words, found = words[count:], [*found, match]
        return found

    def _names(self) -> dict[str, None]:
        factors = self._factors.items()
        return {factor.labels[at]: None for factor, column in factors for at in np.unique(column)}

    def _match(self, text: str) -> Match | None:
        kind, _, value = text.partition("=")
        if kind not in (*CYCLES, "category"):
            kind, value = "", text
        found = {cycle: self._in_cycle(cycle, value) for cycle in self._cycles}
        for factor, column in self._factors.items():
            if factor.kind == "category":
                found["category"] = column == factor.of_category(value)
            elif factor.kind == "range" and value in factor.labels:
                found["range"] = column == factor.labels.index(value)
            elif factor.kind == "range":
                found["range"] = self._in_span(value)
        matches = [(k, mask) for k, mask in found.items() if kind in ("", k) and mask.any()]
        if len(matches) > 1:
            spellings = " or ".join(f"{each}={value}" for each, _ in matches)
            raise GeodpError(f"{value!r} can name two kinds of slice. Write {spellings}.")
        return matches[0] if matches else None

    def _in_cycle(self, cycle: str, text: str) -> Bools:
        """A value, or a run such as ``Mon-Fri`` or ``22-02``, of which every value must exist."""
        names, column = [label.lower() for label in CYCLES[cycle]], self._cycles[cycle]
        ends = [end and end.zfill(2) for end in re.split(r"\s*(?:-|–|\.\.)\s*", text.lower())]
        run = np.arange(0)
        if len(ends) <= 2 and {*ends} <= {*names}:
            first, last = names.index(ends[0]), names.index(ends[-1])
            run = (first + np.arange((last - first) % len(names) + 1)) % len(names)
        return np.isin(column, run) & np.isin(run, column).all()

    def _in_span(self, text: str) -> Bools:
        """The periods that make up a span exactly."""
        try:
            wanted = Span.parse(text)
        except (ValueError, TypeError, OverflowError):
            return np.zeros(len(self._spans), bool)
        met = merged(span for span in self._spans if span.meets(wanted))
        if met != [wanted]:
            nearest = f"The nearest is {_listed(map(str, met), ',')}" if met else "None is in it"
            raise GeodpError(
                f"The slices do not make up {wanted}. {nearest}; the release has "
                f"{describe(self._manifest)}."
            )
        return np.array([wanted.holds(span) for span in self._spans])


def _guessed_axis(labels: tuple[str, ...]) -> Slices:
    """For a release that has labels only."""
    cycles = (Slices(kind, names) for kind, names in CYCLES.items() if {*labels} <= {*names})
    return next(cycles, Slices("category", labels))


def _factor_words(factor: Slices, used: Sequence[int]) -> str:
    if factor.kind == "category":
        return ", ".join(factor.labels[at] for at in used)
    if factor.kind == "range":
        spans = [factor.spans[at] for at in used]
        whole = (step for step in STEPS if _are_whole(spans, step))
        each = f"each {next(whole, 'period')} of " if len(spans) > 1 else ""
        return each + _listed(map(str, merged(spans)))
    runs = ([at for _, at in run] for _, run in groupby(enumerate(used), lambda p: p[1] - p[0]))
    ends = (dict.fromkeys([factor.labels[run[0]], factor.labels[run[-1]]]) for run in runs)
    return f"{factor.kind} {', '.join(map('-'.join, ends))}"


def _are_whole(spans: Sequence[Span], step: str) -> bool:
    return all(span == Span.around(span.start, step) for span in spans)


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    shown = list(names)
    more = len(shown) - _MOST_NAMED
    return separator.join(shown[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
