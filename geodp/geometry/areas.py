"""True areas on the ground, whatever the CRS."""

from functools import lru_cache

import numpy as np

from geodp.domain.arrays import Floats, Rects
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, transformer

_RADIUS_KM, _ECCENTRICITY = 6378.137, 0.0818191908426215
_MESH = 256
_SAMPLES = (np.arange(16) + 0.5) / 16
"""Where a large rectangle is sampled along each side."""
_AT_ONCE = 4096


def rect_km2(lattice: Lattice, rects: Rects | Floats) -> Floats:
    """The areas, on the WGS 84 ellipsoid, of rectangles in lattice coordinates.

    Examples
    --------
    >>> from geodp.domain.bounds import Bounds
    >>> world = Lattice(Bounds(-180, -90, 180, 90), depth=4)
    >>> round(rect_km2(world, world.whole)[0])
    510065622
    """
    x0, y0, x1, y1 = rects.T.astype(float)
    if lattice.geographic:
        bottom, top = (_band(lattice.bounds.south + y / lattice.scale[1]) for y in (y0, y1))
        return (x1 - x0) * (np.pi / 180 / lattice.scale[0]) * (top - bottom)
    mesh, per_cell = _mesh_km2(lattice), _MESH / lattice.side

    def at(x: Floats, y: Floats) -> Floats:
        return mesh[tuple(np.clip(v * per_cell, 0, _MESH - 1).astype(np.intp) for v in (y, x))]

    width, height = x1 - x0, y1 - y0
    means = at(x0 + width / 2, y0 + height / 2)
    large = np.flatnonzero(np.maximum(width, height) * per_cell > 4)
    for start in range(0, len(large), _AT_ONCE):
        some = large[start : start + _AT_ONCE]
        # Slivers need only one sample across.
        across, up = (_SAMPLES if v[some].max() * per_cell > 0.1 else 0.5 for v in (width, height))
        x = x0[some] + width[some] * np.reshape(across, (-1, 1, 1))
        means[some] = at(x, y0[some] + height[some] * np.reshape(up, (-1, 1))).mean(axis=(0, 1))
    return means * width * height * per_cell**2


def _band(latitudes: Floats) -> Floats:
    """The km² between the equator and a latitude, per radian of longitude."""
    sine = np.sin(np.radians(latitudes)) * _ECCENTRICITY
    factor = _RADIUS_KM**2 * (1 - _ECCENTRICITY**2) / (2 * _ECCENTRICITY)
    return factor * (sine / (1 - sine * sine) + np.arctanh(sine))


@lru_cache(maxsize=8)
def _mesh_km2(lattice: Lattice) -> Floats:
    """The areas of a grid over the bounds, from its corners in space: poles are no trouble."""
    west, south, east, north = lattice.bounds
    x, y = np.meshgrid(np.linspace(west, east, _MESH + 1), np.linspace(south, north, _MESH + 1))
    lon, lat = transformer(lattice.crs, LONLAT).transform(x, y)
    xyz = np.stack(transformer(LONLAT, "EPSG:4978").transform(lon, lat, np.zeros_like(x)), axis=-1)
    with np.errstate(invalid="ignore"):
        normals = np.cross(xyz[1:, 1:] - xyz[:-1, :-1], xyz[1:, :-1] - xyz[:-1, 1:])
    areas = np.linalg.norm(normals, axis=-1) / 2e6
    # Off the globe, as in the corners of a world projection, the map's own area stands in.
    nominal = np.prod(lattice.cell_metres) * (lattice.side / _MESH) ** 2 / 1e6
    return np.where(np.isfinite(areas) & (areas > 0), areas, nominal)
