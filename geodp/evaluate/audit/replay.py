"""The record-and-replay audit of a whole build, from file to release.

A build runs on one input while the curator's answers are recorded, and then on a neighbour
with those answers forced. If only noisy answers steer it, it must ask the same questions and
write the same bytes; and the exact values behind the answers must differ by no more than the
noise can hide.
"""

import io
import logging
import math
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import Any, NamedTuple

from geodp.accounting.conversions import gaussian_epsilon, gaussian_mu
from geodp.accounting.ledger import Ledger
from geodp.builder import build
from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError, MisreadError
from geodp.domain.job import Job
from geodp.evaluate.audit import bounding, neighbours, tables
from geodp.evaluate.audit.formats import FORMATS, Format, Rows
from geodp.evaluate.audit.neighbours import BOUNDS, BUDGETS, SETTINGS, NeighbourPair
from geodp.evaluate.audit.tape import Call, Diverged, Tape, privacy_loss

_COLUMN_OPTIONS = ("user", "time", "count_column", "slice_by")
# Counts of cells are quick and spend the whole budget. Thirty people are enough to find bounds.
_PLAIN_JOB = {"mechanism": "identity", "depth": 2, "epsilon": 50}


@dataclass(frozen=True)
class Replay:
    """The outcome for one mechanism, setting and kind of noise, or for one format.

    Attributes
    ----------
    loss
        The largest privacy loss over all neighbours, as a fraction of the promised ε or μ.
    faults
        What went wrong, for which neighbour.
    refusal
        Why the job was refused before any noise was drawn, whatever the rows.
    """

    loss: float = 0.0
    faults: tuple[str, ...] = ()
    refusal: str | None = None


class _Run(NamedTuple):
    calls: list[Call]
    outputs: dict[str, bytes]
    error: Exception | None

    @property
    def status(self) -> int:
        """The status with which the command line would exit."""
        return 0 if self.error is None else 2 if isinstance(self.error, GeodpError) else 1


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
    options = {"mechanism": mechanism, "max_cells": 64} | BUDGETS[noise]
    return _replay(neighbours.mechanism_pairs(SETTINGS[setting]), FORMATS["csv"], options, exports)


def table_audit(
    kind: str = "zones",
    unit: str = "row",
    noise: str = "laplace",
    exports: Sequence[str] = (".csv",),
) -> Replay:
    """Audit one of ``TABLES`` under one of ``UNITS`` and one of ``BUDGETS``.

    Examples
    --------
    >>> table_audit("people", "person").faults
    ()
    """
    setting = SETTINGS[checks.one_of("unit", unit, tables.UNITS)]
    setting = tables.setting_of(checks.one_of("table", kind, tables.TABLES), setting)
    result = _replay(tables.table_pairs(setting), tables.TRIPS, BUDGETS[noise], exports)
    return _must_run(result)


def bounding_audit(kind: str = "map", budget: str = "laplace") -> Replay:
    """Audit the bounds that geodp chooses itself, for one of ``BOUNDINGS`` and ``CHOICES``.

    Examples
    --------
    >>> bounding_audit("table", "gaussian").faults
    ()
    """
    setting = bounding.BOUNDINGS[checks.one_of("kind", kind, bounding.BOUNDINGS)]
    options = bounding.CHOICES[checks.one_of("budget", budget, bounding.CHOICES)]
    return _must_run(_replay(bounding.tier_pairs(setting), FORMATS["csv"], options))


def format_audit(name: str = "csv") -> Replay:
    """Audit the reading of one of ``FORMATS``, on every odd neighbour that it can express.

    Examples
    --------
    >>> format_audit("parquet").faults
    ()
    """
    format_ = FORMATS[checks.one_of("format", name, FORMATS)]
    if "deleted" in format_.holds:  # To refuse such a table is as safe as to read its live rows.
        return _replay(neighbours.stale_pairs(), format_, _PLAIN_JOB)
    pairs = (pair for pair in neighbours.format_pairs() if pair.needs in (None, *format_.holds))
    return _must_run(_replay(pairs, format_, _PLAIN_JOB))


def _must_run(result: Replay) -> Replay:
    refused = (f"the audit's own input was refused: {result.refusal}",) if result.refusal else ()
    return replace(result, faults=result.faults + refused)


def _replay(
    pairs: Iterable[NeighbourPair],
    format_: Format,
    options: Mapping[str, Any],
    exports: Sequence[str] = (),
) -> Replay:
    losses, faults, recorded, refusal = [0.0], [], {}, None
    with tempfile.TemporaryDirectory(prefix="geodp-audit-") as name:
        folder = Path(name, "run")
        for pair in pairs:
            job = _job({"bounds": BOUNDS, **options, **pair.setting}, format_)
            try:
                if (key := repr((pair.setting, pair.first))) not in recorded:
                    record = partial(_run, folder, format_, pair.first, job, exports, None)
                    recorded[key] = record()
                    if isinstance(recorded[key].error, MisreadError) and not pair.may_stop:
                        recorded[key] = record()  # A false alarm does not come twice.
                first = recorded[key]
                second = _run(folder, format_, pair.second, job, exports, first.calls)
                _compare(first, second)
                if first.status == 2 and not first.calls:
                    refusal = str(first.error)
                elif first.error and not (pair.may_stop and isinstance(first.error, MisreadError)):
                    raise Diverged(f"the audit's own input failed: {first.error!r}")
                if pair.units < math.inf:
                    loss = _loss(first.calls, second.calls, job.budget)
                    losses.append(loss / max(pair.units, 1))
                    _check_loss(loss, pair.units)
            except Diverged as fault:
                faults.append(f"{pair.name}: {fault}")
    return Replay(max(losses), tuple(faults), refusal)


def _loss(first: Sequence[Call], second: Sequence[Call], budget: Budget) -> float:
    """As a fraction of the budget. Under (ε, δ), pure steps may come before the Gaussian ones."""
    if budget.epsilon is None:
        return privacy_loss(first, second, True) / gaussian_mu(budget)
    gates = [call.gate for call in first]
    at = gates.index("gaussian") if budget.delta and "gaussian" in gates else len(gates)
    pure, mu = (
        privacy_loss(first[:at], second[:at], False),
        privacy_loss(first[at:], second[at:], True),
    )
    return (
        pure + (gaussian_epsilon(mu, budget.delta) if mu and budget.delta else 0)
    ) / budget.epsilon


def _job(options: dict[str, Any], format_: Format) -> Job:
    for option in options.keys() & _COLUMN_OPTIONS:
        options[option] = format_.names.get(options[option], options[option])
    return Job.from_options(**options, **format_.options)


def _compare(first: _Run, second: _Run) -> None:
    if first.status != second.status:
        raise Diverged(
            f"the exit status differs, {first.status} against {second.status}: "
            f"{first.error or second.error!r}"
        )
    if len(first.calls) != len(second.calls):
        raise Diverged("the runs make different numbers of calls to the curator")
    for name in sorted(first.outputs | second.outputs):
        if first.outputs.get(name) != second.outputs.get(name):
            raise Diverged(f"the {name} differs, though all answers were alike")


def _check_loss(loss: float, units: float) -> None:
    if loss > units + 1e-9:
        raise Diverged(
            f"the privacy loss is {loss / units:.3f} times the promise"
            if units
            else "rows that the job leaves out reach the curator's noise"
        )


def _run(
    folder: Path,
    format_: Format,
    rows: Rows,
    job: Job,
    exports: Sequence[str],
    forced: list[Call] | None,
) -> _Run:
    """Build in the same place every time, with a new ledger, and collect all that comes out."""
    rmtree(folder, ignore_errors=True)
    (folder / "input").mkdir(parents=True)
    points, ledger = format_.write(folder / "input", rows), Ledger(folder / "ledger.sqlite")

    def must_be_charged() -> None:
        if not tape.calls and not ledger.accounts():
            raise Diverged("noise is drawn before the ledger is charged")

    tape, outputs, error = Tape(forced, must_be_charged), {}, None
    with _captured() as log:
        try:
            release = build(points, job, ledger=ledger, noise=tape)
        except Diverged:
            raise
        except Exception as stop:
            error = stop
            outputs["error"] = f"{type(stop).__name__}: {stop}".encode()
        else:
            release.save(path := folder / "release.geodp")
            outputs["release"] = path.read_bytes()
            for ending in exports:
                release.export(path := folder / f"export{ending}")
                outputs[f"{ending} export"] = path.read_bytes()
    return _Run(tape.calls, outputs | {"log": log.getvalue().encode()}, error)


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
