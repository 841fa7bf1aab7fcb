import warnings

import numpy as np
import pyarrow as pa
import pyproj
import pytest

from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.product import Axes
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT
from geodp.domain.job.options import Slicing
from geodp.domain.manifest import FATES
from geodp.domain.unit import Unit
from geodp.sources.rows import Rows
from geodp.trusted.keys import OTHER_PERIOD, UNDATED, row_codes
from geodp.trusted.scope import Scope
from tests.inputs import PLANE, rows_at, scope, source, take_census, unit_cells, views

NEW_YORK = (-74.3, 40.45, -73.65, 40.95)
WORLD = (-180, -90, 180, 90)
FIJI = (170, -20, -170, 0)


def on_map(bounds, depth=2, crs=LONLAT, **options):
    return Scope(Axes(Lattice.covering(Bounds(*bounds), crs, depth)), Unit(kind="row"), **options)


def outcome(where, x, y, crs=LONLAT):
    """The column and row of one point on a small lattice, or its fate."""
    with warnings.catch_warnings(action="error"):
        (code,) = row_codes(Rows(np.array([x], float), np.array([y], float)), crs, where)
    return FATES[-code] if code < 0 else divmod(code, where.axes.lattice.side)[::-1]


@pytest.mark.parametrize(
    ("bounds", "x", "y", "expected"),
    [
        (NEW_YORK, -74.3, 40.45, (0, 0)),
        (NEW_YORK, -73.65, 40.95, (3, 3)),
        (NEW_YORK, 286.0, 40.5, (1, 0)),
        (NEW_YORK, -73.6499999, 40.5, "outside"),
        (NEW_YORK, -74.3000001, 40.5, "outside"),
        (NEW_YORK, -74, 40.9500001, "outside"),
        (NEW_YORK, 40.7, -74.0, "swapped"),
        (NEW_YORK, 0, 0, "unusable"),
        (NEW_YORK, np.nan, 40.7, "unusable"),
        (NEW_YORK, -74, np.inf, "unusable"),
        (NEW_YORK, 1e308, -1e308, "outside"),
        (WORLD, 0, 0, "unusable"),
        (WORLD, -0.0, 0, "unusable"),
        (WORLD, 0, 1, (2, 2)),
        (WORLD, -90, -45, (1, 1)),
        (WORLD, 180, 90, (3, 3)),
        (WORLD, -180, -90, (0, 0)),
        (WORLD, 359, 10, (1, 2)),
        (WORLD, -999, 10, "outside"),
        (WORLD, 35, 139, "swapped"),
        ((0, 0, 4, 4), -0.0, 1, (0, 1)),
        ((0, 0, 4, 4), 1, -0.0, (1, 0)),
        (FIJI, 179, -1, (1, 3)),
        (FIJI, -175, -10, (3, 2)),
        (FIJI, 185, -10, (3, 2)),
        (FIJI, -170, 0, (3, 3)),
        (FIJI, -169, -10, "outside"),
        (FIJI, 5, -10, "outside"),
    ],
)
def test_the_fate_of_a_point(bounds, x, y, expected):
    assert outcome(on_map(bounds), x, y) == expected


def test_the_far_corner_is_inside_whatever_the_rounding(rng):
    for west, south, width, height in np.round(rng.uniform(0.01, 40, (300, 4)), 3):
        east, north = round(west + width, 3), round(south + height, 3)
        assert outcome(on_map((west, south, east, north)), east, north) == (3, 3)


@pytest.mark.parametrize("depth", [9, 16, 23])
def test_cells_agree_with_the_lattice(rng, depth):
    where = on_map(FIJI, depth)
    x, y = (rng.uniform(170, 190, 500) + 180) % 360 - 180, rng.uniform(-20, 0, 500)
    cells, counts = np.unique(
        np.floor(where.axes.lattice.to_lattice(x, y)), axis=1, return_counts=True
    )
    with take_census(source(Rows(x, y), crs=LONLAT), where) as census:
        assert views(census)[0].count(unit_cells(*cells)).tolist() == counts.tolist()


def test_other_systems_are_projected_but_judged_in_their_own_coordinates():
    london = on_map((-0.5, 51.3, 0.3, 51.7))
    east, north = pyproj.Transformer.from_crs(4326, 27700, always_xy=True).transform(-0.2, 51.55)
    assert outcome(london, east, north, "EPSG:27700") == (1, 2)
    assert outcome(london, north, east, "EPSG:27700") == "swapped"
    assert outcome(on_map(WORLD), 0, 0, "EPSG:27700") == "unusable"
    assert outcome(on_map((-1e6, -1e6, 1e6, 1e6), crs=PLANE), 1, 95) == "outside"


class EastOf:
    def __init__(self, line):
        self.line = line

    def contains(self, x, y):
        return x > self.line


def test_a_masked_point_is_outside_and_never_swapped():
    where = on_map((1, 1, 5, 5), mask=EastOf(3))
    assert [outcome(where, *point) for point in [(4, 2), (2, 4)]] == [(3, 1), "outside"]


def test_a_row_needs_a_readable_time_within_a_slice():
    times = np.array(["2024-01-01", "2024-02-01", "2024-03-01", "NaT"], "M8[s]")
    where = scope(1, slices=Slices.parse(Slicing(slices="month:2024-01..2024-02")))
    assert row_codes(rows_at([1] * 4, [0] * 4, time=times), PLANE, where).tolist() == [
        1,
        5,
        OTHER_PERIOD,
        UNDATED,
    ]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([2, 1, None, 3]),
        pa.array([2.0, 1.0, np.nan, 1.5]),
        pa.array([b" 2", b"1.0", b"\xff", b""]),
        pa.array(["x", "2", "1", None, "3"]).dictionary_encode()[1:],
    ],
)
def test_categories_match_whatever_their_type(values):
    where = scope(0, slices=Slices("category", ("1", "2")))
    codes = row_codes(rows_at([0] * 4, [0] * 4, category=values), PLANE, where)
    assert codes.tolist() == [1, 0, -2, -2]


def test_each_counted_person_votes_and_an_unreadable_count_votes_once():
    people = np.array([5, 0, 7, -1, 2**62, 11])
    rows = rows_at([0, 0, 9, 0, 0, np.nan], [0] * 6, people=people)
    with take_census(source(rows), scope(1, "counted")) as census:
        assert census.fates().tolist() == [5, 13, 7, 0, 0]
