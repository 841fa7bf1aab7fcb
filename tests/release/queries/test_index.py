import numpy as np
import pytest

from geodp.release.queries.indexing import build_index
from geodp.release.queries.traversal import box_moments


@pytest.mark.parametrize("rounds", [0, 1, 5])
@pytest.mark.parametrize("layers", [1, 3])
def test_counts_equal_brute_force(random_tree, random_boxes, brute, rounds, layers):
    trees = [random_tree(8, rounds, signed=True) for _ in range(layers)]
    boxes = np.r_[random_boxes(999, 256), [[0, 0, 256, 256], [256] * 4]]
    np.testing.assert_allclose(build_index(trees).counts(boxes), brute(trees, boxes), atol=1e-7)


def test_a_deep_uneven_tree_is_exact_in_proportionate_memory(random_tree, random_boxes):
    tree, boxes = random_tree(depth=22, rounds=7), random_boxes(2000, 1 << 22)
    boxes[::5] = boxes[::5][:, [2, 1, 0, 3]]
    index = build_index([tree])
    np.testing.assert_allclose(index.counts(boxes), box_moments(tree, boxes)[0], atol=1e-6)
    assert index.tables.size < 64 * len(tree.leaves)


def test_an_empty_release_answers_a_large_batch(random_tree, release_of, random_boxes):
    assert not release_of(random_tree().scaled(0)).count(random_boxes(20_000)).any()
