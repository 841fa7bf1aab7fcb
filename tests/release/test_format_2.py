"""A stored release of each kind. Users keep such files, so never regenerate these."""

import json
from pathlib import Path

import pytest

import geodp
from tests.reestimation import reestimate

FOLDER = Path(__file__).with_name("format-2")
FACTS = json.loads((FOLDER / "facts.json").read_text())
BOX = (-74.05, 40.69, -73.99, 40.77)


@pytest.mark.parametrize("kind", FACTS)
def test_each_kind_opens_whole(kind):
    stored, facts = geodp.open(FOLDER / f"{kind}.geodp"), FACTS[kind]
    assert facts["manifest"].items() <= json.loads(json.dumps(stored.manifest.to_json())).items()
    assert stored.count(BOX) == pytest.approx(facts["count"])
    for column, values in facts.get("table", {}).items():
        assert stored.table()[column].tolist() == pytest.approx(values, nan_ok=True)


@pytest.mark.parametrize("kind", ["map", "grid", "people", "slices", "values"])
def test_a_map_keeps_the_measurements_to_estimate_it_again(kind):
    stored = geodp.open(FOLDER / f"{kind}.geodp").content
    assert reestimate(stored).count(BOX) == pytest.approx(stored.count(BOX), rel=0.1)


def test_a_map_keeps_its_mask_and_its_values():
    assert geodp.open(FOLDER / "map.geodp").answer((-73.99, 40.51, -73.91, 40.54)).covered == 0
    # Each fare was 5 + 100 |lat - 40.735|.
    assert 5 < geodp.open(FOLDER / "values.geodp").query([BOX])["mean"].item() < 9.5
