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


def length_ratio(after: Manifest, before: Manifest) -> float:
    """How many times as long the later selection lasts; 1 if unknown, or counts have no rate."""
    lengths = _lengths(after, before)
    if lengths is None or after.count == "people":
        return 1.0
    return 1.0 if abs(lengths[0] / lengths[1] - 1) < 1e-9 else lengths[0] / lengths[1]


def caveats(after: Manifest, before: Manifest) -> list[str]:
    """What makes the two counts differ besides a real change. Refuses what cannot be compared."""
    check_comparable(after, before)
    notes = []
    lengths = _lengths(after, before)
    if lengths and abs((ratio := lengths[0] / lengths[1]) - 1) >= 1e-9:
        rate = "The rate is the percentage change per day, or any other equal length of time."
        rate = "Distinct people have no rate per day." if after.count == "people" else rate
        notes.append(f"The later slices last {ratio:.4g} times as long as the earlier. {rate}")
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


def _lengths(after: Manifest, before: Manifest) -> tuple[float, float] | None:
    """Cycles with no declared periods have lengths only relative to others of their release."""
    dated = [bool(own.slice_axis and own.slice_axis.periods) for own in (after, before)]
    if not all(dated) and replace(after, slices=()) != replace(before, slices=()):
        return None
    new, old = days(after), days(before)
    return (new, old) if new and old else None


def _limit(manifest: Manifest) -> str:
    if manifest.counted_rows is None:
        return "every row"
    period = f" per {manifest.unit.per}" if manifest.unit.per else ""
    return f"up to {manifest.counted_rows:,} rows of each person{period}"
