"""A map cut down to the nodes that matter to a few regions, for asking slice by slice."""

from dataclasses import replace
from typing import Any

import numpy as np

from geodp.release.density_map import DensityMap
from geodp.release.overlay import areas_of
from geodp.release.queries.polygons import Outlines, covered
from geodp.release.queries.shapes import as_polygons
from geodp.release.tree import Shape, Tree


def pruned_for(release: DensityMap, regions: Any, selections: int) -> DensityMap:
    """A map that gives the same figures for these regions, in which selections are quick to make.

    A selection from pooled slices makes a whole new tree. A node that lies wholly inside or outside
    each region, and in which nothing else varies, can as well be a leaf of that tree. Finding those
    costs a region about as much as one selection, so it is done only for many more ``selections``.
    """
    if (profiles := release.profiles) is None:
        return release
    (tree,), lattice = release.estimates, release.lattice
    if 2 * len(polygons := as_polygons(regions, lattice)) >= selections:
        return release
    shape, opened = tree.shape, np.zeros(len(tree.rects), bool)
    for polygon in polygons[:, None]:
        points, starts = Outlines.of(lattice, polygon)
        outline = Outlines(release.rounding.unsettled(points), starts)
        parts = covered(tree.rects, shape, outline)[tree.leaves]
        opened |= (shape.summed(parts > 0) > 0) & (shape.summed(parts < 1) > 0)
    for cells in release.values:
        opened |= areas_of(tree.rects) > areas_of(cells.rects).min()
    above = profiles.nodes
    while len(above := np.unique(shape.parents[above[above > 0]])):
        opened[above] = True

    kept = np.r_[0, np.flatnonzero(opened[shape.parents[1:]]) + 1]
    parents = np.r_[shape.parents[0], np.searchsorted(kept, shape.parents[kept[1:]])]
    figures = (tree.counts, tree.variances, tree.within_cell_variances)
    small = Tree.of(tree.rects[kept], Shape(parents), *(own[kept] for own in figures))
    profiles = replace(profiles, nodes=np.searchsorted(kept, profiles.nodes))
    return replace(release, estimates=[small], profiles=profiles, known_rounding=release.rounding)
