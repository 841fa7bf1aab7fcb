"""Train the network that divides a map among slices, on public data. Needs PyTorch.

    python pipelines/training/train_slices.py FOLDER

FOLDER is as for train.py; sets that also have a column `time` lend their times. The network learns
the error of the linear fit, in sliced builds and in combined ones.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scenes import between, load
from timed_scenes import load_timed, timed_scene

from geodp.builder import build
from geodp.domain.job import Job
from geodp.domain.measurements import Measurements
from geodp.geometry.zorder import z_key
from geodp.inference.estimators import estimate
from geodp.inference.slices import shares
from geodp.inference.slices.corrections import WEIGHTS, features
from geodp.inference.slices.linear_fit import family_sums
from geodp.inference.slices.pooling import Piece, Pooling
from geodp.inference.slices.sliced import slice_table
from geodp.mechanisms.auto import Auto
from geodp.trusted.noise import Noise

DEPTH, CELLS, WIDTHS, EXAMPLES_EACH, BATCH = 14, 1 << 15, (64, 32), 3500, 2048


class Apart(Auto):
    def measures_together(self, slices):
        return False


def simulate(rng, points, labels, slices):
    """Build a scene. Returns its linear fit, the rectangles of its nodes and their true counts."""
    strength = between(rng, 4e3, 4e5) / len(points) * min(1, slices / 12)
    budget = {"mu": strength / 2} if rng.random() < 0.15 else {"epsilon": strength}
    apart = slices <= 30 and rng.random() < 0.15
    job = Job.from_options(
        bounds=(0, 0, 1, 1),
        depth=DEPTH,
        unit="row",
        slice_by="slice",
        slices=list(range(slices)),
        max_cells=CELLS * (4 if apart else 1),
        mechanism=Apart() if apart else Auto(),
        **budget,
    )
    rows = {"lon": points.real, "lat": points.imag, "slice": labels}
    built = build(rows, job, ledger=None, noise=Noise(rng.bytes)).content
    if built.profiles is None:
        pieces = [Piece(each.answers, [at], 1) for at, each in enumerate(built.measurements)]
        pooling = Pooling(pieces, built.lattice, CELLS)
        summed = Measurements(pooling.counts, "learned", {"max_cells": CELLS})
        pooled, table = estimate(summed, built.lattice), pooling.table()
    else:
        pooled, table = built.estimates[0], slice_table(built.measurements[0].answers)
    nodes, fit = shares.linear_fit(pooled, table)
    cells = (np.array([points.real, points.imag]) * 2**DEPTH).astype(np.int64)
    keys, rects = np.sort(z_key(*cells) + labels * 4**DEPTH), pooled.rects[nodes].astype(np.int64)
    starts = z_key(*rects[:, :2].T) + np.arange(slices)[:, None] * 4**DEPTH
    areas = (rects[:, 2] - rects[:, 0]) ** 2
    return fit, rects, (keys.searchsorted(starts + areas) - keys.searchsorted(starts)).T


def examples(rng, fit, rects, truth):
    """Rows of features, a target and a weight. Each scene has the same say."""
    errors, variances = truth - fit.counts, fit.variances[1:]
    # Take out what a node's parent and its own total are wrong by, which it cannot put right.
    errors = errors[1:] - errors[fit.parents[1:]] * variances / family_sums(variances).repeat(4, 0)
    errors -= errors.sum(axis=1, keepdims=True) * variances / variances.sum(axis=1, keepdims=True)
    targets = np.clip(errors / np.sqrt(variances), -15, 15).ravel()
    often_cut = np.minimum((rects[1:, 2:3] - rects[1:, :1]) / 2**DEPTH, 1 / 16)
    importance = (often_cut * variances).ravel()
    chances = np.minimum(importance**0.8 * EXAMPLES_EACH / (importance**0.8).sum(), 1)
    chosen = np.flatnonzero(rng.random(len(chances)) < chances)
    weights = importance[chosen] / chances[chosen] / (importance @ (targets**2 + 0.05))
    inputs = features(fit, rects)[:, 1:].reshape(-1, len(targets))[:, chosen]
    return np.vstack([inputs, targets[chosen], weights * len(chosen)], dtype=np.float32).T


def train(rows, epochs):
    """The layers of a network, each with its biases as a last column."""
    layers = [torch.nn.Linear(*pair) for pair in pairwise((rows.shape[1] - 2, *WIDTHS, 1))]
    model = torch.nn.Sequential(*[m for each in layers for m in (torch.nn.ReLU(), each)][1:])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    steps = epochs * -(-len(rows) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    rows = torch.from_numpy(rows)
    for _ in range(epochs):
        for chosen in torch.randperm(len(rows)).split(BATCH):
            batch = rows[chosen]
            loss = (batch[:, -1] * (model(batch[:, :-2])[:, 0] - batch[:, -2]) ** 2).mean()
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimiser.step()
            schedule.step()
    return [np.c_[each.weight.detach(), each.bias.detach()] for each in layers]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, default=600)
    parser.add_argument("--epochs", type=int, default=14)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    shares.correct = lambda fit, rects: None  # The old weights play no part.
    torch.manual_seed(0)
    torch.set_num_threads(1)
    sets = [*load(args.folder).values()], load_timed(args.folder)
    cases = (simulate(rng, *timed_scene(rng, *sets)) for _ in range(args.scenes))
    rows = np.vstack([examples(rng, *case) for case in cases if len(case[1]) > 1])
    layers = {f"shift.{at}": layer for at, layer in enumerate(train(rows, args.epochs))}
    np.savez_compressed(args.output, **{k: layer.astype(np.float16) for k, layer in layers.items()})


if __name__ == "__main__":
    main()
