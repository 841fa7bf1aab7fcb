"""Builds over different periods, against a count of the builds that see each moment."""

import shutil
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest

import geodp
from geodp.accounting import Ledger, Subject
from geodp.accounting.periods import Periods
from geodp.accounting.spending import Entry
from geodp.accounting.totals import Total
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError
from geodp.domain.job import Job

ROW, PERSON, DAY = {"unit": "row"}, {"user": "id"}, {"user": "id", "per": "day"}
CLOCK = {"time": "t", "timezone": "America/New_York"}
BOUNDS = (-74.1, 40.6, -73.8, 40.9)
MARCH = [f"2024-03-{day:02}" for day in range(1, 31)]


def entry(slices, whom=ROW, looks="1/100", undated=0, **options):
    budget = {} if "mu" in options else {"epsilon": 1}
    job = Job.from_options(bounds=BOUNDS, slices=slices, **budget | CLOCK | whom | options)
    periods = Periods.of(job)
    periods = periods and replace(periods, looks=Fraction(looks), undated=Fraction(undated))
    subject = Subject(job.unit, job.protection.user, job.reading.time_source)
    return Entry(budget=job.budget, subject=subject, mu=job.budget.mu, periods=periods)


def total(*entries):
    return Total.of(entries, entries[0].subject)


@pytest.mark.parametrize("per", [None, "day", "week", "month"])
def test_the_total_is_that_of_the_unit_which_most_builds_see(rng, per):
    hours = pd.date_range("2024-02-01", "2024-05-01", freq="h")
    units = hours.to_period(per[0].upper() if per else "h")
    for _ in range(10):
        entries, seen = [], pd.Series(0, units.unique())
        for start, epsilon in zip(rng.integers(0, 1900, 8), rng.integers(1, 9, 8), strict=True):
            end, whom = start + rng.choice([1, 7, 24, 200]), DAY | {"per": per} if per else ROW
            entries.append(entry(hours[[start, end]], whom, epsilon=int(epsilon)))
            seen[units[start:end].unique()] += epsilon
        assert total(*entries).epsilon == seen.max()


@pytest.mark.parametrize(("whom", "epsilon"), [(ROW, 1), (DAY, 1), (PERSON, 30)])
@pytest.mark.parametrize("cycle", ["", ",hour"])
def test_a_month_of_daily_builds(whom, epsilon, cycle):
    assert total(*(entry(day + cycle, whom) for day in MARCH)).epsilon == epsilon


@pytest.mark.parametrize("whom", [ROW, DAY])
@pytest.mark.parametrize(
    "other",
    [
        {"slices": "hour"},
        {"date_order": "dmy"},
        {"time_format": "%d%m%Y"},
        {"separator": ";"},
        {"clock": "hour"},
        {"bare_dates": "midnight"},
    ],
)
def test_builds_with_no_periods_or_another_reading_add_up(whom, other):
    second = entry(whom=whom, **{"slices": MARCH[1]} | other)
    assert total(entry(MARCH[0], whom), second).epsilon == 2


@pytest.mark.parametrize(
    "other", [{"time": "dropoff"}, {"timezone": "UTC"}, {"input_timezone": "UTC"}]
)
def test_another_column_or_time_zone_can_place_a_row_in_another_day(other):
    assert total(entry(MARCH[0]), entry(MARCH[1], **other)).epsilon == 2
    # One day in New York is parts of two on the other clock, and a whole person counts twice.
    people = [entry(day, PERSON, **other) for day in MARCH[:2]]
    assert Total.of(people, entry(MARCH[0], DAY).subject).epsilon == 4
    assert total(entry(MARCH[0], DAY), entry(MARCH[1], DAY, **other)) is None


def test_a_replaced_row_can_move_between_days():
    replaced = entry(MARCH[0], neighbours="replace-one").subject
    assert Total.of([entry(day) for day in MARCH], replaced).epsilon == 2


def test_first_looks_add_up_for_rows_of_no_certain_date():
    stopped = [replace(entry(day, looks="1/20"), share=Fraction(1, 20)) for day in MARCH]
    assert [total(*stopped[:n]).epsilon * 20 for n in (1, 2, 3, 30)] == [1, 2, 3, 3]
    assert total(*(entry(day, looks="3/20", undated="1/10") for day in MARCH)).epsilon == 3
    # An undated row sways a whole person's vote in every look.
    people = [entry(day, PERSON, looks="1/20") for day in MARCH]
    assert Total.of(people, entry(MARCH[0]).subject).epsilon == 2 * 30 / 20


def test_gaussian_noise_on_one_day_leaves_another_pure():
    days = total(entry(MARCH[0], mu=0.2367), entry(MARCH[1]), entry(MARCH[2], mu=0.2))
    assert days.within(Budget(epsilon=1, delta=1e-6))
    assert not days.within(Budget(epsilon=0.99, delta=1e-6))


def build(rows, day, whom=DAY):
    options = {"bounds": BOUNDS, "depth": 1, "mechanism": "identity", "dataset": "taxi"}
    return geodp.privatize(rows, epsilon=1, slices=day, **CLOCK, **whom, **options)


def rows_at(time, people=1):
    return pd.DataFrame({"id": range(people), "t": time, "lon": -74.0, "lat": 40.7})


@pytest.mark.filterwarnings("ignore:Too few")
@pytest.mark.parametrize(("whom", "looks"), [(ROW, 10), (DAY, 5)])
def test_a_cap_of_one_build_allows_each_day_once(whom, looks):
    Ledger().cap("taxi", Budget(epsilon=1))
    for day in MARCH[:12]:  # Each is so empty that it takes the last look.
        build(rows_at(MARCH[0]), day, whom)
    with pytest.raises(BudgetError, match="would make ε = 2"):
        build(rows_at(MARCH[0]), "day:2024-03-12..2024-03-20", whom)
    (account,) = Ledger().accounts()
    assert str(account).startswith("ε = 1 for one")
    assert "in 12 builds over 2024-03-01..2024-03-12" in str(account)
    assert sum(entry.periods.undated > 0 for entry in account.entries) == looks


def test_unreadable_times_keep_stopping_builds_and_are_paid_for():
    for day in MARCH[:7]:
        with pytest.raises(geodp.MisreadError):
            build(rows_at("soon", 5000), day)
    assert str(Ledger().accounts()[0]).startswith("ε = 1.4 for one person in one day")


def test_charges_of_format_1_count_against_every_day(home):
    shutil.copy(Path(__file__).with_name("ledger-v1.sqlite"), home / "ledger.sqlite")

    def charge(day):
        own = entry(day, DAY | {"user": "cab"}, time="start", timezone="UTC", epsilon=0.9)
        terms = {"user": "cab", "time": "start", "periods": own.periods}
        Ledger().charge(["taxi"], own.budget, own.subject.unit, **terms)

    for day in MARCH[:3]:
        charge(day)
    assert str(Ledger().accounts("taxi")[0]).startswith("ε = 1.91 ")
    with pytest.raises(BudgetError, match="declared none"):
        charge(MARCH[0])


def test_the_listing_stays_short_over_a_growing_folder(cli):
    for count, day in enumerate(MARCH, 1):
        own, files = entry(day), [f"/data/date={each}/part.csv" for each in MARCH[:count]]
        Ledger().charge(files, own.budget, own.subject.unit, periods=own.periods)
    _, spent = cli("ledger")[1].splitlines()
    assert "most charged: ε = 1 for one row in 30 builds over 2024-03-01..2024-03-30" in spent
