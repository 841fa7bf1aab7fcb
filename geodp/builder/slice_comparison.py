"""A cheap first map of a few slices, to choose between one map of them all and one of each."""

import math
from dataclasses import replace

from geodp.domain.answers import Answers
from geodp.domain.budget import WHOLE
from geodp.domain.contribution import ContributionBound
from geodp.inference.estimators import estimate, estimate_profiles
from geodp.inference.slices.association import MOST_APART, are_unlike
from geodp.mechanisms.auto import Auto
from geodp.mechanisms.base import Hints
from geodp.trusted.curator import Curator

_LEAST_SIZE, _ENOUGH_SIZE = 8000, 30_000
"""A slice's rows times ε: below which slices always share a map, and which a comparison needs."""
_MOST_SHARE, _CELLS = 0.03, 1 << 12


def better_apart(curator: Curator, total: Answers, hints: Hints) -> bool:
    """For a build per row whose mechanism could measure the slices together."""
    size = float(total.counts[0]) * curator.calibration.epsilon / hints.slices
    if not 1 < hints.slices <= MOST_APART or size < _LEAST_SIZE:
        return False
    share = math.ceil(WHOLE * min(_MOST_SHARE, (_ENOUGH_SIZE / size) ** (1 + hints.gaussian)))
    queryable = curator.map(
        "slice comparison", max(share, WHOLE // 1000), ContributionBound(1), total
    )
    measured = Auto().measure(queryable, replace(hints, max_cells=_CELLS, workload=None))
    pooled = estimate(measured, hints.lattice)
    profiles = estimate_profiles(measured, pooled)
    assert profiles is not None
    return are_unlike(pooled, profiles)
