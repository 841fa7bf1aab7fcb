"""Bounded tables against pandas, and their sensitivity against the removal of each person."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import geodp
from geodp.domain.axes.slices import Slices
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.measure import Measure
from geodp.engine import shuffle
from geodp.trusted import scan
from geodp.trusted.table import ONE
from tests.inputs import ORIGIN, any_rects, brute_force, rows_at, scope, source, take_census

SLICES = Slices("category", ("a", "b", "c"))
VALUED = Measure(value_range=(-10, 30))


class Columns:
    """Eight zones, each a column of the lattice."""

    def __len__(self):
        return 8

    def of_points(self, x, y):
        return np.nan_to_num(x - ORIGIN, nan=-1).astype(np.int64)

    def of_id(self, value):
        return value if value < 8 else -1


@pytest.fixture
def trips(rng):
    size = 3000
    return pd.DataFrame(
        {
            "person": rng.zipf(1.4, size) % 40,
            "x": rng.integers(0, 8, size),
            "y": rng.integers(0, 8, size),
            "kind": rng.integers(0, 3, size),
            "value": rng.normal(10, 15, size),
        }
    )


def points(trips, scale=1, valued=False, **columns):
    kinds = pa.array(np.array(SLICES.labels)[trips.kind])
    value = trips.value.to_numpy() if valued else None
    x, y = trips.x * scale, trips.y * scale
    return source(rows_at(x, y, trips.person, category=kinds, value=value, **columns))


def zone_table(trips, kind, measure, bound):
    where = scope(3, kind, slices=SLICES, zones=Columns(), measure=measure)
    with take_census(points(trips, valued=measure.value_range is not None), where) as census:
        table = census.table(bound)
        return table, table.entries()


def by_entry(trips, weights):
    return np.bincount(trips.kind * 8 + trips.x, weights, 24).reshape(3, 8)


def test_parts_give_the_count_and_the_clamped_sum(trips):
    _, (low, high) = zone_table(trips, "row", VALUED, ContributionBound())
    np.testing.assert_array_equal(low + high, by_entry(trips, None) * ONE)
    sums = (low * -10 + high * 30) / ONE
    np.testing.assert_allclose(sums, by_entry(trips, trips.value.clip(-10, 30)), atol=0.005)


def test_flows_are_keyed_by_both_ends_and_unknown_ids_lie_outside(trips):
    ends = pa.array([None, 99, *trips.y[2:]])
    with take_census(points(trips, to_zone=ends), scope(3, zones=Columns(), flows=True)) as census:
        assert census.fates().tolist() == [len(trips) - 2, 1, 1, 0, 0]
        expected = pd.crosstab(trips.x[2:], trips.y[2:])
        np.testing.assert_array_equal(census.table().entries()[0, 0], expected)


@pytest.mark.parametrize("count", ["rows", "people"])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("tiny", [False, True])
def test_scaling_weighs_each_person_by_their_norm(trips, count, order, tiny, monkeypatch):
    if tiny:
        monkeypatch.setattr(scan, "BATCH_ROWS", 100)
        monkeypatch.setattr(shuffle, "BLOCK_ROWS", 200)
    bound = ContributionBound(3.5, Norm(order), sampled=False)
    _, (entries,) = zone_table(trips, "person", Measure(count), bound)
    pairs = trips.groupby(["person", "kind", "x"]).size().rename("rows").reset_index()
    own = pairs.rows if count == "rows" else pairs.rows * 0 + 1
    norms = (own**order).groupby(pairs.person).transform("sum") ** (1 / order)
    expected = by_entry(pairs, own * np.minimum(1, 3.5 / norms))
    np.testing.assert_allclose(entries / ONE, expected, rtol=1e-3)


@pytest.mark.parametrize("measure", [Measure(), Measure("people"), VALUED], ids=str)
@pytest.mark.parametrize("order", [1, 2])
def test_no_person_moves_a_table_by_more_than_its_sensitivity(trips, measure, order):
    bound = ContributionBound(3, Norm(order), sampled=False)
    table, everyone = zone_table(trips, "person", measure, bound)
    moves = [
        int(np.sum(abs(everyone - entries).astype(object) ** order))
        for person in range(1, 12)
        for _, entries in [zone_table(trips[trips.person != person], "person", measure, bound)]
    ]
    most = table.sensitivity(gaussian=order == 2) ** order
    assert most / 2 <= max(moves) <= most


def test_a_bound_in_l2_is_refused_to_laplace_noise(trips):
    table, _ = zone_table(trips, "person", Measure(), ContributionBound(3, Norm(2), sampled=False))
    with pytest.raises(ValueError, match="Gaussian"):
        table.sensitivity(gaussian=False)


@pytest.mark.parametrize("depth", [3, 17])
def test_a_map_bounded_in_cells_answers_only_within_them(trips, depth):
    norm, half = Norm(2, level=1), 2 ** (depth - 1)
    quarters = trips.groupby(["person", trips.x // 4, trips.y // 4]).size()
    squares = (quarters**2).groupby("person").sum()
    expected = (quarters * np.minimum(1, 5 / squares**0.5)).groupby(["x", "y"]).sum()
    rects = np.array([[x, y, x + 1, y + 1] for x, y in expected.index], np.int32) * half
    with take_census(points(trips, half // 4), scope(depth, "person", slices=SLICES)) as census:
        found = census.people_by_size(np.array([1, 100]), norm)
        assert found.tolist() == [(squares < 100).sum(), (squares >= 100).sum()]
        view = census.table(ContributionBound(5, norm, sampled=False)).view(range(3))
        np.testing.assert_allclose(view.count(rects) / ONE, expected, rtol=1e-3)
        with pytest.raises(ValueError, match="wider"):
            view.count(np.array([[half - 1, 0, half + 1, 1]], np.int32))


@pytest.mark.parametrize("depth", [3, 17])
def test_a_map_answers_pooled_by_slice_and_by_value(trips, depth, curator_of, rng):
    scale, where = 2 ** (depth - 3), scope(depth, slices=SLICES, measure=VALUED)
    x, y = trips.x * scale, trips.y * scale
    with take_census(points(trips, scale, valued=True), where) as census:
        rects = any_rects(rng, depth, 9)
        later = census.table().view(range(1, 3))
        assert later.count(rects).tolist() == brute_force(rects, x, y, trips.kind > 0)
        queryable = curator_of(census, epsilon=1e9, unit="row").map(
            "map", WHOLE, ContributionBound()
        )
        cells = queryable.split([0], 2, 2).cells
        counts = queryable.measure_slices(cells, WHOLE // 2, [1, 0, 1]).counts
        parts = queryable.measure_values(cells, WHOLE // 2, [0, 0, 0]).parts[:, 0].T
    rects = queryable.rects[cells]
    assert counts[:, 0].tolist() == brute_force(rects, x, y, trips.kind == 1)
    assert counts[:, 1].tolist() == brute_force(rects, x, y, trips.kind != 1)
    sums = brute_force(rects, x, y, trips.value.clip(-10, 30))
    np.testing.assert_allclose(parts @ [-10, 30] / ONE, sums, atol=1.01)
    with pytest.raises(geodp.BudgetError):
        queryable.measure(cells, 1)


@pytest.mark.parametrize(("neighbours", "scale"), [("add-remove", 20), ("replace-one", 40)])
def test_the_curator_sizes_noise_by_the_bound_and_refuses_more(
    trips, neighbours, scale, curator_of
):
    bound = ContributionBound(10)
    with take_census(points(trips), scope(3, "person")) as census:
        curator = curator_of(census, epsilon=1, user="id", neighbours=neighbours)
        assert curator.map("map", WHOLE // 2, bound).calibration.scale(WHOLE) == Fraction(scale)
        with pytest.raises(geodp.BudgetError):
            curator.map("more", WHOLE // 2 + 1, bound)


@pytest.mark.parametrize("measure", [Measure(), VALUED], ids=str)
@pytest.mark.parametrize("sampled", [True, False])
def test_a_noisy_table_has_the_variance_that_it_states(trips, measure, sampled, curator_of):
    bound = ContributionBound(4, sampled=sampled)
    where = scope(3, "person", slices=SLICES, zones=Columns(), measure=measure)
    with take_census(points(trips, valued=measure == VALUED), where) as census:
        curator = curator_of(census, epsilon=400, user="id")
        tables = [curator.table("table", WHOLE // 400, bound) for _ in range(400)]
    observed = np.var([table.parts * table.step for table in tables], axis=0, ddof=1).mean()
    assert tables[0].scale == pytest.approx(4)
    assert observed == pytest.approx(tables[0].variance, rel=0.1)
    assert observed == pytest.approx(32, rel=0.1)
