"""Tables of counts with a known shape, and measures of error on them."""

import numpy as np

from geodp import linear


def squared(matrix):
    return linear.Kronecker(matrix, matrix)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def range_error(errors):
    """The RMSE over all rectangles."""
    asked = linear.all_ranges(len(errors))
    return np.sqrt(np.sum(asked.matrix @ errors @ asked.matrix * errors)) / asked.queries


def patches(side, values):
    return np.kron(values, np.ones((side // len(values),) * 2, int))


def hill(side, height):
    wave = 1 + np.cos(np.pi * (np.arange(side) + 0.5) / side)
    return np.rint(height * np.outer(wave, wave)).astype(int)
