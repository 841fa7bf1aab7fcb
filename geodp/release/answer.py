"""An answer as people should read it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

VALUE_FIGURES = ("sum", "sum_low", "sum_high", "mean", "mean_low", "mean_high")
"""What a release that sums a value gives beside an :class:`Answer`."""


class Answer(NamedTuple):
    """Figures for one region, or an array of each for many.

    Attributes
    ----------
    count, low, high
        The estimate and its interval, for the part that is covered. NaN if no part is.
    covered
        The share of the region's area that the release covers: inside its bounds and its
        ``--region``, and outside ``--exclude``.
    too_fine
        Whether the region is finer than the release can resolve there. The count is then a guess
        by area, and only the interval says what the place could hold.
    """

    count: Any
    low: Any
    high: Any
    covered: Any
    too_fine: Any

    @classmethod
    def of(cls, estimate: tuple[Any, Any, Any], covered: Any, too_fine: Any = False) -> "Answer":
        """Blank the figures of the regions that are not covered."""
        covered = np.reshape(covered, np.shape(estimate[0]))
        columns = [*np.where(covered > 0, estimate, np.nan), covered, (covered > 0) & too_fine]
        return cls(*(column if covered.ndim else column.item() for column in columns))

    def to_json(self) -> dict[str, Any]:
        """Plain values by name, with None for NaN."""
        return plain(self._asdict())


def plain(figures: Mapping[str, Any]) -> dict[str, Any]:
    """Figures as JSON holds them: numbers, text or lists, with None for NaN."""
    return {
        name: np.where(np.not_equal(values, values), np.array(None), values).tolist()
        for name, values in figures.items()
    }


def of_one(figures: Mapping[str, Any]) -> dict[str, Any]:
    """The plain figures of a single region."""
    return {name: value for name, (value,) in plain(figures).items()}


def remark(covered: float, too_fine: bool = False) -> str:
    """What a reader must know beside a count; empty if nothing.

    Examples
    --------
    >>> [remark(share) for share in (0, 0.002, 0.25, 0.999, 1)]
    ['not covered', 'under 1% covered', '25% covered', '99% covered', '']
    >>> remark(0.5, too_fine=True)
    '50% covered, too fine to tell'
    """
    if too_fine:
        return f"{remark(covered)}, too fine to tell".removeprefix(", ")
    if covered in (0, 1):
        return "" if covered else "not covered"
    return "under 1% covered" if covered < 0.01 else f"{min(covered, 0.99):.0%} covered"
