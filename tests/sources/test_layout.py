import pyarrow as pa
import pytest

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.rows import Columns


def table(*names):
    """One row, in which each value is its column's position."""
    return pa.table([[float(at)] for at in range(len(names))], list(names))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("lng", "lat"),
        (" LONGITUD", "Latitud "),
        ("start station longitude", "start_station_latitude"),
        ("decimalLongitude", "decimalLatitude"),
        ("pickuplon", "pickuplat"),
        ("Longitude (°E)", "Latitude (°N)"),
        ("Längengrad", "Breitengrad"),
        ("经度", "纬度"),
        ("POINT_X", "POINT_Y"),
        ("coordX", "coordY"),
        ("lon1", "lat1"),
    ],
)
def test_coordinates_are_found_by_name(x, y, read):
    assert read(table("Location", "plate", y, "long_name", x, "salon", "latency")) == [(4, 2)]


def test_two_pairs_are_an_error_that_lists_them(read):
    with pytest.raises(GeodpError, match="--x 'a_lon' --y 'a_lat', or --x 'b_lon' --y 'b_lat'"):
        read(table("a_lon", "a_lat", "b_lon", "b_lat"))


def test_a_name_that_two_columns_share_is_an_error(read):
    with pytest.raises(GeodpError, match="several columns named 'ID'"):
        read(table("x", "y", "id", "Id"), user="ID")


def test_degrees_are_preferred_unless_the_crs_is_projected(read):
    both = table("X", "Y", "lon", "lat")
    assert read(both) == [(2, 3)]
    assert read(both, crs=3435) == [(0, 1)]


@pytest.mark.parametrize("names", [("Easting", "Northing"), ("UTM_X", "UTM_Y")])
def test_eastings_need_a_crs(names, read):
    with pytest.raises(GeodpError, match=r"no CRS.*--crs"):
        read(table(*names))


@pytest.mark.parametrize(
    ("names", "options", "own", "release"),
    [
        (("x", "y"), {}, 4326, 4326),
        (("x", "y"), {"crs": 27700}, 27700, 27700),
        (("lon", "lat"), {"crs": 27700}, 4326, 27700),
        (("lon", "lat"), {"crs": 4269}, 4269, 4269),
        (("easting", "northing"), {"input_crs": 27700, "crs": 4326}, 27700, 4326),
    ],
)
def test_the_crs_of_the_input_and_of_the_release(names, options, own, release):
    source = open_source(table(*names), Reading(**options), Columns())
    assert (source.parts[0].crs, source.crs) == (f"EPSG:{own}", f"EPSG:{release}")


@pytest.mark.parametrize(
    ("name", "options", "point"),
    [
        ("Location", {}, (2, 1)),
        ("lat_lon", {}, (2, 1)),
        ("lnglat", {}, (1, 2)),
        ("Location", {"point_order": "lon,lat"}, (1, 2)),
        ("Location", {"crs": 27700}, (1, 2)),
        ("where", {"point": "where"}, (2, 1)),
        ("where", {"x": "where", "y": "where"}, (2, 1)),
    ],
)
def test_one_column_of_pairs(name, options, point, read):
    assert read(pa.table({name: ["(1, 2)"]}), **options) == [point]


@pytest.mark.parametrize(
    "options",
    [
        {"x": "lon"},
        {"separator": "ab"},
        {"encoding": "hex"},
        {"timezone": "../Mars"},
        {"date_order": "dd/mm"},
    ],
)
def test_options_are_checked(options):
    with pytest.raises(GeodpError, match="--" + next(iter(options)).replace("_", "-")):
        Reading(**options)
