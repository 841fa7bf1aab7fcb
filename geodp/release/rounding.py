"""Whether the points' coordinates were rounded, judged from the release's own counts.

Rounded points lie on the lines of a grid. A straight edge along the grid takes in or leaves out
a whole line at a time, so the errors of the cells that it cuts add up instead of cancelling.
"""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.release.tree import Tree

_DEGREES, _METRES = 10.0 ** np.arange(0, -7, -1), 10.0 ** np.arange(5, -2, -1)
_COARSEST_UNSEEN = 2
"""Of those spacings, the first that is assumed where the cells are too large to show it."""
_CLEAR = 8
"""A node is evidence if its parent's count is this many of its standard deviations."""
_MOST_NODES, _MOST_CLEAR = 200_000, 20_000
_SCATTER = 0.15
"""The least standard deviation of a node's share of its parent, about what is predicted."""
_LEAST_SHARE, _NEARLY = 0.1, 0.7
STRIP_WEIGHT = 0.7
"""The standard deviation of a count, as a share of what the lines in its cut cells hold."""
_BLURRED = 1.5
"""Estimates blur the lines, so the share that is seen on them is too low by about this factor."""
_PARALLEL = 1e-3
_NUDGE = 1e-7


class Rounding(NamedTuple):
    """The grid that the points lie on or, if none is seen, the coarsest that they could lie on.

    Attributes
    ----------
    spacing
        In the units of the CRS.
    share
        The share of places that are seen to lie on the grid, or 0.
    """

    lattice: Lattice
    spacing: float
    share: float

    @classmethod
    def of(cls, lattice: Lattice, tree: Tree) -> "Rounding":
        """Test each power of ten: do nodes with more of its lines hold more of their parents?"""
        spacings = _DEGREES if lattice.geographic else _METRES
        nodes, parents, shares = _clear_nodes(lattice, tree)
        fits = [_fit(nodes / spacing, parents / spacing, shares) for spacing in spacings]
        slopes, errors = np.transpose(fits)
        least = np.where(errors < 2 * _SCATTER, slopes - 3 * errors, 0)
        if least.max() > _LEAST_SHARE:
            # A grid's lines are also among those of every finer grid.
            best = np.argmax(least >= _NEARLY * least.max())
            return cls(lattice, float(spacings[best]), min(float(slopes[best]), 1))
        unseen = np.flatnonzero(slopes + 3 * errors < 0.5).max(initial=_COARSEST_UNSEEN - 1) + 1
        return cls(lattice, float(spacings[min(unseen, len(spacings) - 1)]), 0)

    @property
    def cells(self) -> Floats:
        """The spacing along x and y, in lattice cells."""
        return self.spacing * np.array(self.lattice.scale)

    @property
    def off_line(self) -> float:
        """The weight of a straight edge that runs between the lines."""
        return STRIP_WEIGHT * min(_BLURRED * self.share, 1)

    @property
    def is_inexact(self) -> bool:
        """Whether the points are seen to lie on decimal degrees, which binary cannot hold."""
        return bool(self.share) and self.lattice.geographic

    def unsettled(self, points: Floats) -> Floats:
        """Points or boxes, with coordinates on both a seen line and a cell's edge moved back.

        Single precision, and version 1 of geodp, can put the points of such a line in the cells
        just before it, which must therefore count as cut.
        """
        if not self.is_inexact:
            return points
        nudged = points - _NUDGE
        on_line = self._on_line(nudged.reshape(-1, 2)).reshape(points.shape)
        return np.where(on_line & (points == np.rint(points)), nudged, points)

    def of_boxes(self, boxes: Floats) -> Floats:
        """The weight of each box's strips, in lattice coordinates."""
        on_line = self._on_line(boxes.reshape(-1, 2, 2)).any(axis=(1, 2))
        return np.where(on_line, STRIP_WEIGHT, self.off_line)

    def of_outlines(self, points: Floats, starts: Ints) -> Floats:
        """The same for polygons, by the share of their outlines that runs along the grid."""
        owner = np.repeat(np.arange(size := len(starts) - 1), np.diff(starts))[:-1]
        dx, dy = np.abs(points[1:] - points[:-1]).T
        lengths = np.nan_to_num(np.maximum(dx, dy))
        straight = np.flatnonzero(np.minimum(dx, dy) < _PARALLEL * lengths)
        across = (dx[straight] > dy[straight]).astype(int)
        on_line = self._on_line(points[straight])[np.arange(len(straight)), across]
        weights = np.where(np.bincount(owner[straight], on_line, size), STRIP_WEIGHT, self.off_line)
        whole = np.maximum(np.bincount(owner, lengths, size), 1e-300)
        return weights * np.bincount(owner[straight], lengths[straight], size) / whole

    def _on_line(self, points: Floats) -> Floats:
        """Per coordinate. An edge between two lattice cells leaves no doubt about a line on it."""
        lattice = self.lattice
        lines = (points / lattice.scale + lattice.bounds[:2]) / self.spacing
        inside = (points > 0) & (points < lattice.side - 2 * _NUDGE) & (points != np.rint(points))
        return inside & (np.abs(lines - np.rint(lines)) < 1e-5)


def _clear_nodes(lattice: Lattice, tree: Tree) -> tuple[Floats, Floats, Floats]:
    """A sample of nodes and their parents in map coordinates, and the nodes' shares of those."""
    nodes = np.arange(1, len(tree.rects), len(tree.rects) // _MOST_NODES | 1)
    parents = tree.shape.parents[nodes]
    clear = np.flatnonzero(tree.counts[parents] > _CLEAR * np.sqrt(tree.variances[nodes]) + 1e-6)
    clear = clear[:: len(clear) // _MOST_CLEAR | 1]
    nodes, parents = nodes[clear], parents[clear]
    shares = np.clip(tree.counts[nodes] / tree.counts[parents], 0, 1)
    return lattice.to_map(tree.rects[nodes]), lattice.to_map(tree.rects[parents]), shares


def _fit(nodes: Floats, parents: Floats, shares: Floats) -> tuple[float, float]:
    """How far shares go from those by area towards those by grid points, and its standard error."""

    def sizes(rects: Floats) -> Floats:
        return (rects[:, 2] - rects[:, 0]) * (rects[:, 3] - rects[:, 1])

    own, all_ = (sizes(np.ceil(rects - 1e-7)) for rects in (nodes, parents))
    by_area = sizes(nodes) / sizes(parents)
    x, y = np.where(all_ > 0, own / np.maximum(all_, 1) - by_area, 0), shares - by_area
    weight = np.sum(x * x) + 1e-12
    slope = np.sum(x * y) / weight
    error = np.sqrt(np.sum((x * (y - slope * x)) ** 2)) / weight
    return slope, max(error, _SCATTER / np.sqrt(weight))
