import numpy as np
import pandas as pd
import pytest

import geodp
from geodp.accounting.ledger import Ledger
from geodp.builder import build, check
from geodp.domain.job import Job
from geodp.sample import BOUNDS, city_trips
from geodp.trusted.noise import Noise

EXACT = {"bounds": BOUNDS, "epsilon": 1e8, "mechanism": "identity", "depth": 3}


def test_the_ledger_is_charged_before_any_noise():
    class Watchful(Noise):
        def laplace(self, exact, scale):
            charged.append(bool(Ledger().accounts()))
            return super().laplace(exact, scale)

    charged, job = [], Job.from_options(bounds=BOUNDS, epsilon=1, unit="row", depth=2)
    check(city_trips(10), job, ledger=Ledger())
    assert not Ledger().accounts()
    build(city_trips(10), job, ledger=Ledger(), noise=Watchful())
    assert charged
    assert all(charged)


@pytest.mark.parametrize(
    "options",
    [
        {"mechanism": "privtree", "delta": 1e-6},
        {"mechanism": "identity", "depth": 20},
        {"x": "nowhere", "y": "lat"},
        {"region": "missing.geojson"},
        {"max_cells": 0},
    ],
    ids=str,
)
def test_a_refused_job_costs_nothing(options):
    with pytest.raises(geodp.GeodpError):
        geodp.privatize(city_trips(10), bounds=BOUNDS, epsilon=1, unit="row", **options)
    assert not Ledger().accounts()


def test_kept_rows_equal_a_pandas_count(seeded_build):
    trips = city_trips(5000, people=300)
    release = seeded_build(trips, user="person", max_points=4, kept_only=True, **EXACT)
    assert release.total == pytest.approx(trips.groupby("person").size().clip(upper=4).sum())


def test_a_person_per_day_keeps_the_limit_each_day(seeded_build):
    trips = city_trips(5000, people=300)
    daily = {"per": "day", "time": "time", "timezone": "America/New_York"}
    release = seeded_build(trips, user="person", max_points=2, kept_only=True, **daily, **EXACT)
    days = trips.groupby(["person", trips.time.dt.date]).size()
    assert release.total == pytest.approx(days.clip(upper=2).sum())
    assert str(release.manifest.unit) == "one person in one day (America/New_York)"


def test_a_count_column_stands_for_that_many_people(seeded_build):
    rows = pd.DataFrame({"lon": [-74.2, -73.7], "lat": [40.5, 40.9], "people": [3, 500]})
    release = seeded_build(rows, count_column="people", **EXACT)
    assert release.count((-74.3, 40.45, -73.975, 40.7)) == pytest.approx(3)
    assert release.total == pytest.approx(503)


def test_slices_each_hold_their_own_rows(seeded_build):
    trips = city_trips(3000)
    release = seeded_build(trips, unit="row", slice_by="payment", slices="cash,card", **EXACT)
    totals = [tree.total for tree in release.content.trees]
    assert totals == pytest.approx(trips.payment.value_counts()[["cash", "card"]].tolist())


@pytest.mark.parametrize(
    ("options", "variance"),
    [
        ({"epsilon": 0.1, "unit": "row"}, 2 / 0.099**2),
        ({"epsilon": 0.1, "unit": "row", "neighbours": "replace-one"}, 8 / 0.099**2),
        ({"mu": 0.1, "unit": "row"}, 1 / 0.99 / 0.1**2),
        ({"epsilon": 1, "delta": 1e-6, "unit": "row"}, 1 / 0.99 / 0.236704**2 + 1 / 12),
        ({"epsilon": 1, "user": "person", "max_points": 5, "kept_only": True}, 50 / 0.97**2),
    ],
    ids=str,
)
def test_empty_cells_carry_the_noise_that_the_budget_implies(options, variance, seeded_build):
    people = pd.DataFrame({"person": np.arange(50_000), "x": 0.001, "y": 0.001})
    options = {"bounds": (0, 0, 1, 1), "depth": 8, "mechanism": "identity"} | options
    (tree,) = seeded_build(people, **options).content.trees
    assert np.sort(tree.counts[tree.leaves])[:-1].var() == pytest.approx(variance, rel=0.04)


def test_a_misspelt_option_is_named():
    with pytest.raises(geodp.GeodpError, match="Did you mean 'epsilon'"):
        geodp.privatize(np.ones((1, 2)), bounds=BOUNDS, epsilom=1, unit="row")


@pytest.mark.usefixtures("system_noise")
def test_there_is_no_seed_and_builds_differ():
    options = {"bounds": BOUNDS, "epsilon": 1, "unit": "row", "mechanism": "identity", "depth": 4}
    with pytest.raises(geodp.GeodpError, match="seed"):
        geodp.privatize(city_trips(10), seed=1, **options)
    trips = city_trips(5000)  # Enough for one look, so that a false alarm has few chances.
    first, second = (geodp.privatize(trips, **options).content.trees[0] for _ in range(2))
    assert not np.array_equal(first.counts, second.counts)
