"""The content of a release that is a map."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace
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
from geodp.release.queries.answering import Answerer
from geodp.release.queries.raster import raster
from geodp.release.stored_measurements import of_slices
from geodp.release.tree import Tree

if TYPE_CHECKING:
    import geopandas

    from geodp.geometry.mask import Mask


class DensityMap:
    """A density over the lattice for each slice. Answers are for the sum of the slices.

    Every answer is an integral of one density, so boxes, polygons and rasters agree. Users hold
    it inside a :class:`geodp.Release`, which documents the methods that the two share.
    """

    def __init__(
        self,
        manifest: Manifest,
        trees: Sequence[Tree],
        measurements: Sequence[Measurements] = (),
        mask: "Mask | None" = None,
    ) -> None:
        self.manifest, self.trees, self.measurements = manifest, tuple(trees), measurements
        self.mask = mask
        self._answerer = Answerer(manifest.lattice, self.trees)
        self._coverage = Coverage(manifest, self.trees, mask)

    @property
    def lattice(self) -> Lattice:
        return self.manifest.lattice

    @property
    def total(self) -> float:
        """The estimated number of points within the bounds."""
        return sum(tree.total for tree in self.trees)

    @property
    def slices(self) -> tuple[str, ...]:
        """The labels of the slices; empty if the release is one map."""
        return self.manifest.slices

    def select(self, wanted: Collection[str]) -> "DensityMap":
        """The map of the slices with exactly these labels."""
        chosen = [position for position, label in enumerate(self.slices) if label in wanted]
        return DensityMap(
            replace(self.manifest, slices=tuple(self.slices[i] for i in chosen)),
            [self.trees[i] for i in chosen],
            of_slices(self.measurements, chosen),
            self.mask,
        )

    def with_mask(self, mask: "Mask | None") -> "DensityMap":
        """The same map, with a record of the region and exclusions that shaped it."""
        return DensityMap(self.manifest, self.trees, self.measurements, mask)

    def count(self, regions: Any) -> Any:
        """A float for one region, else an array."""
        return self._answerer.counts(regions)

    def estimate(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any]:
        """Counts, and the low and high ends of their intervals."""
        moments = self._answerer.moments(regions)
        counts, variances = moments.reshape(2, -1)
        low, high = intervals.interval(counts, variances, level, self.manifest)
        if moments.ndim == 1:
            return float(counts[0]), float(low[0]), float(high[0])
        return counts, low, high

    def answer(self, regions: Any, level: float = 0.95) -> Answer:
        """The estimate, with what a reader must know beside it."""
        if isinstance(regions, str | os.PathLike | dict):
            from geodp.geometry.layers import read_layer

            regions = read_layer(regions)
        return Answer.of(self.estimate(regions, level), self._coverage.shares(regions))

    def figures(self, regions: Any, level: float = 0.95) -> dict[str, Any]:
        """Every column that a query adds to its regions."""
        return {k: np.atleast_1d(v) for k, v in self.answer(regions, level)._asdict().items()}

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
        file.write(path, self.manifest, self.trees, self.measurements, self.mask, overwrite)

    def __reduce__(self) -> tuple[Any, ...]:
        return DensityMap, (self.manifest, self.trees, self.measurements, self.mask)
