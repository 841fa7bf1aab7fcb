"""Tiles in one file: PMTiles and MBTiles."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pmtiles.tile import Compression, TileType, zxy_to_tileid
from pmtiles.writer import Writer

from geodp.export.options import Options
from geodp.export.tiles.mercator import Tile
from geodp.export.tiles.pyramid import all_tiles, choose_zoom
from geodp.export.tiles.tiler import Tiler
from geodp.release.density_map import DensityMap

Tiles = Iterator[tuple[Tile, bytes]]


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Write every zoom from 0 down, as vector tiles or as PNG."""
    tiler = Tiler(release)
    tiler.max_zoom = choose_zoom(tiler, options.max_zoom, options.raster)
    legend = json.dumps(list(zip(tiler.scale.breaks, tiler.scale.colours, strict=True)))
    facts = tiler.tilejson() | {"legend": legend}
    write_archive(path, all_tiles(tiler, options.raster), facts, options.raster)


def write_archive(path: Path, tiles: Tiles, tilejson: dict[str, Any], raster: bool) -> None:
    """Write PNG or gzipped vector tiles, which come in the order of PMTiles."""
    facts = tilejson | {"format": "png" if raster else "pbf", "type": "overlay"}
    del facts["tilejson"]
    if raster:
        del facts["vector_layers"]
    (_pmtiles if path.suffix.lower() == ".pmtiles" else _mbtiles)(path, tiles, facts)


def _pmtiles(path: Path, tiles: Tiles, facts: dict[str, Any]) -> None:
    vector = facts["format"] == "pbf"
    places = ("min_lon", "min_lat", "max_lon", "max_lat", "center_lon", "center_lat")
    degrees = zip(places, facts["bounds"] + facts["center"][:2], strict=True)
    header = {f"{place}_e7": round(value * 1e7) for place, value in degrees} | {
        "center_zoom": facts["center"][2],
        "tile_type": TileType.MVT if vector else TileType.PNG,
        "tile_compression": Compression.GZIP if vector else Compression.NONE,
    }
    with path.open("wb") as file:
        writer = Writer(file)
        for tile, data in tiles:
            writer.write_tile(zxy_to_tileid(*tile), data)
        writer.finalize(header, facts)


def _mbtiles(path: Path, tiles: Tiles, facts: dict[str, Any]) -> None:
    if layers := facts.pop("vector_layers", None):
        facts["json"] = json.dumps({"vector_layers": layers})
    texts = {
        name: ",".join(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in facts.items()
    }
    # Rows count from the south.
    rows = ((z, x, (1 << z) - 1 - y, data) for (z, x, y), data in tiles)
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(
                """PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
                PRAGMA application_id = 0x4d504258;
                CREATE TABLE metadata (name TEXT, value TEXT);
                CREATE TABLE tiles (
                    zoom_level INTEGER, tile_column INTEGER, tile_row INTEGER, tile_data BLOB);
                CREATE UNIQUE INDEX tile_index ON tiles (zoom_level, tile_column, tile_row);"""
            )
            database.executemany("INSERT INTO metadata VALUES (?, ?)", texts.items())
            database.executemany("INSERT INTO tiles VALUES (?, ?, ?, ?)", rows)
    except sqlite3.OperationalError as error:
        raise OSError(error) from None
