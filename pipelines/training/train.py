"""Train the networks of the default mechanism on public data. Needs PyTorch.

    python pipelines/training/train.py FOLDER --minutes 45

FOLDER holds catalog.json, a list of {"name": ..., "bbox": [west, south, east, north]}, and a file
NAME.parquet with lon and lat for each. Use public data only: the weights are published.

The estimate's networks learn to predict the true counts. The network that picks moves starts by
imitating a fixed rule, then improves by trying other moves on the same map and the same noise.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from moves import Noted, comparisons, imitations
from scenes import between, load
from simulation import Case, Outcome
from students import STUDENTS, sampled
from truth import random_truth

from geodp.inference.learned.network import WEIGHTS

RULE_STEPS = 150


def random_case(rng, truth):
    """A budget and settings for a map, and how much each of its workloads counts."""
    if truth.workloads[0].focus:
        epsilon = min(between(rng, 0.06, 1.2), between(rng, 2e4, 2e5) / truth.total)
    else:
        epsilon = between(rng, 0.05, 0.2)
    if rng.random() < 0.08:
        epsilon = min(epsilon * between(rng, 0.03, 10), 3e5 / truth.total)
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
    smooth = rng.random() < 0.15 or case.max_cells < 100_000
    outcomes = [usual := Outcome(Noted(case, networks, by_rule), smooth)]
    usual.weigh(mix := mix / usual.errors)
    if by_rule:
        for examples in imitations(rng, usual.descent):
            students["move"].remember(examples)
    for attempt in range(0 if by_rule or smooth else 3):
        other, examples = comparisons(rng, usual, mix)
        if examples is not None:
            chosen, weights = sampled(rng, examples[-3], 700)
            examples[-3, chosen] = np.minimum(weights * examples[-3, chosen], 100)
            students["move"].remember(examples[:, chosen])
        if not attempt and other.errors @ mix < 4.5:
            outcomes.append(other)
    for outcome in outcomes:
        for name in outcome.asked:
            students[name].observe(rng, outcome)


def train(sets, minutes, rate, start, output):
    rng = np.random.default_rng()
    students = {name: kind() for name, kind in STUDENTS.items()}
    stored = dict(np.load(start)) if start else {}
    for name, student in students.items():
        student.load([stored[key] for key in sorted(stored) if key.startswith(f"{name}.")])
    rule_steps = 0 if "move.0" in stored else RULE_STEPS
    truths, begun, step = [random_truth(rng, sets) for _ in range(16)], time.monotonic(), 0
    while (done := (time.monotonic() - begun) / (60 * minutes)) < 1:
        step += 1
        if step % 4 == 0:
            truths = [*truths[-40:], random_truth(rng, sets)]
        gather(rng, students, truths[rng.integers(len(truths))], step <= rule_steps)
        if step == rule_steps:
            students["move"].graduate()
        for student in students.values():
            if student.remembered > (500 if step <= rule_steps else student.patience):
                student.study(rng, rate * min(1, 2 * (1 - done) + 0.02))
        if step % 100 == 0:
            save(students, output)
            print(f"{done:.0%} done, {step} cases", flush=True)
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
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=45)
    parser.add_argument("--rate", type=float, default=3e-3, help="the learning rate")
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    train(load(options.folder), options.minutes, options.rate, options.start, options.output)


if __name__ == "__main__":
    main()
