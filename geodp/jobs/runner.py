"""Running a job so that it can be run again: the budget is spent once, and the rest resumes."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import locket

from geodp.accounting.estimand import total_words
from geodp.accounting.ledger import Ledger
from geodp.accounting.periods import Periods
from geodp.accounting.spending import Cap, Subject
from geodp.api.combining import combine
from geodp.api.release import Release, open_release
from geodp.atomic import atomic_output
from geodp.domain.axes.selection import describe
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.urls import canonical_url
from geodp.jobs.file import JobFile, Step, located, read_job
from geodp.jobs.plan import Plan, check_outputs, make_plan, recipe
from geodp.jobs.receipt import Receipt, beside, digest, output_key
from geodp.jobs.rehearsal import blank_release, rehearse_step, try_step
from geodp.jobs.rollup import parts_of
from geodp.jobs.steps import write_step
from geodp.location import Location, Url

log = logging.getLogger("geodp")


@dataclass(frozen=True)
class Outcome:
    """What a run did or, for a dry run, would do.

    Attributes
    ----------
    release
        The release file, for :func:`geodp.open`.
    built
        Whether this run built it, and so spent budget.
    written
        The exports and queries that this run wrote. The others were up to date.
    """

    release: Location
    built: bool
    written: list[Location]


def run(
    path: str | os.PathLike[str],
    parameters: Mapping[str, Any] | None = None,
    *,
    dry_run: bool = False,
    overwrite: bool = False,
) -> Outcome:
    """Run a job file, doing only what is not yet done. Progress goes to the logger ``geodp``.

    Parameters
    ----------
    parameters
        Values for the file's ``[parameters]``, such as ``{"date": "2024-03-02"}``.
    dry_run
        Make every check that needs no rows, and write and spend nothing.
    overwrite
        Replace a release that was built with other options, and files that the job did not write.
    """
    file = read_job(path, parameters or {})
    try:
        check_outputs(file)
        with nullcontext() if dry_run else _locked(file.anchor):
            receipt = Receipt.of(file.anchor)
            plan = make_plan(file, receipt, overwrite)
            if plan.make and file.job:
                _rehearse(file, file.job)
            elif not plan.make and file.source != "release":
                log.info("%s is up to date: nothing to spend.", file.release)
            if dry_run and not (plan.make and file.job):
                _try_out(file, plan)
            if dry_run:
                _announce(file, plan)
            else:
                _carry_out(file, plan, receipt)
    except OSError as error:
        place = error.filename or file.release.parent
        raise GeodpError(f"Cannot use {place}: {error.strerror}. Check the path.") from None
    built = plan.make and file.job is not None
    return Outcome(file.release, built, [step.output for step in plan.steps])


@contextmanager
def _locked(release: Location) -> Iterator[None]:
    """Let one run at a time work on a release. The system frees the lock of a killed run."""
    if isinstance(release, Url):  # A store has no locks, so runs meet at their ledger.
        release = Ledger().path.with_name(digest(canonical_url(os.fspath(release))))
    release.parent.mkdir(parents=True, exist_ok=True)
    path = str(beside(release, "lock"))
    try:
        (lock := locket.lock_file(path, timeout=0)).acquire()
    except locket.LockError:
        log.info("Waiting for another run of this job to finish.")
        (lock := locket.lock_file(path)).acquire()
    try:
        yield
    finally:
        lock.release()


def _rehearse(file: JobFile, job: Job) -> None:
    from geodp.builder import check

    _apply_cap(file, job, ledger := Ledger(), dry_run=True)
    crs = check(file.inputs, job, ledger=ledger)
    if not file.steps:
        return
    blank = blank_release(job, crs)
    for step in file.steps:
        with located(f"{file.path.name}, {step}"):
            rehearse_step(step, job, blank)


def _try_out(file: JobFile, plan: Plan) -> None:
    """With nothing to spend, a dry run can use the real release."""
    release = combine(parts_of(file)) if plan.make else open_release(file.release)
    for step in plan.steps:
        with located(f"{file.path.name}, {step}"):
            try_step(step, release)


def _announce(file: JobFile, plan: Plan) -> None:
    if plan.make and (job := file.job):
        log.info("Would build %s, spending %s for %s.", file.release, job.budget, job.unit)
    elif plan.make:
        log.info("Would combine %d releases into %s.", len(plan.options), file.release)
    for step in plan.steps:
        log.info("Would write the %s.", step)
    log.info("Dry run: the job is valid. Nothing was spent or written.")


def _carry_out(file: JobFile, plan: Plan, receipt: Receipt) -> None:
    if not plan.make:
        release = open_release(file.release)
    elif file.job:
        release = _build(file, file.job, plan, receipt)
    else:
        release = _combine(file, plan, receipt)
    failures = []
    for step in plan.steps:
        try:
            _write(file, step, release, receipt)
        except GeodpError as error:
            failures.append(f"The {step} failed: {error}")
    if failures:
        failures.append("The release is kept: run the job again to resume, at no cost in budget.")
        raise GeodpError("\n".join(failures))
    written, fresh = len(plan.steps), len(file.steps) - len(plan.steps)
    outputs = f": {written} written, {fresh} up to date" if file.steps else ""
    log.info("Finished%s.", outputs)


def _build(file: JobFile, job: Job, plan: Plan, receipt: Receipt) -> Release:
    from geodp.builder import build, build_warnings
    from geodp.builder.rescue import rescuing

    _apply_cap(file, job, ledger := Ledger(), dry_run=False)
    log.info("Building %s with %s for %s.", file.release, job.budget, job.unit)
    release = build(file.inputs, job, ledger=ledger)
    with rescuing(release):
        _save(file, release, plan, receipt)
    for message in build_warnings(release.manifest):
        log.warning("%s", message)
    return release


def _combine(file: JobFile, plan: Plan, receipt: Receipt) -> Release:
    release = combine(parts := parts_of(file))
    manifest = release.manifest
    log.info(
        "Combined %d releases: together %s for %s.", len(parts), manifest.budget, manifest.unit
    )
    _save(file, release, plan, receipt)
    return release


def _save(file: JobFile, release: Release, plan: Plan, receipt: Receipt) -> None:
    # The receipt goes first, so that no crash leaves a release that the job would not recognise.
    with atomic_output(file.release, overwrite=True) as draft:
        release.save(draft)
        receipt.options, receipt.release = plan.options, digest(draft)
        receipt.save(file.release)
    log.info("Wrote %s. Total: %s.", file.release, total_words(release.content))
    if release.slices:
        log.info("Slices: %s", describe(release.manifest))


def _write(file: JobFile, step: Step, release: Release, receipt: Receipt) -> None:
    key, made_from = output_key(file.anchor, step.output), recipe(step, receipt)
    receipt.outputs[key] = ""
    receipt.save(file.anchor)
    if isinstance(step.output, Path):
        step.output.parent.mkdir(parents=True, exist_ok=True)
    write_step(step, release)
    receipt.outputs[key] = made_from
    receipt.save(file.anchor)
    log.info("Wrote the %s.", step)


def _apply_cap(file: JobFile, job: Job, ledger: Ledger, dry_run: bool) -> None:
    if file.cap and job.running.dataset is not None:
        cap = Cap(file.cap, Subject(job.unit, job.protection.user, job.reading.time_source))
        ledger.require(job.running.dataset, cap, job.budget, Periods.of(job), dry_run)
