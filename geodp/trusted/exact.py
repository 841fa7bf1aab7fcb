"""The exact facts that the curator is given. They go no further."""

from typing import Protocol

from geodp.domain.arrays import Ints, Rects


class Tally(Protocol):
    """The exact number of kept points in each cell of the lattice, for one slice."""

    def count(self, rects: Rects) -> Ints:
        """The int64 count in each rectangle."""


class Census(Protocol):
    """The privacy units of an input. In each method, one unit adds one to at most one entry."""

    def fates(self, undated: bool = False) -> Ints:
        """Units by fate, in the order of ``FATES``. A person votes with one random row.

        Where periods are declared, units with no readable time lie in none of them. They are left
        out unless ``undated`` asks for them, and then count as unusable.
        """

    def people_by_rows(self, edges: Ints) -> Ints:
        """Entry i: the people whose number of usable rows is in ``[edges[i], edges[i + 1])``.

        ``edges`` ascend from 1, and the last entry has no upper end.
        """
