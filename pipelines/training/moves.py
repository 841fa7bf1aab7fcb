"""Examples for the network that picks moves: pairs of moves, and which of them did better."""

import numpy as np
from scenes import between
from simulation import Outcome, Simulated

from geodp.inference.learned.network import apply
from geodp.inference.learned.quadtree_index import OUTSIDE, QUARTERS, ROOT
from geodp.inference.learned.setting import STEPS
from geodp.mechanisms.auto.descent import FINISH, FRACTIONS, JUMP, ROUNDS


class Noted(Simulated):
    """Follows the network, or a fixed rule to get it started, and notes every move.

    Some descents stray from the network's moves in their fullest cells. It then learns to go on
    well from moves that it does not yet favour, and so to judge them fairly.
    """

    def __init__(self, case, networks, by_rule, rng):
        super().__init__(case, networks)
        self.by_rule, self.rng, self.notes = by_rule, rng, {}
        most = max(self.setting.total, 200)
        self.strays_above = between(rng, 100, most) if rng.random() < 0.25 else np.inf
        self.moves = np.full((ROUNDS, self.tree.capacity), -1, np.int8)

    def choose(self, nodes, level, round_, allowed):
        features = self.features(nodes, level, round_)
        scores = apply(self.networks["move"], features)
        scores[~allowed] = -np.inf
        moves = self._rule(nodes, level, allowed) if self.by_rule else scores.argmax(axis=0)
        strays = np.flatnonzero(self.shrunk[nodes] > self.strays_above)
        if len(strays) and not self.by_rule:
            scores = _shaken(self.rng, scores[:, strays], self.shrunk[nodes[strays]], 0.3)
            moves[strays] = scores.argmax(axis=0)
        self.notes[level, round_], self.moves[round_, nodes] = (nodes, features, allowed), moves
        return moves

    def _rule(self, nodes, level, allowed):
        """An adaptive grid applied again and again, with a second count of uncertain cells."""
        left, count = self.remaining[nodes] / STEPS, self.shrunk[nodes] / self.coarsening
        size, rise = np.log2(count * left) / 2, np.clip(self._rise[nodes] / 1.39, 0, 1)
        last = size + 1.12 * rise + 0.2 * (1 - left) < 2.65
        needed = size - 1.4 + 1.8 * rise  # About the levels down to the leaves.
        jump = np.where(last, needed, np.clip(0.6 * needed + 0.9 - rise, 1, 3))
        jump = np.clip(np.round(jump), 0, JUMP[allowed].max()).astype(int)
        ahead = np.minimum(needed, self.setting.depth - level) - jump
        wanted = np.where(level > 0, 0.6 * 0.75**ahead, 0.1)
        fraction = abs(FRACTIONS[:FINISH, None] - wanted).argmin(axis=0)
        fraction[last | (jump == self.setting.depth - level)] = FINISH
        uncertain = (self.steps[nodes] < 0.15 * STEPS) & (count > 8) & (count < 50)
        return np.where(uncertain & allowed[3], 3, len(FRACTIONS) * jump + fraction)


class Forked(Simulated):
    """Repeats a noted descent, but tries another move at most once on each path."""

    def __init__(self, first, rng):
        super().__init__(first.case, first.networks)
        self.first, self.rng, self.forks = first, rng, []
        most = max(3 * first.setting.total, 600)
        self._below = between(rng, 25, 500) if rng.random() < 0.55 else between(rng, 500, most)
        self._below = min(self._below, first.strays_above)
        self._twins = np.full(self.tree.capacity, OUTSIDE)
        self._twins[ROOT] = ROOT

    def split(self, nodes):
        children = super().split(nodes)
        first = self.first.tree.first[self._twins[nodes]]
        self._twins[children] = np.where(first > 0, first + QUARTERS, OUTSIDE).T.ravel()
        return children

    def choose(self, nodes, level, round_, allowed):
        twins = self._twins[nodes]
        moves = self.first.moves[round_, twins].astype(int)
        twins[moves < 0] = OUTSIDE
        if len(new := np.flatnonzero(moves < 0)):
            moves[new] = self.best_moves(nodes[new], level, round_, allowed)
        counts = self.first.shrunk[twins]
        chance = (
            (twins >= 0) * (counts < self._below) * np.where(counts < self._below / 12, 0.8, 0.5)
        )
        forks = np.flatnonzero(self.rng.random(len(nodes)) < chance)
        if len(forks):
            noted, features, _ = self.first.notes[level, round_]
            features = features[:, np.searchsorted(noted, twins[forks])]
            scores = apply(self.networks["move"], features)
            scores = _shaken(self.rng, scores, counts[forks], 1.2)
            scores[~allowed] = -np.inf
            scores[self.setting.depth - level == JUMP] += 2
            scores[moves[forks], np.arange(len(forks))] = -np.inf
            usual, other = moves[forks], scores.argmax(axis=0)
            self.forks.append((features, twins[forks], nodes[forks], usual, other))
            moves[forks], self._twins[nodes[forks]] = other, OUTSIDE
        return moves


def _shaken(rng, scores, counts, hottest):
    """Scores whose highest is a draw at a random temperature, and no jump to needless cells."""
    scores = scores / between(rng, 0.08, hottest, len(counts)) + rng.gumbel(size=scores.shape)
    return scores - 1e5 * (4 ** JUMP[:, None] > 2 * counts + 4)


def imitations(rng, descent):
    """Examples in which the move that was made beats one picked at random."""
    for (_, round_), (nodes, features, allowed) in descent.notes.items():
        some = rng.integers(len(nodes), size=min(4 * len(nodes), 60))
        others = rng.choice(np.flatnonzero(allowed), len(some))
        yield np.vstack(
            [features[:, some], np.ones(len(some)), descent.moves[round_, nodes[some]], others]
        )


def comparisons(rng, usual, mix):
    """Run a case again with other moves; returns that outcome, and an example per fork.

    An example is its features, the error at stake, the better move and the worse one.
    """
    other = Outcome(Forked(usual.descent, rng))
    other.weigh(mix)
    if not other.descent.forks:
        return other, None
    features, was, now, old, new = (np.hstack(p) for p in zip(*other.descent.forks, strict=True))
    blurrier = other.variances[now] - usual.variances[was]
    worse = (
        other.cost[now] - usual.cost[was] + np.sqrt(usual.price[was] * other.price[now]) * blurrier
    )
    # Without this factor the few moves near the root would drown out the many below.
    stake = (
        100
        * abs(worse)
        * (max(usual.setting.total, 0) / (usual.descent.shrunk[was] + 30) + 1) ** 0.4
    )
    ranked = np.where(worse > 0, [old, new], [new, old])
    return other, np.vstack([features, stake, ranked])
