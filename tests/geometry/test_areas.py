import numpy as np
import pyproj
import pytest
import shapely
from geopandas import GeoSeries

from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.geometry.areas import rect_km2


@pytest.mark.parametrize(
    ("bounds", "crs"),
    [
        ((170, -80, -150, 10), "EPSG:4326"),
        ((0, 6e6, 2e6, 9e6), "EPSG:3857"),
        ((913_000, 120_000, 1_068_000, 273_000), "EPSG:2263"),
        ((-2e6, -2e6, 2e6, 2e6), "EPSG:3031"),
    ],
)
def test_areas_are_the_geodesic_ones(bounds, crs):
    lattice = Lattice.covering(Bounds(*bounds), crs, depth=20)
    rects = np.array([[0, 0, 1 << 20, 1 << 20], [5, 900_000, 30, 900_040], [9, 9, 70_000, 300_000]])
    boxes = shapely.box(*lattice.to_map(rects).T)
    outlines = GeoSeries(shapely.segmentize(boxes, lattice.width / 500), crs=crs).to_crs(4326)
    geod = pyproj.Geod(ellps="WGS84")
    expected = [abs(geod.geometry_area_perimeter(outline)[0]) / 1e6 for outline in outlines]
    assert rect_km2(lattice, rects) == pytest.approx(expected, rel=2e-3)
