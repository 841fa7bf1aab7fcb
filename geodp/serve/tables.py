"""The endpoints that only a table on zones has."""

import io
import json
import threading
from functools import cache
from typing import Annotated, Any, cast

import numpy as np
import pandas
import shapely
from fastapi import APIRouter, Query, Response
from pydantic import Field

from geodp.domain.errors import GeodpError
from geodp.export.layers.attributes import plain_columns, plain_records
from geodp.export.layers.writing import write_plain
from geodp.export.metadata import file_metadata
from geodp.export.tables.choropleth import lonlat_shapes
from geodp.export.tables.tidy import with_factors
from geodp.release.queries.columns import with_columns
from geodp.release.zone_table import ZoneTable
from geodp.serve.counts import CountQuery
from geodp.serve.selections import Selections

MAX_ROWS = 2_000_000
"""Of one answer."""

_MEDIA_TYPES = {".csv": "text/csv", ".parquet": "application/vnd.apache.parquet"}


class TableQuery(CountQuery):
    zone: str | None = Field(None, description="Only this zone's rows; in flows, the origin.")
    sum_slices: bool = Field(False, description="Add the slices up, with the interval of the sum.")
    v: str | None = Field(None, description="The edition, which lets caches keep the answer.")


class ZonesQuery(CountQuery):
    figures: bool = Field(True, description="Whether to add each zone's figures to its attributes.")
    v: str | None = Field(None, description="The edition, which lets caches keep the answer.")


class _Views:
    """A table's rows and zones. One request at a time does the work, which bounds the memory."""

    def __init__(self, selections: Selections, whole: ZoneTable) -> None:
        self._selections, self._whole, self._working = selections, whole, threading.Lock()
        self._positions = {str(zone): at for at, zone in enumerate(whole.zones.ids.tolist())}
        self._outlines = cache(self._make_outlines)

    def rows(self, query: TableQuery) -> tuple[pandas.DataFrame, ZoneTable]:
        if query.zone is not None and query.zone not in self._positions:
            raise GeodpError(f"No zone has the id {query.zone!r}. /zones.geojson lists them.")
        table = self._selected(query)
        zone = None if query.zone is None else self._positions[query.zone]
        rows = table.size // (1 if zone is None else len(table.zones))
        rows //= max(len(table.slices), 1) if query.sum_slices else 1
        if rows > MAX_ROWS:
            raise GeodpError(
                f"That is {rows:,} rows, and one answer holds at most {MAX_ROWS:,}. Ask for one "
                "zone or fewer slices, or use `geodp export`."
            )
        at = () if zone is None else (slice(zone, zone + 1),)
        with self._working:
            figures = table.summed((0,) * query.sum_slices, query.level, at)
            return with_factors(table.tidy(figures, zone or 0), table), table

    def geojson(self, query: ZonesQuery) -> str:
        layer = self._whole.zones.layer
        with self._working:
            if query.figures:
                layer = with_columns(layer, self._selected(query).by_zone(query.level))
            records = plain_records(layer.drop(columns=layer.geometry.name))
            features = (
                f'{{"type":"Feature","id":{at},"properties":{json.dumps(own)},"geometry":{outline}}}'
                for at, (own, outline) in enumerate(zip(records, self._outlines(), strict=True))
            )
            return f'{{"type":"FeatureCollection","features":[{",".join(features)}]}}'

    def _selected(self, query: CountQuery) -> ZoneTable:
        return cast(ZoneTable, self._selections.release(query).content)

    def _make_outlines(self) -> Any:
        shapes = shapely.orient_polygons(lonlat_shapes(self._whole))
        rounded = shapely.transform(shapes, lambda points: points.round(7))
        return np.where(shapely.is_empty(shapes), "null", shapely.to_geojson(rounded))


def table_routes(selections: Selections, whole: ZoneTable) -> APIRouter:
    routes, views = APIRouter(tags=["Table"]), _Views(selections, whole)

    def file(query: TableQuery, ending: str) -> Response:
        (frame, table), buffer = views.rows(query), io.BytesIO()
        write_plain([frame], buffer, ending, file_metadata(table.manifest))
        headers = {"Content-Disposition": f'attachment; filename="table{ending}"'}
        return Response(buffer.getvalue(), media_type=_MEDIA_TYPES[ending], headers=headers)

    @routes.get("/table.csv", **_gives(_MEDIA_TYPES[".csv"]))
    def table_as_csv(query: Annotated[TableQuery, Query()]) -> Response:
        """One row for each entry. The figures of a zone that is not covered are empty."""
        return file(query, ".csv")

    @routes.get("/table.parquet", **_gives(_MEDIA_TYPES[".parquet"]))
    def table_as_parquet(query: Annotated[TableQuery, Query()]) -> Response:
        """The same, with the privacy statement in its metadata."""
        return file(query, ".parquet")

    @routes.get("/table.json", **_gives("application/json"))
    def table_as_json(query: Annotated[TableQuery, Query()]) -> Response:
        """The same, as an object of columns."""
        columns = plain_columns(views.rows(query)[0])
        return Response(json.dumps(columns), media_type="application/json")

    @routes.get("/zones.geojson", **_gives("application/geo+json"))
    def zones(query: Annotated[ZonesQuery, Query()]) -> Response:
        """The area counted in each zone, with its attributes and figures; null if not covered."""
        return Response(views.geojson(query), media_type="application/geo+json")

    return routes


def _gives(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: {}}}}}
