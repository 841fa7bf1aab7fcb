"""Checks on an opened release, without which compiled code could read out of bounds.

A checksum catches accidents; these checks catch a file that someone crafted. Each raises
ValueError.
"""

import math
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from geodp.domain.arrays import Ints, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT
from geodp.domain.limits import MAX_DEPTH, MAX_GENERATIONS, MAX_NODES, MAX_SLICES, MAX_ZONES
from geodp.domain.manifest import FATES, Manifest
from geodp.domain.measure import COUNTS
from geodp.domain.unit import KINDS, NEIGHBOURS, PERIODS
from geodp.geometry.partition import MAX_CHILDREN
from geodp.release.tree import Shape, Tree

_CHUNK = 1 << 13  # Keeps the working arrays in cache.


def check_sizes(nodes: Any, trees: int) -> None:
    _require(all(conforms(n, int) and n > 0 for n in nodes))
    _require(len(nodes) == trees and sum(nodes) <= MAX_NODES)


def check_manifest(manifest: Manifest) -> None:
    _require(conforms(manifest, Manifest) and len(manifest.slices) <= MAX_SLICES)
    _require(0 <= manifest.zones <= MAX_ZONES and manifest.count in COUNTS)
    _require(
        (limits := manifest.value_range) is None or (len(limits) == 2 and limits[0] < limits[1])
    )
    _require(max(map(abs, limits or (0,))) < 1e30 and (limits is None) == (manifest.value is None))
    _require(manifest.zones or (manifest.count == "rows" and not manifest.flows))
    _require(0 <= manifest.lattice.depth <= MAX_DEPTH and manifest.max_points >= 1)
    _require(max(manifest.lattice.scale) < 1e100)
    _require(manifest.lattice.geographic or manifest.lattice.crs != LONLAT)
    _require(len(set(manifest.slices)) == len(manifest.slices))
    _require(not manifest.slice_axis or {*manifest.slice_axis.labels} >= {*manifest.slices})
    _require(
        all(1 <= part.scale < 1e30 and 0 <= part.scale_error < 1e30 for part in manifest.parts)
    )
    _require(tuple(manifest.fates) in (FATES, FATES[:-1]))
    _require(manifest.kept_share is None or 1e-30 < manifest.kept_share <= 1)
    _require(manifest.counted_rows is None or manifest.counted_rows >= 1)
    errors = manifest.scale_error, manifest.clumping, manifest.drift, manifest.scaled_total
    _require(all(0 <= error < 1e30 for error in errors))
    unit = manifest.unit
    _require(unit.kind in KINDS and unit.per in (None, *PERIODS) and unit.neighbours in NEIGHBOURS)


def check_parents(parents: Ints, nodes: int) -> None:
    _require(len(parents) == nodes and parents[0] == -1)
    _require(np.all((parents[1:] >= 0) & (parents[1:] < np.arange(1, nodes, dtype=np.int32))))
    latest, start = np.maximum.accumulate(parents), 1
    for _ in range(MAX_GENERATIONS):
        start = int(np.searchsorted(latest, np.int32(start)))
    _require(start == nodes)


def check_tree(tree: Tree, lattice: Lattice) -> None:
    check_nodes(tree.rects, tree.shape, lattice.whole)
    _require(tree.counts.min() > -1e30 and tree.counts.max() < 1e30)
    _require(tree.variances.min() > 0 and tree.variances.max() < np.inf)
    _require(tree.within_cell_variances.min() >= 0 and tree.within_cell_variances.max() < np.inf)


def check_nodes(rects: Rects, shape: Shape, root: Rects) -> None:
    _require(shape.child_count.sum() == len(rects) - 1 and shape.child_count.max() <= MAX_CHILDREN)
    _require(np.array_equal(rects[:1], root) and 0 <= rects.min() <= rects.max() <= root.max())
    _check_tiling(rects, shape)


def _check_tiling(rects: Rects, shape: Shape) -> None:
    """Children must tile their parent.

    If every child is inside its parent and no siblings overlap, then the leaves are disjoint.
    Their areas then add up to the root's only if no family leaves a gap.
    """
    for start in range(1, len(rects), _CHUNK):
        span = slice(start, start + _CHUNK + MAX_CHILDREN)  # Takes in the last node's siblings.
        parents = shape.parents[span]
        x0, y0, x1, y1 = np.ascontiguousarray(rects[span].T)
        west, south, east, north = np.ascontiguousarray(rects.take(parents, axis=0).T)
        _require(np.all((west <= x0) & (x0 < x1) & (x1 <= east)))
        _require(np.all((south <= y0) & (y0 < y1) & (y1 <= north)))
        for apart in range(1, MAX_CHILDREN):
            a, b = slice(-apart), slice(apart, None)
            if not (siblings := parents[a] == parents[b]).any():
                break
            overlap = (x0[a] < x1[b]) & (x0[b] < x1[a]) & (y0[a] < y1[b]) & (y0[b] < y1[a])
            _require(not np.any(siblings & overlap))
    areas = (rects[:, 2] - rects[:, 0]).astype(np.int64) * (rects[:, 3] - rects[:, 1])
    _require(areas @ shape.is_leaf == areas[0])


def conforms(value: Any, annotation: Any) -> bool:
    """Whether a value from JSON has the annotated type, with finite numbers and plain text."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is UnionType:
        return any(conforms(value, option) for option in arguments)
    if origin is dict:
        return isinstance(value, dict) and all(
            conforms(key, str) and conforms(item, arguments[1]) for key, item in value.items()
        )
    if origin is tuple or annotation is Bounds:
        kind = arguments[0] if arguments else float
        return isinstance(value, tuple | list) and all(conforms(item, kind) for item in value)
    if is_dataclass(annotation):
        if not is_dataclass(value):
            return False
        hints = get_type_hints(annotation)
        return all(conforms(getattr(value, f.name), hints[f.name]) for f in fields(annotation))
    if annotation in (int, float):
        return type(value) in (int, annotation) and math.isfinite(value)
    return type(value) is annotation and (annotation is not str or _is_plain_text(value))


def _is_plain_text(text: str) -> bool:
    """Whether text is free of control characters, which a terminal would act on."""
    return not any(c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" for c in text)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("unsound release")
