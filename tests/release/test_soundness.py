import itertools

import numpy as np
import pytest

from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.geometry.partition import Partition
from geodp.release import soundness
from geodp.release.tree import Shape, Tree

LATTICE = Lattice(Bounds(0, 0, 1, 1), 3)


def accepted(rects, parents):
    tree = Tree.of(rects, Shape(parents), *np.ones((3, len(rects))))
    try:
        soundness.check_tree(tree, LATTICE)
    except ValueError:
        return False
    return True


def painted(rects):
    canvas = np.zeros((9, 9), int)
    for x0, y0, x1, y1 in rects:
        canvas[x0:x1, y0:y1] += 1
    return canvas


def tiles(rects, parents):
    return all(
        np.array_equal(painted(rects[parents == parent]), painted(rects[[parent]]))
        for parent in set(parents[1:])
    )


@pytest.mark.parametrize("chunk", [5, 1 << 13])
def test_a_tree_is_accepted_exactly_if_painting_it_shows_a_tiling(chunk, monkeypatch):
    """Each node in turn takes another's rectangle, trades with it, or has an edge moved."""
    monkeypatch.setattr(soundness, "_CHUNK", chunk)
    partition = Partition(LATTICE.whole)
    partition.split(partition.split([0], 4, 4).cells[[0, 15]], 2, 1)
    good, parents = partition.rects, partition.parents
    assert accepted(good, parents)
    for one, other in itertools.permutations(range(1, len(good)), 2):
        copied, traded, moved = good.copy(), good.copy(), good.copy()
        copied[one] = good[other]
        traded[[one, other]] = good[[other, one]]
        moved[one, other % 4] = other % 9
        for rects in (copied, traded, moved):
            assert accepted(rects, parents) == tiles(rects, parents)
