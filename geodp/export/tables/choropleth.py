"""What is drawn of a table: its zones, shaded by one measure."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely
from geopandas import GeoDataFrame, GeoSeries

from geodp.accounting.estimand import noun
from geodp.accounting.statement import plain_words
from geodp.domain.arrays import Floats
from geodp.domain.crs import LONLAT
from geodp.export.layers.writing import in_batches
from geodp.export.tables.classes import Classes
from geodp.geometry.regions import Polygons, folded, polygons_in
from geodp.release.queries.columns import with_columns
from geodp.release.zone_table import Figures, ZoneTable

_FEWEST = 0.5


class Choropleth:
    """The zones, with their figures over all slices and destinations.

    Parameters
    ----------
    measure
        ``"count"``, ``"sum"`` or ``"mean"``.
    """

    def __init__(self, table: ZoneTable, measure: str | None = None) -> None:
        self.table, self.measure = table, measure or "count"

    @cached_property
    def figures(self) -> Figures:
        return self.table.by_zone()

    @cached_property
    def shades(self) -> Floats:
        """The measure where it stands clear of the noise; elsewhere NaN."""
        figures, limits = self.figures, self.table.manifest.value_range
        clear = is_clear(figures)
        if self.measure == "sum":
            clear &= (figures["sum_low"] > 0) | (figures["sum_high"] < 0)
        if self.measure == "mean" and limits is not None:
            clear &= figures["mean_high"] - figures["mean_low"] < (limits[1] - limits[0]) / 2
        return np.where(clear, figures[self.measure], np.nan)

    @cached_property
    def classes(self) -> Classes:
        prefix = "" if self.measure == "count" else f"{self.measure}_"
        widths = (self.figures[f"{prefix}high"] - self.figures[f"{prefix}low"])[
            ~np.isnan(self.shades)
        ]
        return Classes.fit(self.shades, float(np.median(widths)) if len(widths) else 0)

    @property
    def title(self) -> str:
        """What the colours stand for."""
        manifest = self.table.manifest
        if self.measure == "count":
            return noun(manifest)[0].upper() + noun(manifest)[1:]
        return f"{self.measure.capitalize()} of {manifest.value}"

    @property
    def unsure(self) -> str:
        """The label of what is covered and has no shade."""
        return "too few to tell" if self.measure == "mean" else "cannot be told from 0"

    @property
    def note(self) -> str:
        """What a reader must know of the drawing, besides the release's statement."""
        return ""

    @property
    def description(self) -> str:
        return f"{self.note} {plain_words(self.table.manifest)}".strip()

    @property
    def symbol(self) -> str:
        """How a GIS draws the rows of :meth:`layer`."""
        shapes = self.table.zones.layer.geometry.to_numpy()
        return {0: "marker", 2: "fill"}.get(shapely.get_dimensions(shapes).max(), "line")

    def layers(self, ending: str) -> Iterator[GeoDataFrame]:
        """:meth:`layer` in batches, for a format."""
        return in_batches(self.layer(), ending)

    def layer(self) -> GeoDataFrame:
        """The zones as they were given, with their figures and ``shade``."""
        return with_columns(self.table.zones.layer, self.figures | {"shade": self.shades})

    def lonlat(self) -> Polygons:
        """What stands for each row of :meth:`layer` on a web map."""
        return lonlat_shapes(self.table)


def is_clear(figures: Figures) -> np.ndarray:
    """Which counts can be told from zero."""
    return (figures["low"] > 0) & (figures["count"] >= _FEWEST)


def drawn_shapes(table: ZoneTable) -> Polygons:
    """In the release's CRS: each zone's counted area or, if it has none, its outline as given."""
    zones, shapes = table.zones, table.zones.shapes.copy()
    if (outside := ~zones.covered & (zones.layer.geom_type.str[-7:] == "Polygon").to_numpy()).any():
        shapes[outside] = polygons_in(table.lattice.crs, zones.layer.geometry[outside])
    return shapes


def lonlat_shapes(table: ZoneTable) -> Polygons:
    """:func:`drawn_shapes` in longitude and latitude, cut at the antimeridian."""
    return folded(polygons_in(LONLAT, GeoSeries(drawn_shapes(table), crs=table.lattice.crs)), 0)
