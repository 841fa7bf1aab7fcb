"""What is drawn of a table of flows: a line from each origin to each destination."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import shapely
from geopandas import GeoDataFrame

from geodp.domain.arrays import Floats, Ints
from geodp.domain.crs import LONLAT, is_geographic, transformer
from geodp.domain.errors import GeodpError
from geodp.export.layers.writing import BATCH_ROWS
from geodp.export.options import Options
from geodp.export.tables.choropleth import Choropleth, is_clear
from geodp.export.tables.classes import Classes
from geodp.export.tables.tidy import with_one_id_type
from geodp.geometry.regions import Polygons
from geodp.release.zone_table import Figures, ZoneTable

MAX_LINES = 5_000_000
_FOR_CLASSES = 100_000
"""More lines than this get the colours that suit an even sample of them."""


class FlowLines(Choropleth):
    """Some flows between two zones.

    Parameters
    ----------
    pairs
        (lines, 2): the positions of each origin and destination.
    centres
        A point in each zone, in the release's CRS.
    is_cut
        Whether smaller flows that can be told from zero are left out.
    """

    def __init__(
        self, table: ZoneTable, measure: str | None, pairs: Ints, centres: Floats, is_cut: bool
    ) -> None:
        super().__init__(table, measure)
        self.pairs, self._centres, self._is_cut = pairs, centres, is_cut

    @cached_property
    def figures(self) -> Figures:
        return self.table.summed((0,), at=tuple(self.pairs.T))

    @cached_property
    def classes(self) -> Classes:
        step = len(self.pairs) // _FOR_CLASSES + 1
        return super().classes if step == 1 else self._some(np.s_[::step]).classes

    @property
    def note(self) -> str:
        which = f"{len(self.pairs):,} largest flows" if self._is_cut else "flows"
        return (
            f"Lines are the {which} from one zone to another that can be told from zero. The "
            "others, and trips within one zone, are in the table."
        )

    @property
    def symbol(self) -> str:
        return "line"

    def ends(self, crs: str) -> Floats:
        """(lines, 2, 2): a point in the origin and one in the destination."""
        points = transformer(self.table.lattice.crs, crs).transform(*self._centres.T)
        return np.column_stack(points)[self.pairs]

    def layers(self, ending: str) -> Iterator[GeoDataFrame]:
        starts = range(0, len(self.pairs) or 1, BATCH_ROWS)
        frames = (self._some(np.s_[start : start + BATCH_ROWS]).layer() for start in starts)
        return with_one_id_type(frames, self.table, ending)

    def _some(self, lines: slice) -> "FlowLines":
        return FlowLines(self.table, self.measure, self.pairs[lines], self._centres, self._is_cut)

    def layer(self) -> GeoDataFrame:
        ids, crs = self.table.zones.ids.array, self.table.lattice.crs
        keys = {"origin": ids.take(self.pairs[:, 0]), "destination": ids.take(self.pairs[:, 1])}
        columns = keys | self.figures | {"shade": self.shades}
        return GeoDataFrame(columns, geometry=self._lines(crs), crs=crs)

    def lonlat(self) -> Polygons:
        return self._lines(LONLAT)

    def _lines(self, crs: str) -> Polygons:
        """In degrees, a line goes the short way round, in two parts if it crosses 180°."""
        ends = self.ends(crs)
        lines = np.asarray(shapely.linestrings(ends), object)
        crossing = is_geographic(crs) & (np.ptp(ends[:, :, 0], axis=1) > 180)
        for line in np.flatnonzero(crossing):
            (x0, y0), (x1, y1) = ends[line]
            edge = np.copysign(180, x0)
            y = y0 + (y1 - y0) * (edge - x0) / (x1 + 2 * edge - x0)
            lines[line] = shapely.MultiLineString([[(x0, y0), (edge, y)], [(-edge, y), (x1, y1)]])
        return lines


def _clear_flows(table: ZoneTable, most: int | None) -> tuple[Ints, bool]:
    """The flows that can be told from zero, the largest last, and whether there are over ``most``.

    Only that many of the largest are kept.
    """
    placed, runs = ~shapely.is_empty(table.zones.shapes), table.runs(4 * BATCH_ROWS)
    # The memory of many small pieces would not go back to the system.
    room, found, end = MAX_LINES if most is None else most * len(runs), 0, 0
    pairs, counts = np.empty((room, 2), np.int32), np.empty(room)
    for origins in runs:
        figures = table.summed((0,), at=(origins,))
        drawn = is_clear(figures) & placed & placed[origins, None]
        np.fill_diagonal(drawn[:, origins], False)
        found += drawn.sum()
        if most is None and found > MAX_LINES:
            raise GeodpError(
                f"That would draw over {MAX_LINES:,} lines, which is the limit. Write the table "
                "as .csv or .parquet without --lines, or its largest flows as .pmtiles."
            )
        kept = np.argsort(figures["count"][drawn], kind="stable")[-(most or 0) :]
        start, end = end, end + len(kept)
        pairs[start:end] = np.argwhere(drawn)[kept] + (origins.start, 0)
        counts[start:end] = figures["count"][drawn][kept]
    order = np.argsort(counts[:end], kind="stable")[-(most or 0) :]
    return pairs[order], found > len(order)


def _centres(shapes: Polygons) -> Floats:
    """A point in each shape; NaN for an empty one."""
    centres = shapely.centroid(shapes)
    astray = ~shapely.contains(shapes, centres)
    centres[astray] = shapely.point_on_surface(shapes[astray])
    return shapely.bounds(centres)[:, :2]


def drawing_of(table: ZoneTable, options: Options, most_lines: int | None = None) -> Choropleth:
    """Zones or lines, as asked. Distinct people in flows have no figure for a zone: only lines."""
    manifest = table.manifest
    if options.lines or (manifest.flows and manifest.count == "people"):
        pairs, is_cut = _clear_flows(table, most_lines)
        return FlowLines(table, options.measure, pairs, _centres(table.zones.shapes), is_cut)
    return Choropleth(table, options.measure)
