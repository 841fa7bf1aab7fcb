"""A job's exports and queries: post-processing, which sees the release only."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from geodp.api.query import Query
from geodp.api.question import Question
from geodp.api.release import Release
from geodp.atomic import atomic_output
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.job.tables import Zoning
from geodp.domain.manifest import Manifest
from geodp.export.options import plan as plan_export
from geodp.export.options import writer_for
from geodp.export.webmap.appearance import Appearance
from geodp.jobs.file import Step
from geodp.release.density_map import DensityMap
from geodp.release.tree import Shape, Tree


def check_step(step: Step) -> None:
    """Check a step's options, with no release."""
    if step.kind == "export":
        Appearance.from_options(plan_export(step.output, step.options)[1])
        return
    query = Query.from_options(step.options)
    if query.is_table:
        query.check_output(step.output)
    elif step.output.suffix.lower() != ".json":
        raise GeodpError(
            "The answer for a box or a circle is JSON. Name an output that ends in .json."
        )


def rehearse_step(step: Step, job: Job, crs: str) -> None:
    """Find what only trying can find, on a blank stand-in for the release that is to be built."""
    blank = _blank_release(job, crs)
    if step.kind == "query":
        _rehearse_query(step, blank, job)
        return
    kind, options = plan_export(step.output, step.options)
    chosen = blank if options.slices is None else blank.select(options.slices)
    zoning, measuring = job.zoning, job.measuring
    manifest = replace(
        chosen.manifest,
        count=measuring.count,
        value_range=measuring.value_range,
        zones=int(zoning.zones is not None),
        flows=zoning.flows,
    )
    writer_for(manifest, kind, step.output, options)


def _rehearse_query(step: Step, blank: Release, job: Job) -> None:
    query = Query.from_options(step.options)
    # An earlier release must be there, though a blank is no match for it.
    slices = Question(query, blank).selection.slices
    if job.measuring.count == "people" and len(slices) > 1 and not query.by_slice:
        raise GeodpError(
            "Distinct people do not add up across slices. Choose one with --slices, or add "
            "--by-slice."
        )
    options = step.options | {"since": None, "since_slices": None}
    own_zones = job.zoning.zones is not None and not (query.file or query.bbox or query.circle)
    unbounded = not isinstance(job.area.bounds, Bounds)
    if own_zones or (unbounded and Zoning(zones=query.regions).is_tiling):
        options |= {"regions": None, "bbox": blank.lattice.bounds}  # A blank has no such cells.
    try_query(replace(step, options=options), blank)


def try_query(step: Step, release: Release) -> None:
    """Answer a query, and keep nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        write_step(replace(step, output=Path(scratch, step.output.name)), release)


def write_step(step: Step, release: Release) -> None:
    if step.kind == "export":
        release.export(step.output, overwrite=True, **step.options)
        return
    question = Question(Query.from_options(step.options), release)
    if question.query.is_table:
        question.write(question.answers(), step.output, overwrite=True)
    else:
        with atomic_output(step.output, overwrite=True) as draft:
            draft.write_text(json.dumps(question.estimate() | question.metadata | question.facts))


def _blank_release(job: Job, crs: str) -> Release:
    bounds = job.area.bounds if isinstance(job.area.bounds, Bounds) else Bounds(-180, -90, 180, 90)
    lattice, slices = Lattice.covering(bounds, crs, depth=0), Slices.parse(job.slicing)
    labels = slices.labels if slices else ()
    manifest = Manifest(
        budget=job.budget,
        unit=job.unit,
        lattice=lattice,
        mechanism="",
        slices=labels,
        slice_axis=slices,
    )
    tree = Tree.of(lattice.whole, Shape(np.array([-1])), np.zeros(1), np.ones(1), np.zeros(1))
    return Release(DensityMap(manifest, [tree] * max(len(labels), 1)))
