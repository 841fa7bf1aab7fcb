"""A query put to a release: its answers, and what is said beside them."""

from typing import TYPE_CHECKING, Any

from geodp.accounting.estimand import counted_fields, counted_words
from geodp.api.figures import figures, layer_of, with_figures
from geodp.api.query import Query
from geodp.api.release import Release, open_release
from geodp.domain.axes.selection import describe
from geodp.domain.errors import GeodpError
from geodp.location import Location
from geodp.release.answer import of_one
from geodp.release.comparability import comparison_facts, comparison_notes
from geodp.release.queries.columns import box_layer, read_boxes

if TYPE_CHECKING:
    import geopandas


class Question:
    """The command line and jobs answer a query through this.

    Attributes
    ----------
    selection, before
        The slices that are asked about, and those that they are compared with, if any.
    columns
        The names of the figures, once they have been asked for.
    """

    def __init__(self, query: Query, release: Release) -> None:
        self.query, self.selection = query, _selected(release, query.slices)
        self.before: Release | None = None
        self.columns: tuple[str, ...] = ()
        if query.since is not None or query.since_slices is not None:
            earlier = release if query.since is None else open_release(query.since)
            wanted = query.slices if query.since_slices is None else query.since_slices
            try:
                self.before = _selected(earlier, wanted)
            except GeodpError as error:
                raise GeodpError(f"{error} --since-slices chooses the earlier slices.") from None

    @property
    def facts(self) -> dict[str, Any]:
        """What JSON and metadata say beside the figures."""
        manifest = self.selection.manifest
        if self.before:
            return comparison_facts(manifest, self.before.manifest)
        return ({"slices": describe(manifest)} if manifest.slices else {}) | counted_fields(
            manifest
        )

    @property
    def notes(self) -> list[str]:
        """What a reader must know, in sentences."""
        if self.before:
            return comparison_notes(self.selection.manifest, self.before.manifest)
        return list(filter(None, [counted_words(self.selection.manifest)]))

    @property
    def metadata(self) -> dict[str, str]:
        """What a file of the answers says about them."""
        from geodp.export.metadata import file_metadata

        about = file_metadata(self.selection.manifest)
        if self.before is None:
            return about
        earlier = file_metadata(self.before.manifest)["description"]
        return about | {"since_description": earlier} | self.facts

    def estimate(self) -> dict[str, Any]:
        """The figures of the box or the circle, with None for what is not covered."""
        return of_one(self._figures(self.query.bbox or self.selection.circles(*self.query.circle)))

    def answers(self) -> "geopandas.GeoDataFrame":
        """The regions as a layer, with a column for each figure."""
        import geopandas

        query, crs = self.query, self.selection.lattice.crs
        regions: Any
        if query.circle is not None:
            regions = [self.selection.circles(*query.circle)]
            layer = geopandas.GeoDataFrame(geometry=regions, crs=crs)
        elif query.bbox or query.boxes:
            table, regions = read_boxes(query.boxes) if query.boxes else (None, query.bbox)
            layer = box_layer(regions, crs, table)
        else:
            layer = layer_of(self.selection.content, query.regions, query.layer)
            regions = None if query.regions is None else layer
        return with_figures(layer, self._figures(regions))

    def write(self, answers: "geopandas.GeoDataFrame", output: Location, overwrite: bool) -> None:
        """Write the answers as a layer. A GeoPackage of changes is coloured by their trend."""
        from geodp.export.layers.trend import trend_style
        from geodp.export.layers.writing import write_layer

        trend = "rate_trend" if "rate_trend" in self.columns else "trend"
        style = trend_style(trend) if self.before else None
        write_layer(answers, output, overwrite, self.metadata, style)

    def _figures(self, regions: Any) -> dict[str, Any]:
        query, before = self.query, self.before.content if self.before else None
        found = figures(self.selection.content, regions, query.level, before, query.by_slice)
        self.columns = tuple(found)
        return found


def _selected(release: Release, slices: Any) -> Release:
    return release if slices is None else release.select(slices)
