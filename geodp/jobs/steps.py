"""A job's exports and queries: post-processing, which sees the release only."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geodp.api.release import Release
from geodp.atomic import atomic_output
from geodp.domain import checks
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds, parse_bounds
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.manifest import Manifest
from geodp.export.layers.writing import check_format, describe, write_layer
from geodp.export.options import plan as plan_export
from geodp.export.webmap.appearance import Appearance
from geodp.jobs.file import Step
from geodp.release.density_map import DensityMap
from geodp.release.queries.columns import answer_boxes
from geodp.release.tree import Shape, Tree

_PLACES = ("bbox", "circle", "regions", "boxes")


def check_step(step: Step) -> None:
    """Check a step's options, with no release."""
    if step.kind == "export":
        Appearance(basemap=plan_export(step.output, step.options)[1].basemap)
        return
    for name in step.options:
        checks.one_of("option", name, (*_PLACES, "layer", "slices", "level"))
    places = [name for name in _PLACES if name in step.options]
    if len(places) != 1:
        raise GeodpError("Say where to count with exactly one of bbox, circle, regions and boxes.")
    if "layer" in step.options and places != ["regions"]:
        raise GeodpError("layer names a layer of regions. Add that, or leave it out.")
    if isinstance(step.options[places[0]], Path) != (places[0] in ("regions", "boxes")):
        raise GeodpError(f"{places[0]} takes the path of a file.")
    if places[0] in ("regions", "boxes"):
        check_format(step.output)
    elif step.output.suffix.lower() != ".json":
        raise GeodpError(
            f"The answer for a {places[0]} is JSON. Name an output that ends in .json."
        )


def rehearse_step(step: Step, job: Job, crs: str) -> None:
    """Find what only trying can find, on a blank stand-in for the release that is to be built."""
    blank = _blank_release(job, crs)
    if step.kind == "query":
        with tempfile.TemporaryDirectory() as scratch:
            write_step(replace(step, output=Path(scratch, step.output.name)), blank)
    elif "slices" in step.options:
        blank.select(step.options["slices"])


def write_step(step: Step, release: Release) -> None:
    options = step.options
    if step.kind == "export":
        release.export(step.output, overwrite=True, **options)
        return
    if "slices" in options:
        release = release.select(options["slices"])
    level, about = options.get("level", 0.95), describe(release.manifest)
    if "boxes" in options:
        write_layer(
            answer_boxes(release.content, options["boxes"], level), step.output, True, about
        )
    elif "regions" in options:
        from geodp.geometry.regions import read_layer

        regions = read_layer(options["regions"], options.get("layer"))
        write_layer(release.query(regions, level), step.output, True, about)
    else:
        count, low, high = release.estimate(_place(release, options), level)
        with atomic_output(step.output, overwrite=True) as draft:
            draft.write_text(json.dumps({"count": count, "low": low, "high": high} | about))


def _place(release: Release, options: dict[str, Any]) -> Any:
    if "bbox" in options:
        return parse_bounds(options["bbox"], "bbox")
    if not isinstance(circle := options["circle"], list) or len(circle) != 3:
        raise GeodpError("circle takes [x, y, metres], such as [-73.98, 40.75, 500].")
    return release.circles(*(checks.number("circle", value, -1e9, 1e9) for value in circle))


def _blank_release(job: Job, crs: str) -> Release:
    bounds = job.area.bounds if isinstance(job.area.bounds, Bounds) else Bounds(-180, -90, 180, 90)
    lattice, slices = Lattice.covering(bounds, crs, depth=0), Slices.parse(job.slicing)
    labels = slices.labels if slices else ()
    manifest = Manifest(
        budget=job.budget, unit=job.unit, lattice=lattice, mechanism="", slices=labels
    )
    tree = Tree.of(lattice.whole, Shape(np.array([-1])), np.zeros(1), np.ones(1), np.zeros(1))
    return Release(DensityMap(manifest, [tree] * max(len(labels), 1)))
