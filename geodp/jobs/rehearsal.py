"""Trying a job's exports and queries before its build, on a blank made from public facts."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from geodp.api.query import Query
from geodp.api.question import Question
from geodp.api.release import Release
from geodp.domain.axes.lattice import Lattice
from geodp.domain.axes.slices import Slices
from geodp.domain.bounds import Bounds
from geodp.domain.job import Job
from geodp.domain.job.tables import Zoning
from geodp.domain.manifest import Manifest
from geodp.domain.measurements import NoisyTable
from geodp.export.options import plan as plan_export
from geodp.export.options import writer_for
from geodp.jobs.file import Step
from geodp.jobs.steps import write_step
from geodp.release.density_map import DensityMap
from geodp.release.tree import Shape, Tree

if TYPE_CHECKING:
    from geodp.release.zone_table import ZoneTable

_WORLD = Bounds(-180, -90, 180, 90)


def try_step(step: Step, release: Release) -> None:
    """Check that an export suits a release, or answer a query. Nothing is kept."""
    if step.kind == "export":
        kind, options = plan_export(step.output, step.options)
        chosen = release if options.slices is None else release.select(options.slices)
        writer_for(chosen.manifest, kind, step.output, options)
        return
    with tempfile.TemporaryDirectory() as scratch:
        write_step(replace(step, output=Path(scratch, step.output.name)), release)


def rehearse_step(step: Step, job: Job, blank: Release) -> None:
    """Try a step on the stand-in for the release that a job is to build."""
    if step.kind == "export":
        try_step(step, blank)
        return
    query = Query.from_options(step.options)
    options = step.options | {"slices": None, "since": None, "since_slices": None}
    unbounded = not (blank.manifest.zones or isinstance(job.area.bounds, Bounds))
    if unbounded and Zoning(zones=query.regions).is_tiling:  # The cells would cover the world.
        options |= {"regions": None, "bbox": blank.lattice.bounds}
    # A blank cannot be compared with a real release, so each side of a change is asked alone.
    question = Question(query, blank)
    for side in filter(None, (question.selection, question.before)):
        try_step(replace(step, options=options), side)


def blank_release(job: Job, crs: str) -> Release:
    """A release with a job's slices, zones and measures, and nobody in it."""
    bounds = job.area.bounds if isinstance(job.area.bounds, Bounds) else _WORLD
    slices, measuring = Slices.parse(job.slicing), job.measuring
    manifest = Manifest(
        budget=job.budget,
        unit=job.unit,
        lattice=Lattice.covering(bounds, crs, depth=0),
        mechanism="",
        slices=slices.labels if slices else (),
        slice_axis=slices,
        count=measuring.count,
        value=measuring.value,
        value_range=measuring.value_range,
    )
    count = len(manifest.slices) or 1
    if job.zoning.zones is not None:
        return Release(_blank_table(job, manifest, count))
    root = manifest.lattice.whole
    tree = Tree.of(root, Shape(np.array([-1])), np.zeros(1), np.ones(1), np.zeros(1))
    return Release(DensityMap(manifest, [tree] * count))


def _blank_table(job: Job, manifest: Manifest, slices: int) -> "ZoneTable":
    from geodp.builder.public import PublicInputs
    from geodp.builder.zoning import prepare_zones
    from geodp.release.table_estimate import TableEstimate
    from geodp.release.zone_table import ZoneTable

    crs, flows, valued = manifest.lattice.crs, job.zoning.flows, manifest.value_range is not None
    prepared = prepare_zones(job, crs, PublicInputs(job, crs).mask, slices)
    zones = prepared.zones
    zeros = np.broadcast_to(0.0, (slices, *[len(zones)] * (1 + flows)))
    parts = np.broadcast_to(0, (1 + valued, *zeros.shape))
    return ZoneTable(
        replace(manifest, lattice=prepared.lattice, zones=len(zones), flows=flows),
        zones,
        TableEstimate(zeros, zeros if valued else None),
        NoisyTable(parts, step=1, scale=1, variance=2, gaussian=False),
    )
