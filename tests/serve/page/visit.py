"""A visitor's tab, which knows the place of each pixel from the address."""

import io
import json

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

CITY = "10/40.73/-73.98"
CORNERS = [(150, 90), (300, 110), (230, 170), (280, 260), (140, 220)]


class Visit:
    def __init__(self, tab):
        self.tab = tab

    def open(self, url, view=CITY, parts=""):
        self.tab.goto("about:blank")
        self.tab.goto(f"{url}#{view}{parts}")
        self.view = view
        return self.settle()

    def go(self, view=CITY, parts=""):
        """Edit the address, which is much quicker than loading the page again."""
        script = """hash => {
            history.replaceState(null, "", hash);
            dispatchEvent(new Event("hashchange"));
        }"""
        self.tab.evaluate(script, f"#{view}{parts}")
        self.view = view
        return self.settle()

    def settle(self):
        self.tab.wait_for_selector("body:has(#map[aria-busy=false]) #answer[aria-busy=false]")
        self.frame = self.tab.locator("#map").bounding_box()
        return self

    def text(self, selector):
        self.settle()
        return self.tab.inner_text(selector)

    def press(self, *names):
        for name in names:
            self.tab.get_by_role("button", name=name, exact=True).click()

    def at(self, x, y):
        return self.frame["x"] + x, self.frame["y"] + y

    def lonlat(self, pixels):
        zoom, lat, lon = map(float, self.view.split("/"))
        middle = np.array([self.frame["width"], self.frame["height"]]) / 2
        east, south = ((pixels - middle) * 360 / (512 * 2**zoom)).T
        angles = np.arcsinh(np.tan(np.radians(lat))) - np.radians(south)
        return np.c_[lon + east, np.degrees(np.arctan(np.sinh(angles)))]

    def drag(self, start, end):
        self.tab.mouse.move(*self.at(*start))
        self.tab.mouse.down()
        self.tab.mouse.move(*self.at(*end), steps=2)
        self.tab.mouse.up()

    def box(self, start, end):
        self.tab.click("#box")
        self.drag(start, end)
        return self.envelope(start, end)

    def envelope(self, *corners):
        return shapely.MultiPoint(self.lonlat(corners)).envelope

    def polygon(self, corners):
        self.tab.click("#polygon")
        for corner in [*corners, corners[0]]:
            self.tab.mouse.click(*self.at(*corner))
        return shapely.Polygon(self.lonlat(corners))

    def download(self, selector):
        self.settle()
        with self.tab.expect_download() as started:
            self.tab.click(selector)
        return started.value.path()

    def saved(self):
        return json.loads(self.download("#download").read_text("utf-8"))

    def table(self, selector):
        return pd.read_csv(self.download(selector), encoding="utf-8-sig")

    def check(self, release, shape, rel=1e-4):
        """What the page saves and shows agrees with the release."""
        count, low, high = np.ravel(release.estimate(geopandas.GeoSeries([shape], crs=4326)))
        saved = self.saved()["properties"]
        assert count > 50
        assert saved["count"] == pytest.approx(count, rel=rel)
        assert [saved["low"], saved["high"]] == pytest.approx(
            [low, high], abs=0.002 * (high - low) + rel * count
        )
        assert number(self.text("#count")) == pytest.approx(count, abs=max((high - low) / 10, 1))

    def picture(self):
        self.settle()
        shot = self.tab.screenshot(clip=self.frame)
        return np.array(Image.open(io.BytesIO(shot)).convert("RGB"), float)


def number(text):
    return float(text.replace(",", "").replace("−", "-"))


def warm(picture):
    """The share of pixels that have a colour of the ramp, as land, water and text do not."""
    return (picture[..., 0] - picture[..., 1] > 25).mean()
