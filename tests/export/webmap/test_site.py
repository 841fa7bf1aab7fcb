"""The static folder as files. tests/serve/page opens it in a browser."""

import json

import geopandas
import pytest
import shapely

import geodp
from geodp.export.webmap import packing
from geodp.export.webmap.appearance import Appearance

WORDS = {"title": "T", "noun": "rides", "description": "D", "source": "S", "period": "P"}


@pytest.fixture(scope="module")
def small():
    trips = geodp.sample.city_trips(3000)
    return geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row", title="Own")


def test_the_same_release_gives_the_same_folder(small, tmp_path):
    def files(name):
        small.export(folder := tmp_path / name)
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    assert files("one") == files("other")


def test_the_export_asks_for_the_words_that_it_lacks(small, tmp_path, cli):
    small.save(release := tmp_path / "small.geodp")
    _, _, said = cli("export", release, tmp_path / "bare", "--noun", "rides")
    assert "--description, --source, --period" in said
    assert json.loads((tmp_path / "bare/map.json").read_text())["title"] == "Own"
    flags = [part for name, text in WORDS.items() for part in (f"--{name}", text)]
    assert cli("export", release, tmp_path / "whole", *flags)[::2] == (0, "")


def test_the_backdrop_has_land_sea_towns_and_only_the_names_of_outlines(small, tmp_path):
    columns = {"name": ["Old Town"], "owner": ["Withheld"]}
    own = geopandas.GeoDataFrame(columns, geometry=[shapely.box(-74, 40.7, -73.9, 40.8)], crs=4326)
    small.export(tmp_path / "map", outlines=own.to_crs(32618))
    text = (tmp_path / "map/backdrop.json").read_text()
    drawn = geopandas.GeoDataFrame.from_features(json.loads(text)).sort_values("order")
    shores = drawn[drawn["kind"].isin(["land", "water"])]
    park, bay = shapely.points([(-73.965, 40.783), (-74.05, 40.5)])
    assert [shores[shores.intersects(at)]["kind"].iloc[-1] for at in (park, bay)] == [
        "land",
        "water",
    ]
    assert {"Brooklyn", "Newark", "Old Town"} <= {*drawn["name"]}
    (outline,) = drawn[drawn["kind"] == "outline"].geometry
    assert outline.bounds == pytest.approx((-74, 40.7, -73.9, 40.8))
    assert "Withheld" not in text


def test_points_are_refused_as_outlines_since_they_may_be_the_data(small, tmp_path):
    with pytest.raises(geodp.GeodpError, match="not points"):
        small.export(tmp_path / "map", outlines=geopandas.GeoSeries([shapely.Point(-74, 40.7)]))


def test_a_release_too_large_to_download_is_refused(small, tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "MAX_CELLS", 3)
    with pytest.raises(geodp.GeodpError, match="too many for a browser"):
        small.export(tmp_path / "map")
    assert list(tmp_path.iterdir()) == []


def test_a_base_map_opens_the_policy_to_its_own_site_alone():
    look = Appearance.of("https://{s}.example.org:8443/a;script-src *;/{z}/{x}/{y}{r}.png")
    assert look.streets.url.endswith("{y}{ratio}.png")
    assert look.streets.shown
    assert look.policy.replace(" https://a.example.org:8443", "") == Appearance.of("none").policy
    assert not Appearance.of().streets.shown


@pytest.mark.parametrize(
    ("basemap", "message"),
    [
        ("https://example.org/style.json", "--basemap takes"),
        ("javascript:alert(1)//{z}/{x}/{y}", "--basemap takes"),
        ("https://example.org; script-src */{z}/{x}/{y}", "--basemap takes"),
        ('https://example.org"><script>/{z}/{x}/{y}', "--basemap takes"),
        ("https://example.org\r\nSet-Cookie: a/{z}/{x}/{y}", "--basemap takes"),
        ("OpenTopoMapp", "Try OpenTopoMap"),
        ("Thunderforest.Transport", "needs a key"),
    ],
)
def test_other_base_maps_are_refused(basemap, message):
    with pytest.raises(geodp.GeodpError, match=message):
        Appearance.of(basemap)


def test_what_others_made_comes_with_their_licences(small, tmp_path):
    small.export(tmp_path / "map")
    notice = (tmp_path / "map/assets/maplibre-gl.LICENSE.txt").read_text("utf-8")
    assert "MapLibre contributors" in notice
    assert "Redistribution and use in source and binary forms" in notice
    assert "LESSER GENERAL" in (tmp_path / "map/assets/gshhg.LICENSE.txt").read_text("utf-8")
