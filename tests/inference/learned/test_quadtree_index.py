import numpy as np
import pytest

from geodp.geometry.partition import Partition
from geodp.inference.learned.quadtree_index import (
    OUTSIDE,
    ROOT,
    QuadtreeIndex,
    canonical_symmetry,
    quarters_under,
)

DEPTH = 5
WHOLE = np.array([[0, 0, 2**DEPTH, 2**DEPTH]])


@pytest.fixture
def tree(rng):
    tree, nodes = QuadtreeIndex(Partition(WHOLE), 4**DEPTH), np.array([ROOT])
    for _ in range(DEPTH):
        new = tree.split(nodes)
        nodes = np.arange(new.start, new.stop)
        nodes = nodes[rng.random(len(nodes)) < 0.7]
    return tree


def covering(rects, x, y, side):
    """The smallest node, of at least this side, that holds a lattice cell."""
    x0, y0, x1, y1 = rects.T
    found = np.flatnonzero((x0 <= x) & (x < x1) & (y0 <= y) & (y < y1) & (x1 - x0 >= side))
    return found[(x1 - x0)[found].argmin()] if len(found) else OUTSIDE


def test_leaves_tile_the_lattice(tree):
    covered = np.zeros((2**DEPTH, 2**DEPTH), int)
    for x0, y0, x1, y1 in tree.partition.rects[tree.leaves()]:
        covered[y0:y1, x0:x1] += 1
    assert np.all(covered == 1)
    assert tree.room == 4**DEPTH - len(tree.leaves())


def test_an_index_of_a_finished_partition_matches_one_that_grew_with_it(tree):
    again, nodes = QuadtreeIndex(tree.partition, 4**DEPTH), np.arange(tree.size)
    assert np.array_equal(again.level, tree.level)
    assert np.array_equal(again.first, tree.first)
    assert np.array_equal(again.around(nodes), tree.around(nodes))


def test_neighbours_match_a_search_by_position(tree):
    rects, nodes = tree.partition.rects, np.arange(tree.size)
    steps = [(i, j) for j in (-1, 0, 1) for i in (-1, 0, 1) if i or j]
    for (x, y, east, _), around in zip(rects[nodes], tree.around(nodes).T, strict=True):
        side = east - x
        assert list(around) == [covering(rects, x + i * side, y + j * side, side) for i, j in steps]


def test_the_canonical_symmetry_puts_the_fullest_quarter_first(rng):
    quarters = rng.random((4, 500))
    turned = np.take_along_axis(quarters, quarters_under(canonical_symmetry(quarters)), axis=0)
    assert np.all(turned.argmax(axis=0) == 0)
    assert np.all(turned[1] > turned[2])


@pytest.mark.parametrize("symmetry", range(8))
def test_a_symmetry_moves_children_ring_and_neighbours_alike(symmetry):
    tree, nodes = QuadtreeIndex(Partition(WHOLE), 4**DEPTH), np.array([ROOT])
    for _ in range(3):
        parents, nodes = nodes, np.arange(*tree.split(nodes).indices(tree.capacity))
    rects = tree.partition.rects
    centres, node = (rects[:, :2] + rects[:, 2:]) / 2, parents[[3]]

    def offsets(symmetry):
        symmetries = np.array([symmetry])
        seen = [
            tree.children(node, symmetries),
            tree.ring(node, symmetries),
            tree.around(node, symmetries),
        ]
        return centres[np.concatenate(seen).ravel()] - centres[node]

    matrix = np.linalg.lstsq(offsets(0), offsets(symmetry))[0]
    assert offsets(0) @ matrix == pytest.approx(offsets(symmetry), abs=1e-9)
    assert matrix @ matrix.T == pytest.approx(np.eye(2))
