from unittest import mock

import numpy as np
import pytest
import rasterio
from rio_cogeo import cog_validate

from geodp import GeodpError


def test_every_level_sums_to_the_total_and_is_in_register(uneven, tmp_path):
    release, path = uneven("britain"), tmp_path / "a.tif"
    release.export(path, grid=1100)
    assert cog_validate(path, strict=True) == (True, [], [])
    with rasterio.open(path) as base:
        assert (base.crs.to_epsg(), base.res) == (27700, (1100, 1100))
        assert "differential privacy" in base.tags()["description"]
        assert float(base.tags(1)["STATISTICS_MAXIMUM"]) == pytest.approx(base.read(1).max())
        levels, bounds = len(base.overviews(1)), base.bounds
    assert levels >= 3
    for level in (-1, *range(levels)):
        with rasterio.open(path, overview_level=level) as image:
            counts = image.read(1).astype(float)
            assert image.bounds == pytest.approx(bounds)
            row, column = np.unravel_index(counts.argmax(), counts.shape)
            box = image.window_bounds(((row, row + 1), (column, column + 1)))
        assert counts.sum() == pytest.approx(release.total, rel=1e-6)
        assert counts.max() == pytest.approx(release.count(box), rel=1e-5)


def test_pixels_in_metres_keep_the_total_anywhere(anywhere, tmp_path):
    metres = min(max(anywhere.lattice.cell_metres) * anywhere.lattice.side / 150, 1e6)
    anywhere.export(tmp_path / "a.tif", grid=metres)
    with rasterio.open(tmp_path / "a.tif") as image:
        assert image.read(1).sum(dtype=float) == pytest.approx(anywhere.total, rel=1e-6)


def test_by_default_north_is_up_and_the_bounds_are_the_releases(gridded, tmp_path):
    gridded([[1, 2], [3, -4]]).export(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as image:
        assert image.bounds == pytest.approx((-74.3, 40.45, -73.65, 40.95))
        quarters = image.read(1).reshape(2, image.height // 2, 2, -1).sum(axis=(1, 3))
    assert quarters.tolist() == [[3, -4], [1, 2]]


def test_tiny_pixels_are_refused_with_a_size_that_fits(uneven, tmp_path):
    with pytest.raises(GeodpError, match=r"268,435,456\. Use 3\.6 metres"):
        uneven().export(tmp_path / "a.tif", grid=0.1)


def test_a_strip_is_not_padded_to_a_square(seeded_build, tmp_path, rng):
    bounds = (0, 0, 100_000, 3)
    points = rng.uniform(bounds[:2], bounds[2:], (500, 2))
    options = {"crs": "EPSG:27700", "epsilon": 1, "unit": "row", "mechanism": "uniform-grid"}
    release = seeded_build(points, bounds=bounds, **options)
    with mock.patch("geodp.export.geotiff._USUAL_SIDE", 1024):
        release.export(tmp_path / "a.tif", grid=1)
    with rasterio.open(tmp_path / "a.tif") as raster:
        assert raster.shape == (16, 100_000)
        assert raster.read(1).sum(dtype=float) == pytest.approx(release.total, rel=1e-5)
    with rasterio.open(tmp_path / "a.tif", overview_level=3) as overview:
        assert overview.read(1).sum(dtype=float) == pytest.approx(release.total, rel=1e-5)
