"""From noisy counts to a map: least squares on the tree, corrected by what maps look like.

Each network outputs a correction in standard deviations of the noise, so the corrections vanish
as the budget grows. Only noisy counts are read.
"""

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.limits import MAX_CELLS
from geodp.domain.measurements import QuadtreeCounts
from geodp.geometry.partition import Partition
from geodp.inference.learned.network import Networks, apply, logged, squash, stack, trained
from geodp.inference.learned.quadtree_index import ROOT, QuadtreeIndex, batches, canonical_symmetry
from geodp.inference.learned.setting import Setting
from geodp.inference.within_cell_variance import within_cell_variance
from geodp.release.tree import Shape, Tree

# The networks' variances are right on average over maps. Intervals must also hold on the odd map,
# and for the rare box that holds a few points where the noise hid them.
_VARIANCE_MARGIN, _WITHIN_CELL_MARGIN, _HIDDEN_CLUMP = 2.3, 4.0, 3.0

_BANDS = (0, 1.5, 4)
"""Counts over their deviations. The share of a level's cells in each band describes its texture."""

_LEAST_TO_SMOOTH = (1.0, 2.0)
"""The count from which a leaf is quartered, and from which those quarters are."""


def learned_tree(lattice: Lattice, measured: QuadtreeCounts, max_cells: int) -> Tree:
    """The estimate in points, on the measured cells and finer ones, up to ``max_cells``."""
    point, partition = measured.epsilon, Partition(*measured.nodes)
    facts = measured.total, measured.total_variance, point, measured.gaussian
    tree, setting = (
        QuadtreeIndex(partition, min(max_cells, MAX_CELLS)),
        Setting.of(lattice.depth, *facts),
    )
    estimate = LearnedEstimate(tree, measured.counts, measured.steps, setting, trained())
    estimate.run()
    estimate.smooth()
    rects, nodes = partition.rects, slice(tree.size)
    counts = estimate.counts[nodes] / point
    variances = estimate.variances[nodes] * (_VARIANCE_MARGIN / point**2)
    within = estimate.within_cell_variances[nodes] * _WITHIN_CELL_MARGIN + _HIDDEN_CLUMP
    within, finest = within / point**2, tree.level[nodes] == lattice.depth
    within[finest] = within_cell_variance(rects[finest], counts[finest], variances[finest])
    return Tree.of(rects, Shape(partition.parents), counts, variances, within)


class LearnedEstimate:
    """Counts for every node, in noise units: non-negative, and adding up.

    Attributes
    ----------
    counts, variances, within_cell_variances
        As in :class:`~geodp.release.tree.Tree`. The last are not set at the lattice's own cells.
    plain, plain_variances
        Least squares from the noisy counts within each node.
    local, local_variances
        The same, with the upward network's corrections.
    """

    def __init__(
        self, tree: QuadtreeIndex, counts: Floats, steps: Ints, setting: Setting, networks: Networks
    ) -> None:
        """Take each node's noisy count in points, and the steps of budget that it cost."""
        self.tree, self.setting, self.networks = tree, setting, networks
        self._measured_nodes = tree.size
        counts, steps = np.pad(counts[: tree.size], (0, 1)), np.pad(steps[: tree.size], (0, 1))
        self.precision = 1 / setting.variance(steps)
        self._weighted = self.precision * (counts * setting.point)
        self.precision[ROOT] += 1 / self.setting.total_variance
        self._weighted[ROOT] += self.setting.total / self.setting.total_variance
        self.inner = self.tree.inner()
        self.plain_variances = 1 / np.maximum(self.precision, 1e-12)
        self.plain = self._weighted * self.plain_variances
        self._context = self._describe(self._least_squares())
        self.local, self.local_variances = self.plain.copy(), self.plain_variances.copy()
        self._peaks = np.zeros(len(self.local), np.float32)  # Each node's fullest quarter.
        self.counts, self.variances, self.within_cell_variances = np.zeros((3, self.tree.capacity))

    def run(self) -> None:
        for level, nodes in reversed(list(enumerate(self.inner))):
            for part in batches(len(nodes)):
                self._estimate_upward(nodes[part], level)
        self.counts[ROOT] = max(self.local[ROOT], 0)
        self.variances[ROOT] = self.local_variances[ROOT]
        for level, nodes in enumerate(self.inner):
            self._share_out(nodes, level)

    def ask(self, name: str, features: Floats, *about: np.ndarray) -> Floats:
        """A network's outputs. Training overrides this, to record ``about`` with the features."""
        return apply(self.networks[name], features)

    def _merged(self, nodes: Ints, below: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The weighted mean of the nodes' own counts and their children's sum, and its variance."""
        merged = 1 / (self.precision[nodes] + 1 / variance)
        return merged * (self._weighted[nodes] + below / variance), merged

    def _least_squares(self) -> Floats:
        """Returns sums per level that tell how clumped and how empty its families are."""
        sums = np.zeros((self.setting.depth + 3, 5 + len(_BANDS)))
        for level, inner in reversed(list(enumerate(self.inner))):
            for part in batches(len(inner), 8192):
                children = self.tree.children(nodes := inner[part])
                quarters, noise = self.plain[children], self.plain_variances[children].sum(axis=0)
                whole, variance = self._merged(nodes, quarters.sum(axis=0), noise)
                self.plain[nodes], self.plain_variances[nodes] = whole, variance
                square = np.maximum(whole, 0) ** 2
                reliability = (square / (square + 6 * noise)) ** 2
                clumping = ((quarters**2).sum(axis=0) - noise) / (square + 1e-9) - 0.25
                clumped = reliability @ np.clip(clumping, -0.5, 1)
                empty = reliability @ (quarters < 0.02 * whole).mean(axis=0)
                single = reliability @ (quarters.max(axis=0) > 0.9 * whole)
                scores = quarters / np.sqrt(self.plain_variances[children])
                below = [np.count_nonzero(scores < band) / 4 for band in _BANDS]
                sums[level] += (reliability.sum(), clumped, empty, single, len(nodes), *below)
        return sums

    def _describe(self, sums: Floats) -> Floats:
        """A column of features per level: its texture, the next one's, and that of all below."""

        def texture(sums: Floats) -> Floats:
            shares = (sums.T[1:4] + 0.4) / (sums.T[0] + 2)
            bands = (np.diff(sums.T[5:], axis=0, prepend=0) + 1) / (sums.T[4] + 4)
            return np.vstack([shares * 5 - 1, bands * 8 - 2])

        levels = np.arange(len(sums) - 1)
        floor = self.setting.depth - levels
        return stack(
            len(levels),
            texture(sums[:-1]),
            texture(sums[1:])[:4],
            texture(np.cumsum(sums[::-1], axis=0)[-2::-1])[:4],
            [np.log1p(sums[:-1, 0]) / 4, np.log1p(sums[:-1, 4]) / 4 - 1],
            [np.minimum(levels, 16) / 4 - 2, floor == 1, floor == 2, np.minimum(floor, 8) / 4 - 1],
            self.setting.features(),
        )

    def _corrections(self, nodes: Ints) -> Floats:
        return (self.plain[nodes] - self.local[nodes]) / np.sqrt(self.plain_variances[nodes])

    def _sources(self, nodes: Ints) -> tuple[Floats, Floats, Floats]:
        """Where local estimates come from: the own count's weight and pull, and a peak within."""
        variances, precision, local = (
            self.plain_variances[nodes],
            self.precision[nodes],
            self.local[nodes],
        )
        deviations = np.sqrt(variances)
        pull = (self._weighted[nodes] - precision * local) * deviations
        return (
            precision * variances * 2,
            squash(pull * 2) * 2,
            self._peaks[nodes] / (abs(local) + deviations) * 2,
        )

    def _estimate_upward(self, nodes: Ints, level: int) -> None:
        """Upward: estimate nodes from within. This removes most noise from empty areas."""
        tree = self.tree
        symmetry = canonical_symmetry(self.local[tree.children(nodes)])
        children = tree.children(nodes, symmetry)
        quarters, variances = self.local[children], self.local_variances[children]
        below, noise = quarters.sum(axis=0), variances.sum(axis=0)
        mean, variance = self._merged(nodes, below, noise)
        deviation, per_noise = np.sqrt(variance), (noise**-0.5).astype(np.float32)
        gaps = np.array([mean, (mean - below) * 2, (self.plain[nodes] - mean) * 2]) / deviation
        features = stack(
            len(nodes),
            squash(quarters * (3 * per_noise)),
            logged(variances * (4 / noise)) * 2,
            squash(self._corrections(children)) * 3,
            logged(variances / self.plain_variances[children]) * 2,
            self.precision[children] * self.plain_variances[children] * 2,
            squash(tree.per_cell(self.plain, tree.around(nodes, symmetry), level) * per_noise),
            squash([*gaps, mean]),
            self.precision[nodes] * variance * 2,
            logged([variance / 10, self.plain_variances[nodes] / variance]),
            self._context[:, level, None],
            *self._ancestor_features(parents := tree.parents(nodes), level, per_noise),
            *self._ancestor_features(tree.parents(parents), level, per_noise),
        )
        shift, shrink = self.ask("up", features, nodes, mean, deviation)
        self.local[nodes], self._peaks[nodes] = mean + deviation * shift, quarters[0]
        self.local_variances[nodes] = variance * np.exp(np.clip(shrink, -4, 2))

    def _ancestor_features(
        self, ancestors: Ints, level: int, per_noise: Floats
    ) -> tuple[Floats, Floats]:
        """The density in ancestors and around them, and how well the first is known."""
        own = self.tree.per_cell(self.plain, ancestors, level)
        around = self.tree.per_cell(self.plain, self.tree.around(ancestors), level)
        densities = np.array([own, around.mean(axis=0), around.max(axis=0)]) * (4 * per_noise)
        return squash(densities), logged(self.plain_variances[ancestors] * per_noise**2)

    def _share_out(self, nodes: Ints, level: int) -> None:
        """Downward: divide final counts among children, first by least squares, then by shape."""
        parts = [nodes[part] for part in batches(len(nodes))]
        for some in parts:
            children = self.tree.children(some)
            quarters, variances = self.local[children], self.local_variances[children]
            gap = (self.counts[some] - quarters.sum(axis=0)) / variances.sum(axis=0)
            self.counts[children] = quarters + variances * gap
        # Every family must see its neighbours as they were before any was corrected.
        for children, counts in [self._divide(some, level) for some in parts]:
            self.counts[children] = counts

    def _divide(self, nodes: Ints, level: int) -> tuple[Ints, Floats]:
        tree, whole = self.tree, self.counts[nodes]
        symmetry = canonical_symmetry(self.counts[tree.children(nodes)])
        children, ring = tree.children(nodes, symmetry), tree.ring(nodes, symmetry)
        quarters, variances = self.counts[children], self.local_variances[children]
        noise, gap = variances.sum(axis=0), whole - self.local[children].sum(axis=0)
        deviation = np.sqrt(noise) / 2
        per_quarter = (1 / (whole / 4 + deviation)).astype(np.float32)
        around = tree.per_cell(self.counts, tree.around(nodes, symmetry), level + 1)
        features = stack(
            len(nodes),
            squash(quarters / deviation),
            squash(quarters * per_quarter) * 2,
            logged(variances * (4 / noise)) * 2,
            squash(self._corrections(children)) * 3,
            *self._sources(children),
            squash(tree.per_cell(self.counts, ring, level + 1) * per_quarter) * 2,
            squash(around * per_quarter) * 2,
            squash([whole / deviation, gap / deviation, whole]),
            logged([noise / 10, self.local_variances[nodes] / noise]),
            (tree.level.take(ring) > level).mean(axis=0, dtype=np.float32),
            self._context[:, level, None],
        )
        outputs = self.ask("down", features, nodes, children, quarters, variances)
        self.variances[children] = variances * np.exp(np.clip(outputs[4:], -6, 3))
        shifts = np.sqrt(variances) * outputs[:4]
        shifts -= variances * (shifts.sum(axis=0) / noise)
        quarters = np.maximum(quarters + shifts, 0) + 1e-9
        return children, quarters * (whole / quarters.sum(axis=0))

    def smooth(self) -> None:
        """Quarter full leaves by the slope of their surroundings, as far as there is room."""
        tree, leaves = self.tree, self.tree.leaves()
        for number, least in enumerate(_LEAST_TO_SMOOTH):
            leaves = leaves[tree.level[leaves] < self.setting.depth]
            counts, most = self.counts[leaves], tree.room // 3
            if most < len(leaves):
                least = max(least, np.partition(counts, -most - 1)[-most - 1])
            full = counts > least
            if number:
                leaves, full = leaves[full], full[full]
            if not len(leaves):
                return
            parts = [self._predict_inside(leaves[part]) for part in batches(len(leaves))]
            symmetry, shares, within = (
                np.concatenate(p, axis=-1) for p in zip(*parts, strict=True)
            )
            if not number:
                self.within_cell_variances[leaves] = within
            parents, shares = leaves[full], shares[:, full].astype(float)
            shares /= shares.sum(axis=0)
            new = tree.split(parents)
            children = tree.children(parents, symmetry[full])
            self.counts[children] = shares * self.counts[parents]
            self.variances[children] = self.within_cell_variances[children] = (
                shares * self.within_cell_variances[parents]
            )
            leaves = np.arange(new.start, new.stop)

    def _predict_inside(self, leaves: Ints) -> tuple[Ints, Floats, Floats]:
        """Per leaf: a symmetry, its quarters' weights under that, its within-cell variance."""
        tree, level = self.tree, self.tree.level[leaves]
        sw, s, se, w, e, nw, n, ne = tree.per_cell(self.counts, tree.around(leaves), level)
        symmetry = canonical_symmetry(np.array([sw + s + w, s + se + e, w + nw + n, e + n + ne]))
        around, scale = tree.around(leaves, symmetry), self.counts[leaves] + 0.5
        ring = tree.ring_around(leaves, around, symmetry)
        features = stack(
            len(leaves),
            squash(tree.per_cell(self.counts, ring, level) * (2 / scale).astype("f4")) * 2 - 1,
            squash(tree.per_cell(self.counts, around, level) * (2 / scale).astype("f4")) * 2 - 1,
            (tree.level.take(around) < level).mean(axis=0, dtype=np.float32),
            (tree.first.take(around) > 0).mean(axis=0, dtype=np.float32),
            squash(self.counts[leaves]) * 2 - 1,
            squash(self.counts[tree.parents(leaves)] / scale),
            logged(self.variances[leaves] / scale**2),
            leaves >= self._measured_nodes,
            self._context.take(level, axis=1),
        )
        outputs = self.ask("inside", features, leaves, symmetry)
        weights = np.exp(outputs[:4] - outputs[:4].max(axis=0))
        # The network gives the variance of a cut at random, and f (1 - f) averages 1/6.
        return symmetry, weights, 6 * scale**2 * np.exp(np.clip(outputs[4], -14, 6))
