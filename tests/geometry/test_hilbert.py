import numpy as np

from geodp.geometry.hilbert import hilbert_order


def test_the_hilbert_curve_steps_to_a_neighbour_and_visits_every_cell():
    row, column = np.divmod(order := hilbert_order(32), 32)
    assert sorted(order) == list(range(1024))
    assert np.all(abs(np.diff(row)) + abs(np.diff(column)) == 1)
