"""Each slice's share of the upper nodes of a pooled map, from noisy counts by slice."""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.release.profiles import Profiles
from geodp.release.tree import Shape, Tree

_CLUMPING, _MARGIN, _DRIFT = 0.1, 1.5, 0.1


class SliceTable(NamedTuple):
    """Independent noisy counts of some of a tree's nodes, with a column for each slice.

    An entry that was not measured has the precision 0.
    """

    nodes: Ints
    counts: Floats
    precisions: Floats


def profiles_of(pooled: Tree, table: SliceTable, scale: float = 1) -> Profiles:
    nodes, shape = upper_part(pooled.shape, table.nodes)
    slices = table.counts.shape[1]
    n = np.maximum(pooled.counts[nodes], 1e-3)[:, None]
    y, precision = np.zeros((2, len(nodes), slices))
    at = nodes.searchsorted(table.nodes)
    y[at], precision[at] = table.counts, table.precisions
    fraction = n / n[np.maximum(shape.parents, 0)]
    x = n * np.full(slices, 1 / slices)
    for _ in range(2):
        mean = fraction * x[np.maximum(shape.parents, 0)] + 0.02 * n / slices
        v = mean * (1 + _CLUMPING * np.sqrt(n))
        known, h = precision.copy(), precision * y
        for c, o, heads in reversed(shape.generations):
            t = 1 + v[c] * known[c]
            rest = np.add.reduceat(v[c] / t, o)
            known[heads] += (
                np.add.reduceat(v[c] * v[c] * known[c] / t, o) / np.add.reduceat(v[c], o) / rest
            )
            h[heads] += np.add.reduceat(v[c] * h[c] / t, o) / rest
        root = np.maximum((h[0] + 1e-9 / slices / n[0]) / (known[0] + 1e-9 / n[0] ** 2), 1e-3)
        x[0] = root * n[0] / root.sum()
        for c, o, heads in shape.generations:
            mu = fraction[c] * x[shape.parents[c]]
            u = v[c] / (1 + v[c] * known[c])
            m = mu + u * (h[c] - known[c] * mu)
            for _ in range(2):
                m += u * ((x[heads] - np.add.reduceat(m, o)) / np.add.reduceat(u, o)).repeat(4, 0)
                m += u * (n[c] - m.sum(1, keepdims=True)) / u.sum(1, keepdims=True)
                m = np.maximum(m, 0.02 * mu)
            x[c] = m * n[c] / m.sum(1, keepdims=True)
    return Profiles(
        nodes,
        (x / n).astype(np.float32),
        known.mean(axis=1) / _MARGIN,
        np.full(len(nodes), _CLUMPING * _MARGIN),
        _MARGIN,
        _DRIFT,
        slices,
    )


def upper_part(shape: Shape, nodes: Ints) -> tuple[Ints, Shape]:
    """The smallest tree of whole families that holds some nodes: its nodes, and its shape."""
    inner: Bools = np.zeros(len(shape.parents), bool)
    while len(nodes := np.unique(shape.parents[nodes[nodes > 0]])):
        inner[nodes] = True
    kept = np.r_[True, inner[shape.parents[1:]]]
    numbers = np.r_[np.cumsum(kept) - 1, -1].astype(np.int32)
    return np.flatnonzero(kept), Shape(numbers[shape.parents[kept]])
