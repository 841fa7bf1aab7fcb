"""Why aggregates are not anonymous: differencing attacks on exact counts and on a release."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.job import Job
from geodp.evaluate.audit.membership import build_clean

Counter = Callable[[Floats], Floats]

# A street of eight blocks. Only the target lives in the last one; the others hold 50 each.
_BOUNDS = (1, 1, 9, 2)
_BLOCKS = np.array([[west, 1, west + 1, 2] for west in range(1, 9)], float)
_NEIGHBOURS = np.c_[np.repeat(np.arange(1.5, 8), 50), np.full(350, 1.5)]
_TARGET = np.array([[8.5, 1.5]])
_STREET, _ALL_BUT_LAST = np.array([[1.0, 1, 9, 2]]), np.array([[1.0, 1, 8, 2]])


def _by_sums(count: Counter) -> bool:
    """Subtract two totals, each of hundreds of people."""
    return bool(count(_STREET)[0] - count(_ALL_BUT_LAST)[0] > 0.5)


def _by_means(count: Counter) -> bool:
    """See the mean longitude of the street move east of last year's, when the block was empty."""
    counts = count(_BLOCKS)
    halfway = (_NEIGHBOURS[:, 0].sum() + _TARGET[0, 0] / 2) / (len(_NEIGHBOURS) + 0.5)
    return bool(counts @ (_BLOCKS[:, 0] + 0.5) > halfway * counts.sum())


def _by_thresholds(count: Counter) -> bool:
    """Learn only whether the street has more than 350 people."""
    return bool(count(_STREET)[0] > len(_NEIGHBOURS) + 0.5)


_ATTACKS = {"sums": _by_sums, "means": _by_means, "thresholds": _by_thresholds}


def differencing_attacks(
    mechanism: Any = "auto", trials: int = 100, **budget: float
) -> dict[str, tuple[float, float]]:
    """For each attack, how often it tells whether the target is there: exactly, and privately.

    The target is there in half the trials, so a coin is right half the time.
    """
    job = Job.from_options(mechanism=mechanism, bounds=_BOUNDS, depth=3, unit="row", **budget)
    right = np.zeros((len(_ATTACKS), 2))
    for trial in range(trials):
        there = bool(trial % 2)
        points = np.r_[_NEIGHBOURS, _TARGET[: int(there)]]
        counters = (partial(_exact, points), build_clean(points, job).count)
        right += [[attack(count) == there for count in counters] for attack in _ATTACKS.values()]
    return dict(zip(_ATTACKS, map(tuple, (right / trials).tolist()), strict=True))


def _exact(points: Floats, boxes: Floats) -> Floats:
    return np.all((boxes[:, None, :2] <= points) & (points < boxes[:, None, 2:]), axis=2).sum(1)
