import numpy as np
import pytest

from geodp.release.queries.traversal import PEAK_DEVIATIONS, Profiles, box_moments, box_sums

GRID = np.array([3.0, 5.0])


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


def test_the_cut_leaves_are_those_that_a_search_of_all_finds(random_tree, random_boxes):
    tree, boxes = random_tree(rounds=4, signed=True), random_boxes(200)
    rects, counts = tree.rects[tree.leaves], tree.counts[tree.leaves]
    low, high = (np.clip(boxes[:, None, i : i + 2], rects[:, :2], rects[:, 2:]) for i in (0, 2))
    sides = rects[:, 2:] - rects[:, :2]
    parts = np.prod((high - low) / sides, axis=2)
    is_cut = (parts > 0) & (parts < 1)
    peaks = counts.clip(0) + PEAK_DEVIATIONS * np.sqrt(tree.variances[tree.leaves])
    strips = counts * np.minimum(np.mean(GRID / sides, axis=1) / 2, 4)
    expected = is_cut @ counts, is_cut @ strips, np.max(is_cut * peaks, axis=1) ** 2
    np.testing.assert_allclose(box_sums(tree, boxes, GRID)[2:], expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("aligned", [False, True])
def test_profiles_change_no_answer(random_tree, random_boxes, aligned):
    tree, boxes = random_tree(rounds=6, aligned=aligned, signed=True), random_boxes(2000)
    boxes[::5] = boxes[::5][:, [2, 1, 0, 3]]
    profiles = Profiles.of(tree, GRID)
    assert np.count_nonzero(profiles.starts) > 10
    assert len(profiles.table) <= 5 * len(tree.rects) + 1
    np.testing.assert_allclose(
        box_sums(tree, boxes, GRID, profiles=profiles), box_sums(tree, boxes, GRID), atol=1e-8
    )
