"""The choice among a file's layers, sheets or members."""

from collections.abc import Sequence

from geodp.domain.errors import GeodpError
from geodp.sources.layout import listed
from geodp.sources.names import folded


def choose_layer(
    file: str, plural: str, names: Sequence[str], likely: Sequence[str], asked: str | None
) -> str:
    """The one of ``names`` that was asked for, else the only one that is ``likely``."""
    if asked is not None:
        found = [n for n in names if n == asked] or [n for n in names if folded(n) == folded(asked)]
        if not found:
            raise GeodpError(f"{file} has no --layer {asked!r}. Its {plural} are: {listed(names)}.")
        return found[0]
    if not likely:
        raise GeodpError(f"{file} has no {plural} that hold data. Check that it is the right file.")
    if len(likely) > 1:
        raise GeodpError(f"{file} has several {plural}. Choose with --layer: {listed(likely)}.")
    return likely[0]
