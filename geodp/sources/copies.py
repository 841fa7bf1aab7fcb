"""Recognising the private input where public data was asked for."""

import filecmp
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from geodp.location import location


def holds_copy(public: Sequence[Any], private: Sequence[Any]) -> bool:
    """Catch the same object or points, the same file however it is spelled, and a copy of it.

    An excerpt cannot be recognised.
    """
    public = [*map(_located, public)]
    private = [*map(_located, private if public else ())]
    by_size: dict[int, list[Path]] = {}
    for path in filter(_is_file, private):
        by_size.setdefault(os.path.getsize(path), []).append(path)
    copies = (
        filecmp.cmp(path, twin, shallow=False)
        for path in filter(_is_file, public)
        for twin in by_size.get(os.path.getsize(path), [])
    )
    return any(_is_same(one, other) for one in public for other in private) or any(copies)


def _located(value: Any) -> Any:
    return location(value) if isinstance(value, str | os.PathLike) else value


def _is_file(value: Any) -> bool:
    return isinstance(value, Path) and os.path.isfile(value)


def _is_same(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, np.ndarray):
        return np.shares_memory(one, other) or np.array_equal(one, other)
    if getattr(one, "active_geometry_name", None) and other.active_geometry_name:
        one, other = one.geometry.array, other.geometry.array
    if isinstance(one, os.PathLike):
        return one == other
    return hasattr(one, "equals") and bool(one.equals(other))
