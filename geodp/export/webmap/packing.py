"""A release's figures as one compressed file, from which the browser draws and counts."""

import gzip
import hashlib

import numpy as np

from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, transformer
from geodp.domain.errors import GeodpError
from geodp.domain.measurements import NoisyTable
from geodp.export.drawing.surface import Surface
from geodp.export.webmap.geojson import Json
from geodp.export.webmap.terms import map_terms, table_terms
from geodp.geometry.extents import lonlat_extent
from geodp.release.table_estimate import TableEstimate
from geodp.release.tree import Tree
from geodp.release.zone_table import ZoneTable

MAX_CELLS = 1 << 22
"""Visitors download every cell or entry, and their browsers hold up to 100 bytes for each."""

Arrays = dict[str, np.ndarray]
_MESH_POINTS = 129
_TAG = b"geodp\0\0\0"


def packed(shown: Surface | ZoneTable) -> tuple[Json, bytes]:
    """What the page needs to read the file, among which is its name; and the file."""
    arrays, layout = _of_map(shown) if isinstance(shown, Surface) else _of_table(shown)
    content, index = bytearray(_TAG), {}
    for name, array in arrays.items():
        index[name] = (array.dtype.str[1:], len(content), array.size)
        content += array.astype(array.dtype.newbyteorder("<")).tobytes() + bytes(-array.nbytes % 8)
    file = gzip.compress(content, 6, mtime=0)
    # Not .gz, which some hosts would refuse or rename.
    url = f"cells-{hashlib.sha256(file).hexdigest()[:12]}.bin"
    return layout | {"url": url, "bytes": len(content), "arrays": index}, file


def _of_map(surface: Surface) -> tuple[Arrays, Json]:
    release = surface.release
    _check_size(sum(len(tree.leaves) for tree in release.estimates), "cells")
    arrays = {"mesh": _mesh(release.lattice)}
    for number, pair in enumerate(zip(release.estimates, surface.shades.estimates, strict=True)):
        arrays |= {f"{number}/{name}": _planes(words) for name, words in _of_tree(*pair).items()}
    if profiles := release.profiles:
        arrays |= {
            "nodes": profiles.nodes.astype(np.int32),
            "precisions": profiles.precisions.astype(np.float32),
            "clumping": profiles.clumping.astype(np.float32),
            "shares": _planes(_rounded(profiles.shares.T, 0)),
        }
    for number, cells in enumerate(release.values):
        own = _of_entries(cells.estimates, cells.measured) | {"rects": cells.rects.astype(np.int32)}
        arrays |= {f"values/{number}/{name}": array for name, array in own.items()}
    layout = {
        "valueVariances": [cells.measured.variance for cells in release.values],
        "trees": len(release.estimates),
        "extent": lonlat_extent(release.lattice),
        "meshPoints": len(arrays["mesh"]),
    }
    return arrays, layout | {"terms": map_terms(release)}


def _of_table(table: ZoneTable) -> tuple[Arrays, Json]:
    arrays = _of_entries(table.estimates, table.measurements)
    layout = {"shape": table.estimates.counts.shape, "terms": table_terms(table)}
    return arrays | {"covered": table.zones.covered.astype(np.uint8)}, layout


def _of_entries(estimates: TableEstimate, measured: NoisyTable) -> Arrays:
    _check_size(estimates.counts.size, "entries")
    columns = {"counts": _rounded(estimates.counts, 0)}
    if estimates.positions is not None:
        columns["values"] = _rounded(estimates.counts * estimates.positions, 0)
    for number, part in enumerate(measured.parts):
        columns[f"parts/{number}"] = _rounded(part * measured.step, 0)
    return {name: _planes(words) for name, words in columns.items()}


def _check_size(size: int, what: str) -> None:
    if size > MAX_CELLS:
        raise GeodpError(
            f"{size:,} {what} are too many for a browser to download; the limit is "
            f"{MAX_CELLS:,}. Choose fewer --slices, export .pmtiles, or use `geodp serve`."
        )


def _mesh(lattice: Lattice) -> np.ndarray:
    """Lattice coordinates on a grid of latitudes and longitudes, for the page to interpolate."""
    if lattice.crs == LONLAT:
        return lattice.side * np.array([[(0, 0), (1, 0)], [(0, 1), (1, 1)]], float)
    west, south, east, north = lonlat_extent(lattice)
    lon, lat = np.linspace((west, south), (east, north), _MESH_POINTS).T
    x, y = transformer(LONLAT, lattice.crs).transform(*np.meshgrid(lon, lat))
    with np.errstate(invalid="ignore"):
        mesh = np.stack(lattice.to_lattice(x, y), axis=-1)
    return np.where(np.isfinite(mesh), mesh, -1e12)


def _of_tree(tree: Tree, shades: Tree) -> Arrays:
    """Columns of 32-bit words, arranged to compress well; see forest.js."""
    parents, is_leaf = np.maximum(tree.shape.parents, 0), tree.shape.is_leaf
    insets = np.abs(tree.rects - tree.rects[parents]).T
    return dict(zip(("x0", "y0", "x1", "y1"), insets, strict=True)) | {
        "parents": np.diff(parents, prepend=0),
        "counts": _rounded(tree.counts * is_leaf, 0),
        "shades": _rounded(shades.counts * is_leaf, 16),
        "variances": _rounded(tree.variances, 13),
        "within": _rounded(tree.within_cell_variances, 13),
    }


def _rounded(values: np.ndarray, dropped_bits: int) -> np.ndarray:
    """The bits of float32 values, with the lowest rounded away."""
    bits = values.astype(np.float32).view(np.int32)
    return (bits + (1 << dropped_bits >> 1)) >> dropped_bits << dropped_bits


def _planes(words: np.ndarray) -> np.ndarray:
    """The first byte of every word, then the second, and so on."""
    return words.astype("<i4").ravel().view(np.uint8).reshape(-1, 4).T.ravel()
