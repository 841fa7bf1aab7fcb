"""An answer as people should read it."""

from typing import Any, NamedTuple

import numpy as np


class Answer(NamedTuple):
    """Figures for one region, or an array of each for many.

    Attributes
    ----------
    count, low, high
        The estimate and its interval, for the part that is covered. NaN if no part is.
    covered
        The share of the region's area that the release covers: inside its bounds and its
        ``--region``, and outside ``--exclude``.
    """

    count: Any  # type: ignore[assignment]
    low: Any
    high: Any
    covered: Any

    @classmethod
    def of(cls, estimate: tuple[Any, Any, Any], covered: Any) -> "Answer":
        """Blank the figures of the regions that are not covered."""
        covered = np.reshape(covered, np.shape(estimate[0]))
        columns = [*np.where(covered > 0, estimate, np.nan), covered]
        return cls(*(column if covered.ndim else column.item() for column in columns))

    def to_json(self) -> dict[str, Any]:
        """Plain values by name, with None for NaN."""
        return {
            name: np.where(np.isnan(values), np.array(None), values).tolist()
            for name, values in self._asdict().items()
        }


def remark(covered: float) -> str:
    """What a reader must know beside a count; empty if nothing.

    Examples
    --------
    >>> [remark(share) for share in (0, 0.002, 0.25, 0.999, 1)]
    ['not covered', 'under 1% covered', '25% covered', '99% covered', '']
    """
    if covered in (0, 1):
        return "" if covered else "not covered"
    return "under 1% covered" if covered < 0.01 else f"{min(covered, 0.99):.0%} covered"
