"""Running a build's tasks on a dask.distributed cluster.

Blocks stay on the workers. When a worker dies, dask computes its blocks again, and since the
random picks are a function of one secret, they come out the same. If the input does not (a file
has changed, or a dask frame shuffles its rows), old and new picks must not be mixed, or a person
could count twice. So the driver notes each task's digest, and every later use checks it.
"""

import hashlib
import importlib.util
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import itemgetter
from typing import Any

import dask
from dask.delayed import Delayed
from distributed import Client, Future, KilledWorker, as_completed
from distributed.comm import CommClosedError, resolve_address

from geodp.domain.arrays import Ints
from geodp.domain.errors import GeodpError
from geodp.engine.spill import Block, loaded
from geodp.engine.tasks import Done, Task, TaskContext
from geodp.engine.terminal import progress_bar
from geodp.version import __version__

CONNECT_SECONDS = 10
_ADDED_AT_ONCE = 16


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise GeodpError(
            "A task of this build brought down several dask workers in turn, most likely for want "
            "of memory. Give each worker thread 2 GB, or split very large compressed files."
        ) from None
    except (CancelledError, CommClosedError):
        raise GeodpError(
            "The dask scheduler was lost or cancelled the build. Check its log, and run the build "
            "again."
        ) from None


class ClusterRunner:
    """The workers behind a client. See ``Runner``."""

    def __init__(self, client: Client, progress: bool) -> None:
        self.threads = max(sum(client.nthreads().values()), 1)
        self._client, self._progress = client, progress
        self._futures: weakref.WeakSet[Future] = weakref.WeakSet()

    def read(self, tasks: Sequence[Task]) -> list[Done]:
        return self.map(tasks, "Reading")

    @_explained()
    def map(self, tasks: Sequence[Task], label: str) -> list[Done]:
        outputs = [_delay(label.lower(), partial(_run, task.run), *task.needs) for task in tasks]
        notes = [_delay("summary", itemgetter(0), output) for output in outputs]
        futures = self._submit([*outputs, *notes])
        held, coming = futures[: len(tasks)], futures[len(tasks) :]
        with progress_bar(label, len(tasks), self._progress) as report:
            for future in as_completed(coming, loop=self._client.loop):
                future.result()  # A task's error ends the stage at once.
                report(1)
        return [
            Done(summary, (output, digest))
            for output, (summary, digest) in zip(held, self._client.gather(coming), strict=True)
        ]

    def select(self, done: Done, choose: Callable[[list[Block]], Any]) -> Delayed:
        output, digest = done.blocks
        return _delay("select", partial(_select, choose, digest), output)

    def share(self, value: Any) -> Delayed:
        return _delay("share", partial(itemgetter(0), [value]))

    @_explained()
    def total(self, tasks: Sequence[Task]) -> Ints:
        terms = [_delay("count", partial(task.run, TaskContext()), *task.needs) for task in tasks]
        while len(terms) > 1:
            starts = range(0, len(terms), _ADDED_AT_ONCE)
            terms = [_delay("add", _add, *terms[at : at + _ADDED_AT_ONCE]) for at in starts]
        return self._submit(terms)[0].result().copy()

    def close(self) -> None:
        """Drop every block from the workers' memory and disks."""
        for future in list(self._futures):
            future.release()

    def _submit(self, delayed: list[Delayed]) -> list[Future]:
        with warnings.catch_warnings():
            # It would tell the size of an input held in memory.
            warnings.filterwarnings("ignore", "Sending large graph")
            futures = self._client.compute(delayed, optimize_graph=False)
        self._futures.update(futures)
        return futures


@contextmanager
def cluster_runner(scheduler: "str | Client", progress: bool) -> Iterator[ClusterRunner]:
    """A runner on the caller's client, or on a connection of its own to an address."""
    with ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_connect(scheduler))
        assert isinstance(scheduler, Client)
        _check_installed(scheduler)
        runner = ClusterRunner(scheduler, progress)
        stack.callback(runner.close)
        yield runner


def _check_installed(client: Client) -> None:
    """Another version might name people or cells otherwise, and so break the limit."""

    def installed() -> str | None:  # Sent by value, so that it runs where geodp is missing.
        found = importlib.util.find_spec("geodp")
        return importlib.import_module("geodp.version").__version__ if found else None

    # An adaptive cluster has no worker to ask until it is given a task.
    workers = list(client.run(installed).values()) or [
        client.submit(installed, pure=False).result()
    ]
    if {client.run_on_scheduler(installed), *workers} != {__version__}:
        raise _other_version(__version__)


def _call_as(version: str, function: Callable[..., Any], *inputs: Any) -> Any:
    """Check a worker that may have joined late. One that cannot even load this drops out."""
    if version != __version__:
        raise _other_version(version)
    return function(*inputs)


def _other_version(wanted: str) -> GeodpError:
    return GeodpError(
        f"Install geodp {wanted} on the dask scheduler and on every worker. One of them has "
        "another version, or none."
    )


def _connect(address: str) -> Client:
    if address.startswith("tls://") and not dask.config.get("distributed.comm.tls.ca-file", None):
        raise GeodpError(
            f"{address} needs certificates. Name them under distributed.comm.tls in dask's "
            "configuration."
        )
    try:
        resolve_address(address)  # A client given a malformed address hangs when it is closed.
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise GeodpError(
            f"No dask scheduler answers at {address}. Check the address given to --scheduler, "
            "such as tcp://host:8786, or leave the option out to run on this machine."
        ) from None


def _delay(name: str, function: Callable[..., Any], *needs: Any) -> Delayed:
    call = dask.delayed(partial(_call_as, __version__, function), name, traverse=False)
    return call(*needs, dask_key_name=f"geodp-{name}-{uuid.uuid4().hex}")


def _run(run: Callable[..., Any], *inputs: Any) -> tuple[tuple[Any, bytes], list[Block]]:
    summary, blocks = run(TaskContext(), *inputs)
    digest = hashlib.sha256()
    for block in blocks:
        for column in block.values():
            digest.update(loaded(column).data)
    return (summary, digest.digest()), blocks


def _select(choose: Callable[[list[Block]], Any], digest: bytes, output: Any) -> Any:
    (_, found), blocks = output
    if found != digest:
        raise GeodpError(
            "A dask worker was lost, and the input was not the same when read again. Build from "
            "files that do not change, or write a shuffled or sampled dask frame to Parquet first."
        )
    return choose(blocks)


def _add(*terms: Ints) -> Ints:
    return sum(terms[1:], terms[0])
