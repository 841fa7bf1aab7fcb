"""Figures for each region in each slice, as one tidy table."""

from collections.abc import Callable
from typing import Any

import numpy as np

from geodp.domain.axes.selection import factor_columns
from geodp.domain.errors import GeodpError
from geodp.domain.manifest import Manifest

MAX_ROWS = 5_000_000


def figures_by_slice(
    manifest: Manifest, figures: Callable[[str], dict[str, Any]]
) -> dict[str, Any]:
    """Columns with a row for each region and, within it, each slice.

    ``slice`` comes first, then a column for each factor of crossed slices, then what ``figures``
    gives for each label.
    """
    if not manifest.slices:
        raise GeodpError(
            "This release has no slices. Leave out --by-slice, or build with --slices."
        )
    first = figures(manifest.slices[0])
    regions = len(first["covered"])
    if (rows := regions * len(manifest.slices)) > MAX_ROWS:
        raise GeodpError(
            f"--by-slice would make {rows:,} rows, and the limit is {MAX_ROWS:,}. Ask about fewer "
            "regions, or choose some --slices."
        )
    keys = {"slice": manifest.slices, **factor_columns(manifest)}
    columns = {name: np.tile(np.array(labels, object), regions) for name, labels in keys.items()}
    each = [first, *map(figures, manifest.slices[1:])]
    shared = [name for name in each[0] if all(name in own for own in each)]
    return columns | {name: np.stack([own[name] for own in each], 1).ravel() for name in shared}
