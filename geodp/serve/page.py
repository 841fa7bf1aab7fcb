"""The web map's files, and the endpoints that only it uses."""

import hashlib
import os
from pathlib import PurePath
from typing import Annotated, Any, Literal

import anyio
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_SLICES
from geodp.export.webmap.description import LEVEL, STRICT_LEVEL, WebMap
from geodp.export.webmap.geojson import encoded
from geodp.release.answer import plain
from geodp.release.pruning import pruned_for
from geodp.release.zone_table import ZoneTable
from geodp.serve.geojson import FeatureCollection, regions
from geodp.serve.selections import Selections
from geodp.serve.tiles import Index, Zoom, check_address
from geodp.version import __version__

_MOST_ANSWERS = 20_000
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".json": "application/json",
    ".md": "text/plain",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_RUN = "[0-9]{1,4}-[0-9]{1,4}"
_REPLACED = "This map has been replaced by another since you opened it."

_Position = Annotated[int, Field(ge=0, strict=True)]
_Slices = Annotated[list[_Position], Field(min_length=1, max_length=MAX_SLICES)]
_End = _Position | Literal["each", "all"]


class Question(BaseModel):
    """Areas of a map, zones of a table or else everything, for each list of slices' positions."""

    areas: FeatureCollection | None = None
    zones: list[_End] | None = Field(None, min_length=1, max_length=2)
    selections: list[_Slices] = Field(max_length=MAX_SLICES)
    strict: bool = False


def edition_of(page: WebMap) -> str:
    """A name for everything that answers depend on. It is made from public facts alone."""
    digest = hashlib.sha256(encoded([__version__, page.description, page.outlines]))
    for content in page.files.values():
        digest.update(content)
    return digest.hexdigest()[:16]


def file_routes(page: WebMap, policy: str, edition: str) -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    files = page.files | {"map.json": encoded(page.description | {"edition": edition})}

    @routes.get("/")
    @routes.get("/map.json")
    @routes.get("/PRIVACY.md")
    @routes.get("/assets/{name}")
    async def page_file(request: Request) -> Response:
        path = request.scope["route"].path.format(**request.path_params)[1:] or "index.html"
        if path not in files:
            raise HTTPException(404)
        headers = {"Content-Security-Policy": policy}
        return Response(files[path], 200, headers, _MEDIA_TYPES[PurePath(path).suffix])

    @routes.get("/backdrop.json")
    def backdrop() -> Response:
        return Response(page.backdrop, media_type=_MEDIA_TYPES[".json"])

    @routes.get("/zones.json")
    def zones() -> Response:
        if page.zones is None:
            raise HTTPException(404)
        return Response(page.zones, media_type=_MEDIA_TYPES[".json"])

    return routes


def figure_routes(selections: Selections, edition: str) -> APIRouter:
    """Each request names its page's edition, so that no figure appears under another's words."""

    async def same_edition(v: str) -> None:
        if v != edition:
            raise HTTPException(409, _REPLACED)

    routes = APIRouter(
        prefix="/page", include_in_schema=False, dependencies=[Depends(same_edition)]
    )
    cores = anyio.CapacityLimiter(os.cpu_count() or 1)

    @routes.get("/densities/{z}/{x}/{y}")
    async def densities(
        z: Zoom,
        x: Index,
        y: Index,
        runs: Annotated[
            str | None, Query(pattern=f"^{_RUN}(,{_RUN})*$", max_length=5 * MAX_SLICES)
        ] = None,
    ) -> Response:
        check_address(z, x, y)
        if selections.whole.manifest.zones:
            raise HTTPException(404)
        labels = selections.whole.slices
        if runs is not None:
            ends = (map(int, run.split("-")) for run in runs.split(","))
            labels = _labels(labels, set().union(*(range(first, last + 1) for first, last in ends)))
        tile = await anyio.to_thread.run_sync(selections.densities, labels, z, x, y, limiter=cores)
        return Response(tile, media_type="application/octet-stream")

    @routes.post("/answers")
    def answers(question: Question) -> Response:
        return Response(
            encoded(_answers(selections.whole.content, question)), media_type="application/json"
        )

    return routes


def _answers(content: Any, question: Question) -> list[dict[str, Any]]:
    """For each selection, the columns of its figures."""
    areas = len(question.areas.features) if question.areas else 1
    if question.zones and "each" in question.zones:
        areas = _MOST_ANSWERS // 4
    too_many = sum(map(len, question.selections)) > 4 * max(len(content.slices), 1)
    if too_many or areas * len(question.selections) > _MOST_ANSWERS:
        raise GeodpError("That is too much for one request. Ask about fewer areas or slices.")
    chosen = [_labels(content.slices, {*own}) for own in question.selections]
    if isinstance(content, ZoneTable):
        level, ends = STRICT_LEVEL if question.strict else LEVEL, question.zones or []
        return [plain(_of_zones(content.select(labels), ends, level)) for labels in chosen]
    lattice = content.lattice
    place = regions(question.areas, lattice) if question.areas else lattice.to_map(lattice.whole)
    content = pruned_for(content, place, len(chosen))
    figures = (content.select(labels).figures(place, LEVEL) for labels in chosen)
    # The page measures for itself how much of an area is covered.
    return [plain({k: v for k, v in own.items() if k != "covered"}) for own in figures]


def _of_zones(table: ZoneTable, ends: list[_End], level: float) -> dict[str, Any]:
    known = all(isinstance(end, str) or end < len(table.zones) for end in ends)
    if not known or len(ends) != 1 + table.manifest.flows or ends.count("each") > 1:
        raise GeodpError("zones takes, for each end of an entry, a zone's position, each or all.")
    added = [axis for axis, end in enumerate(ends, 1) if end == "all"]
    at = tuple(slice(None) if isinstance(end, str) else slice(end, end + 1) for end in ends)
    figures = {name: np.ravel(own) for name, own in table.summed((0, *added), level, at).items()}
    return figures | {"covered": np.isfinite(figures["count"]).astype(int)}


def _labels(labels: tuple[str, ...], positions: set[int]) -> tuple[str, ...]:
    if not positions or max(positions) >= max(len(labels), 1):
        raise GeodpError("The release has no slice at that position.")
    return tuple(label for at, label in enumerate(labels) if at in positions)
