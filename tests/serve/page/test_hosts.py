"""The page on the server and on static hosts, and when they or a street map fail."""

import io

import numpy as np
import pytest
from PIL import Image

from geodp.serve.app import create_app
from tests.serve.page.visit import CORNERS, Visit, warm

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_server_and_an_odd_host_show_the_same(desktop, client, publish, release):
    markup = release.slices[2]
    odd = publish("marked", release, title=markup, noun="Züge").replace("/marked/", "/odd/marked")
    pictures = []
    for url in (client.base_url, odd):
        page = desktop.open(url)
        pictures.append(page.picture()[:330])
        assert page.text("h1") == page.tab.title() == markup
        page.press(markup, "cash")
        page.check(release.select(["cash", markup]), page.polygon(CORNERS))
        assert page.tab.locator("img").count() == 0
    assert page.text("#unit") == "Züge per km²"
    assert warm(pictures[0]) > 0.2
    assert np.abs(pictures[0] - pictures[1]).mean() < 1


def test_a_server_that_stops_and_comes_back_with_another_release(
    desktop, serving, projected, world
):
    first, second = create_app(projected), create_app(world)
    running = [first]

    async def app(scope, receive, send):
        await running[0](scope, receive, send)

    with serving(app) as client:
        page = desktop.open(client.base_url)
        page.tab.route("**/page/**", lambda route: route.abort())
        page.go("12/40.7/-73.95", "&box=-74,40.7,-73.9,40.8")
        assert "cannot be reached" in page.text("#notices")
        assert page.text("#count") == "Not loaded"
        assert "Not loaded" in page.text("#keys")
        picture = page.picture()
        assert (picture[..., 1] - picture[..., 0] > 30).mean() > 0.05, "the gaps are striped"

        page.tab.unroute("**/page/**")
        expect(page.tab.locator("#notices")).to_be_empty()
        assert page.text("#noun") == "points"
        assert "Not loaded" not in page.text("#keys")
        assert warm(page.picture()) > 0.2

        running[0] = second
        page.go("11/40.8/-73.9", "&box=-74,40.7,-73.9,40.9")
        assert "has been replaced" in page.text("#notices")
        assert page.text("#count") == "Not loaded"
        assert warm(page.picture()[150:330]) == 0


def test_links_do_not_open_another_releases_files(desktop, publish, flows):
    page, followed = desktop.open(url := publish("replaced", flows), "9/40.73/-73.98"), []
    page.tab.on("request", lambda request: followed.append(request.url))
    other = publish("replacement", flows.select("Mon"))
    page.tab.route("**/map.json", lambda route: route.continue_(url=f"{other}map.json"))
    for link in ("#whole-table", "#full-statement"):
        with page.tab.expect_response("**/map.json"):
            page.tab.click(link)
        expect(page.tab.locator("#notices")).to_contain_text("has been replaced")
    page.tab.unroute("**/map.json")
    assert not [address for address in followed if "?v=" in address]
    with page.tab.expect_request(lambda request: request.url.startswith(f"{url}PRIVACY.md?v=")):
        page.tab.click("#full-statement")


def test_a_street_map_is_fetched_on_request_and_cannot_hide_the_counts(browser, publish, city):
    """Playwright stands in for the provider, which is never reached."""
    Image.new("RGB", (256, 256), "black").save(tile := io.BytesIO(), "PNG")
    url = publish("streets", city.select("18"), basemap="OpenStreetMap.DE", attribution="<b>Us</b>")
    with browser.new_context(viewport={"width": 920, "height": 500}) as context:
        asked = []
        context.set_default_timeout(90_000)
        context.route(lambda address: "//127.0.0.1:" not in address, lambda r: asked.append(r))
        page = Visit(context.new_page()).open(url)
        assert asked == []

        page.press("Street map")
        assert page.text("#attribution").startswith("<b>Us</b> · © OpenStreetMap contributors")
        assert warm(page.go("11/40.73/-73.98").picture()) > 0.1, "while every tile hangs"
        assert {route.request.url.split("/")[2] for route in asked} == {"tile.openstreetmap.de"}

        page.press("Street map")
        assert "OpenStreetMap" not in page.text("#attribution")
        headers = {"Access-Control-Allow-Origin": "*"}
        context.route(
            "**/*.png", lambda route: route.fulfill(body=tile.getvalue(), headers=headers)
        )
        context.route("**/*.png", lambda route: route.abort(), times=1)
        page.press("Street map")
        expect(page.tab.locator("#notices")).to_contain_text("did not arrive")
        assert any(np.median(page.picture()) < 200 for _ in range(50)), "the others are drawn"
