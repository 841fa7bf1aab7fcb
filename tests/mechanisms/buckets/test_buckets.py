import itertools

import numpy as np
import pytest

from geodp import linear
from geodp.inference.buckets import merged_edges
from geodp.mechanisms.buckets.greedy_h import Level, greedy_fractions
from tests.tables import patches, rms

LEVELS = [
    Level(np.array([[x, 0, x + size, 1] for x in range(0, 8, size)]), np.full(8 // size, size > 1))
    for size in (8, 4, 2, 1)
]


def test_dawa_wins_on_even_patches(error_of, rng):
    table = patches(64, rng.integers(200, size=(4, 4)))
    assert error_of("dawa", table, 0.1) < error_of("hierarchy", table, 0.1) / 2


def test_dawa_keeps_detail_where_there_is_some(map_of, rng):
    table = np.zeros((64, 64), int)
    table[:8, :8] = rng.integers(1000, size=(8, 8))
    errors = map_of("dawa", table) - table
    assert rms(errors[:8, :8]) < 4
    assert rms(errors[32:, 32:]) < 0.3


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
