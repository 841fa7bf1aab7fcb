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
