"""Inputs as data teams have them, through the command line. At this budget counts are exact."""

import datetime as dt
import gzip
import json
import lzma
import shlex
import sqlite3
import zipfile
from contextlib import closing

import geopandas as gpd
import h3
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely

import geodp

pytestmark = pytest.mark.filterwarnings("ignore:A budget this large")

ROWS = 40
AREA = ("--bounds", 10, 50, 11, 51, "--depth", 2)
HOURS = ("--time", "t", "--timezone", "Europe/Berlin", "--slices", "hour")
FEATURE = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [10.5, 50.5]}}


def frame(**columns):
    return pd.DataFrame({"lon": [10.5] * ROWS, "lat": 50.5, **columns})


@pytest.fixture
def build(cli, tmp_path):
    """The release, or else the error."""

    def run(path, *options, area=AREA):
        unit = () if "--user" in options else ("--unit", "row")
        output = tmp_path / "out" / "r.geodp"
        output.parent.mkdir(exist_ok=True)
        arguments = (path, "-o", output, "--overwrite", "--epsilon", 1000, *unit, *area, *options)
        status, _, errors = cli("build", *arguments)
        return errors if status else geodp.open(output)

    return run


@pytest.fixture
def inspect(cli):
    return lambda *arguments: json.loads(cli("inspect", *arguments, "--json")[1])


def by_hour(release):
    counts = {hour: round(release.select(hour).total) for hour in release.slices}
    return {hour: count for hour, count in counts.items() if count}


@pytest.mark.parametrize(
    ("time", "options"),
    [
        ("2024-07-01 06:30", ("--input-timezone", "UTC")),
        ("2024-07-01 02:30:00.000 America/New_York", ()),
        ("2024-07-01 08:30:00 CEST", ()),
        ("2024070108", ("--date-order", "ymd")),
        ("2024-07-01-08", ()),
    ],
)
def test_times_land_in_their_hour(time, options, build, saved):
    assert by_hour(build(saved(frame(t=time).to_csv()), *HOURS, *options)) == {"08": ROWS}


def test_int96_is_utc(build, tmp_path):
    table = pa.table(frame(t=dt.datetime(2024, 7, 1, 6)))
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert by_hour(build(tmp_path / "a.parquet", *HOURS)) == {"08": ROWS}


@pytest.mark.parametrize("time", ["2024-07-01", "20240701", "63000", "1 July 2024", "2024070108"])
def test_text_that_leaves_the_hour_open_stops_the_build_at_the_first_look(time, build, saved):
    error = build(saved(frame(t=time).to_csv()), *HOURS)
    assert "--clock" in error
    assert "the check cost 1% of the budget" in error


@pytest.mark.parametrize("slices", ["weekday,hour", "2024-07-01T06:00,2024-07-01T12:00"])
def test_a_column_of_dates_is_refused_before_any_charge(slices, build, cli, tmp_path):
    frame(t=dt.date(2024, 7, 1), at=dt.time(8, 30)).to_parquet(path := tmp_path / "a.parquet")
    assert "holds only dates" in build(path, *HOURS[:-1], slices)
    assert "a.parquet" not in cli("ledger")[1]
    assert by_hour(build(path, *HOURS[:-1], "weekday")) == {"Mon": ROWS}
    assert by_hour(build(path, *HOURS, "--clock", "at")) == {"08": ROWS}
    assert by_hour(build(path, *HOURS, "--bare-dates", "midnight")) == {"00": ROWS}


def test_a_sheet_tells_dates_from_midnight_by_their_format(build, tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["lon", "lat", "t", "at", "full"]] + ROWS * [
        [10.5, 50.5, dt.date(2024, 7, 1), dt.time(8, 30), dt.datetime(2024, 7, 1)]
    ]:
        workbook.active.append(row)
    workbook.save(path := tmp_path / "a.xlsx")
    assert "--clock" in build(path, *HOURS)
    assert by_hour(build(path, *HOURS, "--clock", "at")) == {"08": ROWS}
    assert by_hour(build(path, "--time", "full", *HOURS[2:])) == {"00": ROWS}


def test_inspect_shows_the_times_it_read(inspect, cli, saved):
    times = ["2024-07-01T06:30Z", "2024-07-03 08:10", "2024-07-02", "83000"]
    path = saved(frame(t=times * 10).to_csv())
    found = inspect(path, *HOURS[:4])
    assert found["times"] == {
        "timezone": "Europe/Berlin",
        "first": "2024-07-01 08:30:00",
        "last": "2024-07-03 08:10:00",
        "by_hour": [10, *[0] * 7, 20, *[0] * 15],
    }
    assert "10 rows have a date with no time of day" in found["warnings"][0]
    assert "10 rows have a time that cannot be read" in found["warnings"][1]
    assert "00h:10  08h:20" in cli("inspect", path, *HOURS[:4])[1]


@pytest.mark.parametrize("srid", [4230, 25832])
@pytest.mark.parametrize("as_wkb", [False, True])
def test_each_point_is_in_the_crs_of_its_srid(srid, as_wkb, inspect, saved):
    there = pyproj.Transformer.from_crs(4326, srid, always_xy=True).transform(10.5, 50.5)
    point = shapely.set_srid(shapely.Point(there), srid)
    text = shapely.to_wkb(point, hex=True, include_srid=True) if as_wkb else f"SRID={srid};{point}"
    found = inspect(saved(f'geom,n\n"{text}",1\nPOINT (10.5 50.5),2\nSRID=1;POINT (1 2),3\n'))
    assert found["bounds"] == pytest.approx([10.5, 50.5] * 2, abs=1e-6)
    assert [lost["cause"][:7] for lost in found["unusable"]] == ["an SRID"]


def test_a_datum_shift_that_is_not_known_is_mentioned(cli, inspect, saved, tmp_path):
    path, crs = saved(frame().to_csv()), ("--input-crs", "+proj=longlat +ellps=bessel")
    assert "datums" in inspect(path, *crs)["warnings"][0]
    assert "datums" in inspect(path, "--input-crs", "EPSG:4277")["warnings"][0]  # Not Britain.
    assert "datums" not in str(inspect(path, "--input-crs", "EPSG:4230")["warnings"])
    options = ("-o", tmp_path / "r.geodp", "--epsilon", 1000, "--unit", "row", *AREA)
    assert "datums" in cli("build", path, *options, *crs, "--crs", "EPSG:4326")[2]


def test_inspect_takes_the_short_way_over_the_antimeridian(inspect, saved):
    assert inspect(saved("lon,lat\n179.5,1\n-179.5,2\n"))["bounds"] == [179.5, 1, -179.5, 2]
    assert inspect(saved("lon,lat\n170,1\n9,1\n-170,2\n"))["bounds"] == [-170, 1, 170, 2]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("latitudeE7,longitudeE7", "505000000,105000000"),
        ("lat_e6,lng_e6", "50500000,10500000"),
        ("latLng", '"50.5°, 10.5°"'),
        ("location", '"geo:50.5,10.5"'),
    ],
)
def test_coordinates_as_phones_export_them(header, row, inspect, saved):
    assert inspect(saved(f"{header}\n{row}\n"))["bounds"] == [10.5, 50.5] * 2


def test_a_multipoint_is_not_taken_for_its_first_point(build, saved):
    many = {"type": "MultiPoint", "coordinates": [[10.5, 50.5], [10.6, 50.6]]}
    lines = f"{json.dumps(FEATURE | {'geometry': many})}\n" * 1000
    assert "no usable coordinates" in build(saved(lines, "a.geojsonl"))


def test_pickups_and_dropoffs_are_not_merged(build, saved):
    folder = saved("pickup_lon,pickup_lat\n" + "10.5,50.5\n" * ROWS, "in/1.csv").parent
    saved("Pickup Longitude,Pickup Latitude\n" + "10.5,50.5\n" * ROWS, "in/2.csv")
    assert round(build(folder).total) == 2 * ROWS
    saved("dropoff_lon,dropoff_lat\n" + "10.5,50.5\n" * ROWS, "in/2.csv")
    assert "different coordinate columns" in build(folder)
    both = ("--x", "pickup_lon|dropoff_lon", "--y", "pickup_lat|dropoff_lat")
    assert round(build(folder, *both).total) == 2 * ROWS


def test_a_renamed_column_goes_by_both_names(build, inspect, saved):
    folder = saved(frame(bikeid=range(ROWS)).to_csv(), "in/1.csv").parent
    saved(frame(**{"Bike ID": range(ROWS)}).to_csv(), "in/2.csv")
    assert "'old|new'" in build(folder, "--user", "bikeid")
    people = inspect(folder, "--user", "bikeid|Bike ID")["people"]
    assert (people["count"], people["most_rows"]) == (ROWS, 2)
    lines = [json.dumps(FEATURE | {"properties": {key: 7}}) for key in ("bikeid", "Bike ID")]
    people = inspect(saved("\n".join(lines), "a.jsonl"), "--user", "bikeid|Bike ID")["people"]
    assert (people["count"], people["most_rows"]) == (1, 2)


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ({"exceededTransferLimit": True}, {"exceededTransferLimit": False}),
        ({"properties": {"exceededTransferLimit": True}}, {}),
        ({"links": [{"rel": "next", "href": "?page=2"}]}, {"links": [{"rel": "prev"}]}),
        ({"numberMatched": 2 * ROWS, "numberReturned": ROWS},) * 2,
    ],
)
def test_one_page_of_an_answer_is_not_taken_for_the_whole(first, last, build, saved):
    page = {"type": "FeatureCollection", "crs": None, "features": [FEATURE] * ROWS}
    path = saved(json.dumps(page | first), "in/1.geojson")
    assert "Pass every page" in build(path)
    saved(json.dumps(page | last), "in/2.geojson")
    assert round(build(path.parent).total) == 2 * ROWS


def test_records_of_several_lines(inspect, saved):
    whole, broken = f"\x1e{json.dumps(FEATURE, indent=1)}\n", '\x1e{"type": "Fea\n'
    found = inspect(saved(whole + broken + whole, "a.geojsons"))
    assert (found["rows"], found["usable_rows"]) == (3, 2)
    found = inspect(saved(broken + f"{json.dumps(FEATURE)}\n" * 2, "a.geojsons"))
    assert (found["rows"], found["usable_rows"]) == (3, 2)


def test_a_strict_workbook(inspect, tmp_path):
    frame().to_excel(usual := tmp_path / "usual.xlsx", index=False)
    with zipfile.ZipFile(usual) as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as target:
        for name in source.namelist():
            content = source.read(name)
            for part in (b"spreadsheetml", b"officeDocument"):
                old = b"schemas.openxmlformats.org/%s/2006/" % part
                content = content.replace(old, b"purl.oclc.org/ooxml/%s/" % part)
            target.writestr(name, content)
    assert inspect(tmp_path / "a.xlsx")["usable_rows"] == ROWS


@pytest.mark.parametrize("kind", ["pandas", "arrow-backed", "dict"])
def test_dotted_paths_reach_into_the_records_of_a_frame(kind, read):
    records = [{"id": 2**60 + 1, "at": {"lon": 1, "lat": 2}}, {"id": None, "at": None}, None]
    data = {"bus": records}
    if kind != "dict":
        data = (
            pd.DataFrame(data)
            if kind == "pandas"
            else pa.table(data).to_pandas(types_mapper=pd.ArrowDtype)
        )
    rows = read(data, x="bus.at.lon", y="bus.at.lat", user="bus.id")
    assert rows == [(1, 2, str(2**60 + 1)), *[(None, None, None)] * 2]


@pytest.fixture
def zones(tmp_path):
    boxes = [shapely.box(10, 50, 10.4, 51), shapely.box(10.4, 50, 11, 51)]
    gpd.GeoDataFrame({"n": [7, 9]}, geometry=boxes, crs=4326).to_file(tmp_path / "z.geojson")
    return {"zones": tmp_path / "z.geojson", "zone_id": "n", "epsilon": 1000, "unit": "row"}


def written(table, path):
    if path.suffix in (".gpkg", ".shp", ".fgb", ".geojson", ".geoparquet"):
        lines = gpd.GeoDataFrame(
            table, geometry=[shapely.LineString([(0, 0), (1, 1)])] * ROWS, crs=4326
        )
        if path.suffix == ".geoparquet":
            lines.to_parquet(path, geometry_encoding="geoarrow")
        else:
            lines.to_file(path)
    elif path.suffix == ".jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        write = {".csv": table.to_csv, ".xlsx": table.to_excel, ".parquet": table.to_parquet}
        write[path.suffix](path, index=False)
    return path


@pytest.mark.parametrize(
    "suffix", ["csv", "xlsx", "parquet", "geoparquet", "jsonl", "geojson", "gpkg", "shp", "fgb"]
)
def test_zones_ends_and_values_in_every_format(suffix, zones, tmp_path):
    table = pd.DataFrame({"a": [7] * ROWS, "b": 9, "e": 10.5, "f": 50.5, "fare": 2.5})
    path = written(table, tmp_path / f"trips.{suffix}")
    value = {"zone_column": "a", "value": "fare", "value_range": (0, 5)}
    for end in {"to_zone_column": "b"}, {"to_x": "e", "to_y": "f"}:
        found = geodp.privatize(path, **zones, **value, **end).table().query("count > 1")
        assert found[["origin", "destination"]].astype(int).to_numpy().tolist() == [[7, 9]]
        assert found["sum"].item() == pytest.approx(2.5 * ROWS, abs=2)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_inspect_suggests_zones_for_rows_with_no_coordinates(suffix, inspect, tmp_path):
    table = pd.DataFrame({"fare": 3, "PULocationID": [7, 9, None, 7], "rider": [1, 2, 3, 1]})
    found = inspect(written(table, tmp_path / f"trips.{suffix}"))
    assert (found["rows"], found["usable_rows"], found["people"]["count"]) == (4, 3, 2)
    assert found["command"].endswith("--zone-column PULocationID --zones ZONES --zone-id ID")


def test_cell_ids_get_their_remedy(build, inspect, saved):
    cell = h3.latlng_to_cell(50.5, 10.5, 5)
    path = saved("h3_cell,n\n" + f"{cell},1\n" * ROWS)
    assert "--zones h3:" in build(path)
    suggested = shlex.split(inspect(path)["command"])[-9:-5]
    assert suggested == ["--zone-column", "h3_cell", "--zones", "h3:5"]
    options = {"zone_column": "h3_cell", "zones": "h3:5", "bounds": AREA[1:5]}
    table = geodp.privatize(path, epsilon=1000, unit="row", **options).table()
    assert round(table.set_index("zone")["count"][cell]) == ROWS
    assert "geohash ids are not decoded" in build(saved("geohash,n\nu0zfk,1\n"))


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("feb.txt", bytes),
        ("feb.csv.xz", lzma.compress),
        ("000000_0", bytes),
        ("jan.csv.1.gz", gzip.compress),
    ],
)
def test_no_data_file_of_a_folder_is_passed_over(name, pack, build, saved):
    folder = saved(frame().to_csv(), "in/jan.csv").parent
    saved(pack(frame().to_csv().encode()), f"in/{name}")
    for other in ("LICENSE", "jan.json", "data_dictionary.txt", "map.png"):
        saved("not data", f"in/{other}")
    saved("", "in/mar.csv")
    assert round(build(folder).total) == 2 * ROWS


@pytest.mark.parametrize("name", ["feb.json", "feb.orc", "feb.csv.lz4"])
def test_data_of_another_format_in_a_folder_is_refused(name, build, saved):
    saved("[]", f"in/{name}")
    assert "several formats" in build(saved(frame().to_csv(), "in/jan.csv").parent)


@pytest.mark.parametrize("name", ["a;b.gpkg", "a!b/c.gpkg"])
def test_a_geopackage_keeps_its_write_ahead_log_under_any_name(name, inspect, tmp_path):
    gpd.GeoSeries.from_xy([10.5] * ROWS, [50.5] * ROWS, crs=4326).to_file(
        tmp_path / "a.gpkg", SPATIAL_INDEX=False
    )
    (path := tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / "a.gpkg").rename(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as editor:
        editor.execute("PRAGMA journal_mode = WAL")
        editor.execute("INSERT INTO a (geom) SELECT geom FROM a")
        assert inspect(path)["usable_rows"] == 2 * ROWS


def test_a_padded_folder_name_finds_its_slice(build, saved, tmp_path):
    for month in ("09", "10"):
        saved(frame().to_csv(), f"in/month={month}/a.csv")
    release = build(tmp_path / "in", "--slice-by", "month", "--slices", "9,10")
    assert by_hour(release) == {"9": ROWS, "10": ROWS}


@pytest.mark.parametrize("written", ["1050", "1,050", "1.050", "1\N{NO-BREAK SPACE}050"])
def test_a_spreadsheet_may_group_the_digits_of_a_label(written, build, saved):
    release = build(saved(frame(k=written).to_csv()), "--slice-by", "k", "--slices", "1,50,1050")
    assert by_hour(release) == {"1050": ROWS}
