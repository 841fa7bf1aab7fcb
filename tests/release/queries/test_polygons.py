import geopandas as gpd
import numpy as np
import pyproj
import pytest
import shapely
from exactextract import exact_extract
from exactextract.raster import NumPyRasterSource

from geodp import GeodpError
from geodp.release.answer import Answer

WORLD = (-180, -90, 180, 90)
CITY = (-74.3, 40.45, -73.65, 40.95)


def extracted(grid, bounds, layer):
    raster = NumPyRasterSource(
        np.ascontiguousarray(grid[::-1]), *bounds, srs_wkt=layer.crs.to_wkt()
    )
    return exact_extract(raster, layer, "sum", output="pandas")["sum"]


def test_counts_equal_exactextract(random_tree, release_of, dense, rng):
    tree, spots = random_tree(), shapely.points(rng.uniform(-5, 69, (2, 100, 6, 2)))
    blobs, holes = (
        shapely.union_all(shapely.buffer(s, r), axis=1) for s, r in zip(spots, (14, 4), strict=True)
    )
    layer = gpd.GeoDataFrame(geometry=shapely.difference(blobs, holes), crs=27700)
    expected = extracted(dense(tree), (0, 0, 64, 64), layer)
    np.testing.assert_allclose(release_of(tree).count(layer), expected, rtol=1e-6)


def test_taxi_zones_equal_exactextract(shared, random_tree, release_of, dense):
    tree, path = random_tree(depth=9, rounds=6), shared / "data/polygons/nyc_taxi_zones.geojson"
    expected = extracted(dense(tree), CITY, gpd.read_file(path))
    answers = release_of(tree, bounds=CITY).query(path)
    np.testing.assert_allclose(answers["count"], expected, rtol=1e-5, atol=1e-6)


def test_a_rectangle_has_the_estimate_of_its_box(random_tree, release_of, random_boxes):
    release, boxes = release_of(random_tree()), random_boxes(300, margin=9)
    polygons = shapely.box(*boxes.T, ccw=False)
    np.testing.assert_allclose(release.estimate(polygons), release.estimate(boxes), atol=1e-6)
    assert release.estimate(polygons[0]) == pytest.approx(release.estimate(boxes[0]))


def test_a_tiny_polygon_in_a_huge_tree_is_not_lost(random_tree, release_of):
    release = release_of(random_tree(depth=26).scaled(1e12))
    rects, counts = release.content.cells
    box = np.tile(rects[counts.argmax(), :2], 2) + np.array([1, 1, 3, 2.5])
    expected = counts.max() * 3 / np.prod(np.diff(rects[counts.argmax()].reshape(2, 2), axis=0))
    assert release.count(shapely.box(*box)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (
            "POLYGON((0 0,40 40,40 0,0 40,0 0))",
            "MULTIPOLYGON(((0 0,20 20,0 40,0 0)),((40 0,40 40,20 20,40 0)))",
        ),
        (
            "MULTIPOLYGON(((0 0,9 0,9 9,0 9,0 0)),((0 5,9 5,9 20,0 20,0 5)))",
            "POLYGON((0 0,9 0,9 20,0 20,0 0))",
        ),
        ("POLYGON Z((0 0 1,30 0 2,0 30 3,0 0 1))", "POLYGON((0 0,30 0,0 30,0 0))"),
        (
            "GEOMETRYCOLLECTION(POINT(1 1),MULTIPOLYGON(((0 0,30 0,0 30,0 0))))",
            "POLYGON((0 0,30 0,0 30,0 0))",
        ),
        ("POLYGON((0 0,9 9,5 5,0 0))", "POLYGON EMPTY"),
        (None, "POLYGON EMPTY"),
    ],
)
def test_untidy_polygons_are_read_as_meant(random_tree, release_of, given, meant):
    layer = gpd.GeoSeries.from_wkt([given, meant], crs=27700)
    before, counts = layer.to_wkt(), release_of(random_tree()).count(layer)
    assert counts[0] == pytest.approx(counts[1])
    assert (counts[0] == 0) == ("EMPTY" in meant)
    assert layer.to_wkt().equals(before)


@pytest.mark.parametrize(
    ("regions", "cause"),
    [
        (shapely.Point(-74, 40.7), "Point, which has no area"),
        ([shapely.box(*CITY), shapely.LineString([(0, 0), (1, 1)])], "Region 2 is a LineString"),
        ([shapely.box(*CITY), CITY], "shapely polygons only"),
        (shapely.box(0, 0, np.inf, 1), "not a finite number"),
        (shapely.box(5e5, 4e6, 6e5, 5e6), "not in degrees"),
        (gpd.GeoSeries([shapely.box(5e5, 4e6, 6e5, 5e6)]), "declare no CRS"),
        (shapely.box(175, 0, -175, 9), "either way round"),
        ("nowhere.gpkg", "no file"),
        (__file__, "No geometries"),
        ({"type": "Blob"}, "broken geometry"),
    ],
)
def test_bad_regions_are_refused(random_tree, release_of, regions, cause):
    with pytest.raises(GeodpError, match=cause):
        release_of(random_tree(), bounds=CITY).count(regions)


@pytest.mark.parametrize("bounds", [WORLD, (150, -30, -150, 30), (0, -90, 360, 90)])
def test_polygons_across_the_antimeridian(random_tree, release_of, bounds):
    release = release_of(random_tree(), bounds=bounds)
    leaping = [
        (170, -9),
        (179, -9),
        (-179, -9),
        (-170, -9),
        (-170, 9),
        (-179, 9),
        (179, 9),
        (170, 9),
    ]
    halves = shapely.box(170, -9, 180, 9) | shapely.box(-180, -9, -170, 9)
    pacific = gpd.GeoSeries([shapely.box(170, -9, 190, 9)], crs=4326).to_crs(3832)
    forms = [
        shapely.box(170, -9, 190, 9),
        shapely.box(-190, -9, -170, 9),
        shapely.Polygon(leaping),
        halves,
    ]
    expected = release.count((170, -9, -170, 9))
    np.testing.assert_allclose([*release.count(forms), *release.count(pacific)], expected)
    whole = [shapely.box(*WORLD), shapely.box(-400, -90, 400, 90)]
    np.testing.assert_allclose(release.count(whole), release.total)


def test_a_cap_round_the_pole(random_tree, release_of):
    release = release_of(random_tree(), bounds=WORLD)
    radius = pyproj.Transformer.from_crs(4326, 3031).transform(-60, 90)[0]
    cap = gpd.GeoSeries([shapely.Point(0, 0).buffer(radius, 256)], crs=3031)
    expected = release.count((-180, -90, 180, -60))
    assert release.count(cap)[0] == pytest.approx(expected, rel=1e-4)
    metres = pyproj.Geod(ellps="WGS84").inv(0, -90, 0, -60)[2]
    assert release.count(release.circles(0, -90, metres)) == pytest.approx(expected, rel=1e-3)


def test_long_edges_bend_when_reprojected(random_tree, release_of, dense):
    tree, bounds = random_tree(), (0, 0, 700_000, 1_200_000)
    release = release_of(tree, bounds=bounds, crs="EPSG:27700")
    layer = gpd.GeoSeries([shapely.box(-170, -80, 120, 54), shapely.box(90, -9, 99, 9)], crs=4326)
    fine = gpd.GeoDataFrame(geometry=[shapely.box(-15, 45, 9, 54).segmentize(0.001)], crs=4326)
    expected = extracted(dense(tree), bounds, fine.to_crs(27700))[0]
    np.testing.assert_allclose(release.count(layer), [expected, 0], rtol=1e-5)


@pytest.mark.parametrize(
    ("crs", "x", "y"), [(4326, 179.99, 65), (3857, 1e6, 9e6), (2263, 1e6, 2e5)]
)
def test_circles_are_measured_on_the_ground(random_tree, release_of, crs, x, y):
    release = release_of(random_tree(), bounds=(0, 0, 9, 9), crs=f"EPSG:{crs}")
    circles = gpd.GeoSeries(release.circles(x, y, [50, 5000]), crs=crs).to_crs(4326)
    areas = [abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(c)[0]) for c in circles]
    np.testing.assert_allclose(areas, np.pi * np.array([50, 5000]) ** 2, rtol=1e-5)
    with pytest.raises(GeodpError, match="radius"):
        release.circles(x, y, -1)


def test_a_layer_keeps_its_attributes(random_tree, release_of):
    release, box = release_of(random_tree(), bounds=CITY), shapely.box(-74, 40.6, -73.9, 40.7)
    columns = {"Count": [1, 2], "count_1": ["a", "b"], "shape": [box, None]}
    layer = gpd.GeoDataFrame(columns, geometry="shape", crs=4326, index=[5, 5]).to_crs(3857)
    answers = release.query(layer)
    assert list(answers) == ["Count_2", "count_1", "shape", *Answer._fields]
    assert answers.crs == layer.crs
    assert list(layer) == list(columns)
    np.testing.assert_allclose(answers["count"], [release.count(box), 0])
    assert release.query(box.__geo_interface__)["count"][0] == release.count(box)
    assert release.query(layer[:0]).empty


@pytest.mark.parametrize(
    ("crs", "seam", "width", "height"),
    [
        ("EPSG:3857", 180, 20037508.34, 2e7),
        ("EPSG:3857", 180, 2.1e7, 2e7),
        ("EPSG:3832", -30, 20037508.34, 2e7),
        ("EPSG:8857", 180, 1.73e7, 6e6),
        ("ESRI:54009", 180, 1.81e7, 9.1e6),
    ],
)
def test_regions_across_the_seam_of_a_world_map(random_tree, release_of, crs, seam, width, height):
    release = release_of(random_tree(), bounds=(-width, -height, width, height), crs=crs)
    turn = 360 * (seam > 0)
    halves = shapely.box([seam - 9, seam - turn + 1e-9], 10, [seam - 1e-9, seam - turn + 5], 30)
    halves = gpd.GeoSeries(halves, crs=4326)
    expected = release.count(halves.segmentize(0.01).to_crs(crs)).sum()
    whole = gpd.GeoSeries([shapely.box(seam - 9, 10, seam + 5, 30)], crs=4326)
    local = whole.segmentize(0.01).to_crs(f"+proj=laea +lon_0={seam} +datum=WGS84")
    counts = [release.count(halves).sum(), *release.count(whole), *release.count(local)]
    np.testing.assert_allclose(counts, expected, rtol=1e-5)

    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform([seam - 1, 99], [9, 9])
    circles = gpd.GeoSeries(release.circles(x, y, 500_000), crs=crs).segmentize(1e4)
    parts = circles.explode().to_crs("EPSG:6933" if seam == 180 else "+proj=cea +lon_0=150")
    np.testing.assert_allclose(parts.area.groupby(level=0).sum(), np.pi * 500_000**2, rtol=1e-3)


def test_a_layer_from_another_planet_is_refused(random_tree, release_of):
    layer = gpd.GeoSeries([shapely.box(0, 0, 1, 1)], crs="IAU_2015:49900")
    with pytest.raises(GeodpError, match="cannot be converted"):
        release_of(random_tree()).count(layer)
