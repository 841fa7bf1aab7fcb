"""A table on zones in a release file: its zones, its estimates and its noisy entries."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from geodp.domain.arrays import Bools
from geodp.domain.crs import crs_name
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.geometry.regions import Polygons
from geodp.geometry.zones.listing import Zones
from geodp.release import container
from geodp.release.foreign_bytes import check_wkb, is_plain, read_arrow
from geodp.release.stored_entries import entry_arrays, read_entries
from geodp.release.table_estimate import TableEstimate

_BATCH = 1 << 15


class _StoredZones(Zones):
    """Zones whose counted areas stay WKB, in a quarter of the memory, until they are used.

    ``counted`` is null where the area is the outline as given.
    """

    _counted: pa.Array

    def __init__(self, layer: Any, id_column: str, counted: pa.Array, covered: Bools) -> None:
        vars(self).update(layer=layer, id_column=id_column, _counted=counted, covered=covered)

    @cached_property
    def shapes(self) -> Polygons:
        counted = np.concatenate([shapely.from_wkb(each) for each in _batches(self._counted)])
        return np.where(shapely.is_missing(counted), self.layer.geometry.to_numpy(), counted)


def write_table(
    path: str | os.PathLike[str],
    manifest: Manifest,
    zones: Zones,
    estimates: TableEstimate,
    measured: NoisyTable,
    overwrite: bool,
) -> None:
    layer = zones.layer
    given = layer.geometry.to_numpy()
    counted = zones.shapes.copy()
    counted[shapely.equals_identical(given, counted)] = None
    outlines = {
        name: pa.array(shapely.to_wkb(shapes, byte_order=1), pa.large_binary())
        for name, shapes in {"given": given, "counted": counted}.items()
    }
    noise, arrays = entry_arrays("table", estimates, measured)
    arrays |= {
        "zones/covered": zones.covered,
        "zones/attributes": _serialised(_attributes(layer.drop(columns=layer.geometry.name))),
        "zones/outlines": _serialised(pa.table(outlines)),
    }
    header = {
        "manifest": manifest.to_json(),
        "zones": {"id": zones.id_column, "crs": crs_name(layer.crs)},
        "table": noise,
    }
    container.write(path, header, arrays, overwrite)


def read_table(
    stored: container.Container, manifest: Manifest
) -> tuple[Zones, TableEstimate, NoisyTable]:
    """Unpack and check all three."""
    with stored.checked():
        shape = (len(manifest.slices) or 1, *[manifest.zones] * (1 + manifest.flows))
        valued = manifest.value_range is not None
        entries = read_entries(stored, "table", stored.header["table"], shape, valued)
        return _read_zones(stored, manifest.zones), *entries


def _read_zones(stored: container.Container, size: int) -> Zones:
    import geopandas

    header = stored.header["zones"]
    try:
        given, counted = _outlines(_table(stored, "zones/outlines", size))
        attributes = _table(stored, "zones/attributes", size)
        frame = attributes.to_pandas(integer_object_nulls=True).reset_index(drop=True)
    except (pa.ArrowException, shapely.errors.ShapelyError, AssertionError, OSError) as error:
        raise ValueError("malformed zones") from error
    ids = frame[header["id"]]
    has_names = frame.columns.is_unique and all(isinstance(name, str) for name in frame)
    has_ids = ids.notna().all() and ids.map(np.isscalar).all() and ids.is_unique
    if not (has_names and has_ids):
        raise ValueError("malformed zones")
    name = next(n for n in ("geometry", *(f"geometry_{i}" for i in range(99))) if n not in frame)
    outline = geopandas.GeoSeries(given, crs=crs_name(header["crs"]))
    layer = geopandas.GeoDataFrame(frame.assign(**{name: outline}), geometry=name)
    covered = stored.array("zones/covered", np.uint8, (size,)).astype(bool)
    return _StoredZones(layer, header["id"], counted, covered)


def _outlines(table: pa.Table) -> tuple[Polygons, pa.Array]:
    """Check both columns. Return the shapes as given, and the WKB of the counted areas."""
    outlines = []
    for batches in zip(*map(_batches, table.columns), strict=True):
        given, counted = map(_geometries, batches)
        shapes = np.where(shapely.is_missing(counted), given, counted)
        is_area = np.isin(shapely.get_type_id(shapes), (3, 6)) | shapely.is_empty(shapes)
        if not np.all(is_area & shapely.is_valid(shapes)):
            raise ValueError("malformed zones")
        outlines.append(given)
    # A copy, which does not keep the other column's bytes in memory.
    return np.concatenate(outlines), pa.concat_arrays(table.column(1).chunks)


def _batches(column: pa.Array | pa.ChunkedArray) -> Iterator[np.ndarray]:
    for start in range(0, len(column), _BATCH):
        yield np.array(column.slice(start, _BATCH).to_pylist(), object)


def _geometries(values: np.ndarray) -> np.ndarray:
    for content in filter(None, values):
        check_wkb(content)
    with np.errstate(invalid="ignore"):
        geometries = shapely.from_wkb(values)
    if not np.all(abs(shapely.get_coordinates(geometries)) < 1e15):
        raise ValueError("malformed geometry")
    return geometries


def _attributes(frame: Any) -> pa.Table:
    """A column that has no plain Arrow type, such as numbers mixed with text, is kept as text."""
    frame = frame.copy()
    for name, column in frame.items():
        with suppress(pa.ArrowException, TypeError, OverflowError):
            if is_plain(pa.array(column, from_pandas=True).type):
                continue
        frame[name] = column.astype(object).map(str, na_action="ignore").astype("string")
    return pa.Table.from_pandas(frame, preserve_index=False)


def _serialised(table: pa.Table) -> np.ndarray:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _table(stored: container.Container, name: str, rows: int) -> pa.Table:
    table = read_arrow(pa.py_buffer(stored.array(name, np.uint8)))
    if table.num_rows != rows:
        raise ValueError("wrong number of zones")
    return table
