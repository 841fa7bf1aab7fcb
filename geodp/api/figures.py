"""The columns that a query adds to its regions: counts or changes, in all or by slice."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain.errors import GeodpError
from geodp.release.by_slice import figures_by_slice
from geodp.release.change import Content, change_figures
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.boxes import as_boxes
from geodp.release.queries.columns import with_columns

if TYPE_CHECKING:
    import geopandas


def figures(
    content: Content, regions: Any, level: float, before: "Content | None", by_slice: bool
) -> dict[str, Any]:
    """An array for each column. ``regions`` are boxes, polygons or a layer that has been read."""
    if not by_slice:
        if before is None:
            return content.figures(regions, level)
        return change_figures(content, before, regions, level)
    if before is not None and before.slices != content.slices:
        raise GeodpError(
            "With --since, --by-slice sets each slice against its namesake, and these two have "
            "different slices. Leave out --by-slice, or compare releases with the same ones."
        )
    if is_geometry(regions):  # Repair and reproject them once.
        from geodp.release.queries.shapes import as_polygons

        regions = as_polygons(regions, content.lattice)
    else:
        regions = as_boxes(regions).reshape(-1, 4)

    def of_slice(label: str) -> dict[str, Any]:
        earlier = before and before.select([label])
        return figures(content.select([label]), regions, level, earlier, by_slice=False)

    return figures_by_slice(content.manifest, len(regions), of_slice)


def with_figures(
    layer: "geopandas.GeoDataFrame", columns: dict[str, Any]
) -> "geopandas.GeoDataFrame":
    """A copy of a layer with the columns, and with its rows repeated if they are by slice."""
    if "slice" in columns:
        repeats = len(columns["slice"]) // max(len(layer), 1)
        layer = layer.iloc[np.arange(len(layer)).repeat(repeats)].reset_index(drop=True)
    return with_columns(layer, columns)
