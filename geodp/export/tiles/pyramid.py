"""Every tile of a release, down to a practical zoom."""

import os
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
from pmtiles.tile import zxy_to_tileid

from geodp.domain.errors import GeodpError
from geodp.export.tiles.mercator import Tile
from geodp.export.tiles.tiler import Tiler

MAX_TILES = 250_000
"""At the deepest zoom of one archive."""

_USUAL_TILES, _TILES_FOR_DETAIL = 5_000, 20_000
_MAGNIFIABLE = 2
"""Clients lose little by magnifying a tile by this many zooms."""

_BATCH = 256


def choose_zoom(tiler: Tiler, wanted: int | None, raster: bool) -> int:
    """The deepest zoom: as asked, else the one that shows the detail in a practical size."""
    tiles_at = cache(partial(_tiles_at, tiler, raster))

    def deepest(tiles: float, at_most: int) -> int:
        if tiles_at(at_most) <= tiles:
            return at_most
        return bisect_right(range(at_most), tiles, key=tiles_at) - 1

    if wanted is None:
        detailed = deepest(_TILES_FOR_DETAIL, max(tiler.max_zoom - _MAGNIFIABLE, 0))
        return max(deepest(_USUAL_TILES, tiler.max_zoom), detailed)
    if tiles_at(wanted) > MAX_TILES:
        raise GeodpError(
            f"--max-zoom {wanted} would take about {tiles_at(wanted):,.0f} tiles, and the limit is "
            f"{MAX_TILES:,}. Use {deepest(MAX_TILES, wanted)} or less: maps magnify the deepest "
            "zoom by themselves, and `geodp serve` makes any tile on demand."
        )
    return wanted


def all_tiles(tiler: Tiler, raster: bool) -> Iterator[tuple[Tile, bytes]]:
    """The tiles that hold anything, as PNG or gzipped MVT, in the order of PMTiles."""

    def make(tile: Tile) -> bytes:
        # An archive needs one tile, even an empty one.
        if raster:
            return tiler.png(*tile) if tile.z == 0 or tiler.shades_any(tile) else b""
        vector = tiler.vector(*tile)
        return zlib.compress(vector, 1, wbits=31) if tile.z == 0 or vector else b""

    level = [Tile(0, 0, 0)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        while level:
            below = []
            for start in range(0, len(level), _BATCH):
                batch = level[start : start + _BATCH]
                for tile, data in zip(batch, pool.map(make, batch), strict=True):
                    if data:
                        yield tile, data
                        below += tile.children if tile.z < tiler.max_zoom else []
            level = sorted(below, key=lambda tile: zxy_to_tileid(*tile))


def _tiles_at(tiler: Tiler, raster: bool, zoom: int) -> float:
    """About how many tiles of a zoom are not empty. No node needs more than it spans."""
    per_cell = tiler.cell_size * 2**zoom
    tree = (tiler.surface.shades if raster else tiler.release).tree
    x0, y0, x1, y1 = tree.rects.T
    tiles = np.maximum((x1 - x0) * per_cell[0], 1) * np.maximum((y1 - y0) * per_cell[1], 1)
    tiles[tree.shape.is_leaf & (tree.counts == 0)] = 0
    for nodes, offsets, heads in reversed(tree.shape.generations):
        tiles[heads] = np.minimum(tiles[heads], np.add.reduceat(tiles[nodes], offsets))
    return float(tiles[0])
