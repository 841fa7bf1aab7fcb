import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from geodp.builder import build
from geodp.cli import main
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.errors import spelled_as
from geodp.domain.job import Job
from geodp.domain.spelling import FLAGS
from geodp.trusted.calibration import Calibration
from geodp.trusted.census import Census
from geodp.trusted.curator import Curator
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import MapQueryable

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

SYSTEM_ENTROPY = {kind: kind.__init__.__defaults__ for kind in (Noise, Census)}
"""All that a build draws at random. The last default of each is its source of entropy."""


def seed_noise():
    for seed, (kind, defaults) in enumerate(SYSTEM_ENTROPY.items()):
        kind.__init__.__defaults__ = (*defaults[:-1], np.random.default_rng(seed).bytes)


def pytest_fixture_setup(fixturedef):
    """Builds in this process get seeded noise, whatever order the tests run in."""
    if fixturedef.scope != "function":
        seed_noise()


@pytest.fixture(autouse=True)
def _seeded_noise():
    seed_noise()


@pytest.fixture(autouse=True)
def _spelling():
    """Messages are checked as they are written, with flags. tests/api checks them as keywords."""
    with spelled_as(FLAGS):
        yield


@pytest.fixture
def system_noise():
    """Noise as users get it."""
    for kind, defaults in SYSTEM_ENTROPY.items():
        kind.__init__.__defaults__ = defaults


@pytest.fixture(scope="session")
def shared():
    """Real data kept beside the checkout, which may not be redistributed."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the folder of real data is not beside the checkout")
    return folder


@pytest.fixture
def rng():
    """A seeded generator. Its ``bytes`` method stands in for ``os.urandom``."""
    return np.random.default_rng(0)


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keep builds in wider fixtures out of the user's own ledger."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEODP_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_cloud():
    """No S3 client looks for the user's credentials, or leaves this machine."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:0")
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty GEODP_HOME for each test."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("GEODP_HOME", str(folder))
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; returns its exit status, output and errors."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


class BruteTally:
    """Counts by looking at every point, given as (column, row)."""

    row_weight = 1

    def __init__(self, cells, lattice):
        self.lattice = lattice
        self.x, self.y = np.asarray(cells, np.int64).reshape(-1, 2).T

    def count(self, rects):
        x0, y0, x1, y1 = np.asarray(rects).T[:, :, None]
        return ((self.x >= x0) & (self.x < x1) & (self.y >= y0) & (self.y < y1)).sum(axis=1)


@pytest.fixture
def queryable_of(rng):
    """Make a queryable over a few points, given as (column, row), with seeded noise."""

    def make(cells, depth=4, strength=1, gaussian=False, noise=None):
        lattice = Lattice(Bounds(0, 0, 1, 1), depth)
        calibration = Calibration(Fraction(strength), gaussian)
        return MapQueryable(BruteTally(cells, lattice), calibration, noise or Noise(rng.bytes))

    return make


@pytest.fixture
def curator_of(rng):
    """Make a curator whose census is given, with seeded noise and no ledger."""

    def make(census, noise=None, **options):
        job = Job.from_options(bounds=(0, 0, 1, 1), **options)
        curator = Curator(
            {"lon": [], "lat": [], "id": []}, job, None, noise=noise or Noise(rng.bytes)
        )
        curator._census = census
        return curator

    return make


@pytest.fixture
def seeded_build(rng):
    """Like ``geodp.privatize``, with seeded noise and no ledger."""

    def run(points, **options):
        return build(points, Job.from_options(**options), ledger=None, noise=Noise(rng.bytes))

    return run
