"""What a job has left to do, and the checks that come before anything is spent."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path

from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.urls import is_url, without_secrets
from geodp.jobs.file import JobFile, Step, located
from geodp.jobs.receipt import Receipt, digest, output_key
from geodp.jobs.rollup import is_combined, part_digests
from geodp.jobs.steps import check_step
from geodp.location import Location, Url, location
from geodp.upload import try_writing


@dataclass(frozen=True)
class Plan:
    """Whether to make the release, from which options or parts by digest, and the stale steps."""

    make: bool
    options: dict[str, str]
    steps: list[Step]


def check_outputs(file: JobFile) -> None:
    """Refuse an export or query that could not work, whatever has been done so far."""
    _check_places(file)
    _check_folder(file.anchor)
    for step in file.steps:
        with located(f"{file.path.name}, {step}"):
            _check_folder(step.output)
            check_step(step)


def make_plan(file: JobFile, receipt: Receipt, overwrite: bool) -> Plan:
    """Compare the job with its receipt. Refuse to replace what it did not write."""
    options, make = {}, False
    if file.job:
        options = _build_options(file, file.job)
        make = not _is_built(file.release, options, receipt, overwrite)
    elif file.source == "combine":
        options = part_digests(file)
        make = not is_combined(file, options, receipt, overwrite)
    else:
        receipt.release = digest(file.release)
    steps = []
    for step in file.steps:
        made_from = receipt.outputs.get(output_key(file.anchor, step.output))
        if step.output.exists() and made_from is None and not (overwrite or step.overwrite):
            raise GeodpError(
                f"{step.output} exists, and this job did not write it. Choose another name, or "
                f"add overwrite = true to its [[{step.kind}]]."
            )
        if make or not step.output.exists() or made_from != recipe(step, receipt):
            steps.append(step)
    return Plan(make, options, steps)


def recipe(step: Step, receipt: Receipt) -> str:
    """The digest of everything that an output is made from."""
    return digest([receipt.release, step.kind, step.options])


def _build_options(file: JobFile, job: Job) -> dict[str, str]:
    """The digest of each option that shapes the release, as checked, so that 1 is 1.0."""
    checked = {name: value for group in asdict(job).values() for name, value in group.items()}
    given = {name: checked[name] for name in file.options if name != "scheduler"}
    # A password could be found from its digest by guessing, and a new one changes no data.
    given["inputs"] = [_public(text) for text in file.typed_inputs]
    return {name: digest(_public(value)) for name, value in given.items()}


def _public(value: object) -> object:
    return without_secrets(value) if isinstance(value, str) and is_url(value) else value


def _is_built(
    release: Location, options: dict[str, str], receipt: Receipt, overwrite: bool
) -> bool:
    if not release.exists():
        return False
    if release.is_dir():
        raise GeodpError(f"{release} is a folder. Name a .geodp file as the build's output.")
    changed = sorted({name for name, _ in options.items() ^ receipt.options.items()})
    if digest(release) != receipt.release:
        problem = "exists, and this job has no record of building it"
    elif changed:
        problem = f"was built with other options (changed: {', '.join(changed)})"
    else:
        return True
    if overwrite:
        return False
    raise GeodpError(
        f"{release} {problem}. Choose a new output, or pass --overwrite to replace it. Either "
        "way the new build spends budget."
    )


def _check_places(file: JobFile) -> None:
    """No output may replace, hold or be taken for anything else that the job reads or writes."""
    options = [file.options, *(step.options for step in file.steps)]
    public = [value for table in options for value in table.values() if isinstance(value, Location)]
    inputs = [Path(os.path.realpath(text)) for text in file.inputs if "://" not in text]
    taken = [path.resolve() for path in (file.path, *public)] + inputs
    taken += [location(text) for text in file.inputs if "://" in text]
    outputs = [step.output for step in file.steps]
    (taken if file.source == "release" else outputs).insert(0, file.release)
    for output in outputs:
        for other in taken:
            is_input = other in inputs or isinstance(other, Url)
            matched = is_input and output != file.release and Path(output).match(str(other))
            if matched or output.is_relative_to(other) or other.is_relative_to(output):
                raise GeodpError(
                    f"{file.path.name}: the output {output} overlaps {other}, which the job also "
                    "uses. Give each output a place of its own."
                )
        taken.append(output)


def _check_folder(output: Location) -> None:
    """Missing folders are made when the job runs, so look at the nearest that exists."""
    if isinstance(output, Url):
        try_writing(output)
        return
    folder = next(parent for parent in output.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise GeodpError(f"Cannot write {output}: {folder} is not a writable folder.")
