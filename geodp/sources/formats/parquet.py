"""Parquet and GeoParquet, streamed page by page."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.sources.files import File
from geodp.sources.layout import OPTIONS, not_points
from geodp.sources.table import BATCH_ROWS, PIECE_ROWS, Batch, Piece, Selection, Table
from geodp.sources.values.buffers import marked_as_bytes
from geodp.sources.values.cells import column_at, column_paths

_MOST_SHARES = min(os.cpu_count() or 1, 4)
_BUFFER_BYTES = 1 << 20
"""Buffered reading holds a page at a time, where the default holds a whole row group."""


def open_parquet(file: File, uses_geometry: bool) -> Table:
    """Read a file's footer."""
    with _opened(file) as parquet:
        schema, footer = parquet.schema_arrow, parquet.metadata
        sizes = [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]
    paths = column_paths(schema)
    geometry, crs = declared_geometry(file.name, schema, uses_geometry)
    if geometry is None and pa.binary() in schema.types:
        geometry, crs = _typed_geometry(footer)

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: paths[at] for role, at in selection.positions.items()}
        check_scalar_columns(file.name, schema, chosen)
        runs = _runs(sizes)
        return [
            Piece(partial(_read, file, groups, rows, chosen), len(rows)) for groups, rows in runs
        ]

    columns = tuple(".".join(path) for path in paths.values())
    dates = date_columns(schema)
    return Table(
        name=file.name, columns=columns, pieces=pieces, geometry=geometry, crs=crs, dates=dates
    )


def date_columns(schema: pa.Schema) -> frozenset[int]:
    """The positions of the columns of dates."""
    return frozenset(at for at, kind in enumerate(schema.types) if pa.types.is_date(kind))


def declared_geometry(name: str, schema: pa.Schema, is_used: bool) -> tuple[str | None, Any]:
    """The geometry column and its CRS, from GeoParquet's metadata or else GeoArrow's."""
    geo = json.loads((schema.metadata or {}).get(b"geo", b"{}"))
    column = geo.get("primary_column")
    if column in schema.names:
        about = geo["columns"][column]
        # Not `geometry_types`, which sums up the rows.
        kind = about.get("encoding", "WKB")
        crs = about.get("crs", LONLAT)
    else:
        extensions = {field.name: _extension(field) for field in schema}
        column = next((c for c, (kind, _) in extensions.items() if "geoarrow." in kind), None)
        if column is None:
            return None, None
        kind, crs = extensions[column][0], json.loads(extensions[column][1] or b"{}").get("crs")
    if is_used and ("linestring" in kind.lower() or "polygon" in kind.lower()):
        raise not_points(name)
    return column, json.dumps(crs) if isinstance(crs, dict) else crs


def check_scalar_columns(name: str, schema: pa.Schema, paths: Mapping[str, Sequence[str]]) -> None:
    """Refuse, by the schema alone, a column of lists or records where one value is needed."""
    for role in ("user", "category", "time", "clock", "count", "zone", "to_zone", "value"):
        if role in paths:
            kind = schema.field(paths[role][0]).type
            for member in paths[role][1:]:
                kind = getattr(kind, "storage_type", kind).field(member).type
            if pa.types.is_nested(kind):
                column = ".".join(paths[role])
                raise GeodpError(
                    f"{column!r} ({OPTIONS[role]}) in {name} holds lists or records. Name a column "
                    f"of numbers or text, or a record's member, as in '{column}.id'."
                )


def typed_batch(batch: pa.RecordBatch, paths: Mapping[str, Sequence[str]]) -> Batch:
    """The column for each role."""
    values = {role: column_at(batch, path) for role, path in paths.items()}
    if "user" in values:
        values["user"] = marked_as_bytes(values["user"])
    return Batch(values)


def _typed_geometry(footer: pq.FileMetaData) -> tuple[str | None, Any]:
    """The only column of Parquet's own geometry types, and its CRS."""
    # Before pyarrow 26, `logical_type.type` calls them unknown.
    typed = [c for c in footer.schema if str(c.logical_type).startswith(("Geometry", "Geography"))]
    if len(typed) != 1:
        return None, None
    crs = json.loads(typed[0].logical_type.to_json()).get("crs") or LONLAT
    if isinstance(crs, dict):
        return typed[0].path, json.dumps(crs)
    if crs.startswith("projjson:"):
        return typed[0].path, footer.metadata[crs.removeprefix("projjson:").encode()].decode()
    return typed[0].path, crs.replace("srid:", "EPSG:")


def _extension(field: pa.Field) -> tuple[str, bytes]:
    if isinstance(field.type, pa.ExtensionType):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    metadata = field.metadata or {}
    kind = metadata.get(b"ARROW:extension:name", b"").decode()
    return kind, metadata.get(b"ARROW:extension:metadata", b"")


def _runs(sizes: list[int]) -> Iterator[tuple[range, range]]:
    """Runs of row groups, each worth opening the file for, and the rows to take from each.

    A huge row group is shared among the cores, though each must decode the rows before its own.
    """
    start = rows = 0
    for group, size in enumerate(sizes, 1):
        rows += size
        if rows >= PIECE_ROWS or group == len(sizes):
            shares = max(min(_MOST_SHARES // len(sizes), rows // PIECE_ROWS), 1)
            for share in range(shares):
                yield (
                    range(start, group),
                    range(rows * share // shares, rows * (share + 1) // shares),
                )
            start, rows = group, 0


@contextmanager
def _opened(file: File) -> Iterator[pq.ParquetFile]:
    with ExitStack() as stack:
        if file.filesystem is None and file.seekable:
            source = stack.enter_context(pa.OSFile(os.fsencode(file.path)))
        else:
            source = stack.enter_context(file.open(seekable=True))
        yield pq.ParquetFile(
            source,
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",
        )


def _read(
    file: File, groups: range, rows: range, paths: dict[str, tuple[str, ...]]
) -> Iterator[Batch]:
    names = list(dict.fromkeys(path[0] for path in paths.values()))
    start = 0
    with _opened(file) as parquet:
        # Spark and Hive write INT96 times in UTC, which the type has no way to say.
        int96 = {column.path for column in parquet.schema if column.physical_type == "INT96"}
        for batch in parquet.iter_batches(BATCH_ROWS, list(groups), names, use_threads=False):
            own = batch[max(rows.start - start, 0) : rows.stop - start]
            values = dict(typed_batch(own, paths).values)
            if ".".join(paths.get("time", ())) in int96:
                values["time"] = values["time"].view(pa.timestamp(values["time"].type.unit, "UTC"))
            yield Batch(values)
            if (start := start + len(batch)) >= rows.stop:
                return
