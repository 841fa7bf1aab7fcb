from dataclasses import replace

import pytest

from geodp.evaluate.audit import bounding_audit
from geodp.trusted import contribution_bounding, tiers


@pytest.mark.parametrize(
    ("kind", "budget"),
    [
        ("map", "laplace chosen"),
        ("map", "gaussian chosen"),
        ("map in slices", "laplace"),
        ("map in slices", "gaussian"),
        ("table", "laplace"),
        ("table", "gaussian chosen"),
    ],
)
def test_no_tier_tells_neighbours_apart(kind, budget, monkeypatch):
    upper_tier, noises = tiers.UpperTier.__init__, set()

    def noting(tier, table, calibration, noise):
        noises.add("gaussian" if calibration.gaussian else "laplace")
        upper_tier(tier, table, calibration, noise)

    monkeypatch.setattr(tiers.UpperTier, "__init__", noting)
    result = bounding_audit(kind, budget)
    assert (result.faults, noises) == ((), {budget.split()[0]})
    assert result.loss > 0.6  # A loss far under the promise would leave room for a fault to hide.


def test_a_person_who_fills_two_tiers_is_caught(monkeypatch):
    def greedy(rows, bound):
        division = tiers.divide_rows(rows, bound)
        first = tiers.divide_rows(rows, replace(bound, tiers=())).lower
        lower = division.lower + (first - division.lower) * (division.tier == 0)
        return division._replace(lower=lower, upper=rows - lower)

    monkeypatch.setattr(contribution_bounding, "divide_rows", greedy)
    assert any("times the promise" in fault for fault in bounding_audit("map").faults)
