from types import SimpleNamespace

import pandas as pd
import pytest

from geodp.domain.axes.selection import describe, factor_columns, select_labels
from geodp.domain.axes.slices import Slices
from geodp.domain.errors import GeodpError
from geodp.domain.job.options import Slicing

MARCH = "day:2024-03-01..2024-03-31"


def manifest(slices, choice=None, **options):
    axis = Slices.parse(Slicing(slices=slices, **options), "Europe/Paris")
    whole = SimpleNamespace(slices=axis.labels, slice_axis=axis)
    wanted = axis.labels if choice is None else select_labels(whole, choice)
    return SimpleNamespace(slices=tuple(s for s in axis.labels if s in wanted), slice_axis=axis)


@pytest.mark.parametrize(
    ("choice", "rule"),
    [
        ("Mon", "weekday == 0"),
        (7, "hour == 7"),
        ("07-09", "7 <= hour <= 9"),
        ("22..1", "hour >= 22 or hour <= 1"),
        ("sat,Sun,7,8", "weekday >= 5 and 7 <= hour <= 8"),
        ("Mon-Fri 7-9,Sat 10", "weekday < 5 and 7 <= hour <= 9 or weekday == 5 and hour == 10"),
        ("2024-03-04..2024-03-17,Tue", "day in (5, 12)"),
        ("2024-W10,2024-03-01", "day == 1 or 4 <= day <= 10"),
        (["2024-03-02 05", "2024-03-03 06"], "day == 2 and hour == 5 or day == 3 and hour == 6"),
    ],
)
def test_choices_agree_with_a_calendar(choice, rule):
    times = pd.date_range("2024-03-01", "2024-03-31 23:00", freq="h")
    table = pd.DataFrame(
        {"day": times.day, "weekday": times.day_of_week, "hour": times.hour}, times
    )
    expected = table.query(rule).index.strftime("%Y-%m-%d %H")
    assert manifest(f"{MARCH},hour", choice).slices == tuple(expected)


def test_categories_may_hold_spaces_or_look_like_hours():
    options = {"slices": "no charge,07", "slice_by": "kind", "time_slices": "hour"}
    assert manifest(choice="no charge 8-9", **options).slices == ("no charge 08", "no charge 09")
    chosen = manifest(choice="hour=07", **options)
    assert factor_columns(chosen) == {"category": ["no charge", "07"], "hour": ["07", "07"]}
    with pytest.raises(GeodpError, match="hour=07 or category=07"):
        manifest(choice="07", **options)


@pytest.mark.parametrize(
    ("slices", "choice", "message"),
    [
        ("weekday,hour", "Mon 07,08", "mixes whole slices"),
        ("weekday,hour", "Monn", "Did you mean 'Mon'"),
        ("weekday,hour", "07-", "not a valid slice"),
        ("week:2024-03-04..2024-03-31", "Mon", "not a valid slice"),
        ("week:2024-03-04..2024-03-31", "2024-03-05", "nearest is 2024-W10"),
        ("day:2024-03-01..2024-03-30", "2024-03", r"nearest is 2024-03-01\.\.2024-03-30"),
        (MARCH, "2024-03-01,Mon", "No slice"),
    ],
)
def test_a_choice_that_the_slices_cannot_meet_is_refused(slices, choice, message):
    with pytest.raises(GeodpError, match=message):
        manifest(slices, choice)


def test_labels_alone_can_be_chosen_by_runs():
    old = SimpleNamespace(slices=manifest("hour").slices, slice_axis=None)
    assert select_labels(old, "7-9") == {"07", "08", "09"}


@pytest.mark.parametrize(
    ("slices", "choice", "words"),
    [
        ("weekday,hour", None, "weekday Mon-Sun × hour 00-23"),
        ("weekday,hour", "Mon,7-9,17", "weekday Mon × hour 07-09, 17"),
        ("weekday,hour", "Mon 07,Tue 08", "Mon 07, Tue 08, of weekday × hour"),
        (MARCH, None, "each day of 2024-03"),
        (MARCH, "2024-03-02", "2024-03-02"),
        ("2024-03-01,2024-03-09T06:00", None, "2024-03-01T00:00..2024-03-09T06:00"),
    ],
)
def test_slices_in_words(slices, choice, words):
    assert describe(manifest(slices, choice)) == f"{words} (Europe/Paris)"
