import io

import geopandas
import mapbox_vector_tile
import pandas as pd
import pytest
import shapely
from fastapi.testclient import TestClient

from geodp.serve import counts, tables
from geodp.serve.app import create_app

KINDS = {"slice_by": "kind", "slices": "cash,card"}
ALL = "-74.1,40.6,-73.8,40.9"


@pytest.fixture
def served(exact):
    def serve(**options):
        release = exact(**options)
        return release, TestClient(create_app(release), base_url="http://localhost")

    return serve


def test_counts_come_with_sums_and_means(served, trips, districts):
    _, client = served(value="fare", value_range=(0, 40), **KINDS)
    fares = trips.fare.clip(0, 40)[trips.kind == "cash"]
    answer = client.get("/count", params={"bbox": ALL, "slices": "cash"}).json()
    assert (answer["count"], answer["mean"]) == pytest.approx((len(fares), fares.mean()), rel=1e-3)
    assert client.get("/count", params={"bbox": "1,1,2,2"}).json()["sum"] is None
    each = client.post("/count/features?slices=cash", json=districts.to_geo_dict()).json()
    assert each["sum"] == pytest.approx(fares.groupby(trips.start).sum().tolist(), rel=1e-3)
    assert client.post("/count/boxes", json={"boxes": []}).json()["mean"] == []
    assert client.get("/count/circle?x=-74&y=40.7&metres=90000").json()["covered"] < 1


def test_the_table_whole_and_in_parts(served, trips):
    release, client = served(to_x="end_lon", to_y="end_lat", **KINDS)
    for ending, read in ("csv", pd.read_csv), ("parquet", pd.read_parquet):
        frame = read(io.BytesIO(client.get(f"/table.{ending}").content))
        pd.testing.assert_frame_equal(frame, release.table(), check_dtype=False)
    part = client.get("/table.json?zone=107&sum_slices=true").json()
    true = trips[trips.start == 107].groupby("end").size()
    assert (set(part["origin"]), part["destination"]) == ({107}, list(true.index))
    assert part["count"] == pytest.approx(true.tolist(), abs=0.01)
    assert set(client.get("/table.json?slices=card").json()["slice"]) == {"card"}
    assert "No zone has" in client.get("/table.csv?zone=nowhere").json()["detail"]


def test_zones_and_tiles(served, districts):
    release, client = served(bounds=(-74.1, 40.6, -74.0, 40.9), value="fare", value_range=(0, 40))
    zones = geopandas.read_file(io.BytesIO(client.get("/zones.geojson").content))
    assert zones.name.tolist() == districts.name.tolist()
    assert zones["count"].tolist() == pytest.approx(release.table()["count"].tolist(), nan_ok=True)
    assert zones["count"].isna().any()
    assert shapely.covers(
        shapely.buffer(districts.geometry.values, 1e-6), zones.geometry.values
    ).all()
    address = client.get("/tiles.json?measure=mean").json()["tiles"][0].format(z=8, x=75, y=96)
    features = mapbox_vector_tile.decode(client.get(address).content)["counts"]["features"]
    shaded = [each["properties"] for each in features if "shade" in each["properties"]]
    assert shaded
    assert all(each["shade"] == each["mean"] for each in shaded)
    assert client.get("/tiles/8/0/0.mvt").status_code == 204
    assert client.get("/tiles/8/75/96.png").content.startswith(b"\x89PNG")


def test_distinct_people_are_never_added(served):
    _, client = served(user="rider", count="people", max_points=24, **KINDS)
    assert client.get("/info").json()["total"] is None
    for path in (
        f"/count?bbox={ALL}&slices=cash",
        "/table.csv?sum_slices=1",
        "/zones.geojson",
        "/tiles.json",
    ):
        assert "do not add up" in client.get(path).json()["detail"]
    for path in ("/table.csv", "/zones.geojson?figures=false", "/tiles.json?slices=cash"):
        assert client.get(path).status_code == 200


def test_too_much_work_is_refused(served, monkeypatch):
    _, client = served()
    monkeypatch.setattr(counts, "MAX_PAIRS", 100)
    monkeypatch.setattr(tables, "MAX_ROWS", 5)
    wide, narrow = ([box] * 10 for box in ([-75, 40, -73, 41], [-74.1, 40.6, -74.099, 40.601]))
    assert "too many zones" in client.post("/count/boxes", json={"boxes": wide}).text
    assert client.post("/count/boxes", json={"boxes": narrow}).status_code == 200
    assert "at most 5" in client.get("/table.csv").text
    assert client.get("/table.csv?zone=100").status_code == 200
