"""Loops compiled by numba, without paying for its import until one runs."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import update_wrapper
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_unregistered: list[tuple[Callable[..., Any], dict[str, bool]]] = []
_lock = threading.Lock()


def jitable(function: Function) -> Function:
    """Let kernels call a plain function, which stays callable from Python."""
    _unregistered.append((function, {"_nrt": True}))
    return function


def jitable_without_allocation(function: Function) -> Function:
    """For a function that makes and returns no array. Its calls then count no references."""
    _unregistered.append((function, {"_nrt": False}))
    return function


class Kernel:
    """Decorator: compile on first call, cache on disk if possible, and release the GIL.

    ``interpreted`` is the same function uncompiled, for jobs so small that they finish
    before numba would have loaded.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.interpreted = function
        self._compiled: Callable[..., Any] | None = None

    @property
    def loaded(self) -> bool:
        return self._compiled is not None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            with _lock:
                self._compiled = self._compiled or _compile(self.interpreted, cache=True)
        try:
            return self._compiled(*arguments)
        except OSError:  # A kernel opens no file, so the cache's disk is full or closed to us.
            with _lock:
                self._compiled = _compile(self.interpreted, cache=False)
            return self._compiled(*arguments)

    def __reduce__(self) -> str:
        return self.interpreted.__qualname__


def _compile(function: Callable[..., Any], cache: bool) -> Callable[..., Any]:
    import numba.extending

    while _unregistered:
        callee, options = _unregistered.pop()
        numba.extending.register_jitable(**options)(callee)
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    if cache:
        with suppress(RuntimeError):  # There is no folder to write in, as in many containers.
            compiled.enable_caching()
    return compiled


def in_threads(work: Callable[[slice], object], length: int, chunk: int) -> None:
    """Call ``work`` on consecutive slices of ``range(length)``, on every core."""
    chunks = [slice(start, start + chunk) for start in range(0, length, chunk)]
    if len(chunks) == 1:
        work(chunks[0])
        return
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(work, chunks))
