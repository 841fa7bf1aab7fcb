import json

import geopandas
import numpy as np
import pytest
import shapely
from shapely.geometry import mapping

from geodp.serve.app import MAX_BODY_BYTES, create_app
from geodp.serve.counts import MAX_BOXES

BOX = (-74.02, 40.70, -73.97, 40.76)
BBOX = ",".join(map(str, BOX))
RING = shapely.Point(-73.98, 40.73).buffer(0.04) - shapely.box(-73.99, 40.72, -73.97, 40.74)
JSON = {"Content-Type": "application/json"}


def answer(response):
    assert response.status_code == 200, response.text
    return np.array([response.json()[name] for name in ("count", "low", "high")])


def feature(shape):
    return {"type": "Feature", "properties": {"name": "a"}, "geometry": mapping(shape)}


def polygon(*points):
    return {"type": "Polygon", "coordinates": [points]}


def test_a_box_is_answered_as_the_release_answers_it(client, release):
    response = client.get("/count", params={"bbox": BBOX, "level": 0.5})
    assert answer(response) == pytest.approx(release.estimate(BOX, 0.5))


def test_a_circle_is_measured_in_metres(client, release):
    response = client.get("/count/circle?x=-73.98&y=40.73&metres=1500")
    centre = geopandas.GeoSeries.from_xy([-73.98], [40.73], crs=4326).to_crs(32618)
    assert answer(response)[0] == pytest.approx(release.count(centre.buffer(1500))[0], rel=0.005)


@pytest.mark.parametrize("shape", [RING, RING | shapely.box(-74.2, 40.5, -74.1, 40.8)])
@pytest.mark.parametrize("wrap", [mapping, feature, lambda s: mapping(shapely.force_3d(s))])
def test_polygons_keep_their_holes_and_parts(client, release, shape, wrap):
    assert answer(client.post("/count/polygon", json=wrap(shape))) == pytest.approx(
        release.estimate(shape)
    )


@pytest.mark.parametrize("size", [0, 1, 50])
def test_batches_are_answered_in_order(client, release, rng, size):
    corners = rng.uniform((-74.1, 40.6), (-73.9, 40.8), (size, 2))
    boxes = np.c_[corners, corners + 0.03]
    layer = {"type": "FeatureCollection", "features": [feature(shapely.box(*b)) for b in boxes]}
    expected = pytest.approx(np.array(release.estimate(boxes)), abs=1e-4)
    assert answer(client.post("/count/boxes", json={"boxes": boxes.tolist()})) == expected
    assert answer(client.post("/count/features", json=layer)) == expected


def test_a_layer_that_gdal_saved_in_another_crs_gives_the_same_count(client, release, tmp_path):
    path = tmp_path / "feet.geojson"
    geopandas.GeoSeries([RING], crs=4326).to_crs(2263).to_file(path)
    response = client.post("/count/features", content=path.read_bytes(), headers=JSON)
    assert answer(response)[0] == pytest.approx(release.count(RING), rel=1e-4)


def test_a_projected_release_takes_boxes_in_its_crs_and_geojson_in_degrees(projected, serving):
    box = shapely.box(580_000, 4_505_000, 590_000, 4_515_000)
    degrees = geopandas.GeoSeries([box.segmentize(100)], crs=32618).to_crs(4326)[0]
    with serving(create_app(projected)) as client:
        by_box = answer(client.get("/count", params={"bbox": ",".join(map(str, box.bounds))}))
        by_polygon = answer(client.post("/count/polygon", json=mapping(degrees)))
    assert by_box == pytest.approx(projected.estimate(box.bounds))
    assert by_polygon == pytest.approx(by_box, rel=1e-4)


def test_slices_are_selected_and_summed(client, release):
    def count(*slices):
        return answer(client.get("/count", params={"bbox": BBOX, "slices": slices}))[0]

    each = [count(label) for label in release.slices]
    assert each[0] > 1.5 * each[1] > 0
    assert count("card", "cash") == count("card,cash") == pytest.approx(each[0] + each[1])
    assert count() == pytest.approx(sum(each))


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("/count", "bbox"),
        ("/count?bbox=1,2,3", "four numbers"),
        ("/count?bbox=nan,0,1,1", "finite"),
        ("/count?bbox=0,0,1e999,1", "finite"),
        ("/count?bbox=0,2,1,1", "south above its north"),
        (f"/count?bbox={BBOX}&level=95", "level"),
        (f"/count?bbox={BBOX}&level=nan", "level"),
        (f"/count?bbox={BBOX}&slices=crad", "Did you mean 'card'"),
        (f"/count?bbox={BBOX}&slice=card", "slice"),
        ("/count/circle?x=0&y=100&metres=5", "centre"),
        ("/count/circle?x=0&y=0&metres=0", "metres"),
    ],
)
def test_a_bad_address_is_told_its_fault(client, address, cause):
    response = client.get(address)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/count/polygon", {"type": "Point", "coordinates": [0, 0]}, "'Polygon'"),
        ("/count/polygon", {"type": "FeatureCollection", "features": []}, "/count/features"),
        ("/count/polygon", {"type": "\ud800"}, "body"),
        ("/count/polygon", polygon((0, 0), (1, 1)), "at least 3"),
        ("/count/polygon", polygon((0, 0), (1, 1), (0, 0)), "not a valid polygon"),
        ("/count/polygon", polygon((0, 0), (1, 1), (1, 0), (0, 1)), "Self-intersection"),
        ("/count/polygon", polygon((0, 0), (1, np.nan), (1, 0)), "coordinates.0.1.1"),
        ("/count/polygon", polygon((0, 0), (5e5, 4e6), (5e5, 0)), "longitude, then latitude"),
        ("/count/polygon", mapping(RING) | {"crs": {"properties": {"name": "+init=file"}}}, "crs"),
        (
            "/count/polygon",
            mapping(RING) | {"crs": {"properties": {"name": "EPSG:999999"}}},
            "known CRS",
        ),
        ("/count/boxes", {"boxes": [[0, 0, np.inf, 1]]}, "boxes.0.2"),
        ("/count/boxes", {"boxes": [[0, 0, 1]]}, "at least 4"),
        ("/count/boxes", {"boxes": [[0, 0, 1, 1]] * (MAX_BOXES + 1)}, "at most"),
    ],
)
def test_a_bad_body_is_told_its_fault(client, path, body, cause):
    response = client.post(path, content=json.dumps(body), headers=JSON)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert len(response.content) < 500


@pytest.mark.parametrize("body", [b"", b"{", b"\xff\xfe\x00", b"[" * 100_000, b"9" * 10_000])
def test_what_is_not_json_is_refused(client, body):
    assert client.post("/count/polygon", content=body, headers=JSON).status_code in (400, 422)


def test_a_missing_content_type_is_named(client):
    response = client.post("/count/polygon", content=json.dumps(mapping(RING)))
    assert "Content-Type: application/json" in response.json()["detail"]


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body])], ids=["sized", "chunked"])
def test_an_oversized_body_is_refused(client, send):
    body = send(b" " * (MAX_BODY_BYTES + 1))
    assert client.post("/count/polygon", content=body, headers=JSON).status_code == 413


@pytest.mark.parametrize(
    "ring",
    [
        [(0, 0), (1e-5, 1e-5), (1e-5, 0), (0, 1e-5)] * 5000,
        [(-74 + i * 1e-5, 40 + i % 2) for i in range(6000)],
    ],
    ids=["tangled", "long"],
)
def test_outlines_that_would_take_too_long_are_refused(client, ring):
    assert (
        "too long or too tangled"
        in client.post("/count/polygon", json=polygon(*ring)).json()["detail"]
    )


def test_real_layers_are_within_the_limits(client, release, shared):
    for path in (shared / "polygons").glob("*.geojson"):
        response = client.post("/count/features", content=path.read_bytes(), headers=JSON)
        assert answer(response)[0] == pytest.approx(release.count(path), abs=1e-6)


def test_a_place_that_is_too_fine_says_so(client):
    boxes = [[-73.98003, 40.75001, -73.98001, 40.75003], [-74.1, 40.6, -73.9, 40.8]]
    assert client.post("/count/boxes", json={"boxes": boxes}).json()["too_fine"] == [True, False]
    assert client.get("/count/circle?x=-73.98&y=40.75&metres=1").json()["too_fine"] is True


def test_a_place_that_is_not_covered_gets_no_count(client):
    boxes = [[0, 0, 1, 1], [-74.4, 40.5, -74.2, 40.6]]
    one = client.get("/count?bbox=0,0,1,1").json()
    many = client.post("/count/boxes", json={"boxes": boxes}).json()
    assert (one["count"], one["high"], one["covered"]) == (None, None, 0)
    assert (many["low"][0], many["covered"]) == (None, pytest.approx([0, 0.5]))
