import itertools
import math
import re
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from geodp import GeodpError
from geodp.evaluate import audit
from geodp.evaluate.audit import (
    differencing_attacks,
    membership_game,
    noise_is_fresh,
    picks_are_independent,
    sensitivity,
)
from geodp.evaluate.audit.tape import Call, privacy_loss
from geodp.trusted.noise import Noise


@pytest.mark.parametrize(
    ("per_person", "budget"),
    [(False, {"epsilon": 1}), (True, {"epsilon": 2}), (False, {"epsilon": 4, "delta": 1e-6})],
    ids=str,
)
def test_the_default_survives_the_membership_game(per_person, budget):
    game = membership_game("auto", 300, per_person, **budget)
    assert game.passed
    assert game.epsilon <= budget["epsilon"]


def test_the_attacker_comes_close_to_the_promise():
    """Plain Laplace noise is exactly as weak as its ε, so a feeble attack would show here."""
    game = membership_game("identity", 1000, epsilon=2)
    assert 0.7 < game.epsilon <= 2
    best_sum = 2 / (1 + math.exp(2 * 0.99))
    assert (game.false_alarms + game.misses).min() == pytest.approx(best_sum, abs=0.09)


@pytest.mark.usefixtures("system_noise")
def test_noise_is_fresh():
    assert noise_is_fresh()


def test_picks_are_independent():
    assert picks_are_independent()


@pytest.mark.parametrize(("gate", "budget"), [("laplace", "epsilon"), ("gaussian", "mu")])
def test_the_game_notices_the_overspend_that_it_claims_and_not_much_less(plant, gate, budget):
    overspend = 1
    plant(Noise, gate, lambda add, noise, exact, scale: add(noise, exact, scale / overspend))
    claimed = membership_game("identity", 300, **{budget: 1}).noticeable
    for overspend, passes in [(Fraction(claimed * 1.15), False), (Fraction(claimed * 0.7), True)]:
        assert overspend > 1
        assert membership_game("identity", 300, **{budget: 1}).passed == passes


def test_a_short_game_against_a_large_budget_notices_nothing():
    assert membership_game("identity", 40, epsilon=5).noticeable == math.inf


def test_differencing_works_on_exact_figures_and_fails_on_a_release():
    results = differencing_attacks("auto", 200, epsilon=0.1)
    assert list(results) == ["sums", "means", "thresholds"]
    for exact, private in results.values():
        assert exact == 1
        assert private < 0.525 + 0.2  # What ε allows, plus Hoeffding's bound at 1e-7.


@pytest.mark.parametrize(
    "is_sound",
    [
        lambda: membership_game("identity", 40, epsilon=1).passed,
        lambda: differencing_attacks("identity", 4, epsilon=1)["sums"][0] == 1,
        lambda: not audit.replay_audit("identity").faults,
    ],
    ids=["game", "differencing", "replay"],
)
def test_a_false_alarm_of_the_first_look_fails_no_audit(plant, is_sound):
    alarms = [10**9]

    def unlucky_once(add, noise, exact, scale):
        return add(noise, exact, scale) + (alarms.pop() if alarms else 0)

    plant(Noise, "laplace", unlucky_once)
    assert is_sound()
    assert not alarms


def test_the_loss_of_threshold_answers_is_their_likelihood_ratio():
    first, second = np.array([-3, 0, 1, 5, 2]), np.array([-2, 1, 2, 6, 2])
    law = stats.dlaplace(1 / 2)
    for answers in map(np.array, itertools.product([False, True], repeat=5)):
        chances = [np.where(answers, law.sf(-x), law.cdf(-x)).prod() for x in (first, second)]
        calls = ([Call("positive", x, (Fraction(2),), answers)] for x in (first, second))
        assert privacy_loss(*calls, False) == pytest.approx(abs(math.log(np.divide(*chances))))


def test_sensitivity_is_per_person():
    trips = pd.DataFrame({"cab": list("aaab"), "fare": [5, 5, 10, 8]})
    assert sensitivity(len, trips) == (1, 1, 1)
    assert sensitivity(len, trips, user="cab") == (3, 3, 3)
    assert sensitivity(lambda rows: rows.cab.nunique(), trips, user="cab") == (1, 1, 1)
    rich = pd.DataFrame({"cab": ["z"], "fare": [900]})
    found = sensitivity(lambda rows: rows.fare.sum(), trips, user="cab", candidates=rich)
    assert found == (20, 900, 900)


def test_smooth_sensitivity_sees_the_cliff_that_local_sensitivity_misses():
    """Of 0, 0, 0, 0, 100 the median holds until two 100s join; one more moves it by 50."""
    found = sensitivity(
        lambda rows: rows.value.median(),
        pd.DataFrame({"value": [0, 0, 0, 0, 100]}),
        candidates=pd.DataFrame({"value": [0, 100]}),
        beta=0.5,
        distance=3,
    )
    assert found == pytest.approx((0, 0, 50 * math.exp(-0.5 * 2)))


def test_sensitivity_refuses_data_too_large_for_brute_force():
    with pytest.raises(GeodpError, match="fewer people"):
        sensitivity(len, pd.DataFrame({"value": range(10_000)}))


def test_the_command_reports_and_draws(cli, tmp_path, home, monkeypatch):
    monkeypatch.setattr(audit, "noise_is_fresh", lambda: True)  # The tests' noise is not.
    monkeypatch.setattr(audit, "FORMATS", ["parquet", "delta"])
    monkeypatch.setattr(audit, "TABLES", ["nearest"])
    monkeypatch.setattr(audit, "BOUNDINGS", ["table"])
    status, out, _ = cli(
        "audit", "--mechanism", "identity", "--trials", 100, "-o", tmp_path / "a.png"
    )
    assert status == 0
    assert out.startswith("NOT PRIVATE")
    assert re.search(r"per row .*: ok\. Would notice about \d+\.\d times the budget", out)
    assert out.rstrip().endswith("No leak was found.")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert not list(home.iterdir())


@pytest.mark.parametrize(
    ("check", "result"),
    [
        ("noise_is_fresh", False),
        ("gate_audit", {"choose": False}),
        ("picks_are_independent", False),
        ("format_audit", audit.Replay(faults=("a fault",))),
        ("table_audit", audit.Replay(faults=("a fault",))),
        ("bounding_audit", audit.Replay(faults=("a fault",))),
    ],
)
def test_the_command_fails_if_any_check_does(cli, monkeypatch, check, result):
    passing = {
        "noise_is_fresh": True,
        "gate_audit": {},
        "picks_are_independent": True,
        "format_audit": audit.Replay(),
        "replay_audit": audit.Replay(),
        "table_audit": audit.Replay(),
        "bounding_audit": audit.Replay(),
        "differencing_attacks": {},
    }
    for name, value in (passing | {check: result}).items():
        monkeypatch.setattr(audit, name, lambda *_, value=value, **__: value)
    status, out, _ = cli("audit", "--mechanism", "identity", "--trials", 40)
    assert status == 1
    assert "FAILED" in out
