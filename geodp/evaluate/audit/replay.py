"""The record-and-replay audit of a whole build, from file to release.

A build runs on one input while the curator's answers are recorded, and then on a neighbour
with those answers forced. If only noisy answers steer it, it must ask the same questions and
write the same bytes; and the exact values behind the answers must differ by no more than the
noise can hide.
"""

import io
import logging
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from geodp.accounting.conversions import gaussian_mu
from geodp.accounting.ledger import Ledger
from geodp.builder import build, check
from geodp.domain.errors import GeodpError, MisreadError
from geodp.domain.job import Job
from geodp.evaluate.audit.neighbours import BOUNDS, BUDGETS, HEADER, SETTINGS, pairs
from geodp.evaluate.audit.tape import Call, Diverged, Tape, privacy_loss


@dataclass(frozen=True)
class Replay:
    """The outcome for one mechanism, setting and kind of noise.

    Attributes
    ----------
    loss
        The largest privacy loss over all neighbours, as a fraction of the promised ε or μ.
    faults
        What went wrong, for which neighbour.
    refusal
        Why the mechanism does not take this job; it then reads no data.
    """

    loss: float = 0.0
    faults: tuple[str, ...] = ()
    refusal: str | None = None


class _Run(NamedTuple):
    calls: list[Call]
    outputs: dict[str, bytes]


def replay_audit(
    mechanism: Any = "auto",
    setting: str = "row",
    noise: str = "laplace",
    exports: Sequence[str] = (".csv",),
) -> Replay:
    """Audit a mechanism, your own included, under one of ``SETTINGS`` and one of ``BUDGETS``.

    Examples
    --------
    >>> replay_audit("uniform-grid", "person").faults
    ()
    """
    options = {"bounds": BOUNDS, "max_cells": 64} | SETTINGS[setting] | BUDGETS[noise]
    job = Job.from_options(mechanism=mechanism, **options)
    promise = gaussian_mu(job.budget) if job.budget.gaussian else job.budget.epsilon or 0
    losses, faults, recorded = [0.0], [], {}
    with tempfile.TemporaryDirectory(prefix="geodp-audit-") as name:
        folder = Path(name)
        try:
            check(_write(folder, []), job, ledger=None)
        except GeodpError as error:
            return Replay(refusal=str(error))
        for pair in pairs(job):
            try:
                if (key := tuple(pair.first)) not in recorded:
                    recorded[key] = _run(folder, pair.first, job, exports, None)
                first = recorded[key]
                second = _run(folder, pair.second, job, exports, first.calls)
                _compare(first, second)
                if not pair.neighbours:
                    continue
                losses.append(
                    privacy_loss(first.calls, second.calls, job.budget.gaussian) / promise
                )
                if losses[-1] > 1 + 1e-9:
                    raise Diverged(f"the privacy loss is {losses[-1]:.3f} times the promise")
            except Diverged as fault:
                faults.append(f"{pair.name}: {fault}")
    return Replay(max(losses), tuple(faults))


def _compare(first: _Run, second: _Run) -> None:
    if len(first.calls) != len(second.calls):
        raise Diverged("the runs make different numbers of calls to the curator")
    for name in sorted(first.outputs | second.outputs):
        if first.outputs.get(name) != second.outputs.get(name):
            raise Diverged(f"the {name} differs, though all answers were alike")


def _run(
    folder: Path, lines: list[str], job: Job, exports: Sequence[str], forced: list[Call] | None
) -> _Run:
    """Build in the same place every time, with a new ledger, and collect all that comes out."""
    outputs, error = {}, ""
    with tempfile.TemporaryDirectory(dir=folder) as scratch, _captured() as log:
        ledger = Ledger(Path(scratch, "ledger.sqlite"))

        def must_be_charged() -> None:
            if not tape.calls and not ledger.accounts():
                raise Diverged("noise is drawn before the ledger is charged")

        tape = Tape(forced, must_be_charged)
        try:
            release = build(_write(folder, lines), job, ledger=ledger, noise=tape)
        except GeodpError as stop:
            if forced is None and not (isinstance(stop, MisreadError) and len(lines) < 10):
                raise Diverged(f"the audit's own input was refused: {stop}") from None
            error = str(stop)
        else:
            release.save(path := Path(scratch, "release.geodp"))
            outputs["release"] = path.read_bytes()
            for ending in exports:
                release.export(path := Path(scratch, f"export{ending}"))
                outputs[f"{ending} export"] = path.read_bytes()
    return _Run(tape.calls, outputs | {"log": (log.getvalue() + error).encode()})


def _write(folder: Path, lines: list[str]) -> list[Path]:
    """Deal the lines into two files, so that people span both."""
    paths = [folder / "even.csv", folder / "odd.csv"]
    for start, path in enumerate(paths):
        path.write_text("\n".join([HEADER, *lines[start::2], ""]))
    return paths


@contextmanager
def _captured() -> Iterator[io.StringIO]:
    """Everything printed, warned of, or logged by geodp at any level."""
    text, log = io.StringIO(), logging.getLogger("geodp")
    level, before = log.level, (log.handlers, log.propagate)
    log.handlers, log.propagate = [logging.StreamHandler(text)], False
    log.setLevel(logging.DEBUG)
    try:
        with redirect_stdout(text), redirect_stderr(text):
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                # Libraries issue these once, on import, or whenever garbage is collected.
                for category in (DeprecationWarning, ImportWarning, ResourceWarning):
                    warnings.simplefilter("ignore", category)
                yield text
            text.writelines(str(warning.message) for warning in warned)
    finally:
        log.handlers, log.propagate = before
        log.setLevel(level)
