"""What the stages of a build ask of the machines that run them.

A task gives a small summary, which goes to the driver, and blocks, which stay where they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from geodp.domain.arrays import Ints
from geodp.engine.spill import Block


class TaskContext:
    """What a running task may use. A dask worker spills and cancels by itself."""

    def keep(self, block: Block) -> Block:
        """Put a block aside for a later stage."""
        return block

    def advance(self, steps: int) -> None:
        """Report progress, and stop here if the build has been given up."""


@dataclass(frozen=True, repr=False)
class Task:
    """A call ``run(context, *inputs)``, with one input for each of ``needs``.

    A need is a dask Delayed, or what a runner's ``select`` or ``share`` gave. ``steps`` is what
    the task will report to ``TaskContext.advance`` in all.
    """

    run: Callable[..., Any]
    needs: Sequence[Any] = ()
    steps: int = 1


@dataclass(frozen=True, repr=False)
class Done:
    """A finished task: its summary, and a handle on its blocks for ``Runner.select``."""

    summary: Any
    blocks: Any


class Runner(Protocol):
    """Threads of this process, or the workers of a cluster."""

    threads: int

    def read(self, tasks: Sequence[Task]) -> list[Done]:
        """Like ``map``, for the tasks that read the input."""

    def map(self, tasks: Sequence[Task], label: str) -> list[Done]:
        """Run tasks that return a summary and a list of blocks."""

    def select(self, done: Done, choose: Callable[[list[Block]], Any]) -> Any:
        """A need that stands for ``choose(blocks)``. Only that much is moved to the task."""

    def share(self, value: Any) -> Any:
        """A need that stands for a value, which is sent once however many tasks take it."""

    def total(self, tasks: Sequence[Task]) -> Ints:
        """Run tasks that return arrays of one shape, and add those up."""


def even_groups(sizes: Sequence[int] | Ints, count: int) -> list[slice]:
    """Cut a list of sizes into at most ``count`` runs of about equal, positive sums.

    Examples
    --------
    >>> even_groups([2, 2, 0, 3, 1], 2)
    [slice(0, 2, None), slice(2, 5, None)]
    """
    before = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
    cuts = np.searchsorted(before, np.linspace(0, before[-1], count + 1)).tolist()
    return [slice(start, end) for start, end in pairwise(cuts) if before[start] < before[end]]
