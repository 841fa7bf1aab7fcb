"""The builds in which geodp chooses the bound, and the people who move their tiers most."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from geodp.evaluate.audit.formats import Row
from geodp.evaluate.audit.neighbours import BOUNDS, NeighbourPair

_SLICES = {"slice_by": "kind", "slices": "a,b"}
BOUNDINGS: dict[str, dict[str, Any]] = {
    "map": {"user": "person", "max_cells": 256},
    "map in slices": {"user": "person", "max_cells": 256} | _SLICES,
    "table": {"user": "person", "zones": "grid:250"} | _SLICES,
}
CHOICES: dict[str, dict[str, float]] = {
    "laplace": {"epsilon": 2},
    "gaussian": {"mu": 2},
    "laplace chosen": {"epsilon": 2, "delta": 1e-9},
    "gaussian chosen": {"epsilon": 1, "delta": 0.1},
}


def tier_pairs(setting: Mapping[str, Any]) -> Iterator[NeighbourPair]:
    """A visitor in and between the tiers, who stays in one place or goes everywhere."""
    crowd, (west, south, _, _) = _crowd(), BOUNDS
    for rows in (3, 9, 70, 2000):
        still = [Row("9001", 10.0075, 50.0075)] * rows
        yield NeighbourPair(f"{rows} rows in one place", setting, crowd, still + crowd)
    for rows in (12, 300):
        roaming = [
            Row("9001", west + row % 19 / 1900, south + row % 17 / 1700, kind="ab"[row % 2])
            for row in range(rows)
        ]
        yield NeighbourPair(f"{rows} rows everywhere", setting, crowd, roaming + crowd)
    yield NeighbourPair("half as many people", setting, crowd, crowd[len(crowd) // 2 :], math.inf)


def _crowd() -> list[Row]:
    """Enough to fill two tiers. Each one's rows are alike, so it is moot which are picked."""
    places = np.random.default_rng(0).normal((10.006, 50.006), 0.0015, (1200, 2)).round(5)
    return [
        row
        for n, (lon, lat) in enumerate(places.tolist())
        for row in [Row(str(n), lon, lat, kind="ab"[n % 2])] * (1, 2, 1, 2, 12)[n % 5]
    ]
