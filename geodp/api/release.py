"""The public class of every release."""

import logging
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, overload

from numpy.typing import ArrayLike, NDArray

from geodp.api.figures import figures, layer_of, with_figures
from geodp.api.keywords import takes_options
from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.selection import select_labels
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import Manifest
from geodp.release import file
from geodp.release.answer import Answer
from geodp.release.change import Change
from geodp.release.comparability import caveats
from geodp.release.container import Container
from geodp.release.density_map import DensityMap
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.columns import box_layer

if TYPE_CHECKING:
    import geopandas
    import pandas
    from matplotlib.axes import Axes

    from geodp.release.zone_table import ZoneTable


class Geometry(Protocol):
    """A shapely geometry."""

    @property
    def geom_type(self) -> str: ...


OneRegion: TypeAlias = Sequence[float] | Geometry
"""One box or one polygon."""
ManyRegions: TypeAlias = Sequence[Sequence[float]] | Sequence[Geometry] | str | os.PathLike[str]
"""Many boxes or polygons, or a file of them."""
Labels: TypeAlias = str | int | Iterable[str | int]


class Release:
    """Private counts: ask anything, as often as you like, at no further cost in privacy.

    Make one with :func:`geodp.privatize` or :func:`geodp.open`. A release with several slices
    answers with their sum; see :meth:`select`.

    Examples
    --------
    >>> import geodp
    >>> trips = geodp.sample.city_trips(50_000)
    >>> release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    >>> round(release.count(geodp.sample.BOUNDS), -4)
    50000.0
    """

    def __init__(self, content: "DensityMap | ZoneTable") -> None:
        self.content = content
        """What the release holds, which does the work. It is not public API."""

    @property
    def manifest(self) -> Manifest:
        """The guarantee, and the other public facts about the build."""
        return self.content.manifest

    @property
    def lattice(self) -> Lattice:
        """The bounds, the CRS and the finest cells."""
        return self.manifest.lattice

    @property
    def total(self) -> float:
        """The estimated number of points within the bounds."""
        return self.content.total

    @property
    def slices(self) -> tuple[str, ...]:
        """The labels of the slices; empty if the release is one map."""
        return self.manifest.slices

    def select(self, labels: Labels) -> "Release":
        """The release of just some slices.

        Parameters
        ----------
        labels
            A label, a list of them, or text with commas between them. In place of labels: values
            or runs of one factor, such as ``"Mon"``, ``7`` or ``"07-09"``, and spans of dates,
            such as ``"2024-03-01..2024-03-07"``. Different factors narrow each other.
        """
        return Release(self.content.select(select_labels(self.manifest, labels)))

    @overload
    def count(self, regions: ManyRegions) -> Floats: ...
    @overload
    def count(self, regions: OneRegion) -> float: ...
    @overload
    def count(self, regions: NDArray[Any]) -> Floats: ...
    @overload
    def count(self, regions: object) -> Any: ...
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
            A float for one box or one shapely polygon. On a map, only the part of a region that
            is covered counts; :meth:`answer` tells a place that is not from an empty one.
        """
        return self.content.count(regions)

    @overload
    def interval(self, regions: ManyRegions, level: float = 0.95) -> tuple[Floats, Floats]: ...
    @overload
    def interval(self, regions: OneRegion, level: float = 0.95) -> tuple[float, float]: ...
    @overload
    def interval(self, regions: NDArray[Any], level: float = 0.95) -> tuple[Floats, Floats]: ...
    @overload
    def interval(self, regions: object, level: float = 0.95) -> tuple[Any, Any]: ...
    def interval(self, regions: Any, level: float = 0.95) -> tuple[Any, Any]:
        """The ends of the range that holds the true count with probability ``level``.

        It allows for the noise, and for not knowing where points lie inside a cell.
        """
        return self.content.estimate(regions, level)[1:]

    @overload
    def estimate(
        self, regions: ManyRegions, level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]: ...
    @overload
    def estimate(self, regions: OneRegion, level: float = 0.95) -> tuple[float, float, float]: ...
    @overload
    def estimate(
        self, regions: NDArray[Any], level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]: ...
    @overload
    def estimate(self, regions: object, level: float = 0.95) -> tuple[Any, Any, Any]: ...
    def estimate(self, regions: Any, level: float = 0.95) -> tuple[Any, Any, Any]:
        """:meth:`count` and :meth:`interval` in one pass: count, low, high."""
        return self.content.estimate(regions, level)

    def answer(self, regions: Any, level: float = 0.95) -> Answer:
        """:meth:`estimate` with what a reader must know beside it, as a named tuple.

        ``covered`` is the share of the region's area that the release covers. Where that is 0,
        ``count``, ``low`` and ``high`` are NaN. ``too_fine`` marks a region that is finer than the
        release can resolve: show its interval, not its count.
        """
        return self.content.answer(regions, level)

    def circles(self, x: ArrayLike, y: ArrayLike, metres: ArrayLike) -> Any:
        """Polygons to ask about: circles on the ground, round centres in the release's CRS."""
        from geodp.geometry.regions import circles

        return circles(self.lattice.crs, x, y, metres)

    def query(
        self,
        layer: Any = None,
        level: float = 0.95,
        *,
        by_slice: bool = False,
        since: "Release | str | os.PathLike[str] | None" = None,
    ) -> "geopandas.GeoDataFrame":
        """A layer of some polygons or boxes, with a column for each field of :meth:`answer`.

        With a value, it also gains those of the ``sum`` and the ``mean``, as in :meth:`table`. A
        column that already has one of those names is kept as ``count_1`` and so on.

        Parameters
        ----------
        layer
            As for :meth:`count`; or cells over the bounds, as in ``"grid:500"`` or ``"h3:8"``. A
            table's own zones if left out.
        by_slice
            Give a row for each region and slice, in place of the sum of the slices.
        since
            An earlier release or selection. The columns are then those of :meth:`change`.
        """
        if layer is None or is_geometry(layer):
            frame = layer_of(self.content, layer)
            layer = None if layer is None else frame
        else:
            frame = box_layer(layer, self.lattice.crs)
        before = None if since is None else self._earlier(since)
        return with_figures(frame, figures(self.content, layer, level, before, by_slice))

    def change(
        self, before: "Release | str | os.PathLike[str]", regions: Any = None, level: float = 0.95
    ) -> Change:
        """``difference, low, high``: this release's count less an earlier one's, and its interval.

        The result also has the attributes ``before``, ``after``, ``percent``, ``percent_low``,
        ``percent_high``, ``covered`` and ``trend``, which is ``"within noise"`` where the interval
        holds 0. If the two last for different times, ``rate``, ``rate_low``, ``rate_high`` and
        ``rate_trend`` give the percentage change per day.

        Parameters
        ----------
        before
            Another release or its file, or another selection of the same release.
        regions
            As for :meth:`query`. Where the two cover different parts of one, it gets NaN.
        """
        from geodp.release.queries.shapes import is_one_region

        if isinstance(regions, str | os.PathLike):
            regions = layer_of(self.content, regions)
        found = figures(self.content, regions, level, self._earlier(before), by_slice=False)
        if regions is not None and is_one_region(regions):
            found = {name: column.tolist()[0] for name, column in found.items()}
        return Change(found)

    def _earlier(self, before: object) -> "DensityMap | ZoneTable":
        """The content to compare with, after a warning of whatever could mislead."""
        if isinstance(before, str | os.PathLike):
            before = open_release(before)
        if not isinstance(before, Release):
            raise GeodpError(f"Compare with a release or its file, not a {type(before).__name__}.")
        for caveat in caveats(self.manifest, before.manifest):
            logging.getLogger("geodp").warning("Note: %s", caveat)
        return before.content

    def table(self, level: float = 0.95) -> "pandas.DataFrame":
        """For a release on zones: one row for every entry, zero or not.

        The keys are ``zone`` (or ``origin`` and ``destination``) and, if there are slices,
        ``slice``. The figures are ``count``, ``low`` and ``high``; with a value also ``sum``,
        ``sum_low``, ``sum_high``, ``mean``, ``mean_low`` and ``mean_high``. They are NaN for a zone
        that lies outside the area that was counted.
        """
        if isinstance(self.content, DensityMap):
            raise GeodpError(
                "This release is a map, which has no table of its own. Ask about your zones with "
                "`query`, or build with --zones, which is far more accurate for them."
            )
        return self.content.table(level)

    def raster(self, x_edges: ArrayLike, y_edges: ArrayLike) -> Floats:
        """The counts between ascending edges in the release's CRS. Row 0 is in the south."""
        return self.content.raster(x_edges, y_edges)

    def to_geodataframe(self) -> "geopandas.GeoDataFrame":
        """The cells as polygons, with their ``count`` and their ``density`` per km².

        Past the antimeridian, longitudes run on above 180.
        """
        return self.content.to_geodataframe()

    @takes_options
    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the release to a file, whole or not at all."""
        self.content.save(path, overwrite)

    @takes_options
    def export(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        grid: float | None = None,
        h3: int | None = None,
        points: bool = False,
        measure: Literal["count", "sum", "mean"] | None = None,
        lines: bool = False,
        slices: Labels | None = None,
        max_zoom: int | None = None,
        raster: bool = False,
        bbox: str | Sequence[float] | None = None,
        title: str | None = None,
        noun: str | None = None,
        description: str | None = None,
        source: str | None = None,
        period: str | None = None,
        basemap: str | None = None,
        attribution: str | None = None,
        outlines: Any = None,
    ) -> None:
        """Write tiles, a raster, a layer, a picture or a web map, whole or not at all.

        Parameters
        ----------
        path
            Its ending chooses the format, such as .pmtiles, .tif, .gpkg, .csv or .png. With no
            ending, it is a folder that any static host serves as a web map.
        overwrite
            Replace the output if it exists.
        grid, h3, points
            In place of the release's own cells: squares of this many metres, H3 hexagons of this
            resolution, or synthetic points.
        measure, lines
            For a table on zones: the figure that gives the colours, and whether flows become lines.
        slices
            Add up only these slices; see :meth:`select`.
        max_zoom, raster
            Tiles: the deepest zoom, and whether to write coloured PNG.
        bbox
            Figure: the part to show, as west, south, east, north.
        title
            Figure and web map: a heading, in place of the release's own.
        noun, description, source, period
            Web map: words in place of the release's own; see :func:`geodp.privatize`.
        basemap, attribution
            Web map: a street map, by its name in xyzservices or the address of its XYZ tiles, or
            ``"none"``; and the credit for those tiles.
        outlines
            Web map: public polygons or lines to draw and name, or a file of them.
        """
        options = {k: v for k, v in locals().items() if k not in ("self", "path", "overwrite")}
        from geodp.export import export
        from geodp.export.options import plan

        writer, checked = plan(path, options)
        chosen = self if checked.slices is None else self.select(checked.slices)
        export(chosen.content, path, writer, checked, overwrite)

    @takes_options
    def plot(
        self,
        ax: "Axes | None" = None,
        bbox: str | Sequence[float] | None = None,
        title: str | None = None,
        *,
        measure: Literal["count", "sum", "mean"] | None = None,
        lines: bool = False,
    ) -> "Axes":
        """Draw the density or the zones, with a legend. What cannot be told from empty is blank.

        Parameters
        ----------
        ax
            Where to draw; by default, a new pyplot figure. Its coordinates are the release's, so
            layers in that CRS can be drawn on top.
        bbox
            The part to show, as west, south, east, north.
        title
            A heading.
        measure, lines
            For a table on zones: the figure that gives the colours, and whether flows become lines.
        """
        from geodp.export.drawing.figure import plot
        from geodp.export.options import Options, check_drawing

        options = Options(bbox=bbox, title=title, measure=measure, lines=lines)
        check_drawing(self.manifest, options)
        return plot(self.content, ax, options)

    def _repr_html_(self) -> str:
        from geodp.export.drawing.notebook import summary_html

        return summary_html(self.content)

    def __repr__(self) -> str:
        manifest = self.manifest
        what = f"{manifest.zones:,} zones" if manifest.zones else f"about {self.total:,.0f} points"
        return f"<Release of {what}, {manifest.budget} for {manifest.unit}>"


@takes_options
def open_release(path: str | os.PathLike[str]) -> Release:
    """Open a release file."""
    stored = Container(path)
    if not (manifest := file.read_manifest(stored)).zones:
        return Release(DensityMap(*file.read(stored)))
    from geodp.release.stored_tables import read_table
    from geodp.release.zone_table import ZoneTable

    return Release(ZoneTable(manifest, *read_table(stored, manifest)))
