import numpy as np
import pytest
import shapely

from geodp.geometry.mask import Mask
from geodp.inference.masking import MaskedCells
from geodp.inference.prior import Prior
from geodp.inference.refinement import Refinement
from geodp.release.queries.traversal import box_moments
from geodp.release.tree import Tree


def test_even_pieces_keep_the_counts_and_the_variances_of_old_cells(random_tree, random_boxes):
    tree = random_tree(depth=10, rounds=3)
    refinement = Refinement(tree, spare=100)
    refinement.quarter(tree.leaves, tree.counts[tree.leaves])
    x0, y0, x1, y1 = refinement.partition.rects.T
    finer = refinement.shared_out((x1 - x0) * (y1 - y0) * 1.0)
    assert 90 < len(finer.leaves) - len(tree.leaves) <= 100
    for boxes, rows in ((random_boxes(99, 1024), 1), (finer.rects.astype(float), 2)):
        np.testing.assert_allclose(
            box_moments(finer, boxes)[:rows], box_moments(tree, boxes)[:rows], rtol=1e-5, atol=1e-9
        )


def test_a_mask_moves_mass_only_nearby(random_tree, release_of, dense):
    tree, site = random_tree(aligned=True), shapely.Point(8, 8).buffer(5)
    stencil = MaskedCells(Mask.read("EPSG:27700", None, site, None), release_of(tree).lattice)
    before, after = dense(tree), dense(stencil.applied(tree, 9999))
    rows, columns = np.indices(before.shape)
    touched = shapely.area(
        shapely.intersection(shapely.box(columns, rows, columns + 1, rows + 1), site)
    )
    assert after.min() >= 0
    assert not after[touched > 0].any()
    assert after[:16, :16].sum() == pytest.approx(before[:16, :16].sum())
    np.testing.assert_allclose(after[16:], before[16:], atol=1e-9)


def test_a_prior_keeps_counts_from_going_negative(random_tree, release_of, dense, rng):
    plain = random_tree(aligned=True, rounds=4)
    tree = Tree.of(
        plain.rects, plain.shape, plain.counts * 5, plain.variances * 9, plain.within_cell_variances
    )
    prior = Prior.of_grid(release_of(tree).lattice, dense(tree) * rng.exponential(size=(64, 64)))
    shaped = prior.applied(tree, 9999)
    assert len(shaped.leaves) > len(tree.leaves)
    assert shaped.counts.min() >= 0
    assert shaped.total == pytest.approx(tree.total)
