import datetime as dt
import gzip
import json
import os
import shutil
import traceback
import zipfile
from concurrent.futures import ThreadPoolExecutor

import fsspec
import geopandas as gpd
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.sources import open_source
from geodp.sources.formats import json_records
from geodp.sources.rows import Columns

BIG = 2**53 + 1
ROWS = [(1.5, 2.5, str(BIG)), (3.5, 4.5, str(BIG - 1))]
SUFFIXES = ["parquet", "native.parquet", "gpkg", "shp", "shp.zip", "fgb", "geojson", "geojsonl"]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def write(folder, suffix, geometries=("POINT Z (1.5 2.5 9)", "POINT Z (3.5 4.5 9)"), crs=4326):
    ids = [BIG - row for row in range(len(geometries))]
    frame = gpd.GeoDataFrame({"who": ids}, geometry=shapely.from_wkt(geometries), crs=crs)
    path = folder / f"points.{suffix}"
    if suffix.endswith("parquet"):
        frame.to_parquet(path, geometry_encoding="geoarrow" if "native" in suffix else "WKB")
    else:
        frame.to_file(path, **({"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}))
    return path


def with_text_ids(rows):
    return [(x, y, str(who)) for x, y, who in rows]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_points_and_exact_ids_from_each_format(suffix, read, tmp_path):
    assert with_text_ids(read(write(tmp_path, suffix), user="WHO")) == ROWS


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "shp.zip", "geojson"])
def test_gis_files_at_a_url_or_an_odd_path(suffix, read, tmp_path):
    folder = tmp_path / "new! {1}"
    folder.mkdir()
    path = write(tmp_path, suffix)
    for file in tmp_path.glob("points.*"):
        fsspec.filesystem("memory").pipe(f"/{tmp_path.name}/{file.name}", file.read_bytes())
        shutil.move(file, folder)
    for place in (folder / path.name, f"memory://{tmp_path.name}/{path.name}", folder):
        assert with_text_ids(read(place, user="who")) == ROWS


@pytest.mark.parametrize("suffix", SUFFIXES[:-1])
def test_a_northing_first_crs_is_read_x_first(suffix, read, tmp_path):
    path = write(tmp_path, suffix, ["POINT (3500000 5500000)"], crs=31467)
    assert open_source(path, Reading(), Columns()).crs == "EPSG:31467"
    assert read(path) == [(3_500_000, 5_500_000)]


@pytest.mark.parametrize("suffix", [s for s in SUFFIXES if "native" not in s])
def test_a_lone_line_is_an_unusable_row(suffix, read, tmp_path):
    assert read(write(tmp_path, suffix, ["LINESTRING (1 2, 3 4)"])) == [(None, None)]


@pytest.mark.parametrize("suffix", [s for s in SUFFIXES if "native" not in s])
@pytest.mark.parametrize("geometries", [[], [None]])
def test_no_rows_or_no_geometry_is_not_an_error(suffix, geometries, read, tmp_path):
    rows = read(write(tmp_path, suffix, geometries), user="who")
    assert [row[:2] for row in rows] == [(None, None)] * len(geometries)


def test_a_schema_of_lines_is_refused_with_a_hint(read, tmp_path):
    with pytest.raises(GeodpError, match=r"lines or polygons.*centroid"):
        read(write(tmp_path, "native.parquet", ["LINESTRING (1 2, 3 4)"]))


@pytest.mark.parametrize("suffix", ["parquet", "gpkg", "fgb", "geojson", "geojsonl"])
def test_an_odd_geometry_costs_only_its_row(suffix, read, tmp_path):
    odd = ["LINESTRING (1 2, 3 4)", "POINT (1 2)", "MULTIPOINT (3 4)", "POINT EMPTY"]
    odd.append("MULTIPOINT (5 6, 7 8)")
    assert [row for row in read(write(tmp_path, suffix, odd)) if row[0]] == [(1, 2), (3, 4)]


@pytest.mark.parametrize(("crs", "name"), [({}, "EPSG:4326"), ({"crs": None}, "EPSG:27700")])
def test_geoparquet_with_no_crs_key_is_in_degrees(crs, name, tmp_path):
    geo = {"primary_column": "g", "columns": {"g": {"encoding": "WKB", **crs}}}
    table = pa.table({"g": [shapely.Point(1, 2).wkb]}, metadata={"geo": json.dumps(geo)})
    pq.write_table(table, tmp_path / "a.parquet")
    assert open_source(tmp_path, Reading(crs=27700), Columns()).parts[0].crs == name


@pytest.mark.parametrize("crs", ["EPSG:27700", "srid:27700", pyproj.CRS(27700).to_json_dict()])
def test_parquets_own_geometry_type(crs, read, tmp_path):
    class Wkb(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return json.dumps({"crs": crs}).encode()

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, _):
            return cls(storage, "geoarrow.wkb")

    column = Wkb(pa.binary(), "geoarrow.wkb").wrap_array(pa.array([shapely.Point(1, 2).wkb]))
    pq.write_table(pa.table({"g": column}), tmp_path / "a.parquet", store_schema=False)
    assert open_source(tmp_path, Reading(), Columns()).crs == "EPSG:27700"
    assert read(tmp_path) == [(1, 2)]


def test_several_layers_are_listed(read, tmp_path):
    path = write(tmp_path, "gpkg")
    gpd.GeoSeries([shapely.Point(8, 9)], crs=4326).to_file(path, layer="stops")
    with pytest.raises(GeodpError, match="--layer: 'points', 'stops'"):
        read(path)
    assert read(path, layer="Stops") == [(8, 9)]


def test_a_shapefile_that_is_not_whole_says_so(read, tmp_path):
    path = write(tmp_path, "shp")
    os.truncate(path.with_suffix(".dbf"), 80)
    with pytest.raises(GeodpError, match=r"\.dbf"):
        read(path)
    path.with_suffix(".shx").unlink()
    with pytest.raises(GeodpError, match=r"\.shx"):
        read(path)


@pytest.mark.parametrize("batch", [1, 100])
def test_ids_of_any_length_in_a_shapefile_are_exact(batch, read, tmp_path, monkeypatch):
    monkeypatch.setattr("geodp.sources.formats.gis.BATCH_ROWS", batch)
    ids, path = [2**63 - 1, 2**63 - 2, 2**63 - 3, 70], tmp_path / "a.shp"
    columns = {"note": "abc", "who": ids}
    gpd.GeoDataFrame(columns, geometry=[shapely.Point(1, 2)] * 4, crs=4326).to_file(path)
    table = path.with_suffix(".dbf")
    data = bytearray(table.read_bytes().replace(str(ids[0]).encode(), b"9" * 19))
    data[data.rindex(b"abc", 0, data.index(str(ids[1]).encode())) - 1] = ord("*")  # Deleted.
    table.write_bytes(data)
    assert [row[2] for row in read(path, user="who")] == ["9" * 19, str(ids[2]), "70"]


def test_gdal_says_nothing_about_a_feature_from_any_thread(read, tmp_path, capfd, recwarn):
    path = write(tmp_path, "shp")
    table = path.with_suffix(".dbf")
    table.write_bytes(table.read_bytes().replace(str(BIG).encode(), b"secret".ljust(16)))
    shapes = bytearray(path.read_bytes())
    shapes[104:112] = b"\xff" * 8
    path.write_bytes(shapes)
    with ThreadPoolExecutor() as pool:
        assert pool.submit(read, path, user="who").result()[1:] == read(path, user="who")[1:]
    assert capfd.readouterr() == ("", "")
    assert not recwarn.list


GPX = """<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
<wpt lat="2" lon="1"><name>secret</name></wpt><wpt lat="secret" lon="1,5"/>
<trk><name>Ann</name><trkseg>
<trkpt lat="4" lon="3"><time>2024-01-31T12:00:00+01:00</time></trkpt></trkseg></trk></gpx>"""


def test_gpx_gives_every_kind_of_point(read, saved):
    path = saved(GPX, "walk.gpx")
    assert read(path) == [(1, 2), (1.5, None), (3, 4)]
    tracked = read(path, layer="track_points", user="track_name", time="time", timezone="UTC")
    assert tracked == [(3, 4, "Ann", dt.datetime(2024, 1, 31, 11))]


def test_gpx_times_are_utc(read, saved):
    path = saved(GPX.replace("+01:00", ""), "walk.gpx")
    assert read(path, time="time", timezone="Asia/Tokyo")[2][2] == dt.datetime(2024, 1, 31, 21)


def test_int96_times_are_utc(read, tmp_path):
    table = pa.table({"x": [1], "y": [2], "t": [dt.datetime(2024, 7, 1, 12)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert read(tmp_path, time="t", timezone="America/New_York")[0][2].hour == 8


@pytest.mark.parametrize("rows", [0, 1])
def test_a_struct_is_no_id_but_its_members_are(rows, read, tmp_path):
    bus = {"vehicle": {"id": 7}, "position": {"latitude": 2.0, "longitude": 1.0}}
    table = pa.table({"bus": [bus]})[:rows]
    pq.write_table(table, tmp_path / "a.parquet")
    for source in (table, tmp_path):
        assert read(source, user="bus.vehicle.id") == [(1, 2, 7)] * rows
        with pytest.raises(GeodpError, match=r"'bus\.vehicle\.id'"):
            read(source, user="bus.vehicle")


def test_a_kind_of_point_is_chosen_in_an_archive_too(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "walk.zip", "w") as archive:
        archive.writestr("walk.gpx", GPX)
    assert read(tmp_path / "walk.zip", layer="track_points") == [(3, 4)]


def feature(x, y, who):
    geometry = {"type": "Point", "coordinates": [x, y]}
    return {"type": "Feature", "properties": {"who": who}, "geometry": geometry}


FEATURES = [feature(1.5, 2.5, BIG), feature(3.5, 4.5, BIG - 1)]
ODD = [feature(1, 2, 0.5), feature("a", None, {"b": 1}), feature(1e999, 2, "\ud800"), None, [], 7]


@pytest.mark.parametrize("odd", ODD, ids=ascii)
@pytest.mark.parametrize("block", [3, 1 << 20])
def test_an_odd_feature_does_not_change_the_others(odd, block, read, saved, monkeypatch):
    monkeypatch.setattr(json_records, "BLOCK_CHARACTERS", block)
    collection = {"features": [odd, *FEATURES], "count": 1.25e30}
    assert read(saved(json.dumps(collection), "a.geojson"), user="who")[1:] == ROWS
    lines = "\n".join(["{broken", *map(json.dumps, [odd, *FEATURES])])
    assert read(saved(lines, "a.geojsonl"), user="who")[2:] == ROWS


def test_geojson_in_other_arrangements(read, saved):
    for content in (
        json.dumps({"features": FEATURES}, indent=1).encode("utf-16"),
        json.dumps(FEATURES).encode("utf-8-sig"),
        gzip.compress("".join(f"\x1e{json.dumps(each)}\n" for each in FEATURES).encode()),
    ):
        assert read(saved(content, "a.json"), user="who") == ROWS


def test_the_crs_may_follow_the_features_but_is_never_a_features(saved):
    crs = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::27700"}}
    last = saved(json.dumps({"features": FEATURES, "crs": crs}), "a.json")
    inner = saved(json.dumps({"features": [FEATURES[0] | {"crs": crs}]}), "b.json")
    found = [open_source(path, Reading(), Columns()).crs for path in (last, inner)]
    assert found == ["EPSG:27700", "EPSG:4326"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_each_cell_of_a_workbook_is_read_by_itself(read, tmp_path):
    noon = dt.datetime(2024, 1, 31, 12)
    rows = [["Visits"], [], [None, "Lat", "Lon", "who", "when"], [None, 2.5, "1,5", BIG, noon]]
    rows += [[], [None, "#N/A", True, 0.5], [None, 4.5, 3.5, "007", "31 Jan 2024 12:00"]]
    path = workbook(tmp_path / "a.xlsx", notes=[["About"]], data=rows)
    assert read(path, time="when") == [(1.5, 2.5, noon), (None, None, None), (3.5, 4.5, noon)]
    assert [row[2] for row in read(path, user="who")][1:] == ["0.5", "007"]


def test_several_sheets_are_listed(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", a=[["x", "y"], [1, 2]], b=[["x", "y"]], c=[[3, 4]])
    with pytest.raises(GeodpError, match=r"--layer: 'a', 'b'\."):
        read(path)
    assert read(path, layer="c", x="2", y="1") == [(4, 3)]


@pytest.mark.parametrize("suffix", [*SUFFIXES[:-1], "xlsx", "csv.gz", "gpx"])
def test_a_file_cut_short_is_refused_whole_and_nothing_is_quoted(suffix, read, tmp_path, capfd):
    path = tmp_path / f"points.{suffix}"
    if suffix == "xlsx":
        workbook(path, a=[["x", "y"], ["secret", 2]])
    elif suffix in ("csv.gz", "gpx"):
        path.write_bytes(GPX.encode() if suffix == "gpx" else gzip.compress(b"x,y\nsecret,2\n"))
    else:
        write(tmp_path, suffix, ["POINT (1 2)"] * 300)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(GeodpError, match="cut short") as refusal:
        read(path)
    assert refusal.value.__context__ is None
    assert "secret" not in "".join(traceback.format_exception_only(refusal.value))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("damage", ["zeroed", "repeated"])
def test_a_geopackage_with_a_damaged_page_is_refused(damage, read, tmp_path):
    path = tmp_path / "it's.gpkg"
    gpd.GeoSeries([shapely.Point(1, 2)] * 3000, crs=4326).to_file(path, SPATIAL_INDEX="NO")
    assert len(read(path)) == 3000
    data = bytearray(path.read_bytes())
    data[-12288:-8192] = bytes(4096) if damage == "zeroed" else data[-16384:-12288]
    path.write_bytes(data)
    with pytest.raises(GeodpError, match="damaged"):
        read(path)


def test_an_attribute_named_geometry_is_not_the_geometry(read, tmp_path):
    columns = {"geometry": ["POINT (7 8)"], "geom": [shapely.Point(1, 2)]}
    gpd.GeoDataFrame(columns, geometry="geom", crs=4326).to_file(tmp_path / "a.gpkg")
    assert read(tmp_path / "a.gpkg") == [(1, 2)]
