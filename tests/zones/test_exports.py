import csv
import gzip
import io
import sqlite3
from xml.etree import ElementTree

import geopandas
import mapbox_vector_tile
import numpy as np
import pandas as pd
import pyarrow.parquet
import pyogrio
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

import geodp
import geodp.jobs
from geodp.export.tables.choropleth import Choropleth
from geodp.export.tables.classes import UNCOVERED_COLOUR, Classes

FLOWS = {"to_x": "end_lon", "to_y": "end_lat"}
FARES = {"value": "fare", "value_range": (0, 40)}
KINDS = {"slice_by": "kind", "slices": "cash,card"}
PEOPLE = {"user": "rider", "count": "people", "max_points": 40}
WEST = {"bounds": (-74.1, 40.6, -74.0, 40.9)}


def test_the_tidy_table_is_the_releases_own(exact, tmp_path):
    release = exact(**FLOWS, **FARES, **KINDS)
    release.export(tmp_path / "a.csv")
    release.export(tmp_path / "a.parquet")
    for read in pd.read_csv(tmp_path / "a.csv"), pd.read_parquet(tmp_path / "a.parquet"):
        pd.testing.assert_frame_equal(read, release.table(), check_dtype=False)
    assert (
        b"clamped" in pyarrow.parquet.read_schema(tmp_path / "a.parquet").metadata[b"description"]
    )


def test_crossed_slices_get_a_column_each(exact, trips, tmp_path):
    when = {"time": "when", "timezone": "UTC", "slices": "weekday,hour"}
    exact(trips.assign(when="2024-03-05T07:10Z"), **when).export(tmp_path / "a.parquet")
    rows = pd.read_parquet(tmp_path / "a.parquet")
    assert list(rows)[:5] == ["zone", "slice", "weekday", "hour", "count"]
    assert rows.groupby(["weekday", "hour"])["count"].sum().idxmax() == ("Tue", "07")


def test_ids_stay_exact_and_text_stays_text(exact, districts, tmp_path):
    names = ["007", "=cmd|' /C calc'!A0", 'Zürich, "Nord"', *"abcdefghi"]
    zones = districts.assign(name=names, big=2**60 + np.arange(12), count="mine")
    release = exact(zones=zones, zone_id="name")
    release.export(tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8") as file:
        assert [row["zone"] for row in csv.DictReader(file)][:3] == [
            "007",
            f"'{names[1]}",
            names[2],
        ]
    for ending in ("gpkg", "geojson", "fgb", "shp", "geoparquet", "mbtiles"):
        release.export(path := tmp_path / f"a.{ending}")
        read = geopandas.read_parquet if ending == "geoparquet" else geopandas.read_file
        if ending == "mbtiles":
            layer = pd.DataFrame([each["properties"] for each in features_at(path, 9)])
        else:
            layer = read(path, **{"layer": "counts"} if ending == "gpkg" else {})
        layer = layer.drop_duplicates("big").sort_values("big")
        assert (list(layer.name), list(map(int, layer.big))) == (names, list(zones.big))
        assert set(layer.count_1) == {"mine"}


def features_at(path, zoom):
    with sqlite3.connect(path) as archive:
        tiles = archive.execute("SELECT tile_data FROM tiles WHERE zoom_level = ?", [zoom])
        decoded = [mapbox_vector_tile.decode(gzip.decompress(data)) for (data,) in tiles]
    return [feature for tile in decoded for feature in tile["counts"]["features"]]


def test_a_layer_has_the_figures_and_a_style_that_sorts_them(exact, trips, districts, tmp_path):
    exact(**FARES, **KINDS, **WEST).export(
        path := tmp_path / "a.gpkg", measure="mean", slices="cash"
    )
    layer = geopandas.read_file(path, layer="counts").set_index("code")
    kept = trips[(trips.kind == "cash") & (trips.lon < -74)]
    true = kept.fare.clip(0, 40).groupby(kept.start).mean()
    assert layer["mean"][true.index].tolist() == pytest.approx(true.tolist(), abs=0.02)
    outside = (districts.bounds.minx > -74).to_numpy()
    assert outside.any()
    assert (layer["count"].isna() == outside).all()

    qml = ElementTree.fromstring(pyogrio.read_dataframe(path, "layer_styles").styleQML[0])
    with sqlite3.connect(path) as database:
        values = database.execute(f"SELECT {qml[0].get('attr')} FROM counts").fetchall()
    for (value,), is_outside in zip(values, outside, strict=True):
        ranges = (
            r for r in qml.iter("range") if float(r.get("lower")) <= value <= float(r.get("upper"))
        )
        assert (next(ranges).get("label") == "not covered") == is_outside


def test_the_style_names_the_geometry_beside_an_attribute_called_geom(exact, districts, tmp_path):
    exact(zones=districts.assign(geom="own"), zone_id="code").export(path := tmp_path / "a.gpkg")
    named = pyogrio.read_dataframe(path, "layer_styles").f_geometry_column[0]
    assert named == pyogrio.read_info(path, "counts")["geometry_name"] != "geom"


def test_flows_go_out_as_lines_from_origin_to_destination(exact, trips, districts, tmp_path):
    exact(**FLOWS).export(tmp_path / "a.geojson", lines=True)
    lines, shapes = (
        geopandas.read_file(tmp_path / "a.geojson"),
        districts.set_index("code").geometry,
    )
    true = trips[trips.start != trips.end].groupby(["start", "end"]).size()
    found = lines.set_index(["origin", "destination"])["count"]
    assert found.to_dict() == pytest.approx(true.to_dict(), abs=0.01)
    for end, ids in (0, lines.origin), (-1, lines.destination):
        assert shapely.contains(
            shapes[ids].values, shapely.get_point(lines.geometry.values, end)
        ).all()


@pytest.mark.parametrize("crs", [4326, 3460])
def test_zones_and_lines_across_the_antimeridian(seeded_build, tmp_path, crs):
    boxes = shapely.box([179, -180], -17, [180, -179], -16)
    zones = geopandas.GeoDataFrame({"id": [1, 2]}, geometry=boxes, crs=4326)
    rows = pd.DataFrame({"a": [1] * 50, "b": 2})
    ends = {"zone_column": "a", "to_zone_column": "b", "crs": crs}
    release = seeded_build(rows, zones=zones, zone_id="id", epsilon=1e6, unit="row", **ends)
    release.export(tmp_path / "a.geojson", lines=True)
    assert geopandas.read_file(tmp_path / "a.geojson").geometry[0].length < 1.1
    for lines in (False, True):
        release.export(path := tmp_path / f"{lines}.pmtiles", lines=lines, max_zoom=5)
        assert geopandas.read_file(path).length.sum() < 1.2e6
    ax = release.plot(Figure().subplots())
    drawn = np.concatenate([path.vertices for each in ax.collections for path in each.get_paths()])
    assert np.ptp(drawn[:, 0]) == pytest.approx(np.ptp(ax.get_xlim()), rel=0.05)


@pytest.mark.parametrize("ending", ["pmtiles", "mbtiles"])
def test_gdal_reads_the_zones_back_from_tiles(exact, trips, districts, tmp_path, ending):
    exact().export(path := tmp_path / f"a.{ending}")
    read = geopandas.read_file(path).dissolve("code").to_crs(4326)
    true = districts.set_index("code").geometry
    assert (
        shapely.area(read.geometry.to_numpy() ^ true.to_numpy()) < 0.01 * shapely.area(true.values)
    ).all()
    assert read["count"].tolist() == pytest.approx(trips.groupby("start").size().tolist(), abs=0.01)


def test_picture_tiles_have_the_legends_colours(exact, tmp_path):
    import rasterio

    release = exact(**WEST)
    release.export(tmp_path / "a.mbtiles", raster=True, max_zoom=10)
    drawing, shapes = Choropleth(release.content), release.content.zones.shapes
    zone = np.argmax(shapely.area(shapes))
    place = geopandas.GeoSeries([shapes[zone].centroid], crs=4326).to_crs(3857)[0]
    with rasterio.open(tmp_path / "a.mbtiles") as tiles:
        (pixel,) = tiles.sample([(place.x, place.y)])
    assert (
        to_hex(pixel[:3] / 255) == drawing.classes.colours[drawing.classes.of(drawing.shades)[zone]]
    )


def test_a_picture_colours_each_zone_as_its_legend_says(exact, trips, districts):
    hole = {"exclude": districts.iloc[[3]]}
    figure = Figure(figsize=(9, 7))
    ax = exact(**hole).plot(figure.subplots())
    figure.savefig(buffer := io.BytesIO())
    pixels, legend = np.asarray(Image.open(buffer))[::-1, :, :3], ax.get_legend()
    labels = {
        to_hex(patch.get_facecolor()): text.get_text()
        for patch, text in zip(legend.get_patches(), legend.get_texts(), strict=True)
    }
    assert labels[UNCOVERED_COLOUR] == "not covered"
    for code, centre in districts.drop(3).set_index("code").geometry.items():
        x, y = ax.transData.transform(centre.centroid.coords[0]).astype(int)
        label = labels[to_hex(pixels[y, x] / 255)].replace(",", "")
        ends = label.replace("under", "0 to").replace("or more", "to inf").split(" to ")
        assert float(ends[0]) - 0.01 <= (trips.start == code).sum() <= float(ends[1]) + 0.01


@pytest.mark.parametrize("ending", ["png", "jpg", "pdf", "svg"])
def test_every_picture_format_holds_the_statement(exact, tmp_path, ending):
    exact(**FLOWS, **FARES).export(path := tmp_path / f"a.{ending}", lines=True, measure="mean")
    assert "clamped" in (
        Image.open(path).text["Description"]
        if ending == "png"
        else path.read_bytes().replace(b"\0", b"").decode("latin-1")
    )


def test_stores_and_roads_are_drawn_and_styled_as_such(exact, districts, tmp_path):
    for symbol, shapes in (
        ("marker", districts.representative_point()),
        ("line", districts.boundary),
    ):
        release = exact(zones=districts.set_geometry(shapes), zone_id="code", within=900)
        release.export(path := tmp_path / f"{symbol}.gpkg")
        assert f'type="{symbol}"' in pyogrio.read_dataframe(path, "layer_styles").styleQML[0]
        assert release.plot(Figure().subplots()).get_legend().get_patches()


def test_noise_is_not_shaded_and_an_empty_table_exports(seeded_build, trips, tmp_path):
    cells = {"zones": "grid:2000", "bounds": (-74.1, 40.6, -73.5, 40.9), "x": "lon", "y": "lat"}
    release = seeded_build(trips, epsilon=1, unit="row", **cells, **FLOWS)
    empty = shapely.bounds(release.content.zones.shapes)[:, 0] > -73.8
    assert np.isnan(Choropleth(release.content).shades[empty]).mean() > 0.9
    nothing = seeded_build(trips[:0], epsilon=1e6, unit="row", **cells | {"zones": "h3:4"}, **FLOWS)
    for ending in ("gpkg", "png", "pmtiles"):
        nothing.export(tmp_path / f"a.{ending}", lines=True)
    assert geopandas.read_file(tmp_path / "a.gpkg", layer="counts").empty


def test_distinct_people_are_never_added(exact, trips, tmp_path):
    release = exact(**PEOPLE, **KINDS)
    release.export(tmp_path / "a.csv")
    release.export(tmp_path / "a.png", slices="cash")
    with pytest.raises(geodp.GeodpError, match="Choose one with --slices"):
        release.export(tmp_path / "a.gpkg")
    assert "do not add up" in release._repr_html_()
    exact(**PEOPLE, **FLOWS).export(tmp_path / "b.fgb")
    assert "origin" in geopandas.read_file(tmp_path / "b.fgb")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.tif", {}, ".tif is for a map"),
        ("a.gpkg", {"h3": 8}, "--h3 is for a map"),
        ("a.csv", {"points": True}, "--points is for a map"),
        ("a.csv", {"measure": "count"}, "Leave out --measure"),
        ("a.png", {"measure": "mean"}, "built with --value"),
        ("a.png", {"measure": "median"}, "median"),
        ("a.gpkg", {"lines": True}, "no destinations"),
        ("a.pmtiles", {"max_zoom": 22}, "--max-zoom must be from 0 to"),
    ],
)
def test_what_makes_no_sense_is_refused(exact, tmp_path, name, options, message):
    with pytest.raises(geodp.GeodpError, match=message):
        exact().export(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_a_job_refuses_such_an_export_before_it_spends(tmp_path, trips):
    trips.to_parquet(tmp_path / "trips.parquet")
    build = '[build]\ninputs = "trips.parquet"\noutput = "t.geodp"\nepsilon = 1\nunit = "row"\n'
    build += 'x = "lon"\ny = "lat"\nbounds = [-74.1, 40.6, -73.8, 40.9]\n'
    for rest in (
        'zones = "h3:5"\n[[export]]\noutput = "a.tif"',
        '[[export]]\noutput = "a.png"\nlines = true',
    ):
        (tmp_path / "job.toml").write_text(build + rest)
        with pytest.raises(geodp.GeodpError, match="is for a"):
            geodp.jobs.run(tmp_path / "job.toml")
        assert not (tmp_path / "t.geodp").exists()


def test_a_few_outliers_do_not_take_up_the_colours():
    fares = np.r_[np.linspace(10, 14, 100), 52, 55, 60]
    assert np.bincount(Classes.fit(fares).of(fares)).max() <= 55
    assert np.diff(Classes.fit(fares, error=10).breaks).min() >= 5


@given(st.lists(st.floats(-1e18, 1e18).map(lambda value: round(value, 9)), max_size=30))
def test_classes_are_few_and_distinct(values):
    classes = Classes.fit(np.array(values))
    assert 1 <= len(classes.breaks) <= 7
    assert (np.diff(classes.breaks) > 0).all()
    assert len(set(classes.labels)) == len(set(classes.colours)) == len(classes.breaks) + 1


def test_tables_and_lines_are_the_same_in_batches(exact, tmp_path, monkeypatch):
    release = exact(**FLOWS, slice_by="kind", slices="cash,card", value="fare", value_range=(0, 99))
    release.export(tmp_path / "whole.parquet", lines=True)
    for module in ("tidy", "lines"):
        monkeypatch.setattr(f"geodp.export.tables.{module}.BATCH_ROWS", 15)
    release.export(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "a.parquet"), release.table(), check_dtype=False
    )
    release.export(tmp_path / "b.parquet", lines=True)
    lines = geopandas.read_parquet(tmp_path / "b.parquet")
    pd.testing.assert_frame_equal(lines, geopandas.read_parquet(tmp_path / "whole.parquet"))
    assert lines["count"].is_monotonic_increasing
    monkeypatch.setattr("geodp.export.tables.lines.MAX_LINES", 100)
    with pytest.raises(geodp.GeodpError, match=r"over 100 lines.*without --lines"):
        release.export(tmp_path / "c.gpkg", lines=True)


def test_tiles_of_a_detailed_zone_keep_its_outline(exact, tmp_path):
    ring = shapely.Point(-73.95, 40.75).buffer(0.1, 2000) - shapely.Point(-73.9, 40.75).buffer(0.03)
    zones = geopandas.GeoDataFrame({"id": [1]}, geometry=[ring], crs=4326)
    exact(zones=zones, zone_id="id").export(tmp_path / "a.pmtiles", max_zoom=13)
    drawn = geopandas.read_file(tmp_path / "a.pmtiles").to_crs(4326).union_all()
    assert (drawn ^ ring).area < ring.area / 1000


def test_zones_lose_exactly_what_many_small_exclusions_cover(exact, rng):
    bounds = (-74.1, 40.6, -73.8, 40.9)
    sites = shapely.buffer(shapely.points(rng.uniform(bounds[:2], bounds[2:], (200, 2))), 0.002)
    whole, cut = (exact(zones="h3:6", bounds=bounds, exclude=e).content for e in (None, sites))
    expected = shapely.area(whole.zones.shapes - shapely.union_all(sites))
    assert shapely.area(cut.zones.shapes) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("name", "lines"), [("a.csv", False), ("a.shp", True), ("a.gpkg", False)])
def test_one_long_id_makes_text_of_all(exact, districts, tmp_path, monkeypatch, name, lines):
    ids = np.array([*range(11), 2**63 + 1], np.uint64)
    release = exact(zones=districts.assign(code=ids), zone_id="code", **FLOWS)
    for module in ("tables.tidy", "tables.lines", "layers.writing"):
        monkeypatch.setattr(f"geodp.export.{module}.BATCH_ROWS", 5)
    release.export(tmp_path / name, lines=lines)
    read = geopandas.read_file(tmp_path / name, layer=0)
    assert set(read.iloc[:, 0]) == set(map(str, ids))
