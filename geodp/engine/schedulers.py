"""The choice between this machine and a cluster."""

import sys
from contextlib import AbstractContextManager, suppress
from typing import Any

from geodp.domain.errors import GeodpError
from geodp.engine.local import SCHEDULERS, local_runner
from geodp.engine.tasks import Runner


def open_runner(scheduler: Any = None, progress: bool = False) -> AbstractContextManager[Runner]:
    """A runner whose blocks are all dropped when its ``with`` block ends.

    Parameters
    ----------
    scheduler
        One of ``SCHEDULERS``, or a dask.distributed address or client. By default the active
        client, else threads.
    progress
        Whether to show progress bars, if standard error is a terminal.
    """
    distributed = sys.modules.get("distributed")  # Without it there can be no client.
    if scheduler is None and distributed:
        with suppress(ValueError):
            scheduler = distributed.default_client()
    if scheduler is None or scheduler in SCHEDULERS:
        return local_runner(scheduler or "threads", progress)
    is_address = isinstance(scheduler, str) and ":" in scheduler
    if not (is_address or (distributed and isinstance(scheduler, distributed.Client))):
        raise GeodpError(
            "--scheduler takes the address of a dask scheduler, such as tcp://host:8786, or one "
            f"of {', '.join(SCHEDULERS)}, not {scheduler!r}."
        )
    from geodp.engine.cluster import cluster_runner

    return cluster_runner(scheduler, progress)
