"""The densities that pictures and tiles show of a release, and their colour scale."""

from functools import cached_property

import numpy as np

from geodp.domain.arrays import Floats
from geodp.export.drawing.scale import Scale
from geodp.export.drawing.shading import faded, shaded
from geodp.geometry.areas import rect_km2
from geodp.release.density_map import DensityMap

_GLANCE_PIXELS = 256
_DENSEST = 1e6
"""A point per m². Cells round single addresses would stretch the legend to no purpose."""


class Surface:
    """The sum of a release's slices, with its shades and its legend, each made on first use."""

    def __init__(self, release: DensityMap) -> None:
        self.release, self.lattice = release, release.lattice

    @cached_property
    def shades(self) -> DensityMap:
        """A release on the same cells that holds the counts to draw."""
        manifest = self.release.manifest
        draw = faded if manifest.mechanism == "auto" else shaded
        trees = [draw(tree) for tree in self.release.estimates]
        return DensityMap(manifest, trees, profiles=self.release.profiles)

    @cached_property
    def drawn(self) -> tuple[Floats, Floats]:
        """The shaded count and the km² of each cell that is drawn."""
        rects, counts = self.shades.cells
        return counts[counts > 0], rect_km2(self.lattice, rects[counts > 0])

    @cached_property
    def scale(self) -> Scale:
        """A legend that serves both the whole map at a glance and its cells close up."""
        counts, areas = self.drawn
        edges = np.linspace(0, self.lattice.side, _GLANCE_PIXELS + 1)
        glance = self.densities(edges, edges)
        weights = np.r_[counts, (glance * self._pixel_km2(edges, edges)).ravel()]
        return Scale.fit(np.r_[np.minimum(counts / areas, _DENSEST), glance.ravel()], weights)

    @cached_property
    def slice_totals(self) -> list[float]:
        """About how many points each slice holds, or the one total of a release with no slices."""
        totals = [tree.total for tree in self.release.estimates]
        if profiles := self.release.profiles:
            return (profiles.shares[0] * totals[0]).tolist()
        return totals

    def scale_for(self, chosen: int) -> Scale:
        """A legend for any ``chosen`` slices, so that one hour can be compared with another."""
        totals = np.sort(np.maximum(self.slice_totals, 1))
        if chosen >= len(totals):
            return self.scale
        shares = np.array([chosen / len(totals), totals[-chosen:].sum() / totals.sum()])
        return Scale.fit(shares * np.take(self.scale.breaks, [0, -1]), np.ones(2))

    def densities(self, x_edges: Floats, y_edges: Floats) -> Floats:
        """The mean shade per km² on a grid in lattice coordinates, row 0 in the south.

        A pixel that straddles the bounds takes the mean of its part inside.
        """
        x, y = (np.clip(edges, 0, self.lattice.side) for edges in (x_edges, y_edges))
        columns, rows = np.flatnonzero(np.diff(x) > 0), np.flatnonzero(np.diff(y) > 0)
        densities = np.zeros((len(y) - 1, len(x) - 1))
        if len(columns) and len(rows):
            x, y = x[columns[0] : columns[-1] + 2], y[rows[0] : rows[-1] + 2]
            (west, south, _, _), (x_scale, y_scale) = self.lattice.bounds, self.lattice.scale
            counts = self.shades.raster(west + x / x_scale, south + y / y_scale)
            inside = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            densities[inside] = counts / self._pixel_km2(x, y)
        return densities

    def _pixel_km2(self, x: Floats, y: Floats) -> Floats:
        if self.lattice.geographic:
            strips = np.c_[np.zeros(len(y) - 1), y[:-1], np.ones(len(y) - 1), y[1:]]
            return np.outer(rect_km2(self.lattice, strips), np.diff(x))
        sides = np.broadcast_arrays(x[:-1], y[:-1, None], x[1:], y[1:, None])
        return rect_km2(self.lattice, np.reshape(sides, (4, -1)).T).reshape(len(y) - 1, -1)
