"""A map cut down to the nodes that matter to one region, for asking about it slice by slice."""

from dataclasses import replace
from typing import Any

import numpy as np

from geodp.domain.arrays import Ints
from geodp.release.density_map import DensityMap
from geodp.release.queries.polygons import Outlines, covered
from geodp.release.queries.shapes import as_polygons
from geodp.release.tree import Shape, Tree


def pruned_for(release: DensityMap, region: Any) -> DensityMap:
    """A map that gives the same figures for this one region, in any selection of slices.

    A selection from pooled slices makes a whole new tree. A node that lies wholly inside or outside
    the region, and in which nothing else varies, can as well be a leaf of that tree.
    """
    if (profiles := release.profiles) is None:
        return release
    (tree,), lattice = release.estimates, release.lattice
    shape, outline = tree.shape, Outlines.of(lattice, as_polygons(region, lattice))
    parts = covered(tree.rects, shape, outline)[tree.leaves]
    opened = (shape.summed(parts > 0) > 0) & (shape.summed(parts < 1) > 0)
    for cells in release.values:
        opened |= _areas(tree.rects) > _areas(cells.rects).min()
    above = profiles.nodes
    while len(above := np.unique(shape.parents[above[above > 0]])):
        opened[above] = True

    kept = np.r_[0, np.flatnonzero(opened[shape.parents[1:]]) + 1]
    parents = np.r_[shape.parents[0], np.searchsorted(kept, shape.parents[kept[1:]])]
    figures = (tree.counts, tree.variances, tree.within_cell_variances)
    small = Tree.of(tree.rects[kept], Shape(parents), *(own[kept] for own in figures))
    profiles = replace(profiles, nodes=np.searchsorted(kept, profiles.nodes))
    return replace(release, estimates=[small], profiles=profiles, known_rounding=release.rounding)


def _areas(rects: Ints) -> Any:
    return np.prod(rects[:, 2:] - rects[:, :2], axis=1, dtype=float)
