"""How much time some slices take in."""

from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest

_LONGEST = timedelta(days=100 * 366)


def days(manifest: "Manifest") -> float | None:
    """The wall-clock days that a release's slices take in; None if it declares no periods."""
    axis = manifest.slice_axis
    if axis is None or axis.periods is None:
        return None
    spans = axis.periods.spans
    if spans[-1].end - spans[0].start > _LONGEST:
        return None
    timed = [at for at, factor in enumerate(axis.factors) if factor.kind != "category"]
    factors = [axis.factors[at] for at in timed]
    chosen = np.zeros([len(factor.labels) for factor in factors], bool)
    chosen[tuple(axis.positions(manifest.slices).T[timed])] = True
    # Between these moments, nothing moves from one slice to another.
    edges = np.array(spans, "datetime64[s]").ravel()
    hours = np.arange(*edges[[0, -1]].astype("datetime64[h]") + np.timedelta64(1, "h"))
    moments = np.unique(np.r_[edges, hours.astype(edges.dtype)])
    index = np.array([factor.of_times(moments[:-1]) for factor in factors])
    counted = chosen[tuple(index)] & (index >= 0).all(axis=0)
    return float(np.diff(moments)[counted].sum() / np.timedelta64(1, "D"))
