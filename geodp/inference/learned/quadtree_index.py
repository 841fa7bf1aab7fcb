"""Levels, children and neighbours for a partition that is a quadtree.

The networks see each family rotated or mirrored so that its fullest quarter is in the south-west,
which leaves them less to learn. A *symmetry* is one of those eight transforms, numbered 0 to 7.
"""

from typing import Any, Protocol

import numpy as np

from geodp.domain.arrays import Floats, Ints, Rects

OUTSIDE, ROOT = -1, 0
"""Arrays over nodes end in spare zeros, so that ``OUTSIDE`` the lattice reads as empty."""

QUARTERS = np.arange(4)[:, None]

# A patch is 4 x 4 places: a family in Z-order, then the ring around it.
_PLACES = [(0, 0), (1, 0), (0, 1), (1, 1)]
_PLACES += [(x, y) for y in range(-1, 3) for x in range(-1, 3) if (x, y) not in _PLACES]
_STEPS = [(x, y) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]


def _transformed(places: list[tuple[int, int]], span: int) -> Ints:
    """For each place and symmetry, the place that is seen there."""

    def seen(x: int, y: int, symmetry: int) -> int:
        x, y = (y, x) if symmetry & 4 else (x, y)
        return places.index((span - x if symmetry & 1 else x, span - y if symmetry & 2 else y))

    return np.array([[seen(x, y, symmetry) for symmetry in range(8)] for x, y in places])


_PATCH = _transformed(_PLACES, 1)
_AROUND = np.array([[_PLACES.index((x + i, y + j)) for x, y in _PLACES[:4]] for i, j in _STEPS])
_AROUND = _AROUND[_transformed(_STEPS, 0)].reshape(8, 32)
_RING_STEP = np.array([_STEPS.index((x >> 1, y >> 1)) for x, y in _PLACES[4:]])
_RING_QUARTER = np.array([x % 2 + 2 * (y % 2) for x, y in _PLACES[4:]])


class Splittable(Protocol):
    """A :class:`~geodp.geometry.partition.Partition`, or a queryable that holds one."""

    @property
    def rects(self) -> Rects: ...

    @property
    def parents(self) -> Ints: ...

    def split(self, cells: Ints, columns: int, rows: int) -> Any: ...


class QuadtreeIndex:
    """Look-up tables over a partition's own nodes. Nodes 4f - 3 to 4f are family f.

    The partition must have been quartered level by level, and is from then on split only through
    this index. Methods that give several nodes for each node put those along the first axis.
    Where the tree has no neighbour of the same size, the leaf that covers it stands in.

    Attributes
    ----------
    first
        Each node's first child, or 0 for a leaf.
    """

    def __init__(self, partition: Splittable, max_leaves: int) -> None:
        self.partition, self.size, self.max_leaves = partition, 1, max_leaves
        self.capacity = 4 * (max_leaves // 3 + 2)
        self.level = np.zeros(self.capacity, np.int8)
        self.first = np.zeros(self.capacity, np.int32)
        self._patches = np.zeros(4 * self.capacity, np.int32)
        self._patches[:16] = OUTSIDE
        heads = partition.parents[1::4].astype(np.intp)
        while (done := self.size // 4) < len(heads):
            self._link(heads[done : np.searchsorted(heads, self.size)])

    @property
    def room(self) -> int:
        """How many more leaves may be added."""
        return self.max_leaves - (3 * self.size + 1) // 4

    def split(self, nodes: Ints) -> slice:
        """Quarter leaves; returns the children, family by family."""
        self.partition.split(nodes, 2, 2)
        return self._link(nodes)

    def _link(self, nodes: Ints) -> slice:
        """Enter the next families of the partition, whose parents are ``nodes``."""
        new = slice(self.size, self.size + 4 * len(nodes))
        children, level = np.arange(new.start, new.stop), self.level[nodes]
        self.size, self.first[nodes] = new.stop, children[::4]
        self.level[new] = np.repeat(level + 1, 4)
        patches = self._patches[4 * (new.start + 3) : 4 * (new.stop + 3)].reshape(-1, 16)
        patches[:, :4] = children.reshape(-1, 4)
        for part in batches(len(nodes)):
            patches[part, 4:] = self.ring_around(nodes[part], self.around(nodes[part])).T
        return new

    def ring_around(self, nodes: Ints, around: Ints, symmetry: Ints | None = None) -> Ints:
        """The twelve neighbours that the nodes' children would have, from the nodes' own eight."""
        first = self.first.take(around)
        inner = (first > 0) & (self.level.take(around) == self.level[nodes])
        corner = around + inner * (first - around)
        quarters = QUARTERS if symmetry is None else quarters_under(symmetry)
        return corner[_RING_STEP] + inner[_RING_STEP] * quarters[_RING_QUARTER]

    def parents(self, nodes: Ints) -> Ints:
        return self.partition.parents.take(np.maximum(nodes, ROOT))

    def siblings(self, nodes: Ints) -> Ints:
        """The four nodes of each node's family. The root's three siblings read as empty."""
        return ((nodes + 3) & ~3) - 3 + QUARTERS

    def children(self, nodes: Ints, symmetry: Ints | None = None) -> Ints:
        return self.first.take(nodes) + (QUARTERS if symmetry is None else quarters_under(symmetry))

    def ring(self, nodes: Ints, symmetry: Ints) -> Ints:
        """The twelve neighbours of each node's children."""
        patches = 4 * (self.first.take(nodes) + 3)
        return self._patches.take(_PATCH[4:].take(symmetry, axis=1) + patches)

    def around(self, nodes: Ints, symmetry: Ints | int = 0) -> Ints:
        """The eight neighbours, row by row from the south-west."""
        slots = nodes + 3
        return self._patches.take(
            _AROUND.take(4 * symmetry + (slots & 3), axis=1) + 4 * (slots & ~3)
        )

    def per_cell(self, counts: Floats, nodes: Ints, level: Ints | int) -> Floats:
        """The nodes' counts, scaled to the area of a cell at ``level``."""
        shift = 2 * (self.level.take(nodes) - level)
        return np.ldexp(counts.take(nodes).astype(np.float32), shift)

    def leaves(self) -> Ints:
        return np.flatnonzero(self.first[: self.size] == 0)

    def inner(self) -> list[Ints]:
        """The nodes that have children, level by level."""
        nodes = self.partition.parents[1::4].astype(np.intp)
        levels = self.level[nodes]
        return [nodes[levels == level] for level in range(levels.max(initial=-1) + 1)]


def canonical_symmetry(quarters: Floats) -> Ints:
    """The symmetry that puts the largest of four first, and the larger of its neighbours second."""
    a, b, c, d = quarters
    north, east = np.maximum(c, d) > np.maximum(a, b), np.maximum(b, d) > np.maximum(a, c)
    return east + 2 * north + 4 * ((np.where(north == east, c - b, d - a) > 0) != north)


def quarters_under(symmetry: Ints) -> Ints:
    """The quarters of a cell, in the order in which each symmetry shows them."""
    return _PATCH[:4].take(symmetry, axis=1)


def batches(length: int, size: int = 2048) -> list[slice]:
    """Runs short enough for their working arrays to stay in cache."""
    return [slice(start, start + size) for start in range(0, length, size)]
