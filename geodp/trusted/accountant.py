"""The whole budget of a build, handed out stage by stage."""

from collections.abc import Iterator, Sequence

import numpy as np

from geodp.accounting.conversions import as_typed, gaussian_mu
from geodp.domain.answers import Answers
from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.budget import WHOLE, Budget
from geodp.domain.errors import BudgetError
from geodp.domain.unit import Unit
from geodp.trusted.calibration import Calibration
from geodp.trusted.exact import Census, Tally
from geodp.trusted.noise import Noise
from geodp.trusted.queryable import MapQueryable

_PARTS = 256


class Accountant:
    """Pays for counts of privacy units, and for curators that count points.

    Stages compose in sequence, and their shares never pass ``WHOLE``. Replacing a unit is a
    removal and an addition, so that halves the budget. A unit has at most K points in all
    slices together, so by group privacy each curator may have a K-th of its stage per point.
    """

    def __init__(self, budget: Budget, unit: Unit, noise: Noise) -> None:
        strength = as_typed(gaussian_mu(budget) if budget.gaussian else budget.epsilon or 0)
        steps = 2 if unit.neighbours == "replace-one" else 1
        self._calibration = Calibration(strength / steps, budget.gaussian)
        self._noise = noise
        self._stages: dict[str, int] = {}

    @property
    def calibration(self) -> Calibration:
        """The noise that shares buy on counts of units."""
        return self._calibration

    @property
    def stages(self) -> dict[str, int]:
        return dict(self._stages)

    @property
    def remaining(self) -> int:
        return WHOLE - sum(self._stages.values())

    def fates(self, stage: str, share: int, census: Census, undated: bool = False) -> Ints:
        """Noisy numbers of units by fate. A unit moves one of them by one."""
        return self._count_units(stage, share, census.fates(undated))

    def people_by_rows(self, stage: str, share: int, census: Census, marks: Ints) -> Floats:
        """Noisy numbers of people at each mark, a number of rows; the marks ascend from 1.

        A person between two marks is divided between them so as to keep their number of rows,
        and one above the last counts there. Their parts are whole and add up to ``_PARTS``, so
        they move the answer by at most that, in L1 and in L2.
        """
        if marks[0] != 1 or np.any(np.diff(marks) <= 0):
            raise ValueError("Marks must ascend from 1.")
        edges = np.union1d(marks, np.geomspace(1, marks[-1], 2000).astype(np.int64))
        middles = (edges + np.r_[edges[1:] - 1, edges[-1]]) / 2
        places = np.round(np.interp(middles, marks, np.arange(len(marks))) * _PARTS).astype(int)
        parts = np.maximum(_PARTS - abs(places - _PARTS * np.arange(len(marks))[:, None]), 0)
        return (
            self._count_units(stage, share, parts @ census.people_by_rows(edges), _PARTS) / _PARTS
        )

    def queryables(
        self,
        stage: str,
        share: int,
        tallies: Sequence[Tally],
        lattice: Lattice,
        max_points: int,
        total: Answers | None = None,
    ) -> Iterator[MapQueryable]:
        """One curator for each slice, for tallies made under the limit ``max_points``."""
        self._spend(stage, share)
        per_point = self._calibration.part(share) / int(max_points)
        calibration = Calibration(per_point, self._calibration.gaussian)
        return (MapQueryable(tally, lattice, calibration, self._noise, total) for tally in tallies)

    def _count_units(self, stage: str, share: int, exact: Ints, sensitivity: int = 1) -> Ints:
        self._spend(stage, share)
        return self._calibration.add_noise(self._noise, exact, share, sensitivity)

    def _spend(self, stage: str, share: int) -> None:
        if not 0 < share <= self.remaining:
            raise BudgetError(f"The stage {stage!r} asked for more than the budget.")
        self._stages[stage] = self._stages.get(stage, 0) + share
