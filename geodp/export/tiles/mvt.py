"""Mapbox Vector Tiles (version 2.1) of one layer, encoded straight from arrays."""

import numpy as np

from geodp.compiled import Kernel, jitable
from geodp.domain.arrays import Floats, Ints
from geodp.export.options import LAYER
from geodp.export.tiles.mercator import EXTENT

FIELDS = ("count", "density", "shade")

# Protobuf fields of a layer: version, name, extent (4096), keys, and value 0, which is 0.0.
_PREAMBLE = np.frombuffer(
    b"\x78\x02\x0a%c%b\x28\x80\x20" % (len(LAYER), LAYER.encode())
    + b"".join(b"\x1a%c%b" % (len(field), field.encode()) for field in FIELDS)
    + b"\x22\x05\x15\0\0\0\0",
    np.uint8,
)
_MOVE_TO, _LINE_TO, _CLOSE_PATH = 9, 2, 15


def encode(points: Floats, starts: Ints, values: Floats) -> bytes:
    """A tile of polygons with one ring each.

    Parameters
    ----------
    points
        (m, 2) corners in tile units, in either direction round each ring.
    starts
        Where each ring starts in ``points``, and then m.
    values
        (n, 3): the ``FIELDS`` of each polygon.
    """
    buffer = np.empty(256 + 96 * len(values) + 8 * len(points), np.uint8)
    bits = np.ascontiguousarray(values, np.float32).view(np.int32)
    first, last = _encode(np.ascontiguousarray(points), starts, bits, _PREAMBLE, buffer)
    return buffer[first:last].tobytes()


@Kernel
def _encode(points: Floats, starts: Ints, bits: Ints, preamble: Ints, out: Ints) -> tuple[int, int]:
    ring = np.empty((len(points) + 4, 2), np.int64)
    body, path = np.empty(64 + 8 * len(ring), np.uint8), np.empty(8 * len(ring), np.uint8)
    at, values = _copy(out, 8, preamble, len(preamble)), 0
    for feature in range(len(bits)):
        size, tag = 2, 0
        for key in range(3):
            value = bits[feature, key]
            if key == 0 or value != bits[feature, key - 1]:
                tag = 0
                if value:
                    values = tag = values + 1
                    out[at], out[at + 1], out[at + 2] = 0x22, 5, 0x15
                    for byte in range(4):
                        out[at + 3 + byte] = (value >> 8 * byte) & 255
                    at += 7
            body[size] = key
            size = _varint(body, size + 1, tag)
        body[0], body[1] = 0x12, size - 2
        body[size], body[size + 1], body[size + 2] = 0x18, 3, 0x22
        corners = _snap(points[starts[feature] : starts[feature + 1]], ring)
        length = _path(path, ring, corners)
        size = _copy(body, _varint(body, size + 3, length), path, length)
        out[at] = 0x12
        at = _copy(out, _varint(out, at + 1, size), body, size)
    body[0] = 0x1A
    size = _varint(body, 1, at - 8)
    _copy(out, 8 - size, body, size)
    return 8 - size, at


@jitable
def _snap(points: Floats, ring: Ints) -> int:
    """Round a ring to whole units, clockwise. One that vanishes becomes its box, at least 1 x 1."""
    size, area = 0, 0
    west, north, east, south = EXTENT - 1, EXTENT - 1, 0, 0
    for point in range(len(points)):
        x = int(min(max(points[point, 0], 0.0), EXTENT) + 0.5)
        y = int(min(max(points[point, 1], 0.0), EXTENT) + 0.5)
        if size == 0 or x != ring[size - 1, 0] or y != ring[size - 1, 1]:
            ring[size, 0], ring[size, 1] = x, y
            west, north, east, south = min(west, x), min(north, y), max(east, x), max(south, y)
            size += 1
    if ring[0, 0] == ring[size - 1, 0] and ring[0, 1] == ring[size - 1, 1]:
        size -= 1
    for i in range(size):
        before = i - 1 if i else size - 1
        area += ring[before, 0] * ring[i, 1] - ring[i, 0] * ring[before, 1]
    if area == 0:
        ring[0, 0] = ring[3, 0] = west
        ring[0, 1] = ring[1, 1] = north
        ring[1, 0] = ring[2, 0] = max(east, west + 1)
        ring[2, 1] = ring[3, 1] = max(south, north + 1)
        return 4
    for i in range(size // 2 if area < 0 else 0):
        for axis in range(2):
            ring[i, axis], ring[size - 1 - i, axis] = ring[size - 1 - i, axis], ring[i, axis]
    return size


@jitable
def _path(out: Ints, ring: Ints, corners: int) -> int:
    out[0], at = _MOVE_TO, 1
    for corner in range(corners):
        if corner == 1:
            at = _varint(out, at, (corners - 1) << 3 | _LINE_TO)
        for axis in range(2):
            step = ring[corner, axis] - (ring[corner - 1, axis] if corner else 0)
            at = _varint(out, at, (step << 1) ^ (step >> 63))
    out[at] = _CLOSE_PATH
    return at + 1


@jitable
def _varint(out: Ints, at: int, value: int) -> int:
    while value > 127:
        out[at] = value & 127 | 128
        at, value = at + 1, value >> 7
    out[at] = value
    return at + 1


@jitable
def _copy(out: Ints, at: int, source: Ints, size: int) -> int:
    for byte in range(size):
        out[at + byte] = source[byte]
    return at + size
