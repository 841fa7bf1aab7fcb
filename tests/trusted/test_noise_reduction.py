import numpy as np
import pytest
from scipy import stats

import geodp
from geodp.domain.budget import WHOLE
from geodp.trusted.noise_reduction import NoiseReduction
from geodp.trusted.queryable import ROOT

STEP = WHOLE // 10


@pytest.mark.parametrize("gaussian", [False, True])
def test_two_looks_are_as_good_as_one_for_their_summed_price(gaussian, queryable_of):
    queryable = queryable_of([(0, 0)] * 500, depth=8, strength=0.25, gaussian=gaussian)
    cells, looks = queryable.split(ROOT, 256, 256).cells, NoiseReduction(queryable, STEP)
    looks.measure(cells, np.full(len(cells), 3))
    answers = looks.measure(cells, np.full(len(cells), 5))
    full = (queryable.rects[cells, :2] == 0).all(axis=1)
    expected = 1 / (0.8 * 0.25**2) if gaussian else stats.dlaplace.var(0.8 * 0.25)
    assert answers[~full].var() == pytest.approx(expected, rel=0.05)
    assert answers[full] == pytest.approx(500, abs=50)
    assert np.all(queryable.remaining(cells) == 2 * STEP)


@pytest.mark.parametrize("gaussian", [False, True])
def test_children_start_afresh_with_what_is_left(gaussian, queryable_of):
    queryable = queryable_of([(0, 0), (0, 1), (9, 9)], strength=10**4, gaussian=gaussian)
    looks = NoiseReduction(queryable, STEP)
    assert looks.measure(ROOT, np.array([4])).tolist() == [3]
    cells = queryable.split(ROOT, 2, 2).cells
    with pytest.raises(geodp.BudgetError):
        looks.measure(cells, np.array([6, 6, 6, 7]))
    assert looks.measure(cells, np.array([6, 6, 6, 6])).tolist() == [2, 0, 0, 1]


@pytest.mark.parametrize(
    ("cells", "steps"),
    [([1, 1], [1, 1]), ([0], [1]), ([1], [0]), ([1], [-1]), ([1, 2], [1]), ([1], [2**62 + 1])],
)
def test_overlaps_refunds_and_overflows_are_refused(cells, steps, queryable_of):
    queryable = queryable_of([(1, 1)])
    queryable.split(ROOT, 2, 1)
    with pytest.raises(ValueError, match=r"distinct leaves|positive number"):
        NoiseReduction(queryable, STEP).measure(np.array(cells), np.array(steps))
    assert np.all(queryable.remaining([1, 2]) == WHOLE)
