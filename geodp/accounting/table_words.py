"""What a table on zones holds and how it was made, in words."""

from typing import TYPE_CHECKING

from geodp.accounting.estimand import noun

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest

_RULES = {
    "polygon": "Where zones overlap, an inner one takes it, and otherwise the first listed.",
    "nearest": "That is the nearest within {within:,g} m.",
    "cell": "The zones are cells that do not overlap.",
    "id": "That is the one which it names.",
}


def shape_words(manifest: "Manifest") -> str:
    """The table's size and measure, such as "trips from zone to zone, among 263 zones"."""
    zones = f"{manifest.zones:,} zone{'s' * (manifest.zones > 1)}"
    return f"{noun(manifest)} {'from zone to zone, among' if manifest.flows else 'in'} {zones}"


def contents_words(manifest: "Manifest") -> str:
    """What a reader must know of the table's figures; empty for a map."""
    if not manifest.zones:
        return ""
    sentences = [f"The table counts {shape_words(manifest)}."]
    if manifest.count == "people":
        entries = ("pairs of zones" if manifest.flows else "zones") + " or slices" * bool(
            manifest.slices
        )
        sentences.append(f"One person can be in several {entries}, so the counts do not add up.")
    elif manifest.flows:
        sentences.append("A figure for one zone or area is of those that start there.")
    return " ".join(sentences)


def rule_words(manifest: "Manifest") -> str:
    """How rows were given to zones."""
    rule = _RULES.get(manifest.zone_rule or "", "").format(within=manifest.within or 0)
    each, dropped = ("end of a trip", "Trips with an end") if manifest.flows else ("row", "Rows")
    return f"Each {each} is in at most one zone. {rule} {dropped} in none were dropped."
