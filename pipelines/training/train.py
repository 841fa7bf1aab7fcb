"""Train the networks of the default mechanism on public data. Needs PyTorch.

    python pipelines/training/train.py [FOLDER ...]

A FOLDER is laid out as README.md, beside this script, says. Without one, all maps are synthetic.
Use public data only: the weights are published.

The estimate's networks learn to predict the true counts. The network that picks moves starts by
imitating a fixed rule, then improves by trying other moves on the same map and the same noise.
"""

import argparse
import gc
from pathlib import Path

import numpy as np
import torch
from moves import Noted, comparisons, imitations
from scenes import between, load, synthetic
from simulation import Case, Outcome
from students import STUDENTS, sampled
from threadpoolctl import threadpool_limits
from truth import random_truth

from geodp.inference.learned.network import WEIGHTS, trained

RULE_CASES = 400
CASES, RATE = 13_000, 3e-3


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
    if rng.random() < 0.25:
        return case._replace(query_level=truth.workloads[3].level), np.array([0.07] * 3 + [2.8])
    return case, np.array([1.0, 1, 1, 0])


def gather(rng, students, truth, by_rule):
    """Simulate a case, and hand each student its examples."""
    case, mix = random_case(rng, truth)
    networks = {name: student.network() for name, student in students.items()}
    smooth = rng.random() < 0.2 or case.max_cells < 100_000
    outcomes = [usual := Outcome(Noted(case, networks, by_rule), smooth)]
    usual.weigh(mix := mix / usual.errors)
    if by_rule:
        for examples in imitations(rng, usual.descent):
            students["move"].remember(examples)
    for attempt in range(0 if by_rule or smooth else 3):
        other, examples = comparisons(rng, usual, mix)
        if examples is not None:
            chosen, weights = sampled(rng, examples[-3], 1200)
            examples[-3, chosen] = np.minimum(weights * examples[-3, chosen], 100)
            students["move"].remember(examples[:, chosen])
        if not attempt and other.errors @ mix < 4.5:
            outcomes.append(other)
    for outcome in outcomes:
        for name in outcome.asked:
            students[name].observe(rng, outcome)


def train(sets, cases, output, seed=0, done=0):
    """Simulate cases and learn from them. If some are ``done``, go on from the weights saved."""
    rng = np.random.default_rng([seed, done] if done else seed)
    torch.manual_seed(seed)
    students = {name: kind() for name, kind in STUDENTS.items()}
    for name, layers in (trained(output) if done else {}).items():
        students[name].load([np.hstack(layer) for layer in layers])
    truths = [random_truth(rng, sets) for _ in range(16)]
    for case in range(done + 1, cases + 1):
        if case % 3 == 0:
            truths = [*truths[-60:], random_truth(rng, sets)]
            gc.collect()  # A descent refers to itself, and holds large arrays.
        gather(rng, students, truths[rng.integers(len(truths))], case <= RULE_CASES)
        if case == RULE_CASES:
            students["move"].graduate()
        for student in students.values():
            if student.remembered > (500 if case <= RULE_CASES else student.patience):
                student.study(rng, RATE * min(1, 1.5 * (1 - case / cases) + 0.02))
        if case % 200 == 0:
            save(students, output)
            print(f"{case:,} of {cases:,} cases", flush=True)
    save(students, output)


def save(students, output):
    layers = {
        f"{name}.{number}": np.hstack(layer).astype(np.float16)
        for name, student in students.items()
        for number, layer in enumerate(student.network())
    }
    np.savez(output, **layers)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--cases", type=int, default=CASES, help="how many builds to simulate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--done", type=int, default=0, help="cases done, to resume from --output")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    sets = [each for named in map(load, options.folders) for each in named.values()]
    sets = sets or [*synthetic().values()]
    gc.freeze()
    with threadpool_limits(1):
        train(sets, options.cases, options.output, options.seed, options.done)


if __name__ == "__main__":
    main()
