"""Conversion between a release's lattice and the coordinates of web tiles.

A tile covers some quadrilaterals of the lattice, its *windows*: rectangles for a release in
longitude and latitude, and otherwise a mesh. Neighbouring tiles' windows share their corners, so
the tiles of one zoom cover the release exactly once. Where a projection's bounds reach off the
globe, further windows fan out from its rim, and their counts lie on the rim.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints
from geodp.domain.crs import LONLAT, transformer
from geodp.export.drawing.surface import Surface
from geodp.export.tiles.features import Features
from geodp.export.tiles.mercator import EXTENT, Tile, overlaps
from geodp.export.tiles.rim import Rim
from geodp.geometry.extents import lonlat_extent, within_reach

_QUADS_PER_ROOT_RADIAN = 16
"""Keeps a mesh within about two tile units of the true curves."""


class Windows(NamedTuple):
    """A tile's quadrilaterals on the lattice, and their west, south, east, north in tile units."""

    corners: Floats
    boxes: Floats

    @property
    def cells_per_unit(self) -> Floats:
        """The lattice cells in one square tile unit."""
        width, height = np.abs(self.boxes[:, 2:] - self.boxes[:, :2]).T
        # Beyond the map's top and bottom, a window is squeezed to no height.
        return np.maximum(_areas(self.corners) / np.where(width * height, width * height, 1), 1e-30)


class LonLatView:
    """A release in EPSG:4326, whose cells are rectangles on a web map too."""

    def __init__(self, surface: Surface) -> None:
        self.surface, self.extent = surface, lonlat_extent(surface.lattice)
        self._origin, self._scale = np.array(self.extent[:2]), np.array(surface.lattice.scale)

    def windows(self, tile: Tile) -> Windows:
        corners, boxes = [], []
        for turn, (west, south, east, north) in overlaps(tile, self.extent):
            corners.append([(west, south), (east, south), (east, north), (west, north)])
            left, right = tile.across(west - turn), tile.across(east - turn)
            boxes.append((left, tile.down(south), right, tile.down(north)))
        on_lattice = (np.reshape(corners, (-1, 4, 2)) - self._origin) * self._scale
        return Windows(on_lattice, np.reshape(boxes, (-1, 4)))

    def to_tile(self, tile: Tile, windows: Windows, features: Features) -> Floats:
        """The features' corners in tile units."""
        x, y = features.points.T
        units, per_cell = np.empty_like(features.points), (EXTENT << tile.z) / 360 / self._scale[0]
        shifts = windows.boxes[:, 0] - windows.corners[:, 0, 0] * per_cell
        units[:, 0] = x * per_cell + np.repeat(shifts[features.windows], np.diff(features.starts))
        units[:, 1] = tile.down(y / self._scale[1] + self.extent.south)
        return units

    def densities(self, tile: Tile, pixels: int) -> Floats:
        """The shade of each pixel, row 0 in the north."""
        units, image = np.linspace(0, EXTENT, pixels + 1), np.zeros((pixels, pixels))
        y = (tile.latitudes(units[::-1]) - self.extent.south) * self._scale[1]
        for turn, _ in overlaps(tile, self.extent):
            x = (tile.longitudes(units) + turn - self.extent.west) * self._scale[0]
            image = np.maximum(image, self.surface.densities(x, y)[::-1])
        return image


class ProjectedView:
    """A release in any other CRS."""

    def __init__(self, surface: Surface) -> None:
        self.surface, self.lattice = surface, surface.lattice
        self.extent = lonlat_extent(self.lattice)
        self._reach = within_reach(self.extent)
        self._rim = Rim.of(self.lattice)

    def windows(self, tile: Tile) -> Windows:
        quads, units = self._quads(tile)
        if self._is_mirrored:
            quads, units = quads[:, ::-1], units[:, [0, 3, 2, 1]]
        # Round the antipode of an azimuthal projection, a window is inside out and holds the globe.
        upright = _areas(quads) > 0
        return Windows(np.ascontiguousarray(quads[upright]), units[upright])

    @cached_property
    def _is_mirrored(self) -> bool:
        """Whether the CRS's axes turn windows over."""
        return np.sign(_areas(self._quads(Tile(0, 0, 0))[0])).sum() < 0

    def _quads(self, tile: Tile) -> tuple[Floats, Floats]:
        corners: list[Floats] = [np.empty((0, 4, 2))]
        boxes = [np.empty((0, 4))]
        for across, down, nodes in self._meshes(tile, self._rim):
            ring = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]
            corners.append(np.stack(ring, axis=2).reshape(-1, 4, 2))
            sides = np.broadcast_arrays(across[:-1], down[:-1, None], across[1:], down[1:, None])
            boxes.append(np.reshape(sides, (4, -1)).T)
        quads, units = np.concatenate(corners), np.concatenate(boxes)
        usable = np.isfinite(quads).all(axis=(1, 2))
        return quads[usable], units[usable]

    def to_tile(self, tile: Tile, windows: Windows, features: Features) -> Floats:
        """The features' corners in tile units."""
        corners = windows.corners.view(complex)
        return _unbent(features.points, features.starts, features.windows, corners, windows.boxes)

    def densities(self, tile: Tile, pixels: int) -> Floats:
        """The shade of each pixel, row 0 in the north."""
        units, image = (np.arange(pixels) + 0.5) * (EXTENT / pixels), np.zeros((pixels, pixels))
        for across, down, nodes in self._meshes(tile):
            rows = _between(nodes, np.interp(-units, -down, range(len(down)), np.nan, np.nan))
            columns = np.interp(units, across, range(len(across)), np.nan, np.nan)
            x, y = _between(rows.swapaxes(0, 1), columns).T
            inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < self.lattice.side)
            if inside.any():
                # Sample a grid in the release's own CRS that is about as fine as the pixels.
                bins = max(inside.any(axis=0).sum(), inside.any(axis=1).sum())
                (xs, column), (ys, row) = _binned(x[inside], bins), _binned(y[inside], bins)
                image[inside] = self.surface.densities(xs, ys)[row, column]
        return image

    def _meshes(
        self, tile: Tile, rim: Rim | None = None
    ) -> Iterator[tuple[Floats, Floats, Floats]]:
        """Columns and rows in tile units, from the south-west, and their nodes on the lattice."""
        west, south, east, north = self._reach
        span = math.radians(min(360 / 2**tile.z, max(east - west, north - south)))
        steps = np.linspace(0, 1, math.ceil(_QUADS_PER_ROOT_RADIAN * math.sqrt(span)) + 1)
        for turn, box in overlaps(tile, self._reach):
            lon = box.west + steps * (box.east - box.west)
            bottom, top = tile.down(box.south), tile.down(box.north)
            lat = tile.latitudes(bottom + steps * (top - bottom))
            # The ground beyond the map's top or bottom is one more row, of no height in the tile.
            inner = lat[(box.south + 1e-11 < lat) & (lat < box.north - 1e-11)]
            lat = np.concatenate([[box.south], inner, [box.north]])
            x, y = transformer(LONLAT, self.lattice.crs).transform(*np.meshgrid(lon, lat))
            with np.errstate(invalid="ignore"):
                nodes = np.stack(self.lattice.to_lattice(x, y), axis=-1)
            mesh = tile.across(lon - turn), tile.down(lat), np.where(np.isinf(nodes), np.nan, nodes)
            yield rim.fanned(*mesh, np.equal(box, self._reach)) if rim else mesh


@Kernel
def _unbent(points: Floats, starts: Ints, windows: Ints, corners: Floats, boxes: Floats) -> Floats:
    units = np.empty_like(points)
    for feature, window in enumerate(windows):
        west, south, east, north = boxes[window]
        for point in range(starts[feature], starts[feature + 1]):
            u, v = _fractions(corners[window], points[point])
            units[point, 0], units[point, 1] = west + u * (east - west), south + v * (north - south)
    return units


@jitable
def _fractions(quad: Floats, point: Floats) -> tuple[float, float]:
    """Undo a quadrilateral's bilinear map by Newton's method. Its corners are complex numbers."""
    origin, u, v = quad[0, 0], _clamped(0.5), _clamped(0.5)
    right, up, target = quad[1, 0] - origin, quad[3, 0] - origin, point[0] + 1j * point[1] - origin
    twist = quad[2, 0] - origin - right - up
    for _ in range(4):
        along, upward = right + v * twist, up + u * twist
        miss, turn = target - u * along - v * up, _cross(along, upward)
        u = _clamped(u + _cross(miss, upward) / turn)
        v = _clamped(v + _cross(along, miss) / turn)
    return u, v


@jitable
def _clamped(fraction: float) -> float:
    """From 0 to 1, even for the NaN that a pole gives."""
    return min(fraction, 1.0) if fraction > 0 else 0.0


@jitable
def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


def _areas(quads: Floats) -> Floats:
    (a, b), (c, d) = (quads[:, 2:] - quads[:, :2]).transpose(1, 2, 0)
    return (a * d - b * c) / 2


def _between(rows: Floats, places: Floats) -> Floats:
    """Interpolate between the rows of a mesh. A place that is NaN gives NaN."""
    first = np.minimum(np.nan_to_num(places).astype(np.intp), len(rows) - 2)
    return rows[first] + (places - first)[:, None, None] * np.diff(rows, axis=0)[first]


def _binned(values: Floats, bins: int) -> tuple[Floats, Ints]:
    """Equal bins with the least and greatest values at their middles, and each value's bin."""
    low, step = values.min(), max(float(np.ptp(values)) / bins, 1e-3)
    return low + (np.arange(bins + 2) - 0.5) * step, np.rint((values - low) / step).astype(np.intp)
