"""The statistical audit: how well can an attacker tell whether one person is in a release?"""

import math
import os
import warnings
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import betaincinv, logit, ndtri
from scipy.stats import binom

from geodp.accounting.curves import Curve
from geodp.api.release import Release
from geodp.builder import build
from geodp.domain import checks
from geodp.domain.arrays import Floats, Ints
from geodp.domain.budget import Budget
from geodp.domain.errors import MisreadError
from geodp.domain.job import Job
from geodp.trusted.noise import Noise

_QUARTERS = np.array([[1, 1, 2, 2], [2, 1, 3, 2], [1, 2, 2, 3], [2, 2, 3, 3]], float)
_RISK = 1e-6
"""The chance that a sound mechanism is reported to break its promise."""


@dataclass(frozen=True)
class Game:
    """What an attacker achieved.

    Attributes
    ----------
    false_alarms, misses
        The measured trade-off curve: the attacker's two error rates at every threshold.
    sure_false_alarms, sure_misses
        Upper confidence bounds on the two at one threshold, chosen on separate trials.
    trials
        The number of releases with the target, and of those without.
    """

    budget: Budget
    false_alarms: Floats
    misses: Floats
    sure_false_alarms: float
    sure_misses: float
    trials: int

    @property
    def epsilon(self) -> float:
        """A lower bound on ε, at the budget's δ, that is wrong less than once in a million."""
        return float(_epsilon(self.sure_false_alarms, self.sure_misses, self.budget.delta or 0))

    @property
    def passed(self) -> bool:
        """Whether the attacker cannot be shown to beat the promised trade-off curve."""
        return bool(self.sure_misses >= Curve.of(self.budget)(self.sure_false_alarms))

    @property
    def noticeable(self) -> float:
        """About the least multiple of the budget that this game would have caught being spent.

        It is infinite if the trials are too few to catch any. The estimate finds the error rate
        at which an attacker beats the promise in most games, and asks how much Laplace or
        Gaussian noise must shrink to get there from the rate that this attacker reached.
        """
        curve, rates = Curve.of(self.budget), np.geomspace(1e-3 / self.trials, 0.5, 4000)
        sure = _at_most(binom.ppf(0.9, self.trials, rates), self.trials, _RISK / 2)
        caught, allowed = rates[sure < curve(sure)], rates[rates >= curve(rates)]
        reached = max((self.false_alarms + self.misses).min() / 2, allowed.min(initial=0.5))
        if not len(caught) or reached >= 0.5:
            return math.inf
        strength = ndtri if self.budget.gaussian else logit
        return float(strength(caught.max()) / strength(reached))


def membership_game(
    mechanism: Any = "auto", trials: int = 1000, per_person: bool = False, **budget: float
) -> Game:
    """Build ``trials`` releases with a target and as many without, and attack them.

    The neighbours are the worst case: the attacker knows everyone else, the map has only four
    cells, and a target who is a person has many rows, all in one cell. The attacker learns a
    linear score and a threshold from a further quarter as many trials.
    """
    check_trials(trials)
    unit = {"user": "person", "max_points": 2} if per_person else {"unit": "row"}
    job = Job.from_options(mechanism=mechanism, bounds=(1, 1, 3, 3), depth=1, **unit, **budget)
    practice = trials // 4
    absent, present = (
        _observe(job, target_rows, practice + trials) for target_rows in (0, 8 if per_person else 1)
    )
    weights, threshold = _best_attack(absent[:practice], present[:practice])
    without, with_ = absent[practice:] @ weights, present[practice:] @ weights
    alarms, misses = _errors(without, with_, np.r_[np.inf, np.unique(without)[::-1], -np.inf])
    sure = _at_most(np.array(_errors(without, with_, threshold)), trials, _RISK / 2)
    return Game(
        job.budget, alarms / trials, misses / trials, float(sure[0]), float(sure[1]), trials
    )


def build_clean(points: Any, job: Job) -> Release:
    """A release of clean points. Among thousands of builds, a false alarm may stop one."""
    try:
        return build(points, job, ledger=None)
    except MisreadError:
        return build(points, job, ledger=None)


def check_trials(trials: int) -> None:
    checks.whole_number("--trials", trials, 40, 10**6)


def noise_is_fresh() -> bool:
    """Whether noise differs from one build to the next, and between the sides of a fork."""

    def draws(noise: Noise) -> set[bytes]:
        gates = (noise.laplace, noise.gaussian)
        return {gate(np.zeros(16, np.int64), Fraction(1000)).tobytes() for gate in gates}

    noise = Noise()
    if draws(noise) & draws(Noise()):
        return False
    if not hasattr(os, "fork"):
        return True
    reader, writer = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        try:
            os.write(writer, b"".join(draws(noise)))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        theirs = pipe.read()
    os.waitpid(child, 0)
    return bool(theirs) and not any(ours in theirs for ours in draws(noise))


def _observe(job: Job, target_rows: int, trials: int) -> Floats:
    """Per release: its count in each quarter, and its noisy number of units."""
    crowd = np.arange(2000)  # Enough that the first stage is short and no count is clipped.
    person = np.r_[crowd + 1, np.zeros(target_rows, int)]
    x, y = (_QUARTERS[person % 4, :2] + 0.5).T.copy()
    points = pa.table({"person": person, "x": x, "y": y})
    releases = (build_clean(points, job) for _ in range(trials))
    return np.array([[*each.count(_QUARTERS), each.manifest.fates["kept"]] for each in releases])


def _best_attack(absent: Floats, present: Floats) -> tuple[Floats, float]:
    """Weights and a threshold, for the target's own cell or for Fisher's discriminant."""
    spread = np.cov(absent.T) + np.cov(present.T)
    fisher = np.linalg.lstsq(spread, (present - absent).mean(axis=0), rcond=1e-9)[0]
    attacks = []
    for weights in (np.eye(len(spread))[0], fisher):
        thresholds = np.r_[absent, present] @ weights
        errors = _errors(absent @ weights, present @ weights, thresholds)
        found = _epsilon(*_at_most(np.array(errors), len(absent), 0.001))
        attacks.append((found.max(), weights, thresholds[found.argmax()]))
    return max(attacks, key=lambda attack: attack[0])[1:]


def _errors(without: Floats, with_: Floats, thresholds: Any) -> tuple[Ints, Ints]:
    """False alarms and misses, if a score at or above the threshold means "present"."""
    alarms = len(without) - np.searchsorted(np.sort(without), thresholds)
    return alarms, np.searchsorted(np.sort(with_), thresholds)


def _at_most(errors: Ints, trials: int, risk: float) -> Floats:
    """The Clopper-Pearson upper bound on a rate."""
    return np.where(errors < trials, betaincinv(errors + 1, trials - errors, 1 - risk), 1.0)


def _epsilon(alarms: Any, misses: Any, delta: float = 0) -> Floats:
    ratio = np.maximum((1 - delta - misses) / alarms, (1 - delta - alarms) / misses)
    return np.log(np.maximum(ratio, 1))
