"""The static folder as files. tests/serve/test_page.py opens it in a browser."""

import pytest

import geodp
from geodp.export.webmap import site
from geodp.export.webmap.appearance import Appearance


@pytest.fixture(scope="module")
def small():
    trips = geodp.sample.city_trips(3000)
    return geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")


def test_the_same_release_gives_the_same_folder(small, tmp_path):
    def files(name):
        small.export(folder := tmp_path / name)
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    assert files("one") == files("other")


def test_a_release_too_large_to_download_is_refused(small, tmp_path, monkeypatch):
    monkeypatch.setattr(site, "MAX_CELLS", 3)
    with pytest.raises(geodp.GeodpError, match="too many for a browser"):
        small.export(tmp_path / "map")
    assert list(tmp_path.iterdir()) == []


def test_a_base_map_opens_the_policy_to_its_own_site_alone():
    look = Appearance(basemap="https://{s}.example.org:8443/a;script-src *;/{z}/{x}/{y}{r}.png")
    assert look.basemap.endswith("{y}{ratio}.png")
    assert look.policy.replace(" https://a.example.org:8443", "") == Appearance().policy


@pytest.mark.parametrize(
    "url",
    [
        "https://example.org/style.json",
        "javascript:alert(1)//{z}/{x}/{y}",
        "https://example.org; script-src */{z}/{x}/{y}",
        'https://example.org"><script>/{z}/{x}/{y}',
        "https://example.org\r\nSet-Cookie: a/{z}/{x}/{y}",
    ],
)
def test_other_addresses_are_refused(url):
    with pytest.raises(geodp.GeodpError, match="--basemap takes"):
        Appearance(basemap=url)


def test_maplibre_comes_with_its_copyright_notice(small, tmp_path):
    small.export(tmp_path / "map")
    notice = (tmp_path / "map/assets/maplibre-gl.LICENSE.txt").read_text("utf-8")
    assert "MapLibre contributors" in notice
    assert "Redistribution and use in source and binary forms" in notice
