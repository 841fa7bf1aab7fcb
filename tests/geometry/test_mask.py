import pickle

import numpy as np
import pytest
import shapely

from geodp import GeodpError
from geodp.domain.bounds import Bounds
from geodp.geometry.mask import Mask
from geodp.geometry.overlap import Overlap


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


@pytest.mark.parametrize(("limit", "most"), [("POLYGONS", 10), ("VERTICES", 50)])
def test_the_limits_count_what_is_within_the_bounds(monkeypatch, limit, most):
    monkeypatch.setattr(f"geodp.geometry.mask.MAX_MASK_{limit}", most)
    x = np.arange(-180, 180, 2)
    sites = shapely.box(x, 0, x + 1, 1)
    with pytest.raises(GeodpError, match=r"--exclude has 180 polygons with 900 vertices.*simplify"):
        Mask.read("EPSG:4326", None, sites, None)
    mask = Mask.read("EPSG:4326", None, sites, Bounds(175.5, 0, -176.5, 1))
    assert mask.excluded.equals(shapely.multipolygons(sites[[0, 1, -2, -1]]))


def test_overlap_equals_shapely_with_holes_and_islands(rng):
    centres = shapely.points(rng.uniform(0, 50, (200, 2)))
    polygon = shapely.Point(25, 25).buffer(24, 200) - shapely.union_all(shapely.buffer(centres, 1))
    polygon |= shapely.union_all(shapely.buffer(centres, 0.3))
    shapes = shapely.buffer(centres[:60], rng.uniform(0.1, 5, 60) ** 2)
    overlap = Overlap(polygon, lambda y: y)
    assert overlap.area == pytest.approx(polygon.area)
    assert overlap.of(shapes) == pytest.approx(shapely.area(shapes & polygon), abs=1e-9)
