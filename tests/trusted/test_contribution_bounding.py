import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.stats import binomtest, chisquare

from geodp.domain.axes.slices import Slices
from geodp.engine import shuffle
from geodp.trusted import census as census_module
from geodp.trusted import people as people_module
from geodp.trusted import scan
from tests.inputs import rows_at, scope, source, split, take_census, unit_cells, views

CHANCE = 1e-8


def per_column(tally, columns, height):
    west = np.arange(columns)
    return tally.count(np.c_[west, 0 * west, west + 1, 0 * west + height].astype(np.int32))


@pytest.fixture(params=["usual", "tiny"])
def sizes(request, monkeypatch):
    """Also run with so little room that every batch, block, span and task is cut up."""
    if request.param == "tiny":
        monkeypatch.setattr(scan, "BATCH_ROWS", 200)
        monkeypatch.setattr(shuffle, "BLOCK_ROWS", 600)
        monkeypatch.setattr(people_module, "SPAN_ROWS", 1000)
        monkeypatch.setattr(people_module, "_SPAN_ROWS_PER_BLOCK", 1)
        monkeypatch.setattr(census_module, "BOUNDING_TASK_ROWS", (1000, 4000))


@pytest.mark.usefixtures("sizes")
@pytest.mark.parametrize("depth", [11, 16])
@pytest.mark.parametrize("known", [None, 4, 9])
def test_each_person_keeps_their_rows_up_to_the_limit(rng, depth, known):
    """Each person has a column of the lattice to themselves, and one has half of all rows."""
    person = np.r_[rng.integers(1, 2000, 9000), np.zeros(9000, int)]
    rows = np.bincount(person, minlength=2000)
    points = split(5, person, rng.integers(0, 2**depth, len(person)), person=person * 2**40)
    with take_census(points, scope(depth, "person"), expected=known) as census:
        assert census.fates().tolist() == [(rows > 0).sum(), 0, 0, 0, 0]
        by_rows = census.people_by_size(np.array([1, 3, 8]))
        assert by_rows.tolist() == np.histogram(rows, [1, 3, 8, 10**9])[0].tolist()
        kept = per_column(views(census, 4)[0], 2000, 2**depth)
    assert kept.tolist() == np.minimum(rows, 4).tolist()


@pytest.mark.usefixtures("sizes")
def test_the_limit_holds_across_files_of_different_types():
    people = np.repeat(np.arange(700), 2)
    forms = [people, people.astype(float), people.astype(str), [f" {p}.0" for p in people]]
    batches = [rows_at(people, people, form) for form in forms]
    batches.append(rows_at([700] * 9, [0] * 9, ["someone else"] * 9))
    with take_census(source(*batches * 4), scope(10, "person"), expected=3) as census:
        assert per_column(views(census, 3)[0], 701, 1024).tolist() == [3] * 701


def test_the_limit_holds_across_slices(rng):
    person, kind = rng.integers(0, 16, 999), pa.array(rng.choice(["a", "b", "c"], 999))
    where = scope(4, "person", slices=Slices("category", ("a", "b", "c")))
    with take_census(source(rows_at(person, person, person, category=kind)), where) as census:
        assert sum(per_column(tally, 16, 16) for tally in views(census, 5)).tolist() == [5] * 16


def test_unusable_rows_are_dropped_before_the_limit():
    rows = rows_at([np.nan] * 50 + [99] * 50 + [0, 1], [0] * 102, ["p"] * 102)
    with take_census(source(rows), scope(1, "person")) as census:
        assert census.people_by_size(np.array([1, 2, 3])).tolist() == [0, 1, 0]
        assert per_column(views(census, 2)[0], 2, 2).tolist() == [1, 1]


def test_every_subset_of_a_persons_rows_is_equally_likely():
    """Five rows each, three in one file and two in another, of which two are kept."""
    people = np.arange(20_000)
    files = [
        rows_at(np.repeat(people, len(own)), np.tile(own, 20_000), np.repeat(people, len(own)))
        for own in ([0, 1, 2], [3, 4])
    ]
    cells = unit_cells(np.repeat(people, 5), np.tile(range(5), 20_000))
    subsets = []
    for _ in range(2):
        with take_census(source(*files), scope(15, "person"), expected=2) as census:
            subsets.append(views(census, 2)[0].count(cells).reshape(-1, 5) @ 2 ** np.arange(5))
    # Pairs from two builds, so that the picks must also differ from build to build.
    seen = np.unique(subsets, axis=1, return_counts=True)[1]
    assert len(seen) == 10 * 10
    assert chisquare(seen).pvalue > CHANCE


@pytest.mark.usefixtures("sizes")
def test_one_very_frequent_person_is_sampled_evenly_from_first_row_to_last():
    place = np.arange(32_000) // 2000
    points = source(rows_at(place, 0 * place, np.zeros(32_000, int)))
    with take_census(points, scope(4, "person")) as census:
        kept = per_column(views(census, 3200)[0], 16, 16)
    assert kept.sum() == 3200
    assert chisquare(kept).pvalue > CHANCE


def test_a_person_votes_once_with_a_random_row():
    person = np.repeat(np.arange(8000), 8)
    points = split(3, np.tile([0, np.nan, np.nan, 9, 9, 9, 9, 9], 8000), 0 * person, person=person)
    with take_census(points, scope(1, "person")) as census:
        fates = census.fates()
    assert fates.sum() == 8000
    for votes, share in zip(fates, [1 / 8, 2 / 8, 5 / 8, 0, 0], strict=True):
        assert binomtest(votes, 8000, share).pvalue > CHANCE


def test_rows_with_no_id_have_no_vote():
    rows = rows_at([0, 0, 9, 0, 0], [0] * 5, [None, " ", "", "a", "a"])
    with take_census(source(rows), scope(0, "person")) as census:
        assert census.fates().tolist() == [1, 0, 0, 0, 0]
        assert per_column(views(census, 9)[0], 1, 1).tolist() == [2]


@pytest.mark.parametrize(("per", "frequency"), [("day", "D"), ("week", "W-SUN"), ("month", "M")])
@pytest.mark.parametrize("prefix", ["", "cab "])
def test_the_limit_is_for_each_period(rng, per, frequency, prefix):
    person = rng.integers(0, 8, 1500)
    time = np.datetime64("1969-11-20", "s") + rng.integers(0, 90 * 86400, 1500)
    units = pd.Series(1, [person, pd.PeriodIndex(time, freq=frequency)]).groupby(level=[0, 1]).sum()
    ids = np.array([f"{prefix}{number}" for number in person])
    unreadable = rows_at([0] * 6, [0] * 6, ids[:1].repeat(6), time=np.full(6, "NaT", "M8[s]"))
    points = source(rows_at(person, person, ids, time=time), unreadable)
    with take_census(points, scope(3, "person", per)) as census:
        assert census.fates().tolist() == [len(units), 1, 0, 0, 0]
        kept = per_column(views(census, 2)[0], 8, 8)
    assert kept.tolist() == units.clip(upper=2).groupby(level=0).sum().tolist()
