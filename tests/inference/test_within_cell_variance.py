import numpy as np
import pytest

from geodp.inference.within_cell_variance import within_cell_variance


@pytest.mark.parametrize("clumps", [1, 3, 30])
def test_the_variance_bounds_what_a_cut_misplaces_however_points_clump(clumps, rng):
    sizes = np.full(clumps, 30 // clumps)
    west = (rng.random((20_000, clumps)) < 0.3) @ sizes
    (variance,) = within_cell_variance(np.array([[0, 0, 4, 4]]), np.array([30.0]), np.zeros(1))
    assert west.var() <= variance * 0.3 * 0.7 <= 1.1 * clumps * west.var()


def test_thin_cells_and_noisy_empty_ones_get_a_variance():
    rects = np.array([[0, 0, 4, 4], [0, 0, 4, 8], [0, 0, 40, 2], [0, 0, 2, 40]])
    within_cell_variances = within_cell_variance(rects, np.full(4, -2.0), np.full(4, 9.0))
    assert within_cell_variances.tolist() == [9, 9, 90, 90]
