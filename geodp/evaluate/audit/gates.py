"""Distribution tests of the gates, whose stated laws the replay audit takes on trust.

Each test sorts many answers into a few outcomes, whose chances are worked out here from the
gate's definition. An outcome fails if its count lies far out in either exact binomial tail.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from geodp.domain.arrays import Floats, Ints
from geodp.evaluate.audit.tape import GATES
from geodp.trusted.noise import Noise

_RISK = 1e-7
"""The chance that a sound gate fails. Seven gates make under one false alarm in a million."""

_DRAWS, _CALLS = 100_000, 4000  # For gates that answer many questions a call, or one.
_SCALES = (Fraction(2, 3), Fraction(4), Fraction(5000))  # Samplers switch methods by scale.
_REACH = 80  # Noise of scale 2 goes further with a chance under 1e-17.

Sample = tuple[Ints, Floats]
"""The outcome of each independent trial, and the chance of each outcome."""


def gate_audit(noise: Noise | None = None) -> dict[str, bool]:
    """For each gate, whether its answers follow the law that its privacy argument assumes.

    A gate for which there is no test fails.

    Examples
    --------
    >>> all(gate_audit().values())
    True
    """
    noise = noise or Noise()
    return {
        gate: gate in _TESTS and _fits(list(_TESTS[gate](getattr(noise, gate)))) for gate in GATES
    }


def _fits(samples: list[Sample]) -> bool:
    level = _RISK / (2 * sum(len(chances) for _, chances in samples))
    for outcomes, chances in samples:
        counts = (outcomes[:, None] == np.arange(len(chances))).sum(axis=0)
        law = stats.binom(len(outcomes), chances)
        tails = np.minimum(law.cdf(counts), law.sf(counts - 1))
        if counts.sum() != len(outcomes) or not np.all(tails >= level):
            return False
    return True


def _binned(values: Ints, cdf: Callable[[Ints], Floats], scale: Fraction) -> Sample:
    """Zero is a bin by itself, and the outer bins are far in the tails."""
    steps = np.floor(float(scale) * np.array([0, 0.5, 1.5, 3.5])).astype(np.int64)
    tops = np.unique(np.r_[-steps - 1, steps])
    return np.searchsorted(tops, values), np.diff(np.r_[0, cdf(tops), 1])


def _independent(one: Sample, other: Sample) -> Sample:
    return one[0] * len(other[1]) + other[0], np.outer(one[1], other[1]).ravel()


def _laplace(scale: Fraction) -> Any:
    return stats.dlaplace(float(1 / scale))


def _laplace_cdf(scale: Fraction, values: Ints) -> Floats:
    return _laplace(scale).cdf(values)


def _gaussian_cdf(sigma: Fraction, values: Ints) -> Floats:
    return stats.norm.cdf((values + 0.5) / float(sigma))


def _counts() -> Ints:
    return np.resize(np.array([0, 0, 1, 7, 10**9]), _DRAWS)


def _additive(cdf: Callable[..., Floats], gate: Any) -> Iterator[Sample]:
    """The noise's law, its last digits, and its independence between entries and calls."""
    exact = _counts()
    for scale in _SCALES:
        draws = [gate(exact, scale) - exact for _ in range(2)]
        first, second = (_binned(each, partial(cdf, scale), scale) for each in draws)
        yield first
        yield _independent(first, second)
        yield _independent((first[0][0::2], first[1]), (first[0][1::2], first[1]))
        # Noise that skips some integers would let the exact count's last digits through.
        support = np.arange(-40 * math.ceil(scale), 40 * math.ceil(scale) + 1)
        chances = np.bincount(support[1:] % 12, np.diff(cdf(scale, support)))
        yield draws[0] % 12, chances.astype(float)


def _sharpen(gate: Any) -> Iterator[Sample]:
    """Each look has its own law, and the look before is this one plus independent noise.

    Dividing the two characteristic functions gives the law of that noise: zero with a chance
    equal to the ratio of the variances, and otherwise as the older look's noise.
    """
    exact = _counts()
    for scale in (Fraction(6), Fraction(5000)):
        had, last = 0, np.zeros_like(exact)
        for more in (1, 2, 1):
            answer = gate(exact, scale, np.full(_DRAWS, more), np.full(_DRAWS, had), last)
            new = scale / (had + more)
            yield (look := _binned(answer - exact, _laplace(new).cdf, new))
            if had:
                old = scale / had
                same = _laplace(new).var() / _laplace(old).var()
                step = _binned(last - answer, partial(_zero_or_laplace_cdf, same, old), old)
                yield _independent(look, step)
            had, last = had + more, answer


def _zero_or_laplace_cdf(zero: float, scale: Fraction, values: Ints) -> Floats:
    return zero * (values >= 0) + (1 - zero) * _laplace(scale).cdf(values)


def _positive(gate: Any) -> Iterator[Sample]:
    exact, scale = np.array([-4, 0, 1, 3]), Fraction(2)
    answers = gate(np.tile(exact, _DRAWS), scale).reshape(_DRAWS, -1).astype(np.int64)
    chances = _laplace(scale).sf(-exact)
    each = [(own, np.array([1 - p, p])) for own, p in zip(answers.T, chances, strict=True)]
    yield from each
    yield from itertools.starmap(_independent, itertools.pairwise(each))


def _choose(gate: Any) -> Iterator[Sample]:
    scores, rate = np.array([-3, 2, 0, -9, 2, 1]), Fraction(1, 2)
    weights = np.exp(float(rate) * scores)
    yield np.array([gate(scores, rate) for _ in range(_CALLS)]), weights / weights.sum()


def _first_above(gate: Any) -> Iterator[Sample]:
    exact, scale = np.array([-3, 0, -1, 1, 0, 0, 0, 0]), Fraction(2)
    law, zeros = _laplace(scale), np.arange(-_REACH, _REACH + 1)
    none_yet = np.cumprod(law.cdf(zeros - exact[:, None]), axis=0) @ law.pmf(zeros)
    yield np.array([gate(exact, scale) for _ in range(_CALLS)]), -np.diff(np.r_[1, none_yet, 0])


def _cheapest(gate: Any) -> Iterator[Sample]:
    """A root and two leaves, with two options each, have six covers."""
    costs, scale = np.array([[0, 2], [0, 1], [2, 0]]), Fraction(2)
    law, values = _laplace(scale), np.arange(-_REACH, _REACH + 1)
    # For each node and option: the chance that it is the node's cheapest, at each noisy cost.
    root, left, right = (
        (law.pmf(values - a) * law.sf(values - b - 1), law.pmf(values - b) * law.sf(values - a))
        for a, b in costs
    )
    root_wins = values[:, None, None] <= values[:, None] + values
    chances = {(i, -1, -1): root_wins @ sum(right) @ sum(left) @ root[i] for i in (0, 1)} | {
        (-1, i, j): ~root_wins @ right[j] @ left[i] @ sum(root) for i in (0, 1) for j in (0, 1)
    }
    numbers = {cover: number for number, cover in enumerate(chances)}
    outcomes = [numbers.get(tuple(gate(costs, scale)), -1) for _ in range(_CALLS)]
    yield np.array(outcomes), np.array(list(chances.values()))


_TESTS: dict[str, Callable[[Any], Iterator[Sample]]] = {
    "laplace": partial(_additive, _laplace_cdf),
    "gaussian": partial(_additive, _gaussian_cdf),
    "sharpen": _sharpen,
    "positive": _positive,
    "choose": _choose,
    "first_above": _first_above,
    "cheapest": _cheapest,
}
