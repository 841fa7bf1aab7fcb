"""Whether one release can be set against another, and what a reader must know if it is."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from geodp.accounting.estimand import counted_words, noun
from geodp.domain.axes.duration import days
from geodp.domain.axes.selection import describe
from geodp.domain.axes.slices import CYCLES
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import Manifest

if TYPE_CHECKING:
    from geodp.release.change import Content


def _cycle_clock(manifest: Manifest) -> str | None:
    axis = manifest.slice_axis
    return axis.timezone if axis and any(each.kind in CYCLES for each in axis.factors) else None


# None stands for a fact that a release lacks, which is no reason to refuse it.
_MUST_AGREE: dict[str, Callable[[Manifest], Any]] = {
    "what they count": lambda own: noun(own) if own.count == "people" else "rows",
    "their --noun": lambda own: own.about.noun and own.about.noun.casefold(),
    "what a row is": lambda own: "a trip with two ends" if own.flows else "a point",
    "their --crs": lambda own: own.lattice.crs,
    "their --within": lambda own: own.within,
    "the --timezone of their cycles": _cycle_clock,
}


def check_comparable(after: Manifest, before: Manifest) -> None:
    """Refuse releases whose difference would come of how they were built."""
    for what, fact in _MUST_AGREE.items():
        new, old = fact(after), fact(before)
        if new != old and None not in (new, old):
            raise GeodpError(
                f"The two releases differ in {what}: {new!s:.80} now, and {old!s:.80} before. "
                "That alone would make their counts differ. Compare releases that were built alike."
            )
    unscaled = any(own.counted_rows and not own.rescaled for own in (after, before))
    if unscaled and _limit(after) != _limit(before):
        raise GeodpError(
            f"The later release counts {_limit(after)} and the earlier one {_limit(before)}, which "
            "alone would make a difference. Build both with the same --max-points and --per."
        )


def covers_the_same(after: "Content", before: "Content") -> bool:
    """Whether the two leave out the same places."""
    import shapely

    def shapes(content: Any) -> list[Any]:
        if content.manifest.zones:
            return list(content.zones.shapes[content.zones.covered])
        return [getattr(content.mask, name, None) for name in ("region", "excluded")]

    def facts(own: Manifest) -> tuple[Any, ...]:
        return own.lattice.bounds, own.zones, {"region", "exclude"} & {*own.public_inputs}

    if facts(after.manifest) != facts(before.manifest):
        return False
    return shapely.to_wkb(shapes(after)).tolist() == shapely.to_wkb(shapes(before)).tolist()


def is_one_release(after: Manifest, before: Manifest) -> bool:
    """Whether both are selections of one release, whose noisy facts no other shares."""
    return replace(before, slices=after.slices, scale_error=after.scale_error) == after


def length_ratio(after: Manifest, before: Manifest) -> float:
    """How many times as long the later selection lasts; 1 if unknown, or counts have no rate."""
    lengths = _unequal_days(after, before)
    return lengths[0] / lengths[1] if lengths and after.count != "people" else 1.0


def caveats(after: Manifest, before: Manifest) -> list[str]:
    """What makes the two counts differ besides a real change. Refuses what cannot be compared."""
    check_comparable(after, before)
    notes = []
    if lengths := _unequal_days(after, before):
        unit, per_day = ("days", 1) if min(lengths) > 1 else ("hours", 24)
        new, old = (f"{per_day * length:,.5g}" for length in lengths)
        rate = "Go by the rate, which is the percentage change for equal lengths of time."
        rate = "Distinct people have no rate per day." if after.count == "people" else rate
        notes.append(f"The later slices cover {new} {unit}, and the earlier {old}. {rate}")
    elif not (days(after) and days(before)) and len(after.slices) != len(before.slices):
        new, old = (f"{len(own.slices) or 1:,}" for own in (after, before))
        notes.append(f"Slices added up: {new} in the later count, and {old} in the earlier.")
    if _limit(after) != _limit(before):
        notes.append(
            f"The later release counts {_limit(after)}, and the earlier one {_limit(before)}. "
            "People with more rows than the lower limit add to the difference."
        )
    return notes


def comparison_notes(after: Manifest, before: Manifest) -> list[str]:
    """What to say beside a change."""
    counted = counted_words(after) if _limit(after) == _limit(before) else ""
    return list(filter(None, [*caveats(after, before), counted]))


def comparison_facts(after: Manifest, before: Manifest) -> dict[str, str]:
    """The slices of each side and the notes, for JSON and metadata."""
    facts = {"slices": describe(after), "since_slices": describe(before)}
    facts["note"] = " ".join(comparison_notes(after, before))
    return {name: fact for name, fact in facts.items() if fact}


def _unequal_days(after: Manifest, before: Manifest) -> tuple[float, float] | None:
    new, old = days(after), days(before)
    return (new, old) if new and old and abs(new / old - 1) > 1e-9 else None


def _limit(manifest: Manifest) -> str:
    if manifest.counted_rows is None:
        return "every row"
    period = f" per {manifest.unit.per}" if manifest.unit.per else ""
    return f"up to {manifest.counted_rows:,} rows of each person{period}"
