import datetime as dt
import io
import pickle
import uuid
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import geopandas as gpd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
import shapely

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.rows import Columns
from geodp.trusted.ids import canonical_ids, hash_key

BIG = 2**53 + 1
DATA = {"lat": [2.5, None, 4.5], "lon": [1.5, None, 3.5], "who": [BIG, None, 7]}
POINTS = [(1.5, 2.5), (None, None), (3.5, 4.5)]
ARRAY = np.array(POINTS, float)


def frame():
    return pd.DataFrame(DATA | {"who": pd.array(DATA["who"], "Int64")})


def geo_frame():
    geometry = [shapely.Point(1.5, 2.5, 9), shapely.Point(), shapely.Point(3.5, 4.5)]
    return gpd.GeoDataFrame(frame()[["who"]], geometry=geometry, crs=27700).rename_geometry("at")


FRAMES = {
    "pandas": frame,
    "objects": lambda: frame().astype(object),
    "categories": lambda: frame().astype("category"),
    "arrow types": lambda: frame().convert_dtypes(dtype_backend="pyarrow"),
    "id in the index": lambda: frame().set_index("who"),
    "dict": lambda: DATA,
    "arrow": lambda: pa.concat_tables([pa.table(DATA)[:1], pa.table(DATA)[1:]]),
    "polars": lambda: pl.DataFrame(DATA),
    "lazy polars": lambda: pl.LazyFrame(DATA),
    "dask": lambda: dd.from_pandas(frame(), 2),
    "geopandas": geo_frame,
    "geoarrow": lambda: geo_frame().to_arrow(),
    "dask-geopandas": lambda: pytest.importorskip("dask_geopandas").from_geopandas(geo_frame(), 2),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_each_kind_of_frame_gives_points_and_exact_ids(kind, read):
    rows = read(FRAMES[kind](), user="who")
    assert [row[:2] for row in rows] == POINTS
    assert [who and int(who) for *_, who in rows] == DATA["who"]
    crs = open_source(FRAMES[kind](), Reading(), Columns()).crs
    assert crs == ("EPSG:27700" if "geo" in kind else "EPSG:4326")


@pytest.mark.parametrize(
    "points",
    [
        ARRAY,
        ARRAY.astype(">f4"),
        np.ma.masked_equal(np.nan_to_num(ARRAY, nan=9), 9),
        np.rec.fromarrays(ARRAY.T, names="x,y"),
        da.from_array(ARRAY, (2, 1)),
        POINTS,
        [("1,5", 2.5), (1, 2, 3), [3.5, 4.5]],
        [shapely.Point(1.5, 2.5), None, shapely.Point(3.5, 4.5)],
        gpd.GeoSeries.from_wkt(
            ["MULTIPOINT (1.5 2.5)", "LINESTRING (0 0, 1 1)", "POINT (3.5 4.5)"]
        ),
    ],
    ids=lambda points: type(points).__name__,
)
def test_arrays_and_lists(points, read):
    assert read(points) == POINTS


def test_objects_of_mixed_types_are_each_read_by_themselves(read):
    noon = dt.datetime(2024, 1, 31, 12)
    mixed = {
        "x": [1.5, "1,5", 10**400, {}],
        "y": [2] * 4,
        "who": [BIG, 0.5, 2**64 + 1, 2.0**60],
        "when": [noon, pd.Timestamp(noon, tz="UTC"), "2024-01-31 12:00", pd.NaT],
    }
    x, _, who, when = zip(*read(mixed, user="who", time="when", timezone="UTC"), strict=True)
    assert x == (1.5, 1.5, np.inf, None)
    assert who == (str(BIG), "0.5", str(2**64 + 1), str(2**60))
    assert when == (noon, noon, noon, None)


def test_objects_are_the_ids_that_typed_columns_would_be():
    def ids(column):
        source = open_source(
            pd.DataFrame({"x": 1, "y": 2, "who": column}), Reading(), Columns(user="who")
        )
        found = canonical_ids(next(source.parts[0].read()).person, hash_key(b"key"))
        return [low if known else None for low, known in zip(found.low, found.known, strict=True)]

    one = uuid.UUID(bytes=b" " + b"\xa1" * 15)
    assert ids([one, one.bytes, str(one).upper()]) == ids([one.hex] * 3)
    assert ids([Decimal("0E-10"), Decimal("1E+3"), 7.0]) == ids([0, 1000, 7])
    assert ids([{"id": 1}, [1], {1}, np.ones(2), Decimal("sNaN"), 7]) == [None] * 5 + [7]
    assert len(set(ids(pd.array(["\ud800", "\ud801", None], "string[python]")))) == 3


@pytest.mark.parametrize("odd", [(1, 2, 3), 7, [], np.zeros((2, 2)), np.array(1), ([1], [2, 3])])
def test_the_only_item_of_a_list_does_not_decide_whether_it_is_read(odd, read):
    assert read([odd]) == [(None, None)]


@pytest.mark.parametrize("points", [[], np.empty((0, 2)), pd.DataFrame(columns=["x", "y"])])
def test_no_rows_is_not_an_error(points, read):
    assert read(points) == []


@pytest.mark.parametrize("points", [None, 7, np.zeros(4), np.zeros((2, 5)), {"x": [1], "y": []}])
def test_what_is_not_a_table_of_points_is_refused(points, read):
    with pytest.raises(GeodpError, match=r"shape \(n, 2\)"):
        read(points)


@pytest.mark.parametrize("kind", [pa.table, pd.DataFrame, lambda xy: np.c_[xy["x"], xy["y"]]])
def test_a_part_travels_with_its_own_rows_only(kind):
    column = np.zeros(3 << 20, np.float32)
    parts = open_source(kind({"x": column, "y": column}), Reading(), Columns()).parts
    assert len(parts) == 3
    assert len(pickle.dumps(parts[1])) < column.nbytes


@pytest.mark.parametrize("load", [pd.read_csv, pl.read_csv, pyarrow.csv.read_csv])
@pytest.mark.parametrize("row", [b"secret,-73.95,40.76", b"secret,426936,398123"])
def test_a_row_that_was_loaded_as_names_is_not_listed(load, row, read):
    with pytest.raises(GeodpError, match="--x and --y") as refusal:
        read(load(io.BytesIO(row + b"\na,1,2\n")))
    assert "secret" not in str(refusal.value)


def test_a_stream_that_fails_quotes_no_row(read):
    text = io.BytesIO(b"id,lon,lat\n" + b"a,1,2\n" * 100 + b"secret,1,2,3\n")
    with pytest.raises(GeodpError, match="cannot be read") as refusal:
        read(pyarrow.csv.open_csv(text, pyarrow.csv.ReadOptions(block_size=200)))
    assert "secret" not in str(refusal.value)
    assert refusal.value.__context__ is None
