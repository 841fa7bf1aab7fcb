"""A folder that any static host serves as the web map.

It holds the release's trees in place of tiles. The browser draws and counts from them, so the
folder has the same few files at any zoom and for any choice of slices.
"""

import gzip
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from geodp.accounting.statement import disclosure
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, transformer
from geodp.domain.errors import GeodpError
from geodp.export.destination import MARKER, contents
from geodp.export.drawing.surface import Surface
from geodp.export.options import Options
from geodp.export.webmap.appearance import Appearance
from geodp.export.webmap.description import describe
from geodp.geometry.extents import lonlat_extent
from geodp.release.density_map import DensityMap
from geodp.release.intervals import interval
from geodp.release.queries.traversal import PEAK_DEVIATIONS, WIDEST_STRIP
from geodp.release.rounding import STRIP_WEIGHT
from geodp.release.tree import Tree

MAX_CELLS = 1 << 22
"""Visitors download every cell, and their browsers hold about 100 bytes for each."""

_MESH_POINTS = 129


def write(release: DensityMap, folder: Path, options: Options) -> None:
    """Write the site, its privacy statement, and the list that marks them as geodp's own."""
    appearance = Appearance(
        title=options.title, basemap=options.basemap, attribution=options.attribution
    )
    release = DensityMap(release.manifest, list(release.slice_trees()), mask=release.mask)
    surface = Surface(release)
    if (cells := sum(len(tree.leaves) for tree in release.trees)) > MAX_CELLS:
        raise GeodpError(
            f"{cells:,} cells are too many for a browser to download; the limit is "
            f"{MAX_CELLS:,}. Choose fewer --slices, export .pmtiles, or use `geodp serve`."
        )
    mesh = _mesh(release.lattice)
    trees = map(_packed, release.estimates, surface.shades.estimates)
    packed = gzip.compress(b"".join([mesh.astype("<f8").tobytes(), *trees]), 6, mtime=0)
    # Not .gz, which some hosts would unpack on the way and others not.
    name = f"cells-{hashlib.sha256(packed).hexdigest()[:12]}.bin"
    layout = {
        "url": name,
        "nodes": [len(tree.rects) for tree in release.trees],
        "side": release.lattice.side,
        "extent": lonlat_extent(release.lattice),
        "meshPoints": len(mesh),
        "margin": _margin(release),
    }
    description = json.dumps(describe(surface, appearance) | {"packed": layout})
    files = appearance.files() | {name: packed, "map.json": description.encode()}
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / "PRIVACY.md").write_text(disclosure(release.manifest) + "\n", "utf-8")
    (folder / MARKER).write_text("\n".join(contents(folder)), "utf-8")


def _mesh(lattice: Lattice) -> np.ndarray:
    """Lattice coordinates on a grid of latitudes and longitudes, for the page to interpolate."""
    if lattice.crs == LONLAT:
        return lattice.side * np.array([[(0, 0), (1, 0)], [(0, 1), (1, 1)]])
    west, south, east, north = lonlat_extent(lattice)
    lon, lat = np.linspace((west, south), (east, north), _MESH_POINTS).T
    x, y = transformer(LONLAT, lattice.crs).transform(*np.meshgrid(lon, lat))
    with np.errstate(invalid="ignore"):
        mesh = np.stack(lattice.to_lattice(x, y), axis=-1)
    return np.where(np.isfinite(mesh), mesh, -1e12)


def _packed(tree: Tree, shades: Tree) -> bytes:
    """Nine columns of 32-bit words, byte by byte, arranged to compress well; see forest.js."""
    parents, is_leaf = np.maximum(tree.shape.parents, 0), tree.shape.is_leaf
    insets = np.abs(tree.rects - tree.rects[parents]).T
    counts = _rounded(tree.counts * is_leaf, 0)
    drawn = _rounded(shades.counts * is_leaf, 16)
    errors = _rounded(tree.variances, 13), _rounded(tree.within_cell_variances, 13)
    words = np.array([np.diff(parents, prepend=0), *insets, counts, drawn, *errors], "<i4")
    return words.view(np.uint8).reshape(len(words), -1, 4).swapaxes(1, 2).tobytes()


def _rounded(values: np.ndarray, dropped_bits: int) -> np.ndarray:
    """The bits of float32 values, with the lowest rounded away."""
    bits = values.astype(np.float32).view(np.int32)
    return (bits + (1 << dropped_bits >> 1)) >> dropped_bits << dropped_bits


def _margin(release: DensityMap) -> dict[str, Any]:
    """The terms from which the page works out a 95% interval, as the release does."""
    manifest, rounding = release.manifest, release.rounding
    share = manifest.kept_share if manifest.rescaled else None
    return {
        "quantile": float(interval(np.zeros(1), np.ones(1), 0.95, manifest)[1][0]),
        "sampling": 1 / share - 1 if share else 0,
        "scaleError": manifest.scale_error if share else 0,
        "clumping": manifest.clumping,
        "drift": manifest.drift,
        "scaledTotal": max(manifest.scaled_total, 1),
        "peakDeviations": PEAK_DEVIATIONS,
        "widestStrip": WIDEST_STRIP,
        "grid": rounding.cells.tolist(),
        "gridOrigin": [edge / rounding.spacing for edge in release.lattice.bounds[:2]],
        "onLine": STRIP_WEIGHT,
        "offLine": rounding.off_line,
    }
