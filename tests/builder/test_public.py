import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely

import geodp
from geodp import GeodpError
from geodp.builder.prior import PriorSource
from geodp.builder.public import PublicInputs
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.job import Job
from geodp.domain.job.reading import Reading
from geodp.mechanisms.base import Hints
from geodp.release.density_map import DensityMap

BOUNDS = (10, 50, 11, 51)
BASE = {"bounds": BOUNDS, "epsilon": 1, "unit": "row"}
REGION = shapely.Point(10.5, 50.5).buffer(0.4)
SITE = shapely.Polygon([(10.4, 50.4), (10.6, 50.45), (10.5, 50.6)])


def towns(rng, count):
    centres = np.random.default_rng(1).uniform(BOUNDS[:2], BOUNDS[2:], (300, 2))
    return centres[rng.zipf(1.1, count) % 300] + rng.normal(0, 0.002, (count, 2))


@pytest.mark.parametrize(
    "options",
    [{}, {"mechanism": "adaptive-grid"}, {"mechanism": "identity", "depth": 5}, {"prior": True}],
)
def test_closed_places_hold_nothing_and_the_total_holds(seeded_build, rng, tmp_path, options):
    points = rng.uniform(BOUNDS[:2], BOUNDS[2:], (20_000, 2))
    options = options | {"prior": towns(rng, 999) if "prior" in options else None}
    gpd.GeoSeries([SITE], crs=4326).to_file(tmp_path / "site.gpkg")
    built = seeded_build(
        points, **BASE, **options, region=REGION, exclude=tmp_path / "site.gpkg", max_cells=8192
    )
    built.save(tmp_path / "map.geodp")
    release = geodp.open(tmp_path / "map.geodp")
    assert release.count([SITE, shapely.box(*BOUNDS) - REGION]).tolist() == [0, 0]
    assert release.interval(SITE) == pytest.approx((0, 0), abs=1e-6)
    for place in (shapely.box(*BOUNDS), shapely.box(10, 50, 10.5, 51)):
        truth = shapely.contains_xy((REGION - SITE) & place, *points.T).sum()
        assert release.count(place) == pytest.approx(truth, abs=250)
    assert len(release.content.cells[1]) <= 8192
    assert {"region", "exclude"} <= set(release.manifest.public_inputs)


@pytest.mark.parametrize("mechanism", ["auto", "uniform-grid", "privtree"])
def test_a_mask_and_a_prior_stay_within_max_cells(seeded_build, rng, mechanism):
    options = BASE | {"epsilon": 10, "mechanism": mechanism, "max_cells": 400}
    release = seeded_build(towns(rng, 9999), **options, region=REGION, prior=towns(rng, 9999))
    assert 50 < len(release.content.cells[1]) <= 400
    assert release.count(shapely.box(*BOUNDS) - REGION) == 0


def test_a_region_gives_the_bounds(seeded_build, rng):
    region = gpd.GeoSeries([REGION], crs=4326).to_crs(25832)
    release = seeded_build(towns(rng, 2000), epsilon=1, unit="row", region=region, max_cells=999)
    assert release.lattice.bounds == pytest.approx(REGION.bounds, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"exclude": shapely.box(50, 10, 51, 11)}, "--exclude has nothing within"),
        ({"region": shapely.box(50, 10, 51, 11)}, "--region has nothing within"),
        ({"exclude": shapely.box(0, 0, 80, 80)}, "covers all"),
        ({"region": SITE, "depth": 2}, "too narrow"),
        ({"region": shapely.Polygon()}, "holds no polygon"),
        ({"region": SITE, "bounds": "private"}, "for free"),
        ({"exclude": shapely.Point(10.5, 50.5)}, "--exclude: Region 1 is a Point"),
        ({"exclude": "nowhere.shp"}, "--exclude: There is no file"),
        ({"prior": "nowhere.tif"}, "cannot open"),
        ({"prior": "~nobody-here.tif"}, "cannot open"),
        ({"exclude": "~nobody-here.shp"}, "no file"),
        ({"crs": 27700, "bounds": (-2.5, 53.3, -2, 53.7)}, "look like degrees"),
        ({"crs": 3857, "bounds": (0, 0, 1e99, 1e99)}, "beyond the Earth"),
        ({"prior": "nowhere.csv"}, "--prior takes"),
        ({"prior": np.ones((9, 2))}, "--prior has nothing within"),
        ({"workload": [(0, 0, 1, 1)]}, "--workload has nothing within"),
        ({"workload": np.ones((2, 3))}, "--workload: Give a box"),
        ({"query_sizes": "1km"}, "lengths in metres"),
        ({"query_sizes": "1,000"}, "lengths in metres"),
        ({"query_sizes": []}, "lengths in metres"),
    ],
)
def test_bad_public_inputs_are_refused_for_free(rng, monkeypatch, options, cause):
    monkeypatch.delattr("geodp.accounting.ledger.Ledger.charge")
    with pytest.raises(GeodpError, match=cause):
        geodp.privatize(towns(rng, 99), **BASE | options)


def test_the_private_input_is_no_prior(rng, tmp_path):
    points = towns(rng, 99)
    frame, path = pd.DataFrame(points, columns=["lon", "lat"]), tmp_path / "trips.csv"
    frame.to_csv(path)
    copy = shutil.copy(path, tmp_path / "copy.csv")
    pairs = [(points, points[:9]), (frame, frame.copy()), (path, tmp_path / "tr*"), (path, copy)]
    for private, prior in pairs:
        with pytest.raises(GeodpError, match="private input itself"):
            geodp.privatize(private, **BASE, prior=prior)


def test_the_private_input_is_no_layer_of_zones(rng, tmp_path, monkeypatch):
    """A release holds its zones' layer, with every column."""
    monkeypatch.setenv("HOME", str(tmp_path))
    homes = gpd.GeoDataFrame({"name": range(9)}, geometry=shapely.points(towns(rng, 9)), crs=4326)
    homes.to_file(path := tmp_path / "homes.gpkg")
    spellings = [path, str(path), "~/homes.gpkg", path.as_uri(), shutil.copy(path, tmp_path / "a")]
    pairs = [*((path, zones) for zones in spellings), (homes[["geometry"]], homes)]
    for private, zones in pairs:
        with pytest.raises(GeodpError, match="private input itself"):
            geodp.privatize(private, epsilon=1, unit="row", zones=zones, zone_id="name", within=9)


def as_raster(path, points, crs):
    x, y = gpd.GeoSeries.from_xy(*points.T, crs=4326).to_crs(crs).get_coordinates().to_numpy().T
    counts, ys, xs = np.histogram2d(y, x, 500)
    grid = rasterio.Affine(xs[1] - xs[0], 0, xs[0], 0, ys[0] - ys[1], ys[-1])
    profile = {"width": 500, "height": 500, "count": 1, "dtype": "int16", "nodata": -9}
    with rasterio.open(path, "w", crs=crs, transform=grid, **profile) as raster:
        raster.write(counts[::-1].astype("int16"), 1)
    return path


@pytest.mark.parametrize("kind", ["points", "raster", "projected raster", "flipped", "spikes"])
def test_a_good_prior_helps_and_a_wrong_one_costs_little(seeded_build, rng, tmp_path, kind):
    points, public = towns(rng, 20_000), towns(rng, 20_000)
    prior = {
        "points": lambda: gpd.GeoDataFrame(geometry=shapely.points(public), crs=4326).to_crs(3857),
        "raster": lambda: as_raster(tmp_path / "prior.tif", public, "EPSG:4326"),
        "projected raster": lambda: as_raster(tmp_path / "prior.tif", public, "EPSG:25832"),
        "flipped": lambda: public[:, ::-1] + (-40, 40),
        "spikes": lambda: np.repeat(public[:200] + rng.normal(0, 0.01, (200, 2)), 100, axis=0),
    }[kind]()
    plain = seeded_build(points, **BASE | {"epsilon": 0.1})
    shaper = PublicInputs(Job.from_options(**BASE, prior=prior), "EPSG:4326").shaper
    shaped = DensityMap(
        plain.manifest, [shaper(Hints(plain.lattice, max_cells=1 << 16))(plain.content.tree)]
    )
    corners = points[:500] - rng.uniform(0, 0.01, (500, 2))
    boxes = np.c_[corners, corners + 0.01]
    truth = np.all((points >= boxes[:, None, :2]) & (points < boxes[:, None, 2:]), axis=2).sum(1)
    before, after = (np.linalg.norm(r.count(boxes) - truth) for r in (plain, shaped))
    assert after / before < (1.1 if kind in ("flipped", "spikes") else 0.8)
    assert shaped.total == pytest.approx(plain.total)


def test_a_raster_prior_across_the_antimeridian(tmp_path):
    values = np.zeros((180, 360), np.float32)
    values[80:90, :5], values[80:90, -5:], values[90:] = 1, 3, np.nan
    grid = rasterio.Affine(1, 0, -180, 0, -1, 90)
    with rasterio.open(
        tmp_path / "world.tif", "w", "GTiff", 360, 180, 1, 4326, grid, "float32"
    ) as file:
        file.write(values, 1)
    lattice = Lattice.covering(Bounds(170, -10, -170, 10))
    tree = PriorSource(tmp_path / "world.tif", Reading(), lattice.crs).read(lattice).tree
    np.testing.assert_allclose(tree.counts[1:5] / tree.total, [0, 0, 0.75, 0.25], atol=0.01)


def rectangles(bounds=BOUNDS, **hint):
    job = Job.from_options(**BASE | {"bounds": bounds}, **hint)
    lattice = Lattice.covering(Bounds(*bounds))
    return lattice.to_map(PublicInputs(job, lattice.crs).workload(lattice))


@pytest.mark.parametrize(
    "hint",
    [{"query_sizes": "200, 1000"}, {"workload": [200, 1000]}, {"workload": [200, 200, 1e3, 1e3]}],
)
def test_sizes_become_squares_on_the_ground(hint):
    areas = gpd.GeoSeries(shapely.box(*rectangles(**hint).T), crs=4326).to_crs(25832).area
    np.testing.assert_allclose(areas.iloc[[0, -1]] ** 0.5, [200, 1000], rtol=0.01)


def test_regions_become_their_boxes(tmp_path):
    gpd.GeoSeries([SITE], crs=4326).to_crs(3857).to_file(tmp_path / "site.gpkg")
    (tmp_path / "site.csv").write_text("west,south,east,north\n10.4,50.4,10.6,50.6\n0,0,1,1\n")
    for hint in (SITE, SITE.bounds, [SITE.bounds], tmp_path / "site.gpkg", tmp_path / "site.csv"):
        np.testing.assert_allclose(rectangles(workload=hint), [SITE.bounds], atol=1e-6)
    halves = rectangles((-180, -90, 180, 90), workload=[(170, 0, -170, 9)])
    np.testing.assert_allclose(halves, [(170, 0, 180, 9), (-180, 0, -170, 9)])
