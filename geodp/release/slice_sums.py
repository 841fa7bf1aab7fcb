"""The error of a sum of slices that were each estimated alone.

Their noise is independent, but their bias is not: the venue at the edge of a cell is there in every
slice. If errors with standard deviations s are fully correlated, their sum has the variance (Σ s)²,
and by Cauchy and Schwarz that is at most Σ (W / w) s², for any weights w that add up to W. So each
tree's variances are multiplied by a factor, and can then be added as if they were independent.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from geodp.domain.arrays import Floats
from geodp.release.tree import Tree

_LOSSY = frozenset(
    ("compressive", "dawa", "dual-query", "efpa", "fourier", "fpa", "mwem", "net", "projection")
) | {"noise-first", "structure-first"}
"""The mechanisms whose variances stand for detail that they drop, more than for noise."""

_OF_NON_NEGATIVE, _WITHIN_CELLS = 0.3, 0.7
"""Correlations between slices: of counts that were kept from going negative, and within cells."""


def correlations(trees: Sequence[Tree], mechanism: str) -> tuple[float, float]:
    """How alike the errors of any two of these slices are: in counts, and within cells."""
    if mechanism.partition("(")[0] in _LOSSY:
        return 1.0, _WITHIN_CELLS
    return _OF_NON_NEGATIVE * all(tree.counts.min() >= 0 for tree in trees), _WITHIN_CELLS


def summable(trees: Sequence[Tree], mechanism: str) -> tuple[Tree, ...]:
    """The same counts, with variances that add up to that of their sum."""
    if len(trees) == 1:
        return tuple(trees)
    weights = np.sqrt([max(tree.total, 1) for tree in trees])
    counts, within = correlations(trees, mechanism)
    return tuple(
        replace(
            tree,
            variances=_times(tree.variances, 1 + counts * excess),
            within_cell_variances=_times(tree.within_cell_variances, 1 + within * excess),
        )
        for tree, excess in zip(trees, weights.sum() / weights - 1, strict=True)
    )


def _times(variances: Floats, factor: float) -> Floats:
    return np.minimum(variances * np.float64(factor), 1e36).astype(np.float32)
