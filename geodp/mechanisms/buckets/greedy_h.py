"""GreedyH: how much of the budget each node of a binary tree should get, for a workload."""

from typing import NamedTuple

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints

_FRACTIONS = np.linspace(0, 0.9, 19)[:, None]


class Level(NamedTuple):
    """A tree's nodes at one depth. The next level holds two children for each that is split."""

    rects: Ints
    is_split: Bools


class _Crossings(NamedTuple):
    """A level's pairs of a node and a box whose edge crosses the node's parent.

    ``parts`` is the fraction of the node in the box, and ``covers`` counts, per node, the boxes
    that hold all of its parent.
    """

    nodes: Ints
    parts: Floats
    onward: Bools
    covers: Floats


def greedy_fractions(levels: list[Level], boxes: Ints, gaussian: bool) -> list[Floats]:
    """For each node, the fraction to spend on it of the budget that reaches it (Li et al. 2014).

    From the leaves up, a node takes the fraction that gives the boxes the least error within it,
    with the shares below scaled down to match. Three numbers describe a subtree under a budget of
    1: the boxes' total squared error, the variance of its count, and the sum over the boxes of
    the squared fraction of that count's error which falls in each (its exposure).
    """
    power = 1 if gaussian else 2
    own, rest = _FRACTIONS**power, (1 - _FRACTIONS) ** power
    fractions: list[Floats] = []
    nothing: Floats = np.zeros(0)
    error = variance = exposure = parts = nothing
    for depth, crossings in reversed(list(enumerate(_crossings(levels, boxes)))):
        split, onward = levels[depth].is_split, crossings.onward
        summed, weights = variance[0::2] + variance[1::2], variance**2 * exposure
        first = np.zeros(len(split))
        first[split] = variance[0::2] / summed
        left, right = np.split(parts, 2)
        parts, mix = crossings.parts.copy(), first[crossings.nodes[onward]]
        parts[onward] = mix * left + (1 - mix) * right
        exposure = crossings.covers + np.bincount(crossings.nodes, parts**2, len(split))

        # The paper discounts what the children share at depth, as ancestors will serve for it too.
        joint, discount = summed**2 * exposure[split], 2 ** (-depth / 2)
        discounted = discount * joint + (1 - discount) * (weights[0::2] + weights[1::2])
        apart, gain = error[0::2] + error[1::2], own / (rest + own * summed)
        best = np.argmin((apart - gain * discounted) / rest, axis=0), np.arange(len(summed))
        error, variance, chosen = exposure.copy(), np.ones(len(split)), np.ones(len(split))
        error[split] = ((apart - gain * joint) / rest)[best]
        variance[split] = (summed / (rest + own * summed))[best]
        chosen[split] = _FRACTIONS[best[0], 0]
        fractions.append(chosen)
    return fractions[::-1]


def _crossings(levels: list[Level], boxes: Ints) -> list[_Crossings]:
    found, edges = [], boxes.T.astype(np.int32)
    nodes, covers = np.zeros(len(boxes), np.intp), np.zeros(1)
    for rects, split in levels:
        x0, y0, x1, y1 = rects.T.astype(np.int32).take(nodes, axis=1)
        width = np.maximum(np.minimum(x1, edges[2]) - np.maximum(x0, edges[0]), 0)
        height = np.maximum(np.minimum(y1, edges[3]) - np.maximum(y0, edges[1]), 0)
        parts = width * height / ((x1 - x0) * (y1 - y0))
        onward = (parts > 0) & (parts < 1) & split[nodes]
        found.append(_Crossings(nodes, parts, onward, covers))
        covers = (covers + np.bincount(nodes[parts == 1], minlength=len(split)))[split].repeat(2)
        first = 2 * (np.cumsum(split) - 1)[nodes[onward]]
        nodes, edges = np.r_[first, first + 1], np.tile(edges.compress(onward, axis=1), 2)
    return found
