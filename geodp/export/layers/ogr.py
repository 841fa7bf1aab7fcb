"""The formats that GDAL writes: GeoPackage, GeoJSON, FlatGeobuf and Shapefile."""

import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import geopandas
import pandas
import pyarrow
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError

from geodp.domain.crs import LONLAT
from geodp.domain.errors import GeodpError
from geodp.export.layers.attributes import attributes, is_too_wide, unused
from geodp.export.layers.spool import Spool
from geodp.export.layers.style import Style, style_table
from geodp.export.metadata import slice_lines
from geodp.export.options import LAYER

MAX_INDEXED_ROWS = 3_000_000
"""A FlatGeobuf's spatial index is built in memory, so a longer file has none."""

_NO_DATE = "1970-01-01"
"""Stands where a format demands the time of writing, so that equal exports are equal files."""

_CONFIG = {
    "OGR_CURRENT_DATE": f"{_NO_DATE}T00:00:00.000Z",
    "OGR_GPKG_MAX_RAM_USAGE_RTREE": str(300 << 20),  # The rest of the index is built on disk.
}
_SINGLE = {
    "Point": shapely.multipoints,
    "LineString": shapely.multilinestrings,
    "Polygon": shapely.multipolygons,
}


def ogr_table(frame: geopandas.GeoDataFrame, ending: str) -> pyarrow.Table:
    """The rows under names and types that the format keeps."""
    names, fields, arrays = [str(frame.geometry.name)], [], []
    for name, array in attributes(frame).items():
        facts = None
        if pyarrow.types.is_timestamp(array.type) and array.type.tz not in (None, "UTC"):
            # GDAL knows offsets and no time zones, and takes each row's offset from text.
            array, facts = _texts(array.to_pandas()), {"GDAL:OGR:type": "DateTime"}
        elif is_too_wide(pandas.Series(pandas.arrays.ArrowExtensionArray(array)), ending):
            array = array.cast(pyarrow.string())
        # GDAL takes names that differ only in case for one column.
        names.append(unused(name, names))
        fields.append(pyarrow.field(names[-1], array.type, metadata=facts))
        arrays.append(array)
    wkb = pyarrow.array(shapely.to_wkb(frame.geometry.to_numpy()), pyarrow.binary())
    return pyarrow.table([*arrays, wkb], schema=pyarrow.schema([*fields, (names[0], wkb.type)]))


def _texts(column: pandas.Series) -> pyarrow.Array:
    return pyarrow.array(column.astype("string"), from_pandas=True)


def write_ogr(layer: Spool, path: Path, metadata: Mapping[str, str], style: Style | None) -> None:
    """Write rows that :func:`ogr_table` made. A style needs a GeoPackage."""
    batches, kind = layer.batches(), min(layer.kinds) if len(layer.kinds) == 1 else "Unknown"
    for single, gather in _SINGLE.items():
        if path.suffix.lower() == ".fgb" and layer.kinds == {single, f"Multi{single}"}:
            batches, kind = _promoted(batches, gather), f"Multi{single}"
    epsg = layer.crs and layer.crs.to_epsg()
    pyogrio.set_gdal_config_options(_CONFIG)
    try:
        with _plainly_named(path) as plain, warnings.catch_warnings(action="ignore"):
            pyogrio.write_arrow(
                pyarrow.RecordBatchReader.from_batches(layer.schema, batches),
                plain,
                LAYER,
                geometry_name=layer.geometry,
                geometry_type=kind + " Z" * (layer.has_z and kind != "Unknown"),
                crs=f"EPSG:{epsg}" if epsg else layer.crs and layer.crs.to_wkt("WKT1_GDAL"),
                **_settings(layer, plain.suffix, metadata),
            )
            if style:
                table = style_table(LAYER, unused("geom", layer.schema.names), style)
                pyogrio.write_dataframe(table, plain, "layer_styles", "GPKG")
    except (DataSourceError, DataLayerError) as error:
        reason = str(error).replace(str(plain), path.name)
        raise GeodpError(f"Could not write {path.name}: {reason} Try .parquet.") from None
    finally:
        pyogrio.set_gdal_config_options(dict.fromkeys(_CONFIG))


def _promoted(batches: Iterator[pyarrow.RecordBatch], gather: Any) -> Iterator[pyarrow.RecordBatch]:
    """Make each shape a collection, for a format that holds one type of geometry."""
    for batch in batches:
        shapes = shapely.from_wkb(batch.columns[-1].to_numpy(zero_copy_only=False))
        single = (shapely.get_type_id(shapes) < 4) & ~shapely.is_missing(shapes)
        shapes[single] = gather(shapes[single, None])
        wkb = pyarrow.array(shapely.to_wkb(shapes), pyarrow.binary())
        yield pyarrow.record_batch([*batch.columns[:-1], wkb], schema=batch.schema)


@contextmanager
def _plainly_named(path: Path) -> Iterator[Path]:
    """A stand-in for a path that pyogrio might take for a URL, and so write somewhere else."""
    beside = None if set("!;?") & set(str(path.parent.absolute())) else path.parent.absolute()
    with tempfile.TemporaryDirectory(dir=beside) as folder:
        plain = Path(folder, LAYER + path.suffix.lower())
        yield plain
        for file in plain.parent.iterdir():
            shutil.move(file, path if file == plain else path.with_suffix(file.suffix))


def _settings(layer: Spool, ending: str, metadata: Mapping[str, str]) -> dict[str, Any]:
    lines = [metadata.get("description", ""), *slice_lines(metadata) * (ending != ".gpkg")]
    options: dict[str, Any] = {"DESCRIPTION": "\n".join(lines)}
    if ending == ".gpkg":
        # A layer's own "fid" or "geom" attribute must not be taken for the file's.
        names = layer.schema.names
        options |= {"FID": unused("fid", names), "GEOMETRY_NAME": unused("geom", names)}
        return {"driver": "GPKG", "layer_options": options, "layer_metadata": dict(metadata)}
    if ending == ".fgb":
        options["SPATIAL_INDEX"] = not layer.has_gaps and layer.rows <= MAX_INDEXED_ROWS
        return {"driver": "FlatGeobuf", "layer_options": options}
    if ending == ".shp":
        return {"driver": "ESRI Shapefile", "layer_options": {"DBF_DATE_LAST_UPDATE": _NO_DATE}}
    # Under the RFC, GDAL reprojects, turns the rings and cuts at the antimeridian. It would also
    # take a shape nearly as wide as the world for a narrow one that lies across that line.
    may_cross = layer.crs not in (LONLAT, None) or layer.farthest_x > 180
    options |= {"RFC7946": True, "WRAPDATELINE": bool(may_cross), "COORDINATE_PRECISION": 9}
    return {"driver": "GeoJSON", "layer_options": options}
