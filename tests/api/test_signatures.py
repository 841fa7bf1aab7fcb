"""What an editor shows of the Python API."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import get_type_hints

import pytest

import geodp
from geodp.domain.job import Job
from geodp.export.options import Options
from geodp.mechanisms import CLASS_NAMES

ROOT = Path(__file__).parents[2]
BUILD = {"bounds": geodp.sample.BOUNDS, "epsilon": 1, "unit": "row"}


@pytest.mark.parametrize(
    ("function", "groups", "own"),
    [
        (geodp.privatize, get_type_hints(Job).values(), {}),
        (geodp.Release.export, [Options], {"overwrite": False}),
    ],
    ids=["privatize", "export"],
)
def test_keywords_are_the_declared_options_and_each_is_documented(function, groups, own):
    parameters = inspect.signature(function).parameters.values()
    keywords = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords == own | {each.name: each.default for group in groups for each in fields(group)}
    headings = re.findall(r"^\w+(?:, \w+)*$", inspect.getdoc(function), re.MULTILINE)
    assert set(keywords) <= set(", ".join(headings).split(", "))


def test_a_mistyped_keyword_gets_a_suggestion(tmp_path):
    trips = geodp.sample.city_trips(100)
    with pytest.raises(geodp.GeodpError, match="Did you mean 'max_points'"):
        geodp.privatize(trips, **BUILD, maxpoints=3)
    with pytest.raises(geodp.GeodpError, match="Did you mean 'max_cells'"):
        geodp.compare(trips, **BUILD, max_cell=3)
    with pytest.raises(geodp.GeodpError, match="Did you mean 'max_zoom'"):
        geodp.privatize(trips, **BUILD).export(tmp_path / "a.pmtiles", maxzoom=3)


def test_every_documented_name_is_exported():
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    named = set(re.findall(r"(?<![\w./-])geodp\.(\w+)", manual))
    # Deeper modules are imported by their paths, and the rest are the endings of file names.
    packages = {path.parent.name for path in ROOT.glob("geodp/*/__init__.py")}
    assert {"privatize", "Budget", "Quadtree"} <= named
    assert named - packages - {"job", "lock", "log"} <= set(geodp.__all__)
    assert set(CLASS_NAMES.values()) <= set(geodp.__all__)
    assert [name for name in geodp.__all__ if not hasattr(geodp, name)] == []


SCRIPT = """
from pathlib import Path
from typing import assert_type

import numpy as np

import geodp
from geodp.domain.arrays import Floats

box = (-74.3, 40.45, -73.65, 40.95)
release = geodp.privatize("a.csv", bounds=box, epsilon=1, mechanism=geodp.Quadtree(height=8))
assert_type(release, geodp.Release)
assert_type(geodp.open("a.geodp").select([7, 8]), geodp.Release)
assert_type(release.count(box), float)
assert_type(release.count(geodp.sample.BOUNDS), float)
assert_type(release.count([box, box]), Floats)
assert_type(release.count(np.zeros((3, 4))), Floats)
assert_type(release.interval(box, 0.9), tuple[float, float])
assert_type(release.interval(Path("zones.gpkg")), tuple[Floats, Floats])
assert_type(release.estimate(box), tuple[float, float, float])
assert_type(release.estimate("zones.gpkg"), tuple[Floats, Floats, Floats])

# Each of these mistakes must be reported, or its comment is an error itself.
geodp.privatize("a.csv", epsilom=1)  # type: ignore[call-arg]
geodp.privatize("a.csv", per="year")  # type: ignore[arg-type]
release.export("a.pmtiles", max_zoom="3")  # type: ignore[arg-type]
geodp.Quadtre  # type: ignore[attr-defined]
"""


def test_a_type_checker_knows_every_name_and_answer(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT + "".join(f"geodp.{name}\n" for name in geodp.__all__))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", script]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
