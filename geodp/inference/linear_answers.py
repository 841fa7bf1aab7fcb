"""Tables of counts from noisy answers to linear queries."""

import math

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.measurements import PairedAnswers, ProductAnswers
from geodp.inference.least_squares import fit_to_sums
from geodp.linear.forms import Kronecker
from geodp.linear.spectrum import Spectrum
from geodp.linear.strategies import cosines, haar, identity

BASES = {"haar": haar, "cosines": cosines, "cells": identity}
"""The bases in which :func:`sparse_recovery` can look for a few large terms."""

_COSAMP_STEPS, _PROJECTION_STEPS = 20, 50


def pseudoinverse(measured: ProductAnswers) -> tuple[Floats, Spectrum]:
    """The least-squares table, and the strategy's spectrum, from which its errors follow."""
    strategy = Kronecker(measured.y, measured.x)
    spectrum, answers = Spectrum.of([strategy]), measured.answers.reshape(len(measured.y), -1)
    counts = spectrum.solve(strategy.y.T @ answers @ strategy.x)
    return counts.reshape(measured.side, measured.side), spectrum


def least_norm(measured: PairedAnswers) -> Floats:
    """The most even table that fits the answers."""
    y, x = measured.y.astype(float), measured.x.astype(float)
    overlaps = (y @ y.T) * (x @ x.T)
    weights = np.linalg.solve(overlaps + 1e-6 * np.eye(len(y)), measured.answers)
    return y.T * weights @ x


def nearest_table(measured: ProductAnswers) -> Floats:
    """The non-negative table nearest to some Walsh coefficients, by alternating projections."""
    side = measured.side
    basis, answers = measured.y / math.sqrt(side), measured.answers / side
    keep = np.ones((side, side), bool) if measured.keep is None else measured.keep
    table: Floats = np.zeros(keep.shape)
    total = np.array([max(answers[0] * len(keep), 0)])
    for _ in range(_PROJECTION_STEPS):
        coefficients = basis @ table @ basis
        coefficients[keep] = answers
        fitting, previous = (basis @ coefficients @ basis).ravel(), table
        table = fit_to_sums(fitting, np.ones(keep.size), np.array([0]), total, non_negative=True)
        table = table.reshape(keep.shape)
        if np.allclose(table, previous):
            break
    return table


def sparse_recovery(measured: PairedAnswers, basis: str, terms: int) -> Floats:
    """A table that fits the answers and has only so many terms in one of ``BASES``."""
    rows = BASES[basis](measured.side)
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    y, x = measured.y @ rows.T, measured.x @ rows.T
    return rows.T @ _cosamp(y, x, measured.answers.astype(float), terms) @ rows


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
    for _ in range(_COSAMP_STEPS):
        matches = np.abs(y.T * residual @ x).ravel() / lengths
        wider = np.union1d(support, np.argsort(matches)[-terms:])
        pruned = wider[np.argsort(np.abs(fit(wider)[0]) * lengths[wider])[-terms:]]
        refitted, left = fit(pruned)
        if left @ left >= 0.9999 * (residual @ residual):
            break
        support, values, residual = pruned, refitted, left
    return np.bincount(support, values, side**2).reshape(side, side).astype(float)
