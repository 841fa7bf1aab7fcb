"""The choice among a file's layers, sheets or members."""

from collections.abc import Sequence

from geodp.domain.errors import GeodpError
from geodp.sources.layout import listed
from geodp.sources.names import folded
from geodp.sources.naming import Unnamed


def choose_layer(
    file: str,
    plural: str,
    names: Sequence[str],
    likely: Sequence[str],
    asked: str | None,
    hide: bool = False,
) -> str:
    """The one of ``names`` that was asked for, else the only one that is ``likely``.

    Messages leave the names out if told to ``hide`` them, or if the file's own name is private:
    a layer is often named after its file.
    """

    def shown(choices: Sequence[str]) -> str:
        is_hidden = hide or isinstance(file, Unnamed)
        return "`geodp inspect` lists them" if is_hidden else listed(choices)

    if asked is not None:
        found = [n for n in names if n == asked] or [n for n in names if folded(n) == folded(asked)]
        if not found:
            raise GeodpError(f"{file} has no --layer {asked!r}. Its {plural} are: {shown(names)}.")
        return found[0]
    if not likely:
        raise GeodpError(f"{file} has no {plural} that hold data. Check that it is the right file.")
    if len(likely) > 1:
        raise GeodpError(f"{file} has several {plural}. Choose with --layer: {shown(likely)}.")
    return likely[0]
