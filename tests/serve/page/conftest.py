import gzip
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

import geodp
from tests.serve.page.visit import Visit

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP = {"viewport": {"width": 920, "height": 500}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="session")
def trips():
    trips = geodp.sample.city_trips(60_000)
    return trips.assign(fare=5 + 200 * (trips["lon"] + 73.98).abs())


@pytest.fixture(scope="session")
def city(trips):
    """A map by hour with a value, inside a region, with a busy place left out."""
    return geodp.privatize(
        trips,
        bounds=geodp.sample.BOUNDS,
        epsilon=3,
        unit="row",
        time="time",
        timezone="America/New_York",
        slices="hour",
        value="fare",
        value_range=(0, 60),
        region=shapely.Polygon([(-74.3, 40.45), (-73.65, 40.45), (-73.65, 40.95), (-74.1, 40.95)]),
        exclude=shapely.box(-73.93, 40.66, -73.88, 40.7),
        title="Taxis of Zürich’s twin",
        noun="pickups",
        period="March 2024",
        source="https://example.org/taxis",
        description="Where riders got in.",
    )


@pytest.fixture(scope="session")
def districts():
    """Nine squares, 0.1° wide. The fifth is in the middle of the city."""
    west, south = np.meshgrid(-74.13 + np.arange(3) / 10, 40.58 + np.arange(3) / 10)
    names = ["Ash", "Birch", "Cedar", "=Dogwood()", "Elm", "<b>Fir</b>", "Gum", "Hazel", "Ivy"]
    shapes = shapely.box(west, south, west + 0.1, south + 0.1).ravel()
    columns = {"code": range(101, 110), "name": names, "secret": "withheld"}
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326)


@pytest.fixture(scope="session")
def flows(trips, districts):
    return geodp.privatize(
        trips.assign(to_lon=trips["lon"].to_numpy()[::-1], to_lat=trips["lat"].to_numpy()[::-1]),
        zones=districts,
        zone_id="code",
        to_x="to_lon",
        to_y="to_lat",
        time="time",
        timezone="America/New_York",
        slices="weekday",
        value="fare",
        value_range=(0, 60),
        epsilon=3,
        user="person",
    )


@pytest.fixture(scope="session")
def world():
    rng = np.random.default_rng(0)
    towns = rng.uniform((-175, -50), (175, 60), (40, 2))
    points = towns[(40 * rng.random(30_000) ** 2).astype(int)] + rng.normal(0, 2, (30_000, 2))
    return geodp.privatize(points, bounds=(-180, -90, 180, 90), epsilon=1, unit="row")


class Host(SimpleHTTPRequestHandler):
    """Python's own file server. Under /odd it acts as some hosts do: it shows a folder's page at
    an address with no slash, declares Latin-1, and labels compressed files as such."""

    def do_GET(self):
        if not self.path.startswith("/odd/"):
            return super().do_GET()
        path = Path(self.directory, self.path.removeprefix("/odd/"))
        path = path / "index.html" if path.is_dir() else path
        self.send_response(200)
        self.send_header("Content-Type", f"{self.guess_type(path)}; charset=iso-8859-1")
        self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        content = path.read_bytes()
        return self.wfile.write(content if path.suffix == ".bin" else gzip.compress(content, 1))

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="session")
def publish(tmp_path_factory):
    """Exports a release under a name, unless that is done already, and gives its address."""
    folder = tmp_path_factory.mktemp("host")

    def export(name, release, **options):
        if not (folder / name).exists():
            release.export(folder / name, **options)
        return f"http://127.0.0.1:{server.server_port}/{name}/"

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=folder)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield export
        server.shutdown()


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        playwright.expect.set_options(timeout=90_000)
        yield driver.chromium.launch(executable_path=chromium, args=FLAGS)


def _visit(browser, device):
    """Fails the test if a page logs an error or asks another machine for anything."""
    faults = []

    def log(line):
        if line.type == "error" and not line.text.startswith("Failed to load resource"):
            faults.append(line.text)

    with browser.new_context(reduced_motion="reduce", **device) as context:
        context.set_default_timeout(90_000)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", log)
        tab.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked.url))
        yield Visit(tab)
    assert faults == []


@pytest.fixture
def desktop(browser):
    yield from _visit(browser, DESKTOP)


@pytest.fixture
def phone(browser):
    yield from _visit(browser, PHONE)


@pytest.fixture(scope="module")
def at_city(browser, publish, city):
    """One tab for several tests, each of which starts by setting the address."""
    for visit in _visit(browser, DESKTOP):
        yield visit.open(publish("city", city))
