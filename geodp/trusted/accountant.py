"""The privacy accountant of one build: its budget, stage by stage, and its charge in the ledger."""

import logging
from dataclasses import replace
from fractions import Fraction
from typing import Any

from geodp.accounting.charge import Charge
from geodp.accounting.conversions import as_typed, gaussian_mu
from geodp.accounting.ledger import Ledger
from geodp.accounting.periods import Periods
from geodp.domain.budget import WHOLE
from geodp.domain.errors import BudgetError
from geodp.domain.job import Job
from geodp.trusted.calibration import Calibration

log = logging.getLogger("geodp")

IN_MEMORY = "(data in memory)"
"""The data set that is charged for frames and arrays when none is named."""


class Accountant:
    """Hands out shares of the budget. Making one checks that the ledger's caps allow the build.

    Stages compose in sequence, and their shares never pass ``WHOLE``. Replacing a unit is a
    removal and an addition, so that halves the budget. The ledger is charged in full before the
    first share is handed out.

    For people, (ε, δ) can be met by Laplace noise at ε or by Gaussian noise at the μ that implies
    it, and noisy answers may decide which. Until ``choose_noise``, the part s of the budget buys
    Laplace noise that either could pay for, and loses at most s ε. With Laplace noise the rest
    loses (1 - s) ε. With Gaussian noise a further 2 s is forfeited, which leaves a μ under
    (1 - s) μ, and so ((1 - s) ε, δ). The forfeit also covers the ledger's sum of μ², up to twice
    this build's; under a cap with room for more, the noise is Gaussian from the start.

    Attributes
    ----------
    calibration
        The noise that shares buy on a figure that one unit moves by one.
    """

    def __init__(self, job: Job, ledger: Ledger | None, paths: tuple[str, ...], note: str) -> None:
        budget = job.budget
        strength = as_typed(gaussian_mu(budget) if budget.gaussian else budget.epsilon or 0)
        steps = 2 if job.unit.neighbours == "replace-one" else 1
        self.calibration = Calibration(strength / steps, budget.gaussian)
        if budget.delta and budget.epsilon and job.unit.kind == "person":
            pure = as_typed(budget.epsilon) / steps
            self.calibration = Calibration(pure, False, fallback=self.calibration)
        self.stages: dict[str, int] = {}
        named = () if job.running.dataset is None else (job.running.dataset,)
        self._datasets = (*named, *paths) or (IN_MEMORY,)
        self._job, self._ledger, self._note = job, ledger, note
        self._periods, self._looks = Periods.of(job), Fraction(0)
        self._terms: dict[str, Any] = {
            "user": job.protection.user,
            "time": job.reading.time_source,
            "periods": self._periods,
        }
        self._charge: Charge | None = None
        if ledger:
            ledger.check(self._datasets, budget, job.unit, **self._terms)

    @property
    def remaining(self) -> int:
        return WHOLE - sum(self.stages.values())

    def spend(self, stage: str, share: int) -> None:
        if not 0 < share <= self.remaining:
            raise BudgetError(f"The stage {stage!r} asked for more than the budget.")
        if self._ledger and not self._charge:
            self._charge = self._ledger.charge(
                self._datasets, self._job.budget, self._job.unit, self._note, **self._terms
            )
            if self.calibration.fallback and not self._charge.may_be_pure():
                self.calibration = self.calibration.fallback
        self.stages[stage] = self.stages.get(stage, 0) + share

    def choose_noise(self, gaussian: bool) -> None:
        """Settle the kind of noise, if that is open. It is Gaussian unless the ledger agrees."""
        if (fallback := self.calibration.fallback) is None:
            return
        if not self.stages:
            raise BudgetError("The noise is chosen after the first look.")
        if gaussian or (self._charge and not self._charge.make_pure()):
            self.spend("choice of noise", 2 * (WHOLE - self.remaining))
            self.calibration = fallback
        else:
            self.calibration = replace(self.calibration, fallback=None)

    def look(self, stage: str, share: int, undated: bool) -> bool:
        """Spend on counting units by fate, which can see rows of no certain date.

        Returns whether those with no readable time may be counted, if ``undated`` asks for them.
        """
        part = Fraction(share, WHOLE)
        if self._periods and self._looks + part > self._periods.looks:
            raise BudgetError(f"The stage {stage!r} asked for more than the ledger holds for it.")
        self.spend(stage, share)
        self._looks += part
        return undated and (self._charge is None or self._charge.count_undated(part))

    def refund_remainder(self) -> Fraction:
        """Close the build early, and charge only the fraction of the budget that was spent."""
        spent = Fraction(WHOLE - self.remaining, WHOLE)
        self.stages["refunded"] = self.remaining
        if self._charge:
            self._charge.reduce(spent)
        return spent

    def close(self) -> None:
        """Settle the charge, and log the total so far. Nothing may be spent afterwards."""
        if self._charge:
            if self._periods:
                self._charge.settle(self._looks)
            log.info("%s", self._charge.summary())
