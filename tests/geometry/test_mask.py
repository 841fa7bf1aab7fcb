import pickle

import numpy as np
import pytest
import shapely

from geodp.geometry.mask import Mask


def test_contains_equals_shapely(rng):
    region, excluded = (
        shapely.union_all(shapely.buffer(shapely.points(rng.uniform(0, 50, (30, 2))), radius))
        for radius in (7, 0.3)
    )
    mask = pickle.loads(pickle.dumps(Mask.read("EPSG:27700", region, excluded, None)))
    x, y = np.r_[rng.uniform(-20, 70, (50_000, 2)), shapely.get_coordinates([region, excluded])].T
    expected = shapely.intersects_xy(region, x, y) & ~shapely.intersects_xy(excluded, x, y)
    np.testing.assert_array_equal(mask.contains(x, y), expected)


def test_a_region_across_the_antimeridian():
    mask = Mask.read("EPSG:4326", shapely.box(170, 0, 190, 9), None, None)
    x = np.array([175.0, -175, 185, 180, -180, 165, -165])
    assert mask.contains(x, np.ones(7)).tolist() == [True] * 5 + [False] * 2
    assert mask.region_bounds() == pytest.approx((170, 0, -170, 9))
