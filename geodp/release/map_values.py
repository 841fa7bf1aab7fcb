"""Sums and means of a value on a map.

The value is measured in cells large enough for a mean, as a table whose zones are those cells. A
region's mean weighs the cells by the part of their count that the map puts in the region. Its sum
is that mean times the map's count.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from geodp.domain.arrays import Floats, Ints, Rects
from geodp.domain.manifest import Manifest
from geodp.geometry.regions import folded
from geodp.release.intervals import quantile
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.shapes import as_polygons
from geodp.release.table_estimate import FEWEST_FOR_A_MEAN, Sums, ValueCells

# How far the mean of part of a cell may be from the cell's, and one row from its mean, as shares of
# m (1 - m), the largest variance that a mean at position m allows.
PART_VARIANCE, ROW_VARIANCE = 0.06, 0.6


class _Cells(NamedTuple):
    """The cells of all tables, each summed over its slices."""

    rects: Rects
    rows: Floats
    high: Floats
    noisy_low: Floats
    noisy_high: Floats
    variance: Floats

    @classmethod
    def of(cls, table: ValueCells) -> "_Cells":
        counts, positions, measured = (
            table.estimates.counts,
            table.estimates.positions,
            table.measured,
        )
        assert positions is not None
        variance = np.full(len(table.rects), len(counts) * measured.variance)
        noisy_low, noisy_high = measured.parts.sum(axis=1) * measured.step
        return cls(
            table.rects.astype(np.int32),
            counts.sum(0),
            (counts * positions).sum(0),
            noisy_low,
            noisy_high,
            variance,
        )


class ValueAnswerer:
    """Answers for the sum of the tables' slices, given the map's own ``count`` of regions."""

    def __init__(
        self, tables: Sequence[ValueCells], manifest: Manifest, count: Callable[[Any], Floats]
    ) -> None:
        self._manifest, self._count = manifest, count
        self._cells = _Cells(*map(np.concatenate, zip(*map(_Cells.of, tables), strict=True)))
        self._boxes = manifest.lattice.to_map(self._cells.rects)
        self._tree, self._counts = shapely.STRtree(shapely.box(*self._boxes.T)), count(self._boxes)

    def figures(self, regions: Any, counts: Sequence[Floats], level: float) -> dict[str, Floats]:
        """The sum and the mean with their intervals, given each region's count, low and high."""
        assert self._manifest.value_range is not None
        (count, low, high), (least, most) = counts, self._manifest.value_range
        mean, mean_low, mean_high = least + (most - least) * self._positions(regions, level)
        # More rows raise the sum of positive values, and lower that of negative ones.
        fewer, more = mean * (low - count), mean * (high - count)
        below = np.hypot(np.minimum(fewer, more), np.abs(high) * (mean - mean_low))
        above = np.hypot(np.maximum(fewer, more), np.abs(high) * (mean_high - mean))
        total = mean * count
        return {
            "sum": total,
            "sum_low": np.maximum(
                total - below, np.minimum(least * low, least * high).clip(max=total)
            ),
            "sum_high": np.minimum(total + above, np.maximum(most * low, most * high).clip(total)),
            "mean": np.where(count >= FEWEST_FOR_A_MEAN, mean, np.nan),
            "mean_low": np.where(np.isnan(count), np.nan, mean_low),
            "mean_high": np.where(np.isnan(count), np.nan, mean_high),
        }

    def _positions(self, regions: Any, level: float) -> Floats:
        """Where each region's mean and the ends of its interval lie in the range, from 0 to 1."""
        size, region, cell, part = self._parts(regions)
        cells = _Cells._make(values[cell] for values in self._cells)

        def added(values: Floats) -> Floats:
            return np.bincount(region, values, size).astype(float)

        rows = np.maximum(added(part * cells.rows), 1e-300)
        position = np.where(rows > 1e-300, added(part * cells.high) / rows, 0.5)
        parts = np.array([added(part * cells.noisy_low), added(part * cells.noisy_high)])
        noisy = Sums(parts, added(part**2 * cells.variance))
        low, high = noisy.position_range(level, self._manifest)
        own, mean = part * cells.rows, cells.high / np.maximum(cells.rows, 1e-300)
        cut = (1 - part) * mean * (1 - mean) * own * (PART_VARIANCE * own + ROW_VARIANCE)
        margin = quantile(level) * np.sqrt(added(cut.clip(0))) / rows
        below, above = (
            np.hypot(np.maximum(gap, 0), margin) for gap in (position - low, high - position)
        )
        return np.array([position, position - below, position + above]).clip(0, 1)

    def _parts(self, regions: Any) -> tuple[int, Ints, Ints, Floats]:
        """The number of regions, the pairs of a region and a cell, and that cell's part in it."""
        lattice = self._manifest.lattice
        polygons = as_polygons(regions, lattice)
        if lattice.geographic:
            polygons = folded(polygons, lattice.bounds.west + lattice.width / 2)
        region, cell = self._tree.query(polygons, "intersects")
        shapely.prepare(polygons)
        cut = np.flatnonzero(~shapely.covers(polygons[region], self._tree.geometries[cell]))
        pieces = shapely.intersection(polygons[region[cut]], self._tree.geometries[cell[cut]])
        real = shapely.area(pieces) > 0
        plain = not is_geometry(regions) and (shapely.get_type_id(pieces[real]) == 3).all()
        inside = np.zeros(len(cut))
        if real.any():
            inside[real] = self._count(shapely.bounds(pieces[real]) if plain else pieces[real])
        part, whole = np.ones(len(cell)), self._counts[cell[cut]]
        by_area = shapely.area(pieces) / shapely.area(self._tree.geometries[cell[cut]])
        part[cut] = np.where(whole > 0, inside / np.where(whole > 0, whole, 1), by_area).clip(0, 1)
        return len(polygons), region, cell, part
