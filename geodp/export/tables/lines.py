"""What is drawn of a table of flows: a line from each origin to each destination."""

from functools import cached_property

import numpy as np
import shapely
from geopandas import GeoDataFrame

from geodp.domain.arrays import Floats, Ints
from geodp.domain.crs import LONLAT, is_geographic, transformer
from geodp.export.options import Options
from geodp.export.tables.choropleth import Choropleth, is_clear
from geodp.geometry.regions import Polygons
from geodp.release.zone_table import Figures, ZoneTable


class FlowLines(Choropleth):
    """The flows between two zones that can be told from zero, the largest last.

    Parameters
    ----------
    most
        Keep only this many of the largest.
    """

    def __init__(self, table: ZoneTable, measure: str | None, most: int | None = None) -> None:
        super().__init__(table, measure)
        self._all = table.summed((0,))
        placed = ~shapely.is_empty(table.zones.shapes)
        drawn = is_clear(self._all) & placed & placed[:, None]
        np.fill_diagonal(drawn, False)
        pairs = np.argwhere(drawn)[np.argsort(self._all["count"][drawn], kind="stable")]
        self._is_cut = most is not None and len(pairs) > most
        self.pairs: Ints = pairs[-(most or 0) :]

    @cached_property
    def figures(self) -> Figures:
        return {name: figure[*self.pairs.T] for name, figure in self._all.items()}

    @property
    def note(self) -> str:
        which = f"{len(self.pairs):,} largest flows" if self._is_cut else "flows"
        return (
            f"Lines are the {which} from one zone to another that can be told from zero. The "
            "others, and trips within one zone, are in the table."
        )

    def ends(self, crs: str) -> Floats:
        """(lines, 2, 2): a point in the origin and one in the destination."""
        shapes = self.table.zones.shapes
        used, positions = np.unique(self.pairs, return_inverse=True)
        centres = shapely.centroid(shapes[used])
        astray = ~shapely.contains(shapes[used], centres)
        centres[astray] = shapely.point_on_surface(shapes[used][astray])
        x, y = shapely.get_coordinates(centres).T
        points = np.column_stack(transformer(self.table.lattice.crs, crs).transform(x, y))
        return points[positions.reshape(-1, 2)]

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


def drawing_of(table: ZoneTable, options: Options, most_lines: int | None = None) -> Choropleth:
    """Zones or lines, as asked. Distinct people in flows have no figure for a zone: only lines."""
    manifest = table.manifest
    if options.lines or (manifest.flows and manifest.count == "people"):
        return FlowLines(table, options.measure, most_lines)
    return Choropleth(table, options.measure)
