"""Exact rounded Gaussian noise: the integer nearest σZ, for a standard normal Z.

Privacy
    For an integer count c, c + round(σZ) = round(c + σZ). That is the Gaussian mechanism,
    post-processed, so a change of Δ in L2 norm costs exactly μ = Δ/σ. The discrete Gaussian,
    with weights exp(-z²/2σ²), costs a little more.

Sampling
    |Z| is the x of a uniform point (x, y) under the curve f(x) = exp(-x²/2), x ≥ 0. The area
    under f is covered with disjoint tiles of equal area: small rectangles stacked in columns,
    and one staircase that halves in height at each step, for the endless tail. We pick a tile,
    then a uniform point in it, and keep the point if it is under f. Nothing here depends on σ,
    so one table serves every scale.

Exactness
    The point is a pair of real numbers, of which only the leading bits have been drawn, so it is
    known to lie in a small box. Each of the two decisions, whether it is under f and which
    integer is nearest σx, is taken only if it is the same for the whole box. Otherwise more bits
    are drawn. The bits not yet drawn stay uniform whatever was decided, so the result is what
    infinitely many would give. Floats serve only as enclosures: they pass through IEEE's
    correctly rounded arithmetic alone, and are widened by more than its error.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.trusted.sampling.bits import Entropy, exp_bounds, random_bits, random_words

_BATCH = 1 << 15  # Keeps the working arrays in cache.
_SQUARINGS = 26
_CURVE_ERROR = 2.0**-23
_PRODUCT_ERROR = 2.0**-50


class TilingSizes(NamedTuple):
    """Sizes that affect speed only. Tests shrink them to force the rare paths.

    A tile is ``2**-column_bits`` wide and ``1 / rows`` high; ``2**tile_bits`` must be enough.
    The point's x and y start with at most ``point_bits`` bits each, and gain as many at a time.
    """

    column_bits: int = 7
    rows: int = 402
    tile_bits: int = 16
    point_bits: int = 42


FAST = TilingSizes()


def rounded_gaussian(
    sigma: Fraction, size: int, entropy: Entropy, precision: TilingSizes = FAST
) -> Ints:
    """``size`` int64 samples of a normal variable of deviation ``sigma``, rounded to nearest."""
    tiling = _tiling(precision)
    # Randomness is the main cost, and a small σ seldom needs more than a short word.
    offset_bits = min(precision.point_bits, 15 if sigma < 4096 else 42)
    samples, filled = np.empty(size, np.int64), 0
    while filled < size:
        wanted = min(size - filled, _BATCH)
        batch = tiling.sample(sigma, wanted + wanted // 32 + 1, offset_bits, entropy)[:wanted]
        samples[filled : filled + len(batch)] = batch
        filled += len(batch)
    return samples


def _curve(x: Floats) -> Floats:
    """f(x) to within ``_CURVE_ERROR``, for x up to 100.

    With t = x²/2 and n = 2**26, (1 - t/n)**n is within t² exp(-t)/n < 2**-26 of exp(-t), and
    the roundings, each magnified by the squarings after it, add less than 2**-25.
    """
    power = 1 - x * x / 2.0 ** (_SQUARINGS + 1)
    for _ in range(_SQUARINGS):
        power *= power
    return power


class _Tiling:
    """The tiles, numbered: those wholly under f, the other rectangles, the tail, then spares."""

    def __init__(self, precision: TilingSizes) -> None:
        self.precision = precision
        per_unit, rows = 1 << precision.column_bits, precision.rows
        # The staircase's first step is 1 wide and holds half a tile's area. It starts where f is
        # lower than that, and from x = 1 on f more than halves with every step.
        self.first_step = Fraction(1, 2 * per_unit * rows)
        low_enough = _curve(np.arange(1.0, 20)) + _CURVE_ERROR < float(self.first_step)
        self.tail_start = 1 + int(np.flatnonzero(low_enough)[0])
        columns = np.arange(self.tail_start * per_unit)
        under = np.floor((_curve((columns + 1) / per_unit) - _CURVE_ERROR) * rows).clip(0)
        cover = np.ceil((_curve(columns / per_unit) + _CURVE_ERROR) * rows).clip(0, rows)
        stacks = list(zip(under.astype(int), cover.astype(int), strict=True))
        self.inner = int(under.sum())
        self.edge_rows = np.array([row for low, high in stacks for row in range(low, high)])
        self.tail = self.inner + len(self.edge_rows)
        self.columns = np.zeros(1 << precision.tile_bits, np.int16)
        assert self.tail < len(self.columns)
        self.columns[: self.inner] = np.repeat(columns, under.astype(int))
        self.columns[self.inner : self.tail] = np.repeat(columns, (cover - under).astype(int))

    def sample(self, sigma: Fraction, tries: int, offset_bits: int, entropy: Entropy) -> Ints:
        """One sample for each of ``tries`` points that falls under the curve."""
        tiles = random_words(entropy, tries, self.precision.tile_bits)
        words = random_words(entropy, tries, offset_bits + 1)
        bits = self.precision.column_bits + offset_bits
        # x lies between cells and cells + 1, over 2**bits. These integers are exact as floats.
        cells = self.columns.take(tiles) * float(1 << offset_bits) + (words >> 1)
        step = float(sigma) / (1 << bits)
        nearest = np.rint(cells * (step * (1 - _PRODUCT_ERROR)))
        unsettled = nearest != np.rint((cells + 1) * (step * (1 + _PRODUCT_ERROR)))
        sizes, kept = nearest.astype(np.int64), tiles < self.inner
        for index, x in self._sift(tiles, cells, bits, kept, entropy):
            sizes[index], unsettled[index] = x.nearest(sigma), False
        for index in np.flatnonzero(unsettled & kept).tolist():
            sizes[index] = self._uniform(int(cells[index]), bits, entropy).nearest(sigma)
        sizes *= 1 - 2 * (words & 1).astype(np.int8)
        return sizes[kept]

    def _sift(
        self, tiles: Ints, cells: Floats, bits: int, kept: Bools, entropy: Entropy
    ) -> list[tuple[int, "_Uniform"]]:
        """Mark the points of outer tiles that are under f. Return those that took more bits."""
        outer = np.flatnonzero(~kept)
        edge, y_bits = outer[tiles[outer] < self.tail], self.precision.point_bits
        close = []
        if len(edge):
            rows = self.edge_rows[tiles[edge] - self.inner]
            heights = rows * float(1 << y_bits) + random_words(entropy, len(edge), y_bits)
            highest, lowest = _curve((cells[edge] + [[0], [1]]) / (1 << bits))
            scale = float(self.precision.rows << y_bits)
            kept[edge] = under = heights + 1 < (lowest - _CURVE_ERROR) * scale
            for tie in np.flatnonzero(~under & (heights < (highest + _CURVE_ERROR) * scale)):
                x = self._uniform(int(cells[edge[tie]]), bits, entropy)
                y = self._uniform(int(heights[tie]), y_bits, entropy)
                close.append((edge[tie], x, y, Fraction(1, self.precision.rows)))
        for index in outer[tiles[outer] == self.tail]:
            step = 0
            while random_bits(entropy, 1):
                step += 1
            x, y = self._uniform(self.tail_start + step, 0, entropy), self._uniform(0, 0, entropy)
            close.append((index, x, y, self.first_step / (1 << step)))
        found = [(index, x) for index, x, y, height in close if _is_under(x, y, height)]
        kept[[index for index, _ in found]] = True
        return found

    def _uniform(self, cell: int, bits: int, entropy: Entropy) -> "_Uniform":
        return _Uniform(cell, bits, self.precision.point_bits, entropy)


class _Uniform:
    """A real number, uniform between ``cell`` and ``cell + 1`` over ``2**bits``."""

    def __init__(self, cell: int, bits: int, step: int, entropy: Entropy) -> None:
        self.cell, self.bits, self.step, self.entropy = cell, bits, step, entropy

    def refine(self) -> None:
        self.cell = self.cell << self.step | random_bits(self.entropy, self.step)
        self.bits += self.step

    def ends(self) -> tuple[Fraction, Fraction]:
        return Fraction(self.cell, 1 << self.bits), Fraction(self.cell + 1, 1 << self.bits)

    def nearest(self, sigma: Fraction) -> int:
        """The integer nearest to ``sigma`` times this number."""
        while True:
            self.refine()
            half = sigma.denominator << self.bits
            whole, rest = divmod(2 * self.cell * sigma.numerator + half, 2 * half)
            if rest + 2 * sigma.numerator <= 2 * half:
                return whole


def _is_under(x: _Uniform, y: _Uniform, height: Fraction) -> bool:
    """Whether ``y * height < f(x)``."""
    while True:
        x.refine()
        y.refine()
        (left, right), (bottom, top) = x.ends(), y.ends()
        bits = y.bits + math.ceil(1 / height).bit_length() + 2
        if top * height * (1 << bits) <= exp_bounds(right * right / 2, bits)[0]:
            return True
        if bottom * height * (1 << bits) >= exp_bounds(left * left / 2, bits)[1]:
            return False


_tiling = lru_cache(_Tiling)
