"""Data in memory: pandas, geopandas, dask and polars frames, Arrow tables and arrays."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Context, Decimal, localcontext
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from geodp.domain.errors import GeodpError
from geodp.sources.formats.parquet import (
    check_scalar_columns,
    date_columns,
    declared_geometry,
    typed_batch,
)
from geodp.sources.layout import uses_geometry
from geodp.sources.names import folded, spellings
from geodp.sources.table import BATCH_ROWS, PIECE_ROWS, Batch, Piece, Selection, Table
from geodp.sources.values.buffers import UUID_BYTES, in_full, marked_as_bytes
from geodp.sources.values.cells import column_paths, from_numpy, spelled
from geodp.sources.values.members import member_at

NAME = "The input"
_POINT = 0


def open_frame(data: Any, named: Mapping[str, str]) -> Table:
    """Read the schema of data in memory, or of a lazy frame."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    if hasattr(data, "to_delayed"):
        return _open_dask(data, named)
    if "pandas" in libraries:
        return _open_pandas(data.to_frame() if data.ndim == 1 else data, named)
    if hasattr(data, "collect_batches"):
        return _open_lazy_polars(data)
    if hasattr(data, "__arrow_c_stream__"):
        return _open_arrow(pa.RecordBatchReader.from_stream(data).read_all(), uses_geometry(named))
    if isinstance(data, Mapping) or getattr(getattr(data, "dtype", None), "names", None):
        import pandas as pd

        # Given a list, pandas would make floats of all its ids for the sake of one None.
        has_lists = isinstance(data, Mapping) and any(isinstance(c, list) for c in data.values())
        with suppress(ValueError):
            data = pd.DataFrame(data, dtype=object if has_lists else None)
            return _open_pandas(data, named)
    return _open_array(data)


def _starts(length: int) -> range:
    return range(0, max(length, 1), PIECE_ROWS)


def _open_array(data: Any) -> Table:
    if isinstance(data, list | tuple):  # NumPy would take the shape from the items.
        data = np.fromiter(data, object, len(data))
    array = data if isinstance(data, np.ndarray) else np.array(data, object)
    if array.ndim == 1 and (array.dtype == object or not len(array)):
        array = np.fromiter((v for item in array for v in _as_pair(item)), object).reshape(-1, 2)
    if array.ndim != 2:
        raise GeodpError(
            f"Cannot read points from this {type(data).__name__}. Pass paths, a pandas, geopandas, "
            "dask or polars frame, an Arrow table, or an array of shape (n, 2)."
        )

    def pieces(selection: Selection) -> list[Piece]:
        runs = (array[start : start + PIECE_ROWS] for start in _starts(len(array)))
        return [Piece(partial(_read_array, selection.positions, run), len(run)) for run in runs]

    return Table(name=NAME, columns=_array_columns(array), pieces=pieces)


def _as_pair(item: Any) -> tuple[Any, Any]:
    """One of a list of shapely points, or of pairs that are not all pairs."""
    if getattr(item, "geom_type", None) == "Point" and not item.is_empty:
        return item.x, item.y
    item = item.tolist() if isinstance(item, np.ndarray) else item
    is_pair = isinstance(item, tuple | list) and len(item) == 2
    return tuple(item) if is_pair else (None, None)


def _array_columns(array: Any) -> tuple[str, ...]:
    if array.shape[1] != 2:
        raise GeodpError(
            "An array of points must have shape (n, 2), with x first. Transpose it, or pass a "
            "frame if it has other columns."
        )
    return ("x", "y")


def _read_array(positions: Mapping[str, int], array: Any) -> Iterator[Batch]:
    for start in range(0, len(array), BATCH_ROWS):
        rows = array[start : start + BATCH_ROWS]
        if rows.dtype.kind in "fiu":
            rows = np.asarray(np.ma.filled(rows.astype(np.float64, copy=False), np.nan))
            yield Batch({role: from_numpy(rows[:, at]) for role, at in positions.items()})
        else:
            yield Batch({role: spelled(rows[:, at].tolist()) for role, at in positions.items()})


def _open_arrow(table: pa.Table, uses_geometry: bool) -> Table:
    paths = column_paths(table.schema)
    geometry, crs = declared_geometry(NAME, table.schema, uses_geometry)

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: paths[at] for role, at in selection.positions.items()}
        check_scalar_columns(NAME, table.schema, chosen)
        needed = table.select(list({path[0] for path in chosen.values()}))
        runs = (needed.slice(start, PIECE_ROWS) for start in _starts(len(table)))
        return [Piece(_ArrowRun(chosen, run), len(run)) for run in runs]

    columns = tuple(".".join(path) for path in paths.values())
    return Table(
        name=NAME,
        columns=columns,
        pieces=pieces,
        geometry=geometry,
        crs=crs,
        dates=date_columns(table.schema),
    )


@dataclass(frozen=True)
class _ArrowRun:
    """Reads a slice of a table."""

    paths: Mapping[str, tuple[str, ...]]
    table: pa.Table

    def __call__(self) -> Iterator[Batch]:
        for batch in self.table.to_batches(BATCH_ROWS):
            yield typed_batch(batch, self.paths)

    def __reduce__(self) -> tuple[Any, ...]:
        # Arrow would pickle the whole table with each slice of it.
        copies = [pa.concat_batches([batch]) for batch in self.table.to_batches()]
        return _ArrowRun, (self.paths, pa.Table.from_batches(copies, self.table.schema))


def _open_lazy_polars(frame: Any) -> Table:
    schema = frame.limit(0).collect().to_arrow().schema
    paths = column_paths(schema)

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: paths[at] for role, at in selection.positions.items()}
        check_scalar_columns(NAME, schema, chosen)
        needed = frame.select(list({path[0] for path in chosen.values()}))
        return [Piece(partial(_read_lazy_polars, chosen, needed))]

    return replace(_open_arrow(schema.empty_table(), False), pieces=pieces)


def _read_lazy_polars(paths: Mapping[str, tuple[str, ...]], frame: Any) -> Iterator[Batch]:
    for rows in frame.collect_batches():
        yield from _ArrowRun(paths, rows.to_arrow())()


@dataclass(frozen=True)
class _Member:
    """The label of a member of the records in a column."""

    label: Any
    path: str

    def __str__(self) -> str:
        return f"{self.label}.{self.path}"


def _labels(frame: Any, named: Mapping[str, str]) -> list[Any]:
    """Columns, then named levels of the index, where a person's id often is, then named members."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    labels = [*frame.columns, *levels]
    records = [
        label
        for label, dtype in frame.dtypes.items()
        if dtype == np.dtype(object) or dtype.name.startswith("struct<")
    ]
    for name in dict.fromkeys(each for given in named.values() for each in spellings(given)):
        if "|" not in name and folded(name) not in (folded(str(label)) for label in labels):
            owners = (label for label in records if name.startswith(f"{label}."))
            labels += [_Member(label, name.removeprefix(f"{label}.")) for label in owners][:1]
    return labels


def _open_pandas(frame: Any, named: Mapping[str, str]) -> Table:
    labels = _labels(frame, named)
    geometries = [label for label, dtype in frame.dtypes.items() if dtype.name == "geometry"]
    active = getattr(frame, "active_geometry_name", None)
    geometry = active if active in geometries else next(iter(geometries), None)

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: labels[at] for role, at in selection.positions.items()}
        needed = frame[_stored(frame, chosen)]
        runs = (needed.iloc[start : start + PIECE_ROWS] for start in _starts(len(frame)))
        return [Piece(partial(_read_pandas, chosen, run), len(run)) for run in runs]

    return Table(
        name=NAME,
        columns=tuple(map(str, labels)),
        pieces=pieces,
        geometry=None if geometry is None else str(geometry),
        crs=None if geometry is None else frame[geometry].array.crs,
    )


def _stored(frame: Any, labels: Mapping[str, Any]) -> list[Any]:
    owners = (label.label if isinstance(label, _Member) else label for label in labels.values())
    return [label for label in dict.fromkeys(owners) if label in frame.columns]


def _read_pandas(labels: Mapping[str, Any], frame: Any) -> Iterator[Batch]:
    for start in range(0, len(frame), BATCH_ROWS):
        rows = frame.iloc[start : start + BATCH_ROWS]
        yield Batch({role: _to_arrow(_column(rows, label), role) for role, label in labels.items()})


def _column(rows: Any, label: Any) -> Any:
    if isinstance(label, _Member):
        import pandas as pd

        members = [member_at(record, label.path) for record in rows[label.label].tolist()]
        return pd.Series(members, dtype=object)
    return rows[label] if label in rows.columns else rows.index.get_level_values(label)


def _to_arrow(column: Any, role: str) -> pa.Array:
    """A typed column as it is. Arrow would infer a type for objects, so those become text."""
    if column.dtype.name == "geometry":
        return _geometries(np.asarray(column.array))
    if column.dtype.name == "category":
        codes = column.array.codes
        return _to_arrow(column.array.categories, role).take(pa.array(codes, mask=codes < 0))
    # Python's strings can hold lone surrogates, which Arrow refuses.
    if column.dtype == object or getattr(column.dtype, "storage", None) == "python":
        with localcontext(Context(traps=[])):  # A signalling NaN would raise.
            values = np.where(column.isna(), None, column.to_numpy(object))
        return spelled(map(_as_id, values) if role == "user" else values)
    array = pa.array(column.array, from_pandas=True)
    array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return marked_as_bytes(array) if role == "user" else array


def _as_id(value: Any) -> Any:
    """An object as the value that a typed column would hold. A collection is no id."""
    if type(value) is str:
        return value
    if isinstance(value, Decimal | float | np.floating):
        return in_full(value)
    if isinstance(value, bytes | bytearray | memoryview) and len(value) == UUID_BYTES:
        return value if bytes(value).isdigit() else value.hex()
    return None if isinstance(value, Mapping | list | set | np.ndarray) else value


def _geometries(geometries: Any) -> pa.Array:
    import shapely

    if (shapely.get_type_id(geometries) > _POINT).any():
        return spelled(shapely.to_wkb(geometries))
    corners = shapely.bounds(geometries)
    return pa.StructArray.from_arrays([from_numpy(corners[:, i]) for i in (0, 1)], ["x", "y"])


def _open_dask(data: Any, named: Mapping[str, str]) -> Table:
    if hasattr(type(data), "chunks"):
        columns = _array_columns(data if data.ndim == 2 else np.empty((0, 0)))
        blocks = data.rechunk({1: -1}).to_delayed().ravel()
        return Table(
            name=NAME,
            columns=columns,
            pieces=lambda s: [Piece(partial(_read_array, s.positions), needs=b) for b in blocks],
        )
    frame = data.to_frame() if data.ndim == 1 else data
    empty = frame._meta  # noqa: SLF001
    table, labels = _open_pandas(empty, named), _labels(empty, named)

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: labels[at] for role, at in selection.positions.items()}
        partitions = frame[_stored(empty, chosen)].to_delayed()
        return [Piece(partial(_read_pandas, chosen), needs=needs) for needs in partitions]

    return replace(table, pieces=pieces)
