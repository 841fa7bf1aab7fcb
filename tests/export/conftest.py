import numpy as np
import pytest

from geodp.api.release import Release
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.budget import Budget
from geodp.domain.manifest import Manifest
from geodp.domain.unit import Unit
from geodp.geometry.partition import Partition
from geodp.release.density_map import DensityMap
from geodp.release.tree import Shape, Tree

PLACES = {
    "city": ((-74.3, 40.45, -73.65, 40.95), "EPSG:4326"),
    "world": ((-180, -90, 180, 90), "EPSG:4326"),
    "antimeridian": ((176, -20, -177, -15), "EPSG:4326"),
    "past-180": ((200, 18, 206, 23), "EPSG:4326"),
    "pacific-world": ((0, -90, 360, 90), "EPSG:4326"),
    "pole": ((-30, 86, 40, 90), "EPSG:4326"),
    "courtyard": ((2.35, 48.85, 2.3505, 48.8503), "EPSG:4326"),
    "britain": ((0, 0, 700_000, 1_250_000), "EPSG:27700"),
    "feet": ((913_000, 120_000, 1_068_000, 273_000), "EPSG:2263"),
    "nad83": ((-125, 24, -66, 50), "EPSG:4269"),
    "mercator": ((-20_037_508, -2e7, 20_037_508, 2e7), "EPSG:3857"),
    "pacific-mercator": ((-20_037_508, -1e7, 20_037_508, 1e7), "EPSG:3832"),
    "fiji": ((1_800_000, 3_700_000, 2_300_000, 4_100_000), "EPSG:3460"),
    "mirrored": ((400_000, 900_000, 900_000, 1_250_000), "EPSG:5513"),
    "antarctica": ((-2.6e6, -2.3e6, 2.8e6, 2.4e6), "EPSG:3031"),
}
OFF_THE_GLOBE = {
    "equal-earth": ((-17.2e6, -8.39e6, 17.2e6, 8.39e6), "EPSG:8859"),
    "pacific-equal-earth": ((-18e6, -9e6, 18e6, 9e6), "EPSG:8858"),
    "mollweide": ((-18.04e6, -9.02e6, 18.04e6, 9.02e6), "ESRI:54009"),
    "mollweide-corner": ((4e6, 1e6, 18e6, 9e6), "ESRI:54009"),
    "robinson": ((-17e6, -8.6e6, 17e6, 8.6e6), "ESRI:54030"),
    "sinusoidal": ((-20e6, -10e6, 20e6, 10e6), "ESRI:54008"),
    "winkel": ((-16.4e6, -10e6, 16.4e6, 10e6), "ESRI:54042"),
    "goode": ((-20e6, -8.6e6, 20e6, 8.6e6), "ESRI:54052"),
    "albers-world": ((-12e6, -6e6, 12e6, 14e6), "EPSG:5070"),
    "albers-past-the-pole": ((-4e6, 0, 4e6, 9e6), "EPSG:5070"),
    "albers-southern": ((-16e6, -16e6, 16e6, 9e6), "EPSG:3577"),
    "past-the-antipode": ((-3.7e6, -4.8e6, 12.3e6, 11.2e6), "EPSG:3035"),
    "polar-world": ((-12.7e6, -12.7e6, 12.7e6, 12.7e6), "EPSG:6931"),
    "polar-hemisphere": ((-9e6, -9e6, 9e6, 9e6), "EPSG:6931"),
}
ROUND_THE_GLOBE = {
    "equidistant": ((-20e6, -20e6, 20e6, 20e6), "ESRI:54032"),
    "orthographic": ((-6.4e6, -6.4e6, 6.4e6, 6.4e6), "ESRI:102035"),
}


def release_of(place, trees, depth, slices=()):
    bounds, crs = (PLACES | OFF_THE_GLOBE | ROUND_THE_GLOBE)[place]
    lattice = Lattice.covering(Bounds(*bounds), crs, depth)
    facts = {"budget": Budget(epsilon=1.0), "unit": Unit(kind="row"), "mechanism": "identity"}
    return Release(DensityMap(Manifest(lattice=lattice, slices=slices, **facts), trees))


def tree_of(partition, counts, variance=2.0):
    shape = Shape(partition.parents)
    counts, variances = shape.summed(counts), shape.summed(np.full(len(counts), variance))
    return Tree.of(partition.rects, shape, counts, variances, np.abs(counts))


def whole(depth):
    return Partition(np.array([[0, 0, 1 << depth, 1 << depth]], np.int32))


@pytest.fixture(scope="session")
def uneven():
    """Make a release with about 200 cells of many sizes, some empty and some negative."""

    def tree(rng):
        partition = whole(12)
        cells = partition.split([0], 5, 3).cells
        for _ in range(4):
            cells = partition.split(rng.choice(cells, 5, replace=False), 3, 3).cells
        size = partition.is_leaf.sum()
        return tree_of(partition, rng.uniform(-10, 90, size) * (rng.random(size) < 0.9))

    def make(place="city", slices=()):
        rng = np.random.default_rng(1)
        return release_of(place, [tree(rng) for _ in slices or "1"], 12, slices)

    return make


@pytest.fixture(scope="session")
def gridded():
    """Make a release from a square array of counts, row 0 in the south."""

    def make(counts, place="city", variance=2.0):
        depth, counts = 12, np.asarray(counts, float)
        partition = whole(depth)
        pieces = partition.split([0], len(counts), len(counts))
        values = counts[pieces.row, pieces.column][np.argsort(pieces.cells)]
        return release_of(place, [tree_of(partition, values, variance)], depth)

    return make


@pytest.fixture(scope="session")
def striped():
    """Make a release of 4,096 strips, each as long as the bounds, from their counts."""

    def make(counts, place, upright):
        partition, cells = whole(12), [0]
        for _ in range(3):
            cells = partition.split(cells, *((16, 1) if upright else (1, 16))).cells
        return release_of(place, [tree_of(partition, counts)], 12)

    return make


@pytest.fixture(params=OFF_THE_GLOBE)
def off_the_globe(request, uneven):
    """A release in each of the world projections."""
    return uneven(request.param)


@pytest.fixture(params=PLACES)
def anywhere(request, uneven):
    """A release in each of the awkward places."""
    return uneven(request.param)
