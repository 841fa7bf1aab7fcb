"""What the page is told about a release: the contents of ``map.json``."""

from dataclasses import replace
from typing import Any

import numpy as np

from geodp.accounting.statement import plain_words
from geodp.domain.arrays import Floats
from geodp.domain.axes import selection
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, transformer
from geodp.export.drawing.scale import Scale
from geodp.export.drawing.surface import Surface
from geodp.export.tiles.mercator import MAX_LATITUDE
from geodp.export.webmap.appearance import Appearance
from geodp.geometry.extents import lonlat_extent
from geodp.release.intervals import interval

_OUTLIERS = 0.001
"""The share of the points that the first view may leave out on each side."""


def describe(surface: Surface, appearance: Appearance) -> dict[str, Any]:
    release = surface.release
    totals, variances = np.array(
        [(tree.total, tree.variances[0]) for tree in release.slice_trees()]
    ).T
    margins = interval(totals, variances, 0.95, release.manifest)[1] - totals
    scales = (scale_for(surface, chosen + 1) for chosen in range(len(totals)))
    return {
        "statement": plain_words(release.manifest),
        "slices": release.slices,
        "slice_axis": release.manifest.to_json()["slice_axis"],
        "slice_words": selection.describe(release.manifest),
        "totals": np.c_[totals, margins].tolist(),
        "scales": [{"breaks": scale.breaks, "colours": scale.colours} for scale in scales],
        "view": _view(surface),
        "outline": _outline(release.lattice).tolist(),
        "basemap": appearance.basemap,
        "attribution": appearance.attribution,
    }


def scale_for(surface: Surface, chosen: int) -> Scale:
    """The colours for any ``chosen`` slices, so that one hour can be compared with another."""
    share = chosen / max(len(surface.release.slices), 1)
    if share == 1:
        return surface.scale
    return Scale.fit(share * np.take(surface.scale.breaks, [0, -1]), np.ones(2))


def _view(surface: Surface) -> Bounds:
    """Longitudes and latitudes around nearly all that is drawn."""
    lattice, (rects, counts) = surface.lattice, surface.shades.cells
    if (drawn := counts > 0).any():
        shares = (_OUTLIERS, _OUTLIERS, 1 - _OUTLIERS, 1 - _OUTLIERS)
        rect = [
            np.quantile(edges, share, weights=counts[drawn], method="inverted_cdf")
            for edges, share in zip(rects[drawn].T, shares, strict=True)
        ]
        box = lattice.to_map(np.array(rect))
        if lattice.geographic:
            box[::2] -= 360 * (box[::2] > 360)
            box[1::2] = box[1::2].clip(-90, 90)
        lattice = replace(lattice, bounds=Bounds(*box.tolist()))
    west, south, east, north = lonlat_extent(lattice)
    south, north = np.clip([south, north], -MAX_LATITUDE, MAX_LATITUDE).tolist()
    return Bounds(west, south, east, north)


def _outline(lattice: Lattice) -> Floats:
    """The edge of the bounds, as a line of longitudes and latitudes with no jump at 180°."""
    steps = np.linspace(0, 4, 257)
    x = lattice.bounds.west + lattice.width * np.interp(steps, range(5), [0, 1, 1, 0, 0])
    y = lattice.bounds.south + lattice.height * np.interp(steps, range(5), [0, 0, 1, 1, 0])
    if lattice.crs != LONLAT:
        x, y = transformer(lattice.crs, LONLAT).transform(x, y)
    known = np.isfinite(x) & np.isfinite(y)
    return np.c_[np.unwrap(x[known], period=360), y[known].clip(-MAX_LATITUDE, MAX_LATITUDE)]
