"""A web server and a stand-in for S3, both on the loopback address, that fail when told to."""

import http.server
import logging
import re
import threading
import time
import uuid
from urllib.parse import unquote

import fsspec
import pytest

from geodp import remote
from tests.sources.conftest import read  # noqa: F401


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(remote, "RETRY_SECONDS", (0.001,) * 5)


class Handler(http.server.BaseHTTPRequestHandler):
    """``server.fault(handler)`` may give a status, or "cut" to send half of the body."""

    def do_GET(self):
        site = self.server
        site.seen.append(self.path)
        file = site.folder / unquote(self.path.partition("?")[0])[1:]
        fault = site.fault(self) or (None if file.is_file() else 404)
        if isinstance(fault, int):
            self.send_error(fault)
            return
        body = whole = file.read_bytes()
        asked = site.has_ranges and re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        self.send_response(206 if asked else 200)
        if asked:
            body = whole[(start := int(asked[1])) : int(asked[2]) + 1]
            self.send_header("Content-Range", f"bytes {start}-{start + len(body) - 1}/{len(whole)}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)
            if fault:
                site.pause()  # Let the client take what has come.

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def web(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.folder, site.has_ranges, site.seen, site.fault = tmp_path, True, [], lambda _: None
        site.url, site.handle_error = f"http://127.0.0.1:{site.server_port}", lambda *_: None
        site.pause = lambda: time.sleep(0.05)
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


@pytest.fixture(scope="session")
def s3_server():
    pytest.importorskip("s3fs")
    moto = pytest.importorskip("moto.server").create_backend_app("s3")
    from werkzeug.serving import make_server
    from werkzeug.wrappers import Request, Response

    def app(environ, start):
        if not server.refuses(request := Request(environ)):
            return moto(environ, start)
        request.get_data()
        return Response("<Error><Code>AccessDenied</Code></Error>", 403)(environ, start)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()


class Bucket:
    def __init__(self, server):
        self.server, self.name = server, uuid.uuid4().hex
        self.url, self.fs = f"s3://{self.name}", fsspec.filesystem("s3")
        self.fs.mkdir(self.name)

    def contents(self):
        self.fs.invalidate_cache()
        return {key.partition("/")[2]: self.fs.cat_file(key) for key in self.fs.find(self.name)}

    def upload(self, path):
        self.fs.put(str(path), url := f"{self.url}/{path.name}", recursive=path.is_dir())
        return url


@pytest.fixture
def bucket(s3_server, monkeypatch):
    endpoint = f"http://127.0.0.1:{s3_server.server_port}"
    settings = {"endpoint_url": endpoint, "key": "dummy", "secret": "dummy"}
    monkeypatch.setitem(fsspec.config.conf, "s3", settings)
    s3_server.refuses = lambda _: False
    return Bucket(s3_server)
