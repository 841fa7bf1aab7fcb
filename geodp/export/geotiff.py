"""A Cloud Optimized GeoTIFF of counts, whose overviews are sums."""

import math
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.io import MemoryFile
from rasterio.transform import Affine

from geodp.domain.arrays import Floats
from geodp.export.metadata import file_metadata
from geodp.export.options import Options
from geodp.geometry.grids import own_edges
from geodp.release.density_map import DensityMap
from geodp.release.overlay import areas_of

MAX_PIXELS = 1 << 28
_USUAL_SIDE = 4096
_BLOCK, _SMALLEST_OVERVIEW = 512, 128
_SETTINGS = {"overviews": "FORCE_USE_EXISTING", "compress": "DEFLATE", "level": 4}


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Write counts per pixel, in the release's CRS. Every level adds up to the total."""
    x, y = _edges(release, options.grid)
    levels = max(math.ceil(math.log2((max(len(x), len(y)) - 1) / _SMALLEST_OVERVIEW)), 0)
    # Whole numbers of pixels at every level keep the overviews in register with the base.
    x, y = (_padded(edges, 1 << levels) for edges in (x, y))
    place = Affine(np.ptp(x) / (len(x) - 1), 0, x[0], 0, -np.ptp(y) / (len(y) - 1), y[-1])
    profile = {"width": len(x) - 1, "height": len(y) - 1, "count": 1, "dtype": "float32"}
    profile |= {"driver": "GTiff", "crs": release.lattice.crs, "transform": place}
    counts = _counts(release, x, y)
    # GDAL works in memory, since it reports a full disk badly.
    with MemoryFile() as memory, MemoryFile() as optimized:
        with memory.open(**profile) as base:
            # GDAL cannot sum overviews. It makes room for them here, and they are filled below.
            base.build_overviews([2 << level for level in range(levels)])
            base.write(counts, 1)
            base.set_band_description(1, "count")
            base.update_tags(1, **_statistics(counts))
            base.update_tags(**file_metadata(release.manifest))
        for level in range(levels):
            counts = counts[::2] + counts[1::2]
            counts = counts[:, ::2] + counts[:, 1::2]
            with rasterio.open(memory.name, "r+", overview_level=level) as overview:
                overview.write(counts, 1)
        rasterio.shutil.copy(memory.name, optimized.name, driver="COG", **_SETTINGS)
        path.write_bytes(optimized.getbuffer())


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


def _statistics(counts: Floats) -> dict[str, float]:
    """Without these, GDAL would estimate them from an overview, whose sums are far larger."""
    mean = counts.mean(dtype=float)
    square = np.einsum("ij,ij", counts, counts, dtype=float) / counts.size
    facts = {"MINIMUM": counts.min(), "MAXIMUM": counts.max(), "MEAN": mean}
    facts["STDDEV"] = math.sqrt(max(square - mean**2, 0))
    return {f"STATISTICS_{name}": float(value) for name, value in facts.items()}


def _padded(edges: Floats, multiple: int) -> Floats:
    extra = np.arange(1, -(len(edges) - 1) % multiple + 1)
    return np.r_[edges, edges[-1] + extra * np.ptp(edges) / (len(edges) - 1)]


def _counts(release: DensityMap, x: Floats, y: Floats) -> Floats:
    """North up, and in single precision from the start: a strip at a time."""
    west, _, east, _ = release.lattice.to_map(release.lattice.whole)[0]
    counts, x = np.empty((len(y) - 1, len(x) - 1), np.float32), np.clip(x, west, east)
    for row in range(0, len(counts), _BLOCK):
        counts[::-1][row : row + _BLOCK] = release.raster(x, y[row : row + _BLOCK + 1])
    return counts
