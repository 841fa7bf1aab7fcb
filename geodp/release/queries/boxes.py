"""Boxes as users give them, in lattice coordinates."""

from typing import Any

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.errors import GeodpError

_ROUNDING = 1e-7
"""In cells: more than the error of a trip from the lattice to the map and back."""

_NO_LATITUDE = 1000


def as_boxes(value: Any) -> Floats:
    """One box of shape (4,), or many of shape (n, 4). A frame may name its sides."""
    if set(Bounds._fields) <= set(getattr(value, "columns", ())):
        value = value[list(Bounds._fields)]
    try:
        boxes = np.asarray(value, float)
    except (TypeError, ValueError):
        boxes = np.empty(())
    if boxes.shape == (0,):
        return boxes.reshape(0, 4)
    if boxes.ndim not in (1, 2) or boxes.shape[-1] != 4:
        given = f"an array of shape {boxes.shape}" if boxes.ndim else f"{value!r:.80}"
        raise GeodpError(
            "Give a box as four numbers (west, south, east, north), many boxes as an array of "
            f"shape (n, 4), or polygons as shapely geometries or a GeoDataFrame, not {given}."
        )
    return boxes


def to_lattice(lattice: Lattice, boxes: Floats) -> Floats:
    """The parts of boxes within the bounds, in lattice coordinates.

    A box that leaves by the east side and comes back by the west keeps its west above its east.

    Examples
    --------
    >>> world = Lattice(Bounds(-180, -90, 180, 90), depth=2)
    >>> to_lattice(world, np.array([[90.0, 0, 270, np.inf]])).tolist()
    [[3.0, 2.0, 1.0, 4.0]]
    """
    edges = np.array(boxes.T, order="C")
    _check(lattice, edges)
    edges -= np.tile(lattice.bounds[:2], 2)[:, None]
    if lattice.geographic:
        _wrap(edges[0], edges[2], lattice.width)
    edges *= np.tile(lattice.scale, 2)[:, None]
    return np.ascontiguousarray(snapped(edges.clip(0, lattice.side, out=edges)).T)


def unwrapped(lattice: Lattice, boxes: Floats) -> tuple[Floats, Ints]:
    """Plain boxes for those of :func:`to_lattice`, and the positions of the ones that wrap.

    Each of those is cut at the east side. Their western parts follow after all the boxes.

    Examples
    --------
    >>> world = Lattice(Bounds(-180, -90, 180, 90), depth=2)
    >>> unwrapped(world, np.array([[3.0, 2, 1, 4]]))[0].tolist()
    [[3.0, 2.0, 4.0, 4.0], [0.0, 2.0, 1.0, 4.0]]
    """
    wraps = np.flatnonzero(boxes[:, 0] > boxes[:, 2])
    parts = np.r_[boxes, boxes[wraps] * (0, 1, 1, 1)]
    parts[wraps, 2] = lattice.side
    return parts, wraps


def snapped(coordinates: Floats) -> Floats:
    """Put lattice coordinates back on the lines that rounding moved them off, in place."""
    nearest = np.rint(coordinates)
    np.copyto(coordinates, nearest, where=np.abs(coordinates - nearest) < _ROUNDING)
    return coordinates


def _check(lattice: Lattice, edges: Floats) -> None:
    west, south, east, north = edges
    faults = {"has an edge that is not a number": np.isnan(edges).any(axis=0)}
    faults["has its south above its north"] = south > north
    if lattice.geographic:
        far = (south > _NO_LATITUDE) | (north < -_NO_LATITUDE)
        faults["is not in degrees of longitude and latitude"] = far
    else:
        faults["has its west beyond its east"] = west > east
    for fault, found in faults.items():
        if found.any():
            typed = " ".join(f"{edge:.10g}" for edge in edges[:, found.argmax()])
            raise GeodpError(
                f"The box {typed} {fault}. Give west, south, east, north in {lattice.crs[:40]}."
            )


def _wrap(west: Floats, east: Floats, width: float) -> None:
    """Move longitudes, counted from the bounds' west, to their turn nearest the bounds."""
    odd = np.flatnonzero((west > east) | (west < width / 2 - 180) | (east > width / 2 + 180))
    if not len(odd):
        return
    given = np.stack([west[odd], east[odd]])
    finite = np.isfinite(given)
    start, stop = given - 360 * np.round((np.where(finite, given, 0) - width / 2) / 360)
    # An infinite edge stands for the side of the bounds, so it does not wrap.
    bounded = finite.all(axis=0)
    wraps = bounded & (start > stop + 1e-12)
    start, stop = start.clip(0, width), stop.clip(0, width)
    whole = (bounded & (given[1] >= given[0] + (360 - 1e-12))) | (wraps & (start <= stop))
    stop = np.where(bounded & (given[0] == given[1] + 360), start, stop)
    west[odd] = np.where(whole, 0, np.where(wraps, start, np.minimum(start, stop)))
    east[odd] = np.where(whole, width, stop)
