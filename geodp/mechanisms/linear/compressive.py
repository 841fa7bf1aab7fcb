"""Compressive sensing: a few random measurements of a map that is sparse in some basis."""

import math
from dataclasses import dataclass

import numpy as np

from geodp.domain import checks
from geodp.domain.arrays import Floats, Ints
from geodp.inference.dense_errors import CHECK_FRACTION, checked_tree
from geodp.linear.strategies import cosines, haar, identity
from geodp.linear.workloads import public_generator
from geodp.mechanisms.base import Hints
from geodp.mechanisms.dense import DenseMechanism, share_left, signal
from geodp.release.tree import Tree
from geodp.trusted.baselines.histogram import Histogram
from geodp.trusted.baselines.linear import measure_pairs

_BASES = {"haar": haar, "cosines": cosines, "cells": identity}
_MOST_TERMS = 256
_STEPS = 20


@dataclass(frozen=True, kw_only=True)
class Compressive(DenseMechanism):
    """Noisy random ±1 sums of all cells, then sparse recovery (Li, Zhang, Winslett, Yang 2011).

    To find s terms among n, it measures about 2 s ln(n / s) public sums with 90% of the budget,
    and recovers the terms by CoSaMP. The rest measures the error.

    Parameters
    ----------
    terms
        How many terms to recover, at most 256. If left out, it grows with a noisy total.
    basis
        Where the map is sparse: ``"haar"`` for patches, ``"cosines"`` for smooth maps, or
        ``"cells"`` for a few hot spots.
    """

    name = "compressive"
    largest_side = 256
    usual_side = 64
    points_per_cell = 100
    terms: int | None = None
    basis: str = "haar"

    def __post_init__(self) -> None:
        checks.one_of("basis", self.basis, _BASES)
        if self.terms is not None:
            checks.whole_number("terms", self.terms, 1, _MOST_TERMS)

    def build_on(self, histogram: Histogram, hints: Hints) -> Tree:
        queryable, side = histogram.queryable, histogram.side
        usual = min(math.ceil(math.sqrt(signal(queryable)) / 2), _MOST_TERMS)
        terms = min(int(self.terms or usual), side**2)
        sums = math.ceil(2 * terms * max(math.log(side**2 / terms), 2)) + 16
        y, x = public_generator().choice([-1, 1], (2, sums, side))
        y[0] = x[0] = 1
        answers, _ = measure_pairs(histogram, y, x, share_left(queryable, 1 - CHECK_FRACTION))
        basis = _BASES[self.basis](side)
        basis = basis / np.linalg.norm(basis, axis=1, keepdims=True)
        coefficients = _cosamp(y @ basis.T, x @ basis.T, answers.astype(float), terms)
        return checked_tree(queryable, basis.T @ coefficients @ basis)


def _cosamp(y: Floats, x: Floats, answers: Floats, terms: int) -> Floats:
    """A table C with few terms and ``y[i] @ C @ x[i]`` near each answer (Needell, Tropp 2009)."""
    side = y.shape[1]
    lengths = np.sqrt((y**2).T @ x**2).ravel() + 1e-9

    def fit(support: Ints) -> tuple[Floats, Floats]:
        columns = y[:, support // side] * x[:, support % side]
        values = np.linalg.solve(
            columns.T @ columns + 1e-9 * np.eye(len(support)), answers @ columns
        )
        return values, answers - columns @ values

    support: Ints = np.zeros(0, np.int64)
    values, residual = answers[:0], answers
    for _ in range(_STEPS):
        matches = np.abs(y.T * residual @ x).ravel() / lengths
        wider = np.union1d(support, np.argsort(matches)[-terms:])
        pruned = wider[np.argsort(np.abs(fit(wider)[0]) * lengths[wider])[-terms:]]
        refitted, left = fit(pruned)
        if left @ left >= 0.9999 * (residual @ residual):
            break
        support, values, residual = pruned, refitted, left
    return np.bincount(support, values, side**2).reshape(side, side).astype(float)
