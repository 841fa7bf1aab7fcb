import pytest
import shapely

BOX = (-74.02, 40.70, -73.97, 40.76)
BBOX = ",".join(map(str, BOX))


def test_counts_by_slice(client, release):
    expected = [release.select([label]).count(BOX) for label in release.slices]
    of_box = client.get("/count/by-slice", params={"bbox": BBOX}).json()
    of_polygon = client.post("/count/by-slice", json=shapely.box(*BOX).__geo_interface__).json()
    for answer in of_box, of_polygon:
        assert answer["slice"] == list(release.slices)
        assert answer["count"] == pytest.approx(expected, rel=1e-5)


def test_the_change_between_selections(client, release):
    expected = release.select("card").change(release.select("cash"), BOX)
    asked = {"slices": "card", "since_slices": "cash"}
    answer = client.get("/change", params=asked | {"bbox": BBOX}).json()
    assert (answer["difference"], answer["low"], answer["high"]) == pytest.approx(expected)
    assert (answer["trend"], answer["since_slices"]) == ("up", "cash")
    answer = client.post("/change", params=asked, json=shapely.box(*BOX).__geo_interface__).json()
    assert answer["percent"] == pytest.approx([expected.percent], rel=1e-4)
    assert client.get("/change", params={"bbox": BBOX}).status_code == 422
