"""GeoPackage, Shapefile and FlatGeobuf, streamed through GDAL."""

import io
import os
import struct
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyogrio

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.geometry.gdal_paths import gdal_path
from geodp.sources.files import File
from geodp.sources.formats.dbase import NumberField
from geodp.sources.formats.layers import choose_layer
from geodp.sources.table import BATCH_ROWS, Batch, Piece, Selection, Table
from geodp.sources.values.cells import to_numpy

_GEOMETRY = "geometry"
_SHAPEFILE = (".shp", ".shx", ".dbf", ".prj", ".cpg")
_NO_CRS = ("Undefined geographic SRS", "Undefined Cartesian SRS", "Undefined SRS")
_BYTES_PER_ROW = 64
_SQLITE = b"SQLite"


def open_gis(file: File, reading: Reading) -> Table:
    """Open the layer that was asked for, else the only one with geometries.

    A layer of lines is not refused, since writers declare the type from the rows: GDAL declares
    lines for a Shapefile with no geometry at all.
    """
    _configure_gdal()
    is_shapefile = file.suffix == ".shp"
    if is_shapefile:
        _check_shapefile(file)
    with ExitStack() as stack:
        source = stack.enter_context(_source(file))
        kinds = {str(layer): kind or "" for layer, kind in pyogrio.list_layers(source)}
        if is_shapefile:  # One with no shape in any row declares no type of geometry.
            kinds = {layer: kind or "Unknown" for layer, kind in kinds.items()}
        spatial = [layer for layer, kind in kinds.items() if kind]
        asked = None if file.member and len(kinds) == 1 else reading.layer
        layer = choose_layer(file.name, "layers", list(kinds), spatial or list(kinds), asked)
        options = {"layer": layer, "encoding": reading.encoding if is_shapefile else None}
        about, _ = stack.enter_context(pyogrio.open_arrow(source, **options))
        fields, crs = [str(name) for name in about["fields"]], about["crs"]
        dates = frozenset(at for at, kind in enumerate(about["dtypes"]) if kind == "datetime64[D]")

    def pieces(selection: Selection) -> list[Piece]:
        chosen = {role: [*fields, None][at] for role, at in selection.positions.items()}
        return [Piece(partial(_read, file, options, chosen), file.size // _BYTES_PER_ROW)]

    return Table(
        name=file.name,
        columns=(*fields, _GEOMETRY) if kinds[layer] else tuple(fields),
        pieces=pieces,
        dates=dates,
        geometry=_GEOMETRY if kinds[layer] else None,
        crs=None if crs is None or any(name in crs for name in _NO_CRS) else crs,
    )


def _read(file: File, options: dict[str, Any], fields: dict[str, str | None]) -> Iterator[Batch]:
    """Read the field for each role, where None stands for the geometry."""
    _configure_gdal()
    with ExitStack() as stack:
        source = stack.enter_context(_source(file))
        if file.head(len(_SQLITE)) == _SQLITE:
            _check_pages(source, options["layer"])
        digits = _id_digits(file, source, options, fields.get("user"), stack)
        stream = pyogrio.open_arrow(
            source,
            columns=[name for name in dict.fromkeys(fields.values()) if name is not None],
            batch_size=BATCH_ROWS,
            use_pyarrow=True,
            datetime_as_string=True,
            return_fids=file.suffix == ".shp",
            **options,
        )
        about, batches = stack.enter_context(stream)
        geometry, rows = about["geometry_name"] or "wkb_geometry", 0
        for batch in batches:
            rows += len(batch)
            values = {role: _column(batch, name or geometry) for role, name in fields.items()}
            if digits is not None:
                values["user"] = digits.take(to_numpy(batch.column(0), np.int64, 0))
            yield Batch(values)
        if file.suffix == ".fgb" and rows < pyogrio.read_info(source)["features"]:
            raise EOFError


def _check_pages(source: str | bytes, layer: str) -> None:
    """Refuse a damaged GeoPackage, of which GDAL would silently skip or repeat rows."""
    name = layer.replace("'", "''")
    _, found = pyogrio.read_arrow(source, sql=f"PRAGMA quick_check('{name}')")
    if found.column(0).to_pylist() != ["ok"]:
        raise OSError


def _column(batch: pa.RecordBatch, name: str) -> pa.Array:
    """A column, or nulls for the geometry of a Shapefile in which no row has one."""
    return batch.column(name) if name in batch.schema.names else pa.nulls(len(batch))


def _id_digits(
    file: File, source: str | bytes, options: dict[str, Any], name: str | None, stack: ExitStack
) -> NumberField | None:
    """A Shapefile's field of ids, if GDAL reads it as floats, as it does wide integers."""
    if file.suffix != ".shp" or name is None:
        return None
    about = pyogrio.read_info(source, **options)
    position = list(about["fields"]).index(name)
    if about["dtypes"][position] != "float64":
        return None
    return NumberField(stack.enter_context(file.beside(".dbf").open()), position)


def _configure_gdal() -> None:
    """Silence GDAL, whose messages quote features. Undoing this would expose other threads."""
    warnings.filterwarnings("ignore", module="pyogrio")
    warnings.filterwarnings("ignore", category=RuntimeWarning, module=f"contextlib|{__name__}")
    # FlatGeobuf's own Arrow stream gives a corrupt array after a feature with no geometry.
    settings = {"CPL_LOG": os.devnull, "OGR_FLATGEOBUF_STREAM_BASE_IMPL": True}
    pyogrio.set_gdal_config_options(settings)


@contextmanager
def _source(file: File) -> Iterator[str | bytes]:
    """A path that GDAL can open, or else the bytes."""
    if file.filesystem is None and file.codec is None:
        with gdal_path(file.path) as path:
            yield path if file.member is None else f"/vsizip/{{{path}}}/{file.member}"
    else:
        yield _bytes(file)


def _bytes(file: File) -> bytes:
    if file.suffix != ".shp":
        return file.head(None)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for suffix in _SHAPEFILE:
            with suppress(FileNotFoundError, KeyError):
                archive.writestr(f"layer{suffix}", file.beside(suffix).head(None))
    return packed.getvalue()


def _check_shapefile(file: File) -> None:
    """Refuse a Shapefile that is cut short, of which GDAL would silently read the start."""
    for suffix in (".shp", ".shx", ".dbf"):
        try:
            is_whole = _is_whole(file.beside(suffix))
        except (FileNotFoundError, KeyError):
            is_whole = suffix == ".dbf"  # Geometries can be read without their attributes.
        if not is_whole:
            raise GeodpError(
                f"The {suffix} file of {file.name} is missing or cut short. Copy all the "
                "Shapefile's files again."
            )


def _is_whole(file: File) -> bool:
    with file.open(seekable=True) as stream:
        head = stream.read(28).ljust(28, b"\xff")
        rows, header_bytes, row_bytes = struct.unpack_from("<IHH", head, 4)
        (words,) = struct.unpack_from(">I", head, 24)
        stated = header_bytes + rows * row_bytes if file.suffix == ".dbf" else 2 * words
        return stream.seek(0, os.SEEK_END) >= stated
