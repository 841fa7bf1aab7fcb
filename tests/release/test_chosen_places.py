"""Intervals on the places that people pick, which are busy or have round edges."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from shapely import affinity

import geodp
from geodp.mechanisms import CLASS_NAMES

BOUNDS = (-74.3, 40.45, -73.65, 40.95)
ALIGNED = (-74.32, 40.32, -73.68, 40.96)
"""Every hundredth of a degree is a line of this lattice."""
DOWNTOWN = (-73.98, 40.75)


@pytest.fixture
def venues(rng):
    """Sixty places with 15 to 3,000 visits each, and those among 10,000 scattered ones."""
    places = rng.normal(DOWNTOWN, 0.05, (60, 2))
    visits = np.repeat(places, np.geomspace(15, 3000, 60).astype(int), axis=0)
    return places, np.r_[visits, rng.normal(DOWNTOWN, 0.06, (10_000, 2))]


def counts_in(points, boxes, weights=1):
    x, y = np.transpose(points)
    return np.array(
        [np.sum(weights * ((x >= w) & (x < e) & (y >= s) & (y < n))) for w, s, e, n in boxes]
    )


def coverage(release, regions, truth):
    low, high = release.interval(regions)
    return np.mean((low <= truth) & (truth <= high))


def round_boxes(rng):
    corners = rng.normal(DOWNTOWN, 0.015, (150, 2))
    return np.c_[corners - 0.01, corners + rng.uniform(0, 0.02, (150, 2))].round(2)


@pytest.mark.parametrize(
    "options", [{"unit": "row", "epsilon": 0.05}, {"user": "user", "epsilon": 1}]
)
def test_intervals_reach_what_a_busy_place_holds(venues, seeded_build, rng, options):
    places, points = venues
    user = rng.integers(1500, size=len(points))
    frame = pd.DataFrame(points, columns=["lon", "lat"]).assign(user=user)
    release = seeded_build(frame, bounds=BOUNDS, **options)
    weights = np.minimum((release.manifest.counted_rows or np.inf) / np.bincount(user)[user], 1)
    boxes, circles = np.c_[places - 5e-4, places + 5e-4], release.circles(*places.T, 100)
    assert coverage(release, boxes, counts_in(points, boxes, weights)) > 0.88
    truth = [weights @ shapely.contains_xy(circle, *points.T) for circle in circles]
    assert coverage(release, circles, truth) > 0.88


def test_intervals_allow_for_a_venue_with_hours_of_its_own(seeded_build, rng):
    places = rng.normal(DOWNTOWN, 0.05, (20, 2))
    points = np.r_[np.repeat(places, 600, axis=0), rng.normal(DOWNTOWN, 0.06, (80_000, 2))]
    hours = np.r_[rng.integers(137, 141, 12_000), rng.integers(168, size=80_000)]
    times = pd.Timestamp("2024-03-04") + pd.to_timedelta(hours, "h")
    frame = pd.DataFrame(points, columns=["lon", "lat"]).assign(time=times)
    slicing = {"time": "time", "timezone": "UTC", "slices": "weekday,hour"}
    release = seeded_build(frame, bounds=BOUNDS, epsilon=1, unit="row", **slicing)
    boxes, open_ = np.c_[places - 5e-4, places + 5e-4], (hours >= 137) & (hours < 141)
    assert coverage(release.select("Sat,17-20"), boxes, counts_in(points, boxes, open_)) > 0.6


@pytest.mark.parametrize(
    "options",
    [
        {"user": "user", "value": "fare", "value_range": (0, 1)},
        {"user": "user", "max_points": 64},
        {"user": "user", "max_points": 8},
        {"user": "user"},
        {"unit": "row"},
    ],
)
def test_intervals_allow_for_districts_with_opposite_hours(seeded_build, rng, options):
    user = np.repeat(np.arange(3000), np.minimum(1 + 4 * rng.pareto(1.3, 3000), 300).astype(int))
    points = rng.normal(DOWNTOWN, 0.06, (len(user), 2))
    west = points[:, 0] < DOWNTOWN[0]
    hours = rng.normal(np.where(west, 9, 18), 2).astype(int) % 24
    times = pd.Timestamp("2024-03-04") + pd.to_timedelta(hours, "h")
    frame = pd.DataFrame(points, columns=["lon", "lat"]).assign(user=user, time=times, fare=0.5)
    slicing = {"time": "time", "timezone": "UTC", "slices": "hour"}
    release = seeded_build(frame, bounds=BOUNDS, epsilon=1, **slicing, **options)
    weights = np.minimum((release.manifest.counted_rows or np.inf) / np.bincount(user)[user], 1)
    centres = rng.normal(DOWNTOWN, 0.05, (60, 2))
    boxes = np.c_[centres - 0.04, centres + 0.04]
    truth = counts_in(points, boxes, weights * ((hours >= 7) & (hours <= 10)))
    assert coverage(release.select("07-10"), boxes, truth) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"epsilon": 1},
        {"epsilon": 0.1},
        {"epsilon": 0.3, "mechanism": "privtree", "slice_by": "day", "slices": "0,1,2,3,4,5"},
    ],
)
def test_intervals_reach_down_to_a_park_amid_crowds(seeded_build, rng, options):
    centres = DOWNTOWN + 0.025 * (np.indices((5, 5)).reshape(2, -1).T - 2)
    park = shapely.box(-0.002, -0.008, 0.002, 0.008)
    parks = [
        affinity.translate(affinity.rotate(park, rng.uniform(0, 180)), *centre)
        for centre in centres
    ]
    points = rng.normal(DOWNTOWN, 0.04, (150_000, 2))
    inside = shapely.contains_xy(shapely.union_all(parks), *points.T)
    points = points[~inside | (rng.random(len(points)) < 0.05)]
    frame = pd.DataFrame(points, columns=["lon", "lat"]).assign(day=np.arange(len(points)) % 6)
    release = seeded_build(frame, bounds=BOUNDS, unit="row", **options)
    truth = [shapely.contains_xy(each, *points.T).sum() for each in parks]
    assert coverage(release, parks, truth) > 0.9
    count, low, _ = release.estimate((-74.04, 40.69, -73.92, 40.81))
    assert low > 0.9 * count


@pytest.mark.parametrize("mechanism", CLASS_NAMES)
def test_every_mechanism_holds_a_peak_in_a_larger_cell(venues, seeded_build, mechanism):
    places, points = venues
    options = {"bounds": BOUNDS, "epsilon": 0.1, "unit": "row", "max_cells": 4096}
    release = seeded_build(points, mechanism=mechanism, **options)
    boxes = np.vstack([np.c_[places - half, places + half] for half in (5e-4, 5e-3)])
    assert coverage(release, boxes, counts_in(points, boxes)) > 0.85


def test_a_bias_that_runs_one_way_is_allowed_for(seeded_build, rng):
    road = np.c_[rng.uniform(0, 128, 100_000), rng.normal(40, 1, 100_000)]
    options = {"bounds": (0, 0, 128, 128), "crs": 3857, "depth": 7, "unit": "row"}
    release = seeded_build(road, epsilon=2, mechanism="fourier(order=2)", **options)
    boxes = np.sort(rng.integers(129, size=(400, 2, 2)), axis=1).reshape(-1, 4)
    truth = counts_in(road, boxes)
    assert coverage(release, boxes[truth > 0], truth[truth > 0]) > 0.92


def test_only_what_the_release_cannot_resolve_is_too_fine(venues, seeded_build):
    places, points = venues
    options = {"bounds": BOUNDS, "epsilon": 0.1, "unit": "row"}
    busiest, city = np.r_[places[-1] - 5e-4, places[-1] + 5e-4], (-74.1, 40.6, -73.9, 40.8)
    regions = [busiest, city, (0, 0, 1, 1)]
    coarse = seeded_build(points, mechanism="uniform-grid", **options)
    assert coarse.answer(regions).too_fine.tolist() == [True, False, False]
    assert coarse.answer(shapely.box(*busiest)).too_fine is True
    assert coarse.answer(busiest).high > 3000
    assert not seeded_build(points, **options).answer(regions).too_fine.any()


def test_a_version_1_file_says_what_is_too_fine():
    release = geodp.open(Path(__file__).with_name("release-v1.geodp"))
    bounds = np.array(release.lattice.bounds)
    place = 0.47 * bounds[:2] + 0.53 * bounds[2:]
    speck, whole = release.answer(np.r_[place, place + 1e-7]), release.answer(bounds)
    assert (speck.too_fine, whole.too_fine) == (True, False)
    assert speck.high > 1 > speck.count


@pytest.mark.parametrize("decimals", [3, 4, None])
def test_rounding_is_seen_in_the_release(seeded_build, rng, decimals):
    points = rng.normal(DOWNTOWN, 0.003, (60_000, 2)).round(decimals or 12)
    rounding = seeded_build(points, bounds=BOUNDS, epsilon=1, unit="row").content.rounding
    seen = rounding.spacing if rounding.share else None
    assert seen == (decimals and pytest.approx(10.0**-decimals))


@pytest.mark.parametrize(
    ("bounds", "precision"), [(BOUNDS, "f8"), (ALIGNED, "f8"), (ALIGNED, "f4")]
)
def test_edges_on_rounded_coordinates_are_allowed_for(seeded_build, rng, bounds, precision):
    points, boxes = rng.normal(DOWNTOWN, 0.02, (150_000, 2)).round(3), round_boxes(rng)
    release = seeded_build(points.astype(precision), bounds=bounds, epsilon=0.5, unit="row")
    assert coverage(release, boxes, counts_in(points, boxes)) > 0.9
    as_polygons = release.estimate(shapely.box(*boxes.T))
    assert np.array(as_polygons) == pytest.approx(np.array(release.estimate(boxes)), rel=1e-4)


def test_a_point_on_a_line_of_the_lattice_is_in_the_box_that_starts_there(seeded_build, rng):
    points, boxes = rng.normal(DOWNTOWN, 0.02, (2000, 2)).round(2), round_boxes(rng)
    options = {"bounds": ALIGNED, "depth": 8, "unit": "row", "mechanism": "identity"}
    release = seeded_build(points, epsilon=1e6, **options)
    assert release.count(boxes) == pytest.approx(counts_in(points, boxes), abs=1e-6)
