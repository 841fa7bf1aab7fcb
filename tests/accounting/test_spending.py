from fractions import Fraction

import pytest
from dp_accounting.pld import common
from dp_accounting.pld import privacy_loss_distribution as pld

from geodp.accounting.spending import Entry, Subject
from geodp.accounting.totals import Total, describe
from geodp.domain.budget import Budget

DAY = {"user": "cab", "per": "day", "time": "start", "timezone": "UTC"}
SUBJECTS = {
    name: Subject.from_options(**options)
    for name, options in {
        "row": {"unit": "row"},
        "counted": {"unit": "counted"},
        "cab": {"user": "cab"},
        "driver": {"user": "driver"},
        "day": DAY,
        "week": DAY | {"per": "week"},
        "month": DAY | {"per": "month"},
        "Tokyo day": DAY | {"timezone": "Asia/Tokyo"},
        "end day": DAY | {"time": "end"},
    }.items()
}
ROW = SUBJECTS["row"]


def entries(*budgets, subject=ROW):
    return [Entry(budget=budget, subject=subject, mu=budget.mu) for budget in budgets]


def test_a_budget_counts_only_for_its_own_unit_and_twice_for_parts_of_it():
    found = {
        (spent, other): factor
        for spent in SUBJECTS
        for other in SUBJECTS
        if (factor := SUBJECTS[spent].factor(SUBJECTS[other]))
    }
    periods = ["day", "week", "month", "Tokyo day", "end day"]
    parts = [("week", "day"), ("month", "day"), *(("cab", period) for period in periods)]
    parts += [(person, "row") for person in ["cab", "driver", *periods]]
    assert found == {(name, name): 1 for name in SUBJECTS} | dict.fromkeys(parts, 2)


def test_a_replacement_is_a_removal_and_an_addition():
    replaced = Subject.from_options(unit="row", neighbours="replace-one")
    assert (ROW.factor(replaced), replaced.factor(ROW), replaced.factor(replaced)) == (2, 1, 1)
    assert SUBJECTS["cab"].factor(replaced) == 4


def test_a_time_column_used_only_for_slices_is_no_part_of_the_unit():
    assert Subject(SUBJECTS["cab"].unit, "cab", "start") == SUBJECTS["cab"]


def test_totals_are_never_below_dp_accountings(rng):
    for _ in range(8):
        sizes = rng.integers(5, 60, 4) / 100
        budgets = [Budget(**{rng.choice(["epsilon", "mu"]): size}) for size in sizes]
        loss = pld.identity(1e-3)
        for budget in budgets:
            if budget.mu:
                step = pld.from_gaussian_mechanism(
                    1 / budget.mu, value_discretization_interval=1e-3
                )
            else:
                terms = common.DifferentialPrivacyParameters(budget.epsilon, 0)
                step = pld.from_privacy_parameters(terms, 1e-3)
            loss = loss.compose(step)
        total, least = Total.of(entries(*budgets), ROW), loss.get_epsilon_for_delta(1e-6)
        assert total.epsilon_at(1e-6) > least - 0.01
        assert not total.within(Budget(epsilon=least - 0.01, delta=1e-6))
        assert total.within(Budget(epsilon=total.epsilon_at(1e-6) + 1e-6, delta=1e-6))


def test_only_pure_builds_before_any_gaussian_one_are_subtracted_from_epsilon():
    pure, gaussian, cap = Budget(epsilon=1), Budget(mu=0.2367), Budget(epsilon=2, delta=1e-6)
    assert Total.of(entries(pure, pure), ROW).within(cap)
    assert Total.of(entries(pure, gaussian), ROW).within(cap)
    assert not Total.of(entries(gaussian, pure), ROW).within(cap)
    assert not Total.of(entries(pure, pure, Budget(mu=0.01)), ROW).within(cap)


def test_a_share_is_of_epsilon_or_of_mu_squared():
    quarter = {"subject": ROW, "share": Fraction(1, 4)}
    assert Total.of([Entry(budget=Budget(epsilon=2), mu=None, **quarter)], ROW).epsilon == 0.5
    assert Total.of([Entry(budget=Budget(mu=2), mu=2, **quarter)], ROW).mu == 1


@pytest.mark.parametrize(
    ("other", "together"),
    [("row", "ε = 3 for one row"), ("driver", "ε = 4 for one row"), ("counted", "no guarantee")],
)
def test_different_units_are_shown_apart(other, together):
    one = Budget(epsilon=1)
    text = describe(entries(one, subject=SUBJECTS["cab"]) + entries(one, subject=SUBJECTS[other]))
    assert text.startswith(
        f"ε = 1 for one person [--user cab] in 1 build; ε = 1 for {SUBJECTS[other]}"
    )
    assert f"Together: {together}" in text
