"""One table from tables on the same zones that were built apart."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.inference.tables import estimate_table
from geodp.release.table_estimate import TableEstimate, ValueCells
from geodp.release.zone_table import ZoneTable

_FINEST_STEP = 2.0**-20
_MOST_UNEVEN = 2
"""Tables whose variances differ by more are not estimated as if they had the same noise."""


def combined_table(
    manifest: Manifest, tables: Sequence[ZoneTable], labels: Sequence[str]
) -> ZoneTable:
    """``labels`` are those, in ``manifest``, of the tables' slices in turn.

    All entries are given the largest of the tables' variances, so intervals still hold.
    """
    order = [labels.index(label) for label in manifest.slices]
    factors = [table.manifest.scale_up / manifest.scale_up for table in tables]
    each = [(table.measurements, factor) for table, factor in zip(tables, factors, strict=True)]
    step = 1 if all(own.step == factor == 1 for own, factor in each) else _FINEST_STEP
    parts = np.hstack([np.rint(own.parts * (own.step * factor / step)) for own, factor in each])
    variances = [own.variance * factor**2 for own, factor in each]
    totals = [own.total for own, _ in each if own.total]
    measured = NoisyTable(
        parts.astype(np.int64)[:, order],
        step,
        max(own.scale * factor for own, factor in each),
        max(variances),
        all(own.gaussian for own, _ in each),
        tuple(np.sum(totals, axis=0).tolist()) if len(totals) == len(tables) else None,
    )
    zones = tables[0].zones
    if max(variances) <= _MOST_UNEVEN * min(variances):
        estimates = estimate_table(measured, zones.centres(manifest.lattice), zones.covered)
    else:
        counts = np.vstack([t.estimates.counts * f for t, f in zip(tables, factors, strict=True)])
        positions = [t.estimates.positions for t in tables if t.estimates.positions is not None]
        estimates = TableEstimate(counts, np.vstack(positions) if positions else None)
        estimates = estimates.of_slices(order)
    return ZoneTable(manifest, zones, estimates, measured)


def combined_values(
    manifest: Manifest, tables: Sequence[ValueCells], labels: Sequence[str]
) -> list[ValueCells]:
    """The value tables of combined maps, cut and ordered to follow the manifest's slices."""
    slices = [(table, at) for table in tables for at in range(len(table.estimates.counts))]
    by_label = dict(zip(labels, slices, strict=True))
    runs = groupby((by_label[label] for label in manifest.slices), lambda pair: pair[0])
    return [table.of_slices([at for _, at in run]) for table, run in runs]
