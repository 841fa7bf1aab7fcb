"""The four networks under training: their sizes, and their losses on examples."""

import copy
from itertools import pairwise

import numpy as np
import torch
from truth import HAAR

from geodp.mechanisms.auto.descent import FINISH

BATCH = 2048
_HAAR = torch.tensor(HAAR.T, dtype=torch.float32)


class Student:
    """A network, a running average of it for use, and its latest examples."""

    widths: tuple[int, ...]
    patience = 60_000  # With fewer examples than this, it would learn their noise.
    batches, memory, pace = 2, 3_000_000, 1

    def __init__(self):
        layers = [torch.nn.Linear(*pair) for pair in pairwise(self.widths)]
        layers[-1].weight.data *= 0.01
        layers[-1].bias.data *= 0
        self.model = torch.nn.Sequential(
            *[m for each in layers for m in (torch.nn.ReLU(), each)][1:]
        )
        self.average = copy.deepcopy(self.model).requires_grad_(False)
        self.optimiser = torch.optim.AdamW(self.model.parameters(), betas=(0.9, 0.99), fused=True)
        self.examples, self.remembered = None, 0

    def network(self):
        """A copy of the running average, as geodp applies it."""
        return [
            (each.weight.numpy().copy(), each.bias.numpy()[:, None].copy())
            for each in self.average[::2]
        ]

    def load(self, layers):
        for model in (self.model, self.average):
            for each, layer in zip(model[::2], layers, strict=True):
                each.weight.data[:] = torch.tensor(layer[:, :-1])
                each.bias.data[:] = torch.tensor(layer[:, -1])

    def remember(self, examples):
        if self.examples is None:
            self.examples = np.zeros((self.memory, len(examples)), np.float32)
        self.examples[(self.remembered + np.arange(examples.shape[1])) % self.memory] = examples.T
        self.remembered += examples.shape[1]

    def study(self, rng, rate):
        self.optimiser.param_groups[0]["lr"], inputs = rate * self.pace, self.widths[0]
        for _ in range(self.batches):
            rows = rng.integers(min(self.remembered, self.memory), size=BATCH)
            batch = torch.from_numpy(self.examples.take(rows, axis=0))
            with torch.autocast("cpu", torch.bfloat16):
                outputs = self.model(batch[:, :inputs])
            weights, losses = batch[:, inputs], self.loss(outputs.float(), batch[:, inputs + 1 :])
            self.optimiser.zero_grad()
            (weights @ losses / weights.sum()).backward()
            if torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1, foreach=True).isfinite():
                self.optimiser.step()
        for mean, latest in zip(self.average.parameters(), self.model.parameters(), strict=True):
            mean.lerp_(latest.detach(), 0.02)


def _surprise(squared_error, log_variance):
    """Least on average when the variance is the mean squared error."""
    return squared_error * torch.exp(-log_variance) + log_variance


class Up(Student):
    widths, batches = (67, 96, 64, 48, 2), 4

    def loss(self, outputs, facts):
        error = (outputs[:, 0] - facts[:, 0]) ** 2
        return error + 0.3 * _surprise(error.detach() + 0.01, outputs[:, 1])


class Down(Student):
    widths, batches = (78, 128, 96, 64, 8), 6

    def loss(self, outputs, facts):
        variances, quarters, true, whole, diagonal = facts.split([4, 4, 4, 1, 1], dim=1)
        shifts = variances.sqrt() * outputs[:, :4]
        free = quarters + shifts - variances * shifts.sum(dim=1, keepdim=True)
        final = free.relu() + 1e-6
        final = final * (whole / final.sum(dim=1, keepdim=True))
        squares = ((final - true) @ _HAAR) ** 2 + 0.03 * ((free - true) @ _HAAR) ** 2
        # The likelihood of the family's own errors, given its parent's, as a release models it.
        errors, model = (
            (final - true).detach(),
            variances * outputs[:, 4:].clamp(-6, 3).exp() + 1e-4,
        )
        own = _surprise(errors**2, model.log()).sum(dim=1)
        own = own - _surprise(errors.sum(dim=1) ** 2, model.sum(dim=1).log())
        return squares[:, 0] + squares[:, 1] + diagonal[:, 0] * squares[:, 2] + 0.02 * own


class Inside(Student):
    widths = (50, 64, 48, 5)

    def loss(self, outputs, facts):
        true, whole, cut = facts.split([4, 1, 1], dim=1)
        x, y, diagonal = (((outputs[:, :4].softmax(dim=1) * whole - true) @ _HAAR) ** 2).T
        return 10 * (x + y + 0.3 * diagonal) + 0.1 * _surprise(cut[:, 0] + 1e-4, outputs[:, 4])


def _smooth_scores():
    """For each jump: a parabola over the partial fractions, and a score of its own for the last."""
    ramp, basis = np.linspace(-1, 1, FINISH), np.zeros((FINISH + 1, 4))
    basis[:FINISH, :3], basis[FINISH, 3] = np.c_[ramp**0, ramp, ramp**2 - 0.4], 1
    return np.kron(np.eye(5), basis).astype(np.float32)


class Move(Student):
    widths, batches, memory, pace = (48, 80, 48, 20), 4, 5_000_000, 0.6
    patience, basis = 300_000, _smooth_scores()

    def network(self):
        *hidden, (weights, biases) = super().network()
        return [*hidden, (self.basis @ weights, self.basis @ biases)]

    def load(self, layers):
        super().load([*layers[:-1], np.linalg.pinv(self.basis) @ layers[-1]])

    def graduate(self):
        """Forget the rule's examples, and be less sure of its moves."""
        self.remembered = 0
        for values in (*self.model[-1].parameters(), *self.average[-1].parameters()):
            values.data *= 0.1

    def loss(self, outputs, facts):
        """Weighted by the error at stake, this ranks first the move that errs less on average."""
        better, worse = (outputs @ torch.from_numpy(self.basis.T)).gather(1, facts.long()).T
        return torch.nn.functional.softplus(worse - better)


STUDENTS = {"up": Up, "down": Down, "inside": Inside, "move": Move}
