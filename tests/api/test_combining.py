from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

import geodp
from geodp.accounting import plain_words
from geodp.sample import BOUNDS, city_trips

DAYS = [f"2024-03-0{day}" for day in range(1, 8)]
CLOCK = {"time": "time", "timezone": "UTC"}
ROW, PERSON = {"unit": "row"}, {"user": "person", "max_points": 2}


@pytest.fixture(scope="module")
def trips():
    return city_trips(35_000)


@pytest.fixture
def built(trips, seeded_build):
    def run(slices=None, whom=ROW, **options):
        budget = {} if "mu" in options else {"epsilon": 1}
        timed = CLOCK | {"slices": slices} if slices else {}
        return seeded_build(trips, **{"bounds": BOUNDS} | budget | whom | timed | options)

    return run


def boxes_and_counts(points, rng):
    xy = points[["lon", "lat"]].to_numpy()
    halves = np.exp(rng.uniform(np.log(0.002), np.log(0.05), (300, 2)))
    centres = rng.choice(xy, 300) + halves * rng.uniform(-1, 1, (300, 2))
    inside = (np.abs(xy - centres[:, None]) < halves[:, None]).all(axis=2)
    return np.c_[centres - halves, centres + halves], inside


def test_days_combine_to_less_error_than_their_sum_with_intervals_that_hold(built, trips, rng):
    days = [built(day) for day in DAYS]
    week = geodp.combine(days[::-1])
    assert week.slices == tuple(DAYS)
    boxes, inside = boxes_and_counts(trips, rng)
    for chosen in (DAYS, DAYS[:1], DAYS[2:5]):
        truth = inside[:, trips.time.dt.strftime("%Y-%m-%d").isin(chosen)].sum(axis=1)
        count, low, high = week.select(chosen).estimate(boxes)
        apart = sum(days[DAYS.index(day)].count(boxes) for day in chosen)
        weights = (truth + 10) ** -0.5  # Or a few large boxes would decide.
        assert np.std((count - truth) * weights) < np.std((apart - truth) * weights)
        assert np.mean((low <= truth) & (truth <= high)) > 0.9


@pytest.mark.parametrize(
    ("whom", "periods", "epsilon"),
    [
        (ROW, DAYS[:3], 1),
        (PERSON | {"per": "day"}, DAYS[:3], 1),
        (PERSON | {"per": "week"}, DAYS[1:4], 2),  # A Saturday, a Sunday and a Monday.
        (
            PERSON | {"per": "day"},
            ["2024-03-01..2024-03-01T12:00", "2024-03-01T12:00..2024-03-01"],
            2,
        ),
        (PERSON, DAYS[:3], 3),
        (ROW, [None, None], 2),
        (ROW, ["weekday", "weekday"], 2),
    ],
)
def test_the_guarantee_adds_up_the_builds_that_see_one_unit(built, whom, periods, epsilon):
    combined = geodp.combine([built(period, whom, depth=4) for period in periods])
    assert combined.manifest.budget == geodp.Budget(epsilon=epsilon)


@pytest.mark.parametrize("other", [{"input_timezone": "Asia/Tokyo"}, {"time": "dropoff"}])
def test_days_on_different_clocks_may_share_rows(trips, seeded_build, other):
    rows = trips.assign(dropoff=trips.time + np.timedelta64(1, "h"))

    def combined(whom):
        options = {"bounds": BOUNDS, "epsilon": 1, "depth": 4} | CLOCK | whom
        days = [{"slices": DAYS[0]}, {"slices": DAYS[1]} | other]
        return geodp.combine([seeded_build(rows, **options | own) for own in days])

    assert combined(ROW).manifest.budget == geodp.Budget(epsilon=2)
    with pytest.raises(geodp.GeodpError, match="defines the unit"):
        combined(PERSON | {"per": "day"})


def test_unequal_and_gaussian_budgets(built):
    def budget(whom, *budgets):
        days = [built(day, whom, depth=4, **own) for day, own in zip(DAYS, budgets, strict=False)]
        return geodp.combine(days).manifest.budget

    approximate = {"epsilon": 1, "delta": 1e-6}
    assert budget(ROW, {"epsilon": 0.5}, {"epsilon": 2}) == geodp.Budget(epsilon=2)
    assert budget(ROW, approximate, approximate) == geodp.Budget(**approximate)
    assert budget(PERSON, {"mu": 0.3}, {"mu": 0.4}).mu == pytest.approx(0.5, rel=1e-4)
    assert budget(ROW, {"epsilon": 1}, {"mu": 0.4}).mu == pytest.approx(1.2320, abs=2e-4)
    twice = geodp.combine([built(depth=4, **approximate) for _ in range(2)])
    assert 1.41 < twice.manifest.budget.epsilon < 1.5


@pytest.mark.parametrize("mechanism", ["auto", "privtree", "wavelet"])
def test_combining_in_stages_and_from_files_changes_nothing(built, mechanism, tmp_path):
    hole = shapely.box(-74, 40.72, -73.98, 40.74)
    options = {"mechanism": mechanism, "exclude": hole, "depth": 7}
    days = [built(f"{day},hour" if mechanism == "auto" else day, **options) for day in DAYS[:3]]
    geodp.combine([days[2], days[0]]).save(tmp_path / "two.geodp")
    staged, direct = geodp.combine([days[1], tmp_path / "two.geodp"]), geodp.combine(days)
    assert staged.slices == direct.slices == sum((day.slices for day in days), ())
    for label, day in zip(DAYS, days, strict=False):
        assert staged.select(label).total == pytest.approx(direct.select(label).total, rel=1e-3)
        assert staged.select(label).total == pytest.approx(day.total, rel=0.05)
    assert staged.count(hole) == 0


def test_unlike_maps_keep_a_tree_each_through_any_order_of_combining(trips, seeded_build):
    thirds = np.array_split(trips.sort_values("lon").index, 3)
    options = {"bounds": BOUNDS, "epsilon": 1, "exclude": shapely.box(-74, 40.72, -73.98, 40.74)}
    days = [
        seeded_build(
            trips.loc[rows].assign(time=f"{day} 12:00"), slices=day, **options | ROW | CLOCK
        )
        for day, rows in zip(DAYS, thirds, strict=False)
    ]
    combined = geodp.combine([geodp.combine([days[2], days[0]]), days[1]])
    assert combined.content.profiles is None
    for label, day in zip(DAYS, days, strict=False):
        assert combined.select(label).count(boxes := [BOUNDS, (-74, 40.7, -73.9, 40.8)]) == (
            pytest.approx(day.count(boxes), rel=0.01, abs=1)
        )


def test_counts_of_people_keep_their_scale(built):
    days = [built(day, PERSON | {"max_points": 1, "per": "day"}, epsilon=4) for day in DAYS[:2]]
    assert all(day.manifest.rescaled for day in days)
    assert geodp.combine(days).total == pytest.approx(sum(day.total for day in days), rel=0.02)


def test_releases_with_no_period_are_named_by_the_user(built):
    one, other = built("weekday", depth=4), built("weekday", depth=4)
    both = geodp.combine({"cabs": one, "bikes": other})
    assert both.select("Mon").slices == ("cabs Mon", "bikes Mon")
    assert geodp.combine([built(depth=4), one]).slices[:3] == ("1", "2 Mon", "2 Tue")
    with pytest.raises(geodp.GeodpError, match="cannot name a slice"):
        geodp.combine({"\x1b[2J": one, "bikes": other})


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"bounds": (-74.3, 40.45, -73.6, 40.95)}, "`bounds`"),
        (
            {"crs": "EPSG:32618", "input_crs": "EPSG:4326", "bounds": (56e4, 448e4, 62e4, 454e4)},
            "`crs`",
        ),
        ({"depth": 5}, "`depth`"),
        ({"whom": PERSON}, "privacy unit"),
        ({"neighbours": "replace-one"}, "`neighbours`"),
        ({"mechanism": "identity"}, "`mechanism`"),
        ({"exclude": shapely.box(-74, 40.7, -73.9, 40.8)}, "`exclude`"),
        ({"slices": "2024-03"}, "overlap in 2024-03-01"),
        ({"slices": None}, "only one was built with a period"),
        ({"timezone": "Europe/Paris"}, "`timezone`"),
        ({"slices": "2024-03-02,hour"}, "different `slices`"),
    ],
)
def test_releases_that_do_not_fit_are_refused(built, other, message):
    with pytest.raises(geodp.GeodpError, match=message):
        geodp.combine([built(DAYS[0], depth=4), built(**{"slices": DAYS[1], "depth": 4} | other)])


@pytest.mark.parametrize("kind", [{"zones": "h3:5"}, {"mechanism": "identity", "depth": 2}])
def test_a_selection_is_refused_since_its_build_saw_the_other_days(built, kind):
    """Both builds see the week of Monday the 4th, though the Sunday alone is not in it."""
    weekly = PERSON | {"per": "week"}
    first, second = (built(days, weekly, **kind) for days in (f"day:{DAYS[2]}..{DAYS[3]}", DAYS[4]))
    assert geodp.combine([first, second]).manifest.budget.epsilon == 2
    with pytest.raises(geodp.GeodpError, match="selection"):
        geodp.combine([first.select(DAYS[2]), second])


def test_the_guarantee_for_people_says_that_it_rests_on_each_builds_ids(built):
    people, rows = ([built(day, whom, depth=2) for day in DAYS[:2]] for whom in (PERSON, ROW))
    said = (plain_words(geodp.combine(parts).manifest) for parts in (people, people[:1], rows))
    assert ["one id in each" in words for words in said] == [True, False, False]


def test_other_refusals(built, tmp_path):
    one, week = built(depth=4), built("weekday", depth=4)
    one.save(tmp_path / "copy.geodp")
    cases = {
        "same build": [one, tmp_path / "copy.geodp"],
        "hold the same": [geodp.combine([one, week]), one],
        "format 1": [Path(__file__).parents[1] / "release" / "release-v1.geodp"],
        "selection": [week.select("Mon"), one],
        "not 0": [],
        "not int": [one, 3],
        "1,176 slices": [built("weekday,hour", depth=2) for _ in range(7)],
    }
    for message, releases in cases.items():
        with pytest.raises(geodp.GeodpError, match=message):
            geodp.combine(releases)


def test_crafted_measurements_are_refused_or_ignored(built):
    def crafted(release, **changes):
        (measured,) = release.content.measurements
        return geodp.Release(replace(release.content, measurements=[replace(measured, **changes)]))

    one, grid = built(DAYS[0], depth=6), built(DAYS[0], depth=4, mechanism="identity")
    vast = crafted(one, options={"max_cells": 10**18, "unknown": 1})
    assert geodp.combine([vast]).total == pytest.approx(one.total, rel=0.02)
    answers = one.content.measurements[0].answers
    uncounted = crafted(one, answers=replace(answers, steps=answers.steps * 0))
    for release in (uncounted, crafted(grid, options={"within_cell_factor": "x"})):
        with pytest.raises(geodp.GeodpError, match="not ones that geodp wrote"):
            geodp.combine([release])


def test_the_command(built, cli, tmp_path):
    paths = [tmp_path / f"{name}.geodp" for name in ("cabs", "bikes")]
    for path in paths:
        built(depth=4).save(path)
    status, out, _ = cli("combine", *paths, "-o", output := tmp_path / "both.geodp")
    assert (status, geodp.open(output).slices) == (0, ("cabs", "bikes"))
    assert "ε = 2 for one row" in out
    status, _, error = cli("combine", *paths, "-o", output)
    assert (status, "--overwrite" in error) == (2, True)
