import csv
import datetime
import json

import geopandas
import pandas
import pyarrow.parquet
import pytest
import shapely

from geodp import GeodpError
from geodp.export.layers.writing import write_layer


def zones(**columns):
    size = len(next(iter(columns.values())))
    shapes = [shapely.box(i, 0, i + 1, 1) for i in range(size)]
    return geopandas.GeoDataFrame(columns, geometry=shapes, crs=4326)


def test_text_in_csv_is_never_a_formula(tmp_path):
    typed = ["=1+1", "+cmd", "-A1", "@SUM(A1)", "\t=1", " =1", "\n=1"]
    harmless = ["-5", "+1.5e3", 'a "b", c\nd', "Zürich", ""]
    frame = zones(**{"=name": typed + harmless, "n": [-1.5] * 12})
    write_layer(frame.astype({"=name": "category"}), tmp_path / "a.csv")
    with open(tmp_path / "a.csv", newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n"]
    assert rows == [[text, "-1.5"] for text in [f"'{text}" for text in typed] + harmless]


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "fgb", "shp", "parquet", "csv"])
def test_awkward_attributes_survive(tmp_path, ending):
    frame = zones(
        fid=[7, 7, 7],
        geom=["<b>", "é'--", None],
        Name=["a", "b", "c"],
        name=["d", "e", "f"],
        mixed=[1, "two", None],
        nested=[[1, 2], [3], None],
        day=[datetime.datetime(2024, 3, 1)] * 3,
    )
    frame.loc[1, "geometry"] = shapely.MultiPolygon([frame.geometry[1]])
    frame.loc[2, "geometry"] = None if ending != "fgb" else frame.geometry[2]
    path = tmp_path / f"a.{ending}"
    write_layer(frame, path)
    read = (geopandas.read_parquet if ending == "parquet" else geopandas.read_file)(path)
    read = read.sort_values("Name")
    assert read.geom[:2].tolist() == ["<b>", "é'--"]
    assert read.fid.astype(int).tolist() == [7, 7, 7]
    assert read.mixed[:2].tolist() == ["1", "two"]
    assert read.iloc[:, 3].tolist() == ["d", "e", "f"]


def test_metadata_is_kept(tmp_path):
    for name in ("a.parquet", "a.geojson"):
        write_layer(zones(n=[1]), tmp_path / name, metadata={"description": 'ε "one"'})
    assert json.loads((tmp_path / "a.geojson").read_bytes())["description"] == 'ε "one"'
    stored = pyarrow.parquet.read_metadata(tmp_path / "a.parquet").metadata
    assert stored[b"description"].decode() == 'ε "one"'


@pytest.mark.parametrize("name", ["new!/a.gpkg", "a!b;c.geojson", "A.SHP"])
def test_odd_names_are_written_where_they_say(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "out" / name
    path.parent.mkdir(parents=True)
    write_layer(zones(n=[1]), path)
    assert path.is_file()
    assert [entry.name for entry in tmp_path.iterdir()] == ["out"]


def test_an_unknown_ending_is_refused(tmp_path):
    with pytest.raises(GeodpError, match=r"End it with one of \.gpkg"):
        write_layer(zones(n=[1]), tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("crs", "box", "area"),
    [
        (4326, (0, 0, 4, 4), 15),
        (4326, (-175, 0, 175, 4), 350 * 4 * 15 / 16),
        (4326, (170, 0, 190, 4), 75),
        (4269, (0, 0, 4, 4), 15),
    ],
)
def test_geojson_follows_rfc_7946(tmp_path, crs, box, area):
    outer = shapely.box(*box, ccw=False)
    hole = shapely.affinity.scale(shapely.box(*box), 0.25, 0.25, origin=(box[0] + 1, 1))
    shape = shapely.Polygon(outer.exterior, [hole.exterior])
    write_layer(geopandas.GeoDataFrame(geometry=[shape], crs=crs), tmp_path / "a.geojson")
    document = json.loads((tmp_path / "a.geojson").read_bytes())
    written = shapely.geometry.shape(document["features"][0]["geometry"])
    assert "crs" not in document
    assert written.area == pytest.approx(area)
    assert shapely.box(-180, -90, 180, 90).covers(written)
    for part in shapely.get_parts(written):
        assert part.exterior.is_ccw
        assert not any(ring.is_ccw for ring in part.interiors)


@pytest.mark.filterwarnings("ignore:Non-conformant")  # A GeoPackage's times should be in UTC.
@pytest.mark.parametrize("ending", ["gpkg", "fgb", "geojson"])
def test_heights_and_offsets_of_time_survive(tmp_path, ending):
    times = pandas.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00"]).tz_localize("Europe/Paris")
    frame = zones(at=times, kind=pandas.Categorical(["a", "b"]))
    write_layer(frame.set_geometry(frame.force_3d(7)), tmp_path / f"a.{ending}")
    read = geopandas.read_file(tmp_path / f"a.{ending}").sort_values("kind")
    assert pandas.to_datetime(read["at"], utc=True).tolist() == times.tolist()
    assert read.get_coordinates(include_z=True).z.unique().tolist() == [7]
