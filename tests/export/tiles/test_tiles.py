import io
import math
from unittest import mock

import mapbox_vector_tile
import numpy as np
import pyproj
import pytest
import shapely
from geopandas import GeoSeries
from PIL import Image, ImageColor

from geodp.export.tiles import mvt
from geodp.export.tiles.mercator import Tile
from geodp.export.tiles.tiler import Tiler

HALF_WORLD = math.pi * 6378137


def features(tile):
    layers = mapbox_vector_tile.decode(tile, default_options={"y_coord_down": True})
    return layers["counts"]["features"] if layers else []


def total(tile):
    return sum(feature["properties"]["count"] for feature in features(tile))


def tile_at(lon, lat, z):
    x, y = pyproj.Transformer.from_crs(4326, 3857, always_xy=True).transform(lon, lat)
    return (1 + x / HALF_WORLD) * 2 ** (z - 1), (1 - y / HALF_WORLD) * 2 ** (z - 1)


def on_the_map(tile, z, x, y):
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in features(tile)]
    metres = 2 * HALF_WORLD / 2**z
    matrix = [metres / 4096, 0, 0, -metres / 4096, x * metres - HALF_WORLD, HALF_WORLD - y * metres]
    return GeoSeries(shapes, crs=3857).affine_transform(matrix)


def test_every_zoom_adds_up_to_the_total(anywhere):
    tiler, level = Tiler(anywhere.content), [(0, 0)]
    for z in range(tiler.tilejson()["center"][2] + 2):
        tiles = {place: tile for place in level if (tile := tiler.vector(z, *place))}
        assert sum(map(total, tiles.values())) == pytest.approx(anywhere.total, rel=1e-4), z
        level = [(2 * x + i, 2 * y + j) for x, y in tiles for i in (0, 1) for j in (0, 1)]


@pytest.mark.parametrize("place", ["city", "antimeridian", "britain", "feet", "fiji", "mirrored"])
def test_a_feature_holds_the_count_and_density_of_its_ground(uneven, place):
    release = uneven(place)
    tiler = Tiler(release.content)
    lon, lat, z = tiler.tilejson()["center"]
    x, y = map(int, tile_at(lon, lat, z + 1))
    tile = tiler.vector(z + 1, x, y)
    shapes = on_the_map(tile, z + 1, x, y)
    counts, densities = np.array(
        [[f["properties"][name] for name in ("count", "density")] for f in features(tile)]
    ).T
    large = (shapes.area / shapes.length > 2 * HALF_WORLD / 2 ** (z + 1) / 100).to_numpy()
    assert shapes.is_valid.all()
    assert large.sum() >= 3
    assert release.count(shapes[large]) == pytest.approx(counts[large], rel=0.02, abs=2)
    km2 = shapes.to_crs(6933).area.to_numpy() / 1e6
    assert (densities * km2)[large] == pytest.approx(counts[large], rel=0.02)


def test_a_world_projection_is_not_counted_twice_across_its_seam(gridded):
    counts = np.zeros((8, 8))
    counts[3:5, 1:7] = 10
    assert total(Tiler(gridded(counts, "equal-earth").content).vector(0, 0, 0)) == pytest.approx(
        120
    )


def test_counts_off_the_globe_are_kept(off_the_globe):
    tiler = Tiler(off_the_globe.content)
    # Decoding a world's mesh is slow, so the sums are taken on the way to the encoder.
    for z in range(3):
        with mock.patch.object(mvt, "encode", wraps=mvt.encode) as encode:
            for x, y in np.ndindex(2**z, 2**z):
                tiler.vector(z, x, y)
        found = sum(call.args[2][:, 0].sum() for call in encode.call_args_list)
        assert found == pytest.approx(off_the_globe.total, rel=1e-6), z


def test_counts_off_the_globe_lie_on_its_rim(gridded):
    counts = np.zeros((8, 8))
    counts[7, 0] = 100  # The north-west corner of the map.
    tiler = Tiler(gridded(counts, "mollweide").content)
    tile = tiler.vector(1, 0, 0)
    assert total(tile) == pytest.approx(100)
    assert max(shapely.geometry.shape(f["geometry"]).bounds[2] for f in features(tile)) <= 1


@pytest.mark.parametrize(("place", "upright"), [("city", True), ("britain", False)])
def test_slivers_are_bundled_and_keep_their_sums(striped, rng, place, upright):
    release = striped(rng.uniform(0, 9, 4096) * np.linspace(0, 1, 4096), place, upright)
    tiler = Tiler(release.content)
    tiler.max_zoom = 18
    lon, lat, z = tiler.tilejson()["center"]
    x, y = map(int, tile_at(lon, lat, z - 2))
    tiles = [Tile(z - 2, x + i - 1, y + j - 1) for i, j in np.ndindex(3, 3)]
    found = [total(tiler.vector(*tile)) for tile in tiles]
    ground = GeoSeries([shapely.box(*tile.reach) for tile in tiles], crs=4326)
    assert sum(found) == pytest.approx(release.total, rel=1e-6)
    assert found == pytest.approx(release.count(ground), abs=release.total / 1000)
    assert len(features(tiler.vector(z - 2, x, y))) < 2000


def test_outer_rings_run_clockwise_within_the_tile(anywhere):
    for feature in features(Tiler(anywhere.content).vector(0, 0, 0)):
        (ring,) = feature["geometry"]["coordinates"]
        x, y = np.array(ring).T
        assert np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) > 0
        assert 0 <= np.min(ring) <= np.max(ring) <= 4096


def test_a_crowded_tile_is_merged_to_fit_and_loses_nothing(gridded, rng):
    release = gridded(rng.uniform(-3, 9, (100, 100)) + np.linspace(0, 9, 100), "world")
    for crowded in (release, gridded(rng.uniform(1, 99, (300, 300)), "world")):
        tile = Tiler(crowded.content).vector(0, 0, 0)
        assert 50_000 < len(tile) <= 500_000
        assert total(tile) == pytest.approx(crowded.total, rel=1e-5)


@pytest.mark.parametrize("place", ["city", "antimeridian", "britain"])
def test_a_png_is_coloured_where_the_points_are(gridded, place):
    counts = np.zeros((8, 8))
    counts[6, 5] = 10_000
    release = gridded(counts, place)
    tiler, cells = Tiler(release.content), release.to_geodataframe()
    z = tiler.tilejson()["center"][2]
    for _, cell in cells.iterrows():
        centre = GeoSeries([cell.geometry.centroid], crs=cells.crs).to_crs(4326)[0]
        x, y = tile_at(centre.x, centre.y, z)
        if cell["count"] or cell.name % 7 == 0:
            image = Image.open(io.BytesIO(tiler.png(z, int(x), int(y)))).convert("RGBA")
            colour = image.getpixel((int(x % 1 * 256), int(y % 1 * 256)))
            assert colour[3] == (255 if cell["count"] else 0)
            darkest = ImageColor.getrgb(tiler.scale.colours[-2])
            assert not cell["count"] or sum(colour[:3]) <= sum(darkest)


def test_tiles_beyond_the_bounds_are_blank(uneven):
    for place in ("city", "britain"):
        tiler = Tiler(uneven(place).content)
        assert tiler.vector(22, 5, 5) == b""
        assert not np.any(Image.open(io.BytesIO(tiler.png(22, 5, 5))))


def test_tilejson_is_within_web_mercator(anywhere):
    facts = Tiler(anywhere.content).tilejson()
    west, south, east, north = facts["bounds"]
    lon, lat, z = facts["center"]
    assert -180 <= west <= lon <= east <= 180
    assert -85.06 <= south <= lat <= north <= 85.06
    assert facts["minzoom"] <= z <= facts["maxzoom"] <= 18
    assert "differential privacy" in facts["description"]


def test_tilejson_gives_the_short_way_over_the_antimeridian(uneven):
    facts = Tiler(uneven("antimeridian").content).tilejson()
    west, _, east, _ = map(float, facts["antimeridian_adjusted_bounds"].split(","))
    assert (west, east) == pytest.approx((176, 183))
    assert facts["bounds"][::2] == [-180, 180]
