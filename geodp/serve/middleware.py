"""What every request passes through: the check of its host, encodings and cache headers."""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class KnownHosts:
    """Answer only to IP addresses and to the given names.

    A web page can point a name of its own at this machine and then read the answers (DNS
    rebinding). It cannot do that with an address.
    """

    def __init__(self, app: ASGIApp, names: Collection[str]) -> None:
        self.app, self.names = app, {name.lower() for name in ("localhost", *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] == "http" and not self._known(Request(scope).headers.get("host", "")):
            detail = "This server does not answer to that name. Start it with --allow-host NAME."
            answer = JSONResponse({"detail": detail}, 400)
        await answer(scope, receive, send)

    def _known(self, header: str) -> bool:
        host = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
        if "*" in self.names or host.lower() in self.names:
            return True
        try:
            ipaddress.ip_address(host)
        except ValueError:
            return False
        return True


class Caching:
    """Let caches keep answers for as long as they are right.

    Tomorrow another release may be served at the same address, so caches must ask whether the
    ``edition`` has changed, unless the address itself names it with ``?v=``.
    """

    def __init__(self, app: ASGIApp, edition: str) -> None:
        self.app, self.edition = app, edition

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("GET", "HEAD"):
            await self.app(scope, receive, send)
            return
        request = Request(scope)
        lasting = request.query_params.get("v") == self.edition
        headers = {
            "ETag": f'W/"{self.edition}"',
            "Cache-Control": "max-age=31536000, immutable" if lasting else "no-cache",
            "X-Content-Type-Options": "nosniff",
        }

        is_known = f'"{self.edition}"' in request.headers.get("if-none-match", "")
        unchanged = False

        async def send_with_headers(message: Message) -> None:
            nonlocal unchanged
            if message["type"] == "http.response.start" and message["status"] < 300:
                # Only a request that would succeed can be answered with 304 (RFC 9110, 13.2.1).
                if unchanged := is_known:
                    vary = MutableHeaders(scope=message).get("vary", "Accept-Encoding")
                    await Response(None, 304, headers | {"Vary": vary})(scope, receive, send)
                MutableHeaders(scope=message).update(headers)
            if not unchanged:
                await send(message)

        await self.app(scope, receive, send_with_headers)


class Encodings:
    """Reduce Accept-Encoding to ``gzip`` or ``identity``, for code that ignores its weights."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            scope = dict(scope)
            headers = MutableHeaders(scope=scope)
            listed = ",".join(headers.getlist("accept-encoding")).lower().replace(" ", "")
            weights = dict(item.partition(";q=")[::2] for item in listed.split(","))
            refused = re.fullmatch(r"0(\.0*)?", weights.get("gzip", weights.get("*", "0")))
            headers["accept-encoding"] = "identity" if refused else "gzip"
        await self.app(scope, receive, send)
