"""Whole builds for people, against the exact counts of what they say that they count."""

import numpy as np
import pandas as pd
import pytest

import geodp
from geodp.accounting.ledger import Ledger
from geodp.accounting.statement import disclosure
from geodp.builder import build_warnings
from geodp.domain.budget import Budget
from tests.reestimation import reestimate

BOUNDS = (10.0, 50.0, 10.1, 50.1)
WEST = (10.0, 50.0, 10.05, 50.1)
PEOPLE = {"bounds": BOUNDS, "user": "person", "epsilon": 1}
ROAMING = np.full(3000, 60)


def crowd(rows, rng, roaming=True):
    """People with so many rows each, who go everywhere or stay at home."""
    person = np.repeat(np.arange(len(rows)), rows)
    places = rng.beta(2, 2, (len(person), 2)) / 10 + BOUNDS[:2]
    lon, lat = (places if roaming else places[person]).T
    return pd.DataFrame({"lon": lon, "lat": lat, "person": person})


def total_holds(release, rows):
    low, high = release.interval(BOUNDS)
    return low <= np.minimum(rows, release.manifest.counted_rows).sum() <= high


def test_a_few_heavy_taxis_are_counted(seeded_build, rng):
    rows = np.ceil(np.r_[rng.lognormal(2, 0.6, 5000), np.geomspace(50, 1500, 40)]).astype(int)
    taxis = crowd(rows, rng)
    releases = [seeded_build(taxis, **PEOPLE) for _ in range(8)]
    assert sum(total_holds(release, rows) for release in releases) >= 7
    # The 40 have a quarter of the rows.
    assert np.median([release.total for release in releases]) == pytest.approx(len(taxis), 0.05)


def test_the_share_kept_is_of_the_rows_that_are_counted(seeded_build, rng):
    rows = np.r_[np.ceil(rng.lognormal(2, 0.6, 5000)).astype(int), 30_000]
    release = seeded_build(crowd(rows, rng), max_points=8, **PEOPLE)
    manifest = release.manifest
    counted = np.minimum(rows, manifest.counted_rows).sum()
    assert manifest.counted_rows < 1000
    assert manifest.kept_share == pytest.approx(np.minimum(rows, 8).sum() / counted, abs=0.03)
    assert f"up to {manifest.counted_rows:,} rows of each person" in disclosure(release.manifest)


def test_builds_of_a_small_crowd_agree_and_say_that_it_is_small(seeded_build, rng):
    rows = np.ceil(rng.lognormal(3.5, 1.6, 180)).astype(int)
    walkers = crowd(rows, rng, roaming=False)
    releases = [seeded_build(walkers, **PEOPLE) for _ in range(15)]
    lows, highs = np.array([release.interval(BOUNDS) for release in releases]).T
    assert np.mean(lows[:, None] <= highs) > 0.97
    assert sum(total_holds(release, rows) for release in releases) >= 13
    assert all("oo few people" in " ".join(build_warnings(each.manifest)) for each in releases)


def test_heavy_people_are_placed_where_they_are(seeded_build, rng):
    rows = np.r_[np.full(4000, 2), np.full(2000, 20)]
    visits = crowd(rows, rng)
    visits["lon"] = 10 + (visits.lon - 10) / 2 + 0.05 * (visits.person < 4000)
    release = seeded_build(visits, **PEOPLE | {"epsilon": 4})
    assert release.count(WEST) == pytest.approx(40_000, rel=0.03)
    assert reestimate(release.content).count(WEST) == pytest.approx(release.count(WEST))
    assert build_warnings(release.manifest) == []


@pytest.mark.parametrize("options", [{}, {"zones": "grid:700"}], ids=["map", "table"])
def test_a_delta_lowers_the_error_of_people_who_roam(options, seeded_build, rng):
    fleet = crowd(ROAMING, rng)
    pure, gaussian = (seeded_build(fleet, delta=d, **options, **PEOPLE) for d in (None, 1e-6))
    assert (gaussian.manifest.budget.delta, gaussian.manifest.norm) == (1e-6, 2)
    assert "Rounded Gaussian" in disclosure(gaussian.manifest)
    edges = np.linspace(0, 0.1, 9)
    truth = np.histogram2d(fleet.lat - 50, fleet.lon - 10, [edges, edges])[0]
    errors = [np.std(each.raster(10 + edges, 50 + edges) - truth) for each in (pure, gaussian)]
    assert errors[1] < 0.8 * errors[0]


def test_a_delta_is_not_used_with_too_few_cells_to_spread_over(seeded_build, rng):
    release = seeded_build(crowd(ROAMING, rng), delta=1e-6, max_cells=16, **PEOPLE)
    assert release.manifest.budget == Budget(epsilon=1)


@pytest.mark.parametrize(
    "options", [{}, {"zones": "grid:700"}, {"max_points": 5}], ids=["map", "table", "given"]
)
def test_a_delta_is_not_used_or_charged_for_people_who_stay(options, rng):
    homes = crowd(np.full(3000, 10), rng, roaming=False)
    release = geodp.privatize(homes, delta=1e-6, dataset="homes", **options, **PEOPLE)
    (entry,) = Ledger().accounts("homes")[0].entries
    assert (entry.budget, entry.mu) == (release.manifest.budget, None) == (Budget(epsilon=1), None)
    assert "Discrete Laplace" in disclosure(release.manifest)
    assert "allowed δ = 1e-06" in disclosure(release.manifest)


@pytest.mark.parametrize(
    ("cap", "gaussian"),
    [
        (Budget(epsilon=1, delta=1e-6), False),
        (Budget(epsilon=3, delta=1e-6), True),
        (Budget(mu=0.3), True),
    ],
    ids=["one build", "a series", "no room for Laplace"],
)
def test_a_cap_can_keep_the_noise_gaussian(cap, gaussian, rng):
    Ledger().cap("homes", cap)
    homes = crowd(np.full(3000, 10), rng, roaming=False)
    release = geodp.privatize(homes, delta=1e-6, dataset="homes", **PEOPLE)
    (account,) = Ledger().accounts("homes")
    assert release.manifest.budget.gaussian == account.entries[0].budget.gaussian == gaussian
    assert "choice of noise" not in release.manifest.stages
    assert not account.exceeded


def test_days_with_different_noise_combine_within_their_budget(rng):
    options = PEOPLE | {"delta": 1e-6, "per": "day", "time": "time", "timezone": "UTC"}
    days = {"2024-03-01": False, "2024-03-02": True, "2024-03-03": False}
    releases = [
        geodp.privatize(
            crowd(ROAMING, rng, roaming).assign(time=f"{day} 12:00"), slices=day, **options
        )
        for day, roaming in days.items()
    ]
    assert [release.manifest.budget.gaussian for release in releases] == list(days.values())
    combined = geodp.combine(releases)
    assert combined.manifest.budget.epsilon == pytest.approx(1, abs=0.02)
    assert combined.total == pytest.approx(3 * ROAMING.sum(), rel=0.03)
