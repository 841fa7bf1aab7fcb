import numpy as np
import pytest

from geodp.release.queries.traversal import Profiles, box_moments


def leaf_covariance(tree):
    """The error model of Tree, spelled out as a dense matrix."""
    variances = tree.variances.astype(float)
    covariance = np.zeros((len(variances),) * 2)
    covariance[0, 0] = variances[0]
    for parent in np.flatnonzero(~tree.shape.is_leaf):
        family = np.flatnonzero(tree.shape.parents == parent)
        w = variances[family]
        covariance[family] = np.outer(w / w.sum(), covariance[parent])
        covariance[:, family] = np.outer(covariance[:, parent], w / w.sum())
        covariance[np.ix_(family, family)] += np.diag(w) - np.outer(w, w) / w.sum()
    return covariance[np.ix_(tree.leaves, tree.leaves)]


@pytest.mark.parametrize("wraps", [False, True])
def test_variances_equal_the_dense_model(random_tree, random_boxes, wraps):
    tree, boxes = random_tree(rounds=3), random_boxes(50)
    x0, y0, x1, y1 = tree.rects[tree.leaves].T
    west, south, east, north = boxes.T[:, :, None]
    across = (np.clip(east, x0, x1) - np.clip(west, x0, x1)) / (x1 - x0)
    up = (np.clip(north, y0, y1) - np.clip(south, y0, y1)) / (y1 - y0)
    parts, asked = ((1 - across) * up, boxes[:, [2, 1, 0, 3]]) if wraps else (across * up, boxes)
    noise = np.sum((parts @ leaf_covariance(tree)) * parts, axis=1)
    within = (parts * (1 - parts)) @ tree.within_cell_variances[tree.leaves]
    wide = boxes[:, 0] < boxes[:, 2]
    np.testing.assert_allclose(
        box_moments(tree, np.ascontiguousarray(asked))[:, wide],
        np.array([parts @ tree.counts[tree.leaves], noise + within])[:, wide],
        atol=1e-8,
    )


@pytest.mark.parametrize("aligned", [False, True])
def test_profiles_change_no_answer(random_tree, random_boxes, aligned):
    tree, boxes = random_tree(rounds=6, aligned=aligned, signed=True), random_boxes(2000)
    boxes[::5] = boxes[::5][:, [2, 1, 0, 3]]
    profiles = Profiles.of(tree)
    assert np.count_nonzero(profiles.starts) > 10
    assert len(profiles.table) <= 5 * len(tree.rects) + 1
    np.testing.assert_allclose(
        box_moments(tree, boxes, profiles=profiles), box_moments(tree, boxes), atol=1e-8
    )
