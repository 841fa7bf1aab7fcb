"""Refusing, before the charge, a size of release that this machine has no memory for."""

import sys

from geodp.domain.errors import GeodpError
from geodp.domain.limits import DEFAULT_CELLS

GRID_CELL_BYTES, TREE_CELL_BYTES = 200, 350
"""Rough upper estimates of how much a build's peak memory grows with each cell."""
_OTHER_BYTES = 200 << 20


def check_cells_fit(cells: int, cell_bytes: int, remedy: str) -> None:
    """Sizes up to the default pass, since most builds end far below it."""
    if cells > DEFAULT_CELLS and (needed := _OTHER_BYTES + cells * cell_bytes) > memory_limit():
        raise GeodpError(
            f"{cells:,} cells take about {needed / 1e9:.1f} GB of memory, and this process may "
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
