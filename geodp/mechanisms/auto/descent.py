"""Spending the budget: which cells to count, how accurately, and when to stop."""

from collections.abc import Callable

import numpy as np

from geodp.domain.arrays import Bools, Floats, Ints
from geodp.inference.learned.network import Networks, apply, logged, squash, stack
from geodp.inference.learned.quadtree_index import ROOT, QuadtreeIndex, batches
from geodp.inference.learned.setting import STEPS, Setting

FRACTIONS = np.array([0.01, 0.025, 0.055, 0.1, 0.17, 0.26, 0.4, 1])
JUMP, FRACTION = np.repeat(np.arange(5), len(FRACTIONS)), np.tile(FRACTIONS, 5)
"""A move goes down some levels, or none, and counts there with a fraction of what remains."""

FINISH = len(FRACTIONS) - 1
ROUNDS = 2
"""The moves that one cell may make."""

_DENSE_COUNT = 4000  # From this count, a cell keeps enough budget to reach the finest level.
_LEAST_STEPS = 4  # A smaller remainder is not worth keeping.
_UNITS_PER_LEAF = 7  # About the count that a leaf ends up with.
_QUERY_LEVELS = (2, 4, 7)  # Those of large, medium and small boxes.
_LEAST_SIGNAL = 3  # Below this count, what remains of the budget cannot tell quarters apart.


class Descent:
    """A descent, level by level, in which a network picks each cell's next move.

    Parameters
    ----------
    measure
        Spends more steps on leaves, and returns each one's best noisy count so far, in points.

    Attributes
    ----------
    counts, steps
        Each node's noisy count in points and the steps spent on it; zero if it was jumped over.
    noisy
        That count in noise units.
    shrunk
        The same, shrunk toward an even share of the parent's. Moves are chosen by it.
    remaining
        The steps that remain at the node's location.
    coarsening
        The factor by which counts are understated to the network, to stay within the cell limit.
    """

    outline_steps = 40
    """What is first spent on each cell of an outline."""

    def __init__(
        self,
        tree: QuadtreeIndex,
        measure: Callable[[Ints, Ints], Floats],
        setting: Setting,
        networks: Networks,
    ) -> None:
        self.tree, self._noisy_counts, self.setting, self.networks = (
            tree,
            measure,
            setting,
            networks,
        )
        size = self.tree.capacity
        self.counts, self.noisy, self.shrunk = np.zeros((3, size))
        self.remaining, self.steps = np.zeros((2, size), np.int16)
        # The jump that a node is part of: its cost in steps, and the levels still ahead and behind.
        self._jump_steps = np.zeros(size, np.int16)
        self._ahead, self._behind = np.zeros((2, size), np.int8)
        self._steps_above = np.zeros(size, np.int16)  # Those of the last ancestor counted.
        # How fast density has been rising on the way down, and how high it is at query sizes.
        self._rise = np.zeros(size, np.float32)
        self._crowding = np.zeros((size, len(_QUERY_LEVELS)), np.float32)
        self._mean_crowding = np.ones(len(_QUERY_LEVELS))  # Over the map's points.
        self._texture = np.array([0.3, 0.2, 0.1])
        self._room, self.coarsening = self.tree.room, 1.0
        self._wide: Ints = np.zeros(0, np.intp)

    def stay_within(self, shares: Callable[[Ints], Floats], cells: int) -> None:
        """Begin with a jump to the ``cells`` of an outline.

        ``shares`` gives the expected share of all points for nodes above them, and 0 for others.
        """
        self._wide_shares, self._room = shares, self._room - (cells - 1)
        self._wide = np.array([ROOT] * (cells > 1), np.intp)

    def run(self) -> None:
        self.noisy[ROOT], self.shrunk[ROOT] = self.setting.total, max(self.setting.total, 1)
        self.remaining[ROOT], self._crowding[ROOT], self._behind[ROOT] = STEPS, 1, 1
        ready: Ints = np.array([ROOT])
        passing: Ints = np.zeros(0, np.intp)
        if len(self._wide):
            ready, passing, self._ahead[ROOT] = passing, ready, 1
            self._jump_steps[ROOT] = self.outline_steps
            self.remaining[ROOT] -= self.outline_steps
        for level in range(self.setting.depth + 1):
            self._set_coarsening(ready, passing)
            for round_ in range(ROUNDS):
                if len(ready):
                    ready, leaving = self._move(ready, level, round_)
                    passing = np.r_[passing, leaving]
            if not len(passing):
                return
            ready, passing = self._descend(np.sort(passing), level + 1)

    def measured(self) -> tuple[Floats, Ints]:
        """The ``counts`` and ``steps`` of the nodes, to keep."""
        return self.counts[: self.tree.size].copy(), self.steps[: self.tree.size].copy()

    def split(self, parents: Ints) -> slice:
        """Quarter leaves. Training overrides this, to follow the new nodes in the true map."""
        return self.tree.split(parents)

    def choose(self, nodes: Ints, level: int, round_: int, allowed: Bools) -> Ints:
        """The network's moves, except that a dense cell always goes down.

        Training covers only so many levels and points, and past those the network may stop short.
        """
        moves = self.best_moves(nodes, level, round_, allowed)
        return moves + len(FRACTIONS) * ((JUMP[moves] == 0) & self._is_dense(nodes))

    def best_moves(self, nodes: Ints, level: int, round_: int, allowed: Bools) -> Ints:
        """Of the allowed moves, the one that the network scores highest for each node."""
        moves, network = np.flatnonzero(allowed), self.networks["move"]
        best = [
            apply(network, self.features(nodes[part], level, round_))[moves].argmax(axis=0)
            for part in batches(len(nodes))
        ]
        return moves[np.concatenate(best)]

    def features(self, nodes: Ints, level: int, round_: int) -> Floats:
        tree, setting, floor = self.tree, self.setting, self.setting.depth - level
        noisy, shrunk = self.noisy[nodes], self.shrunk[nodes]
        variance = setting.variance(np.maximum(self.steps[nodes], 1))
        remaining, spent = self.remaining[nodes] / STEPS, self.steps[nodes] / STEPS
        around = tree.per_cell(self.shrunk, tree.around(nodes), level)
        family, nearby = self.shrunk[tree.siblings(nodes)], around.mean(axis=0)
        own = [noisy, shrunk, shrunk * remaining, self._even_share(nodes), family.max(axis=0)]
        others = [family.min(axis=0), nearby, around.max(axis=0), around.min(axis=0)]
        counts = np.array([*own, *others]) / self.coarsening
        budgets = [
            variance / 50,
            remaining + 0.01,
            spent * 5 + 0.02,
            self._jump_steps[nodes] / 40 + 0.02,
            self._steps_above[nodes] / 40 + 0.02,
        ]
        contrasts = [(shrunk + 1) / (nearby + 1), (shrunk + 1) / (family.mean(axis=0) + 1)]
        query = setting.query_level
        hint = [0, 0, 0] if query is None else [2, np.clip(level - query, -6, 8), query - 4.5]
        return stack(
            len(nodes),
            squash(counts / 4) * 2 - 2,
            np.log(np.clip(counts[1] / 300, 1, 3333)) / 2,
            squash(counts[0] / np.sqrt(variance)) * 2 - 1,
            np.clip(counts[2] / 15, 0, 4) - 1,
            logged(np.array([*budgets, *self._crowding[nodes].T, *contrasts])) * 2,
            (around < 0.1 * shrunk).mean(axis=0) * 3 - 1,
            np.array(
                [remaining * 4 - 2, spent * 4 - 1, self._rise[nodes], self._behind[nodes] - 2]
            ),
            np.c_[[round_, min(level, 16) / 3 - 2, *(floor == n for n in range(1, 6))]],
            np.c_[[min(floor, 10) / 5 - 1, *(self._texture * 4 - 1.5)]],
            np.c_[logged(self._mean_crowding) * 2 - 1],
            setting.features(self.coarsening),
            np.c_[hint] / 2,
        )

    def _set_coarsening(self, ready: Ints, passing: Ints) -> None:
        """Set ``coarsening``, if the budget would buy more cells than may be kept."""
        if self.tree.max_leaves < 4**self.setting.depth:
            mass = self.shrunk[ready].sum() + self.shrunk[passing].sum()
            room = self._room + (4.0 ** self._ahead[passing]).sum() + len(ready)
            self.coarsening = max(mass / (_UNITS_PER_LEAF * room + 1), 1)

    def _move(self, nodes: Ints, level: int, round_: int) -> tuple[Ints, Ints]:
        """Returns the nodes that will move again on this level, and those that go down."""
        floor = self.setting.depth - level
        may_wait = level > 0 and round_ < ROUNDS - 1
        partial = (floor > JUMP) & ((JUMP > 0) | may_wait & (FRACTION > 0.05))
        allowed = (floor >= JUMP) & (partial | (FRACTION == 1))
        variance = self.setting.variance(np.maximum(self.steps[nodes], 1))
        signal = (
            (self.shrunk[nodes] / self.coarsening + np.sqrt(variance) / 4)
            * self.remaining[nodes]
            / STEPS
        )
        moves = np.full(len(nodes), FINISH)
        if floor and len(open_ := np.flatnonzero(signal > _LEAST_SIGNAL)):
            moves[open_] = self.choose(nodes[open_], level, round_, allowed)
        moves = self._within_room(nodes, moves)
        steps, down = self._steps_for(nodes, moves, floor), JUMP[moves] > 0
        self.remaining[nodes] -= steps
        staying, leaving = nodes[~down], nodes[down]
        self._jump_steps[leaving], self._ahead[leaving] = steps[down], JUMP[moves[down]]
        self._measure(staying, steps[~down])
        return staying[self.remaining[staying] > 0], leaving

    def _steps_for(self, nodes: Ints, moves: Ints, floor: int) -> Ints:
        # Gaussian noise falls with the root of a share, so small shares go further.
        fractions = FRACTION[moves] ** (1.5 if self.setting.gaussian else 1)
        remaining, jump = self.remaining[nodes], JUMP[moves]
        steps = np.ceil(remaining * fractions).astype(np.int64)
        steps = np.where(remaining - steps < _LEAST_STEPS, remaining, steps)
        # In a dense cell one step finds the dense child, so keep one for each level to come.
        dense = (jump > 0) & self._is_dense(nodes)
        return np.clip(remaining - dense * (floor - jump), 1, steps)

    def _is_dense(self, nodes: Ints) -> Bools:
        return self.shrunk[nodes] > _DENSE_COUNT * self.coarsening

    def _within_room(self, nodes: Ints, moves: Ints) -> Ints:
        """Shorten jumps to more cells than are useful or fit. Then stop the emptiest cells."""
        longest = np.log2(2 * self.shrunk[nodes] / self.coarsening + 4).astype(int) // 2
        moves = moves - len(FRACTIONS) * np.maximum(JUMP[moves] - longest, 0)
        for jump in range(JUMP.max(), 1, -1):
            if (4 ** JUMP[moves] - 1).sum() > self._room:
                moves = np.where(JUMP[moves] == jump, moves - len(FRACTIONS), moves)
        if 3 * len(down := np.flatnonzero(JUMP[moves])) > self._room:
            moves[down[np.argsort(-self.shrunk[nodes[down]])[self._room // 3 :]]] = FINISH
        self._room -= int((4 ** JUMP[moves] - 1).sum())
        return moves

    def _descend(self, parents: Ints, level: int) -> tuple[Ints, Ints]:
        """Split, and count where jumps end. Returns the nodes to move and those passing through."""
        new = self.split(parents)
        for values in (self.remaining, self._jump_steps, self._rise, self._crowding):
            values[new] = np.repeat(values[parents], 4, axis=0)
        midway = (self.steps[parents] == 0) & (parents != ROOT)
        above = np.where(midway, self._steps_above[parents], self.steps[parents])
        self._steps_above[new] = np.repeat(above, 4)
        self._behind[new] = np.repeat(self._behind[parents] * midway + 1, 4)
        self._ahead[new] = np.repeat(self._ahead[parents] - 1, 4)
        self.shrunk[new] = np.repeat(self.shrunk[parents] / 4, 4)
        nodes = np.arange(new.start, new.stop)
        if len(self._wide):
            self._pass_wide(nodes[np.repeat(np.isin(parents, self._wide), 4)])
        landed = self._ahead[new] == 0
        ready = nodes[landed]
        self._measure(ready, self._jump_steps[ready])
        self._update_texture(ready)
        if (finer := np.array(_QUERY_LEVELS) >= level).any():
            shares = self.shrunk[new] / max(self.setting.total, 1)
            gain = shares @ (shares * 4.0**level - self._crowding[new, -1])
            self._mean_crowding[finer] += gain
            self._crowding[new, finer] = np.c_[shares * 4.0**level]
        return ready[self.remaining[ready] > 0], nodes[~landed]

    def _pass_wide(self, nodes: Ints) -> None:
        """Carry the first jump on through those of the nodes that are above the outline's cells."""
        shares = self._wide_shares(nodes)
        self._wide = wide = nodes[shares > 0]
        self._ahead[wide], self._behind[wide] = 1, 0
        self.shrunk[wide] = shares[shares > 0] * self.shrunk[ROOT]

    def _even_share(self, nodes: Ints) -> Floats:
        return self.shrunk[self.tree.parents(nodes)] / 4

    def _measure(self, nodes: Ints, steps: Ints) -> None:
        if not len(nodes):
            return
        self.counts[nodes] = counts = self._noisy_counts(nodes, steps)
        self.noisy[nodes] = counts * self.setting.point
        self.steps[nodes] += steps
        for part in batches(len(nodes), 16384):
            some = nodes[part]
            noisy, even = self.noisy[some], self._even_share(some)
            variance = self.setting.variance(self.steps[some])
            spread = (
                2 * self._behind[some] * even**2 + 0.1 * variance + np.maximum(noisy, 0) ** 2 / 4
            )
            least = 0.1 * np.minimum(even, np.sqrt(variance)) + 1e-3
            self.shrunk[some] = np.maximum(
                even + spread / (spread + variance) * (noisy - even), least
            )

    def _update_texture(self, nodes: Ints) -> None:
        """Update the features for how clumped, empty and point-like the level is, by accuracy."""
        sums = 12 * np.array([self._texture, [1, 1, 1]])
        for part in batches(len(nodes), 16384):
            some = nodes[part]
            even, behind = self._even_share(some), self._behind[some]
            ratio = self.shrunk[some] / even
            rise = np.clip(np.log(ratio) / behind, -2, 1.4)
            self._rise[some] = (self._rise[some] + rise) / 2
            reliability = (even**2 / (even**2 + 4 * self.setting.variance(self.steps[some]))) ** 2
            mass = reliability * np.minimum(ratio, np.ldexp(1.0, 2 * behind))
            single = ratio > np.ldexp(0.85, 2 * behind)
            sums[0] += mass @ rise, reliability @ (ratio < 0.12), mass @ single
            sums[1] += mass.sum(), reliability.sum(), mass.sum()
        self._texture = sums[0] / sums[1]
