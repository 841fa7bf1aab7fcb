"""Recording the curator's gates, replaying them, and the privacy loss between two runs."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.trusted.noise import Noise

GATES = tuple(name for name in vars(Noise) if not name.startswith("_"))


class Diverged(Exception):
    """The replayed run asked something that the recorded run did not."""


@dataclass(frozen=True)
class Call:
    """One passage through a gate: its exact input, its public arguments and its answer."""

    gate: str
    exact: Ints
    arguments: tuple[Any, ...]
    answer: Any

    def asks_the_same(self, gate: str, exact: Ints, arguments: tuple[Any, ...]) -> bool:
        return (gate, exact.shape, len(arguments)) == (
            self.gate,
            self.exact.shape,
            len(self.arguments),
        ) and all(map(np.array_equal, arguments, self.arguments))


class Tape(Noise):
    """Noise that notes every call and, given an earlier run's calls, repeats their answers.

    ``before`` is called ahead of every answer.
    """

    def __init__(
        self, forced: Sequence[Call] | None = None, before: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self._forced, self._before, self._real = forced, before, Noise()
        self._looks: Counter[tuple[Any, ...]] = Counter()
        for gate in GATES:
            setattr(self, gate, partial(self._pass, gate))

    def _pass(self, gate: str, exact: Ints, *arguments: Any) -> Any:
        self._before()
        number = len(self.calls)
        if exact.dtype.kind != "i":
            raise Diverged(f"call {number} puts floats through the gate {gate!r}")
        if self._forced is None:
            answer = getattr(self._real, gate)(exact, *arguments)
            if gate == "positive" and len(answer):
                # The promise covers unlikely answers too. This one splits a tree all the way
                # down its first branch, where the loss piles up.
                answer[0] = True
        elif number < len(self._forced) and self._forced[number].asks_the_same(
            gate, exact, arguments
        ):
            answer = self._forced[number].answer
        else:
            raise Diverged(f"call {number} to the curator differs, though all answers were alike")
        if gate == "sharpen":
            self._follow_looks(answer, exact, *arguments)
        self.calls.append(Call(gate, exact.copy(), arguments, answer))
        return answer.copy() if isinstance(answer, np.ndarray) else answer

    def _follow_looks(
        self, answer: Ints, exact: Ints, scale: Any, more: Ints, had: Ints, last: Ints
    ) -> None:
        """A look is charged its added steps only, so it must continue a real one, and once."""
        refinements = np.c_[exact, had, last, had + more, answer].tolist()
        for count, steps, old, all_steps, new in refinements:
            if steps:
                if not self._looks[scale, count, steps, old]:
                    raise Diverged("a repeated look does not continue an earlier one")
                self._looks[scale, count, steps, old] -= 1
            self._looks[scale, count, all_steps, new] += 1


def privacy_loss(first: Sequence[Call], second: Sequence[Call], gaussian: bool) -> float:
    """The ε, or μ, by which two runs' exact inputs can be told apart through their gates.

    It comes from the inputs and the noise alone, and trusts no declared sensitivity or share.
    """
    steps, either_way, mu_squared = [], np.zeros(2), 0.0
    for one, other in zip(first, second, strict=True):
        change = (other.exact - one.exact).astype(float)
        parameter = float(one.arguments[0])
        match one.gate:
            case "laplace":
                steps.append(np.abs(change).sum() / parameter)
            case "sharpen":
                steps.append(np.abs(change) @ one.arguments[1] / parameter)
            case "gaussian":
                mu_squared += (change**2).sum() / parameter**2
            case "choose":
                steps.append(np.ptp(change) * parameter)
            case "positive":
                ratio = _log_chance(other, parameter) - _log_chance(one, parameter)
                either_way += (ratio, -ratio)
            case "first_above":
                steps.append(max(_shift(way, one.answer) for way in (change, -change)) / parameter)
            case "cheapest":
                steps.append((-_least_cover(-change) - _least_cover(change)) / parameter)
            case gate:
                raise Diverged(f"the audit cannot tell what the gate {gate!r} reveals")
    steps.append(either_way.max())
    if gaussian:
        return math.sqrt(mu_squared + math.pi / 2 * sum(step**2 for step in steps))
    return math.inf if mu_squared else float(sum(steps))


def _shift(change: Floats, first: int) -> float:
    """The least move of the threshold's noise and the winner's that keeps the same winner."""
    least = change[:first].max(initial=-np.inf)
    winner = change[first : first + 1]
    return min(abs(a) + np.abs(a - winner).sum() for a in np.maximum(least, np.r_[0, winner]))


def _least_cover(change: Floats) -> float:
    """The least change in the cost of any cover of a binary tree's leaves.

    Its distance from the greatest is how far one cover can gain on another.
    """
    levels = np.split(change.min(axis=1), 2 ** np.arange(1, len(change).bit_length()) - 1)
    least = levels.pop()
    while levels:
        least = np.minimum(levels.pop(), least[0::2] + least[1::2])
    return float(least[0])


def _log_chance(call: Call, scale: float) -> float:
    """The log of the chance that ``exact + noise > 0`` came out as it did."""
    return float(_log_at_least(np.where(call.answer, 1 - call.exact, call.exact), scale).sum())


def _log_at_least(values: Ints, scale: float) -> Floats:
    """log P(Z >= value) for discrete Laplace Z."""
    tail = -np.where(values > 0, values, 1 - values) / scale - math.log1p(math.exp(-1 / scale))
    return np.where(values > 0, tail, np.log1p(-np.exp(tail)))
