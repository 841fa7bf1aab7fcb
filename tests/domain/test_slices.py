import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from geodp.domain.axes.slices import Slices
from geodp.domain.errors import GeodpError
from geodp.domain.job.options import Slicing


def parse(slices, by=None):
    return Slices.parse(Slicing(slices=slices, slice_by=by))


def test_no_options_mean_no_slices():
    assert parse(None) is None


@pytest.mark.parametrize(
    ("given", "labels"),
    [("cash, card", ("cash", "card")), ([1, 2], ("1", "2")), (3, ("3",)), ("hour", ("hour",))],
)
def test_categories_keep_their_order(given, labels):
    assert parse(given, "kind").labels == labels


def test_case_matters_only_between_labels_that_differ_by_it():
    slices = parse("a,A,true,café", "kind")
    values = ["a", "A ", True, "CAFE\u0301", "b"]
    assert [slices.of_category(value) for value in values] == [0, 1, 2, 3, -1]


@pytest.mark.parametrize(("cycle", "form"), [("hour", "%H"), ("Weekday", "%a"), ("month", "%b")])
def test_cycles_agree_with_pandas(rng, cycle, form):
    times = rng.integers(-(10**9), 2 * 10**9, 500).astype("M8[s]")
    slices = parse(cycle)
    assert [slices.labels[i] for i in slices.of_times(times)] == list(
        pd.Index(times).strftime(form)
    )


def test_one_date_is_that_whole_day():
    slices = parse("2024-02-29")
    times = ["2024-02-28T23:59:59", "2024-02-29", "2024-02-29T23:59:59", "2024-03-01"]
    assert slices.labels == ("2024-02-29",)
    assert slices.of_times(np.array(times, "M8[s]")).tolist() == [-1, 0, 0, -1]


def test_ranges_are_half_open():
    slices = parse([date(2024, 1, 1), "2024-01-01T06:00", "2024-02-01"])
    times = ["2023-12-31T23:59:59", "2024-01-01", "2024-01-01T06:00", "2024-02-01"]
    assert slices.labels == ("2024-01-01", "2024-01-01T06:00")
    assert slices.of_times(np.array(times, "M8[s]")).tolist() == [-1, 0, 1, -1]


@pytest.mark.parametrize(
    ("given", "by", "message"),
    [
        (None, "kind", "needs the list of categories"),
        ("a,,b", "kind", "no blank entry"),
        ([], "kind", "no blank entry"),
        ("a,b,a", "kind", "twice"),
        (range(1025), "kind", "at most 1,024"),
        ("cash,card", None, "--slice-by"),
        ("2024-01-01T06:00", None, "one date, or the edges"),
        ("2024-02-01,2024-01-01", None, "in order"),
        ("2024-01-01T00:00Z,2024-02-01", None, "offsets"),
    ],
)
def test_bad_lists_are_explained(given, by, message):
    with pytest.raises(GeodpError, match=message):
        parse(given, by)


@pytest.mark.parametrize(("step", "frequency"), [("day", "D"), ("week", "W"), ("month", "M")])
def test_each_period_of_a_range_agrees_with_pandas(rng, step, frequency):
    slices = parse(f"{step}:2023-12-13..2024-03-05")
    times = pd.Timestamp("2023-12-01") + pd.to_timedelta(rng.integers(0, 10**7, 2000), "s")
    expected = pd.period_range("2023-12-13", "2024-03-05", freq=frequency)
    inside = (times >= "2023-12-13") & (times < "2024-03-06")
    index = np.where(inside, expected.get_indexer(times.to_period(frequency)), -1)
    assert len(slices.labels) == len(expected)
    assert slices.of_times(times.to_numpy("M8[s]")).tolist() == index.tolist()


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ("2024-02", ("2024-02",)),
        ("2024-02-03..2024-02-05", ("2024-02-03..2024-02-05",)),
        ("week:2024-12-23..2025-01-07", ("2024-W52", "2025-W01", "2025-01-06..2025-01-07")),
        ("hour:2024-02-03T22:00..2024-02-04T00:00", ("2024-02-03T22:00", "2024-02-03T23:00")),
    ],
)
def test_periods_are_named_by_what_they_cover(given, labels):
    assert parse(given).labels == labels


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("hour:1900-01..2900-01", "at most 1,024"),
        ("month,weekday,hour", "at most 1,024"),
        ("day:2024-03-02..2024-03-01", "cannot read"),
        ("day", "day:2024-03-01..2024-03-31"),
        ("9999-12-31", "cannot read"),
    ],
)
def test_bad_ranges_are_explained(given, message):
    with pytest.raises(GeodpError, match=message):
        parse(given)


def test_slices_survive_json():
    options = Slicing(
        slice_by="kind", slices="a b,c", time_slices="hour,day:2024-03-09..2024-03-11"
    )
    slices = Slices.parse(options, "America/New_York")
    assert slices.labels[25] == "a b 2024-03-10 01"
    assert Slices.from_json(json.loads(json.dumps(slices.to_json()))) == slices


def test_releases_of_different_days_join_in_order():
    first, third = parse("2024-03-01,hour"), parse("2024-03-03,hour")
    assert Slices.joined([third, first]).labels == first.labels + third.labels
    for misfit in (first, parse("2024-03-02"), parse("hour"), None):
        assert Slices.joined([first, misfit]) is None
