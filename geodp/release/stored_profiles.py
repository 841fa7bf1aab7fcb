"""Profiles as a description in the header of a release file, and arrays beside it."""

from typing import Any

import numpy as np

from geodp.domain.limits import MAX_SLICES
from geodp.release.container import Arrays, Container
from geodp.release.profiles import Profiles
from geodp.release.soundness import conforms

_LARGEST = 1e30


def profile_arrays(profiles: Profiles | None) -> tuple[dict[str, Any] | None, Arrays]:
    if profiles is None:
        return None, {}
    described = {name: getattr(profiles, name) for name in ("scatter", "drift", "slice_count")}
    return described, {
        "profiles/nodes": np.diff(profiles.nodes, prepend=0),
        **{f"profiles/{n}": getattr(profiles, n) for n in ("shares", "precisions", "clumping")},
    }


def read_profiles(container: Container, slices: int, tree_size: int) -> Profiles | None:
    """Raises ValueError unless they fit that many slices, and a tree with that many nodes."""
    if (described := container.header.get("profiles")) is None:
        return None
    scatter, drift, built = (described[name] for name in ("scatter", "drift", "slice_count"))
    steps = container.array("profiles/nodes", np.int32)
    nodes, rows = np.cumsum(steps, dtype=np.int64), len(steps)
    shares = container.array("profiles/shares", np.float32, [rows, slices])
    precisions = container.array("profiles/precisions", np.float64, [rows])
    clumping = container.array("profiles/clumping", np.float64, [rows])
    sizes = np.r_[precisions, clumping, scatter, drift]
    if not (
        conforms((scatter, drift), tuple[float, ...])
        and conforms(built, int)
        and 0 < slices <= built <= MAX_SLICES
        and steps.ndim == 1
        and nodes[0] == 0
        and np.all(steps[1:] > 0)
        and nodes[-1] < tree_size
        and 0 <= shares.min() <= shares.max() <= 1
        and 0 <= sizes.min() <= sizes.max() < _LARGEST
    ):
        raise ValueError("unsound profiles")
    return Profiles(nodes, shares, precisions, clumping, scatter, drift, built)
