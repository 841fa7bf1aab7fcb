"""GPX: waypoints and the points of routes and tracks, streamed.

GDAL would read a latitude of ``52,5`` as 52, and one that is no number as 0.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from xml.etree.ElementTree import Element, iterparse

from geodp.domain.crs import LONLAT
from geodp.sources.files import File
from geodp.sources.formats.layers import choose_layer
from geodp.sources.names import folded
from geodp.sources.table import BATCH_ROWS, Batch, Piece, Selection, Table
from geodp.sources.values.cells import spelled

_LAYERS = {"waypoints": "wpt", "route_points": "rtept", "track_points": "trkpt"}
_COLUMNS = ("lon", "lat", "time", "ele", "name", "cmt", "desc", "src", "sym", "type", "track_name")
_NO_ZONE = re.compile(r"T[\d:.]+\s*$")
_BYTES_PER_ROW = 32


def open_gpx(file: File, layer: str | None) -> Table:
    """Open one kind of point, or all three: which kinds a file has depends on its rows."""
    tags = set(_LAYERS.values())
    if layer is not None and (file.member is None or folded(layer) in _LAYERS):
        tags = {_LAYERS[choose_layer(file.name, "layers", list(_LAYERS), [], layer)]}

    def pieces(selection: Selection) -> list[Piece]:
        names = {role: _COLUMNS[at] for role, at in selection.positions.items()}
        return [Piece(partial(_read, file, tags, names), file.size // _BYTES_PER_ROW)]

    return Table(name=file.name, columns=_COLUMNS, pieces=pieces, crs=LONLAT)


def _read(file: File, tags: set[str], names: Mapping[str, str]) -> Iterator[Batch]:
    points = _points(file, tags)
    while batch := list(islice(points, BATCH_ROWS)):
        yield Batch({role: spelled(p.get(name) for p in batch) for role, name in names.items()})


def _points(file: File, tags: set[str]) -> Iterator[dict[str, str | None]]:
    parents: list[Element] = []
    track_name = None
    with file.open() as stream:
        for event, element in iterparse(stream, ("start", "end")):
            if event == "start":
                parents.append(element)
                continue
            parents.pop()
            tag = _tag(element)
            if tag in tags:
                values = {_tag(child): child.text for child in element}
                if (time := values.get("time")) and _NO_ZONE.search(time):
                    values["time"] = f"{time.strip()}Z"  # GPX times are UTC by definition.
                yield values | element.attrib | {"track_name": track_name}
            elif tag == "name" and parents and _tag(parents[-1]) in ("trk", "rte"):
                track_name = element.text
            elif tag in ("trk", "rte"):
                track_name = None
            if tag in _LAYERS.values() and parents:
                parents[-1].clear()  # Or the whole document would stay in memory.


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]
