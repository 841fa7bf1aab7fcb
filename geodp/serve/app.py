"""The ASGI application."""

import re
from collections.abc import Collection
from typing import Any

import shapely
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel

from geodp.accounting.estimand import known_total
from geodp.accounting.statement import plain_words
from geodp.api.release import Release
from geodp.domain.axes import selection
from geodp.domain.errors import GeodpError
from geodp.export.webmap.appearance import Appearance
from geodp.export.webmap.description import WebMap
from geodp.release.zone_table import ZoneTable
from geodp.serve.comparisons import comparison_routes
from geodp.serve.counts import count_routes
from geodp.serve.examples import add_examples
from geodp.serve.middleware import Caching, Encodings, KnownHosts
from geodp.serve.page import edition_of, figure_routes, file_routes
from geodp.serve.selections import Selections
from geodp.serve.tables import table_routes
from geodp.serve.tiles import tile_routes
from geodp.version import __version__

MAX_BODY_BYTES = 8 << 20


class Problem(BaseModel):
    """What was wrong with a request."""

    detail: str


_REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": f"Refused. A body may take {MAX_BODY_BYTES >> 20} MiB at most.",
        "model": Problem,
        "content": {"text/plain": {}},
    }
}


def create_app(
    release: Release,
    *,
    allow_hosts: Collection[str] = (),
    cors: Collection[str] = (),
    **appearance: Any,
) -> FastAPI:
    """The web map, API and tiles of a release, for any ASGI server or to mount in your own app.

    Parameters
    ----------
    allow_hosts
        The names to answer to besides ``localhost`` and IP addresses; ``"*"`` for any.
    cors
        The origins whose pages may read the answers; ``"*"`` for any.
    **appearance
        ``title``, ``noun``, ``description``, ``source``, ``period``, ``basemap``, ``attribution``
        and ``outlines``, as for ``geodp serve``.
    """
    look, origins = Appearance.of(**appearance), [_origin(site) for site in cors]
    selections, content = Selections(release), release.content
    page = WebMap(
        content if isinstance(content, ZoneTable) else selections.whole_tiler.surface, look
    )
    edition = edition_of(page)
    app = FastAPIOffline(
        title="geodp",
        version=__version__,
        description="Noisy counts from one release. No request costs any privacy.",
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        responses=_REFUSALS,
        exception_handlers={GeodpError: _refuse, RequestValidationError: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.include_router(count_routes(selections))
    app.include_router(comparison_routes(selections))
    app.include_router(tile_routes(selections, edition))
    if isinstance(content, ZoneTable):
        app.include_router(table_routes(selections, content))
    else:
        _warm_up(selections)
    app.include_router(_info_routes(release))
    app.include_router(file_routes(page, look.policy, edition))
    app.include_router(figure_routes(selections, edition))
    add_examples(app.openapi(), content)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Encodings)
    app.add_middleware(Caching, edition=edition)
    if origins:
        methods = ("GET", "HEAD", "POST")
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=methods)
    app.add_middleware(KnownHosts, names=allow_hosts)
    return app


def _info_routes(release: Release) -> APIRouter:
    routes = APIRouter()

    @routes.get("/info", tags=["Release"])
    async def release_info() -> dict[str, Any]:
        """The guarantee, bounds, CRS and slices. All of it is safe to publish."""
        facts = {"statement": plain_words(release.manifest), "total": known_total(release.content)}
        facts["slice_words"] = selection.describe(release.manifest)
        return facts | release.manifest.to_json()

    return routes


async def _refuse(request: Request, error: Exception) -> Response:
    detail = str(error) if isinstance(error, GeodpError) else _invalid(error)
    return JSONResponse({"detail": detail[:1000].encode(errors="replace").decode()}, 422)


def _invalid(error: Any) -> str:
    """The first fault, without the input, which may be huge or not fit for JSON."""
    if isinstance(error.body, bytes):
        return "Send JSON, with the header Content-Type: application/json."
    fault = error.errors()[0]
    if fault["loc"] == ("body",) and fault.get("ctx", {}).get("tag") == "FeatureCollection":
        return "Send a FeatureCollection to /count/features."
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."


def _origin(site: str) -> str:
    origin = site.strip().rstrip("/").lower()
    if not re.fullmatch(r"\*|https?://[a-z0-9.:\[\]-]+", origin):
        raise GeodpError(f"--cors takes a site such as https://example.org, or '*', not {site!r}.")
    return origin


def _warm_up(selections: Selections) -> None:
    """Load the compiled code now, so that the first visitor does not wait for it."""
    release, tiler = selections.whole, selections.whole_tiler
    boxes = release.lattice.to_map(release.lattice.whole.repeat(8, axis=0) / 3)
    release.estimate(boxes)
    release.estimate(shapely.box(*boxes[0]))
    tiler.tilejson()
    tiler.vector(0, 0, 0)
    tiler.png(0, 0, 0)
