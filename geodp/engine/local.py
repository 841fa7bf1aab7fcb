"""Running a build's tasks on this machine."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    ThreadPoolExecutor,
    as_completed,
)
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from operator import iadd
from typing import Any

from geodp.domain.arrays import Ints
from geodp.domain.errors import GeodpError
from geodp.engine.spill import Block, BlockStore
from geodp.engine.tasks import Done, Task, TaskContext
from geodp.engine.terminal import progress_bar

SCHEDULERS = ("threads", "processes", "synchronous")

_MOST_THREADS = 8  # Each needs memory of its own, and more would mostly wait for the GIL.


class _LocalContext(TaskContext):
    """One stage's use of the store. Its spill file goes when the stage's blocks do."""

    def __init__(
        self, store: BlockStore, over: threading.Event, report: Callable[[int], None]
    ) -> None:
        self._store, self._over, self._report = store, over, report
        self._file = store.new_file()

    def keep(self, block: Block) -> Block:
        return self._store.keep(block, self._file)

    def advance(self, steps: int) -> None:
        if self._over.is_set():
            raise CancelledError
        self._report(steps)


class LocalRunner:
    """A pool of threads, with blocks that spill. See ``Runner``.

    Dask schedules the tasks that need its collections. Those that read files need no graph, and
    start before it would have loaded.
    """

    def __init__(self, pool: Executor, threads: int, in_processes: bool, progress: bool) -> None:
        self.threads = threads
        self.store, self.over = BlockStore(), threading.Event()
        self._pool, self._in_processes, self._progress = pool, in_processes, progress

    def read(self, tasks: Sequence[Task]) -> list[Done]:
        with ExitStack() as stack:
            if self._in_processes:
                processes = stack.enter_context(_process_pool(self.threads))
                tasks = [Task(partial(_in_process, processes, task), task.needs) for task in tasks]
            return self._run(tasks, "Reading", lazy=any(task.needs for task in tasks))

    def map(self, tasks: Sequence[Task], label: str) -> list[Done]:
        return self._run(tasks, label, lazy=False)

    def select(self, done: Done, choose: Callable[[list[Block]], Any]) -> Any:
        return choose(done.blocks)

    def share(self, value: Any) -> Any:
        return value

    def total(self, tasks: Sequence[Task]) -> Ints:
        each = self._pool.map if min(len(tasks), self.threads) > 1 else map
        return reduce(iadd, each(lambda task: task.run(TaskContext(), *task.needs), tasks))

    def _run(self, tasks: Sequence[Task], label: str, lazy: bool) -> list[Done]:
        with progress_bar(label, sum(task.steps for task in tasks), self._progress) as report:
            context = _LocalContext(self.store, self.over, report)
            if lazy:
                results = self._compute(
                    [(partial(task.run, context), task.needs) for task in tasks]
                )
            elif min(len(tasks), self.threads) > 1:
                futures = [self._pool.submit(task.run, context, *task.needs) for task in tasks]
                for future in as_completed(futures):
                    future.result()  # The first failure ends the build.
                results = [future.result() for future in futures]
            else:
                results = [task.run(context, *task.needs) for task in tasks]
        return [Done(*result) for result in results]

    def _compute(self, calls: list[tuple[Callable[..., Any], Sequence[Any]]]) -> list[Any]:
        import dask
        import dask.threaded

        delayed = [
            dask.delayed(run, "geodp", pure=False, traverse=False)(*needs) for run, needs in calls
        ]
        threaded = partial(dask.threaded.get, pool=self._pool)
        get = threaded if self.threads > 1 else dask.get
        return list(dask.compute(*delayed, scheduler=get, optimize_graph=False))


@contextmanager
def local_runner(scheduler: str, progress: bool) -> Iterator[LocalRunner]:
    """A runner whose threads and files end with the block, whatever ends it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    threads = 1 if scheduler == "synchronous" else min(cores or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads, "geodp")
    runner = LocalRunner(pool, threads, scheduler == "processes" and _may_spawn(), progress)
    try:
        yield runner
    finally:
        runner.over.set()
        pool.shutdown(cancel_futures=True)
        runner.store.close()


def _may_spawn() -> bool:
    """A worker of a multiprocessing pool, or of Celery, may start no processes of its own."""
    import multiprocessing

    return not multiprocessing.current_process().daemon


@contextmanager
def _process_pool(size: int) -> Iterator[Executor]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    try:
        with ProcessPoolExecutor(size, multiprocessing.get_context("spawn")) as pool:
            yield pool
    except BrokenExecutor:
        raise GeodpError(
            "A reading process ended early. In a script, start the build under "
            '`if __name__ == "__main__":`. Otherwise leave out --scheduler processes.'
        ) from None


def _in_process(
    pool: Executor, task: Task, context: TaskContext, *inputs: Any
) -> tuple[Any, list[Block]]:
    import cloudpickle

    call = cloudpickle.dumps(partial(task.run, TaskContext(), *inputs))
    summary, blocks = pool.submit(_call_pickled, call).result()
    context.advance(1)
    return summary, [context.keep(block) for block in blocks]


def _call_pickled(call: bytes) -> Any:
    import cloudpickle

    return cloudpickle.loads(call)()
