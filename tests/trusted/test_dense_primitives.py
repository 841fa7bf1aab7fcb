"""The primitives on grids and axes: what they compute, what they cost, and what they refuse."""

import itertools
import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from geodp import BudgetError, linear
from geodp.domain.budget import WHOLE
from geodp.evaluate.audit.tape import Tape, privacy_loss
from geodp.trusted.baselines.buckets import even_blocks, even_edges
from geodp.trusted.baselines.choices import choose_best_guesses, choose_cutoff, choose_wrong_guess
from geodp.trusted.baselines.histogram import MOST_POINTS, Histogram
from geodp.trusted.baselines.linear import measure_pairs, measure_product
from geodp.trusted.baselines.segments import private_segments
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import MapQueryable

CELLS = list(itertools.product(range(4), repeat=2))
ORDER = np.arange(16)
Y, X = np.array([[1, -2, 0, 3], [4, 0, 1, 1]]), np.array([[0, 5, -1, 2], [1, 1, 1, -3]])
BOXES = [[0, 0, 2, 2], [1, 0, 4, 3], [3, 3, 4, 4]]
COSINES = linear.rounded(linear.cosines(4))

PRIMITIVES = {
    "product": lambda h: measure_product(h, Y, X, WHOLE),
    "kept": lambda h: measure_product(h, Y, X, WHOLE, [[True, False], [True, True]]),
    "flat": lambda h: measure_product(h, linear.haar(16), [[1]], WHOLE),
    "pairs": lambda h: measure_pairs(h, Y, X, WHOLE),
    "wrong guess": lambda h: choose_wrong_guess(h, BOXES, [3, 0, 9], WHOLE),
    "best guesses": lambda h: choose_best_guesses(h, BOXES, [[90, 0, 0], [-90, 0, 0]], WHOLE),
    "cutoff": lambda h: choose_cutoff(h, COSINES, [0, 1, 2, 3], WHOLE),
    "blocks": lambda h: even_blocks(h, ORDER, 1, 2, WHOLE),
    "edges": lambda h: even_edges(h, ORDER, 3, 4, WHOLE // 2),
    "edges in units": lambda h: even_edges(h, ORDER, 3, 10**12, WHOLE // 2),
    "segments": lambda h: private_segments(h.queryable, 0, 4, 5, WHOLE),
}
TIGHT = ["product", "kept", "flat", "pairs", "wrong guess", "best guesses", "blocks", "segments"]


class Scaled:
    def __init__(self, tally, factor):
        self.lattice, self.row_weight = tally.lattice, 1
        self.count = lambda rects: tally.count(rects) * factor


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("name", PRIMITIVES)
def test_no_added_point_costs_more_than_was_charged(name, gaussian, queryable_of, rng):
    losses = []
    for points in ([], CELLS[1:] * 3, rng.integers(4, size=(25, 2)).tolist()):
        first = Tape()
        queryable = queryable_of(points, 2, gaussian=gaussian, noise=first)
        PRIMITIVES[name](Histogram(queryable, 4))
        assert queryable.remaining()[0] == 0
        for cell in CELLS:
            second = Tape(first.calls)
            neighbour = queryable_of([*points, cell], 2, gaussian=gaussian, noise=second)
            PRIMITIVES[name](Histogram(neighbour, 4))
            losses.append(privacy_loss(first.calls, second.calls, gaussian))
    assert max(losses) <= 1 + 1e-9
    assert name not in TIGHT or max(losses) > 0.999


@pytest.mark.parametrize("name", PRIMITIVES)
def test_nothing_is_answered_if_any_place_lacks_the_budget(name, queryable_of):
    queryable = queryable_of(CELLS, 2, noise=(tape := Tape()))
    queryable.measure(queryable.split([0], 2, 2).cells[:1], WHOLE // 2 + 1)
    with pytest.raises(BudgetError):
        PRIMITIVES[name](Histogram(queryable, 4))
    assert len(tape.calls) == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda h: Histogram(h.queryable, 3),
        lambda h: measure_product(h, Y / 2, X, 1),
        lambda h: measure_product(h, Y * 1000, X * 1000, 1),
        lambda h: measure_product(h, np.full((1, 4), -(2**63)), X, 1),
        lambda h: measure_product(h, np.ones((3000, 4), int), np.ones((3000, 4), int), 1),
        lambda h: measure_pairs(h, Y[:1], X, 1),
        lambda h: choose_wrong_guess(h, [[2, 0, 1, 4]], [0], 1),
        lambda h: choose_wrong_guess(h, [[-1, 0, 1, 4]], [0], 1),
        lambda h: choose_wrong_guess(h, BOXES, [0.5, 1, 1], 1),
        lambda h: choose_best_guesses(h, BOXES, [[2**62, 1, 1]], 1),
        lambda h: even_blocks(h, ORDER // 2, 1, 1, 1),
        lambda h: even_edges(h, ORDER, 17, 1, 1),
        lambda h: even_edges(h, ORDER, 2, -1, 1),
        lambda h: private_segments(h.queryable, 2, 4, 1, 1),
    ],
)
def test_inputs_that_would_break_a_proof_are_refused(call, queryable_of):
    queryable = queryable_of(CELLS, 2)
    with pytest.raises((TypeError, ValueError)):
        call(Histogram(queryable, 4))
    assert queryable.remaining()[0] == WHOLE


def test_answers_are_exact_up_to_the_largest_total(queryable_of):
    small = queryable_of([(1, 3)], 2, strength=10**12)
    tally = Scaled(small._exact, MOST_POINTS)
    histogram = Histogram(MapQueryable(tally, small.calibration, small._noise), 4)
    answers, _ = measure_product(histogram, COSINES, COSINES, 1000)
    assert answers.tolist() == [
        int(y) * int(x) * MOST_POINTS for y in COSINES[:, 3] for x in COSINES[:, 1]
    ]
    assert choose_cutoff(histogram, COSINES, [0] * 4, 1000) == 4
    assert even_blocks(histogram, ORDER, 1, 0, 1000)[13] == 1
    assert even_edges(histogram, ORDER, 3, MOST_POINTS, 1000).tolist() == [0, 13, 14, 16]


def test_with_little_noise_the_edges_are_the_best_ones(queryable_of, rng):
    counts = rng.integers(200, size=16)
    points = np.repeat([(x, y) for y, x in CELLS], counts, axis=0)
    edges = even_edges(Histogram(queryable_of(points, 2, 10**9), 4), ORDER, 4, 200, WHOLE // 3)
    best = min(
        itertools.combinations(range(1, 16), 3),
        key=lambda inner: sum(len(run) * run.var() for run in np.split(counts, inner)),
    )
    assert edges.tolist() == [0, *best, 16]


def test_with_little_noise_segments_close_just_past_the_threshold(queryable_of):
    queryable = queryable_of([(0, y) for y in (0, 1, 1, 4, 9, 9, 9, 15)], strength=1000)
    assert private_segments(queryable, 1, 16, 2, WHOLE).tolist() == [0, 2, 10, 16]


def covers(node, nodes):
    yield [node]
    if 2 * node + 1 < nodes:
        for left, right in itertools.product(*(covers(2 * node + i, nodes) for i in (1, 2))):
            yield left + right


def test_the_cheapest_cover_is_found(rng):
    for _ in range(20):
        costs = rng.integers(100, size=(15, 2)) + 300 // 2 ** np.log2(np.arange(1, 16))[
            :, None
        ].astype(int)
        chosen = Noise(rng.bytes).cheapest(costs, Fraction(1, 100))
        nodes = np.flatnonzero(chosen >= 0)
        assert nodes.tolist() in [sorted(cover) for cover in covers(0, 15)]
        assert costs[nodes, chosen[nodes]].sum() == min(
            costs[c].min(1).sum() for c in covers(0, 15)
        )


@pytest.mark.parametrize(
    ("gate", "exact", "change", "scale"),
    [
        ("first_above", np.full(12, -2), np.ones(12, int), 1),
        ("cheapest", np.zeros((3, 2), int), np.array([[1, -1], [-1, 1], [0, 0]]), 2),
    ],
)
def test_the_odds_of_a_gates_answers_move_by_at_most_e(gate, exact, change, scale, rng):
    answer = getattr(Noise(rng.bytes), gate)
    one, other = (
        Counter(np.array(answer(values, Fraction(scale))).tobytes() for _ in range(4000))
        for values in (exact, exact + change)
    )
    common = [key for key in one if one[key] + other[key] > 400]
    assert 0.5 < max(abs(math.log(one[key] / other[key])) for key in common) < 1.15
