import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import geopandas
import geoparquet_validator
import h3
import numpy as np
import pandas
import pyogrio
import pyproj
import pytest
import shapely

from geodp import GeodpError
from geodp.domain.bounds import Bounds
from geodp.export.layers import counts as layers
from geodp.export.layers import ogr
from geodp.geometry import hexagons


@pytest.fixture
def layer(tmp_path):
    def export(release, name="a.parquet", **options):
        release.export(tmp_path / name, overwrite=True, **options)
        if name.endswith("parquet"):
            return geopandas.read_parquet(tmp_path / name)
        return geopandas.read_file(tmp_path / name, layer=0)

    return export


def side_metres(release):
    return max(release.lattice.cell_metres) * release.lattice.side


@pytest.mark.parametrize("ending", ["parquet", "gpkg", "geojson", "fgb", "shp"])
@pytest.mark.parametrize("place", ["antimeridian", "fiji"])
def test_cells_agree_with_queries_in_every_format(uneven, layer, ending, place):
    release = uneven(place)
    frame = layer(release, f"a.{ending}")
    assert set(frame) == {"count", "low", "high", "density", "shade", "geometry"}
    assert frame["count"].sum() == pytest.approx(release.total)
    assert release.count(frame) == pytest.approx(frame["count"].to_numpy(), abs=0.05)
    assert ((frame.low <= frame["count"]) & (frame["count"] < frame.high)).all()
    assert frame.crs.is_projected or np.abs(frame.total_bounds).max() <= 180
    assert (frame.crs == 4326) == (ending == "geojson" or place == "antimeridian")


def test_geoparquet_passes_its_validator(uneven, tmp_path):
    for place in ("antimeridian", "britain"):
        uneven(place).export(tmp_path / f"{place}.parquet")
        report = geoparquet_validator.check(str(tmp_path / f"{place}.parquet"))
        assert any(outcome["status"] == "pass" for outcome in report["outcomes"])
        assert geoparquet_validator.failed(report) == []


def test_csv_rows_are_boxes_to_ask_again(uneven, tmp_path):
    release = uneven("antimeridian", slices=("a", "b"))
    release.export(tmp_path / "a.csv")
    table = pandas.read_csv(tmp_path / "a.csv")
    assert table.east.max() <= 180
    boxes = table[["west", "south", "east", "north"]].to_numpy()
    answers = table[["count", "low", "high"]].to_numpy().T
    assert np.array(release.estimate(boxes)) == pytest.approx(answers, abs=1e-3)


def test_a_grid_keeps_the_total_anywhere(anywhere, layer):
    frame = layer(anywhere, grid=min(side_metres(anywhere) / 23, 1e6))
    assert frame["count"].sum() == pytest.approx(anywhere.total, rel=1e-5)
    assert frame.is_valid.all()


@pytest.mark.parametrize(("place", "epsg"), [("city", 32618), ("feet", 2263)])
def test_a_grid_is_square_on_the_ground(uneven, layer, place, epsg):
    release = uneven(place)
    frame = layer(release, grid=2000)
    assert frame.crs.to_epsg() == epsg
    area, length = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(
        frame.to_crs(4326).geometry[9]
    )
    assert (area, length) == pytest.approx((4e6, 8000), rel=2e-3)
    assert frame.density.to_numpy() == pytest.approx(frame["count"].to_numpy() / 4, rel=2e-3)
    assert release.count(frame) == pytest.approx(frame["count"].to_numpy(), abs=0.05)


@pytest.mark.parametrize(
    ("place", "resolution"),
    [
        ("city", 6),
        ("world", 0),
        ("antimeridian", 3),
        ("pole", 3),
        ("britain", 2),
        ("pacific-mercator", 0),
        ("antarctica", 1),
        ("nad83", 1),
        ("courtyard", 13),
    ],
)
def test_hexagons_are_h3s_own_and_keep_the_total(uneven, layer, place, resolution):
    release = uneven(place)
    frame = layer(release, h3=resolution)
    assert frame["count"].sum() == pytest.approx(release.total, rel=1e-5)
    inside = frame.representative_point()
    assert [h3.latlng_to_cell(p.y, p.x, resolution) for p in inside] == frame.h3.tolist()
    km2 = frame.h3.map(h3.cell_area)
    assert (frame.density * km2).tolist() == pytest.approx(frame["count"].tolist(), rel=0.03)


@pytest.mark.parametrize(
    "place", ["mollweide-corner", "goode", "polar-world", "albers-past-the-pole", "albers-southern"]
)
def test_hexagons_keep_the_counts_off_the_globe(uneven, layer, place):
    release = uneven(place)
    assert layer(release, h3=0)["count"].sum() == pytest.approx(release.total, rel=1e-5)


def test_counts_off_the_globe_go_to_the_nearest_hexagons_unshaded(gridded, layer):
    counts = np.zeros((8, 8))
    counts[7, 0] = 100  # The north-west corner of the map.
    frame = layer(gridded(counts, "mollweide"), h3=0).query("count > 1e-6")
    assert frame["count"].sum() == pytest.approx(100)
    assert frame.intersects(shapely.LineString([(-180, 30), (-180, 80)])).all()
    assert not frame.shade.any()


@pytest.mark.parametrize("place", ["past-the-antipode", "equidistant", "orthographic"])
def test_hexagons_that_the_crs_would_turn_inside_out_are_refused(uneven, layer, place):
    with pytest.raises(GeodpError, match="far side of the globe"):
        layer(uneven(place), h3=0)


def test_points_follow_the_counts_to_within_one_a_cell(gridded, layer, rng):
    counts = rng.uniform(0, 30, (8, 8)) * (rng.random((8, 8)) < 0.7)
    frame = layer(gridded(counts, "antimeridian"), points=True)
    assert frame.geometry.x.abs().max() <= 180
    extent = [(-20, -15), (176, 183)]
    drawn = np.histogram2d(frame.geometry.y, frame.geometry.x % 360, 8, extent)[0]
    assert np.abs(drawn - counts).max() < 1
    assert abs(len(frame) - counts.sum()) < 1


def test_noise_does_not_become_points(gridded, layer, rng):
    counts = rng.laplace(size=(64, 64))
    counts[:8, :8] += 50
    frame = layer(gridded(counts), points=True)
    assert abs(len(frame) - counts.sum()) < 1
    # Clipping the negative counts would put 2,000 points in the empty part.
    assert len(frame) - len(frame.cx[: -74.3 + 0.65 / 8, : 40.45 + 0.5 / 8]) < 300


def test_slices_are_selected_or_summed(uneven, layer):
    release = uneven(slices=("00", "01", "02"))
    totals = [tree.total for tree in release.content.trees]
    assert layer(release)["count"].sum() == pytest.approx(sum(totals))
    assert layer(release, slices="0,2")["count"].sum() == pytest.approx(totals[0] + totals[2])
    drawn = layer(release, slices=["01", "02"], points=True)["slice"].value_counts().sort_index()
    assert drawn.to_dict() == pytest.approx({"01": totals[1], "02": totals[2]}, abs=1)


def test_a_geopackage_has_a_default_style_and_the_statement(uneven, tmp_path):
    uneven().export(tmp_path / "a.gpkg")
    with closing(sqlite3.connect(tmp_path / "a.gpkg")) as database:
        (qml,) = database.execute(
            "SELECT styleQML FROM layer_styles JOIN gpkg_geometry_columns WHERE useAsDefault "
            "AND f_table_name = table_name AND f_geometry_column = column_name "
            "AND f_table_schema = '' ORDER BY update_time"
        ).fetchone()
        descriptions = dict(database.execute("SELECT table_name, description FROM gpkg_contents"))
    renderer = ElementTree.fromstring(qml).find("renderer-v2")
    assert renderer.get("attr") == "shade"
    assert len(renderer.find("ranges")) == len(renderer.find("symbols")) > 2
    assert "differential privacy" in descriptions["counts"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": 1}, r"limit here is 5,000,000\. Use 26 metres"),
        ({"h3": 15}, r"limit is 5,000,000\. Use 11 or less"),
        ({"points": True}, "limit is 20,000,000"),
    ],
)
def test_enormous_layers_are_refused(gridded, layer, options, message):
    with pytest.raises(GeodpError, match=message):
        layer(gridded([[1e9]]), **options)


def test_squares_and_hexagons_finer_than_the_map_are_marked(seeded_build, layer, rng):
    bounds = (-74.0, 40.7, -73.98, 40.72)
    options = {"bounds": bounds, "epsilon": 1, "unit": "row", "mechanism": "uniform-grid(side=2)"}
    release = seeded_build(rng.uniform(bounds[:2], bounds[2:], (1000, 2)), **options)
    for frame in (layer(release, grid=100), layer(release, h3=10)):
        assert frame.too_fine.all()
        assert frame.high.min() > 200


@pytest.mark.parametrize(
    ("place", "ending", "options"),
    [
        *(("antimeridian", e, {}) for e in ("parquet", "gpkg", "geojson", "fgb", "shp", "csv")),
        ("antimeridian", "fgb", {"h3": 2}),
        ("city", "gpkg", {"grid": 12_000}),
        ("feet", "geojson", {"grid": 1000}),
        ("city", "shp", {"points": True}),
    ],
)
def test_batches_make_no_difference(uneven, layer, monkeypatch, place, ending, options):
    release = uneven(place, slices=("a", "b"))
    whole = layer(release, f"a.{ending}", **options)
    monkeypatch.setattr(layers, "BATCH_ROWS", max(len(whole) // 7, 4))
    monkeypatch.setattr(hexagons, "_PARENTS", 1)
    pandas.testing.assert_frame_equal(layer(release, f"a.{ending}", **options), whole)


def test_a_slice_with_no_points_leaves_the_columns_whole(gridded, layer):
    release = gridded([[0]])
    assert layer(release, points=True).empty
    assert layer(release, "a.gpkg", points=True).empty


def test_a_long_flatgeobuf_has_every_row_and_no_index(uneven, layer, monkeypatch, tmp_path):
    monkeypatch.setattr(ogr, "MAX_INDEXED_ROWS", 100)
    assert layer(uneven(), "a.fgb")["count"].sum() == pytest.approx(uneven().total)
    assert not pyogrio.read_info(tmp_path / "a.fgb")["capabilities"]["fast_spatial_filter"]


@pytest.mark.parametrize("ending", ["parquet", "gpkg", "shp", "csv"])
def test_a_failure_midway_leaves_the_old_file(uneven, tmp_path, monkeypatch, ending):
    batches = layers._cells

    def interrupted(surface):
        yield next(batches(surface))
        raise KeyboardInterrupt

    monkeypatch.setattr(layers, "_cells", interrupted)
    (path := tmp_path / f"a.{ending}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        uneven().export(path, overwrite=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_hexagons_along_a_strip_count_toward_the_limit():
    with pytest.raises(GeodpError, match="Use 14 or less"):
        hexagons.covering(Bounds(0, 0, 90, 1e-7), 15, 5_000_000)
