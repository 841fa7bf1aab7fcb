import json
import zipfile

import geopandas as gpd
import pandas as pd
import pyogrio
import pytest
import shapely

import geodp
from geodp.domain.errors import GeodpError
from geodp.geometry.layers import read_layer

pytestmark = pytest.mark.filterwarnings("ignore:A budget this large")

WEST, EAST = shapely.box(10, 50, 11, 51), shapely.box(11, 50, 12, 51)
BIG = 2**59 + 1


def zones(**columns):
    return gpd.GeoDataFrame(columns, geometry=[WEST, EAST], crs=4326)


def geojson(path, *members):
    features = [
        {"type": "Feature", "geometry": shapely.geometry.mapping(shape), **more}
        for shape, more in zip([WEST, EAST], members, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def zipped(path):
    zones(zone=["w", "e"]).to_file(path.with_name("z.shp"))
    with zipfile.ZipFile(path, "w") as archive:
        for file in path.parent.glob("z.*"):
            archive.write(file, f"export/shapes/{file.name}")
            archive.writestr(f"__MACOSX/export/._{file.name}", b"\0")


def properties(name, *values):
    return lambda path: geojson(path, *({"properties": {name: value}} for value in values))


def parquet(frame):
    return frame.to_parquet


GAPPY = pd.array([BIG, None], "Int64")
CENTRES = gpd.GeoSeries.from_xy([10.123456789, 11.5], [50.5, 50.5])
CASES = {
    "ids.geojson": (lambda p: geojson(p, {"id": 202}, {"id": 101}), "id", [202, 101]),
    "text ids.geojson": (lambda p: geojson(p, {"id": "07"}, {"id": "7"}), "id", ["07", "7"]),
    "both ids.geojson": (
        lambda p: geojson(p, *({"id": n, "properties": {"id": "a"}} for n in (5, 3))),
        "feature_id",
        [5, 3],
    ),
    "clocks.geojson": (properties("at", "08:30", "09:30"), "at", ["08:30", "09:30"]),
    "floats.geojson": (properties("a", 1 / 3, 1e-20), "a", [1 / 3, 1e-20]),
    "big.geojson": (properties("n", BIG, None), "n", [BIG, None]),
    "huge.geojson": (properties("n", 2**64 + 1, 1), "n", [2**64 + 1, 1]),
    "lists.geojson": (properties("tags", ["a", "b"], []), "tags", [["a", "b"], []]),
    "records.geojson": (properties("more", {}, {}), "more", [{}, {}]),
    "fid.gpkg": (lambda p: zones(fid=[101, 202]).to_file(p), "fid", [101, 202]),
    "big.gpkg": (lambda p: zones(n=GAPPY).to_file(p), "n", [BIG, None]),
    "a;b!c.gpkg": (
        lambda p: (zones(n=[1, 2]).to_file(p.with_stem("a")), p.with_stem("a").rename(p)),
        "n",
        [1, 2],
    ),
    "wide.shp": (lambda p: zones(n=[2**62 + 1, 2]).to_file(p), "n", [2**62 + 1, 2]),
    "big.parquet": (parquet(zones(n=GAPPY)), "n", [BIG, None]),
    "index.parquet": (parquet(zones(z=["w", "e"]).set_index("z")), "z", ["w", "e"]),
    "unnamed.parquet": (parquet(zones().set_axis(["w", "e"])), "index", ["w", "e"]),
    "range.parquet": (parquet(zones().set_axis(pd.RangeIndex(1, 3, name="z"))), "z", [1, 2]),
    "nested.parquet": (
        parquet(zones(names=[{"a": "w", "b": None}, {"a": "e", "b": None}])),
        "names",
        [{"a": "w", "b": None}, {"a": "e", "b": None}],
    ),
    "two.parquet": (
        parquet(zones(centre=CENTRES)),
        "centre",
        ["POINT (10.123456789 50.5)", "POINT (11.5 50.5)"],
    ),
    "wkb.parquet": (parquet(pd.DataFrame({"g": [WEST.wkb, EAST.wkb], "z": [4, 2]})), "z", [4, 2]),
    "wkt.csv": (
        lambda p: p.write_text(f'z;centre;shape\n007;POINT (1 1);"{WEST}"\n7;;"{EAST}"\n'),
        "z",
        ["007", "7"],
    ),
    "named.csv": (lambda p: p.write_text(f'WKT,z\n"{WEST}",a\n"{EAST}",b\n'), "z", ["a", "b"]),
    "folder.zip": (zipped, "zone", ["w", "e"]),
}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    path = tmp_path_factory.mktemp("layers") / "r.geodp"
    points = {"lon": [10.5] * 30 + [11.5] * 10, "lat": [50.5] * 40}
    geodp.privatize(points, epsilon=1000, unit="row", bounds=(10, 50, 12, 51)).save(path)
    return path


@pytest.mark.parametrize("name", CASES)
def test_each_count_stands_beside_its_exact_attributes(cli, release, tmp_path, name):
    write, column, expected = CASES[name]
    write(tmp_path / name)
    query = ("query", release, "--regions", tmp_path / name)
    rows = json.loads(cli(*query, "--json")[1])
    assert [row[column] for row in rows] == expected
    assert [round(row["count"]) for row in rows] == [30, 10]
    assert cli(*query)[0] == cli(*query, "-o", tmp_path / "out.parquet")[0] == 0
    assert cli(*query, "-o", tmp_path / "out.gpkg")[0] == 0
    written = pyogrio.read_arrow(tmp_path / "out.gpkg")[1][column].to_pylist()
    assert written in (expected, list(map(json.dumps, expected)))


def test_an_srid_is_the_crs(tmp_path):
    (tmp_path / "z.csv").write_text('geom,z\n"SRID=27700;POLYGON ((0 0, 9 0, 9 9, 0 0))",a\n')
    assert read_layer(tmp_path / "z.csv").crs == "EPSG:27700"


def test_wkt_that_was_cut_short_is_refused(tmp_path):
    (tmp_path / "z.csv").write_text(f'geom,z\n"{WEST}",a\n"{EAST.wkt[:30]}",b\n')
    with pytest.raises(GeodpError, match=r"Row 2 .* cut short"):
        read_layer(tmp_path / "z.csv")


def test_a_nul_byte_does_not_cost_a_zone_its_shape(tmp_path):
    (tmp_path / "z.csv").write_text(f'z,WKT\na,"{WEST}"\nb\0,"{EAST}"\n')
    with pytest.raises(GeodpError, match=r"Line 3 .* NUL byte"):
        read_layer(tmp_path / "z.csv")


@pytest.mark.parametrize(
    "members",
    [
        {},
        {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}},
        {"crs": {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}}},
        {"crs": {"type": "EPSG", "properties": {"code": 3857}}},
        {"conformsTo": ["[ogc-json-fg-1-0.1:core]"], "coordRefSys": "[EPSG:27700]"},
    ],
)
def test_geojson_has_the_crs_that_gdal_finds(members, tmp_path):
    geojson(path := tmp_path / "z.json", {"properties": {}}, {"properties": {}})
    path.write_text(json.dumps(members | json.loads(path.read_text())))
    assert read_layer(path).crs == pyogrio.read_info(path)["crs"]


@pytest.mark.parametrize("kind", [{}, {"type": "feature"}, {"type": None}])
def test_a_feature_is_not_lost_for_its_type(kind, tmp_path):
    geojson(path := tmp_path / "z.geojson", {"id": 1}, {"id": 2})
    layer = json.loads(path.read_text())
    layer["features"][1] = {"id": 2, "geometry": shapely.geometry.mapping(EAST), **kind}
    path.write_text(json.dumps(layer))
    assert read_layer(path).geometry.tolist() == [WEST, EAST]


@pytest.mark.parametrize("number", ["null", "NaN", '"n/a"'])
def test_a_broken_outline_is_not_taken_for_none(number, tmp_path):
    geojson(path := tmp_path / "z.geojson", {}, {})
    path.write_text(path.read_text().replace("12.0", number))
    with pytest.raises(GeodpError, match=r"Feature 2 of .*z\.geojson has a broken"):
        read_layer(path)
