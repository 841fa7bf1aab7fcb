"""A file past a limit is refused before it is read whole, and no other file is."""

import zipfile

import geopandas
import numpy as np
import pytest
import shapely

from geodp import GeodpError
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT
from geodp.geometry import layers, mask, skimming
from geodp.geometry.zones import kinds

WEST = np.arange(30) / 10
SITES = geopandas.GeoDataFrame(
    {"site": range(30)}, geometry=shapely.box(WEST, 50, WEST + 0.05, 50.1), crs=LONLAT
)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(layers, "_SMALL_BYTES", 0)
    monkeypatch.setattr(skimming, "_BATCH", 4)
    monkeypatch.setattr(mask, "MAX_MASK_POLYGONS", 10)


@pytest.fixture(params=["gpkg", "shp", "fgb", "geojson", "parquet", "zip"])
def sites(request, tmp_path):
    path, layer = tmp_path / f"sites.{request.param}", SITES.to_crs(3857)
    if request.param == "parquet":
        layer.to_parquet(path)
    elif request.param == "zip":
        layer.to_file(inner := path.with_suffix(".gpkg"))
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(inner, inner.name)
    else:
        layer.to_file(path)
    return path


@pytest.mark.parametrize("bounds", [None, Bounds(-1, 49, 4, 51)])
def test_a_region_is_refused_at_the_batch_that_passes_the_limit(sites, bounds):
    with pytest.raises(GeodpError, match=r"--region.* at least 12 polygons with 60 vertices"):
        mask.Mask.read(LONLAT, sites, None, bounds)


def test_polygons_beyond_the_bounds_do_not_count(sites):
    found = mask.Mask.read(LONLAT, sites, None, Bounds(-1, 49, 0.99, 51))
    assert found.region.area == pytest.approx(10 * 0.05 * 0.1)


def test_zones_are_counted_first(sites, monkeypatch):
    monkeypatch.setattr(kinds, "MAX_ZONES", 30)
    assert len(kinds.from_layer(sites, "site", None, LONLAT, None).layer) == 30
    monkeypatch.setattr(kinds, "MAX_ZONES", 29)
    with pytest.raises(GeodpError, match="--zones: The file has over 29 zones"):
        kinds.from_layer(sites, "site", None, LONLAT, None)


@pytest.mark.parametrize("odd", ["NaN", "9" * 30, "0." + "9" * 5000, '"a\tb"'], ids=len)
def test_json_that_only_the_reader_takes_is_read(odd, tmp_path):
    (path := tmp_path / "sites.geojson").write_text(f'{{"odd": {odd}, {SITES[:5].to_json()[1:]}')
    assert mask.Mask.read(LONLAT, path, None, None).region.area == pytest.approx(0.025)
    assert len(kinds.from_layer(path, "site", None, LONLAT, None).layer) == 5


@pytest.mark.parametrize("ending", ["gpkg", "geojson", "parquet"])
def test_a_damaged_file_is_left_to_the_reader(ending, tmp_path):
    (path := tmp_path / f"sites.{ending}").write_text('{"features": [{"geometry": {"ty')
    with pytest.raises(GeodpError, match="No geometries can be read"):
        mask.Mask.read(LONLAT, path, None, None)
    with pytest.raises(GeodpError, match="No geometries can be read"):
        kinds.from_layer(path, "site", None, LONLAT, None)
