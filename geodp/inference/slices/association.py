"""Whether slices have such different maps that each is better estimated alone.

Sharing one map helps the hours of a city. It harms bicycles and burglaries, whose places say little
about each other.
"""

import numpy as np

from geodp.release.profiles import Profiles
from geodp.release.tree import Tree

MOST_APART = 16
"""With more slices than this, their sum gains more from one map than any of them loses."""

_MOST_ASSOCIATION = 0.07
_CELLS, _LEAST_ROWS = 256, 100
"""A cell is divided if it has more than one such part of all rows, and these rows in each slice."""


def are_unlike(pooled: Tree, profiles: Profiles) -> bool:
    return profiles.slice_count <= MOST_APART and association(pooled, profiles) > _MOST_ASSOCIATION


def association(pooled: Tree, profiles: Profiles) -> float:
    """Goodman and Kruskal's τ: 0 if a row's cell says nothing of its slice, 1 if it says all."""
    least = max(pooled.total / _CELLS, _LEAST_ROWS * profiles.slice_count * profiles.scatter)
    divided = (pooled.counts > least) & ~pooled.shape.is_leaf
    cells = np.flatnonzero(np.r_[True, divided[pooled.shape.parents[1:]]] & ~divided)
    shares, overall = profiles.shares[profiles.rows_of(pooled)[cells]], profiles.shares[0]
    explained = pooled.counts[cells] @ ((shares - overall) ** 2).sum(axis=1)
    return float(explained / max(pooled.total * (1 - overall @ overall), least))
