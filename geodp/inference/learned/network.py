"""Small dense networks, and the scaling of their inputs. pipelines/training fits them."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from geodp.domain.arrays import Floats

WEIGHTS = Path(__file__).with_name("weights.npz")

Network = Sequence[tuple[Floats, Floats]]
"""Each layer's weights and biases, with a rectifier between layers."""

Networks = Mapping[str, Network]


@cache
def trained(path: Path = WEIGHTS) -> Networks:
    """The networks by name. An array ``name.layer`` holds weights, then a column of biases."""
    networks: dict[str, list[tuple[Floats, Floats]]] = {}
    with np.load(path) as stored:
        for key in sorted(stored):
            layer = stored[key].astype(np.float32)
            networks.setdefault(key.split(".")[0], []).append((layer[:, :-1].copy(), layer[:, -1:]))
    return networks


def apply(network: Network, features: Floats) -> Floats:
    """Outputs for features given one to a row, with a column per case."""
    values = features
    for number, (weights, biases) in enumerate(network):
        values = weights @ (np.maximum(values, 0, out=values) if number else values)
        values += biases
    return values


def stack(cases: int, *blocks: ArrayLike) -> Floats:
    """Features from numbers, rows, and blocks of rows, each spread over all cases."""
    parts = [np.atleast_2d(block) for block in blocks]
    features, row = np.empty((sum(map(len, parts)), cases), np.float32), 0
    for part in parts:
        features[row : row + len(part)] = part
        row += len(part)
    return features


def squash(values: ArrayLike) -> Floats:
    """Linear near zero, logarithmic beyond, and flat past what training covers."""
    return np.arcsinh(np.clip(np.asarray(values, np.float32), -2e3, 2e3)) * 0.5


def logged(ratios: ArrayLike) -> Floats:
    return np.log(np.clip(np.asarray(ratios, np.float32), 1e-4, 1e4)) * 0.3
