"""Each entry's posterior, under a prior that is fitted to the table itself (empirical Bayes).

Given what the rest of the table leads one to expect of an entry, its count follows a mixture of
negative binomial laws. Some are narrow, some wide, and some ignore the expectation, so that a
surprising entry is not shrunk away. The weights are fitted by maximum marginal likelihood, apart
for each band of expected count. All of it is worked out once on a grid and looked up per entry.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from geodp.domain.arrays import Floats
from geodp.domain.measurements import NoisyTable

# Each law's mean, as a multiple of the expectation, and its shape.
_RELATIVE = [(1, 300), (1, 40), (1, 10), (1, 3), (1, 1), (1, 0.3), (0.4, 3), (0.1, 1), (4, 0.5)]
# Likewise, as a multiple of the noise's scale.
_ABSOLUTE = [(1e-6, 1), (0.5, 0.5), (3, 0.5), (30, 0.3)]
_LEAST_WEIGHT = np.r_[np.full(len(_RELATIVE) + len(_ABSOLUTE) - 1, 1e-3), 0.3]
"""In entries of a band. The widest law always keeps a share."""

_REACH = 60
"""In scales of the noise. A larger count is left as it is: a prior has next to nothing to add."""
_EXPECTATIONS, _BAND_WIDTH, _ROUNDS = 96, 0.7, 100


class Posterior(NamedTuple):
    """Of each entry's count."""

    means: Floats
    variances: Floats


def posterior(noisy: Floats, expected: Floats, measured: NoisyTable) -> Posterior:
    """For noisy counts and their expectations, which must not depend on their own entry's noise."""
    scale = max(measured.scale, 0.5)
    spacing = max(round(scale / 4), 1) if measured.step == 1 else scale / 4
    readings = np.arange(-round(5 * scale / spacing), _REACH * scale / spacing) * spacing
    logs = np.linspace(np.log(1e-3), np.log(2 * _REACH * scale), _EXPECTATIONS)
    column = (np.log(expected) - logs[0]) / (logs[1] - logs[0])
    positions = np.array(
        [column.clip(0, len(logs) - 1), np.maximum(noisy - readings[0], 0) / spacing]
    )
    small = noisy <= readings[-1]

    counts, priors = _priors(np.exp(logs), scale)
    likelihood = _likelihood(readings - counts[:, None], measured)
    seen = np.zeros((len(logs), len(readings)))
    np.add.at(seen, tuple(np.rint(positions[:, small]).astype(np.intp)), 1)
    prior = np.einsum("ke,kec->ec", _weights(priors @ likelihood, seen, logs), priors)
    evidence = prior @ likelihood + 1e-300
    mean, square = ((prior * counts**power) @ likelihood / evidence for power in (1, 2))
    tables = mean, np.maximum(square - mean**2, 0)
    plain: tuple[Floats, Floats] = noisy, np.array(measured.variance * len(measured.parts))
    return Posterior(
        *(
            np.where(small, ndimage.map_coordinates(table, positions, order=1, mode="nearest"), own)
            for table, own in zip(tables, plain, strict=True)
        )
    )


def _priors(expectations: Floats, scale: float) -> tuple[Floats, Floats]:
    """Counts that stand for runs of counts, and their probabilities by law and expectation."""
    ends = [0]
    while ends[-1] < (_REACH + 12) * scale:
        ends.append(ends[-1] + max(int(min(0.08 * ends[-1], scale / 2)), 1))
    last = np.array(ends, float)
    laws = [(factor * expectations, shape) for factor, shape in _RELATIVE]
    laws += [(np.full_like(expectations, factor * scale), shape) for factor, shape in _ABSOLUTE]
    below = [special.betainc(a, last + 1, a / (a + mean[:, None])) for mean, a in laws]
    return (last + np.r_[-1, last[:-1]] + 1) / 2, np.diff(below, prepend=0).clip(0)


def _likelihood(errors: Floats, measured: NoisyTable) -> Floats:
    """Up to a factor: the density of the noise on a count, which is the sum of its parts'."""
    size = np.abs(errors) / measured.scale
    if measured.gaussian:
        return np.exp(-0.5 * errors**2 / (measured.variance * len(measured.parts)))
    return np.exp(-size) * (1 + size * (len(measured.parts) - 1))


def _weights(evidence: Floats, seen: Floats, logs: Floats) -> Floats:
    """Expectation-maximisation, in which neighbouring expectations pool their entries."""
    nearby = np.exp(-0.5 * ((logs - logs[:, None]) / _BAND_WIDTH) ** 2)
    weights = np.full(evidence.shape[:2], 1 / len(evidence))
    for _ in range(_ROUNDS):
        total = np.einsum("ke,ker->er", weights, evidence) + 1e-300
        members = weights * np.einsum("ker,er->ke", evidence, seen / total)
        stepped = members @ nearby + _LEAST_WEIGHT[:, None]
        stepped /= stepped.sum(axis=0)
        weights = stepped * np.clip(stepped / weights, 0.5, 2) ** 0.8  # A longer step, for speed.
        weights /= weights.sum(axis=0)
    return weights
