"""A table's estimates and noisy entries in a release file: on zones, or in a map's value cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.release.container import Arrays, Container
from geodp.release.soundness import conforms
from geodp.release.table_estimate import TableEstimate, ValueCells


def entry_arrays(name: str, estimates: TableEstimate, measured: NoisyTable) -> tuple[Any, Arrays]:
    """The description of the noise, for the header, and arrays whose names start so."""
    arrays = {f"{name}/{key}": array for key, array in vars(estimates).items() if array is not None}
    described = {key: value for key, value in vars(measured).items() if key != "parts"}
    return described, arrays | {f"{name}/parts": measured.parts}


def read_entries(
    stored: Container, name: str, described: Any, shape: Sequence[int], valued: bool
) -> tuple[TableEstimate, NoisyTable]:
    """Call it within ``stored.checked()``."""
    # Unpacking takes room of its own, so the largest array comes first.
    measured = NoisyTable(
        stored.array(f"{name}/parts", np.int64, (1 + valued, *shape)), **described
    )
    keys = ["counts", *["positions"] * valued]
    estimates = TableEstimate(*(stored.array(f"{name}/{key}", np.float64, shape) for key in keys))
    scalars = (measured.step, measured.scale, measured.variance, *(measured.total or ()))
    is_sound = all(conforms(each, float) and abs(each) < 1e60 for each in scalars)
    if not (is_sound and min(scalars[:3]) > 0 and len(scalars) in (3, 5)):
        raise ValueError("malformed measurements")
    if not estimates.is_well_formed():
        raise ValueError("malformed estimates")
    return estimates, measured


def value_arrays(tables: Sequence[ValueCells]) -> tuple[list[Any], Arrays]:
    """The header's entry for a map's values, and their arrays."""
    described = []
    arrays: dict[str, np.ndarray] = {}
    for number, table in enumerate(tables):
        noise, entries = entry_arrays(f"values/{number}", table.estimates, table.measured)
        described.append({"shape": table.estimates.counts.shape, "noise": noise})
        arrays |= entries | {f"values/{number}/rects": table.rects}
    return described, arrays


def read_values(stored: Container, manifest: Manifest) -> tuple[ValueCells, ...]:
    """Call it within ``stored.checked()``."""
    tables = []
    for number, described in enumerate(stored.header.get("values", ())):
        name, (slices, cells) = f"values/{number}", described["shape"]
        rects = stored.array(f"{name}/rects", np.int32, (cells, 4))
        if (
            rects.min() < 0
            or rects.max() > manifest.lattice.side
            or np.any(rects[:, :2] >= rects[:, 2:])
        ):
            raise ValueError("malformed cells")
        entries = read_entries(stored, name, described["noise"], (slices, cells), True)
        tables.append(ValueCells(rects, *entries))
    wanted = 0 if manifest.value_range is None else len(manifest.slices) or 1
    if sum(len(table.estimates.counts) for table in tables) != wanted:
        raise ValueError("wrong number of slices")
    return tuple(tables)
