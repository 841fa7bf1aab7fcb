"""Which square of a metric grid holds each point, with few points put through PROJ, which is slow.

Across a city or a country, a polynomial of low degree gives a point's column and row closely
enough to settle all but the points next to a grid line. Only those are projected exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import transformer
from geodp.geometry.extents import within_a_turn
from geodp.geometry.grids import SquareGrid

Singles = NDArray[np.float32]

_HIGHEST_DEGREE = 8
_MESH = np.linspace(-1, 1, 49)
_CLOSE, _USEFUL = 2e-3, 0.1
"""Errors, in squares: one that is not worth a further degree, and the largest that saves time."""


class InSquares:
    """Half-open squares. A point beyond the grid, and so beyond the bounds, goes to any of them.

    Parameters
    ----------
    zones
        By row and column, with -1 for none.
    extent
        Of the grid, in the lattice's CRS.
    """

    def __init__(self, grid: SquareGrid, zones: Ints, lattice: Lattice, extent: Floats) -> None:
        self._grid, self._zones, self._crs = grid, zones, lattice.crs
        self._fit = _closest_fit(grid, lattice, extent)

    def __call__(self, x: Floats, y: Floats) -> Ints:
        if self._fit is None:
            return self._exactly(x, y)
        with np.errstate(all="ignore"):
            places = self._fit.at(x, y)
            whole = np.floor(places)
            places -= whole + 0.5
            near = np.flatnonzero(np.abs(places).max(axis=0) > 0.5 - self._fit.error)
            column, row = whole.astype(np.int32)
        found = self._zones.take(row * self._zones.shape[1] + column, mode="clip")
        found[near] = self._exactly(x[near], y[near])
        return found

    def _exactly(self, x: Floats, y: Floats) -> Ints:
        grid = self._grid
        x, y = _in_plane(grid, self._crs, x, y)
        column, row = (
            np.searchsorted(edges[1:-1], values, "right")
            for values, edges in ((x, grid.x_edges), (y, grid.y_edges))
        )
        return self._zones[row, column]


class _Fit(NamedTuple):
    """Columns and rows, to within ``error``, as polynomials in u and v, which run from -1 to 1.

    ``coefficients[i][j]`` are those of ``u**i * v**j``.
    """

    middle: Floats
    reach: Floats
    geographic: bool
    coefficients: list[Singles]
    error: float

    def at(self, x: Floats, y: Floats) -> Singles:
        east, north = x - self.middle[0], y - self.middle[1]
        east = within_a_turn(east) if self.geographic else east
        u, v = (
            d.astype(np.float32) / float(r) for d, r in zip((east, north), self.reach, strict=True)
        )
        return _horner(u, [_horner(v, list(each)) for each in self.coefficients])


def _in_plane(grid: SquareGrid, crs: str, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    return (x, y) if crs == grid.crs else transformer(crs, grid.crs).transform(x, y)


def _horner(variable: Singles, coefficients: list[Singles]) -> Singles:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * variable
        total += coefficient
    return total


def _closest_fit(grid: SquareGrid, lattice: Lattice, extent: Floats) -> _Fit | None:
    """The fit of lowest degree that is close, if there is a useful one."""
    steps = [np.diff(edges) for edges in (grid.x_edges, grid.y_edges)]
    if not all(np.allclose(each, each[0], rtol=1e-7, atol=0) for each in steps):
        return None  # The squares at the edge of the globe are cut short.
    if not np.isfinite(extent).all():
        return None
    middle, reach = (extent[:2] + extent[2:]) / 2, (extent[2:] - extent[:2]) / 2
    u, v = (each.ravel() for each in np.meshgrid(_MESH, _MESH))
    x, y = middle[0] + u * reach[0], middle[1] + v * reach[1]
    plane = _in_plane(grid, lattice.crs, x, y)
    exact = (np.transpose(plane) - (grid.x_edges[0], grid.y_edges[0])) / [s.mean() for s in steps]
    if not np.isfinite(exact).all():
        return None
    for degree in range(1, _HIGHEST_DEGREE + 1):
        terms = [u**i * v**j for i in range(degree + 1) for j in range(degree + 1 - i)]
        solution = np.linalg.lstsq(np.transpose(terms), exact)[0].astype(np.float32)
        coefficients = np.split(solution[..., None], np.cumsum(np.arange(degree + 1, 1, -1)))
        fit = _Fit(middle, reach, lattice.geographic, coefficients, 0)
        # A projection is smooth, so the error between the mesh's points is about as at them.
        smooth = 2 * np.abs(fit.at(x, y).T - exact).max()
        rounding = 1e-6 * (np.abs(solution).sum() + 1)
        if smooth < max(_CLOSE, rounding):
            break
    return fit._replace(error=float(smooth + rounding)) if smooth + rounding < _USEFUL else None
