"""Keeping a release's mass out of the places where no point counted."""

from collections.abc import Sequence

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.geometry.mask import Mask
from geodp.inference.least_squares import downward
from geodp.inference.refinement import Refinement
from geodp.release.density_map import DensityMap
from geodp.release.overlay import areas_of
from geodp.release.queries.polygons import Outlines, covered
from geodp.release.tree import Shape, Tree

_LEAST_WHOLE = 0.25
"""The share of the open area that must lie in cells which no outline cuts."""
_LEAST_SPARE = 1024


def masked_again(release: DensityMap, trees: Sequence[Tree]) -> list[Tree]:
    """New estimates of a release's slices under its mask, in about as many cells as it has."""
    assert release.mask is not None
    cells = MaskedCells(release.mask, release.lattice)
    return [
        cells.applied(new, max(len(old.leaves) - len(new.leaves) + 3, _LEAST_SPARE))
        for new, old in zip(trees, release.estimates, strict=True)
    ]


class MaskedCells:
    """A mask on a lattice."""

    def __init__(self, mask: Mask, lattice: Lattice) -> None:
        self._root = Tree.of(lattice.whole, Shape(np.array([-1], np.int32)), *np.ones((3, 1)))
        self._region, self._excluded = (
            None if polygon is None else Outlines.of(lattice, np.array([polygon]))
            for polygon in (mask.region, mask.excluded)
        )

    def misses(self) -> list[str]:
        """The options whose polygons lie wholly outside the bounds."""
        outlines = {"--region": self._region, "--exclude": self._excluded}
        return [
            option
            for option, outline in outlines.items()
            if outline is not None and not covered(self._root.rects, self._root.shape, outline)[0]
        ]

    def check(self, spare: int) -> None:
        """Refuse a mask that leaves nothing, or that the cells are too coarse to follow."""
        refinement, open_ = self._refined_along_outlines(self._root, min(spare, 1 << 12))
        if self._whole_share(refinement, open_) < _LEAST_WHOLE:
            refinement, open_ = self._refined_along_outlines(self._root, spare)
        if not open_.any():
            raise GeodpError("--exclude covers all of the area. Leave some of it to publish.")
        if self._whole_share(refinement, open_) < _LEAST_WHOLE:
            raise GeodpError(
                "The area that --region and --exclude leave is too narrow for whole cells. Use "
                "tighter --bounds, a finer --resolution, more --max-cells or wider polygons."
            )

    def applied(self, tree: Tree, spare: int) -> Tree:
        """The same total, in finer cells of which none with any mass touches a closed place.

        Mass in a cell that is closed, or still cut by an outline, goes to the nearest open cells.
        """
        refinement, open_ = self._refined_along_outlines(tree, spare)
        fine = refinement.shared_out(open_ * areas_of(refinement.partition.rects))
        has_open = fine.shape.summed(open_[fine.leaves] == 1) > 0
        if not has_open[0]:
            raise GeodpError("No whole cell is left by --region and --exclude. Raise --max-cells.")
        counts, variances = fine.counts * has_open, fine.variances * has_open.astype(float)
        moved = downward(fine.shape, counts, variances, non_negative=tree.counts.min() >= 0)
        variances += (moved - counts) ** 2
        return Tree.of(
            fine.rects,
            fine.shape,
            np.where(has_open, moved, 0),
            variances,
            fine.within_cell_variances * has_open,
        )

    def _refined_along_outlines(self, tree: Tree, spare: int) -> tuple[Refinement, Floats]:
        """Quarter leaves along the outlines. Return also the open fraction of each leaf."""
        refinement = Refinement(tree, spare)
        priority = np.abs(tree.counts) + np.sqrt(tree.variances)
        while True:
            partition = refinement.partition
            open_ = self._open(partition.rects, Shape(partition.parents))
            cut = np.flatnonzero((open_ > 0) & (open_ < 1))
            if not len(pieces := refinement.quarter(cut, priority[cut])):
                return refinement, open_
            priority = np.r_[priority, priority[partition.parents[pieces]] / 4]

    def _open(self, rects: Rects, shape: Shape) -> Floats:
        open_ = shape.is_leaf.astype(float)
        if self._region is not None:
            open_ *= covered(rects, shape, self._region)
        if self._excluded is not None:
            open_ *= 1 - covered(rects, shape, self._excluded)
        return open_

    @staticmethod
    def _whole_share(refinement: Refinement, open_: Floats) -> float:
        areas = open_ * areas_of(refinement.partition.rects)
        return float(areas[open_ == 1].sum() / max(areas.sum(), 1e-100))
