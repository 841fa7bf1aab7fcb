"""Measuring a value on a map, in cells that the map's own counts choose."""

from dataclasses import replace

import numpy as np

from geodp.domain.axes.lattice import Lattice
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound
from geodp.release.density_map import DensityMap
from geodp.release.table_estimate import ValueCells
from geodp.trusted.curator import Curator
from geodp.trusted.queryable import ROOT, MapQueryable

_SHARE = 0.4
"""Of what is left for the map. A sum needs both its count and its mean."""
_FEWEST_TO_SPLIT = 120
"""In scales of the noise: the rows of a cell that is worth quartering."""
_MOST_CELLS, _MOST_ENTRIES = 1 << 14, 1 << 20


def reserve_for_values(curator: Curator, max_points: int) -> MapQueryable:
    """Pay for the values now, so that the map can take all the rest. They are measured after it."""
    return curator.map("values", int(_SHARE * curator.remaining), ContributionBound(max_points))


def with_values(release: DensityMap, queryable: MapQueryable) -> DensityMap:
    """The release with sums and means. Its counts must be final."""
    from geodp.geometry.extents import in_space
    from geodp.inference.tables import estimate_table

    manifest, slices = release.manifest, len(release.slices) or 1
    scale = float(queryable.calibration.scale(WHOLE)) / queryable.row_weight
    # Noise adds up over the slices of a cell, and each of them needs rows of its own.
    fewest = max(_FEWEST_TO_SPLIT * scale * slices**0.75 * manifest.scale_up, 1.5)
    _split(queryable, release, fewest, min(_MOST_CELLS, _MOST_ENTRIES // slices))
    cells = np.flatnonzero(queryable.is_leaf)
    measured = queryable.measure_values(cells, WHOLE, np.arange(slices))
    rects, lattice = queryable.rects[cells], manifest.lattice
    centres = in_space(lattice.crs, _middles(lattice, rects))
    estimates = estimate_table(measured, centres, np.ones(len(cells), bool))
    return replace(release, values=[ValueCells(rects, estimates, measured)])


def _split(queryable: MapQueryable, release: DensityMap, fewest: float, most: int) -> None:
    """Quarter the fullest cells, level by level, while they have enough rows and there is room."""
    cells, lattice = ROOT, release.lattice
    for _ in range(lattice.depth):
        counts = release.count(lattice.to_map(queryable.rects[cells]))
        room = (most - int(queryable.is_leaf.sum())) // 3
        # Half the room is kept for finer levels.
        fullest = np.argsort(-counts)[: min(int((counts > fewest).sum()), -(-room // 2))]
        if not len(fullest):
            return
        cells = queryable.split(np.sort(cells[fullest]), 2, 2).cells


def _middles(lattice: Lattice, rects: np.ndarray) -> np.ndarray:
    boxes = lattice.to_map(rects)
    return (boxes[:, :2] + boxes[:, 2:]) / 2
