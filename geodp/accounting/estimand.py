"""What a release's counts are counts of, in words."""

from typing import TYPE_CHECKING, Protocol

from geodp.domain.axes.periods import Span

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest


class _Totalled(Protocol):
    @property
    def manifest(self) -> "Manifest": ...
    @property
    def total(self) -> float: ...


def counted_words(manifest: "Manifest") -> str:
    """A sentence to show beside every answer; empty if all rows are counted."""
    rows = manifest.counted_rows
    if rows is None:
        return ""
    period = f" per {manifest.unit.per}" if manifest.unit.per else ""
    each = "place" if manifest.count == "people" else "row"
    why = " Too few people have more for their number to be told in private." * manifest.rescaled
    if manifest.kept_share is None and not manifest.parts:
        why = f" There were too few people to estimate all {each}s, which may be far more."
    return (
        f"Counts and intervals take in up to {rows:,} {each}{'s' * (rows > 1)} of each person"
        f"{period}. Someone with more counts as {rows:,}, spread over their places.{why}"
    )


def limit_words(manifest: "Manifest") -> str:
    """How each person's rows were bounded, and how many that kept."""
    most, share = f"{manifest.max_points:,}", manifest.kept_share
    whole, parts = ("table", "entries") if manifest.zones else ("map", "cells")
    if manifest.norm == 2:
        limit = (
            f"What one unit adds to the {whole} was limited to {most}, as the root of the sum of "
            f"squares over its {parts}."
        )
    elif manifest.zones:
        limit = f"What one unit adds to the whole table was limited to {most}."
    else:
        limit = f"Points per unit were limited to {most}, picked at random."
    if share is not None:
        limit += f" By a noisy estimate that kept {share:.0%} of the rows that are counted."
    return limit + manifest.tiers * (
        " The others were counted more roughly, under higher limits and within the same budget."
    )


def counted_fields(manifest: "Manifest") -> dict[str, int | str]:
    """The same for JSON and metadata: ``counted_rows`` and ``note``, or nothing."""
    if manifest.counted_rows is None:
        return {}
    return {"counted_rows": manifest.counted_rows, "note": counted_words(manifest)}


def noun(manifest: "Manifest") -> str:
    """What is counted, in the plural."""
    if manifest.count == "people":
        return f"distinct {'people' if _is_one_period(manifest) else manifest.unit.plural}"
    return manifest.about.noun or ("trips" if manifest.flows else "points")


def known_total(content: _Totalled) -> float | None:
    """The estimated total; None for distinct people, which do not add up."""
    return None if content.manifest.count == "people" else content.total


def total_words(content: _Totalled) -> str:
    if (total := known_total(content)) is None:
        return "none, since distinct people do not add up"
    return f"about {max(total, 0):,.0f} {noun(content.manifest)} (noisy)"


def value_words(manifest: "Manifest") -> str:
    """A sentence on what sums and means are of; empty if there are none."""
    if manifest.value_range is None:
        return ""
    low, high = manifest.value_range
    return (
        f"Sums and means are of {manifest.value}, clamped to the range {low:,.10g} to "
        f"{high:,.10g}: a value beyond it counts as the nearer end."
    )


def _is_one_period(manifest: "Manifest") -> bool:
    """Whether a person is one privacy unit throughout each slice."""
    unit, axis = manifest.unit, manifest.slice_axis
    if not unit.per:
        return True
    if axis is None or axis.periods is None:
        return False
    return all(Span.around(span.start, unit.per).holds(span) for span in axis.periods.spans)
