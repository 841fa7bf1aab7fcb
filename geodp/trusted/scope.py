"""The public facts that decide which rows count, and how cells are numbered."""

from dataclasses import dataclass
from typing import Protocol

from geodp.domain.arrays import Bools, Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.unit import Unit

DENSE_CELLS = 1 << 22


class Region(Protocol):
    """Where points may count. It can be pickled."""

    def contains(self, x: Floats, y: Floats) -> Bools:
        """Whether each point, in the lattice's CRS, counts."""


@dataclass(frozen=True)
class Scope:
    """Where to count, and whom.

    Each cell of each slice has a *key*. Slices follow one another, and within a slice keys run
    row by row if the tally is ``dense``, else in Z-order.

    Attributes
    ----------
    max_points
        The limit per person, if it is known before the data is read.
    pooled
        Whether the rows of all slices are counted as one.
    """

    lattice: Lattice
    unit: Unit
    max_points: int | None = None
    mask: Region | None = None
    slices: Slices | None = None
    pooled: bool = False

    @property
    def slice_count(self) -> int:
        return len(self.slices.labels) if self.slices and not self.pooled else 1

    @property
    def key_count(self) -> int:
        return self.slice_count * self.lattice.side**2

    @property
    def dense(self) -> bool:
        """Whether the lattice is small enough to hold a count for every key."""
        return self.key_count <= DENSE_CELLS
