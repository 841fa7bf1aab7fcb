"""Simulated builds, and what each network can learn from them.

An example is a column: the features, a weight, and then whatever the network's loss needs.
"""

import gc
from collections import defaultdict

import numpy as np
from moves import Noted, comparisons, imitations
from scenes import between
from simulation import Case, Outcome
from truth import random_truth

from geodp.inference.learned.quadtree_index import quarters_under

CASES_PER_MAP, FORKS_PER_CASE = 2, 3


def lesson(rng, sets, networks, by_rule):
    """Each network's examples, from a few builds of one random map."""
    truth, gathered = random_truth(rng, sets), defaultdict(list)
    for _ in range(CASES_PER_MAP):
        for name, examples in _examples(rng, truth, networks, by_rule):
            gathered[name].append(examples.astype(np.float32))
        gc.collect()  # A descent refers to itself, and holds large arrays.
    return {name: np.hstack(parts) for name, parts in gathered.items()}


def random_case(rng, truth):
    """A budget and settings for a map, and how much each of its workloads counts."""
    if truth.workloads[0].focus:
        epsilon = min(between(rng, 0.06, 1.2), between(rng, 2e4, 2e5) / truth.total)
    else:
        epsilon = between(rng, 0.05, 0.2)
    if rng.random() < 0.08:
        epsilon = min(epsilon * between(rng, 0.03, 10), 3e5 / truth.total)
    elif rng.random() < 0.12:  # As when each person has many rows.
        epsilon *= between(rng, 0.03, 0.4)
    case = Case(truth, epsilon, int(rng.integers(1 << 50)), gaussian=rng.random() < 0.15)
    if rng.random() < 0.04:
        case = case._replace(max_cells=int(between(rng, 2000, 30_000)))
    if rng.random() < 0.2:
        return case._replace(query_level=truth.workloads[3].level), np.array([0.07] * 3 + [2.8])
    return case, np.array([1.0, 1, 1, 0])


def _examples(rng, truth, networks, by_rule):
    case, mix = random_case(rng, truth)
    smooth = rng.random() < 0.2 or case.max_cells < 100_000
    outcomes = [usual := Outcome(Noted(case, networks, by_rule, rng), smooth)]
    usual.weigh(mix := mix / usual.errors)
    if by_rule:
        yield from (("move", examples) for examples in imitations(rng, usual.descent))
    for attempt in range(0 if by_rule or smooth else FORKS_PER_CASE):
        other, examples = comparisons(rng, usual, mix)
        if examples is not None:
            chosen, weights = _sampled(rng, examples[-3], 1200)
            examples[-3, chosen] = np.minimum(weights * examples[-3, chosen], 100)
            yield "move", examples[:, chosen]
        if not attempt and other.errors @ mix < 4.5:
            outcomes.append(other)
    for outcome in outcomes:
        for name, questions in outcome.asked.items():
            asked = [np.hstack(parts) for parts in zip(*questions, strict=True)]
            yield name, _OBSERVERS[name](rng, outcome, *asked)


def _sampled(rng, importance, size):
    """About ``size`` positions, drawn by importance, and the inverse of their chances."""
    chances = np.minimum(importance * size / (importance.sum() + 1e-300), 1)
    chosen = np.flatnonzero(rng.random(len(chances)) < chances)
    return chosen, 1 / chances[chosen]


def _drawn(rng, importance, size):
    """Positions and weights that give each run the same say, unless it is tiny."""
    chosen, weights = _sampled(rng, importance**0.75, size)
    weights *= importance[chosen]
    return chosen, weights / (weights.sum() + 1e-300) * size * min(1, len(importance) / 300)


def _up(rng, outcome, features, nodes, mean, deviation):
    some, weights = _drawn(rng, outcome.price[nodes] * deviation**2, 1200)
    shift = (outcome.true[nodes] - mean) / deviation
    return np.vstack([features[:, some], weights, shift[some]])


def _down(rng, outcome, features, nodes, children, quarters, variances):
    whole, noise = outcome.counts[nodes], variances.sum(axis=0)
    fullness = (whole + 0.1 * noise**0.5) / (whole + noise**0.5)
    some, weights = _drawn(rng, outcome.straight[nodes] * noise * fullness, 2000)
    nodes, quarters, deviation = nodes[some], quarters[:, some], np.sqrt(noise[some])
    # Counts far from zero are brought nearer, so that float32 keeps their differences.
    excess = np.maximum(quarters - 50 * deviation, 0)
    counts = [quarters - excess, outcome.true[children[:, some]] - excess]
    counts = np.vstack([*counts, whole[some] - excess.sum(axis=0)]) / deviation
    diagonal = outcome.diagonal[nodes] / outcome.straight[nodes]
    facts = [variances[:, some] / noise[some], counts, diagonal]
    return np.vstack([features[:, some], weights / fullness[some], *facts])


def _inside(rng, outcome, features, leaves, symmetry):
    truth, epsilon = outcome.descent.case[:2]
    scale = outcome.counts[leaves] + 0.5
    some, weights = _drawn(rng, outcome.straight[leaves] * scale**2, 4000)
    places, scale = outcome.place[leaves[some]], scale[some]
    quarters = truth.counts[truth.children[places, quarters_under(symmetry[some])]] * epsilon
    facts = [quarters / scale, 1 - 0.5 / scale, truth.cut[places] * (epsilon / scale) ** 2]
    return np.vstack([features[:, some], weights, *facts])


_OBSERVERS = {"up": _up, "down": _down, "inside": _inside}
