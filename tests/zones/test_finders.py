"""Points go to the zone that shapely, H3 or a brute-force search gives."""

import geopandas
import h3
import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely

from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.geometry.grids import square_grid
from geodp.geometry.zones import kinds
from geodp.geometry.zones.finders import InPolygons, precedence

BOUNDS = (-74.1, 40.6, -73.8, 40.9)


def counts(release):
    table = release.table()
    return table[table["count"] > 0.5].set_index("zone")["count"].round().to_dict()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("snapped", [False, True])
def test_overlapping_polygons_with_holes_agree_with_shapely(seed, snapped):
    rng = np.random.default_rng(seed)
    stars = [shapely.Polygon(rng.uniform(0, 9, (7, 2)) + rng.uniform(0, 20, 2)) for _ in range(15)]
    polygons = shapely.make_valid(stars, method="structure") - shapely.Point(12, 12).buffer(2)
    polygons = np.r_[polygons, [shapely.box(3, 3, 8, 8), shapely.box(8, 3, 13, 8)]]
    x, y = rng.uniform(-1, 31, (2, 20_000))
    if snapped:  # Many points then lie on edges and corners.
        polygons, x, y = shapely.set_precision(polygons, 1), np.round(x * 2) / 2, np.round(y)
    x[:3], y[3:6] = [np.nan, np.inf, 1e300], [np.nan, -np.inf, -1e300]
    expected, ranks = np.full(len(x), -1), rng.permutation(len(polygons))
    for zone in np.argsort(-ranks):
        expected[shapely.intersects_xy(polygons[zone], x, y)] = zone
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(InPolygons(polygons, ranks, geographic=False)(x, y), expected)


def test_an_inner_zone_comes_first_and_otherwise_the_first_listed():
    district, sliver_over, park, pond = (0, 0, 9, 9), (8.9, 0, 10, 9), (1, 1, 4, 4), (2, 2, 3, 3)
    polygons = shapely.box(*np.transpose([district, sliver_over, park, pond]))
    assert np.argsort(precedence(polygons)).tolist() == [3, 2, 0, 1]


@pytest.mark.parametrize(
    ("bounds", "resolution"), [(BOUNDS, 8), ((170, 60, -170, 75), 3), ((-180, -90, 180, 90), 1)]
)
def test_hexagons_are_those_of_h3(exact, rng, bounds, resolution):
    west, south, east, north = bounds
    lon = (rng.uniform(west, east + 360 * (east < west), 3000) + 180) % 360 - 180
    lat = rng.uniform(south, north, 3000)
    cells = [h3.latlng_to_cell(y, x, resolution) for x, y in zip(lon, lat, strict=True)]
    expected, zones = pd.Series(cells).value_counts().to_dict(), f"h3:{resolution}"
    assert counts(exact({"lon": lon, "lat": lat}, zones=zones, bounds=bounds)) == expected
    for ids in cells, [cell.upper() for cell in cells], list(map(h3.str_to_int, cells)):
        assert counts(exact({"h": ids}, zones=zones, bounds=bounds, zone_column="h")) == expected


@pytest.mark.parametrize("crs", [4326, 2263])
def test_a_grid_has_squares_of_that_many_metres(exact, trips, crs):
    bounds = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform_bounds(*BOUNDS)
    release = exact(zones="grid:2500", bounds=bounds, crs=crs, input_crs=4326)
    cells = release.to_geodataframe()
    np.testing.assert_allclose(cells.to_crs(6933).area, 2500**2, rtol=0.005)
    points = geopandas.GeoDataFrame(
        geometry=geopandas.points_from_xy(trips.lon, trips.lat, crs=4326)
    )
    assert counts(release) == points.to_crs(cells.crs).sjoin(cells)["cell"].value_counts().to_dict()


def test_the_nearest_store_within_reach(exact, trips, rng):
    places = rng.uniform(BOUNDS[:2], BOUNDS[2:], (9, 2))
    stores = geopandas.GeoDataFrame(
        {"id": list("abcdefgha")}, geometry=shapely.points(places), crs=4326
    )
    pairs = np.broadcast_arrays(trips[["lon"]], trips[["lat"]], *places.T)
    metres = pyproj.Geod(ellps="WGS84").inv(*pairs)[2]
    expected = stores.id[metres.argmin(axis=1)[metres.min(axis=1) < 4000]].value_counts()
    assert counts(exact(zones=stores, zone_id="id", within=4000)) == expected.to_dict()


def test_the_nearest_road_within_reach(exact, trips, rng):
    lines = shapely.linestrings(rng.uniform(BOUNDS[:2], BOUNDS[2:], (6, 3, 2)))
    roads = geopandas.GeoDataFrame({"id": range(6)}, geometry=lines, crs=4326).to_crs(32618)
    points = geopandas.GeoSeries.from_xy(trips.lon, trips.lat, crs=4326).to_crs(32618)
    metres = shapely.distance(points.to_numpy()[:, None], roads.geometry.to_numpy())
    expected = roads.id[metres.argmin(axis=1)[metres.min(axis=1) < 800]].value_counts()
    assert counts(exact(zones=roads, zone_id="id", within=800)) == expected.to_dict()


def test_zones_across_the_antimeridian(exact):
    shapes = [shapely.box(178, -18, 181, -16), shapely.box(-179, -18, -178, -16)]
    zones = geopandas.GeoDataFrame({"id": ["west", "east"]}, geometry=shapes, crs=4326)
    points = {"lon": [179, -179.5, 180.5, -178.5, 0], "lat": [-17] * 5}
    release = exact(points, zones=zones, zone_id="id")
    assert counts(release) == {"west": 3, "east": 1}
    assert release.lattice.width == 4
    assert release.count((178, -18, -179, -16)) == pytest.approx(3)


@pytest.mark.parametrize(
    ("bounds", "metres"), [(BOUNDS, 500), ((20, 66, 25.9, 69), 20_000), ((100, -1, 101, 1), 3000)]
)
def test_points_beside_a_grids_lines_go_where_pyproj_puts_them(bounds, metres, rng):
    found = kinds.tiling(f"grid:{metres}", Lattice.covering(Bounds(*bounds), "EPSG:4326"))
    assert found.finder_crs == "EPSG:4326"
    corners = found.layer.bounds[["minx", "miny"]].to_numpy()
    cells = rng.integers(len(corners), size=20_000)
    offsets = metres * 10 ** rng.uniform(-8, 0, (len(cells), 2))
    offsets = np.where(rng.random(offsets.shape) < 0.5, offsets, metres - offsets)
    to_degrees = pyproj.Transformer.from_crs(found.layer.crs, 4326, always_xy=True)
    lon, lat = to_degrees.transform(*(corners[cells] + offsets).T)
    assert np.array_equal(found.finder(np.arange(len(corners)))(lon, lat), cells)


@pytest.mark.parametrize(
    ("bounds", "metres"),
    [
        ((179, -18, -179, -16), 5000),
        ((-10, 35, 30, 70), 50_000),
        ((-40, 0, 45, 79), 200_000),
        ((10, 50, 10.5, 50.0001), 40),
        ((-180, -90, 180, 90), 1e6),
        (BOUNDS, 1e6),
    ],
)
def test_any_grid_agrees_with_projecting_every_point(bounds, metres, rng):
    lattice = Lattice.covering(Bounds(*bounds), "EPSG:4326")
    found, grid = kinds.tiling(f"grid:{metres}", lattice), square_grid(lattice, metres, 10**6)
    lon, lat = (bounds[:2] + rng.random((50_000, 2)) * (lattice.width, lattice.height)).T
    lon = (lon + 180) % 360 - 180
    x, y = pyproj.Transformer.from_crs(4326, grid.crs, always_xy=True).transform(lon, lat)
    column, row = np.digitize(x, grid.x_edges) - 1, np.digitize(y, grid.y_edges) - 1
    finder = found.finder(np.arange(len(found.layer)))
    np.testing.assert_array_equal(finder(lon, lat), row * (len(grid.x_edges) - 1) + column)
    odd = np.array([np.nan, np.inf, -1e300])
    assert set(finder(odd, odd[::-1])) <= set(range(len(found.layer)))
