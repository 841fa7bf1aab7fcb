"""Each mechanism on the data that it is designed for, doing what its paper says."""

import itertools

import numpy as np
import pytest

import geodp
from geodp import linear
from geodp.geometry.hilbert import hilbert_order
from geodp.inference.buckets import merged_edges
from geodp.inference.estimators import estimate
from geodp.linear.workloads import sample_boxes
from geodp.mechanisms.buckets.greedy_h import Level, greedy_fractions
from geodp.mechanisms.dense import box_sums
from geodp.mechanisms.trees.hierarchy import best_branching


def squared(matrix):
    return linear.Kronecker(matrix, matrix)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def range_error(errors):
    """The RMSE over all rectangles."""
    asked = linear.all_ranges(len(errors))
    return np.sqrt(np.sum(asked.matrix @ errors @ asked.matrix * errors)) / asked.queries


@pytest.fixture
def error_of(map_of):
    def run(mechanism, table, strength=1, measure=range_error, trials=3, **hints):
        maps = [map_of(mechanism, table, strength, **hints) for _ in range(trials)]
        return rms([measure(estimate - table) for estimate in maps])

    return run


def patches(side, values):
    return np.kron(values, np.ones((side // len(values),) * 2, int))


def hill(side, height):
    wave = 1 + np.cos(np.pi * (np.arange(side) + 0.5) / side)
    return np.rint(height * np.outer(wave, wave)).astype(int)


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


def test_dawa_wins_on_even_patches(error_of, rng):
    table = patches(64, rng.integers(200, size=(4, 4)))
    assert error_of("dawa", table, 0.1) < error_of("hierarchy", table, 0.1) / 2


def test_dawa_keeps_detail_where_there_is_some(map_of, rng):
    table = np.zeros((64, 64), int)
    table[:8, :8] = rng.integers(1000, size=(8, 8))
    errors = map_of("dawa", table) - table
    assert rms(errors[:8, :8]) < 4
    assert rms(errors[32:, 32:]) < 0.3


LEVELS = [
    Level(np.array([[x, 0, x + size, 1] for x in range(0, 8, size)]), np.full(8 // size, size > 1))
    for size in (8, 4, 2, 1)
]


def test_greedy_h_measures_what_the_workload_asks():
    cells = greedy_fractions(LEVELS, LEVELS[3].rects, gaussian=False)
    assert [each.max() for each in cells] == [0, 0, 0, 1]
    assert greedy_fractions(LEVELS, LEVELS[0].rects, gaussian=False)[0] == pytest.approx(0.9)


@pytest.mark.parametrize("gaussian", [False, True])
def test_greedy_h_gives_the_root_the_best_fraction(gaussian):
    boxes = np.array([[0, 0, 8, 1]] * 9 + [[0, 0, 4, 1]] * 9 + [[1, 0, 7, 1], [0, 0, 7, 1]])
    fractions = greedy_fractions(LEVELS, boxes, gaussian)

    def error(root):
        left, shares = np.ones(1), []
        for fraction in [root, *fractions[1:]]:
            shares.append(left * fraction)
            left = (left - shares[-1]).repeat(2)
        weights = np.concatenate(shares)[:, None] ** (0.5 if gaussian else 1)
        asked = linear.ranges(boxes[:, 0], boxes[:, 2], 8)
        return np.linalg.norm(asked @ np.linalg.pinv(weights * linear.hierarchy(8)))

    assert 0 < fractions[0][0] == min(np.linspace(0, 0.9, 19), key=error)


def test_noise_first_merges_the_papers_example():
    counts = np.array([1.0, 2, 1, 3, 5, 1, 1])
    runs = np.split(counts, merged_edges(counts, price=2.5)[1:-1])
    assert [run.tolist() for run in runs] == [[1, 2, 1], [3, 5], [1, 1]]
    assert sum(len(run) * run.var() + 2 for run in runs) == pytest.approx(8.67, abs=0.005)


def test_noise_first_finds_the_best_runs(rng):
    def cost(inner):
        return sum(len(run) * run.var() + 3 for run in np.split(counts, inner))

    counts = rng.normal(0, 2, 9)
    choices = (c for n in range(9) for c in itertools.combinations(range(1, 9), n))
    assert tuple(merged_edges(counts, 3)[1:-1]) == min(choices, key=cost)


def test_noise_first_wins_on_single_cells(error_of, rng):
    table = patches(32, rng.integers(50, size=(4, 4)))
    merged = error_of("noise-first", table, measure=rms)
    assert merged < error_of("identity", table, measure=rms) * 0.7


def test_structure_first_wins_on_long_ranges(error_of):
    table = patches(64, [[0, 80], [0, 80]])
    chosen = error_of("structure-first(buckets=2, cap=80)", table, trials=2)
    assert chosen < error_of("identity", table) / 2


def test_partitions_are_fine_only_where_points_are(queryable_of, rng):
    queryable = queryable_of(rng.integers(1 << 14, size=(3000, 2)), depth=20, strength=5)
    measured = geodp.Partitions().measure(queryable, geodp.mechanisms.base.Hints(queryable.lattice))
    tree = estimate(measured, queryable.lattice)
    lines = np.unique(tree.rects[:, 0])
    assert np.count_nonzero(lines <= 1 << 14) > 20
    assert np.count_nonzero(lines > 1 << 14) <= 1
    assert tree.counts[tree.leaves].max() < 30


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


def test_mwem_learns_the_workload_round_by_round(error_of):
    table, boxes = hill(32, 50), sample_boxes(32, 200)
    options = {"measure": lambda errors: abs(box_sums(errors, boxes)).max(), "trials": 1}
    errors = [
        error_of(f"mwem(rounds={n})", table, workload=boxes * 1.0, **options) for n in (1, 40)
    ]
    assert errors[1] < errors[0] / 10


def test_mwem_beats_measuring_every_query_when_the_budget_is_small(error_of):
    table, boxes = hill(32, 50), sample_boxes(32, 500)
    options = {"measure": lambda errors: rms(box_sums(errors, boxes)), "workload": boxes * 1.0}
    direct = error_of("matrix(strategy='workload')", table, 0.02, **options)
    assert error_of("mwem", table, 0.02, **options) < direct / 2


def test_dual_query_makes_a_few_synthetic_points_that_answer_all_queries(map_of):
    table, boxes = hill(16, 1000), sample_boxes(16, 200)
    estimate = map_of("dual-query(rounds=60)", table, workload=boxes * 1.0)
    points = estimate / estimate.sum() * 60
    assert points == pytest.approx(np.rint(points))
    assert abs(box_sums(table.mean() - table, boxes)).max() > 0.3 * table.sum()
    assert abs(box_sums(estimate - table, boxes)).max() < 0.12 * table.sum()


def test_net_draws_databases_by_their_worst_error(map_of):
    # With one point, the candidates' worst errors are about N minus their cell's count.
    table = np.array([[20_004, 20_000], [0, 0]])
    picks = [map_of("net(points=1)", table, 0.5).argmax() for _ in range(300)]
    odds = np.exp(0.5 * 0.98 * 0.9 / 2 * 4)
    assert set(picks) == {0, 1}
    assert picks.count(0) / 300 == pytest.approx(odds / (1 + odds), abs=0.15)
    assert map_of("net(points=4)", [[3000, 0], [1000, 0]], 9) == pytest.approx(
        np.array([[3000, 0], [1000, 0]]), rel=0.01
    )


def test_the_hilbert_curve_steps_to_a_neighbour_and_visits_every_cell():
    row, column = np.divmod(order := hilbert_order(32), 32)
    assert sorted(order) == list(range(1024))
    assert np.all(abs(np.diff(row)) + abs(np.diff(column)) == 1)
