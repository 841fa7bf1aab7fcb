"""The jobs that the replay audit runs, and the pairs of inputs that they must not tell apart."""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import shapely

from geodp.evaluate.audit.formats import Row

_WEST, _SOUTH, _EAST, _NORTH = BOUNDS = (10.0, 50.0, 10.01, 50.01)

BUDGETS: dict[str, dict[str, float]] = {"laplace": {"epsilon": 8}, "gaussian": {"mu": 4}}
"""Large, so that a few hundred people make mechanisms adapt as they do on real data."""

_PERSON = {"user": "person", "max_points": 3}
_TIME = {"time": "time", "timezone": "Europe/Berlin"}
_KINDS = {"slice_by": "kind", "slices": "a,b"}
_TWO_DAYS = "day:2024-03-01..2024-03-02"
SETTINGS: dict[str, dict[str, Any]] = {
    "row": {"unit": "row"},
    "counted": {"unit": "row", "count_column": "people", "depth": 2} | _KINDS,
    "person": _PERSON,
    "chosen-limit": {"user": "person"},
    "person-day": _PERSON | _TIME | {"per": "day"},
    "replace-one": _PERSON | {"neighbours": "replace-one"},
    "slices": _PERSON | _KINDS,
    "crossed": _PERSON | _TIME | _KINDS | {"time_slices": _TWO_DAYS},
    "found-bounds": {"unit": "row", "bounds": "private"},
    "excluded-site": {"unit": "row", "exclude": shapely.box(10.005, 50.0, 10.0075, 50.0025)},
}

_DAILY = SETTINGS["person-day"] | {"slices": "2024-03-01"}
_VISITOR = Row("9001", _WEST, _SOUTH)
_NOWHERE = _VISITOR._replace(lon=None, lat=None)


class NeighbourPair(NamedTuple):
    """Two inputs to one job.

    Attributes
    ----------
    units
        The number of privacy units in which they differ: 1 for neighbours, 0 if the job must
        not see the difference at all, and infinite for unrelated inputs.
    needs
        What a format must hold to express them, if anything.
    may_stop
        Whether the first input has so few usable rows that the first look may stop the build.
    """

    name: str
    setting: Mapping[str, Any]
    first: list[Row]
    second: list[Row]
    units: float = 1
    needs: str | None = None
    may_stop: bool = False


def mechanism_pairs(setting: Mapping[str, Any]) -> Iterator[NeighbourPair]:
    """Neighbours for the setting's unit, placed where they move a map most, and strangers."""
    crowd, by_person = _crowd(), "user" in setting
    if "count_column" in setting:  # Large and unlike slices, which `auto` compares and parts.
        crowd = [row._replace(people="10", kind="ab"[(row.lon or 0) < 10.0075]) for row in crowd]
    # Over the limit, and in another part of the histogram than the heavy person.
    replaced = [Row("9000", 10.009, 50.002)] * 4 if "neighbours" in setting else []
    visitors = {
        "a point on the south-west corner": [_VISITOR],
        "a point on the north-east corner": [Row("9001", _EAST, _NORTH)],
        "a point on a cell's edge": [Row("9001", 10.005, 50.00125)],
        "NaN": [Row("9001", math.nan, 50.001)],
        "an outlier": [Row("9001", -170.0, -80.0)],
        "a ragged row": [Row("9001", 10.002, 50.002, form="long")],
    }
    if by_person:
        visitors["a heavy person"] = _spelled("9001", "9001.0", " 9001")
        visitors["a person who roams"] = _roaming("2024-03-01", days=1)
    for name, rows in visitors.items():
        yield NeighbourPair(name, setting, replaced + crowd, rows + crowd)
    # An exact value that steers a build through rounding seldom shows between neighbours.
    yield NeighbourPair("nobody at all", setting, replaced + crowd, [], math.inf)
    others = [Row(str(n), _WEST + n % 41 / 4100, _SOUTH + n % 37 / 3700) for n in range(1500)]
    yield NeighbourPair("other people", setting, replaced + crowd, others, math.inf)
    alone = [_VISITOR] * (1 + 8 * by_person)
    yield NeighbourPair("the empty data set", setting, replaced, alone, may_stop=True)


def format_pairs() -> Iterator[NeighbourPair]:
    """Neighbours that are hard to read, each under the job that it could upset."""
    crowd = _commuters()
    for name, setting, rows, *rest in [*_odd_people(), *_odd_values(), *_other_days()]:
        yield NeighbourPair(name, setting, crowd, rows + crowd, *rest)
    blank = [row._replace(kind=None) for row in crowd]
    sole = [_VISITOR, _VISITOR, *blank]  # Here and below, the visitor has one row in each file.
    yield NeighbourPair("the only category", SETTINGS["slices"], blank, sole, may_stop=True)
    for name, row, needs in [
        ("one row", _VISITOR, None),
        ("a null geometry", _NOWHERE, None),
        ("a short row", _VISITOR._replace(form="short"), "short"),
        ("a line", _VISITOR._replace(form="line"), "line"),
    ]:
        yield NeighbourPair(
            f"empty files against {name}", _PERSON, [], [row, row], 1, needs, may_stop=True
        )


def stale_pairs() -> Iterator[NeighbourPair]:
    """Neighbours for tables that keep old versions of their files."""
    crowd, deleted = _commuters(), [_VISITOR._replace(form="deleted")]
    yield NeighbourPair("a deleted row", SETTINGS["row"], crowd, deleted + crowd, 0)
    yield NeighbourPair("a row in two versions", SETTINGS["row"], crowd, [_VISITOR, *crowd])


def _odd_people() -> Iterator[tuple[Any, ...]]:
    """One unit's rows, which a misreading would give to several."""
    many = _roaming("2024-03-01", days=1, rows=500)
    uuid = UUID("20c7e1b4-9f3a-4d68-a5b2-7e41d9c3f00a")  # Its end bytes pass for white space.
    for form in ("short", "long"):
        yield f"many {form} rows", _PERSON, [row._replace(form=form) for row in many], 1, form
    yield "many rows with no id", _PERSON, [row._replace(person=None) for row in many]
    objects = [_VISITOR._replace(person={"id": 9001, "trip": trip}) for trip in range(9)]
    yield "an object as id", _PERSON, objects, 1, "objects"
    yield "a UUID in two cases", _PERSON, _spelled(str(uuid), str(uuid).upper())
    yield "a UUID as bytes and as text", _PERSON, _spelled(str(uuid), uuid.bytes), 1, "typed"
    yield "id 0 as a decimal", _PERSON, _spelled("0", Decimal("0E-9")), 1, "typed"
    yield (
        "a person who roams for a year",
        _PERSON | _TIME | {"slices": "weekday"},
        _roaming("2024-01-01", days=366),
    )
    yield "a person in each crossed slice", SETTINGS["crossed"], _roaming("2024-03-01", days=2)
    for per, start, days in [("day", "03-01", 1), ("week", "02-26", 7), ("month", "03-01", 31)]:
        rows = _roaming(f"2024-{start}", days)
        yield f"a person who roams for a {per}", _PERSON | _TIME | {"per": per}, rows


def _odd_values() -> Iterator[tuple[Any, ...]]:
    yield "a null geometry", _PERSON, [_NOWHERE]
    yield "a line", _PERSON, [_VISITOR._replace(form="line")], 1, "line"
    yield "an ambiguous date", _DAILY, [_VISITOR._replace(time="01/03/2024 12:00")]
    yield "an unreadable date", _DAILY, [_VISITOR._replace(time="soon")]
    for name, time in ("an ambiguous", "01/03/2024 12:00"), ("an unreadable", "soon"):
        rows = [*[_VISITOR] * 3, _VISITOR._replace(time=time)]
        yield f"a day with {name} date among others", SETTINGS["person-day"], rows
    yield "a count of 1,000", SETTINGS["counted"], [_VISITOR._replace(people="1,000")], 1000


def _other_days() -> Iterator[tuple[Any, ...]]:
    """Rows of every fate, just outside the declared day, from a visitor and from the crowd."""
    fates = [_VISITOR, _NOWHERE, Row("9002", -170.0, -80.0), Row("9003", _SOUTH, _WEST)]
    times = ("2024-02-29 23:59:59", "2024-03-02 00:00:00", "2024-03-01T23:30:00Z")
    rows = [row._replace(time=time) for row in [*fates, *_commuters()[:9]] for time in times]
    yield "other days", _DAILY, rows, 0
    yield "other days, with private bounds", _DAILY | {"bounds": "private"}, rows, 0
    crossed = SETTINGS["crossed"] | {"time_slices": "2024-03-01,weekday"}
    yield "other days, crossed", crossed, [*rows, *(row._replace(kind="c") for row in rows)], 0
    later = [row._replace(time="2024-03-03 00:00:00") for row in fates]
    yield "days outside a range", _DAILY | {"slices": _TWO_DAYS}, [*rows[::3], *later], 0
    yield "other days, per row", {"unit": "row", "slices": "2024-03-01"} | _TIME, rows, 0


def _spelled(*ids: Any) -> list[Row]:
    """More rows than the limit under each spelling of one id, and in each file."""
    return [_VISITOR._replace(person=person) for person in ids for _ in range(8)]


def _roaming(start: str, days: int, rows: int = 25) -> list[Row]:
    """One person in many places, from the first second of a period to its last."""
    first, span = datetime.fromisoformat(start), days * 86_400 - 1
    return [
        Row(
            "9001",
            _WEST + row % 20 / 2000,
            _SOUTH + row % 15 / 1500,
            str(first + timedelta(seconds=span * row // (rows - 1))),
            kind="ab"[row % 2],
        )
        for row in range(rows)
    ]


def _crowd() -> list[Row]:
    """People in the north-east. Each one's rows are alike, so it is moot which the limit keeps."""
    rng = np.random.default_rng(0)
    places = rng.normal((10.0075, 50.0075), 0.001, (250, 2)).round(5)
    places[:3] = np.nan
    return [
        row
        for n, (lon, lat) in enumerate(places.tolist())
        for row in [Row(str(n), lon, lat, kind="ab"[n % 2])] * (1, 1, 2, 1, 6)[n % 5]
    ]


def _commuters() -> list[Row]:
    """People whose rows differ in place and time. All are usable and within the limit."""
    return [
        Row(str(n), 10.001 + (n + 3 * trip) % 9 / 1000, 50.008, f"2024-03-01 {8 + 5 * trip:02}:00")
        for n in range(1, 31)
        for trip in range(1 + n % 3)
    ]
