"""The quickest way to answer each kind and size of question."""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from geodp.compiled import in_threads
from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.release.queries.boxes import as_boxes, to_lattice
from geodp.release.queries.index import Index
from geodp.release.queries.indexing import build_index
from geodp.release.queries.traversal import NO_PROFILES, Profiles, box_moments, profile_gain
from geodp.release.tree import Tree

_INTERPRETED = 4
"""The boxes that plain Python answers before numba would have loaded."""
_WORTH_INDEX = 10_000
"""The boxes whose walks take about as long as making an index."""
_VISITS_PER_NODE = 150
"""What making profiles costs."""
_BATCH, _SAMPLE = 1000, 64
_CHUNK = 1 << 14
_ROUNDING = 1e-13
"""As a share of all the mass, what is left when running sums that should cancel do not."""


class Answerer:
    """Sums over trees, with tables made once enough has been asked. Threads may share one."""

    def __init__(self, lattice: Lattice, trees: Sequence[Tree]) -> None:
        self._lattice, self._trees = lattice, trees
        self._counted = self._walked = 0
        self._unrepaid = _VISITS_PER_NODE * float(sum(len(tree.rects) for tree in trees))
        self._lock = threading.Lock()

    def counts(self, regions: Any) -> Any:
        """A float for one region, else an array."""
        if not is_geometry(regions):
            regions = as_boxes(regions)
            self._counted += regions.size // 4
            if regions.ndim == 2 and self._counted >= _WORTH_INDEX:
                with self._lock:
                    index = self._index
                if index is not None:
                    return self._in_chunks(index.counts, regions, 1, _CHUNK)[0]
        counts = self.moments(regions)[0]
        return counts if counts.ndim else float(counts)

    def moments(self, regions: Any) -> Floats:
        """Counts and variances: shape (2,) for one region, else (2, n)."""
        if is_geometry(regions):
            return self._polygon_moments(regions)
        given = as_boxes(regions)
        self._walked += given.size // 4
        compiled, profiles = self._walked > _INTERPRETED, self._profiles_for(given)

        def summed(boxes: Floats) -> Any:
            pairs = zip(self._trees, profiles, strict=True)
            return sum(box_moments(tree, boxes, compiled, tables) for tree, tables in pairs)

        moments = self._in_chunks(summed, given.reshape(-1, 4), 2, _CHUNK // 8)
        return moments.reshape(2, *given.shape[:-1])

    def _profiles_for(self, boxes: Floats) -> list[Profiles]:
        """Make profiles once the batches so far would have repaid them, judging by a sample."""
        if self._unrepaid > 0 and len(boxes) >= _BATCH:
            sample = to_lattice(self._lattice, boxes[:: len(boxes) // _SAMPLE | 1])
            self._unrepaid -= len(boxes) * sum(profile_gain(tree, sample) for tree in self._trees)
        if self._unrepaid > 0:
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
        return [Profiles.of(tree) for tree in self._trees]

    def _polygon_moments(self, regions: Any) -> Floats:
        from geodp.geometry.regions import polygons_in
        from geodp.release.queries.polygons import Outlines, polygon_moments

        polygons = polygons_in(self._lattice.crs, regions, self._lattice.bounds)
        outlines = Outlines.of(self._lattice, polygons)
        moments = np.zeros((2, len(polygons)))
        for tree in self._trees:
            moments += polygon_moments(tree, outlines)
        return moments[:, 0] if isinstance(getattr(regions, "geom_type", None), str) else moments


def is_geometry(regions: Any) -> bool:
    """Whether regions are geometries, a layer or a file, and not boxes. shapely stays unloaded."""
    if isinstance(regions, str | os.PathLike | dict) or hasattr(regions, "geom_type"):
        return True
    if isinstance(regions, list | tuple) or getattr(regions, "dtype", None) == np.dtype(object):
        first = next((item for item in regions if item is not None), None)
        return hasattr(first, "geom_type")
    return False
