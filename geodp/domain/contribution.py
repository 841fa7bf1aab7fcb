"""The public bound on what one person adds to a table."""

from dataclasses import dataclass
from itertools import pairwise

from geodp.domain.limits import MAX_DEPTH, MAX_POINTS


@dataclass(frozen=True)
class Norm:
    """How the size of a person's contribution is measured.

    Attributes
    ----------
    order
        1 for the sum of their entries, which Laplace noise must hide; 2 for the root of the sum
        of their squares, which Gaussian noise must.
    level
        For order 2 on a lattice: the entries are their counts in ``2**level`` by ``2**level``
        cells, over all slices. Only rectangles within one such cell can then be measured.
    starts
        In place of a level: cells of any sizes, as the Z-order keys at which each begins.
    """

    order: int = 1
    level: int = 0
    starts: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.order not in (1, 2) or not 0 <= self.level <= MAX_DEPTH * (self.order - 1):
            raise ValueError("The order must be 1, or 2 with a level of the lattice.")
        if self.starts and (self.order == 1 or self.level or not _ascend(self.starts)):
            raise ValueError("Cells must ascend, and go with order 2 and no level.")


@dataclass(frozen=True)
class ContributionBound:
    """No person adds more than ``limit`` to the table, in the given norm.

    A person above the limit keeps that many rows, picked at random, if ``sampled``. Otherwise all
    their rows are kept and weigh less than one.

    Attributes
    ----------
    tiers
        Ascending limits, in rows, of further tables. The rows that do not fit under one limit then
        go under the next, at no further cost in privacy: see :mod:`geodp.trusted.tiers`.
    """

    limit: float = 1
    norm: Norm = Norm()
    sampled: bool = True
    tiers: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        limits = (0, self.limit, *self.tiers)
        if not _ascend(limits) or limits[-1] > MAX_POINTS:
            raise ValueError("The limits are out of range, or do not ascend.")
        if self.sampled and (self.limit % 1 or self.norm.order != 1):
            raise ValueError("Sampling keeps a whole number of rows.")


def _ascend(values: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(values))
