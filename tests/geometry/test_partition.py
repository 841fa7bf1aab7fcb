import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodp.geometry.partition import MAX_CHILDREN, Partition

SIDE = 128


@given(st.integers(0, 2**32))
def test_leaves_tile_the_lattice_after_any_splits(seed):
    rng, partition = np.random.default_rng(seed), Partition(np.array([[0, 0, SIDE, SIDE]]))
    for most in rng.permutation([3, 6, 40]):
        leaves = np.flatnonzero(partition.is_leaf)
        cells = rng.permutation(leaves)[: rng.integers(1, 6)]
        shapes = rng.integers(1, most, (len(cells), 2))
        pieces = partition.split(cells, *shapes.T)
        for cell, owner, column, row in zip(*pieces, strict=True):
            x0, y0, x1, y1 = partition.rects[cells[owner]].tolist()
            columns, rows = np.minimum(shapes[owner], (x1 - x0, y1 - y0))
            xs = [x0 + (x1 - x0) * i // columns for i in (column, column + 1)]
            ys = [y0 + (y1 - y0) * j // rows for j in (row, row + 1)]
            assert partition.rects[cell].tolist() == [xs[0], ys[0], xs[1], ys[1]]
    cover = np.zeros((SIDE, SIDE), int)
    for x0, y0, x1, y1 in partition.rects[partition.is_leaf]:
        cover[y0:y1, x0:x1] += 1
    assert np.all(cover == 1)
    assert np.all(partition.parents < np.arange(len(partition.parents)))
    assert np.bincount(partition.parents[1:], minlength=1).max() <= MAX_CHILDREN


def test_splitting_nothing_changes_nothing():
    partition = Partition(np.array([[0, 0, 4, 4]]))
    assert len(partition.split(np.empty(0, int), 2, 2).cells) == 0
    assert partition.split([0], 1, 1).cells.tolist() == [0]
    assert len(partition.rects) == 1


@pytest.mark.parametrize("line", [0, 4, -1, 9])
def test_a_cut_must_pass_through_its_cell(line):
    with pytest.raises(ValueError, match="pass through"):
        Partition(np.array([[0, 0, 4, 4]])).cut([0], 1, np.array([line]))


def test_quartering_equals_the_general_grid():
    quick, general = (Partition(np.array([[0, 0, 21, 14]])) for _ in range(2))
    cells = np.array([0])
    for _ in range(5):
        pieces = quick.split(cells, 2, 2)
        assert np.array_equal(pieces, general.split(cells, np.full(len(cells), 2), 2))
        cells = pieces.cells[::-1]
    assert np.array_equal(quick.rects, general.rects)
    assert np.array_equal(quick.parents, general.parents)
