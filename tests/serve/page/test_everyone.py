"""The page in Firefox, and under axe-core, which `.ci/run` installs from npm."""

import shutil
from pathlib import Path

import pytest

from tests.serve.page.firefox import firefox
from tests.serve.page.visit import CITY, number

AXE = Path(__file__).parents[3] / "node_modules/axe-core/axe.min.js"
FAULTS = """async () => (await axe.run()).violations
  .map(({ id, nodes }) => `${id}: ${nodes.map(({ target }) => target)}`)"""


@pytest.mark.skipif(not AXE.exists(), reason="run `npm install --no-save axe-core`")
@pytest.mark.parametrize(
    ("name", "parts"),
    [("city", "&box=-74,40.7,-73.9,40.8&hour=18&since.hour=03&measure=?"), ("flows", "&zone=105")],
)
def test_axe_finds_nothing_on_a_desktop_or_a_phone(request, desktop, publish, name, parts):
    page = desktop.open(publish(name, request.getfixturevalue(name)), parts=parts)
    page.tab.click(".factor summary")
    page.tab.evaluate(AXE.read_text("utf-8"))
    assert page.tab.evaluate(FAULTS) == []
    page.tab.set_viewport_size({"width": 375, "height": 667})
    assert page.settle().tab.evaluate(FAULTS) == []


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="firefox-esr is not on PATH")
def test_the_main_paths_in_firefox(publish, client, release, city, flows, tmp_path):
    with firefox("firefox-esr", tmp_path) as page:
        for url, shown in [(publish("city", city), city), (f"{client.base_url}/", release)]:
            page.open(f"{url}#{CITY}")
            page.click("#box")
            page.drag((520, 200), (660, 300))
            page.click(".factor .chips button:nth-child(2)")
            west, north, east, south = map(float, page.part("box", shown.slices[0]).split(","))
            count, low, high = shown.select(shown.slices[0]).estimate((west, south, east, north))
            assert number(page.text("#count")) == pytest.approx(count, abs=(high - low) / 10 + 1)
            assert page.text("#notices") == ""
            assert page.warm() > 0.05

        page.open(f"{publish('flows', flows)}#{CITY}")
        page.drag((600, 250), (600, 250))
        assert page.part("zone", "zone=") == "105"
        assert page.text("#unit") == "Trips from Elm"
        assert page.warm() > 0.05
