"""The columns that a query adds to its regions: counts or changes, in all or by slice."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.api.query import SAY_WHERE
from geodp.domain.errors import GeodpError
from geodp.domain.job.tables import Zoning
from geodp.release.answer import Answer
from geodp.release.by_slice import figures_by_slice
from geodp.release.change import Ask, Content, change_figures
from geodp.release.comparability import check_comparable
from geodp.release.density_map import DensityMap
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.columns import with_columns

if TYPE_CHECKING:
    import geopandas

_BATCH = 1 << 15


def layer_of(content: Content, regions: Any, name: str | None = None) -> "geopandas.GeoDataFrame":
    """A layer of polygons; of the cells of ``h3:8`` or ``grid:500``; or for None, of zones."""
    from geodp.geometry.layers import read_layer
    from geodp.geometry.zones.kinds import tiling

    if regions is None:
        if isinstance(content, DensityMap):
            raise GeodpError(SAY_WHERE)
        return content.zones.layer
    if not Zoning(zones=regions).is_tiling:
        return read_layer(regions, name)
    return tiling(regions, content.lattice, "--regions").layer


def figures(
    content: Content, regions: Any, level: float, before: "Content | None", by_slice: bool
) -> dict[str, Any]:
    """An array for each column.

    ``regions`` are boxes, polygons, a layer that has been read, or None for a table's own zones.
    """
    if before is not None:
        _check_pair(content, before, regions is None, by_slice)
    ask = _asking(content, regions)
    ask_before = ask if before is None else _asking(before, regions)

    def of(late: Content, early: "Content | None") -> dict[str, Any]:
        if early is None:
            return ask(late, level)
        return change_figures(late, early, ask, ask_before, level)

    if not by_slice:
        return of(content, before)
    content, before = _pruned(content, regions), before and _pruned(before, regions)
    return figures_by_slice(
        content.manifest,
        lambda label: of(content.select([label]), before and before.select([label])),
    )


def with_figures(
    layer: "geopandas.GeoDataFrame", columns: dict[str, Any]
) -> "geopandas.GeoDataFrame":
    """A copy of a layer with the columns, and with its rows repeated if they are by slice."""
    if "slice" in columns:
        repeats = len(columns["slice"]) // max(len(layer), 1)
        layer = layer.iloc[np.arange(len(layer)).repeat(repeats)].reset_index(drop=True)
    return with_columns(layer, columns)


def _check_pair(after: Any, before: Any, own_zones: bool, by_slice: bool) -> None:
    check_comparable(after.manifest, before.manifest)
    if by_slice and before.slices != after.slices:
        raise GeodpError(
            "With --since, --by-slice sets each slice against its namesake, and these two have "
            "different slices. Leave out --by-slice, or compare releases with the same ones."
        )
    on_zones = after.manifest.zones and before.manifest.zones
    if own_zones and not (on_zones and after.zones.same_as(before.zones)):
        raise GeodpError(f"The two releases are not tables on the same zones. {SAY_WHERE}")


def _pruned(content: Content, regions: Any) -> Content:
    from geodp.release.pruning import pruned_for

    if isinstance(content, DensityMap):
        return pruned_for(content, regions, len(content.slices))
    return content


def _in_batches(polygons: Any, selection: Any, level: float) -> dict[str, Any]:
    """The figures of polygons, a few at a time: working on one takes several copies of it."""
    batches = np.array_split(polygons, len(polygons) // _BATCH + 1)
    parts = [selection.figures(batch, level) for batch in batches]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _asking(content: Content, regions: Any) -> Ask:
    """Do the geometry once, for any selection of the content."""
    if isinstance(content, DensityMap):
        # Projecting cuts far parts off, which the share that is covered must still count.
        if is_geometry(regions) and content.lattice.geographic:
            from geodp.release.queries.shapes import as_polygons

            return partial(_in_batches, as_polygons(regions, content.lattice))
        return lambda selection, level: selection.figures(regions, level)
    if regions is not None:
        placed = content.placed(regions)
        return lambda selection, level: selection.figures_of(*placed, level)

    def of_zones(selection: Any, level: float) -> dict[str, Any]:
        found = selection.by_zone(level)
        estimate = found["count"], found["low"], found["high"]
        return Answer.of(estimate, content.zones.covered.astype(float))._asdict() | found

    return of_zones
