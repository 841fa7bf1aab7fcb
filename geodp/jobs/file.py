"""Reading a job file. docs/jobs.md describes it."""

import glob
import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from string import Template
from typing import Any

from geodp.atomic import output_path
from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.job.tables import Zoning
from geodp.location import Location, Url, location

_SOURCES = ("build", "combine", "release")
_TABLES = ("parameters", *_SOURCES, "cap", "export", "query")
_PUBLIC_FILES = (
    *("region", "exclude", "workload", "prior", "zones"),
    *("regions", "boxes", "since", "outlines"),
)
_LARGEST_FILE = 1 << 20


@dataclass(frozen=True)
class Step:
    """An ``[[export]]`` or a ``[[query]]``, with its paths resolved."""

    kind: str
    output: Location
    options: dict[str, Any]
    overwrite: bool

    def __str__(self) -> str:
        return f"{self.kind} to {self.output}"


@dataclass(frozen=True, kw_only=True)
class JobFile:
    """A job file, with its parameters filled in and its build options checked.

    Attributes
    ----------
    source
        The table that says where the release comes from: ``build``, ``combine`` or ``release``.
    typed_inputs, inputs
        The inputs as written, and as found from the job file's folder.
    job, options
        For a build: its options as checked, and by name with public files as paths.
    """

    path: Path
    source: str
    typed_inputs: list[str]
    inputs: list[str]
    release: Location
    job: Job | None
    options: dict[str, Any]
    cap: Budget | None
    steps: list[Step]

    @property
    def anchor(self) -> Location:
        """The first file that the job writes, beside which it keeps its receipt and its lock."""
        return self.steps[0].output if self.source == "release" else self.release


def read_job(path: str | os.PathLike[str], parameters: Mapping[str, Any]) -> JobFile:
    """Read and check a job file. Its paths count from its own folder."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    tables = _load(path)
    with located(path.name):
        values = _parameters(_table(tables.pop("parameters", {})), parameters)
        tables = _filled(tables, values)
    (source,) = tables.keys() & _SOURCES
    with located(f"{path.name}, [{source}]"):
        options = _options(tables[source], path.parent)
        typed = [] if source == "release" else _inputs(options.pop("inputs", None))
        release = _release(options, path.parent, source)
        job = Job.from_options(**options) if source == "build" else None
    with located(f"{path.name}, [cap]"):
        cap = _cap(_table(tables["cap"]), job) if "cap" in tables else None
    steps = [step for kind in ("export", "query") for step in _steps(kind, tables, path)]
    if source == "release" and not steps:
        raise GeodpError(f"{path.name} has nothing to write. Add a [[query]] or an [[export]].")
    return JobFile(
        path=path,
        source=source,
        typed_inputs=typed,
        inputs=[_input(path.parent, text) for text in typed],
        release=release,
        job=job,
        options=options,
        cap=cap,
        steps=steps,
    )


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the job a mistake is."""
    try:
        yield
    except GeodpError as error:
        raise type(error)(f"{place}: {error}", error.private_note) from None


def _load(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE + 1)
        if len(text) > _LARGEST_FILE:
            raise GeodpError(f"{path} is over 1 MB, so it is no job file. Name a .toml file.")
        tables = tomllib.loads(text)
    except OSError as error:
        raise GeodpError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    except (UnicodeDecodeError, RecursionError):
        raise GeodpError(f"{path} is not TOML text. Save the job file as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise GeodpError(
            f"{path} is not valid TOML: {error}. Text goes in straight quotes, and a Windows "
            "path in single ones."
        ) from None
    with located(path.name):
        for name in tables:
            checks.one_of("table", name, _TABLES)
        if len(sources := tables.keys() & _SOURCES) != 1:
            raise GeodpError(
                f"It has {'more than one' if sources else 'none'} of the tables [build], [combine] "
                "and [release], and needs one. Start from an example in pipelines/."
            )
    return tables


def _table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise GeodpError("Expected a table here: a header in brackets, then name = value lines.")
    return value


def _parameters(defaults: dict[str, Any], given: Mapping[str, Any]) -> dict[str, str]:
    for name in given:
        if name not in defaults:
            declared = ", ".join(defaults) or "none"
            raise GeodpError(f"It has no parameter {name!r}. [parameters] declares: {declared}.")
    values = {}
    for name, value in {**defaults, **given}.items():
        if not isinstance(value, str | int | float | date | os.PathLike) or "\0" in str(value):
            raise GeodpError(f"The parameter {name} must be text, a number or a date.")
        values[name] = str(value)
        if not values[name].strip():
            raise GeodpError(f"The parameter {name} has no value. Pass {name}=VALUE.")
    return values


def _filled(value: Any, parameters: dict[str, str]) -> Any:
    """Substitute within strings that are already parsed, so a value can add no option."""
    if isinstance(value, dict):
        return {name: _filled(item, parameters) for name, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, parameters) for item in value]
    try:
        return Template(value).substitute(parameters) if isinstance(value, str) else value
    except (KeyError, ValueError):
        raise GeodpError(
            f"{value!r} uses a name that [parameters] does not declare. Declare it, or write $$ "
            "for a dollar sign."
        ) from None


def _options(table: Any, folder: Path) -> dict[str, Any]:
    options = {name.replace("-", "_"): value for name, value in _table(table).items()}
    if len(options) < len(table):
        raise GeodpError("An option is given twice, with - and with _. Keep one.")
    for name in _PUBLIC_FILES:
        if name in ("zones", "regions") and Zoning(zones=options.get(name)).is_tiling:
            continue
        if isinstance(options.get(name), str):
            options[name] = _place(folder, options[name])
    return options


def _inputs(value: Any) -> list[str]:
    inputs = value if isinstance(value, list) else [value]
    if not inputs or not all(isinstance(text, str) and text for text in inputs):
        raise GeodpError('Name the files to read, such as inputs = "trips/*.parquet".')
    return inputs


def _input(folder: Path, text: str) -> str:
    if "://" in text:
        return text
    text = os.path.expanduser(text)
    is_pattern = glob.escape(text) != text and not os.path.exists(folder / text)
    return os.path.join(glob.escape(str(folder)) if is_pattern else folder, text)


def _release(options: dict[str, Any], folder: Path, source: str) -> Location:
    """Take the release out of a table. Only that of a build has anything else left in it."""
    for name in () if source == "build" else options:
        checks.one_of("option", name, ("input",) if source == "release" else ("inputs", "output"))
    if source == "release":
        if not isinstance(text := options.pop("input", None), str) or not text or "\0" in text:
            raise GeodpError('Name the release to read, such as input = "march.geodp".')
        return _place(folder, text).resolve()
    if (release := _output(options, folder)).suffix != ".geodp":
        raise GeodpError("output is the release, so its name must end in .geodp.")
    return release


def _output(options: dict[str, Any], folder: Path) -> Location:
    text = options.pop("output", None)
    if not isinstance(text, str) or not text or "\0" in text:
        raise GeodpError('Name a file to write, with output = "PATH".')
    place = _place(folder, text)
    return output_path(place) if isinstance(place, Url) else Path(os.path.realpath(place))


def _place(folder: Path, text: str) -> Location:
    place = location(text)
    return place if isinstance(place, Url) else folder / place


def _cap(table: dict[str, Any], job: Job | None) -> Budget:
    if job is None:
        raise GeodpError("Only a [build] spends budget. Leave out this table.")
    for name in table:
        checks.one_of("option", name, ("epsilon", "delta", "mu"))
    if job.running.dataset is None:
        raise GeodpError('Name the data set to cap, with dataset = "NAME" under [build].')
    return Budget(**table)


def _steps(kind: str, tables: dict[str, Any], path: Path) -> Iterator[Step]:
    entries = tables.get(kind, [])
    for number, table in enumerate(entries if isinstance(entries, list) else [entries], 1):
        with located(f"{path.name}, [[{kind}]] {number}"):
            options = _options(table, path.parent)
            output = _output(options, path.parent)
            overwrite = checks.flag("overwrite", options.pop("overwrite", False))
        yield Step(kind, output, options, overwrite)
