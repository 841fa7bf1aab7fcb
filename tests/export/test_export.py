import time

import numpy as np
import pytest

from geodp import GeodpError
from geodp.export.options import plan

OUTPUTS = [
    *((f"a.{ending}", {}) for ending in ("pmtiles", "mbtiles", "tif", "png", "pdf", "svg", "jpg")),
    *((f"a.{ending}", {}) for ending in ("gpkg", "parquet", "geojson", "fgb", "shp", "csv")),
    ("b.pmtiles", {"raster": True}),
    ("b.gpkg", {"points": True}),
    ("b.csv", {"h3": 5}),
    ("c.csv", {"grid": 9000}),
]


def test_equal_exports_are_equal_files_whenever_and_wherever(gridded, tmp_path):
    release = gridded([[50, 0], [-3, 900]])
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        for name, options in OUTPUTS:
            release.export(tmp_path / folder / f"{folder}{name}", **options)
        time.sleep(0.5)
    one, two = ({p.name[3:]: p.read_bytes() for p in f.iterdir()} for f in tmp_path.iterdir())
    assert [name for name in one if one[name] != two[name]] == []
    assert len(one) == len(OUTPUTS) + 4  # A Shapefile is five files.


@pytest.mark.parametrize("count", [0, -4])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_release_with_nobody_in_it_exports(gridded, tmp_path, count):
    for name, options in OUTPUTS:
        if not name.endswith(("pdf", "svg", "jpg")):
            gridded([[count]]).export(tmp_path / name, **options)
            assert (tmp_path / name).stat().st_size > 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.kml", {}, r"End it with one of \.pmtiles"),
        ("a.tif", {"h3": 0}, r"--h3 does not apply to \.tif"),
        ("a.csv", {"max_zoom": 3}, r"write one of: \.pmtiles, \.mbtiles"),
        ("a.csv", {"grid": 5, "points": True}, "only one of"),
        ("a.csv", {"grid": float("nan")}, "must be a number"),
        ("a.csv", {"points": 1000}, "true or false"),
        ("a.pmtiles", {"maxzoom": 3}, "Did you mean 'max_zoom'"),
        ("a.pmtiles", {"max_zoom": 2.5}, "whole number from 0 to 22"),
        ("a.png", {"bbox": "1 2 3"}, "four numbers"),
    ],
)
def test_bad_options_are_refused_without_a_release(name, options, message):
    with pytest.raises(GeodpError, match=message):
        plan(name, options)


def test_nothing_is_replaced_unasked_and_a_release_never(uneven, tmp_path):
    release = uneven()
    (tmp_path / "a.csv").write_text("mine")
    with pytest.raises(GeodpError, match="--overwrite"):
        release.export(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "mine"
    release.save(tmp_path / "saved.parquet")
    with pytest.raises(GeodpError, match="is a release"):
        release.export(tmp_path / "saved.parquet", overwrite=True)


def test_only_a_folder_of_geodps_own_files_is_replaced(uneven, tmp_path):
    release, site = uneven(), tmp_path / "site"
    release.export(site)
    release.export(site, overwrite=True, title="Second")
    assert "Second" in (site / "index.html").read_text("utf-8")
    assert "| Budget | ε = 1 |" in (site / "PRIVACY.md").read_text("utf-8")
    (site / "CNAME").write_text("mine")
    for folder in (site, tmp_path):
        with pytest.raises(GeodpError, match="did not write"):
            release.export(folder, overwrite=True)
    assert (site / "CNAME").read_text() == "mine"


def test_numpy_values_work_as_options():
    options = plan("a.pmtiles", {"raster": np.True_, "max_zoom": np.int64(3)})[1]
    assert (options.raster, options.max_zoom) == (True, 3)
    assert plan("a.png", {"raster": np.False_})[0] == "drawing.figure"
