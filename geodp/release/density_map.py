"""The content of a release that is a map."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import Measurements
from geodp.release import file, intervals
from geodp.release.answer import Answer
from geodp.release.coverage import Coverage
from geodp.release.overlay import overlay
from geodp.release.profiles import Profiles
from geodp.release.queries.answering import Answerer
from geodp.release.queries.raster import raster
from geodp.release.rounding import Rounding
from geodp.release.slice_sums import summable
from geodp.release.stored_measurements import of_slices
from geodp.release.table_estimate import ValueCells, values_of_slices
from geodp.release.tree import Tree

if TYPE_CHECKING:
    import geopandas

    from geodp.geometry.mask import Mask
    from geodp.release.map_values import ValueAnswerer


@dataclass(frozen=True, eq=False, repr=False)
class DensityMap:
    """A density over the lattice for each slice. Answers are for the sum of the slices.

    Every answer is an integral of one density, so boxes, polygons and rasters agree. Users hold
    it inside a :class:`geodp.Release`, which documents the methods that the two share.

    Attributes
    ----------
    estimates
        A tree for each slice. With ``profiles``, one tree of all the slices that were built.
    values
        If a value is summed: its tables, whose slices follow one another.
    known_rounding
        Of a pruned map, whose own trees no longer show it.
    """

    manifest: Manifest
    estimates: Sequence[Tree]
    measurements: Sequence[Measurements] = ()
    mask: "Mask | None" = None
    profiles: Profiles | None = None
    values: Sequence[ValueCells] = ()
    known_rounding: Rounding | None = None

    @cached_property
    def trees(self) -> tuple[Tree, ...]:
        """Trees whose counts, and whose variances, add up to those of the sum of the slices."""
        if self.profiles:
            return (self.profiles.tree_of(self.estimates[0]),)
        return summable(self.estimates, self.manifest.mechanism)

    def slice_trees(self) -> Iterator[Tree]:
        """The tree of each slice by itself, or the one tree of a release with no slices."""
        if (profiles := self.profiles) is None:
            return iter(self.estimates)
        return (profiles.select([i]).tree_of(self.estimates[0]) for i in range(len(self.slices)))

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.lattice, self.trees, self.estimates, self.known_rounding)

    @property
    def rounding(self) -> Rounding:
        """The grid that the points' coordinates were, or may have been, rounded to."""
        return self._answerer.rounding

    @cached_property
    def _coverage(self) -> Coverage:
        return Coverage(self.manifest, self.estimates, self.mask)

    @property
    def covered_area(self) -> Any:
        """Where there are counts, as a shapely geometry in the release's CRS."""
        return self._coverage.area

    @property
    def lattice(self) -> Lattice:
        return self.manifest.lattice

    @property
    def total(self) -> float:
        """The estimated number of points within the bounds."""
        return sum(tree.total for tree in self.trees)

    @property
    def size(self) -> int:
        """The number of cells."""
        return sum(len(tree.leaves) for tree in self.trees)

    @property
    def slices(self) -> tuple[str, ...]:
        """The labels of the slices; empty if the release is one map."""
        return self.manifest.slices

    def select(self, wanted: Collection[str]) -> "DensityMap":
        """The map of the slices with exactly these labels."""
        chosen = [position for position, label in enumerate(self.slices) if label in wanted]
        if len(chosen) == len(self.slices):
            return self
        manifest = self.manifest.of_slices([self.slices[i] for i in chosen])
        selected = replace(self, manifest=manifest, values=values_of_slices(self.values, chosen))
        if self.profiles:  # Its measurements are of all the slices together.
            profiles = self.profiles.select(chosen)
            return replace(selected, measurements=(), profiles=profiles)
        trees, measured = [self.estimates[i] for i in chosen], of_slices(self.measurements, chosen)
        return replace(selected, estimates=trees, measurements=measured)

    def scaled(self, factor: float) -> "DensityMap":
        """The same map with every count multiplied by ``factor``."""
        trees = [tree.scaled(factor) for tree in self.estimates]
        profiles = self.profiles and self.profiles.scaled(factor)
        return replace(self, estimates=trees, profiles=profiles)

    def count(self, regions: Any) -> Any:
        """A float for one region, else an array."""
        return self._answerer.counts(regions)

    def estimate(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any]:
        """Counts, and the low and high ends of their intervals."""
        return self.judged(regions, level)[:3]

    def judged(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any, Any]:
        """The estimate, and whether each region is too fine to tell."""
        moments = self._answerer.moments(regions)
        counts, variances, reaches, spills = moments.reshape(4, -1)
        low, high = intervals.interval(counts, variances, level, self.manifest, reaches, spills)
        too_fine = intervals.too_fine(counts, variances, reaches)
        if moments.ndim == 1:
            return float(counts[0]), float(low[0]), float(high[0]), bool(too_fine[0])
        return counts, low, high, too_fine

    def answer(self, regions: Any, level: float = 0.95) -> Answer:
        """The estimate, with what a reader must know beside it."""
        if isinstance(regions, str | os.PathLike | dict):
            from geodp.geometry.layers import read_layer

            regions = read_layer(regions)
        count, low, high, too_fine = self.judged(regions, level)
        return Answer.of((count, low, high), self._coverage.shares(regions), too_fine)

    def figures(self, regions: Any, level: float = 0.95) -> dict[str, Any]:
        """Every column that a query adds to its regions."""
        figures = {k: np.atleast_1d(v) for k, v in self.answer(regions, level)._asdict().items()}
        if not self.values:
            return figures
        counts = figures["count"], figures["low"], figures["high"]
        return figures | self._value_answerer.figures(regions, counts, level)

    @cached_property
    def _value_answerer(self) -> "ValueAnswerer":
        from geodp.release.map_values import ValueAnswerer

        return ValueAnswerer(self.values, self.manifest, self.count)

    def raster(self, x_edges: Any, y_edges: Any) -> Floats:
        """The counts between ascending edges in the release's CRS. Row 0 is in the south."""
        return raster(self.lattice, self.trees, x_edges, y_edges)

    @cached_property
    def tree(self) -> Tree:
        """The one tree of this release, or the sum of its slices' trees."""
        return overlay(self.trees)

    @cached_property
    def cells(self) -> tuple[Rects, Floats]:
        """Rectangles of constant density that tile the lattice, and their counts."""
        return self.tree.rects[self.tree.leaves], self.tree.counts[self.tree.leaves]

    def to_geodataframe(self) -> "geopandas.GeoDataFrame":
        """The cells as polygons, with their ``count`` and their ``density`` per km².

        Past the antimeridian, longitudes run on above 180.
        """
        import geopandas
        import shapely

        from geodp.geometry.areas import rect_km2

        rects, counts = self.cells
        boxes = self.lattice.to_map(rects)
        columns = {"count": counts, "density": counts / rect_km2(self.lattice, rects)}
        return geopandas.GeoDataFrame(columns, geometry=shapely.box(*boxes.T), crs=self.lattice.crs)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the release to a file, whole or not at all."""
        file.write(path, *self._fields, overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        return DensityMap, self._fields

    @property
    def _fields(self) -> file.Contents:
        return (
            self.manifest,
            self.estimates,
            self.measurements,
            self.mask,
            self.profiles,
            self.values,
        )
