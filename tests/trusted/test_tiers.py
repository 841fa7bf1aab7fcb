"""Tiers against exact arithmetic, and against the removal of each person."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound, Norm
from geodp.domain.errors import BudgetError
from geodp.engine import shuffle
from geodp.geometry.zorder import z_key
from geodp.trusted import scan
from geodp.trusted.table import ONE
from geodp.trusted.tiers import divide_rows, divide_weights
from tests.inputs import rows_at, scope, source, take_census

LIMITS = (5, 30, 90)
# The south-west quarter of a lattice of 8 by 8 in quarters again, and the other three whole.
CELLS = np.array(
    [[x, y, x + 2, y + 2] for x in (0, 2) for y in (0, 2)]
    + [[4, 0, 8, 4], [0, 4, 4, 8], [4, 4, 8, 8]],
    np.int32,
)


def test_whole_rows_cost_at_most_the_budget_and_none_is_lost():
    rows = np.arange(200)
    tier, lower, upper = divide_rows(rows, ContributionBound(5, tiers=LIMITS[1:]))
    limits = (*LIMITS, 1)
    for at, low, high in zip(tier.tolist(), lower.tolist(), upper.tolist(), strict=True):
        assert min(low, high) >= 0
        assert Fraction(low, limits[at]) + Fraction(high, limits[at + 1]) <= 1
    np.testing.assert_array_equal(lower + upper, np.minimum(rows, 90))


@pytest.mark.parametrize("order", [1, 2])
def test_weights_cost_at_most_the_budget_and_add_up_to_one(order, rng):
    rows = rng.integers(1, 200, 2000).astype(float)
    norms = rows if order == 1 else np.sqrt(np.rint(rows ** rng.uniform(1, 2, len(rows))))
    bound = ContributionBound(5, Norm(order), False, LIMITS[1:])
    tier, lower, upper = divide_weights(rows, norms, bound)
    limits = (*LIMITS, 1)
    for at, n, norm, low, high in zip(tier, rows, norms, lower, upper, strict=True):
        size = round((norm if at == 0 else n) ** order)
        cost = size * Fraction(int(low), ONE * limits[at]) ** order
        assert cost + Fraction(int(n * high), ONE * limits[at + 1]) ** order <= 1
    np.testing.assert_allclose((lower + upper) / ONE, np.minimum(1, 90 / rows), rtol=1e-4)


@pytest.fixture
def visits(rng):
    """People from 1 row to 150. The even ones stay in one place."""
    person = np.repeat(np.arange(12), [1, 4, 5, 6, 12, 13, 29, 30, 31, 60, 149, 150])
    x, y = np.where(person % 2, rng.integers(0, 8, (2, len(person))), person % 8)
    return pd.DataFrame({"person": person, "x": x, "y": y}).sample(frac=1, random_state=0)


def tier_counts(visits, bound, depth):
    scale = 2 ** (depth - 3)
    points = source(rows_at(visits.x * scale, visits.y * scale, visits.person))
    with take_census(points, scope(depth, "person")) as census:
        tables = census.table(bound), *census.upper_tiers(bound)
        return np.array([table.by_cell(CELLS * scale) / table.row_weight for table in tables])


@pytest.mark.parametrize("depth", [3, 17])
@pytest.mark.parametrize("order", [1, 2])
def test_no_person_moves_the_tiers_by_more_than_the_budget(visits, order, depth, monkeypatch):
    monkeypatch.setattr(scan, "BATCH_ROWS", 100)
    monkeypatch.setattr(shuffle, "BLOCK_ROWS", 200)
    starts = np.sort(z_key(*(CELLS[:, :2].astype(np.int64) << depth - 3).T))
    norm = Norm(2, starts=tuple(starts.tolist())) if order == 2 else Norm()
    bound = ContributionBound(5, norm, False, LIMITS[1:])
    everyone = tier_counts(visits, bound, depth)
    assert everyone.sum() == pytest.approx(visits.person.value_counts().clip(upper=90).sum(), 1e-4)
    for person in range(3, 12):
        moves = everyone - tier_counts(visits[visits.person != person], bound, depth)
        sizes = [np.linalg.norm(moves[0], order), *abs(moves[1:]).sum(axis=1)]
        assert np.linalg.norm(np.divide(sizes, LIMITS), order) <= 1
        assert np.linalg.norm(np.divide(sizes, LIMITS), order) > (0.99 if person % 2 == 0 else 0.4)


def test_sampled_tiers_hold_each_row_once(visits):
    counts = tier_counts(visits[visits.person < 10], ContributionBound(5, tiers=LIMITS[1:]), 17)
    alone = tier_counts(visits[visits.person < 10], ContributionBound(1000), 17)
    np.testing.assert_array_equal(counts.sum(axis=0), alone[0])
    # Worked out by hand: 6 rows go 4 + 2, 12 go 3 + 9, 13 go 3 + 10, 31 go 29 + 2, 60 go 15 + 45.
    assert counts.sum(axis=1).tolist() == [
        1 + 4 + 5 + 4 + 3 + 3,
        2 + 9 + 10 + 29 + 30 + 29 + 15,
        47,
    ]


def test_a_tier_refuses_what_its_share_has_not_paid_for(visits, curator_of):
    starts = tuple(np.sort(z_key(*CELLS[:, :2].astype(np.int64).T)).tolist())
    with take_census(
        source(rows_at(visits.x, visits.y, visits.person)), scope(3, "person")
    ) as census:
        curator = curator_of(census, mu=1, user="id")
        first = curator.map(
            "map", WHOLE, ContributionBound(5, Norm(2, starts=starts), False, (30,))
        )
        with pytest.raises(ValueError, match="wider"):
            first.measure([0], 1)
        (tier,) = curator.upper_tiers()
        assert list(curator.upper_tiers()) == []
        with pytest.raises(ValueError, match="disjoint"):
            tier.by_cell(1, CELLS[[0, 0]], np.zeros(2, int))
        assert tier.total(WHOLE).variance == pytest.approx(30**2, rel=1e-3)
        with pytest.raises(BudgetError):
            tier.total(1)
