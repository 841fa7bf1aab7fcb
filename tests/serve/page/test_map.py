"""The page of a map, as a visitor uses it in Chromium."""

import json
import re

import numpy as np
import pytest
import shapely

import geodp
from geodp.export.drawing.scale import ramp
from tests.serve.page.visit import CITY, CORNERS, number, warm

expect = pytest.importorskip("playwright.sync_api").expect
BOX = "&box=-74.02,40.7,-73.97,40.76"


def test_the_page_says_what_it_shows_and_where(at_city, city):
    page = at_city.go()
    assert page.text("h1") == page.tab.title() == "Taxis of Zürich’s twin"
    assert page.text("#noun") == "pickups"
    assert number(page.text("#count")) == pytest.approx(city.total, rel=0.002)
    assert page.text("#when") == "All hours (New York time)"
    assert page.text(".factor h2") == "Hour of the day New York time"
    assert re.search("Where riders got in.*March 2024.*example.org", page.text("#about"), re.S)
    assert "ε = 3" in page.text("#statement").replace("\xa0", " ")
    page.tab.mouse.move(*page.at(page.frame["width"] / 2, page.frame["height"] / 2))
    expect(page.tab.locator("#tip")).to_contain_text("square")
    assert re.fullmatch(r"40\.730\d?° N, 73\.980\d?° W", page.text("#coordinates"))
    page.go("10/48.85/2.35")
    page.tab.click("#notices button")
    expect(page.tab).to_have_url(re.compile(r"/40\.\d+/-7[34]\.\d+$"))


@pytest.mark.parametrize(
    "box",
    ["-73.92,40.67,-73.89,40.69", "-74.29,40.9,-74.25,40.94", "-73.6,40.7,-73.5,40.8"],
    ids=["excluded", "outside the region", "outside the bounds"],
)
def test_what_was_never_counted_is_not_zero(at_city, box):
    page = at_city.go(parts=f"&box={box}")
    assert (page.text("#count"), page.text("#range")) == ("Not covered", "")
    assert page.tab.locator(".chart .bar").count() == 0
    assert "count" not in page.saved()["properties"]


def test_a_mask_is_drawn_and_only_the_covered_part_of_an_area_is_quoted(at_city):
    page = at_city.go("13/40.68/-73.93", "&box=-73.95,40.67,-73.91,40.69")
    assert page.text("#subject").startswith("The covered 3.75 km² of your area")
    assert "covers 50% of your area" in page.text("#verdict")
    assert "Not covered" in page.text("#keys")
    outside, inside = np.array_split(page.picture()[150:230, 100:-100], 2, axis=1)
    assert warm(outside) > 0.3
    assert warm(inside[:, 20:]) == 0
    assert inside[:, 20:].std(axis=1).mean() > 3, "it is hatched"


def test_a_place_finer_than_the_release_gets_no_number(at_city, city):
    box = (-74.0601, 40.7401, -74.0600, 40.7402)
    assert city.answer(box).too_fine
    page = at_city.go(parts="&box=" + ",".join(map(str, box)))
    assert page.text("#count") == "Too fine to tell"
    assert page.text("#range").startswith("Likely 0 to ")


def test_an_area_is_changed_by_any_corner_and_can_be_had_back(at_city, city):
    page = at_city.go()
    page.check(city, page.box((280, 250), (160, 120)))
    page.drag((160, 250), (140, 270))
    page.check(city, page.envelope((280, 120), (140, 270)))
    page.drag((140, 120), (-200, 100))  # Let go over the panel.
    page.check(city, wide := page.envelope((280, 270), (0, 100)))
    page.tab.locator(".handle").first.focus()
    page.tab.keyboard.press("ArrowRight")
    page.check(city, page.envelope((290, 270), (0, 100)))
    page.tab.press("#map canvas", "Escape")
    assert page.text("#subject") == "The whole map"
    page.press("Undo", "Undo")
    page.check(city, wide)
    page.polygon([(150, 90), (300, 250), (300, 90), (150, 250)])
    assert "crosses itself" in page.text("#verdict")
    assert page.tab.is_hidden("#download")


def test_time_is_charted_stepped_through_and_compared(at_city, city):
    page, box = at_city.go(parts=BOX), (-74.02, 40.7, -73.97, 40.76)
    assert page.tab.locator(".chart .whisker").count() == 24
    page.tab.click(".factor summary")
    chart = page.table(".factor details button")
    wanted = city.query([box], by_slice=True)
    columns = ["count", "low", "high"]
    np.testing.assert_allclose(chart[columns], wanted[columns], rtol=0.002)
    page.tab.click(".factor summary")

    page.press("07", "08", "Later: Hour of the day")
    assert page.text("#when") == "08:00 to 10:00 (New York time)"
    page.check(city.select("08,09"), shapely.box(*box))
    page.press("Play: Hour of the day")
    expect(page.tab.locator("#when")).not_to_contain_text("08:00 to")
    page.press("Play: Hour of the day")

    page.go(parts=f"{BOX}&hour=03")
    page.press("Compare two selections", "18", "04")
    assert page.text("#when") == "18:00 to 19:00, against 03:00 to 04:00 (New York time)"
    difference, low, high = city.select("18").change(city.select("03"), box)
    saved = page.saved()["properties"]
    assert [saved[name] for name in ("difference", "low", "high")] == pytest.approx(
        [difference, low, high], rel=0.002
    )
    assert page.text("#count").startswith("+")
    assert page.text("#unit").startswith("Change in pickups")
    assert "longer" not in page.text("#verdict")
    page.press("19")
    assert "One selection is longer" in page.text("#verdict")

    page.go(parts=BOX).press("Mean fare")
    assert number(page.text("#count")) == pytest.approx(city.query([box])["mean"][0], rel=0.01)
    assert page.text("#unit").startswith("Mean fare")


def shades(picture):
    """Where on the ramp, from 0 to 1, each coloured pixel is."""
    distances = np.abs(picture.reshape(-1, 1, 3)[::3] - ramp(32)).max(axis=2)
    return distances.argmin(axis=1)[distances.min(axis=1) < 8] / 31


def test_colours_suit_a_busy_selection(at_city, city):
    page = at_city.go("11/40.73/-73.98", "&hour=17:19")
    top = page.text("#ramp span:last-child").rstrip("+").replace("K", "e3").replace("M", "e6")
    edges = page.envelope((0, 0), (page.frame["width"], page.frame["height"])).bounds
    xs, ys = np.linspace(edges[:2], edges[2:], 500).T
    counts = city.select("17,18,19").raster(xs, ys)
    km2 = (xs[1] - xs[0]) * (ys[1] - ys[0]) * 84.3 * 111
    assert counts[counts / km2 > float(top)].sum() < 0.1 * counts.sum()
    assert np.ptp(np.quantile(shades(page.picture()), [0.05, 0.99])) > 0.4


def test_the_address_holds_every_choice(at_city, city):
    page = at_city.go()
    polygon = page.polygon(CORNERS)
    page.press("17", "18", "21", "Total fare")
    expect(page.tab).to_have_url(re.compile("hour=17:18,21.*measure=sum"))
    before = page.text("#answer")
    page.tab.reload()
    assert page.text("#answer") == before
    page.press("Pickups")
    page.check(city.select("17,18,21"), polygon)

    page.go("9/NaN/%", "&hour=25&box=1,2,3&measure=%3Cb%3E")
    assert "does not fit this map" in page.text("#notices")
    assert page.text("#subject") == "The whole map"
    assert warm(page.picture()) > 0.05


def test_a_limit_on_rows_and_a_lone_slice_are_named(desktop, publish, trips):
    kept = geodp.privatize(
        trips,
        bounds=geodp.sample.BOUNDS,
        epsilon=1,
        user="person",
        max_points=1,
        kept_only=True,
        time="time",
        timezone="UTC",
        slices="2024-02-20,2024-03-07,2024-03-08",
    )
    page = desktop.open(publish("kept", kept, slices=kept.slices[0]))
    assert page.text("#when") == "20 Feb 2024 to 6 Mar 2024 (UTC)"
    assert "up to 1 per person" in page.text("#subject")
    assert "up to 1 row of each person" in page.text("#verdict")
    assert "true count" not in page.text("aside")


def test_by_touch(phone, publish, city):
    page = phone.open(publish("city", city))
    assert page.tab.evaluate("document.documentElement.scrollWidth") == 375
    legend = page.tab.locator("#legend")
    assert legend.bounding_box()["y"] >= page.frame["y"] + page.frame["height"]
    for shown in (True, False):
        page.tab.tap("#legend summary")
        assert page.tab.is_visible("#keys") == shown

    page.settle().tab.tap("#polygon")
    corners = [(100, 130), (260, 120), (240, 240), (110, 230)]
    for corner in [*corners[:3], (170, 180)]:
        page.tab.touchscreen.tap(*page.at(*corner))
    page.tab.tap("#undo")
    for corner in (corners[3], (108, 140)):
        page.tab.touchscreen.tap(*page.at(*corner))
    page.tab.get_by_role("button", name="23", exact=True).tap()
    expect(page.tab.locator("#count")).to_be_in_viewport(ratio=1)
    page.check(city.select("23"), shapely.Polygon(page.lonlat(corners)), rel=0.02)


def test_the_world(desktop, publish, world, tmp_path):
    page = desktop.open(publish("world", world), "0.2/10/0", "&box=-170,-60,175,70")
    picture = page.picture()
    assert (np.abs(picture - (213, 227, 236)).max(axis=2) < 4).mean() > 0.2, "there are seas"
    assert np.quantile(shades(picture), 0.98) > 0.6

    saved = page.saved()
    assert saved["properties"]["level"] == 0.95
    assert saved["properties"]["release"] == "Map of points"
    assert saved["properties"]["release_id"] == page.text("#fingerprint")
    (area := tmp_path / "area.geojson").write_text(json.dumps(saved))
    count = pytest.approx(saved["properties"]["count"], rel=1e-4)
    assert world.count((-170, -60, 175, 70)) == count
    assert world.query(area)["count"][0] == count


def test_across_the_antimeridian_by_keyboard(desktop, publish, rng):
    points = np.c_[(rng.normal(180, 2, 20_000) + 180) % 360 - 180, rng.normal(-17, 1, 20_000)]
    release = geodp.privatize(points, bounds=(170, -25, -170, -10), epsilon=1, unit="row")
    page = desktop.open(publish("fiji", release), "5/-17/-179")
    for key in ("b", "Enter", "ArrowLeft", "ArrowUp", "Enter"):
        before = page.tab.url
        page.tab.keyboard.press(key)
        if key.startswith("Arrow"):
            expect(page.tab).not_to_have_url(before)
    shape = shapely.geometry.shape(page.saved()["geometry"])
    assert (shape.bounds[0] % 360, shape.bounds[2] % 360) == pytest.approx((178.8, 181), abs=0.1)
    page.check(release, shape)


def test_noise_where_nobody_is_does_not_look_like_people(desktop, publish, rng):
    crowd = rng.normal((-74.27, 40.93), 0.005, (20_000, 2))
    grid = {"mechanism": "identity", "depth": 7}
    release = geodp.privatize(crowd, bounds=geodp.sample.BOUNDS, epsilon=0.1, unit="row", **grid)
    assert warm(desktop.open(publish("noise", release), CITY).picture()[:330]) < 0.01
