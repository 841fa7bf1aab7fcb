"""Random trees, and brute-force answers about them."""

import numpy as np
import pytest

from geodp.api.release import Release
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.budget import Budget
from geodp.domain.manifest import FATES, Manifest
from geodp.domain.unit import Unit
from geodp.geometry.partition import Partition
from geodp.release.density_map import DensityMap
from geodp.release.tree import Shape, Tree


@pytest.fixture
def random_tree(rng):
    """Make a tree of uneven grids and cuts, with some empty leaves."""

    def make(depth=6, rounds=5, signed=False, aligned=False):
        partition = Partition(Lattice(Bounds(0, 0, 1, 1), depth).whole)
        for round_ in range(rounds):
            leaves = np.flatnonzero(partition.is_leaf)
            leaves = leaves[(rng.random(len(leaves)) < 0.7) | (round_ < 2)]
            grids = np.full((2, 1), 2) if aligned else rng.integers(1, 5, (2, len(leaves)))
            partition.split(leaves, *np.maximum(grids, 2 * (round_ == 0)))
        nodes = len(partition.rects)
        counts = (rng.exponential(10, nodes) - 3 * signed) * (rng.random(nodes) < 0.8)
        return Tree.of(
            partition.rects, Shape(partition.parents), counts, *rng.uniform(1, 9, (2, nodes))
        )

    return make


@pytest.fixture
def release_of():
    """Wrap trees in a release. By default its map coordinates are the lattice's."""

    def make(*trees, bounds=None, crs=None, slices=()):
        side = int(trees[0].rects[0, 2])
        crs = crs or ("EPSG:4326" if bounds else "EPSG:27700")
        lattice = Lattice.covering(
            Bounds(*(bounds or (0, 0, side, side))), crs, side.bit_length() - 1
        )
        manifest = Manifest(
            budget=Budget(epsilon=1),
            unit=Unit(kind="row"),
            lattice=lattice,
            mechanism="test",
            fates=dict.fromkeys(FATES, 0),
            slices=slices,
        )
        return Release(DensityMap(manifest, trees))

    return make


@pytest.fixture
def dense():
    """The count in every lattice cell, row 0 in the south."""

    def paint(*trees):
        grid = np.zeros(trees[0].rects[0, 2:])
        for tree in trees:
            for leaf in tree.leaves:
                x0, y0, x1, y1 = tree.rects[leaf]
                grid[y0:y1, x0:x1] += tree.counts[leaf] / ((x1 - x0) * (y1 - y0))
        return grid

    return paint


@pytest.fixture
def brute(dense):
    """Integrate over boxes in lattice coordinates, cell by cell."""

    def integrate(trees, boxes):
        grid, boxes = dense(*trees), np.asarray(boxes, float)
        lines = np.arange(len(grid) + 1)
        across, up = (np.diff(np.clip(lines, boxes[:, [a]], boxes[:, [a + 2]])) for a in (0, 1))
        return np.sum((up @ grid) * across, axis=1)

    return integrate


@pytest.fixture
def random_boxes(rng):
    """Boxes of all sizes, a fifth of their edges on lattice lines."""

    def make(count, side=64, margin=0):
        edges = rng.uniform(-margin, side + margin, (count, 2, 2))
        edges[:, 1] += (edges[:, 0] - edges[:, 1]) * rng.random((count, 2)) ** 3
        edges = np.where(rng.random(edges.shape) < 0.2, edges.round(), edges)
        return np.sort(edges, axis=1).reshape(count, 4)

    return make
