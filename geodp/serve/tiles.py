"""The endpoints for XYZ tiles and their TileJSON."""

import gzip
import os
import re
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

import anyio
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import Field

from geodp.export.options import MAX_ZOOM
from geodp.serve.selections import Selections, SliceQuery

MVT, PNG = "application/vnd.mapbox-vector-tile", "image/png"

Zoom = Annotated[int, Path(ge=0, le=MAX_ZOOM)]
Index = Annotated[int, Path(ge=0, lt=1 << MAX_ZOOM)]


class TileQuery(SliceQuery):
    measure: Literal["count", "sum", "mean"] | None = Field(
        None, description="For a table on zones: the figure that gives `shade` and the colours."
    )


class TileJsonQuery(TileQuery):
    format: Literal["mvt", "png"] = Field("mvt", description="Vector tiles, or coloured pictures.")


def tile_routes(selections: Selections, edition: str) -> APIRouter:
    routes = APIRouter(tags=["Tiles"])
    # More threads than cores would only take memory, and time from the counts.
    cores = anyio.CapacityLimiter(os.cpu_count() or 1)

    async def tile(query: TileQuery, z: int, x: int, y: int, vector: bool) -> bytes:
        check_address(z, x, y)
        labels = selections.release(query).slices
        return await anyio.to_thread.run_sync(
            selections.tile, labels, query.measure, z, x, y, vector, limiter=cores
        )

    @routes.get("/tiles.json")
    def tilejson(
        query: Annotated[TileJsonQuery, Query()], request: Request, response: Response
    ) -> dict[str, Any]:
        """TileJSON 3.0, for MapLibre, OpenLayers, QGIS and GDAL."""
        description = selections.tiler(selections.release(query).slices, query.measure).tilejson()
        if query.format == "png":
            del description["vector_layers"]
        chosen = {"slices": query.slices, "measure": query.measure or [], "v": edition}
        parameters = urlencode(chosen, doseq=True)
        url = request.url.replace(scheme=_public_scheme(request), query="")
        root = str(url).removesuffix("/tiles.json")
        response.headers["Vary"] = "Forwarded, X-Forwarded-Proto"
        address = f"{root}/tiles/{{z}}/{{x}}/{{y}}.{query.format}?{parameters}"
        return description | {"tiles": [address]}

    @routes.get(
        "/tiles/{z}/{x}/{y}.mvt",
        response_class=Response,
        responses={200: {"content": {MVT: {}}}, 204: {"description": "An empty tile"}},
    )
    @routes.get("/tiles/{z}/{x}/{y}.pbf", include_in_schema=False)
    async def vector_tile(
        z: Zoom, x: Index, y: Index, query: Annotated[TileQuery, Query()], request: Request
    ) -> Response:
        """The layer `counts`, whose features carry `count`, `density` and `shade`.

        For a table, they carry each zone's attributes and figures, and `shade`.
        """
        if not (packed := await tile(query, z, x, y, vector=True)):
            return Response(status_code=204)
        if "gzip" not in request.headers.get("accept-encoding", ""):
            return Response(gzip.decompress(packed), media_type=MVT)
        headers = {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
        return Response(packed, media_type=MVT, headers=headers)

    @routes.get(
        "/tiles/{z}/{x}/{y}.png", response_class=Response, responses={200: {"content": {PNG: {}}}}
    )
    async def picture_tile(
        z: Zoom, x: Index, y: Index, query: Annotated[TileQuery, Query()]
    ) -> Response:
        """256 pixels a side, in the colours of the web map."""
        return Response(await tile(query, z, x, y, vector=False), media_type=PNG)

    return routes


def check_address(z: int, x: int, y: int) -> None:
    if max(x, y) >> z:
        raise HTTPException(404, f"At zoom {z}, x and y run from 0 to {(1 << z) - 1}.")


def _public_scheme(request: Request) -> str:
    """https if the outermost proxy says that the client used it.

    Any sender is believed, since a false claim changes only that sender's own answer.
    """
    forwarded = request.headers.get("forwarded", "").partition(",")[0]
    named = re.findall(r'proto="?(\w+)', forwarded.lower())
    named.append(request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower())
    return "https" if "https" in named else request.url.scheme
