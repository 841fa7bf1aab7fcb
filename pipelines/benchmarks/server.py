"""The latency of `geodp serve` on a release of a million cells, and its conduct under load.

    python pipelines/benchmarks/server.py

A cold tile is asked for once, so it comes from no cache. Python's own file server, sending a
few bytes over the same kind of connection, shows what HTTP and the client cost by themselves.
"""

import http.client
import json
import math
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np
import shapely
from harness import GEODP, print_header, print_row, workspace

import geodp

CLIENTS, REQUESTS_EACH = 64, 50
FILE_SERVER = """
import http.server as web
handler = web.SimpleHTTPRequestHandler
handler.disable_nagle_algorithm, handler.log_message = True, lambda *_: None
web.test(handler, protocol="HTTP/1.1", port=0, bind="127.0.0.1")
"""


class Ask(NamedTuple):
    path: str
    body: str | None = None


@contextmanager
def running(command: Sequence[object], folder: object) -> Iterator[int]:
    """Start a server that prints its address first, and give its port."""
    arguments = list(map(str, command))
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=folder) as process:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
        finally:
            process.terminate()


def milliseconds(port: int, asks: Sequence[Ask]) -> list[float]:
    """The time of each request on one connection; NaN for one that fails."""
    times, headers = [], {"Accept-Encoding": "gzip", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for path, body in asks:
            start = time.perf_counter()
            try:
                connection.request("POST" if body else "GET", path, body, headers)
                response = connection.getresponse()
                response.read()
                times.append(
                    1000 * (time.perf_counter() - start) if response.status < 300 else math.nan
                )
            except (OSError, http.client.HTTPException):
                connection.close()
                times.append(math.nan)
    return times


def tiles(points: np.ndarray, zooms: range, ending: str) -> list[Ask]:
    """The distinct tiles over some points, so that none is empty."""
    x = (points[:, 0] + 180) / 360
    y = (1 - np.arcsinh(np.tan(np.radians(points[:, 1]))) / np.pi) / 2
    found = {(z, int(a * 2**z), int(b * 2**z)) for z in zooms for a, b in zip(x, y, strict=True)}
    return [Ask(f"/tiles/{z}/{column}/{row}.{ending}") for z, column, row in sorted(found)]


def questions(points: np.ndarray, rng: np.random.Generator) -> dict[str, list[Ask]]:
    reach = np.exp(rng.uniform(math.log(0.001), math.log(0.2), (len(points), 1)))
    boxes = np.c_[points - reach, points + reach].round(5).tolist()
    discs = shapely.buffer(shapely.points(points[:200]), reach[:200, 0])
    return {
        "box": [Ask(f"/count?bbox={','.join(map(str, box))}") for box in boxes],
        "polygon of 32 vertices": [
            Ask("/count/polygon", shapely.to_geojson(disc)) for disc in discs
        ],
        "batch of 1,000 boxes": [Ask("/count/boxes", json.dumps({"boxes": boxes}))] * 10,
        "cold vector tile, zooms 6 to 14": tiles(points[:200], range(6, 15), "mvt"),
        "cold PNG tile, zooms 6 to 14": tiles(points[:200], range(6, 15), "png"),
    }


def report(name: str, times: Sequence[float], floor: float) -> None:
    median, most = np.nanquantile(times, [0.5, 0.99])
    print_row(name, len(times), int(np.isnan(times).sum()), median, most, median / floor)


def main() -> None:
    trips, rng = geodp.sample.city_trips(5_000_000), np.random.default_rng(0)
    points = trips[["lon", "lat"]].to_numpy()[:1000]
    with workspace() as folder:
        release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
        release.save(folder / "million.geodp")
        (folder / "small.json").write_text("{}")
        print_header("request", "number", "errors", "median ms", "99% ms", "median ratio")
        with running([sys.executable, "-uc", FILE_SERVER], folder) as port:
            times = milliseconds(port, [Ask("/small.json")] * 1000)
        floor = float(np.median(times))
        report("small file from http.server", times, floor)
        start, kinds = time.perf_counter(), questions(points, rng)
        with running([*GEODP, "serve", "million.geodp", "--port", 0], folder) as port:
            ready = time.perf_counter() - start
            for name, asks in kinds.items():
                report(name, milliseconds(port, asks), floor)
            mix = kinds["box"] + kinds["polygon of 32 vertices"]
            mix += tiles(points, range(15, 17), "mvt") + tiles(points, range(15, 17), "png")
            shares = rng.integers(len(mix), size=(CLIENTS, REQUESTS_EACH))
            start = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                runs = list(pool.map(lambda s: milliseconds(port, [mix[i] for i in s]), shares))
            rate = shares.size / (time.perf_counter() - start)
            report(f"a mix from {CLIENTS} clients", np.ravel(runs), floor)
    cells = len(release.content.cells[1])
    print(f"\n{cells:,} cells, ready in {ready:.1f} s. Under load, {rate:,.0f} requests a second.")


if __name__ == "__main__":
    main()
