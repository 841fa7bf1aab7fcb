import numpy as np
import pytest

import geodp
from geodp.domain.budget import WHOLE
from geodp.inference.estimators import estimate
from geodp.mechanisms import as_mechanism
from geodp.mechanisms.base import Hints
from geodp.sample import BOUNDS, city_trips
from geodp.trusted.noise import Noise

CORE = ["uniform-grid", "identity", "adaptive-grid", "quadtree", "kd-tree", "privtree"]


class Scales(Noise):
    """Notes the number of counts and the scale of each Laplace measurement."""

    def __init__(self, rng):
        super().__init__(rng.bytes)
        self.seen = []

    def laplace(self, exact, scale):
        self.seen.append((len(exact), float(scale)))
        return super().laplace(exact, scale)


def run(mechanism, queryable, **hints):
    hints = Hints(queryable.lattice, **hints)
    mechanism.check(hints)
    return estimate(mechanism.measure(queryable, hints), queryable.lattice)


@pytest.mark.parametrize("name", CORE)
def test_counts_approach_brute_force_as_the_budget_grows(name, seeded_build, rng):
    points = rng.integers(1, 32, (2000, 2)) ** 2 // 32 + 0.5
    options = {"bounds": (0, 0, 32, 32), "depth": 5, "unit": "row", "epsilon": 1e6}
    if name == "privtree":  # Its bias is at least one point a level.
        points = np.repeat(points, 6, axis=0)
    if name == "kd-tree":
        name = "kd-tree(height=5, median_levels=0)"
    release = seeded_build(points, mechanism=name, **options)
    boxes = np.sort(rng.integers(0, 33, (200, 2, 2)), axis=1).reshape(-1, 4)
    inside = np.all((boxes[:, None, :2] <= points) & (points < boxes[:, None, 2:]), axis=2)
    assert release.count(boxes) == pytest.approx(inside.sum(axis=1), abs=1e-6)


@pytest.mark.parametrize("name", CORE)
@pytest.mark.parametrize("depth", [0, 1, 26])
def test_the_whole_budget_is_spent_everywhere(name, depth, queryable_of):
    queryable = queryable_of([(0, 0)] * 20, depth)
    tree = run(as_mechanism(name), queryable, max_cells=300)
    assert not queryable.remaining(np.flatnonzero(queryable.is_leaf)).any()
    assert len(tree.leaves) <= 300


@pytest.mark.parametrize("name", CORE)
def test_the_cap_on_cells_holds_at_huge_budgets(name, seeded_build):
    options = {"bounds": BOUNDS, "unit": "row", "epsilon": 1e5, "max_cells": 500}
    (tree,) = seeded_build(city_trips(20_000), mechanism=name, **options).content.trees
    assert 100 < len(tree.leaves) <= 500


def test_the_uniform_grid_has_the_papers_size(queryable_of, rng):
    queryable = queryable_of(rng.integers(256, size=(4000, 2)), depth=8, strength=4)
    assert len(run(geodp.UniformGrid(), queryable).leaves) == 40**2


def test_the_adaptive_grid_refines_only_where_points_are(queryable_of):
    tree = run(geodp.AdaptiveGrid(), queryable_of([(3, 3)] * 1000, depth=10))
    x0, y0, x1, _ = tree.rects[tree.leaves].T
    first_cell = (x0 < 102) & (y0 < 102)
    assert first_cell.sum() in (10**2, 11**2)
    assert np.median((x1 - x0)[~first_cell]) >= 102


@pytest.mark.parametrize(
    ("shares", "weights"),
    [("geometric", 2 ** (np.arange(4) / 3)), ("equal", [1] * 4), ([1, 0, 2, 5], [1, 0, 2, 5])],
)
def test_the_quadtree_divides_its_budget_by_level(shares, weights, queryable_of, rng):
    noise = Scales(rng)
    run(geodp.Quadtree(height=3, shares=shares), queryable_of([], noise=noise))
    expected = [(4**level, sum(weights) / w) for level, w in enumerate(weights) if w]
    assert np.array(noise.seen) == pytest.approx(np.array(expected), rel=1e-4)


def test_a_quadtree_that_stops_early_follows_the_points_deep(queryable_of):
    queryable = queryable_of([(5, 9)] * 5000, depth=16)
    tree = run(geodp.Quadtree(height=16, shares="equal", stop_below=300), queryable)
    assert len(tree.leaves) == 1 + 3 * 16
    assert tree.rects[tree.leaves][tree.counts[tree.leaves].argmax()].tolist() == [5, 9, 6, 10]
    assert queryable.answers[-1].variances.min() < 3  # An early leaf got nearly the whole budget.


def test_kd_leaves_hold_equal_numbers_of_skewed_points(queryable_of, rng):
    queryable = queryable_of(
        (4096 * rng.random((1600, 2)) ** 2).astype(int), depth=12, strength=100
    )
    tree = run(geodp.KdTree(height=2), queryable)
    assert tree.counts[tree.leaves] == pytest.approx(np.full(16, 100), abs=20)


def test_the_kd_tree_cuts_empty_nodes_too(queryable_of):
    assert len(run(geodp.KdTree(height=3, prune=0), queryable_of([], depth=26)).leaves) == 64


def test_privtree_reaches_the_lattice_at_a_hot_spot(queryable_of):
    queryable = queryable_of([(5, 9)] * 1000, depth=26)
    tree = run(geodp.PrivTree(), queryable)
    assert tree.rects[tree.leaves][tree.counts[tree.leaves].argmax()].tolist() == [5, 9, 6, 10]
    assert queryable.answers[0].variances[0] == queryable.calibration.variance(WHOLE // 2)


def test_identity_publishes_whole_unbiased_counts(seeded_build):
    options = {"bounds": (0, 0, 2, 2), "depth": 7, "unit": "row", "epsilon": 1}
    (tree,) = seeded_build(np.empty((0, 2)), mechanism="identity", **options).content.trees
    counts = tree.counts[tree.leaves]
    assert counts == pytest.approx(np.round(counts))
    assert abs(counts.mean()) < 0.06


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("quadtre", "Did you mean 'quadtree'"),
        ("quadtree(hight=3)", "no setting 'hight'"),
        ("quadtree(height=-1)", "whole number"),
        ("quadtree(shares=equal)", "text in quotes"),
        ("quadtree(height=__import__('os'))", "name=value"),
        ("quadtree(height=2, shares=[1, 1])", "needs 3 shares"),
        ("quadtree(shares=[1, 0])", "counts the leaves"),
    ],
)
def test_bad_settings_are_explained(choice, cause):
    with pytest.raises(geodp.GeodpError, match=cause):
        as_mechanism(choice)


def test_a_mechanism_is_named_by_what_differs_from_its_defaults():
    mechanism = geodp.Quadtree(height=1, shares=[1, 2])
    assert str(geodp.Quadtree()) == "quadtree"
    assert as_mechanism(str(mechanism)) == mechanism


def test_identity_picks_about_one_cell_per_point(queryable_of):
    assert len(run(geodp.Identity(), queryable_of([(0, 0)] * 4096, depth=26)).leaves) == 4096
