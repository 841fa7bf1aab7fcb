"""The page of a table on zones."""

import re

import geopandas
import numpy as np
import pytest

import geodp
from geodp.serve.app import create_app
from tests.serve.page.visit import number, warm

expect = pytest.importorskip("playwright.sync_api").expect


def test_flows_from_a_picked_zone(desktop, publish, flows):
    page = desktop.open(publish("flows", flows), "9/40.73/-73.98")
    middle = page.at(page.frame["width"] / 2, page.frame["height"] / 2)
    assert page.text("#unit") == "Trips by origin"
    assert warm(page.picture()) > 0.1
    page.tab.mouse.move(*middle)
    expect(page.tab.locator("#tip")).to_contain_text("Elm")
    page.tab.mouse.click(*middle)
    page.press("Sat")
    assert page.text("#subject").startswith("Leaving: Elm")
    assert page.text("#unit") == "Trips from Elm"
    assert page.tab.locator(".chart .whisker").count() == 7

    table = flows.select("Sat").table()
    wanted, saved = table[table["origin"] == 105], page.table("#download-table")
    columns = ["origin", "destination", "count", "low", "high", "sum_high"]
    np.testing.assert_allclose(saved[columns], wanted[columns], rtol=1e-4, atol=1e-3)
    assert saved["name"][3] == "'=Dogwood()"
    assert number(page.text("#count")) == pytest.approx(wanted["count"].sum(), rel=0.02)
    assert len(page.table("#whole-table")) == 9 * 9 * 7

    page.tab.select_option("#zone", label="<b>Fir</b>")
    page.press("Arriving", "Mean fare")
    assert page.text("#unit") == "Mean fare to <b>Fir</b>"
    expect(page.tab).to_have_url(re.compile("weekday=Sat&zone=106&direction=to&measure=mean"))
    page.go(parts="&zone=105&weekday=Tue&since.weekday=Tue:Wed")
    assert page.text("#count").startswith("−")
    assert page.text("#unit") == "Change in trips from Elm"


def test_distinct_people_are_never_added_up(phone, serving, trips, districts):
    people = geodp.privatize(
        trips,
        zones=districts,
        zone_id="code",
        user="person",
        count="people",
        epsilon=2,
        slice_by="payment",
        slices=["card", "cash"],
    )
    with serving(create_app(people)) as client:
        page = phone.open(client.base_url)
        assert page.text("#count") == "Pick a zone"
        page.tab.touchscreen.tap(*page.at(page.frame["width"] / 2, page.frame["height"] / 2))
        page.press("cash")
        (count,) = people.table().query("zone == 105 and slice == 'cash'")["count"]
        assert (page.text("#when"), page.text("#noun")) == ("cash", "distinct people")
        assert number(page.text("#count")) == pytest.approx(count, rel=0.01)


def test_a_dock_can_be_picked_and_noise_gets_no_number(desktop, publish, trips):
    places = geopandas.points_from_xy([-73.96, -73.7], [40.745, 40.3], crs=4326)
    docks = geopandas.GeoDataFrame({"code": ["Town", "Sea"]}, geometry=places)
    table = geodp.privatize(trips, zones=docks, zone_id="code", within=700, epsilon=1, unit="row")
    page = desktop.open(publish("docks", table), "6/40.745/-73.96")
    assert page.tab.locator("#ranking tbody th").all_inner_texts() == ["Town"]
    assert warm(page.picture()) * page.frame["width"] * page.frame["height"] > 30
    page.tab.mouse.click(*page.at(page.frame["width"] / 2 + 4, page.frame["height"] / 2))
    assert page.text("#subject") == "Town"
    # An empty zone whose noise is large, as one in forty is.
    read = 'async (answer) => (await import("./assets/words.js")).reading(answer, "count").headline'
    assert page.tab.evaluate(read, {"count": 3, "low": 2, "high": 48}) == "Too few to tell"
