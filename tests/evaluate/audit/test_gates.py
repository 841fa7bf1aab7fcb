"""The distribution tests pass the real gates, and fail a gate whose law is wrong."""

from fractions import Fraction

import numpy as np
import pytest

from geodp.evaluate.audit import gate_audit, gates
from geodp.trusted import noise as samplers
from geodp.trusted.noise import Noise

GATES = ["laplace", "sharpen", "gaussian", "positive", "choose", "first_above", "cheapest"]


@pytest.fixture
def fails(monkeypatch):
    """Whether one gate fails, with no time spent on the others."""

    def audit(gate):
        monkeypatch.setattr(gates, "GATES", [gate])
        return gate_audit() == {gate: False}

    return audit


@pytest.mark.usefixtures("system_noise")
def test_every_gate_follows_its_law():
    results = gate_audit()
    assert results.keys() >= set(GATES)
    assert all(results.values())


def test_a_gate_with_no_test(fails):
    assert fails("whisper")


def test_repeated_looks_with_independent_noise(plant, fails):
    """Each look has the right law by itself, but together they tell more than was paid for."""

    def independent(draw, old, had, more, *rest):
        return draw(old, 0 * had, had + more, *rest)

    plant(samplers, "reduced_laplace", independent)
    assert fails("sharpen")


def test_sharpen_adding_no_noise(plant, fails):
    plant(Noise, "sharpen", lambda _, noise, exact, *rest: exact)
    assert fails("sharpen")


def test_choose_as_a_plain_argmax(plant, fails):
    plant(Noise, "choose", lambda _, noise, scores, rate: int(scores.argmax()))
    assert fails("choose")


@pytest.mark.parametrize("gate", GATES)
def test_too_little_noise(plant, fails, gate):
    factor = Fraction(2) if gate in ("choose", "first_above", "cheapest") else Fraction(11, 10)

    def weak(answer, noise, exact, parameter, *rest):
        return answer(noise, exact, parameter * factor ** (1 if gate == "choose" else -1), *rest)

    plant(Noise, gate, weak)
    assert fails(gate)


@pytest.mark.parametrize("gate", ["laplace", "positive", "first_above", "cheapest"])
def test_one_draw_used_twice(plant, fails, gate):
    plant(samplers, "discrete_laplace", lambda draw, *args: draw(*args).repeat(2)[: args[1]])
    assert fails(gate)


def test_a_threshold_with_no_noise(plant, fails):
    plant(samplers, "discrete_laplace", lambda draw, *args: np.r_[0, draw(*args)[1:]])
    assert fails("first_above")


def test_large_noise_that_is_always_even(plant, fails):
    def even(draw, scale, *rest):
        return draw(scale, *rest) & (-2 if scale > 1000 else -1)

    plant(samplers, "discrete_laplace", even)
    assert fails("laplace")
