"""How the count of one pooled map divides among slices, and the tree of any selection of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.release.tree import Tree

EVEN_WEIGHT = 0.2
"""A share of nearly 0 or 1 may itself be wrong, so its spread leans this far to an even share's."""
VENUE_WEIGHT = 4.0
"""The factor on the variance of not knowing which place in a cell makes it unlike its parent."""
SHRINKAGE = 0.15
"""The part of that difference which may be missed, since every cell is drawn toward its parent."""


@dataclass(frozen=True, eq=False)
class Profiles:
    """Shares by slice for the upper nodes of a pooled tree. Nodes below take their ancestor's.

    Given its parent's share, a node of n rows, of which a selection has about the share f, holds a
    number of selected rows with the variance ``h n (scatter + clumping √n + drift h n)``, where
    h = f (1 - f). Counts by slice in and below the node replace a part g of that error by their
    noise, where g is the gain of a linear estimate of one slice alone.

    A counted cell may hold A more selected rows than its parent's share gives it. Those are spread
    over the cell, though one venue may hold them all. So a node below, with the part p of the
    cell's rows, has a further variance in proportion to p A², as far as A is more than scatter.

    Attributes
    ----------
    nodes
        Ascending, from the root. The next three arrays have a row for each.
    shares
        Float32, with a column for each slice. Over all the slices built, a row adds up to 1.
    precisions
        One over the variance with which one slice of the node was measured; 0 if it was not.
    clumping
        How far rows come in bursts, which fall into one slice together.
    scatter
        What one measured row counts for: 1, unless counts were scaled up.
    drift
        How far neighbouring places differ over many slices at once.
    slice_count
        The slices built, of which ``shares`` may hold a selection.
    """

    nodes: Ints
    shares: Floats
    precisions: Floats
    clumping: Floats
    scatter: float
    drift: float
    slice_count: int

    def select(self, positions: Sequence[int]) -> "Profiles":
        return replace(self, shares=self.shares[:, list(positions)])

    def scaled(self, factor: float) -> "Profiles":
        """The profiles of the pooled tree once its counts are multiplied by ``factor``."""
        return replace(
            self,
            precisions=self.precisions / factor**2,
            clumping=self.clumping * factor**0.5,
            scatter=self.scatter * factor,
        )

    def tree_of(self, pooled: Tree) -> Tree:
        """The sum of the slices in ``shares``, on the nodes of the pooled tree."""
        chosen = self.shares.shape[1]
        if chosen == self.slice_count:
            return pooled
        even, rows = chosen / self.slice_count, self.rows_of(pooled)
        share = np.minimum(self.shares.sum(axis=1, dtype=float), 1)
        spread = (1 - EVEN_WEIGHT) * share * (1 - share) + EVEN_WEIGHT * even * (1 - even)
        share, spread = share[rows], spread[rows]
        size = np.maximum(pooled.counts, 0) + np.sqrt(pooled.variances)
        bursts = self.clumping[rows] * np.sqrt(size)
        own = spread * size * (self.scatter + bursts + self.drift * spread * size)
        # The pooled count is known, so the slices left out tell as much as those chosen.
        single = (size * (self.scatter + bursts))[self.nodes] / self.slice_count
        odds = single * self.precisions  # g / (1 - g)
        own[self.nodes] = (own[self.nodes] + chosen * (1 - even) * single * odds) / (1 + odds) ** 2
        above = rows[np.maximum(pooled.shape.parents[self.nodes], 0)]
        gaps = share[self.nodes] - share[self.nodes[above]]
        own[self.nodes] += (SHRINKAGE * gaps * size[self.nodes]) ** 2
        excess = gaps**2 * size[self.nodes] - (spread * (self.scatter + bursts))[self.nodes]
        venues = VENUE_WEIGHT * np.maximum(excess, 0)[self._counted_rows(above)][rows]
        venues[self.nodes[self.precisions > 0]] = 0
        own += size * np.minimum(venues, size)
        return Tree.of(
            pooled.rects,
            pooled.shape,
            share * pooled.counts,
            share**2 * pooled.variances + own,
            share**2 * pooled.within_cell_variances + own,
        )

    def _counted_rows(self, above: Ints) -> Ints:
        """For each row, the nearest at or ``above`` it whose node was counted by slice."""
        rows = np.where(self.precisions > 0, np.arange(len(above)), above)
        while (rows != rows[rows]).any():
            rows = rows[rows]
        return rows

    def rows_of(self, pooled: Tree) -> Ints:
        """For each node of the tree, its own row or that of its nearest ancestor with one."""
        rows = np.zeros(len(pooled.rects), np.intp)
        rows[self.nodes] = np.arange(len(self.nodes))
        for nodes, _, _ in pooled.shape.generations:
            np.maximum(rows[nodes], rows[pooled.shape.parents[nodes]], out=rows[nodes])
        return rows
