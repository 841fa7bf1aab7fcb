"""The legend: which colour stands for which density."""

from dataclasses import dataclass

import numpy as np

from geodp.domain.arrays import Floats, Ints

_RAMP = "fdf6e0 fde7b5 fbc988 f7a066 ea6c54 c93c5f 92266f 541868 1a0b3b"
_STOPS = np.frombuffer(bytes.fromhex(_RAMP), np.uint8).reshape(-1, 3)
_MOST_BREAKS = 10


@dataclass(frozen=True)
class Scale:
    """Round densities per km², ascending, and their colours, from pale to dark.

    Nothing is drawn below the first break. Between breaks, colour follows the logarithm.

    Examples
    --------
    >>> Scale.fit(np.array([2.0, 40.0, 900.0]), np.ones(3)).breaks
    (2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0, 1000.0)
    """

    breaks: tuple[float, ...]

    @classmethod
    def fit(cls, densities: Floats, counts: Floats) -> "Scale":
        """The scale that spans the densities at which nearly all the points lie."""
        drawn = densities > 0
        if not drawn.any():
            return cls((1.0, 10.0, 100.0))
        low, high = np.quantile(
            densities[drawn], [0.005, 0.9], weights=counts[drawn], method="inverted_cdf"
        )
        # Keep a map of nearly uniform density from being all in the palest colour.
        low = min(low, high / 10)
        high = min(high, low * 1e8)
        powers = range(int(np.log10(low)) - 2, int(np.log10(high)) + 2)
        for steps in ((1, 2, 5), (1, 3), (1,)):
            rounds = np.array([float(f"{step}e{power}") for power in powers for step in steps])
            first = np.searchsorted(rounds, low, "right") - 1
            breaks = rounds[first : np.abs(np.log(rounds / high)).argmin() + 1]
            if len(breaks) <= _MOST_BREAKS:
                break
        return cls(tuple(breaks.tolist()))

    @property
    def colours(self) -> tuple[str, ...]:
        return tuple(f"#{bytes(rgb).hex()}" for rgb in ramp(len(self.breaks)))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(
            f"{value:,.0f}" if value >= 1 else np.format_float_positional(value)
            for value in self.breaks
        )

    def levels(self, densities: Floats) -> Ints:
        """A byte for each density: 0 where nothing is drawn, else a row of :func:`palette`."""
        logs = np.log(np.maximum(densities, self.breaks[0] / 2))
        steps = np.linspace(1, 255, len(self.breaks))
        return np.interp(logs, np.log(self.breaks), steps, left=0).round().astype(np.uint8)


def ramp(size: int) -> Ints:
    """Evenly spaced RGB colours from the palest to the darkest."""
    places, stops = np.linspace(0, len(_STOPS) - 1, size), np.arange(len(_STOPS))
    channels = [np.interp(places, stops, channel) for channel in _STOPS.T]
    return np.stack(channels, axis=1).round().astype(np.uint8)


def palette() -> Ints:
    """256 RGBA colours: a transparent one, then the ramp."""
    return np.vstack([[255, 255, 255, 0], np.c_[ramp(255), np.full(255, 255)]]).astype(np.uint8)
