"""A build about some periods must spend nothing on any other."""

import numpy as np
import pandas as pd
import pytest

import geodp
from geodp.domain.axes.slices import Slices
from geodp.domain.job.options import Slicing
from tests.inputs import rows_at, scope, source, take_census

BOUNDS = (-74.1, 40.6, -73.8, 40.9)
DAY = {"time": "t", "timezone": "UTC", "slices": "2024-03-01", "mechanism": "uniform-grid"}
UNITS = [{"unit": "row"}, {"user": "id"}, {"user": "id", "per": "day"}]


def crowd(people, time, lon=-74.0, lat=40.7):
    return pd.DataFrame({"id": range(people), "t": time, "lon": lon, "lat": lat})


@pytest.mark.parametrize("unit", UNITS, ids=str)
@pytest.mark.parametrize(
    "slices",
    [
        {},
        {"slices": "week:2024-02-20..2024-03-01"},
        {"slices": "weekday,2024-03-01"},
        {"slice_by": "kind", "slices": "40.7", "time_slices": "2024-03-01"},
    ],
    ids=str,
)
def test_other_days_are_in_no_fate(unit, slices, seeded_build):
    others = [crowd(50, "2024-03-02 08:00", lon) for lon in (-74.0, np.nan, 10.0)]
    others.append(crowd(50, "2024-03-02 08:00", lat=40.8))
    rows = pd.concat([crowd(40, "2024-03-01 08:00"), *others]).assign(kind=lambda rows: rows.lat)
    release = seeded_build(rows, bounds=BOUNDS, epsilon=1e6, **DAY | slices, **unit)
    assert list(release.manifest.fates.values()) == [40, 0, 0, 0, 0]


@pytest.mark.parametrize("unit", UNITS, ids=str)
def test_other_days_do_not_vote_for_private_bounds(unit, seeded_build):
    rows = pd.concat([crowd(400, "2024-03-01 08:00"), crowd(4000, "2024-03-02 08:00", 2.3, 48.8)])
    bounds = seeded_build(rows, bounds="private", epsilon=20, **DAY, **unit).lattice.bounds
    assert -76 < bounds.west < -74 < bounds.east < -72


@pytest.mark.parametrize("unit", UNITS, ids=str)
def test_undated_rows_are_counted_only_when_nothing_is_kept(unit, seeded_build):
    undated = crowd(5000, "soon").assign(id=lambda rows: rows.id + 10**6)
    rows = pd.concat([crowd(40, "2024-03-01 08:00"), undated])
    release = seeded_build(rows, bounds=BOUNDS, epsilon=1e6, **DAY, **unit)
    assert release.manifest.fates["unusable"] == 0
    with pytest.raises(geodp.MisreadError, match="no usable coordinates or time"):
        seeded_build(undated, bounds=BOUNDS, epsilon=1, **DAY, **unit)


def test_an_ambiguous_date_counts_only_where_one_reading_is_declared():
    readings = np.array([["2024-01-03", "2024-03-01"], ["2024-02-03", "2024-03-02"]], "M8[s]")
    rows = rows_at(
        [0, 0],
        [0, 0],
        time=np.full(2, "NaT", "M8[s]"),
        ambiguous=np.ones(2, bool),
        possible_times=readings,
    )
    day = scope(2, slices=Slices.parse(Slicing(slices="2024-03-01")))
    with take_census(source(rows), day) as census:
        assert census.fates(undated=True).tolist() == [0, 0, 0, 0, 1]


@pytest.mark.parametrize(("time", "clock"), [("", {}), (" 00:00", {"clock": "c"})], ids=str)
def test_a_row_with_no_certain_hour_is_seen_only_on_its_own_day(time, clock, seeded_build):
    """The ledger holds it against that day, where a build of whole days counts it in full."""
    options = DAY | {"slices": "2024-03-01,hour", "bounds": BOUNDS, "unit": "row"} | clock
    other_day = crowd(50, f"2024-03-02{time}").assign(c=830)
    assert not any(seeded_build(other_day, epsilon=1e6, **options).manifest.fates.values())
    with pytest.raises(geodp.MisreadError, match="50 rows hold a value that can be read in"):
        seeded_build(other_day.assign(t=f"2024-03-01{time}"), epsilon=1e6, **options)


def test_crossed_slices_hold_what_pandas_counts(rng, seeded_build):
    times = pd.Timestamp("2024-03-08", tz="UTC") + pd.to_timedelta(rng.integers(0, 120, 900), "h")
    rows = crowd(900, times).assign(kind=rng.choice(["a", "b", "c"], 900))
    options = {
        "slice_by": "kind",
        "slices": "a,b",
        "time_slices": "day:2024-03-09..2024-03-10,hour",
    }
    options |= {"timezone": "America/New_York", "mechanism": "identity", "depth": 0}
    release = seeded_build(rows, bounds=BOUNDS, epsilon=1e6, unit="row", **DAY | options)
    exact = (rows.kind + times.tz_convert(options["timezone"]).strftime(" %F %H")).value_counts()
    assert len(release.slices) == 96
    for label in release.slices:
        assert release.select(label).total == pytest.approx(exact.get(label, 0), abs=0.01)
