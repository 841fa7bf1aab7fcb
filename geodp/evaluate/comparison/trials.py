"""Build each mechanism at each budget several times, and score the answers."""

import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from geodp.api.keywords import takes_options
from geodp.api.release import Release
from geodp.builder import build
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.evaluate.comparison import workloads
from geodp.evaluate.comparison.experiment import Experiment
from geodp.evaluate.comparison.maps import Window
from geodp.evaluate.comparison.result import Comparison, Refusal
from geodp.evaluate.comparison.truth import ExactPoints
from geodp.mechanisms.base import Mechanism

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
        As for :func:`geodp.privatize`; ``bounds`` and the privacy unit are required.
    mechanisms
        Names or configured objects, or ``"all"``. By default ``auto`` and five spatial ones.
    epsilon, delta, mu
        One or several values of ``epsilon`` or of ``mu``. By default ε = 0.1, 0.3 and 1.
    sizes
        The sides in metres of the squares to ask about. By default five that suit the bounds.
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
    experiment = Experiment.parse(mechanisms, epsilon, delta, mu, sizes, trials)
    job = _job(asdict(experiment.budgets[0]) | options)
    exact = ExactPoints(points, job)
    asked = workloads.squares(exact, experiment.sizes or workloads.default_sizes(exact))
    if regions is not None:
        asked.append(workloads.own_regions(exact, regions))
    window, pictured = Window(exact), experiment.budgets[len(experiment.budgets) // 2]
    rows, refusals, maps = [], [], {}
    for label, mechanism in experiment.mechanisms.items():
        method = replace(job.method, mechanism=mechanism)
        for budget in experiment.budgets:
            log.info("Building %s at %s", label, budget)
            case = replace(job, budget=budget, method=method)
            try:
                scores, release = _scores(exact, case, asked, experiment.trials)
            except GeodpError as error:
                refusals.append(Refusal(label, str(budget), str(error)))
                continue
            rows += [
                {"mechanism": label, "budget": str(budget), **asdict(budget), **s} for s in scores
            ]
            if budget == pictured:
                maps[label] = window.picture(release)
    if not rows:
        raise GeodpError(f"No mechanism could do this job. {refusals[0].reason}")
    setting = f"{exact.weights.sum():,} points, protecting {job.unit}"
    return Comparison(pd.DataFrame(rows), refusals, setting, window.gallery(str(pictured), maps))


def _job(options: dict[str, Any]) -> Job:
    if "mechanism" in options:
        raise GeodpError("compare takes mechanisms=[...] in place of mechanism.")
    job = Job.from_options(**options)
    if job.area.private or job.slicing.slices or job.slicing.slice_by or job.running.dataset:
        raise GeodpError(
            "compare judges one map within declared bounds, and uses no ledger. Give --bounds as "
            "numbers, and leave out --slices, --slice-by and --dataset."
        )
    return job


def _scores(
    exact: ExactPoints, job: Job, asked: Sequence[workloads.QuerySet], trials: int
) -> tuple[list[dict[str, Any]], Release]:
    """One row for each workload, and the last release."""
    seconds, cells, answers = [], [], []
    for _ in range(trials):
        start = time.perf_counter()
        release = build(exact.source, job, ledger=None)
        seconds.append(time.perf_counter() - start)
        cells.append(release.content.size)
        answers.append([release.estimate(workload.regions) for workload in asked])
    # The quickest, since the first may include loading compiled code.
    costs = {"seconds": min(seconds), "cells": round(np.mean(cells)), "trials": trials}
    rows = [
        {"workload": workload.name, "metres": workload.metres}
        | errors(np.array(estimates), workload.truth)
        | costs
        for workload, estimates in zip(asked, zip(*answers, strict=True), strict=True)
    ]
    return rows, release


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
