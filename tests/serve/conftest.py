import threading
from contextlib import contextmanager

import httpx
import pytest

import geodp
from geodp.serve import listen
from geodp.serve.app import create_app

MARKUP = '<img src=x onerror="alert(1)"> & {z}'


@pytest.fixture(scope="session")
def release():
    """Three slices, of which one has a label that looks like HTML."""
    trips = geodp.sample.city_trips(60_000)
    trips["payment"] = trips["payment"].astype(str).mask(trips.index % 5 == 0, MARKUP)
    slicing = {"slice_by": "payment", "slices": ["card", "cash", MARKUP]}
    return geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=2, user="person", **slicing)


@pytest.fixture(scope="session")
def projected():
    place = {"bounds": (560_000, 4_480_000, 615_000, 4_535_000), "crs": 32618, "input_crs": 4326}
    trips = geodp.sample.city_trips(60_000)
    return geodp.privatize(trips, epsilon=1, unit="row", mechanism="adaptive-grid", **place)


@pytest.fixture(scope="session")
def serving():
    """Runs an application on a free port of loopback, and gives a client for it."""

    @contextmanager
    def run(app, root_path=""):
        with listen.bind("127.0.0.1", 0) as listener:
            server, url = listen.server(app, root_path), listen.address(listener)
            server.config.timeout_keep_alive = 3600  # Never close a connection as it is reused.
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                    yield client
            finally:
                server.should_exit = True
                thread.join()

    return run


@pytest.fixture(scope="session")
def client(release, serving):
    with serving(create_app(release, title=MARKUP, allow_hosts=["Maps.example.org"])) as client:
        yield client
