"""The classes of a choropleth: which colour stands for which figures."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.export.drawing.scale import ramp

UNSURE_COLOUR, UNCOVERED_COLOUR = "#ffffff", "#b9b7c2"
_MOST_BREAKS = 7
_WIDE = 30
"""Figures that span more than this factor get classes of equal ratio, not of equal width."""


@dataclass(frozen=True)
class Classes:
    """Round breaks, ascending. There is a class below the first, and one from each upward.

    Examples
    --------
    >>> Classes.fit(np.array([3.0, 40.0, 900.0])).breaks
    (5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0)
    >>> Classes.fit(np.array([11.2, 12.0, 13.9])).labels[:3]
    ('under 11.5', '11.5 to 12', '12 to 12.5')
    """

    breaks: tuple[float, ...]

    @classmethod
    def fit(cls, values: Floats, error: float = 0) -> "Classes":
        """Classes that span nearly all the values. NaN is ignored.

        ``error`` is the typical width of a value's interval, within which differences are noise.
        """
        known = values[~np.isnan(values)]
        if not len(known):
            return cls((1.0,))
        low, high = np.quantile(known, [0.02, 0.995], method="nearest").tolist()
        if high - low <= 1e-6 * abs(high):
            return cls((float(f"{high:.2g}"),))
        if 0 < low < high / _WIDE:
            candidates = _ratios(low, high)
        else:  # A few outliers, such as the fares from airports, must not take up all the colours.
            first, third = np.quantile(known, [0.25, 0.75]).tolist()
            if (reach := 3 * max(third - first, error)) > 1e-3 * max(abs(low), abs(high)):
                low, high = max(low, first - reach), min(high, third + reach)
            candidates = _widths(low, high)
        for rounds in candidates:
            if len(breaks := rounds[(rounds > low) & (rounds <= high)]) <= _MOST_BREAKS:
                break
        return cls(tuple(float(f"{each:.12g}") for each in breaks[-_MOST_BREAKS:]))

    @property
    def colours(self) -> tuple[str, ...]:
        # The palest end of the ramp is too like the white of zones that are not shaded.
        return tuple(f"#{bytes(rgb).hex()}" for rgb in ramp(len(self.breaks) + 2)[1:])

    @property
    def labels(self) -> tuple[str, ...]:
        ends = [f"{each:,.12g}" for each in self.breaks]
        between = (f"{low} to {high}" for low, high in pairwise(ends))
        return (f"under {ends[0]}", *between, f"{ends[-1]} or more")

    def of(self, values: Floats) -> Ints:
        """The class of each value; -1 for NaN."""
        return np.where(np.isnan(values), -1, np.searchsorted(self.breaks, values, "right"))


def _ratios(low: float, high: float) -> list[Floats]:
    powers = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high) + 1)
    return [np.outer(powers, steps).ravel() for steps in ((1, 2, 5), (1, 3), (1,))]


def _widths(low: float, high: float) -> list[Floats]:
    power = 10.0 ** np.floor(np.log10(high - low) - 1)
    steps = (power * step for step in (1, 2, 5, 10, 20))
    return [np.arange(np.floor(low / step), high / step + 1) * step for step in steps]
