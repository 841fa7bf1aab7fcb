"""Recognising the private input where public data was asked for."""

import filecmp
import os
from collections.abc import Sequence
from typing import Any

import numpy as np


def holds_copy(public: Sequence[Any], private: Sequence[Any]) -> bool:
    """Catch the same object, the same file and a copy of it. An excerpt cannot be recognised."""
    by_size: dict[int, list[str]] = {}
    for path in filter(_is_file, private if public else ()):
        by_size.setdefault(os.path.getsize(path), []).append(path)
    copies = (
        filecmp.cmp(path, twin, shallow=False)
        for path in filter(_is_file, public)
        for twin in by_size.get(os.path.getsize(path), [])
    )
    return any(_is_same(one, other) for one in public for other in private) or any(copies)


def _is_file(value: Any) -> bool:
    return isinstance(value, str) and os.path.isfile(value)


def _is_same(one: Any, other: Any) -> bool:
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, np.ndarray):
        return np.shares_memory(one, other) or np.array_equal(one, other)
    return bool(
        one.equals(other) if hasattr(one, "equals") else isinstance(one, str) and one == other
    )
