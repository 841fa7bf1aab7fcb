"""Runs of the real descent and estimate on a known map, with repeatable noise. Not private."""

import math
from collections import defaultdict
from typing import NamedTuple

import numba
import numpy as np
from truth import HAAR, Truth

from geodp.geometry.partition import Partition
from geodp.inference.learned.estimate import LearnedEstimate
from geodp.inference.learned.quadtree_index import QUARTERS, ROOT, QuadtreeIndex
from geodp.inference.learned.setting import STEPS, Setting
from geodp.mechanisms.auto.descent import Descent

# Moves are compared without smoothing, which is slow, and mostly by expected errors, which vary
# far less than those of one draw of noise.
_EXPECTED = 0.7
# Cells cost time and memory. A tree of the usual size is charged this much, beside an error of 3.
_USUAL_TREE = 0.03


class Case(NamedTuple):
    truth: Truth
    epsilon: float
    seed: int
    gaussian: bool = False
    query_level: float | None = None
    max_cells: int = 400_000

    def setting(self):
        deviation = 14 if self.gaussian else 141  # Of a first stage with 1% of the budget.
        noise = np.random.default_rng(self.seed).laplace() * deviation / math.sqrt(2)
        total = self.truth.total * self.epsilon + noise
        return Setting(
            self.truth.depth, total, deviation**2, self.epsilon, self.gaussian, self.query_level
        )


@numba.njit
def _hashed(value):
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)


@numba.njit
def _noise(state, nodes, keys, steps, epsilon, seed, gaussian):
    """Noise that depends on the place alone, so that two runs differ only by their moves."""
    noise = np.empty(len(nodes))
    for i, node in enumerate(nodes):
        had, a, b = state[node]
        bits = _hashed(_hashed(np.uint64(keys[node])) + np.uint64(seed * 512 + int(had)))
        u = (float(bits >> np.uint64(32)) + 0.5) / 2**32
        v = (float(bits & np.uint64(2**32 - 1)) + 0.5) / 2**32
        if gaussian:
            normal = math.sqrt(-2 * math.log(u)) * math.cos(2 * math.pi * v)
            fresh = np.rint(normal * math.sqrt(2 * STEPS / steps[i]) / epsilon)
            a += (fresh - a) * steps[i] / (had + steps[i])
        else:
            scale = STEPS / steps[i] / epsilon
            a = min(a if had else np.inf, math.floor(-math.log(u) * scale))
            b = min(b if had else np.inf, math.floor(-math.log(v) * scale))
        state[node, 0], state[node, 1], state[node, 2], noise[i] = had + steps[i], a, b, a - b
    return noise


class Simulated(Descent):
    """A descent on simulated counts. ``place`` holds each node's node in the truth."""

    def __init__(self, case, networks):
        side = 1 << case.truth.depth
        tree = QuadtreeIndex(
            Partition(np.array([[0, 0, side, side]])), min(case.max_cells, side**2)
        )
        super().__init__(tree, self._simulated_counts, case.setting(), networks)
        self.case, size = case, self.tree.capacity
        self.place, self._keys = np.zeros((2, size), np.int64)
        self.place[ROOT] = self._keys[ROOT] = 1
        self._state = np.zeros((size, 3))

    def split(self, nodes):
        children = super().split(nodes)
        self.place[children] = self.case.truth.children[self.place[nodes]].ravel()
        self._keys[children] = (4 * self._keys[nodes] + QUARTERS).T.ravel()
        return children

    def _simulated_counts(self, nodes, steps):
        truth, epsilon, seed, gaussian, *_ = self.case
        noise = _noise(self._state, nodes, self._keys, steps.astype(int), epsilon, seed, gaussian)
        return truth.counts[self.place[nodes]] + noise


class Outcome(LearnedEstimate):
    """A finished run, with the questions that its networks were asked, and its error.

    Attributes
    ----------
    errors
        The mean squared error on each workload.
    """

    def __init__(self, descent, smooth=False):
        descent.run()
        super().__init__(
            descent.tree, descent.counts, descent.steps, descent.setting, descent.networks
        )
        self.descent, self.asked = descent, defaultdict(list)
        self.run()
        if smooth:
            self.smooth()
        tree, truth, epsilon = self.tree, descent.case.truth, descent.case.epsilon
        self.place, self._levels = descent.place[: tree.size], tree.inner()
        attention = np.ones((len(truth.workloads), tree.size), "f4")
        for level, nodes in enumerate(self._levels, 1):
            children, places = tree.children(nodes).T, truth.children[self.place[nodes]]
            self.place[children] = places
            inherited = attention.take(nodes, axis=1)[:, :, None].repeat(4, axis=2)
            attention[:, children] = truth.attention(inherited, truth.counts[places], level)
        self.true = truth.counts[self.place] * epsilon
        weights = truth.weights.astype("f4").take(tree.level[: tree.size], axis=2)
        self._weights = weights * attention[:, None]
        parents = tree.parents(np.arange(1, tree.size, 4))
        squares = (HAAR @ (self.counts[1 : tree.size] - self.true[1:]).reshape(-1, 4).T) ** 2
        self._costs = np.array([detail.take(self.place) for detail in truth.detail]) * epsilon**2
        if not smooth:
            squares += _EXPECTED * (self._expected_squares() - squares)
        x, y, diagonal = squares
        weights = self._weights.take(parents, axis=2)
        self._costs[:, parents] = weights[:, 0] * (x + y) + weights[:, 1] * diagonal
        self._whole = np.array([(1.3 * b.shortest * b.longest) ** 2 for b in truth.workloads])
        missed = (self.counts[ROOT] - self.true[ROOT]) ** 2
        self.errors = self._costs.sum(axis=1, dtype=float) + self._whole * missed + 1e-30

    def ask(self, name, features, *about):
        self.asked[name].append((features, *about))
        return super().ask(name, features)

    def _expected_squares(self):
        """The families' squared Haar errors, as the estimate's own variances predict them."""
        variances = self.variances[1 : self.tree.size].reshape(-1, 4).T + 1e-12
        sums, whole = variances.sum(axis=0), self.variances[: self.tree.size].copy()
        for nodes in self.inner:
            children, family = self.tree.children(nodes), sums[self.tree.first[nodes] >> 2]
            whole[children] += (self.variances[children] / family) ** 2 * (whole[nodes] - family)
        above = whole[self.tree.parents(np.arange(1, self.tree.size, 4))]
        return sums / 4 + (HAAR @ variances / sums) ** 2 * (above - sums)

    def weigh(self, mix):
        """For a mix of the workloads, set each node's ``cost`` and ``price``.

        The cost is the error within the node, and a little for each of its descendants. The price
        is what a unit of variance in its own estimate adds to the error of the families above it.
        """
        self.straight, self.diagonal = np.tensordot(mix, self._weights, 1)
        self.cost, self.price = mix @ self._costs, np.zeros(self.tree.size)
        self.cost += _USUAL_TREE / (max(self.setting.total, 0) / 4 + 3000)
        for nodes in reversed(self._levels):
            self.cost[nodes] += self.cost[self.tree.children(nodes)].sum(axis=0)
        self.price[ROOT] = mix @ self._whole
        for nodes in self.inner:
            children = self.tree.children(nodes)
            variances = self.variances[children]
            passed = 1 / (1 + variances.sum(axis=0) * self.precision[nodes])
            undone = (1 - passed) * (HAAR @ (variances / variances.sum(axis=0)))
            x, y, diagonal = (HAAR[:, :, None] - undone[:, None]) ** 2
            here = self.straight[nodes] * (x + y) + self.diagonal[nodes] * diagonal
            self.price[children] = here + passed**2 * self.price[nodes]
