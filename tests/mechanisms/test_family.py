"""What holds of every published mechanism beyond the core ones."""

import numpy as np
import pandas as pd
import pytest

import geodp
from geodp.domain.budget import WHOLE
from geodp.inference.estimators import estimate
from geodp.linear.workloads import sample_boxes
from geodp.mechanisms import CLASS_NAMES, as_mechanism
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import box_sums
from geodp.release.soundness import check_tree
from geodp.sample import BOUNDS, city_trips

NAMES = list(CLASS_NAMES)
FAMILY = [*NAMES[NAMES.index("hierarchy") :], "matrix(strategy='workload')", "fourier(order=2)"]
LOSSLESS = [name for name in FAMILY if not name.startswith(("dual", "net", "mwem", "fourier("))]


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("name", FAMILY)
def test_extremes_give_a_sound_tree_and_spend_the_budget(name, gaussian, queryable_of):
    for points, depth, strength in [(0, 2, 1), (9, 0, 1), (9, 1, 1e-6), (9, 2, 1e9), (900, 26, 1)]:
        queryable = queryable_of([(0, 0)] * points, depth, strength, gaussian)
        hints = Hints(queryable.lattice, gaussian, depth_given=depth < 26, max_cells=100)
        tree = estimate(as_mechanism(name).measure(queryable, hints), queryable.lattice)
        check_tree(tree, queryable.lattice)
        assert len(tree.leaves) <= 100
        assert queryable.remaining(np.flatnonzero(queryable.is_leaf)).max() < WHOLE / 1000


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_huge_budget_gives_back_the_table(name, map_of, rng):
    table = rng.integers(1, 50, (8, 8))
    assert map_of(name, table, 1e9) == pytest.approx(table, abs=0.01)


@pytest.mark.parametrize("name", FAMILY)
def test_a_trillion_points_do_not_overflow(name, map_of):
    table = np.array([[10**12, 0], [0, 0]])
    assert map_of(name, table) == pytest.approx(table, abs=3e11 if "dual" in name else 1e7)


@pytest.mark.parametrize("name", FAMILY)
def test_intervals_cover_the_truth(name, seeded_build, rng):
    side = 4 if name == "net" else 32
    centres = np.repeat(rng.uniform(0.15, 0.85, (5, 2)), 4000, axis=0)
    points = np.clip(centres + rng.normal(0, 0.06, centres.shape), 0.01, 0.99) * side
    table = np.histogram2d(*points.T[::-1], side, [[0, side]] * 2)[0]
    options = {"bounds": (0, 0, side, side), "depth": side.bit_length() - 1, "unit": "row"}
    boxes, covered = sample_boxes(side, 400)[::-1], []
    for _ in range(3):
        low, high = seeded_build(points, epsilon=0.5, mechanism=name, **options).interval(boxes)
        covered.append((low <= box_sums(table, boxes)) & (box_sums(table, boxes) <= high))
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("name", FAMILY)
def test_people_slices_and_a_workload_work_together(name, seeded_build, rng):
    trips = pd.DataFrame(rng.random((2000, 2)), columns=["x", "y"])
    trips["person"], trips["kind"] = np.arange(2000) // 2, rng.choice(["a", "b"], 2000)
    people = {"user": "person", "max_points": 2, "slice_by": "kind", "slices": ["a", "b"]}
    area = {"bounds": (0, 0, 1, 1), "workload": [(0, 0, 0.5, 1)], "max_cells": 200}
    release = seeded_build(trips, mu=5, mechanism=name, **people, **area)
    assert release.total == pytest.approx(2000, rel=0.1)


@pytest.mark.parametrize(
    ("mechanism", "options", "message"),
    [
        ("net", {"depth": 3}, "at most 4 x 4 cells, which is --depth 2"),
        ("net(points=7)", {}, "allows 6 points"),
        ("structure-first", {"depth": 7}, "at most 64 x 64"),
        ("mwem", {"resolution": 1}, "at most 256 x 256"),
        ("dawa", {"depth": 8, "max_cells": 100}, "limit of 100 cells"),
        ("hierarchy", {"depth": 26}, "over the limit"),
        ("hierarchy(branching=1)", {}, "branching must be"),
        ("hierarchy(non_negative='no')", {}, "True or False"),
        ("hierarchy(branching={[1]: 2})", {}, "name=value"),
        ("quadtree(shares=[[1], [1, 2]])", {}, "Each share must be"),
        ("mwem(rounds=501)", {}, "rounds must be"),
        ("compressive(basis='har')", {}, "Did you mean 'haar'"),
        ("matrix(strategy='optimized')", {}, "Did you mean 'optimised'"),
        ("matrix(strategy=[[1, 1, 1]])", {}, "3 columns"),
        ("matrix(strategy=[[0, 0, 0, 0]])", {}, "all zeros"),
        ("matrix(strategy=[[1, 1, 1, 1]])", {"depth": 3}, "Give --depth 1"),
    ],
)
def test_requests_past_a_limit_are_refused_for_free(mechanism, options, message, cli):
    options = {"bounds": BOUNDS, "epsilon": 1, "unit": "row", "dataset": "trips", **options}
    with pytest.raises(geodp.GeodpError, match=message):
        geodp.privatize(city_trips(10), mechanism=mechanism, **options)
    assert "trips" not in cli("ledger")[1]
