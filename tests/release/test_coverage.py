import pickle
from dataclasses import replace

import geopandas as gpd
import numpy as np
import pytest
import shapely

import geodp
from geodp.release.density_map import DensityMap
from tests.reestimation import reestimate

REGION = shapely.Point(500, 500).buffer(450, quad_segs=200)
SITE = shapely.box(400, 400, 600, 600) - shapely.box(450, 450, 500, 500)


@pytest.fixture
def masked(seeded_build, rng, tmp_path):
    points = rng.uniform(0, 1000, (3000, 2))
    area = {"bounds": (0, 0, 1000, 1000), "crs": "EPSG:27700", "region": REGION, "exclude": SITE}
    seeded_build(points, epsilon=1, unit="row", **area).save(tmp_path / "masked.geodp")
    return geodp.open(tmp_path / "masked.geodp")


@pytest.fixture
def boxes(rng):
    corners = rng.uniform(-200, 1000, (200, 2))
    return np.c_[corners, corners + rng.uniform(20, 300, (200, 2))]


def true_shares(boxes):
    shapes = shapely.box(*boxes.T)
    return shapely.area(shapes & (REGION - SITE)) / shapely.area(shapes)


def test_a_file_knows_the_share_that_it_covers(masked, boxes):
    for release in (masked, pickle.loads(pickle.dumps(masked))):
        for regions in (boxes, shapely.box(*boxes.T)):
            answer = release.answer(regions)
            assert answer.covered == pytest.approx(true_shares(boxes), abs=2e-4)
            assert np.array_equal(np.isnan(answer.count), answer.covered == 0)
            assert np.nan_to_num(answer.count) == pytest.approx(release.count(regions))
    assert masked.answer(REGION - SITE).covered == 1
    assert masked.answer(SITE).to_json()["high"] is None
    assert masked.count(SITE) == 0


def test_closed_cells_stand_in_for_a_mask_that_was_not_stored(masked, boxes):
    older = DensityMap(masked.manifest, masked.content.trees)
    assert older.answer(boxes).covered == pytest.approx(true_shares(boxes), abs=0.06)
    assert older.answer(SITE).covered == 0
    assert older.answer((200, 400, 300, 500)).covered == 1
    unmasked = DensityMap(replace(masked.manifest, public_inputs=()), masked.content.trees)
    assert unmasked.answer(SITE).covered == 1


def test_a_new_estimate_keeps_the_mask(masked, boxes):
    again = reestimate(masked.content)
    assert again.count(boxes) == pytest.approx(masked.count(boxes), abs=1e-6)
    assert again.answer(SITE).covered == 0


@pytest.mark.parametrize(
    ("box", "share"),
    [
        ((175, -10, -175, 10), 1),
        ((160, -10, 180, 10), 0.5),
        ((-175, -10, 175, 10), 10 / 350),
        ((170, -90, 190, 90), 0.5),
        ((-np.inf, -np.inf, np.inf, np.inf), 1),
        ((-175, 0, np.inf, 10), 1),
        ((175, 40, 180, np.inf), 0),
        ((0, 0, 10, 10), 0),
        ((175, 0, 175, 10), 1),
    ],
)
def test_boxes_over_the_antimeridian_and_to_infinity(box, share, random_tree, release_of):
    release = release_of(random_tree(), bounds=(170, -30, -170, 30))
    assert release.answer(box).covered == pytest.approx(share)


def test_polygons_far_from_a_projected_release(random_tree, release_of):
    release = release_of(random_tree(), bounds=(580e3, 4500e3, 590e3, 4510e3), crs="EPSG:32618")
    shapes = [shapely.box(2, 48, 3, 49), shapely.box(-84, 35, -64, 45), None]
    answers = release.query(gpd.GeoSeries(shapes, crs=4326))
    assert list(answers["covered"]) == pytest.approx([0, 100 / 1.9e6, 1], rel=0.1)
    assert list(answers["count"]) == pytest.approx([np.nan, release.total, 0], nan_ok=True)
