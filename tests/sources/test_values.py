"""Numbers, times and points, each read by itself."""

from decimal import Decimal
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geodp.domain.job.reading import Reading
from geodp.sources.values.numbers import counts, numbers
from geodp.sources.values.points import points
from geodp.sources.values.times import times

NUMBERS = {
    -73.5: ["-73.5", "-73,5", " -73.5\t", "−73.5", "-7.35E1", "(73.5)", "73.5-", '="-73.5"'],
    -73.51: ["73.51 W", "W73.51", "73°30'36\"W", "-73 30 36", "73º 30,6′ S", "-７３.５１"],
    426936.65: ["426,936.65", "426.936,65", "426 936,65", "426'936.65"],
}
NOT_NUMBERS = ["", "n/a", "#N/A", "212.562.442", "1 2 3 4", "--1", "-1 S", "0x10", "1_0", "ca. 5"]


@pytest.mark.parametrize("value", NUMBERS)
def test_numbers_in_their_usual_spellings(value):
    assert numbers(pa.array(NUMBERS[value])) == pytest.approx(value, abs=1e-12)


def test_what_is_not_a_number_is_nan():
    assert np.isnan(numbers(pa.array([*NOT_NUMBERS, None]))).all()


@given(st.lists(st.from_regex(r"-?[0-9]{1,4}[.,][0-9]{0,25}(e-?[0-9])?", fullmatch=True)))
def test_every_path_gives_the_nearest_float(texts):
    nearest = [float(text.replace(",", ".")) for text in texts]
    for column in (texts, [*texts, "odd"], [f" {text}" for text in texts]):
        assert numbers(pa.array(column, pa.string()))[: len(texts)].tolist() == nearest


def test_no_spelling_that_arrow_casts_depends_on_the_other_rows():
    pieces = ["", "+", "-", "1", ".", ",", "e", "999", "inf", "Infinity", "NaN", "(", ")", "x"]
    for text in sorted(set(map("".join, product(pieces, repeat=3)))):
        alone, beside_junk = (numbers(pa.array([text, other]))[0] for other in ("1", "n/a"))
        np.testing.assert_equal(beside_junk, alone, text)


def test_typed_columns_give_the_same_floats():
    exact = ["-73.993896", "40.750111"]
    for column in (pa.array(map(Decimal, exact)), pa.array(exact).dictionary_encode()):
        assert numbers(column).tolist() == [-73.993896, 40.750111]
    np.testing.assert_equal(numbers(pa.array([1, None, 2**62 + 1])[1:]), [np.nan, 2.0**62])


def test_counts_are_whole_and_not_negative():
    column = pa.array(["3", "3.0", "0", "1,234,567", "2.5", "-1", "1e30", "nan", None])
    assert counts(column)[0].tolist() == [3, 3, 0, 1234567, -1, -1, -1, -1, -1]


@pytest.mark.parametrize(
    ("decimal", "people"),
    [(None, [-1, -1, -1, -1]), (".", [5000, 5, 5000, -1]), (",", [5, 5000, 5, 1234567])],
)
def test_the_decimal_mark_settles_thousands(decimal, people):
    found, ambiguous = counts(pa.array(["5,000", "5.000", "+5,000 ", "1.234.567"]), decimal)
    assert found.tolist() == people
    assert ambiguous.tolist() == [decimal is None] * 3 + [False]


def located(column, x_first=None):
    found = points(column if isinstance(column, pa.Array) else pa.array(column), x_first)
    return [None if np.isnan(x) else (x, y) for x, y in zip(found.x, found.y, strict=True)]


def test_points_in_their_usual_spellings():
    spellings = [
        *("POINT (2.5 48)", "point(2.5 48)", "SRID=4326;POINT ZM (2.5 48 1 2)", "POINT (2,5 48,0)"),
        *("MULTIPOINT ((2.5 48))", "(48, 2.5)", "48.0,2.5", "48,0; 2,5", "48 2.5"),
        *("1 Main St\n(48, 2.5)", "[2.5, 48]", '{"type": "Point", "coordinates": [2.5, 48]}'),
        *("48°N 2°30'E", "48.0°, 2.5°", "geo:48,2.5;u=35", shapely.Point(2.5, 48).wkb_hex),
    ]
    assert located(spellings) == [(2.5, 48)] * len(spellings)
    assert located(["(2.5, 48)", "POINT (2.5 48)"], x_first=True) == [(2.5, 48)] * 2
    assert located(["POINT EMPTY", "On or near Shelton Road", "48,25", None, ""]) == [None] * 5


@pytest.mark.parametrize("byte_order", [0, 1])
@pytest.mark.parametrize("flavor", ["iso", "extended"])
def test_wkb_as_shapely_writes_it(byte_order, flavor):
    texts = ["POINT (1 2)", "POINT Z (1 2 3)", "MULTIPOINT Z (1 2 3)", "POINT EMPTY"]
    texts += ["MULTIPOINT EMPTY", "LINESTRING (1 2, 3 4)", "POLYGON ((1 2, 3 4, 1 4, 1 2))"]
    geometries = shapely.set_srid(shapely.from_wkt(texts), 4326)
    options = {"byte_order": byte_order, "flavor": flavor, "include_srid": flavor == "extended"}
    column = [*shapely.to_wkb(geometries, **options), shapely.Point(1, 2).wkb[:-1], None]
    assert located(column) == [(1, 2)] * 3 + [None] * 6
    assert np.flatnonzero(points(pa.array(column)).shapes).tolist() == [5, 6]


def test_nested_points():
    point = {"y": 2.0, "x": 1.0}
    assert located([point, None]) == [(1, 2), None]
    assert located([[1.0, 2.0, 3.0], [1.0], None, [3.0, 4.0]]) == [(1, 2), None, None, (3, 4)]
    assert located([[point], [point, point], None]) == [(1, 2), None, None]
    fixed = pa.array([[9, 9], None, [1, 2]], pa.list_(pa.float32(), 2))
    assert located(fixed[1:]) == [None, (1, 2)]


tokens = [b"1", b"20", b".", b",", b"-", b" ", b"e9", b"(", b")", b"POINT", b"\x01", b"\0", b"\xff"]


@given(st.lists(st.binary(max_size=30) | st.lists(st.sampled_from(tokens)).map(b"".join)))
def test_no_value_changes_how_another_is_read(values):
    tokyo = Reading(timezone="Asia/Tokyo")
    for parse in (numbers, lambda c: points(c).y, lambda c: times(c, tokyo).time):
        alone = [parse(pa.array([value], pa.binary()))[0] for value in values]
        np.testing.assert_equal(list(parse(pa.array(values, pa.binary()))), alone)
