import numpy as np
import pytest
import shapely
from fastapi.testclient import TestClient

import geodp
from geodp.serve.app import create_app

BOX = (-74.02, 40.70, -73.97, 40.76)
BBOX = ",".join(map(str, BOX))


def test_counts_by_slice(client, release):
    expected = [release.select([label]).count(BOX) for label in release.slices]
    of_box = client.get("/count/by-slice", params={"bbox": BBOX}).json()
    of_polygon = client.post("/count/by-slice", json=shapely.box(*BOX).__geo_interface__).json()
    for answer in of_box, of_polygon:
        assert answer["slice"] == list(release.slices)
        assert answer["count"] == pytest.approx(expected, rel=1e-5)


def test_one_region_by_slice_is_as_in_the_whole_of_a_pooled_map(seeded_build):
    trips = geodp.sample.city_trips(30_000).round({"lon": 3, "lat": 3}).eval("fare = lat - 40")
    options = {"time": "time", "timezone": "UTC", "slices": "weekday", "value": "fare"}
    options |= {"value_range": (0, 1), "exclude": shapely.box(-74, 40.74, -73.98, 40.75)}
    release = seeded_build(trips, bounds=geodp.sample.BOUNDS, epsilon=2, unit="row", **options)
    assert release.content.profiles
    client = TestClient(create_app(release), base_url="http://localhost")
    across, flat, away = (-73.98, 40.71, -73.99, 41), (-74, 40.71, -74, 40.8), (0, 0, 1, 1)
    large, small = (-74.02, 40.71, -73.97, 40.76), (-73.9861, 40.7301, -73.9858, 40.7304)
    for box in BOX, large, small, across, flat, away:
        answer = client.get("/count/by-slice", params={"bbox": ",".join(map(str, box))}).json()
        whole = release.query(np.array([box]), by_slice=True)
        for name in ("count", "low", "high", "covered", "too_fine", "mean", "sum_high"):
            found = np.array(answer[name], float)
            np.testing.assert_allclose(found, whole[name], rtol=1e-5, atol=1e-6, err_msg=name)


def test_the_change_between_selections(client, release):
    expected = release.select("card").change(release.select("cash"), BOX)
    asked = {"slices": "card", "since_slices": "cash"}
    answer = client.get("/change", params=asked | {"bbox": BBOX}).json()
    assert (answer["difference"], answer["low"], answer["high"]) == pytest.approx(expected)
    assert (answer["trend"], answer["since_slices"]) == ("up", "cash")
    answer = client.post("/change", params=asked, json=shapely.box(*BOX).__geo_interface__).json()
    assert answer["percent"] == pytest.approx([expected.percent], rel=1e-4)
    assert client.get("/change", params={"bbox": BBOX}).status_code == 422
