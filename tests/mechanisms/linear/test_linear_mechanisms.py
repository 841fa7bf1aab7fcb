import itertools

import numpy as np
import pytest

import geodp
from geodp import linear
from geodp.mechanisms.dense import box_sums
from geodp.mechanisms.trees.hierarchy import best_branching
from tests.tables import hill, rms, squared

OWN = linear.Kronecker(linear.hierarchy(16, 4), linear.haar(16))


@pytest.mark.parametrize("budget", [{"epsilon": 1}, {"mu": 0.3}], ids=str)
@pytest.mark.parametrize(
    ("mechanism", "strategy"),
    [
        ("identity", squared(linear.identity(16))),
        ("hierarchy(branching=4)", linear.quadtree(16, [0, 0, 1, 0, 1])),
        ("hierarchy(branching=2)", linear.quadtree(16, [0, 1, 1, 1, 1])),
        ("wavelet", squared(linear.haar(16))),
        (geodp.Matrix(strategy=OWN), OWN),
        ("matrix", None),
    ],
    ids=["identity", "fourfold", "binary", "wavelet", "own", "optimised"],
)
def test_simulation_agrees_with_the_expected_error(mechanism, strategy, budget, error_of):
    asked, gaussian = squared(linear.all_ranges(16)), "mu" in budget
    whole = strategy is not None
    strategy = strategy or linear.optimised(asked, gaussian=gaussian)
    expected = linear.expected_error(asked, strategy, integer_noise=whole, **budget)
    found = error_of(mechanism, hill(16, 9), *budget.values(), trials=100, gaussian=gaussian)
    assert found == pytest.approx(expected, rel=0.08)


def test_a_plain_matrix_serves_as_a_strategy(error_of):
    strategy = linear.quadtree(4, [1, 0, 2])
    expected = linear.expected_error(np.eye(16), strategy, epsilon=1)
    found = error_of(geodp.Matrix(strategy=strategy), hill(4, 9), measure=rms, trials=60)
    assert found == pytest.approx(expected, rel=0.1)


def test_hierarchies_and_optimised_strategies_beat_flat_cells_on_ranges(error_of):
    table = hill(256, 3)
    flat = linear.expected_error(squared(linear.all_ranges(256)), squared(np.eye(256)), epsilon=1)
    assert error_of("matrix", table) * 1.3 < error_of("hierarchy", table) < flat * 0.8
    assert [best_branching(side) for side in (1, 8, 64, 256, 1024)] == [2, 8, 8, 7, 6]


def test_the_wavelets_error_on_a_large_range_barely_grows_with_the_grid(error_of):
    def half(errors):
        return errors[: len(errors) // 2].sum()

    # Flat cells would give 128 here.
    assert error_of("wavelet", hill(128, 3), measure=half, trials=20) < 100


def test_a_strategy_fitted_to_the_workload_beats_the_general_one(error_of):
    cells = np.c_[np.arange(64), np.arange(64), np.arange(1, 65), np.arange(1, 65)]
    told = error_of("matrix", hill(64, 9), measure=rms, workload=cells * 1.0)
    assert told < error_of("matrix", hill(64, 9), measure=rms) / 1.5


def test_a_small_workload_is_best_measured_itself(error_of):
    boxes = np.array([[0, 0, 30, 64], [33, 5, 60, 60]])
    options = {"measure": lambda errors: rms(box_sums(errors, boxes)), "workload": boxes * 1.0}
    direct = error_of("matrix(strategy='workload')", hill(64, 9), **options)
    assert direct < error_of("identity", hill(64, 9), **options) / 5


def test_fourier_gives_a_non_negative_table_with_accurate_marginals(map_of, rng):
    table = rng.poisson(hill(128, 2))
    estimate = map_of("fourier(order=1)", table)
    assert estimate.min() >= 0
    for bit, axis in itertools.product(range(7), (0, 1)):
        gaps = (estimate - table).sum(axis)
        assert abs(gaps[np.arange(128) >> bit & 1 == 1].sum()) < 80  # Flat cells: 128 typically.


@pytest.mark.parametrize("mechanism", ["fpa(frequencies=2)", "efpa"])
def test_low_frequencies_win_on_a_smooth_map(mechanism, error_of):
    smooth = error_of(mechanism, hill(64, 50), 0.1, measure=rms)
    assert smooth < error_of("identity", hill(64, 50), 0.1, measure=rms) / 5


def test_efpa_keeps_more_frequencies_when_the_map_has_them(error_of):
    wave = np.cos(5 * np.pi * (np.arange(32) + 0.5) / 32)
    table = np.rint(500 + 500 * np.outer(wave, wave)).astype(int)
    assert error_of("fpa(frequencies=4)", table, measure=rms) > 200
    assert error_of("efpa", table, measure=rms) < 3


def test_compressive_finds_a_few_hot_spots_from_few_sums(map_of, rng):
    table = np.zeros(128 * 128, int)
    table[rng.choice(table.size, 5, replace=False)] = 2000
    estimate = map_of("compressive(terms=5, basis='cells')", table.reshape(128, 128))
    assert np.array_equal(np.flatnonzero(estimate), np.flatnonzero(table))
    assert estimate.ravel() == pytest.approx(table, abs=60)


def test_projection_answers_many_queries_of_low_rank_through_few(error_of, rng):
    spans = list(itertools.combinations([0, 50, 128], 2))
    boxes = np.array([(x0, y0, x1, y1) for x0, x1 in spans for y0, y1 in spans])
    options = {"measure": lambda errors: rms(box_sums(errors, boxes)), "workload": boxes * 1.0}
    table = rng.integers(5, size=(128, 128))
    assert error_of("projection", table, **options) < error_of("identity", table, **options) / 5
