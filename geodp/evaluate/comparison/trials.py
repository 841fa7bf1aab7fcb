"""Build each mechanism at each budget several times, and score the answers."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from geodp.api.keywords import takes_options
from geodp.api.release import Release
from geodp.builder import build
from geodp.domain.axes.lattice import Lattice
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.urls import redacted
from geodp.evaluate.comparison import workloads
from geodp.evaluate.comparison.entries import PLAIN_NOISE, ExactTable, as_map, with_plain_noise
from geodp.evaluate.comparison.experiment import Experiment
from geodp.evaluate.comparison.maps import Window
from geodp.evaluate.comparison.result import Comparison, Refusal
from geodp.evaluate.comparison.truth import ExactPoints, HeldInput
from geodp.mechanisms.base import Mechanism
from geodp.sources.rows import Source

log = logging.getLogger("geodp")

Numbers: TypeAlias = float | str | Iterable[float | str]
"""One number, several, or text with commas between them."""


@takes_options
def compare(
    points: Any,
    *,
    mechanisms: str | Mechanism | Iterable[str | Mechanism] | None = None,
    epsilon: Numbers | None = None,
    delta: float | None = None,
    mu: Numbers | None = None,
    sizes: Numbers | None = None,
    regions: Any = None,
    trials: int = 3,
    **options: Any,
) -> Comparison:
    """Measure mechanisms against exact counts. NOT private: use public or synthetic data.

    The ledger is neither read nor charged, and no release is kept.

    Parameters
    ----------
    points, **options
        As for :func:`geodp.privatize`; ``bounds`` and the privacy unit are required. With
        ``zones``, their table is judged beside plain noise on each entry, and beside maps.
    mechanisms
        Names or configured objects, or ``"all"``. By default ``auto`` and five spatial ones; with
        ``zones``, only ``auto``.
    epsilon, delta, mu
        One or several values of ``epsilon`` or of ``mu``. By default ε = 0.1, 0.3 and 1.
    sizes
        The sides in metres of the squares to ask about. By default five that suit the bounds; with
        ``zones``, none.
    regions
        Your own boxes, polygons, layer or file, to ask about as well.
    trials
        The builds for each mechanism and budget.

    Examples
    --------
    >>> import geodp
    >>> trips, bounds = geodp.sample.city_trips(20_000), geodp.sample.BOUNDS
    >>> result = compare(trips, bounds=bounds, unit="row", mechanisms="uniform-grid", epsilon=1)
    >>> result.table["workload"].tolist()
    ['200 m', '600 m', '2 km', '6 km', '20 km']
    """
    is_table = options.get("zones") is not None
    chosen = "auto" if is_table and mechanisms is None else mechanisms
    experiment = Experiment.parse(chosen, epsilon, delta, mu, sizes, trials)
    job = _job(asdict(experiment.budgets[0]) | options)
    maps_can = _maps_can(job)
    if not maps_can and any(each is not None for each in (mechanisms, sizes, regions)):
        raise GeodpError(
            "Only a table is judged on zone ids, flows, distinct people or slices. Leave out "
            "--mechanisms, --sizes and --regions, which are for maps."
        )
    held, asked = HeldInput(points, job), []
    contenders: dict[str, Job] = {}
    if is_table:
        table = ExactTable(held, job)
        asked, lattice, total = table.questions(), table.lattice, table.counts.sum()
        contenders["table"] = job
        job = as_map(job, table) if maps_can else job
    window = None
    if not is_table or experiment.sizes or regions is not None:
        exact = ExactPoints(held, job)
        window, lattice, total = Window(exact), exact.lattice, exact.weights.sum()
        if sides := experiment.sizes or ([] if is_table else workloads.default_sizes(exact)):
            asked += workloads.squares(exact, sides)
        if regions is not None:
            asked.append(workloads.own_regions(exact, regions))
    for label, mechanism in experiment.mechanisms.items() if maps_can else ():
        method = replace(job.method, mechanism=mechanism)
        contenders[f"{label} map" if is_table else label] = replace(job, method=method)
    setting = _setting(points, job, lattice, total, len(table.zones) if is_table else 0)
    return _run(held.source, contenders, experiment, asked, window, setting)


def _run(
    source: Source,
    contenders: dict[str, Job],
    experiment: Experiment,
    asked: Sequence[workloads.QuerySet],
    window: Window | None,
    setting: str,
) -> Comparison:
    pictured = experiment.budgets[len(experiment.budgets) // 2]
    rows, refusals, maps = [], [], {}
    for (label, job), budget in product(contenders.items(), experiment.budgets):
        log.info("Building %s at %s", label, budget)
        case = replace(job, budget=budget)
        try:
            scores, releases = _scores(source, label, case, asked, experiment.trials)
        except GeodpError as error:
            refusals.append(Refusal(label, str(budget), str(error)))
            continue
        rows += scores
        if window and budget == pictured:
            maps[label] = window.picture(releases[label])
    if not rows:
        raise GeodpError(f"No mechanism could do this job. {refusals[0].reason}")
    gallery = window.gallery(str(pictured), maps) if window else None
    return Comparison(pd.DataFrame(rows), refusals, setting, gallery)


def _job(options: dict[str, Any]) -> Job:
    if "mechanism" in options:
        raise GeodpError("compare takes mechanisms=[...] in place of mechanism.")
    job = Job.from_options(**options)
    if job.area.private or job.running.dataset:
        raise GeodpError(
            "compare judges releases within declared bounds, and uses no ledger. Give --bounds as "
            "numbers, and leave out --dataset."
        )
    if job.zoning.zones is None and (job.slicing.slices or job.slicing.slice_by):
        raise GeodpError("compare judges slices only on --zones. Add those, or leave out --slices.")
    if job.zoning.zones is None and job.measuring.value is not None:
        raise GeodpError("compare judges sums only on --zones. Add those, or leave out --value.")
    return job


def _maps_can(job: Job) -> bool:
    """Whether one map, with no slices, can answer what the job publishes."""
    plain = job.measuring.count == "rows" and job.slicing.slices is None
    return plain and not (job.zoning.by_id or job.zoning.flows)


def _setting(points: Any, job: Job, lattice: Lattice, total: float, zones: int) -> str:
    """The input, the area and the unit, in a sentence."""
    given = points if isinstance(points, list | tuple) else [points]
    paths = [redacted(str(each)) for each in given[:4] if isinstance(each, str | os.PathLike)]
    name = ", ".join(paths[:3] + ["..."] * (len(paths) > 3)) or f"{type(points).__name__} in memory"
    what = "visits" if job.measuring.count == "people" else "points"
    area = f"{zones:,} zones within " * bool(zones) + "the bounds"
    bounds = " ".join(f"{edge:.8g}" for edge in lattice.bounds)
    return (
        f"{name}: {total:,.0f} {what} in {area} {bounds} ({lattice.crs[:40]}), "
        f"protecting {job.unit}"
    )


def _scores(
    source: Source, label: str, job: Job, asked: Sequence[workloads.QuerySet], trials: int
) -> tuple[list[dict[str, Any]], dict[str, Release]]:
    """One row for each workload, and the last release. A table brings its own plain noise."""
    seconds, cells, answers = [], [], defaultdict(list)
    for _ in range(trials):
        start = time.perf_counter()
        releases = {label: build(source, job, ledger=None)}
        seconds.append(time.perf_counter() - start)
        cells.append(releases[label].content.size)
        if job.zoning.zones is not None:
            releases[PLAIN_NOISE] = with_plain_noise(releases[label])
        for name, release in releases.items():
            answers[name].append([workload.answers(release) for workload in asked])
    # The quickest, since the first may include loading compiled code.
    costs = {"seconds": min(seconds), "cells": round(np.mean(cells)), "trials": trials}
    rows = [
        {"mechanism": name, "budget": str(job.budget), **asdict(job.budget)}
        | {"workload": workload.name, "metres": workload.metres}
        | errors(np.array(estimates), workload.truth)
        | costs
        for name, own in answers.items()
        for workload, estimates in zip(asked, zip(*own, strict=True), strict=True)
    ]
    return rows, releases


def errors(estimates: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """The measures of error, from estimates of shape (trials, 3, regions): count, low, high."""
    counts, low, high = estimates.swapaxes(0, 1)
    misses, slack = counts - truth, 1e-6
    by_trial = np.sqrt(np.mean(misses**2, axis=1))
    return {
        "mean_count": truth.mean(),
        "rmse": np.sqrt(np.mean(misses**2)),
        "rmse_sd": by_trial.std(ddof=1) if len(by_trial) > 1 else np.nan,
        "median_error": np.median(np.abs(misses)),
        "bias": misses.mean(),
        "coverage": np.mean((low - slack <= truth) & (truth <= high + slack)),
        "interval_width": np.mean(high - low),
    }
