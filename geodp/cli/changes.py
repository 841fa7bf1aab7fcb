"""How ``geodp query --since`` words its answers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

_UNKNOWN = "Not comparable: the two releases cover different parts of this place, or none of it."


def change_sentences(change: Mapping[str, Any], level: float, noun: str) -> str:
    """The change in one region, with a line for each measure of it."""
    from geodp.release.change import UNCLEAR

    if change["difference"] is None:
        return _UNKNOWN
    if change["too_fine"] and change["trend"] == UNCLEAR:
        ends = " to ".join(_figure(change[name]) for name in ("low", "high"))
        return f"Too fine to tell: the change could be {ends} {noun}. Ask about a larger place."
    before, after = (_figure(change[name]).lstrip("+") for name in ("before", "after"))
    difference, low, high = (_figure(change[name]) for name in ("difference", "low", "high"))
    unclear = ", which cannot be told from noise"
    lines = [
        f"From about {before} to about {after} {noun}: {difference} ({level * 100:g}% interval: "
        f"{low} to {high}){unclear * (change['trend'] == UNCLEAR)}",
        f"Percentage: {_percentage(change, 'percent')}",
    ]
    if "rate" in change:
        lines.append(f"Rate: {_percentage(change, 'rate')}")
        lines[-1] += unclear * (change["rate_trend"] == UNCLEAR)
    return "\n".join(lines)


def change_table(table: "pandas.DataFrame", names: list[str], with_rate: bool) -> str:
    """The changes in some regions, after the columns that name them."""
    figures = ["difference", "low", "high", "percent", "trend"] + ["rate", "rate_trend"] * with_rate
    formatters = {name: _figure for name in figures if "trend" not in name}
    return table[names + figures].to_string(formatters=formatters, index=not names, na_rep="-")


def _percentage(change: Mapping[str, Any], name: str) -> str:
    figure, low, high = (change[name + end] for end in ("", "_low", "_high"))
    if figure is not None:
        return f"{_figure(figure)}% ({_figure(low)}% to {_figure(high)}%)"
    least = f"at least {_figure(low)}%" if low is not None and low > -100 else "not known"
    return f"{least}, since the earlier count cannot be told from zero"


def _figure(value: float) -> str:
    return f"{value:+z,.{0 if abs(value) >= 10 else 1}f}"
