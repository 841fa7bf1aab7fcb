"""The share of a region's area that a release covers: inside its bounds, and not masked out."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.crs import crs_name
from geodp.domain.manifest import Manifest
from geodp.release.overlay import areas_of
from geodp.release.queries.answering import Answerer, is_geometry
from geodp.release.queries.boxes import as_boxes, to_lattice, unwrapped
from geodp.release.tree import Tree

if TYPE_CHECKING:
    from geodp.geometry.mask import Mask
    from geodp.geometry.overlap import Overlap

_SLIVER = 1e-4
"""A smaller share comes of outlines that were rounded or reprojected, and is ignored."""
_CLOSED_VARIANCE = 1e-15
"""Masking leaves a closed cell with no error at all."""


class Coverage:
    """Shares from 0 (not covered) to 1. A region with no area has nothing to miss, and gets 1.

    A file of format 1 does not hold its mask. Its closed cells stand in for it, and these take
    in a thin strip beside each outline.
    """

    def __init__(self, manifest: Manifest, trees: Sequence[Tree], mask: "Mask | None") -> None:
        self._lattice, self._trees, self._mask = manifest.lattice, trees, mask
        self._lost_mask = mask is None and bool({"region", "exclude"} & {*manifest.public_inputs})
        self._extent = self._lattice.to_map(self._lattice.whole)
        self._lock = threading.Lock()

    def shares(self, regions: Any) -> Floats:
        """One share for each region, in a flat array."""
        if is_geometry(regions):
            inside, whole = self._polygon_areas(regions)
        else:
            regions = as_boxes(regions).reshape(-1, 4)
            inside, whole = self._box_areas(regions)
        if self._lost_mask:
            open_, all_ = (np.ravel(cells.counts(regions)) for cells in self._cell_areas)
            inside = inside * open_ / np.maximum(all_, 1e-300)
        shares = np.where(inside >= (1 - _SLIVER) * whole, 1, inside / np.maximum(whole, 1e-300))
        covered = self._overlap.area if self._mask else self._rectangles(self._extent)[0]
        return np.where(inside < _SLIVER * np.minimum(whole, covered), 0, shares)

    def _box_areas(self, boxes: Floats) -> tuple[Floats, Floats]:
        lattice = self._lattice
        clipped = to_lattice(lattice, boxes)
        parts, wraps = unwrapped(lattice, clipped)
        parts = lattice.to_map(parts)
        areas = self._overlap.of_boxes(parts) if self._mask else self._rectangles(parts)
        inside = areas[: len(boxes)]
        inside[wraps] += areas[len(boxes) :]
        asked = np.where(np.isinf(boxes), self._extent, boxes)
        if lattice.geographic:
            width = np.where(np.isinf(boxes[:, ::2]).any(axis=1), np.nan, asked[:, 2] - asked[:, 0])
            width = np.where(width < 0, width % 360, np.minimum(width, 360))
            own = (clipped[:, 2] - clipped[:, 0]) / lattice.scale[0]
            asked[:, 2] = asked[:, 0] + np.where(np.isnan(width), own, width)
        whole = self._rectangles(asked)
        # An infinite edge can leave a box that starts beyond the bounds with no area.
        return inside, np.where(np.isinf(boxes).any(axis=1) & (whole <= 0), 1, whole)

    def _rectangles(self, boxes: Floats) -> Floats:
        west, south, east, north = boxes.T
        return np.maximum(east - west, 0) * (self._level(north) - self._level(south))

    def _level(self, y: Floats) -> Floats:
        """The y of a plane in which areas are true."""
        return np.sin(np.radians(y.clip(-90, 90))) if self._lattice.geographic else y

    def _polygon_areas(self, regions: Any) -> tuple[Floats, Floats]:
        import shapely

        from geodp.geometry.regions import polygons_in

        lattice, overlap = self._lattice, self._overlap
        polygons = self._folded(polygons_in(lattice.crs, regions, lattice.bounds))
        inside, whole = overlap.of(polygons), overlap.areas(polygons)
        if not lattice.geographic and getattr(regions, "crs", None):
            # Far parts are cut off on the way to a projected CRS, so they are added back.
            import geopandas

            own, odd = crs_name(regions.crs), np.flatnonzero((inside < whole) | (whole == 0))
            given = shapely.area(polygons_in(own, regions.geometry.iloc[odd]))
            kept = shapely.area(
                polygons_in(own, geopandas.GeoSeries(polygons[odd], crs=lattice.crs))
            )
            whole[odd] = np.where(kept > 0, whole[odd] * given / np.maximum(kept, 1e-300), given)
        return inside, whole

    def _folded(self, polygons: Any) -> Any:
        from geodp.geometry.regions import folded

        middle = self._extent[0, ::2].mean()
        return folded(polygons, middle) if self._lattice.geographic else polygons

    @property
    def _overlap(self) -> "Overlap":
        with self._lock:
            return self._made_overlap

    @cached_property
    def _made_overlap(self) -> "Overlap":
        from geodp.geometry.overlap import Overlap

        return Overlap(self._unmasked(), self._level)

    @property
    def area(self) -> Any:
        """What is covered, as a shapely geometry in the release's CRS."""
        import shapely

        if not self._lost_mask:
            return self._unmasked()
        tree = max(self._trees, key=lambda each: len(each.rects))
        closed = tree.shape.summed(tree.variances[tree.leaves] > _CLOSED_VARIANCE) == 0
        largest = tree.rects[closed & ~closed[np.maximum(tree.shape.parents, 0)]]
        return self._unmasked() - shapely.union_all(shapely.box(*self._lattice.to_map(largest).T))

    def _unmasked(self) -> Any:
        import shapely

        area = shapely.box(*self._extent[0])
        if self._mask and self._mask.region is not None:
            area &= self._folded(np.array([self._mask.region]))[0]
        if self._mask and self._mask.excluded is not None:
            area -= self._folded(np.array([self._mask.excluded]))[0]
        return area

    @cached_property
    def _cell_areas(self) -> tuple[Answerer, Answerer]:
        """Integrals of the open cells' area, and of all cells' area."""
        tree = max(self._trees, key=lambda each: len(each.rects))
        areas, unused = areas_of(tree.rects), np.ones(len(tree.rects))
        open_, all_ = (
            Answerer(self._lattice, [Tree.of(tree.rects, tree.shape, counts, unused, unused)])
            for counts in (areas * (tree.variances > _CLOSED_VARIANCE), areas)
        )
        return open_, all_
