"""Passes over a large public file in little memory, to refuse it before it is read whole.

They may stop short, as at a fault in the file. Reading the layer then tells what is wrong.
"""

import json
import warnings
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import ijson
import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray
from pyarrow import parquet

from geodp.domain.crs import LONLAT
from geodp.geometry import geojson
from geodp.geometry.gdal_paths import gdal_path

PARQUET = (".parquet", ".geoparquet")

_BATCH = 1024
_HEAD_BYTES = 1 << 16
_FAULTS = (OSError, RuntimeError, ijson.JSONError, pa.ArrowException, *geojson.NOT_GEOJSON)

Batches = Generator[tuple[NDArray[np.object_], Any], None, None]
"""Some shapes at a time, with their CRS or None."""


def skim_shapes(path: Path) -> Batches:
    """The shapes of a file that has one layer."""
    suffix = path.suffix.lower()
    with suppress(*_FAULTS):
        if suffix in PARQUET:
            yield from _parquet_shapes(path)
        elif suffix in geojson.SUFFIXES:
            yield from _geojson_shapes(path)
        else:
            yield from _gdal_shapes(path)


def has_more_features(path: Path, most: int) -> bool:
    """Whether a file that has one layer is seen to have more features than that."""
    suffix = path.suffix.lower()
    with suppress(*_FAULTS):
        if suffix in PARQUET:
            return parquet.read_metadata(path).num_rows > most
        if suffix in geojson.SUFFIXES:
            with path.open("rb") as file:
                return any(islice(_items(file, "features.item.type"), most, None))
        import pyogrio

        with _only_layer(path) as (source, layer):
            return pyogrio.read_info(source, layer, force_feature_count=True)["features"] > most
    return False


def _parquet_shapes(path: Path) -> Batches:
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 20) as file:
        geo = json.loads(file.metadata.metadata[b"geo"])
        crs = geo["columns"][geo["primary_column"]].get("crs", LONLAT)
        for batch in file.iter_batches(_BATCH, columns=[geo["primary_column"]]):
            yield _from_wkb(batch.column(0)), json.dumps(crs) if isinstance(crs, dict) else crs


def _geojson_shapes(path: Path) -> Batches:
    with path.open("rb") as file:
        member = None
        with suppress(ijson.IncompleteJSONError):
            member = next(_items(file.read(_HEAD_BYTES), "crs"), None)
        if (crs := geojson.named_crs(member)) is None:
            return
        file.seek(0)
        geometries = filter(None, _items(file, "features.item.geometry"))
        while shapes := list(map(geojson.shape_of, islice(geometries, _BATCH))):
            yield np.array(shapes), crs


def _items(text: Any, prefix: str) -> Iterator[Any]:
    """Without ``use_float``, ijson is slower, and crashes on very long numbers."""
    return ijson.items(text, prefix, use_float=True)


def _gdal_shapes(path: Path) -> Batches:
    import pyogrio

    options = {"columns": [], "batch_size": _BATCH, "use_pyarrow": True}
    with _only_layer(path) as layer, pyogrio.open_arrow(*layer, **options) as (about, batches):
        for batch in batches:
            yield _from_wkb(batch.columns[-1]), about["crs"]


@contextmanager
def _only_layer(path: Path) -> Iterator[tuple[str, str]]:
    """What GDAL calls the file and its layer. A ValueError says that it has not exactly one."""
    import pyogrio

    with gdal_path(path) as source, warnings.catch_warnings(action="ignore"):
        (layer,) = (name for name, kind in pyogrio.list_layers(source) if kind)
        yield source, layer


def _from_wkb(column: pa.Array) -> NDArray[np.object_]:
    return shapely.from_wkb(column.to_numpy(zero_copy_only=False), on_invalid="ignore")
