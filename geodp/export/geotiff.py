"""A Cloud Optimized GeoTIFF of counts, whose overviews are sums."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.io import MemoryFile
from rasterio.transform import Affine
from rasterio.windows import Window, subdivide

from geodp.domain.arrays import Floats
from geodp.export.metadata import file_metadata
from geodp.export.options import Options
from geodp.geometry.grids import own_edges
from geodp.release.density_map import DensityMap
from geodp.release.overlay import areas_of

MAX_PIXELS = 1 << 28
_USUAL_SIDE = 4096
_BLOCK, _SMALLEST_OVERVIEW = 512, 128
_RUN, _CACHE_BYTES = 8 * _BLOCK, 64 << 20
_DRAFT = {"tiled": True, "compress": "ZSTD", "zstd_level": 1, "sparse_ok": True}
_SETTINGS = {"overviews": "FORCE_USE_EXISTING", "compress": "DEFLATE", "level": 4}


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Write counts per pixel, in the release's CRS. Every level adds up to the total."""
    x, y = _edges(release, options.grid)
    levels = _levels(len(x) - 1, len(y) - 1)
    # Whole numbers of pixels at every level keep the overviews in register with the base.
    x, y = (_padded(edges, 1 << levels) for edges in (x, y))
    place = Affine(np.ptp(x) / (len(x) - 1), 0, x[0], 0, -np.ptp(y) / (len(y) - 1), y[-1])
    profile = {"width": len(x) - 1, "height": len(y) - 1, "count": 1, "dtype": "float32"}
    profile |= {"driver": "GTiff", "crs": release.lattice.crs, "transform": place}
    # GDAL works in memory, since it reports a full disk badly.
    with rasterio.Env(GDAL_CACHEMAX=_CACHE_BYTES), MemoryFile() as memory, MemoryFile() as final:
        with memory.open(**profile, **_DRAFT) as base:
            # GDAL cannot sum overviews. It makes room for them here, and they are filled below.
            base.build_overviews([2 << level for level in range(levels)])
            halved = _fill(base, release, x, y, bool(levels))
            base.set_band_description(1, "count")
            base.update_tags(**file_metadata(release.manifest))
        for level in range(levels):
            halved = _halved(halved) if level else halved
            with rasterio.open(memory.name, "r+", overview_level=level) as overview:
                for window in subdivide(Window(0, 0, *halved.shape[::-1]), _BLOCK, _RUN):
                    overview.write(halved[window.toslices()], 1, window=window)
        del halved
        rasterio.shutil.copy(memory.name, final.name, driver="COG", **_SETTINGS)
        path.write_bytes(final.getbuffer())


def _levels(width: int, height: int) -> int:
    """The number of overviews. A strip gets fewer, or it would be padded to many times its size."""
    wanted = math.ceil(math.log2(max(width, height) / _SMALLEST_OVERVIEW))
    most = max(1.25 * width * height, 2 * _USUAL_SIDE**2)
    sizes = {n: math.prod(v + -v % (1 << n) for v in (width, height)) for n in range(wanted + 1)}
    return max((n for n, size in sizes.items() if size <= most), default=0)


def _fill(base: Any, release: DensityMap, x: Floats, y: Floats, halving: bool) -> Floats:
    """Write the pixels, north up, a window at a time. Return the first overview if ``halving``."""
    west, _, east, _ = release.lattice.to_map(release.lattice.whole)[0]
    x, y, summaries = np.clip(x, west, east), y[::-1], []
    halved = np.empty((base.height // 2 * halving, base.width // 2), np.float32)
    for window in subdivide(Window(0, 0, base.width, base.height), _BLOCK, _RUN):
        (top, bottom), (left, right) = window.toranges()
        counts = release.raster(x[left : right + 1], y[top : bottom + 1][::-1])
        base.write(counts := counts[::-1].astype(np.float32), 1, window=window)
        squares = np.einsum("ij,ij", counts, counts, dtype=float)
        summaries.append((counts.min(), counts.max(), counts.sum(dtype=float), squares))
        if halving:
            halved[top // 2 : bottom // 2, left // 2 : right // 2] = _halved(counts)
    base.update_tags(1, **_statistics(np.array(summaries), base.width * base.height))
    return halved


def _halved(counts: Floats) -> Floats:
    counts = counts[::2] + counts[1::2]
    return counts[:, ::2] + counts[:, 1::2]


def _edges(release: DensityMap, metres: float | None) -> tuple[Floats, Floats]:
    """Pixels of the given size, else as fine as the release's detail, up to a practical number."""
    lattice = release.lattice
    if metres is not None:
        return own_edges(lattice, metres, MAX_PIXELS)
    finest = math.sqrt(min(areas_of(tree.rects).min() for tree in release.trees))
    # Twice as fine as the finest cell, so that a pixel seldom blurs two cells.
    side = min(1 << math.ceil(math.log2(2 * lattice.side / finest)), lattice.side, _USUAL_SIDE)
    west, south, east, north = lattice.to_map(lattice.whole)[0]
    return np.linspace(west, east, side + 1), np.linspace(south, north, side + 1)


def _statistics(summaries: Floats, pixels: int) -> dict[str, float]:
    """From each window's least, greatest, sum and sum of squares.

    Without these, GDAL would estimate them from an overview, whose sums are far larger.
    """
    mean, square = summaries[:, 2:].sum(axis=0) / pixels
    facts = {"MINIMUM": summaries[:, 0].min(), "MAXIMUM": summaries[:, 1].max(), "MEAN": mean}
    facts["STDDEV"] = math.sqrt(max(square - mean**2, 0))
    return {f"STATISTICS_{name}": float(value) for name, value in facts.items()}


def _padded(edges: Floats, multiple: int) -> Floats:
    extra = np.arange(1, -(len(edges) - 1) % multiple + 1)
    return np.r_[edges, edges[-1] + extra * np.ptp(edges) / (len(edges) - 1)]
