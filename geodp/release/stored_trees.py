"""Trees as the arrays of a release file."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from geodp.domain.measurements import Nodes
from geodp.release.container import Arrays, Container, unpacked
from geodp.release.soundness import check_parents
from geodp.release.tree import Shape, Tree

Reader = Callable[[str, str, int], NDArray[Any]]
"""Gives a tree's next array, from its name, its type and the length that it must have."""


def node_arrays(nodes: Nodes) -> Arrays:
    parents, (x0, y0, x1, y1) = nodes.parents, nodes.rects.T
    starts_family = np.r_[True, parents[1:] != parents[:-1]]
    return {
        "families": np.packbits(starts_family),
        "parents": np.diff(parents[starts_family], prepend=np.int32(0)),
        "west": np.diff(x0, prepend=np.int32(0)),
        "south": np.diff(y0, prepend=np.int32(0)),
        "width": x1 - x0,
        "height": y1 - y0,
    }


def tree_arrays(tree: Tree) -> Arrays:
    return node_arrays(Nodes(tree.rects, tree.shape.parents)) | {
        "counts": tree.counts[tree.shape.is_leaf],
        "variances": tree.variances,
        "within_cell_variances": tree.within_cell_variances[tree.shape.is_leaf],
    }


def read_nodes(read: Reader, size: int) -> Nodes:
    flags = read("families", "u1", -(-size // 8))
    starts = np.flatnonzero(np.unpackbits(flags, count=size).view(bool))
    heads = np.cumsum(read("parents", "<i4", len(starts)), dtype=np.int32)
    corners = [np.cumsum(read(name, "<i4", size), dtype=np.int32) for name in ("west", "south")]
    parents = np.repeat(heads, np.diff(starts, append=size))
    check_parents(parents, size)
    rects = np.empty((size, 4), np.int32)
    for axis, (corner, name) in enumerate(zip(corners, ("width", "height"), strict=True)):
        rects[:, axis], rects[:, axis + 2] = corner, corner + read(name, "<i4", size)
    return Nodes(rects, parents)


def read_tree(read: Reader, size: int) -> Tree:
    rects, parents = read_nodes(read, size)
    shape, within = Shape(parents), np.zeros(size, np.float32)
    leaves = int(np.count_nonzero(shape.is_leaf))
    with np.errstate(all="ignore"):
        counts = shape.summed(read("counts", "<f8", leaves))
        variances = read("variances", "<f4", size).copy()
        within[shape.is_leaf] = read("within_cell_variances", "<f4", leaves)
    return Tree(rects, shape, counts, variances, within)


def named_reader(container: Container, prefix: str) -> Reader:
    return lambda name, dtype, length: container.array(f"{prefix}/{name}", dtype, [length])


def read_version_1(container: Container) -> list[Tree]:
    """Version 1 has the same arrays in a fixed order and type, the first of them uncompressed."""
    sections = container.unnamed_sections()

    def read(name: str, dtype: str, length: int) -> NDArray[Any]:
        if name == "families":
            return np.frombuffer(next(sections), dtype).reshape(length)
        return unpacked(next(sections), dtype, length)

    trees = [read_tree(read, size) for size in container.header["nodes"]]
    if next(sections, None) is not None:
        raise ValueError("sections left over")
    return trees
