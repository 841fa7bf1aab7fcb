import calendar
import datetime as dt
from time import strftime
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.rows import Columns
from geodp.sources.values.times import times

NOON = dt.datetime(2024, 1, 31, 12)
NOON_IN_NEW_YORK = [
    *("2024-01-31 12:00:00", "2024-01-31T12:00", "2024-01-31 12:00:00.123456789"),
    *("2024/1/31 12:00", "2024-01-31-12", "2024-01-31 17:00:00 +0000 UTC", "31. 1. 2024 12:00"),
    *("2024-01-31T17:00:00Z", "2024-01-31 18:00:00+01", "2024-01-31 17:00:00 UTC"),
    *("31.01.2024 12:00", "1/31/2024 12:00:00 PM", "1/31/2024, 12:00\u202fPM", "31 Jan 2024 12:00"),
    *("January 31st, 2024 12 pm", "Wed, 31 Jan 2024 09:00:00 -0800", "31-JAN-24 12.00.00"),
    *("Wed Jan 31 17:00:00 +0000 2024", "31JAN2024:12:00:00", "20240131T120000", "20240131120000"),
    *("1706720400", "1706720400000", "1706720400000000000", "45322.5", "45322,5"),
]


def read(column, timezone="America/New_York", **options):
    return times(pa.array(column), Reading(timezone=timezone, **options)).time.tolist()


def test_times_in_their_usual_spellings_alone_and_together():
    for spelling, time in zip(NOON_IN_NEW_YORK, read(NOON_IN_NEW_YORK), strict=True):
        assert [time] == read([spelling]) == [NOON], spelling


@given(st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2037, 1, 1), timezones=st.just(dt.UTC)))
def test_instants_land_on_the_wall_clock_that_zoneinfo_gives(instant):
    wall = instant.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None, microsecond=0)
    for column in ([instant], [instant.isoformat()], [instant.isoformat(), "odd"], [wall]):
        assert read(column, "Europe/Berlin")[0] == wall


@given(st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2068, 1, 1)))
def test_what_strftime_writes_is_read_back(time):
    orders = {"%d/%m/%Y": "dmy", "%m-%d-%y": "mdy", "%y.%m.%d": "ymd", "%A, %B %d, %Y": None}
    for date, order in orders.items():
        text = [time.strftime(f"{date} %I:%M:%S %p")]
        assert read(text, date_order=order) == [time.replace(microsecond=0)]


@pytest.mark.parametrize("text", ["0001-01-01 00:00:00", "0999-12-31T23:00-02", "9999-12-31"])
def test_an_odd_neighbour_does_not_change_a_far_off_time(text):
    assert read([text], "UTC") == read([text, "odd"], "UTC")[:1] != [None]


@pytest.mark.parametrize("pattern", ["%d.%m.%Y %H:%M%z", "%Y%m%d%H%M", "%F"])
def test_a_day_past_the_end_of_its_month_is_no_time(pattern):
    days = [(y, m, d) for y in (2023, 2024) for m in range(1, 13) for d in (1, 3, 28, 29, 30, 31)]
    texts = [strftime(pattern.replace("%z", "+1300"), (*day, 1, 30, 0, 0, 1, 0)) for day in days]
    exists = [d <= calendar.monthrange(y, m)[1] for y, m, d in days]
    assert [each is not None for each in read(texts, "UTC", time_format=pattern)] == exists


def test_what_is_not_a_time_is_nat():
    column = ["", None, "2024-02-30", "2024-01-01 25:00", "13/13/2024", "7", "1e300", "12:00"]
    assert set(read([*column, "83000", "2024-07-01-08:00", "31 Foo 2024"])) == {None}


def test_an_ambiguous_date_marks_its_own_row_and_gives_its_readings():
    frame = {"x": [1] * 4, "y": [2] * 4, "t": ["2024-01-31", "01/02/2024", "02/02/2024", "odd"]}
    (part,) = open_source(frame, Reading(time="t", timezone="UTC"), Columns()).parts
    (rows,) = part.read()
    assert rows.ambiguous.tolist() == [False, True, False, False]
    assert rows.time.tolist() == [dt.datetime(2024, 1, 31), None, dt.datetime(2024, 2, 2), None]
    assert rows.possible_times[1].tolist()[:2] == [dt.datetime(2024, 2, 1), dt.datetime(2024, 1, 2)]
    assert np.isnat(rows.possible_times[[0, 2, 3]]).all()


def test_the_date_order_settles_a_date():
    dates = [str(read(["01/02/03"], date_order=order)[0])[:10] for order in ("dmy", "mdy", "ymd")]
    assert dates == ["2003-02-01", "2003-01-02", "2001-02-03"]


@pytest.mark.parametrize("value", ["2024070108", 2024070108])
def test_ten_digits_that_make_a_date_and_an_hour_are_ambiguous(value):
    hour, unix = dt.datetime(2024, 7, 1, 8), dt.datetime(1970, 1, 1) + dt.timedelta(0, int(value))
    time, possible, _ = times(pa.array([value]), Reading(timezone="UTC"))
    assert np.isnat(time).all()
    assert possible[0].tolist()[:2] == [unix, hour]
    assert read([value], date_order="ymd") == read([value], time_format="%Y%m%d%H") == [hour]
    assert read([value], "UTC", time_format="%s") == [unix]


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (" 31012024 1200 ", "%d%m%Y %H%M"),
        ("2024 031 12", "%Y %j %H"),
        ("31.01.2024 12:00:00.250", "%d.%m.%Y %H:%M:%S.%f"),
        ("18h00 +0100 31/01/24", "%Hh%M %z %d/%m/%y"),
        ("2024-01-31T17Z", "%Y-%m-%dT%HZ"),
    ],
)
def test_a_declared_format_is_the_only_one(text, pattern):
    column = [text.encode(), b"2024-01-31", b"\xff", None]
    assert read(column, time_format=pattern) == [NOON, None, None, None]


@pytest.mark.parametrize("pattern", ["dd/mm/yyyy", "%H:%M", "%F %T %Z", "%F %f", "%F %"])
def test_a_format_that_would_be_misread_is_refused(pattern):
    with pytest.raises(GeodpError, match="--time-format"):
        Reading(time_format=pattern)


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 12:00:00.000 America/New_York",
        "2024-01-31 6:00 PM Europe/Paris",
        "2024-01-31T18:00+01:00[Europe/Paris]",
        "2024-01-31T18:00[Europe/Paris]",
        "2024-01-31 12:00:00 -0500 EST",
        "Wed Jan 31 12:00:00 EST 2024",
        "Wed Jan 31 2024 09:00:00 GMT-0800 (Pacific Standard Time)",
    ],
)
def test_named_time_zones(text):
    column = pa.array([text, "2024-01-31 12:00 CST", "2024-01-31 12:00 Mars/Olympus"])
    assert times(column, Reading(timezone="America/New_York")).time.tolist() == [NOON, None, None]


@given(st.datetimes(dt.datetime(1990, 1, 1), dt.datetime(2036, 1, 1)))
def test_plain_times_move_between_zones_and_dates_do_not(time):
    time, reading = (
        time.replace(microsecond=0),
        Reading(timezone="America/Lima", input_timezone="UTC"),
    )
    local = time.replace(tzinfo=dt.UTC).astimezone(ZoneInfo("America/Lima")).replace(tzinfo=None)
    column = pa.array([time.isoformat(), time.date().isoformat()])
    midnight = dt.datetime.combine(time, dt.time())
    assert times(column, reading).time.tolist() == [local, midnight]


@pytest.mark.parametrize(
    ("clock", "pattern"),
    [
        *((clock, None) for clock in ("8:30", "08:30:00", "8:30 am", "083000", 83000, 8.5 / 24)),
        *((clock, None) for clock in (dt.time(8, 30), dt.timedelta(minutes=510), "13:30Z")),
        (dt.datetime(1899, 12, 30, 8, 30), None),
        (830, "%H%M"),
        ("830", "%H%M"),
        ("8h30", "%Hh%M"),
    ],
)
@pytest.mark.parametrize(
    "date", ["1/31/2024 12:00:00 AM", dt.date(2024, 1, 31), 1706659200000, "2024-01-31T05:00Z"]
)
def test_a_date_column_is_joined_to_a_clock_column(date, clock, pattern):
    reading = Reading(time="d", clock="c", timezone="America/New_York", time_format=pattern)
    found = times(pa.array([date, date]), reading, pa.array([clock, None]), hourly=True)
    assert found.time.tolist() == [dt.datetime(2024, 1, 31, 8, 30), None]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clock", [1e308, "1e308"])
def test_no_value_brings_a_warning(clock):
    rows = {"lon": [1], "lat": [2], "day": ["2024-01-31"], "at": [clock]}
    (part,) = open_source(rows, Reading(time="day", clock="at"), Columns()).parts
    assert np.isnat(next(part.read()).time).all()


def test_a_short_number_is_no_clock_without_a_format():
    found = times(pa.array(["2024-01-31"] * 2), Reading(), pa.array([830, 0]))
    assert (found.time.tolist(), found.hour_unknown.tolist()) == (
        [None, dt.datetime(2024, 1, 31)],
        [True, False],
    )
