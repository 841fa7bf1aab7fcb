"""The cells within which a descent must stay when people are bounded in L2."""

from dataclasses import dataclass

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.geometry.partition import Partition
from geodp.geometry.zorder import z_key
from geodp.release.queries.answering import Answerer
from geodp.release.tree import Tree


@dataclass(frozen=True)
class Outline:
    """The top of a quadtree. Its inner nodes are *wide*: too wide to be counted.

    Attributes
    ----------
    starts
        The Z-order key at which each leaf begins, ascending.
    wide
        The share of all rows that each inner node is thought to hold, by its rectangle.
    """

    starts: tuple[int, ...]
    wide: dict[tuple[int, ...], float]

    @classmethod
    def of(cls, rough: Tree, lattice: Lattice, largest: float, max_cells: int) -> "Outline":
        """Quarter cells while they hold more than the share ``largest`` of a rough map."""
        partition, cells = Partition(lattice.whole), np.array([0])
        wide: dict[tuple[int, ...], float] = {}
        answerer = Answerer(lattice, (rough,))
        for _ in range(lattice.depth):
            rects = partition.rects[cells]
            shares = answerer.counts(lattice.to_map(rects)) / max(rough.total, 1)
            full = shares > largest
            if not full.any() or 3 * (len(wide) + full.sum()) + 1 > max_cells / 2:
                break
            wide |= dict(zip(map(tuple, rects[full].tolist()), shares[full].tolist(), strict=True))
            cells = partition.split(cells[full], 2, 2).cells
        corners = partition.rects[partition.is_leaf, :2].astype(np.int64)
        return cls(tuple(np.sort(z_key(*corners.T)).tolist()), wide)

    @property
    def size(self) -> int:
        """The number of leaves."""
        return len(self.starts)

    def shares(self, rects: Rects) -> Floats:
        """The share of each node that is wide, and 0 for the others."""
        return np.array([self.wide.get(rect, 0) for rect in map(tuple, rects.tolist())], float)
