import numpy as np
import pytest


@pytest.mark.parametrize("size", [3, 999, 1000])
def test_an_answer_does_not_depend_on_earlier_questions(
    size, random_tree, release_of, random_boxes
):
    release, boxes = release_of(random_tree()), random_boxes(size)
    first = release.count(boxes), *release.estimate(boxes)
    release.count(large := random_boxes(20_000))
    release.estimate(large)
    assert np.array_equal((release.count(boxes), *release.estimate(boxes)), first)
