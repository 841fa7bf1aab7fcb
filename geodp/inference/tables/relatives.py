"""Which entries of a table are akin, from public facts about its zones and slices.

Each function here takes an array by slice and place, and gives for every entry the sum over its
group, or over its relatives.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse, spatial

from geodp.domain.arrays import Floats, Ints

Relatives = Callable[[Floats], Floats]

_NEIGHBOURS = (4, 20)
_SLICE_WIDTHS = (0.8, 2.5)
_DISTANCE_BANDS = 24


class Layout(NamedTuple):
    """The groups of the main effects, which include the entry, and relatives, which do not."""

    main_effects: list[Relatives]
    relatives: list[Relatives]

    @classmethod
    def of(cls, shape: tuple[int, ...], centres: Floats) -> "Layout":
        """For a table by slice and zone, or by slice, origin and destination."""
        axes = [axis for axis, length in enumerate(shape) if length > 1]
        margins = [tuple(set(axes) - {axis}) for axis in axes] if len(axes) > 1 else []
        effects: list[Relatives] = [partial(np.sum, axis=each, keepdims=True) for each in margins]
        kernels = [_nearest(centres, count) for count in _NEIGHBOURS if count < len(centres)]
        zone_axes = range(1, len(shape))
        relatives: list[Relatives] = [partial(_across, k, a) for k in kernels for a in zone_axes]
        if shape[0] > 2:
            over_time = [partial(_next_slices, width) for width in _SLICE_WIDTHS]
            relatives += over_time + [_chained(over_time[-1], near) for near in relatives]
        if len(shape) == 3 and shape[1] > 1:
            effects.append(partial(_by_group, _distance_bands(centres)))
            relatives += [_reverse, *(_chained(_reverse, near) for near in relatives[:2])]
            relatives += [_chained(*(partial(_across, k, a) for a in zone_axes)) for k in kernels]
        if len(axes) == 3:
            relatives += [partial(_others, axis) for axis in axes]
        return cls(effects, relatives)


def _nearest(centres: Floats, count: int) -> sparse.csr_array:
    """Weights on each zone's nearest others, falling with their rank."""
    size = len(centres)
    found = spatial.KDTree(centres).query(centres, count + 1, workers=-1)[1]
    weights = np.exp(-np.arange(count + 1) / count) * (found != np.arange(size)[:, None])
    starts = np.arange(size + 1) * (count + 1)
    return sparse.csr_array((weights.ravel(), found.ravel(), starts), (size, size))


def _across(kernel: sparse.csr_array, axis: int, values: Floats) -> Floats:
    moved = np.moveaxis(values, axis, 0)
    return np.moveaxis((kernel @ moved.reshape(len(moved), -1)).reshape(moved.shape), 0, axis)


def _next_slices(width: float, values: Floats) -> Floats:
    reach = min(round(3 * width), (len(values) - 1) // 2)
    steps = np.abs(np.arange(-reach, reach + 1))
    return ndimage.convolve1d(values, np.exp((1 - steps) / width) * (steps > 0), 0, mode="wrap")


def _reverse(values: Floats) -> Floats:
    return values.swapaxes(1, 2) * (1 - np.eye(values.shape[1]))


def _others(axis: int, values: Floats) -> Floats:
    return values.sum(axis, keepdims=True) - values


def _chained(outer: Relatives, inner: Relatives) -> Relatives:
    return lambda values: outer(inner(values))


def _distance_bands(centres: Floats) -> Ints:
    """Even steps in the logarithm of distance, and a band of its own for trips within a zone."""
    logs = np.log(spatial.distance.cdist(centres, centres) + 1e-9)
    low, high = np.quantile(logs[np.triu_indices(len(logs), 1)], (0.002, 0.999))
    bands = np.digitize(logs, np.linspace(low, high, _DISTANCE_BANDS - 1)) + 1
    np.fill_diagonal(bands, 0)
    return bands


def _by_group(groups: Ints, values: Floats) -> Floats:
    return np.bincount(groups.ravel(), values.sum(axis=0).ravel()).astype(float)[groups]
