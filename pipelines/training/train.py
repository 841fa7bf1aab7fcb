"""Train the networks of the default mechanism on public data. Needs PyTorch.

    python pipelines/training/train.py [FOLDER ...]

A FOLDER is laid out as README.md, beside this script, says. Without one, all maps are synthetic.
Use public data only: the weights are published.

The estimate's networks learn to predict the true counts. The network that picks moves starts by
imitating a fixed rule, then improves by trying other moves on the same map and the same noise.
"""

import argparse
import gc
import multiprocessing
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch
from examples import lesson
from scenes import load, synthetic
from students import STUDENTS
from threadpoolctl import threadpool_limits

from geodp.inference.learned.network import WEIGHTS, trained

MAPS, RULE_MAPS, RATE = 32_000, 250, 2e-3
AHEAD = 8
"""The maps being simulated at any time. It is fixed, so that more cores give the same weights."""

_sets = []  # The point sets, in each worker.


def train(sets, maps, output, seed=0, done=0):
    """Simulate builds and learn from them. If some maps are ``done``, go on from ``output``."""
    rng = np.random.default_rng([seed, done])
    torch.manual_seed(seed)
    students = {name: kind() for name, kind in STUDENTS.items()}
    for name, layers in (trained(output) if done else {}).items():
        students[name].load([np.hstack(layer) for layer in layers])
    for number, examples in _lessons(sets, students, seed, range(done + 1, maps + 1)):
        for name, some in examples.items():
            students[name].remember(some)
        if number == RULE_MAPS:
            students["move"].graduate()
        for student in students.values():
            if student.remembered > (500 if number <= RULE_MAPS else student.patience):
                student.study(rng, RATE * min(1, 1.3 * (1 - number / maps) + 0.01))
        if number % 200 == 0:
            save(students, output)
            print(f"{number:,} of {maps:,} maps", flush=True)
    save(students, output)


def _lessons(sets, students, seed, numbers):
    """Each map's number and examples, in order, from the networks as they were ``AHEAD`` ago."""
    workers, pending = min(multiprocessing.cpu_count(), AHEAD), deque()
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _start_worker, (sets,)) as pool:
        for number in numbers:
            networks = {name: student.network() for name, student in students.items()}
            pending.append(pool.submit(_lesson, seed, number, networks))
            if len(pending) == AHEAD:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def _start_worker(sets):
    _sets[:] = sets
    threadpool_limits(1)
    gc.freeze()


def _lesson(seed, number, networks):
    rng = np.random.default_rng([seed, 0, number])
    return number, lesson(rng, _sets, networks, number <= RULE_MAPS)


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
    parser.add_argument("--maps", type=int, default=MAPS, help="how many maps to simulate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--done", type=int, default=0, help="maps done, to resume from --output")
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    options = parser.parse_args()
    torch.set_num_threads(1)
    sets = [each for named in map(load, options.folders) for each in named.values()]
    sets = sets or [*synthetic().values()]
    with threadpool_limits(1):
        train(sets, options.maps, options.output, options.seed, options.done)


if __name__ == "__main__":
    main()
