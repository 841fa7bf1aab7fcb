"""The endpoints that count."""

import operator
from typing import Annotated, Any

import numpy as np
import shapely
from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field

from geodp.accounting.estimand import counted_fields
from geodp.domain.axes.selection import describe
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.geometry.regions import MAX_RADIUS
from geodp.release.answer import of_one, plain
from geodp.release.queries.shapes import as_polygons
from geodp.release.zone_table import ZoneTable
from geodp.serve.geojson import Area, Coordinate, FeatureCollection, regions
from geodp.serve.selections import Selections, SliceQuery

MAX_BOXES = 100_000
MAX_PAIRS = 1_000_000
"""Of an area and a zone that it meets, in one request."""


class CountQuery(SliceQuery):
    # A misspelt `slices` would otherwise pass for a question about all of them.
    model_config = ConfigDict(extra="forbid")

    level: float = Field(0.95, ge=0.01, le=0.999999, description="The interval's confidence.")


class BoxQuery(CountQuery):
    bbox: str = Field(max_length=200, description="West, south, east, north, in the release's CRS.")


class CircleQuery(CountQuery):
    x: float = Field(ge=-1e9, le=1e9, description="The centre, in the release's CRS.")
    y: float = Field(ge=-1e9, le=1e9)
    metres: float = Field(gt=0, le=MAX_RADIUS, description="The radius.")


class Boxes(BaseModel):
    """Rows of west, south, east, north, in the release's CRS."""

    boxes: list[Annotated[list[Coordinate], Field(min_length=4, max_length=4)]] = Field(
        max_length=MAX_BOXES, fail_fast=True
    )


class Counted(BaseModel):
    """What is counted. Left out if every row is, in a release with no slices.

    A release with a value adds sum, sum_low, sum_high, mean, mean_low and mean_high.
    """

    model_config = ConfigDict(extra="allow")

    counted_rows: int | None = Field(
        None, description="The most rows of one person that count.", exclude_if=operator.not_
    )
    slices: str | None = Field(None, description="The slices added up.", exclude_if=operator.not_)
    note: str | None = Field(None, description="The same in words.", exclude_if=operator.not_)


class Estimate(Counted):
    """A noisy count, and the range in which the true count lies. Null if not covered."""

    count: float | None
    low: float | None
    high: float | None
    covered: float = Field(description="The share of the area that the release covers.")
    too_fine: bool = Field(description="Whether only the range is of use, for so small a place.")


class Estimates(Counted):
    """Noisy counts and their ranges, in the order asked."""

    count: list[float | None]
    low: list[float | None]
    high: list[float | None]
    covered: list[float]
    too_fine: list[bool]


def count_routes(selections: Selections) -> APIRouter:
    routes = APIRouter(tags=["Counts"])
    lattice = selections.whole.lattice
    counted: dict[str, Any] = counted_fields(selections.whole.manifest)

    def figures(areas: Any, query: CountQuery) -> tuple[dict[str, Any], dict[str, Any]]:
        content = selections.release(query).content
        if isinstance(content, ZoneTable):
            check_effort(content, areas)
        return content.figures(areas, query.level), counted | {"slices": describe(content.manifest)}

    def many(areas: Any, query: CountQuery) -> Estimates:
        found, facts = figures(areas, query)
        return Estimates(**plain(found), **facts)

    def one(areas: Any, query: CountQuery) -> Estimate:
        found, facts = figures(areas, query)
        return Estimate(**of_one(found), **facts)

    # A box takes less time than handing it to a thread would.
    @routes.get("/count")
    async def count_a_box(query: Annotated[BoxQuery, Query()]) -> Estimate:
        """West greater than east crosses the antimeridian."""
        return one(parse_bounds(query.bbox, "bbox"), query)

    @routes.get("/count/circle")
    def count_a_circle(query: Annotated[CircleQuery, Query()]) -> Estimate:
        """The radius is measured on the ground."""
        return one(selections.whole.circles(query.x, query.y, query.metres), query)

    @routes.post("/count/polygon")
    def count_a_polygon(
        area: Annotated[Area, Body()], query: Annotated[CountQuery, Query()]
    ) -> Estimate:
        """A GeoJSON Polygon, MultiPolygon or Feature, in longitude and latitude."""
        return one(regions(area, lattice), query)

    @routes.post("/count/features")
    def count_each_feature(
        layer: FeatureCollection, query: Annotated[CountQuery, Query()]
    ) -> Estimates:
        """A GeoJSON FeatureCollection of polygons, in longitude and latitude."""
        return many(regions(layer, lattice), query)

    @routes.post("/count/boxes")
    def count_each_box(batch: Boxes, query: Annotated[CountQuery, Query()]) -> Estimates:
        """Much quicker than one request for each."""
        return many(np.array(batch.boxes).reshape(-1, 4), query)

    return routes


def check_effort(table: ZoneTable, areas: Any, times: int = 1) -> None:
    """Refuse areas that would meet very many zones, judging by their extents."""
    asked = shapely.bounds(as_polygons(areas, table.lattice))
    if times * len(asked) * len(table.zones) <= MAX_PAIRS:
        return
    edges = np.sort(shapely.bounds(table.zones.shapes), axis=0)
    across, along = (
        np.searchsorted(edges[:, axis], asked[:, axis + 2])
        - np.searchsorted(edges[:, axis + 2], asked[:, axis])
        for axis in (0, 1)
    )
    if times * across @ along / len(edges) > MAX_PAIRS:
        raise GeodpError(
            "These areas meet too many zones for one request. Send fewer at a time, or use "
            "`geodp query`."
        )
