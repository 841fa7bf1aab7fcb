"""The latency of `geodp serve` on a release of a million cells, and its conduct under load.

    python pipelines/benchmarks/server.py
    python pipelines/benchmarks/server.py --slices [--folder DIR]

`--slices` asks small and large maps, zones and flows by slice, for changes and for tables instead.
A cold tile is asked for once, so it comes from no cache. Python's own file server, sending a few
bytes over the same kind of connection, shows what HTTP and the client cost by themselves.
"""

import argparse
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
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from harness import GEODP, print_header, print_row, workspace

import geodp

CLIENTS, REQUESTS_EACH = 64, 50
SECONDS_EACH = 0.5
"""With ``--slices``, no further request of a kind is sent after this long."""
WEEK, DAY, ENDS = {"slices": "weekday,hour"}, {"slices": "hour"}, {"to_x": "x2", "to_y": "y2"}
SLICED = {
    "small map": (20_000, DAY),
    "large map": (5_000_000, WEEK),
    "small zones": (20_000, DAY | {"zones": "grid:5000"}),
    "large zones": (1_000_000, DAY | {"zones": "grid:350"}),
    "small flows": (20_000, DAY | ENDS | {"zones": "grid:10000"}),
    "large flows": (1_000_000, DAY | ENDS | {"zones": "grid:3000"}),
}
"""The rows of each release, and its options."""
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


def milliseconds(port: int, asks: Sequence[Ask], seconds: float = math.inf) -> list[float]:
    """The time of each request on one connection, for so many seconds; NaN for one that fails."""
    end = time.perf_counter() + seconds
    times, headers = [], {"Accept-Encoding": "gzip", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for path, body in asks:
            if (start := time.perf_counter()) > end:
                break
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


def boxes_round(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    reach = np.exp(rng.uniform(math.log(0.001), math.log(0.2), (len(points), 1)))
    return np.c_[points - reach, points + reach].round(5)


def questions(points: np.ndarray, rng: np.random.Generator) -> dict[str, list[Ask]]:
    corners = boxes_round(points, rng)
    boxes = corners.tolist()
    discs = shapely.buffer(shapely.points(points[:200]), (corners[:, 2] - points[:, 0])[:200])
    return {
        "box": [Ask(f"/count?bbox={','.join(map(str, box))}") for box in boxes],
        "polygon of 32 vertices": [
            Ask("/count/polygon", shapely.to_geojson(disc)) for disc in discs
        ],
        "batch of 1,000 boxes": [Ask("/count/boxes", json.dumps({"boxes": boxes}))] * 10,
        "cold vector tile, zooms 6 to 14": tiles(points[:200], range(6, 15), "mvt"),
        "cold PNG tile, zooms 6 to 14": tiles(points[:200], range(6, 15), "png"),
    }


def sliced_questions(release: geodp.Release, boxes: np.ndarray, edition: str) -> dict[str, Any]:
    """What programs ask, and what the web map asks as a visitor picks zones and hours."""
    places = [f"bbox={','.join(map(str, box))}" for box in boxes.tolist()]
    kinds = {
        "box": [Ask(f"/count?{place}") for place in places],
        "box in three hours": [Ask(f"/count?{place}&slices=07-09") for place in places],
        "box by slice": [Ask(f"/count/by-slice?{place}") for place in places],
        "change": [Ask(f"/change?{place}&slices=17-19&since_slices=07-09") for place in places],
    }
    if not release.manifest.zones:
        return kinds
    ids, flows = release.content.zones.ids.tolist()[: len(boxes)], release.manifest.flows
    hours = range(len(release.slices))

    def page(ends: list[Any], selections: list[list[int]]) -> Ask:
        question = {"zones": ends[: 1 + flows], "selections": selections}
        return Ask(f"/page/answers?v={edition}", json.dumps(question))

    return kinds | {
        "one zone's rows": [Ask(f"/table.csv?zone={zone}") for zone in ids],
        "page: colours in an hour": [page(["each", "all"], [[hour]]) for hour in hours],
        "page: a zone by hour": [page([at, "all"], [[h] for h in hours]) for at in range(len(ids))],
        "page: a picked zone": [page([at, "each"], [[*hours]]) for at in range(len(ids))],
    }


def report(name: str, times: Sequence[float], floor: float) -> None:
    median, most = np.nanquantile(times, [0.5, 0.99])
    print_row(name, len(times), int(np.isnan(times).sum()), median, most, median / floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--slices", action="store_true", help="releases with slices, and tables")
    parser.add_argument("--folder", type=Path, help="keep those releases here, and use them again")
    options = parser.parse_args()
    trips, rng = geodp.sample.city_trips(5_000_000), np.random.default_rng(0)
    with workspace(options.folder) as folder:
        (folder / "small.json").write_text("{}")
        print_header("request", "number", "errors", "median ms", "99% ms", "median ratio")
        with running([sys.executable, "-uc", FILE_SERVER], folder) as port:
            times = milliseconds(port, [Ask("/small.json")] * 1000)
        floor = float(np.median(times))
        report("small file from http.server", times, floor)
        (with_slices if options.slices else one_map)(trips, rng, folder, floor)


def with_slices(trips: Any, rng: np.random.Generator, folder: Path, floor: float) -> None:
    boxes = boxes_round(trips[["lon", "lat"]].to_numpy()[:200], rng)
    trips = trips.assign(x2=np.roll(trips.lon, 1), y2=np.roll(trips.lat, 1))
    shared = {"bounds": geodp.sample.BOUNDS, "epsilon": 1, "unit": "row", "x": "lon", "y": "lat"}
    shared |= {"time": "time", "timezone": "America/New_York"}
    for name, (rows, options) in SLICED.items():
        if not (path := folder / f"{name}.geodp").exists():
            geodp.privatize(trips[:rows], **shared, **options).save(path)
        release = geodp.open(path)
        parts = "entries" if release.manifest.zones else "cells"
        size = f"{release.content.size:,} {parts}, {len(release.slices)} slices"
        print_row(f"**{name}**: {size}", *[""] * 5)
        with running([*GEODP, "serve", path.name, "--port", 0], folder) as port:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("GET", "/map.json")
                edition = json.load(connection.getresponse())["edition"]
            for kind, asks in sliced_questions(release, boxes, edition).items():
                report(kind, milliseconds(port, asks, SECONDS_EACH), floor)


def one_map(trips: Any, rng: np.random.Generator, folder: Path, floor: float) -> None:
    points = trips[["lon", "lat"]].to_numpy()[:1000]
    release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    release.save(folder / "million.geodp", overwrite=True)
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
