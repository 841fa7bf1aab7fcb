"""What to expect of each entry of a table, from all the other entries.

The main effects multiply: a factor for each slice and zone and, for flows, each band of distance.
Each entry is then corrected by how its *relatives* depart from that model: the same zone in the
next slices, nearby zones, the reverse flow, and so on. How much each kind of relative counts is
fitted to the noisy table, which is fair because no entry is its own relative.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize

from geodp.domain.arrays import Floats
from geodp.inference.tables.relatives import Layout, Relatives

_DISPERSION = 0.2
"""The squared relative error of an expectation, for weighing entries against each other."""
_ROUNDS = 4
_FAINT = 0.2
"""How firmly a main effect is held at 1, as a precision."""
_FIRMNESS = (2.0, 20.0)
"""The same for corrections. The fit picks among them."""
_FITTED_ENTRIES = 100_000
_LEAST = 1e-6


def expected_counts(noisy: Floats, variance: float, layout: Layout) -> Floats:
    """Positive expectations, by slice and place, for counts with noise of that variance."""
    base = np.full(noisy.shape, max(noisy.mean(), (variance / noisy.size) ** 0.5, _LEAST))
    effects: list[Floats] = [np.ones(1) for _ in layout.main_effects]
    for _ in range(_ROUNDS):
        for number, total in enumerate(layout.main_effects):
            without = base / effects[number]
            weighted = without * _precision(base, variance)
            effects[number] = _ratio(total(weighted * noisy), total(weighted * without), _FAINT)
            base = without * effects[number]
    weighted = base * _precision(base, variance)
    evidence, weight = weighted * noisy, weighted * base
    expected = base
    for effect, total in zip(effects, layout.main_effects, strict=True):
        others = (total(evidence) - evidence) / effect, (total(weight) - weight) / effect**2
        expected = expected * (_ratio(*others, _FAINT) / effect)

    def corrections(relatives: Relatives) -> list[Floats]:
        sums = relatives(evidence), relatives(weight)
        return [np.log(_ratio(*sums, firmness)) for firmness in _FIRMNESS]

    kinds: list[Callable[[], list[Floats]]] = [
        partial(corrections, relatives) for relatives in layout.relatives
    ]
    return np.maximum(_corrected(expected, noisy, variance, kinds) if kinds else expected, _LEAST)


def _precision(expected: Floats, variance: float) -> Floats:
    return 1 / (variance + expected + _DISPERSION * expected**2)


def _ratio(evidence: Floats, weight: Floats, firmness: float) -> Floats:
    """The weighted ratio of counts to expectations, drawn toward 1 and kept above 0."""
    precision = np.maximum(weight, 0) + firmness
    plain = (evidence + firmness) / precision
    return (plain + np.sqrt(plain**2 + 1 / precision)) / 2


def _corrected(
    expected: Floats, noisy: Floats, variance: float, kinds: list[Callable[[], list[Floats]]]
) -> Floats:
    """Fit an exponent for each correction on the most telling entries, and apply them to all."""
    fitted = np.arange(expected.size)
    if expected.size > _FITTED_ENTRIES:
        fitted = np.argpartition(-expected.ravel(), _FITTED_ENTRIES)[:_FITTED_ENTRIES]
    features = [[each.ravel()[fitted] for each in kind()] for kind in kinds]
    sample = expected.ravel()[fitted], noisy.ravel()[fitted]
    exponents = iter(_exponents(np.concatenate(features), *sample, variance))
    logs = np.log(expected) + next(exponents)
    for kind, own in zip(kinds, features, strict=True):
        # Made again, so that only one kind is in memory at a time.
        if any(powers := [next(exponents) for _ in own]):
            logs += sum(map(np.multiply, powers, kind()))
    return np.exp(logs)


def _exponents(features: Floats, expected: Floats, noisy: Floats, variance: float) -> Floats:
    """A constant and non-negative exponents, by iteratively reweighted least squares."""
    design = np.vstack([np.ones(len(noisy)), features])
    exponents, lower = np.zeros(len(design)), np.r_[-1, np.zeros(len(features))]
    for _ in range(_ROUNDS):
        fit = expected * np.exp(exponents @ design)
        precision = _precision(fit, variance)
        precision = precision / np.maximum((noisy - fit) ** 2 * precision / 9, 1) ** 0.5  # Huber.
        weighted = design * (precision * fit**2)
        root = np.linalg.cholesky(weighted @ design.T + 4 * np.eye(len(design)))
        target = np.linalg.solve(root, weighted @ (exponents @ design + noisy / fit - 1))
        exponents = optimize.lsq_linear(root.T, target, (lower, 1), "bvls").x
    return exponents
