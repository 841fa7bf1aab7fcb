"""The endpoints that set slices side by side: a table by slice, and the change between two."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field

from geodp.accounting.estimand import counted_fields
from geodp.api.figures import figures
from geodp.domain.axes.selection import describe
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.release.answer import of_one, plain
from geodp.release.comparability import comparison_facts
from geodp.release.zone_table import ZoneTable
from geodp.serve.counts import MAX_BOXES, BoxQuery, CountQuery, check_effort
from geodp.serve.geojson import Area, FeatureCollection, regions
from geodp.serve.selections import Selections, SliceQuery

Areas = Annotated[Area | FeatureCollection, Body()]


class ChangeQuery(CountQuery):
    since_slices: list[str] = Field(description="The earlier slices, written as `slices` is.")


class BoxChangeQuery(ChangeQuery, BoxQuery):
    pass


class BySlice(BaseModel):
    """Columns with a row for each region and slice. Crossed slices add one for each factor."""

    model_config = ConfigDict(extra="allow")

    region: list[int] = Field(description="The region's place in the request, from 0.")
    slice: list[str]
    count: list[float | None]
    low: list[float | None]
    high: list[float | None]


class Change(BaseModel):
    """`slices` less `since_slices`, with the other figures of `geodp query --since`."""

    model_config = ConfigDict(extra="allow")

    difference: float | None
    low: float | None
    high: float | None
    percent: float | None
    trend: str = Field(description="up, down, within noise, or not comparable.")


class Changes(BaseModel):
    """The figures of a change, each a list in the order asked."""

    model_config = ConfigDict(extra="allow")

    difference: list[float | None]
    low: list[float | None]
    high: list[float | None]
    percent: list[float | None]
    trend: list[str]


def comparison_routes(selections: Selections) -> APIRouter:
    routes = APIRouter(tags=["Comparisons"])
    lattice = selections.whole.lattice

    @routes.get("/count/by-slice")
    def count_a_box_by_slice(query: Annotated[BoxQuery, Query()]) -> BySlice:
        """One count for each slice, in place of their sum."""
        return _by_slice(selections, np.array([parse_bounds(query.bbox, "bbox")]), query)

    @routes.post("/count/by-slice")
    def count_polygons_by_slice(areas: Areas, query: Annotated[CountQuery, Query()]) -> BySlice:
        """A GeoJSON polygon, Feature or FeatureCollection, in longitude and latitude."""
        return _by_slice(selections, regions(areas, lattice), query)

    @routes.get("/change")
    def change_in_a_box(query: Annotated[BoxChangeQuery, Query()]) -> Change:
        """The change from one choice of slices to another."""
        found, facts = _change(selections, np.array([parse_bounds(query.bbox, "bbox")]), query)
        return Change(**of_one(found), **facts)

    @routes.post("/change")
    def change_in_polygons(areas: Areas, query: Annotated[ChangeQuery, Query()]) -> Changes:
        """A GeoJSON polygon, Feature or FeatureCollection, in longitude and latitude."""
        found, facts = _change(selections, regions(areas, lattice), query)
        return Changes(**plain(found), **facts)

    return routes


def _by_slice(selections: Selections, areas: Any, query: CountQuery) -> BySlice:
    content = selections.release(query).content
    if len(areas) * len(content.slices) > MAX_BOXES:
        raise GeodpError(
            f"A request takes at most {MAX_BOXES:,} regions times slices. Send fewer at a time."
        )
    if isinstance(content, ZoneTable):
        check_effort(content, areas, len(content.slices))
    found = plain(figures(content, areas, query.level, None, by_slice=True))
    found["region"] = np.arange(len(areas)).repeat(len(content.slices)).tolist()
    found |= counted_fields(content.manifest) | {"slices": describe(content.manifest)}
    return BySlice(**found)


def _change(
    selections: Selections, areas: Any, query: ChangeQuery
) -> tuple[dict[str, Any], dict[str, Any]]:
    after = selections.release(query).content
    before = selections.release(SliceQuery(slices=query.since_slices)).content
    if isinstance(after, ZoneTable):
        check_effort(after, areas, 2)
    found = figures(after, areas, query.level, before, by_slice=False)
    return found, comparison_facts(after.manifest, before.manifest)
