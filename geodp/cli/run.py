"""``geodp run``."""

import logging
import time
from pathlib import Path

from geodp.domain.errors import GeodpError, spelled_as
from geodp.domain.spelling import Spelling


def run(job: Path, /, *parameters: str, dry_run: bool = False, overwrite: bool = False) -> None:
    """Run a batch job from a TOML file: a build or a roll-up, then its exports and queries.

        geodp run pipelines/daily_pickups.toml date=2024-03-02

    A finished job spends nothing when it is run again, and a failed one resumes.

    Parameters
    ----------
    job
        The job file. Paths in it count from its own folder.
    parameters
        NAME=VALUE for each of the file's parameters that you want to set.
    dry_run
        Check the job, the input's header and the ledger, and say what would be done.
    overwrite
        Replace a release built with other options, which spends budget again, and files that
        this job did not write.
    """
    from geodp import jobs

    values: dict[str, str] = {}
    for parameter in parameters:
        name, equals, value = parameter.partition("=")
        if not equals or name in values:
            raise GeodpError(f"Give each parameter once, as in date=2024-03-02, not {parameter!r}.")
        values[name] = value
    for handler in logging.getLogger("geodp").handlers:
        handler.setFormatter(_Stamped())
    with spelled_as(Spelling(flags=("overwrite", "dry-run"))):
        jobs.run(job, values, dry_run=dry_run, overwrite=overwrite)


class _Stamped(logging.Formatter):
    """Each line with its time in UTC and its level."""

    def format(self, record: logging.LogRecord) -> str:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        lines = record.getMessage().splitlines()
        return "\n".join(f"{stamp} {record.levelname} {line}" for line in lines)
