"""Pictures of the truth and of releases, on one grid and in one set of colours."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from geodp.api.release import Release
from geodp.domain.arrays import Floats
from geodp.evaluate.comparison.truth import ExactPoints
from geodp.export.drawing.scale import Scale, palette
from geodp.geometry.areas import rect_km2

_PIXELS = (64, 320)
"""The fewest and the most on a side. Few points get large pixels, or each would be a speck."""

_NEGATIVE = (120, 170, 220, 255)


class Gallery(NamedTuple):
    """PNG files: the truth, and by mechanism a release at one budget."""

    budget: str
    scale: Scale
    truth: bytes
    releases: dict[str, bytes]


class Window:
    """A grid of square pixels over nearly all the points."""

    def __init__(self, points: ExactPoints) -> None:
        lattice = self._lattice = points.lattice
        low, high = np.quantile([points.across, points.up], [0.002, 0.998], axis=1)
        metres = max((high - low) * lattice.cell_metres)
        reach = np.maximum(0.55 * metres / np.array(lattice.cell_metres), lattice.side / 1000)
        low, high = np.clip((low + high) / 2 + np.array([-reach, reach]), 0, lattice.side)
        sides = (high - low) * lattice.cell_metres
        longest = np.clip(0.7 * np.sqrt(points.weights.sum()), *_PIXELS)
        pixels = np.ceil(longest * sides / sides.max()).astype(int)
        self._x, self._y = map(np.linspace, low, high, pixels + 1)
        corners = np.broadcast_arrays(
            self._x[:-1], self._y[:-1, None], self._x[1:], self._y[1:, None]
        )
        self._km2 = rect_km2(lattice, np.reshape(corners, (4, -1)).T).reshape(pixels[::-1])
        self._truth = points.raster(self._x, self._y)
        self._scale = Scale.fit((self._truth / self._km2).ravel(), self._truth.ravel())

    def picture(self, release: Release) -> bytes:
        """The estimates as they are, noise included."""
        (west, south, _, _), (x_scale, y_scale) = self._lattice.bounds, self._lattice.scale
        return self._png(release.raster(west + self._x / x_scale, south + self._y / y_scale))

    def gallery(self, budget: str, releases: dict[str, bytes]) -> Gallery:
        return Gallery(budget, self._scale, self._png(self._truth), releases)

    def _png(self, counts: Floats) -> bytes:
        densities, file = (counts / self._km2)[::-1], io.BytesIO()
        colours = palette()[self._scale.levels(densities)]
        colours[densities <= -self._scale.breaks[0]] = _NEGATIVE
        Image.fromarray(colours).save(file, "PNG")
        return file.getvalue()
