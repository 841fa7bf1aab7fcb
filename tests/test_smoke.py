"""One pass through every dependency. .ci/run also runs it with the lowest versions allowed."""

import io
import json

import geopandas as gpd
import pandas as pd
import pytest
import rasterio
import shapely
from fastapi.testclient import TestClient
from PIL import Image
from pmtiles.reader import MemorySource, Reader

import geodp
from geodp.serve.app import MAX_BODY_BYTES, create_app

pytestmark = pytest.mark.filterwarnings("ignore:A budget this large")

ROWS, BOUNDS = 40, (10, 50, 11, 51)
JOB = {"epsilon": 1e4, "bounds": BOUNDS, "depth": 3, "mechanism": "identity"}


@pytest.fixture(scope="module")
def layer():
    times = pd.to_datetime(["2024-07-01T08:30+02:00"] * ROWS)
    points = gpd.points_from_xy([10.3] * ROWS, [50.6] * ROWS, crs=4326)
    return gpd.GeoDataFrame({"who": range(ROWS), "t": times}, geometry=points)


@pytest.fixture(scope="module")
def release(layer):
    return geodp.privatize(layer, user="who", max_points=1, **JOB)


@pytest.mark.parametrize("ending", ["csv.zst", "xlsx", "parquet", "gpkg", "fgb", "geojson"])
def test_each_format_gives_its_rows_in_their_hour(ending, layer, tmp_path):
    path, text = tmp_path / f"a.{ending}", layer.to_wkt().astype(str)
    writers = {"csv.zst": text.to_csv, "xlsx": text.to_excel, "parquet": layer.to_parquet}
    writers.get(ending, layer.to_file)(path)
    hours = {"time": "t", "timezone": "America/New_York", "slices": "hour"}
    assert round(geodp.privatize(path, unit="row", **hours, **JOB).select("02").total) == ROWS


def test_the_command_line(cli, layer, tmp_path):
    layer.to_parquet(points := tmp_path / "a.parquet")
    assert json.loads(cli("inspect", points, "--json")[1])["usable_rows"] == ROWS
    options = ("--epsilon", 1e4, "--unit", "row", "--bounds", *BOUNDS, "--zones", "h3:4")
    assert cli("build", points, "-o", tmp_path / "a.geodp", *options)[0] == 0
    assert cli("export", tmp_path / "a.geodp", tmp_path / "a.csv")[0] == 0
    assert round(pd.read_csv(tmp_path / "a.csv")["count"].max()) == ROWS
    assert "--epsilon" in cli("build", "--help")[1]


def test_exports(release, tmp_path):
    for name in ("a.gpkg", "a.geojson", "a.parquet", "a.tif", "a.png", "a.pmtiles"):
        release.export(tmp_path / name)
    for layer in (gpd.read_file(tmp_path / "a.geojson"), gpd.read_parquet(tmp_path / "a.parquet")):
        assert round(layer[layer.intersects(shapely.Point(10.3, 50.6))]["count"].item()) == ROWS
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert round(raster.read(1, masked=True).sum()) == ROWS
    assert len(Image.open(tmp_path / "a.png").getcolors(1 << 24)) > 10
    assert Reader(MemorySource((tmp_path / "a.pmtiles").read_bytes())).get(0, 0, 0)


def test_the_server(release):
    client = TestClient(create_app(release), base_url="http://localhost")
    assert round(client.get("/count?bbox=10,50,10.5,51").json()["count"]) == ROWS
    assert Image.open(io.BytesIO(client.get("/tiles/0/0/0.png").content)).format == "PNG"
    assert client.get("/openapi.json").status_code == 200
    assert client.post("/count/boxes", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
