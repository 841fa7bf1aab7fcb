import importlib
import pkgutil

import pytest

import geodp.mechanisms
from geodp.evaluate.audit import BUDGETS, SETTINGS, replay_audit
from geodp.mechanisms.base import Mechanism


def found_mechanisms():
    """Every named mechanism in the package, whether or not anyone remembered to list it."""
    for module in pkgutil.walk_packages(geodp.mechanisms.__path__, "geodp.mechanisms."):
        for value in vars(importlib.import_module(module.name)).values():
            is_own = isinstance(value, type) and value.__module__ == module.name
            if is_own and issubclass(value, Mechanism) and "name" in vars(value):
                yield value


MECHANISMS = {mechanism.name: mechanism for mechanism in found_mechanisms()}


def test_every_mechanism_is_found_and_listed():
    assert MECHANISMS.keys() == geodp.mechanisms.CLASS_NAMES.keys()


@pytest.mark.parametrize("noise", BUDGETS)
@pytest.mark.parametrize("name", MECHANISMS)
def test_no_mechanism_tells_neighbours_apart(name, noise):
    """The baselines take each setting with one kind of noise. `geodp audit` takes both."""
    settings, first = [*SETTINGS], [*BUDGETS].index(noise)
    settings = settings if name == "auto" else settings[first :: len(BUDGETS)]
    results = {setting: replay_audit(MECHANISMS[name](), setting, noise) for setting in settings}
    assert {setting: result.faults for setting, result in results.items() if result.faults} == {}
    refusals = {result.refusal for result in results.values()}
    if refusals != {None}:
        assert noise == "gaussian"
        assert all("Gaussian" in refusal for refusal in refusals)
    else:
        assert max(result.loss for result in results.values()) > 0.05  # The audit saw it work.


@pytest.mark.parametrize(
    "mechanism",
    ["quadtree(height=6, stop_below=5)", "quadtree(shares=[1, 0, 3])", "kd-tree(median_levels=1)"],
)
def test_variants_keep_the_promise(mechanism):
    assert replay_audit(mechanism, "person").faults == ()


@pytest.mark.parametrize("setting", ["row", "person", "replace-one"])
def test_the_neighbours_are_the_worst_case(setting):
    """A loss far under the promise would leave room for a fault to hide."""
    assert replay_audit("identity", setting).loss > 0.9


@pytest.mark.parametrize(
    "ending", [".pmtiles", ".mbtiles", ".tif", ".parquet", ".gpkg", ".geojson", ".png"]
)
def test_exports_hold_nothing_but_the_release(ending):
    result = replay_audit("auto", "counted", exports=[ending])
    assert (result.faults, result.refusal) == ((), None)
