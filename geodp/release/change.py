"""The difference and the ratio of two counts, with intervals.

Both come from the two counts' own intervals, by the method of variance estimates recovery (Zou and
Donner): each end of the result takes its variance from the two ends that pull that way. So what
either interval allows for, such as a zone that a region cuts, is allowed for in the change too.
"""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np

from geodp.domain.arrays import Bools, Floats
from geodp.release.comparability import covers_the_same, is_one_release, length_ratio
from geodp.release.density_map import DensityMap

if TYPE_CHECKING:
    from geodp.release.zone_table import ZoneTable

Content: TypeAlias = "DensityMap | ZoneTable"
Ask: TypeAlias = Callable[[Any, float], dict[str, Any]]
"""Gives some regions' figures, in a selection of a release and at a level."""

UP, DOWN, UNCLEAR, NOT_COMPARABLE = "up", "down", "within noise", "not comparable"


class Change(tuple[Any, Any, Any]):
    """``difference, low, high``: the later count less the earlier, and its interval.

    Each is a float for one region, else an array. Every figure of ``query --since`` is also an
    attribute, such as ``percent``, ``percent_low``, ``percent_high`` and ``trend``.
    """

    def __new__(cls, figures: Mapping[str, Any]) -> Self:
        change = super().__new__(cls, (figures["difference"], figures["low"], figures["high"]))
        vars(change).update(figures)
        return change

    def __getnewargs__(self) -> tuple[Any, ...]:
        return (vars(self),)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


class _Side(NamedTuple):
    """A count, the point that its interval was laid round, and the distances to its ends."""

    estimate: Floats
    centre: Floats
    below: Floats
    above: Floats

    @classmethod
    def of(cls, content: Content, figures: Mapping[str, Floats], known: Bools) -> "_Side":
        count, low, high = (np.where(known, figures[k], np.nan) for k in ("count", "low", "high"))
        # A table's interval lies round the noisy sum, whatever its estimate.
        centre = count if isinstance(content, DensityMap) else (low + high) / 2
        return cls(count, centre, centre - low, high - centre)

    def times(self, factor: float) -> "_Side":
        return _Side(*(part * factor for part in self))


def change_figures(
    after: Content, before: Content, ask_after: Ask, ask_before: Ask, level: float
) -> dict[str, Any]:
    """Every column that a comparison adds to its regions.

    They are NaN for a region of which the two cover different parts, or none.
    """
    new, old = _figures(after, ask_after, level), _figures(before, ask_before, level)
    least = np.minimum(new["covered"], old["covered"])
    known = least == 1
    if np.any(~known & (least > 0)) and covers_the_same(after, before):
        known = least > 0
    late, early = _Side.of(after, new, known), _Side.of(before, old, known)
    opposition, difference = _opposition(after, before), late.estimate - early.estimate
    low, high = _difference_range(late, early, opposition)
    figures = {"before": early.estimate, "after": late.estimate}
    figures |= {"difference": difference, "low": low, "high": high}
    percent = ("percent", "percent_low", "percent_high")
    figures |= dict(zip(percent, _percent(late, early, opposition), strict=True))
    figures["trend"] = _trend(low, high)
    if (ratio := length_ratio(after.manifest, before.manifest)) != 1:
        rate, early = ("rate", "rate_low", "rate_high"), early.times(ratio)
        figures |= dict(zip(rate, _percent(late, early, opposition), strict=True))
        figures["rate_trend"] = _trend(*_difference_range(late, early, opposition))
    return figures | {"covered": least, "too_fine": new["too_fine"] | old["too_fine"]}


def _figures(content: Content, ask: Ask, level: float) -> dict[str, Any]:
    """The figures, with room for a table's noise being whole rows.

    Two counts that are seldom off by one are so twice as often, so the narrowest intervals are
    taken at half the rate of misses. And a whole margin stands for one that is half a row wider.
    """
    figures = ask(content, level)
    if isinstance(content, DensityMap):
        return figures
    wider = ask(content, min((1 + level) / 2, 0.999999))
    narrow = figures["high"] - figures["low"] < 2.5
    low, high = (np.where(narrow, wider[end], figures[end]) for end in ("low", "high"))
    rounding = 0.15 * (np.subtract(high, low) > 0.5)  # Makes √2 m into √2 (m + ½) - ½.
    return figures | {"low": low - rounding, "high": high + rounding}


def _opposition(after: Content, before: Content) -> float:
    """Minus the correlation of the two errors, at most.

    Noise is independent between releases, and a bias that they share cancels, so that is 0. But
    two selections of one pooled map divide its count between them: what one is given too much,
    the other is likely to lack, as with the counts of a multinomial draw.
    """
    if not (isinstance(after, DensityMap) and isinstance(before, DensityMap)):
        return 0.0
    if not (after.profiles and before.profiles and is_one_release(after.manifest, before.manifest)):
        return 0.0
    odds = 1.0
    for profiles in (after.profiles, before.profiles):
        even = profiles.shares.shape[1] / profiles.slice_count
        share = max(even, float(profiles.shares[0].sum()))
        odds *= share / max(1 - share, 1e-9)
    return min(math.sqrt(odds), 1.0)


def _difference_range(late: _Side, early: _Side, opposition: float) -> tuple[Floats, Floats]:
    def together(one: Floats, other: Floats) -> Floats:
        return np.sqrt(one**2 + other**2 + 2 * opposition * one * other)

    centre, estimate = late.centre - early.centre, late.estimate - early.estimate
    low = centre - together(late.below, early.above)
    high = centre + together(late.above, early.below)
    return np.minimum(low, estimate), np.maximum(high, estimate)


def _percent(late: _Side, early: _Side, opposition: float) -> tuple[Floats, Floats, Floats]:
    """The percentage change and its ends. With an earlier count that may be 0, only the lower."""
    with np.errstate(all="ignore"):
        low, high = _least_ratio(late, early, opposition), 1 / _least_ratio(early, late, opposition)
        bounded = np.isfinite(high) & (early.estimate > 0)
        ratio = np.where(bounded, np.maximum(late.estimate, 0) / early.estimate, np.nan)
    low = np.where(np.isfinite(low), np.fmin(low, ratio), np.nan)
    return 100 * (ratio - 1), 100 * (low - 1), 100 * (np.maximum(high, ratio) - 1)


def _least_ratio(top: _Side, bottom: _Side, opposition: float) -> Floats:
    """The least r, from 0, for which the interval of ``top - r * bottom`` holds 0."""
    square, constant = bottom.centre**2 - bottom.above**2, top.centre**2 - top.below**2
    half = top.centre * bottom.centre + opposition * top.below * bottom.above
    root = constant / (half + np.sqrt(np.maximum(half**2 - square * constant, 0)))
    return np.where(top.centre <= top.below * (1 + 1e-9), 0, root)


def _trend(low: Floats, high: Floats) -> Any:
    cases = {NOT_COMPARABLE: np.isnan(low), UP: low > 0, DOWN: high < 0}
    trends = np.select([*cases.values()], [*cases], UNCLEAR)
    return trends.astype(object)
