import pickle
from dataclasses import replace

import numpy as np
import pytest

import geodp
from geodp.inference.estimators import estimate
from geodp.mechanisms import CLASS_NAMES
from geodp.sample import BOUNDS, city_trips
from tests.reestimation import reestimate

FIELDS = ("rects", "counts", "variances", "within_cell_variances")
VARIANTS = ["matrix(strategy='workload')", "matrix(strategy=[[1, 1, 0, 0]])", "fourier(order=2)"]


@pytest.fixture(scope="module")
def trips():
    return city_trips(3000)


@pytest.fixture
def built_and_opened(trips, seeded_build, tmp_path):
    def run(**options):
        built = seeded_build(trips, **{"bounds": BOUNDS, "max_cells": 300} | options)
        built.save(tmp_path / "map.geodp")
        return built.content, geodp.open(tmp_path / "map.geodp").content

    return run


@pytest.mark.parametrize(
    ("mechanism", "budget"),
    [(name, "epsilon") for name in [*CLASS_NAMES, *VARIANTS]] + [("auto", "mu"), ("mwem", "mu")],
)
def test_stored_measurements_give_the_same_tree(mechanism, budget, built_and_opened):
    built, opened = built_and_opened(mechanism=mechanism, unit="row", **{budget: 1})
    for name in FIELDS:
        assert np.array_equal(getattr(reestimate(opened).tree, name), getattr(built.tree, name))


def test_selected_slices_of_people_keep_their_measurements(built_and_opened):
    slices = {"slice_by": "payment", "slices": "cash,card", "mechanism": "privtree"}
    built, opened = built_and_opened(epsilon=5, user="person", max_points=2, **slices)
    assert built.manifest.rescaled
    for whole in (built, pickle.loads(pickle.dumps(opened))):
        again = reestimate(whole.select(["card"]))
        assert again.tree.counts == pytest.approx(built.estimates[1].counts)


def test_slices_that_were_measured_together_are_estimated_again_together(built_and_opened):
    slices = {"time": "time", "timezone": "UTC", "slices": "weekday"}
    built, opened = built_and_opened(epsilon=5, user="person", max_points=2, **slices)
    expected = built.select(["Mon"]).tree
    for again in (opened, reestimate(pickle.loads(pickle.dumps(opened)))):
        for name in FIELDS:
            found = getattr(again.select(["Mon"]).tree, name)
            assert found == pytest.approx(getattr(expected, name), rel=1e-3, abs=1e-3)
    assert not opened.select(["Mon"]).measurements


def test_another_estimator_can_read_the_same_answers(built_and_opened):
    built, opened = built_and_opened(epsilon=1, unit="row", mechanism="identity")
    (measured,) = opened.measurements
    tree = estimate(replace(measured, options={"non_negative": True}), opened.manifest.lattice)
    assert built.tree.counts.min() < 0 <= tree.counts.min()
    assert tree.total == pytest.approx(measured.answers.counts.sum())
