"""Counts and variances of boxes and polygons, by the method that suits the size of the question.

Boxes are answered by walking the tree. A large batch first gets tables, which are kept:
summed-area tables for counts alone, and per-node profiles for counts with variances.
pipelines/benchmarks/queries.py times each method, and the thresholds here come from it.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from geodp.compiled import in_threads
from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.release.intervals import error_model
from geodp.release.queries.boxes import as_boxes, to_lattice
from geodp.release.queries.index import Index
from geodp.release.queries.indexing import build_index
from geodp.release.queries.traversal import NO_PROFILES, Profiles, box_sums
from geodp.release.rounding import Rounding
from geodp.release.tree import Tree

_INTERPRETED = 4
"""The first boxes are walked in plain Python, which is done before numba would have loaded."""
_LARGE_BATCH = 1000
_NODES_PER_BOX = 40
"""Profiles for this many nodes take as long to make as one medium box takes to walk."""
_CHUNK = 1 << 14
_ROUNDING = 1e-13
"""As a share of all the mass, what is left when running sums that should cancel do not."""


class Answerer:
    """Answers for the sum of some trees. Threads may share one.

    Trees that are a selection from a larger estimate give that as ``whole``.
    """

    _walked = 0  # The boxes of all answerers, since each selection of slices has its own.

    def __init__(
        self,
        lattice: Lattice,
        trees: Sequence[Tree],
        whole: Sequence[Tree] = (),
        rounding: Rounding | None = None,
    ) -> None:
        if rounding is not None:
            self.rounding = rounding
        self._lattice, self._trees, self._whole = lattice, trees, whole or trees
        self._nodes = sum(len(tree.rects) for tree in trees)
        self._lock = threading.Lock()

    def counts(self, regions: Any) -> Any:
        """A float for one region, else an array."""
        if not is_geometry(regions):
            regions = as_boxes(regions)
            if len(regions) >= _LARGE_BATCH:
                with self._lock:
                    index = self._index
                if index is not None:
                    return self._in_chunks(index.counts, regions, 1, _CHUNK)[0]
        counts = self.moments(regions)[0]
        return counts if counts.ndim else float(counts)

    def moments(self, regions: Any) -> Floats:
        """Counts, variances, reaches and spills: shape (4,) for one region, else (4, n)."""
        if is_geometry(regions):
            return self._polygon_moments(regions)
        given = as_boxes(regions)
        Answerer._walked += given.size // 4
        compiled, profiles = self._walked > _INTERPRETED, self._profiles_for(given)
        grid = self.rounding.cells

        def summed(boxes: Floats) -> Any:
            boxes = self.rounding.unsettled(boxes)
            pairs = zip(self._trees, profiles, strict=True)
            sums = sum(box_sums(tree, boxes, grid, compiled, tables) for tree, tables in pairs)
            return error_model(sums, self.rounding.of_boxes(boxes))

        moments = self._in_chunks(summed, given.reshape(-1, 4), 4, _CHUNK // 8)
        return moments.reshape(4, *given.shape[:-1])

    @cached_property
    def rounding(self) -> Rounding:
        """The grid of the points' coordinates, as the most detailed tree shows it."""
        return Rounding.of(self._lattice, max(self._whole, key=lambda tree: len(tree.rects)))

    def _profiles_for(self, boxes: Floats) -> list[Profiles]:
        if len(boxes) < max(_LARGE_BATCH, self._nodes // _NODES_PER_BOX):
            return [NO_PROFILES] * len(self._trees)
        with self._lock:
            return self._profiles

    def _in_chunks(
        self, answer: Callable[[Floats], Floats], boxes: Floats, rows: int, size: int
    ) -> Floats:
        answers = np.empty((rows, len(boxes)))

        def work(chunk: slice) -> None:
            answers[:, chunk] = answer(to_lattice(self._lattice, boxes[chunk]))
            counts = answers[0, chunk]
            counts[(counts < self._zero[1]) & (counts > self._zero[0])] = 0

        in_threads(work, len(boxes), size)
        return answers

    @cached_property
    def _zero(self) -> tuple[float, float]:
        """The range of answers that stand for nothing."""
        rounding = _ROUNDING * sum(np.abs(tree.counts).max() for tree in self._trees)
        signed = any(tree.counts.min() < 0 for tree in self._trees)
        return -rounding if signed else -np.inf, rounding

    @cached_property
    def _index(self) -> Index | None:
        return build_index(self._trees)

    @cached_property
    def _profiles(self) -> list[Profiles]:
        return [Profiles.of(tree, self.rounding.cells) for tree in self._trees]

    def _polygon_moments(self, regions: Any) -> Floats:
        from geodp.geometry.regions import polygons_in
        from geodp.release.queries.polygons import Outlines, polygon_sums

        polygons = polygons_in(self._lattice.crs, regions, self._lattice.bounds)
        points, starts = Outlines.of(self._lattice, polygons)
        outlines = Outlines(self.rounding.unsettled(points), starts)
        sums = sum(polygon_sums(tree, outlines, self.rounding.cells) for tree in self._trees)
        moments = error_model(sums, self.rounding.of_outlines(*outlines))
        return moments[:, 0] if isinstance(getattr(regions, "geom_type", None), str) else moments


def is_geometry(regions: Any) -> bool:
    """Whether regions are geometries, a layer or a file, and not boxes. shapely stays unloaded."""
    if isinstance(regions, str | os.PathLike | dict) or hasattr(regions, "geom_type"):
        return True
    if isinstance(regions, list | tuple) or getattr(regions, "dtype", None) == np.dtype(object):
        first = next((item for item in regions if item is not None), None)
        return hasattr(first, "geom_type")
    return False
