"""The privacy accountant of one build: its budget, stage by stage, and its charge in the ledger."""

import logging
from fractions import Fraction

from geodp.accounting.conversions import as_typed, gaussian_mu
from geodp.accounting.ledger import Charge, Ledger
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
        self.stages: dict[str, int] = {}
        named = () if job.running.dataset is None else (job.running.dataset,)
        self._datasets = (*named, *paths) or (IN_MEMORY,)
        self._job, self._ledger, self._note = job, ledger, note
        self._columns = {"user": job.protection.user, "time": job.reading.time}
        self._charge: Charge | None = None
        if ledger:
            ledger.check(self._datasets, budget, job.unit, **self._columns)

    @property
    def remaining(self) -> int:
        return WHOLE - sum(self.stages.values())

    def spend(self, stage: str, share: int) -> None:
        if not 0 < share <= self.remaining:
            raise BudgetError(f"The stage {stage!r} asked for more than the budget.")
        if self._ledger and not self._charge:
            self._charge = self._ledger.charge(
                self._datasets, self._job.budget, self._job.unit, self._note, **self._columns
            )
        self.stages[stage] = self.stages.get(stage, 0) + share

    def refund_remainder(self) -> Fraction:
        """Close the build early, and charge only the fraction of the budget that was spent."""
        spent = Fraction(WHOLE - self.remaining, WHOLE)
        self.stages["refunded"] = self.remaining
        if self._charge:
            self._charge.reduce(spent)
        return spent

    def log_total(self) -> None:
        if self._charge:
            log.info("%s", self._charge.summary())
