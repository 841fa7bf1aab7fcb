"""Running out of memory: foreseeing it before a build's charge, and knowing it afterwards."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from geodp.domain.errors import GeodpError
from geodp.domain.limits import DEFAULT_CELLS

GRID_CELL_BYTES, TREE_CELL_BYTES = 200, 350
"""Rough upper estimates of how much a build's peak memory grows with each cell."""
ENTRY_BYTES, VALUED_ENTRY_BYTES = 220, 400
"""The same for each entry of a table, without a value and with one."""
_OTHER_BYTES = 200 << 20

_SHORTAGE = re.compile(
    r"bad_alloc|out of memory|(cannot|can't|failed to|unable to) allocate|allocation (error|fail)"
    r"|failed to map segment|can't start new thread|failed to launch worker thread",
    re.IGNORECASE,
)
"""How GEOS, GDAL, PROJ, Arrow, zstd and the loading of a library or thread say it."""


class OutOfMemoryError(GeodpError, MemoryError):
    """The machine, or a limit on this process, allowed too little."""


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    """Raise :class:`OutOfMemoryError` in place of any error that comes of a lack of memory."""
    earlier = sys.exception()
    try:
        yield
    except Exception as error:
        if not _is_shortage(error, earlier):
            raise
        raise OutOfMemoryError(
            "geodp ran out of memory. Allow it more, or ask for less at once: fewer cells, zones, "
            "regions or slices."
        ) from None


def _is_shortage(error: BaseException | None, earlier: BaseException | None) -> bool:
    while error is not None and error is not earlier:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
            return True
        # These may quote a name or a value, which could say anything.
        quotes = isinstance(error, ValueError | LookupError) or getattr(error, "filename", None)
        if not quotes and _SHORTAGE.search(str(error)):
            return True
        error = error.__cause__ or error.__context__
    return False


def check_cells_fit(cells: int, cell_bytes: int, remedy: str, what: str = "cells") -> None:
    """Sizes up to the default pass, since most builds end far below it."""
    if cells > DEFAULT_CELLS and (needed := _OTHER_BYTES + cells * cell_bytes) > memory_limit():
        raise GeodpError(
            f"{cells:,} {what} take about {needed / 1e9:.1f} GB of memory, and this process may "
            f"use {memory_limit() / 1e9:.1f} GB. {remedy}"
        )


def memory_limit() -> int:
    """The least of the machine's memory, a container's limit, and the limits set with ulimit."""
    from distributed import system

    limits = [system.memory_limit()]
    if sys.platform != "win32":
        import resource

        limits += [
            resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
        ]
    return min(limit for limit in limits if limit > 0)
