"""The published result."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Floats, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import Manifest
from geodp.release import file, intervals
from geodp.release.overlay import overlay
from geodp.release.queries.answering import Answerer
from geodp.release.queries.columns import with_answers
from geodp.release.queries.raster import raster
from geodp.release.tree import Tree

if TYPE_CHECKING:
    import geopandas


class Release:
    """A private map: ask it anything, as often as you like, at no further cost in privacy.

    Every answer is an integral of one density, so boxes, polygons and rasters agree. A release
    with several slices answers with their sum; see :meth:`select`.

    Examples
    --------
    >>> import geodp
    >>> trips = geodp.sample.city_trips(50_000)
    >>> release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    >>> round(release.count(geodp.sample.BOUNDS), -4)
    50000.0
    """

    def __init__(self, manifest: Manifest, trees: Sequence[Tree]) -> None:
        self.manifest, self.trees = manifest, tuple(trees)
        self._answerer = Answerer(manifest.lattice, self.trees)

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

    def select(self, labels: Any) -> "Release":
        """The release of just some slices.

        Parameters
        ----------
        labels
            A label, a list of them, or text with commas between them. The hour ``"07"`` may
            also be given as ``7``.
        """
        if not self.slices:
            raise GeodpError("This release has no slices. Leave out --slices, or build with it.")
        if isinstance(labels, str) and labels not in self.slices:
            labels = labels.split(",")
        if isinstance(labels, str) or not np.iterable(labels):
            labels = [labels]
        spellings = {label.removeprefix("0"): label for label in self.slices if label.isdigit()}
        spellings |= {label: label for label in self.slices}
        names = (str(label).strip() for label in labels)
        wanted = {checks.one_of("slice", spellings.get(name, name), self.slices) for name in names}
        if not wanted:
            raise GeodpError(f"Select at least one slice of: {', '.join(self.slices)}.")
        chosen = {s: tree for s, tree in zip(self.slices, self.trees, strict=True) if s in wanted}
        return Release(replace(self.manifest, slices=tuple(chosen)), list(chosen.values()))

    def count(self, regions: Any) -> Any:
        """The estimated number of points in a region, or in each of many.

        Parameters
        ----------
        regions
            In the release's CRS: a box ``(west, south, east, north)``, an array of shape (n, 4),
            or shapely polygons. In any CRS: a GeoSeries, a GeoDataFrame or a vector file.

        Returns
        -------
        float or array
            A float for one box or one shapely polygon.
        """
        return self._answerer.counts(regions)

    def interval(self, regions: Any, level: float = 0.95) -> tuple[Any, Any]:
        """The ends of the range that holds the true count with probability ``level``.

        It allows for the noise, and for not knowing where points lie inside a cell.
        """
        return self.estimate(regions, level)[1:]

    def estimate(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any]:
        """:meth:`count` and :meth:`interval` in one pass: count, low, high."""
        moments = self._answerer.moments(regions)
        counts, variances = moments.reshape(2, -1)
        low, high = intervals.interval(counts, variances, level, self.manifest)
        if moments.ndim == 1:
            return float(counts[0]), float(low[0]), float(high[0])
        return counts, low, high

    def circles(self, x: Any, y: Any, metres: Any) -> Any:
        """Polygons to ask about: circles on the ground, round centres in the release's CRS."""
        from geodp.geometry.regions import circles

        return circles(self.lattice.crs, x, y, metres)

    def query(self, layer: Any, level: float = 0.95) -> "geopandas.GeoDataFrame":
        """A copy of a polygon layer or file, with the columns ``count``, ``low`` and ``high``.

        A column that already has one of those names is kept as ``count_1`` and so on.
        """
        from geodp.geometry.regions import read_layer

        frame = read_layer(layer)
        return with_answers(frame, self.estimate(frame, level))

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
        file.write(path, self.manifest, self.trees, overwrite)

    def export(self, path: str | os.PathLike[str], **options: Any) -> Any:
        """Write tiles, a raster, a layer or a picture: :func:`geodp.export.export`."""
        from geodp.export import export

        return export(self, path, **options)

    def plot(self, *arguments: Any, **options: Any) -> Any:
        """Draw the map with matplotlib: :func:`geodp.export.drawing.figure.plot`."""
        from geodp.export.drawing.figure import plot

        return plot(self, *arguments, **options)

    def _repr_html_(self) -> str:
        from geodp.export.drawing.notebook import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        manifest = self.manifest
        return f"<Release of about {self.total:,.0f} points, {manifest.budget} for {manifest.unit}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Release, (self.manifest, self.trees)


def open_release(path: str | os.PathLike[str]) -> Release:
    """Open a release file."""
    return Release(*file.read(path))
