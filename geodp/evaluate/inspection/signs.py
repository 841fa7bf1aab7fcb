"""Why a row is unusable, and what in it suggests a misread."""

from functools import lru_cache

import numpy as np
import pyarrow as pa

from geodp.domain.arrays import Bools, Floats
from geodp.domain.crs import LONLAT, is_geographic, transformer
from geodp.domain.job.reading import Reading
from geodp.sources.rows import Rows
from geodp.sources.table import Batch, Fault
from geodp.sources.values.buffers import present
from geodp.sources.values.cells import plain
from geodp.sources.values.numbers import matches, numbers
from geodp.sources.values.points import Points
from geodp.sources.values.times import times
from geodp.trusted.ids import Ids

_FAULTS = {
    Fault.TOO_MANY_VALUES: "more values than the header has columns",
    Fault.TOO_FEW_VALUES: "too few values (see --short-rows)",
    Fault.TRAILING_SEPARATORS: "extra separators at the end (see --long-rows)",
    Fault.NO_SEPARATOR: "several kinds of separator (see --separator)",
    Fault.STRAY_QUOTE: "a stray quote",
    Fault.NOT_JSON: "not valid JSON",
}


def _coordinates(batch: Batch) -> list[pa.Array]:
    return [plain(batch.values[role]) for role in ("x", "y", "point") if role in batch.values]


def _fault_causes(batch: Batch) -> dict[str, Bools]:
    faults = batch.faults
    return {} if faults is None else {cause: faults == fault for fault, cause in _FAULTS.items()}


def zone_causes(batch: Batch) -> dict[str, Bools]:
    """The rows that name no zone, by cause."""
    return _fault_causes(batch) | {"no zone id": ~present(plain(batch.values["zone"]))}


def coordinate_causes(batch: Batch, points: Points, lon: Floats, lat: Floats) -> dict[str, Bools]:
    """The rows that have no valid point, by cause."""
    return {
        **_fault_causes(batch),
        "a line or polygon": points.shapes,
        "several points (explode them into rows)": points.several,
        "no coordinates": ~np.logical_and.reduce([present(c) for c in _coordinates(batch)]),
        "an SRID that is not known (see --input-crs)": (points.srids > 0) & np.isnan(points.x),
        "coordinates that are not numbers": ~(np.isfinite(points.x) & np.isfinite(points.y)),
        "at 0,0": (points.x == 0) & (points.y == 0),
        "not a place on Earth": ~((abs(lon) <= 360) & (abs(lat) <= 90)),
    }


def other_causes(rows: Rows, ids: Ids | None) -> dict[str, Bools]:
    """The rows that lack another value that was asked for, by cause."""
    causes = {} if ids is None else {"no id": ~ids.known}
    if rows.ambiguous is not None and rows.people is not None:
        odd = "a count such as 12.5 (amounts go to --value) or 1,000 (see --decimal)"
        causes[odd] = rows.ambiguous & (rows.people < 0)
    if rows.ambiguous is not None:
        causes["a value that can be read in several ways"] = rows.ambiguous
    if rows.time is not None:
        causes["no readable time"] = np.isnat(rows.time)
    if rows.people is not None:
        causes["no whole number of people"] = rows.people < 0
    return causes


def signs_of_misreading(batch: Batch, points: Points, crs: str) -> dict[str, Bools]:
    """The rows that show each sign, and those that are ``located`` at all."""
    x, y = points.x, points.y
    located = np.isfinite(x) & np.isfinite(y) & ((x != 0) | (y != 0))
    signs = {"located": located, "shapes": points.shapes}
    if batch.faults is not None:
        signs["ragged"] = batch.faults == Fault.TOO_MANY_VALUES
    if is_geographic(crs):
        # Almost nobody lives south of 60°S or north of 72°N.
        signs["swapped"] = ((y < -60) | (y > 72)) & (abs(y) <= 180) & (x > -60) & (x < 72)
        signs["too large"] = located & ((abs(x) > 360) | (abs(y) > 180))
        signs["whole degrees"] = located & (x == np.floor(x)) & (y == np.floor(y))
    else:
        signs["astray"] = located & ~_in_area_of_use(x, y, crs)
        signs["swapped"] = signs["astray"] & _in_area_of_use(y, x, crs)
        signs["too small"] = located & (abs(x) <= 180) & (abs(y) <= 90)
    texts = [values for values in _coordinates(batch) if values.type == pa.large_binary()]
    if texts and not located.all():
        signs["ruined"] = np.logical_or.reduce([matches(t, r"^-?\d+(\.\d{3}){2,}$") for t in texts])
    if "user" in batch.values:
        signs["rounded ids"] = _rounded(plain(batch.values["user"]))
    return signs


def signs_in_times(batch: Batch, rows: Rows, reading: Reading) -> dict[str, int]:
    """How many rows have a time of each doubtful kind."""
    assert rows.time is not None
    clock, possible = batch.values.get("clock"), rows.possible_times
    no_hour = times(batch.values["time"], reading, clock, hourly=True).hour_unknown
    readings = rows.time[:, None] if possible is None else possible
    ambiguous = np.fmin.reduce(readings, axis=1) < np.fmax.reduce(readings, axis=1)
    signs = {
        "ambiguous times": ambiguous,
        "bare dates" if clock is None else "ambiguous clocks": no_hour,
        "unread times": np.isnat(rows.time) & present(batch.values["time"]) & ~ambiguous & ~no_hour,
        "midnights": rows.time == rows.time.astype("M8[D]"),
        "times": ~np.isnat(rows.time),
    }
    return {sign: int(found.sum()) for sign, found in signs.items()}


def _rounded(ids: pa.Array) -> Bools:
    """Which ids have lost digits in a spreadsheet or a float."""
    if ids.type == pa.large_binary():
        return matches(ids, r"^\d[.,]\d+[eE]\+\d+$")
    limit = {pa.float32(): 2**24, pa.float64(): 2**53}.get(ids.type, np.inf)
    return abs(numbers(ids)) >= limit


def _in_area_of_use(x: Floats, y: Floats, crs: str) -> Bools:
    west, south, east, north = _area_of_use(crs)
    return (x >= west) & (x <= east) & (y >= south) & (y <= north)


@lru_cache
def _area_of_use(crs: str) -> tuple[float, ...]:
    """Where a projection is meant for, in its own units and with room to spare."""
    import pyproj

    area = pyproj.CRS(crs).area_of_use
    if area is None:
        return -np.inf, -np.inf, np.inf, np.inf
    west, south, east, north = transformer(LONLAT, crs).transform_bounds(*area.bounds)
    room = min(east - west, north - south) / 2
    return west - room, south - room, east + room, north + room
