"""The tables and sums that the replay audit builds, and the neighbours that move them most."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import shapely

from geodp.evaluate.audit.formats import Format, Row, Rows
from geodp.evaluate.audit.neighbours import NeighbourPair, mechanism_pairs

# Two halves that share an edge, a square over both, and a strip in the north that none covers.
_ZONES = {
    "west": shapely.box(10.0, 50.0, 10.005, 50.009),
    "east": shapely.box(10.005, 50.0, 10.01, 50.009),
    "square": shapely.box(10.004, 50.004, 10.006, 50.006),
}
_PLACES = [(10.001, 50.001), (10.009, 50.001), (10.005, 50.005), (10.005, 50.002)]


def _layer(shapes: Mapping[str, Any]) -> dict[str, Any]:
    features = [
        {"type": "Feature", "properties": {"id": name}, "geometry": shape.__geo_interface__}
        for name, shape in shapes.items()
    ]
    return {"zones": {"type": "FeatureCollection", "features": features}, "zone_id": "id"}


_POLYGONS, _POINTS = _layer(_ZONES), {"x": "lon", "y": "lat"}
_VALUE = {"value": "value", "value_range": (-10, 30)}
_STORES = _layer({name: shape.centroid for name, shape in _ZONES.items()}) | {"within": 600}
TABLES: dict[str, dict[str, Any]] = {
    "zones": _POLYGONS | _POINTS,
    "zone-ids": _POLYGONS | {"zone_column": "zone", "to_zone_column": "end_zone"},
    "hexagons": {"zones": "h3:8"} | _POINTS,
    "nearest": _STORES | _POINTS,
    "flows": _POLYGONS | _POINTS | {"to_x": "end_lon", "to_y": "end_lat"},
    "people": _POLYGONS | _POINTS | {"count": "people"},
    "values": _POLYGONS | _POINTS | _VALUE,
    "map-values": {"mechanism": "identity", "depth": 2} | _POINTS | _VALUE,
}
UNITS = ("row", "counted", "person", "chosen-limit", "person-day", "replace-one")


def units_of(kind: str) -> tuple[str, ...]:
    """Distinct people need an id. Hexagons and stores change only how a row finds its zone."""
    return {"people": UNITS[2:], "hexagons": ("person",), "nearest": ("row",)}.get(kind, UNITS)


def setting_of(kind: str, unit: Mapping[str, Any]) -> dict[str, Any]:
    """The options of a job, in two slices."""
    protection = {name: value for name, value in unit.items() if name != "depth"}
    return protection | TABLES[kind] | {"slice_by": "kind", "slices": "a,b"}


def table_pairs(setting: Mapping[str, Any]) -> Iterator[NeighbourPair]:
    """The neighbours of any map, and those that are hard on zones, trips and values."""
    pairs = list(mechanism_pairs(setting))
    yield from pairs
    first, (visitor, *crowd) = pairs[0].first, pairs[0].second
    visitor = visitor._replace(lon=_PLACES[0][0], lat=_PLACES[0][1])
    visitors = {"a point in three zones": [visitor._replace(lon=10.005, lat=50.005)]}
    if setting.keys() & {"to_x", "to_zone_column"}:
        visitors["a trip that ends in three zones"] = [visitor._replace(end=_PLACES[2])]
        visitors["a trip that ends in no zone"] = [visitor._replace(end=(10.002, 50.0095))]
    if "value" in setting:
        for value in ("-10", "30", "-10.001", "1e300", "-inf", "NaN", "", "1,000"):
            rows = [visitor._replace(value=value)] * (9 if "user" in setting else 1)
            visitors[f"the value {value!r}"] = rows
    if "user" in setting:
        visitors["a person in one zone, again and again"] = [visitor] * 40
        visitors["a person in every entry, at both ends of the range"] = [
            visitor._replace(lon=lon, lat=lat, end=end, kind=kind, value=value)
            for lon, lat in _PLACES
            for end in _PLACES
            for kind, value in (("a", "-99"), ("a", "99"), ("b", "99"))
        ]
    for name, rows in visitors.items():
        yield NeighbourPair(name, setting, first, rows + crowd)


def _zone_at(lon: float | None, lat: float | None) -> str | None:
    if lon is None or lat is None:
        return None
    found = (name for name, shape in _ZONES.items() if shapely.intersects_xy(shape, lon, lat))
    return next(found, "elsewhere")


def _record(row: Row) -> list[Any]:
    start = row.lon, row.lat
    end = row.end or start
    own = [row.person, row.time, row.people, row.kind, row.value]
    return [*start, *end, _zone_at(*start), _zone_at(*end), *own, *["more"] * (row.form == "long")]


def _write(folder: Path, rows: Rows) -> Path:
    places = ["lon", "lat", "end_lon", "end_lat", "zone", "end_zone"]
    header = [*places, "person", "time", "people", "kind", "value"]
    for number in (0, 1):
        with (folder / f"trips-{number}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *map(_record, rows[number::2])])
    return folder


TRIPS = Format(_write)
"""Two CSV files, whose rows also name their zones and have an end and a value."""
