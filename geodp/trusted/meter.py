"""The budget spent at every location. The meter never sees the data."""

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Ints
from geodp.domain.budget import WHOLE
from geodp.domain.errors import BudgetError
from geodp.geometry.partition import Partition, Pieces


class Meter:
    """Shares spent in each leaf of a partition that covers the whole lattice.

    A point changes only the answers about cells that contain it, so its privacy loss is what
    was spent along its own path. No path, occupied or not, may pass ``WHOLE``.
    """

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._spent = np.zeros(1, np.int64)

    def remaining(self, cells: ArrayLike) -> Ints:
        return WHOLE - self._spent[np.asarray(cells)]

    def charge(self, cells: ArrayLike, shares: ArrayLike) -> None:
        """Spend shares in distinct leaves, or refuse and spend nothing."""
        cells, shares = self._partition.leaves(cells), np.asarray(shares)
        if shares.dtype.kind != "i" or np.any(shares < 1):
            raise ValueError("Shares of the budget must be positive integers.")
        if np.any(shares > self.remaining(cells)):
            raise BudgetError("The mechanism asked for more than the budget, and was refused.")
        self._spent[cells] += shares

    def charge_everywhere(self, share: int) -> None:
        self.charge(np.flatnonzero(self._partition.is_leaf), share)

    def inherit(self, cells: ArrayLike, pieces: Pieces) -> None:
        """Pass what was spent in cells on to the pieces that they were cut into."""
        spent = np.pad(self._spent, (0, len(self._partition.rects) - len(self._spent)))
        spent[pieces.cells] = spent[np.asarray(cells).reshape(-1)][pieces.owner]
        self._spent = spent
