"""Progress bars and exact notes, for a terminal only: in a log they would be a leak."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def show_on_terminal(note: str) -> None:
    """Print an exact fact about the input, unless standard error goes to a file or a pipe."""
    if sys.stderr.isatty():
        print(f"Not private, do not publish: {note} `geodp inspect` tells more.", file=sys.stderr)


@contextmanager
def progress_bar(label: str, steps: int, wanted: bool) -> Iterator[Callable[[int], None]]:
    """A function that moves the bar on by some steps. The bar is erased at the end."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(label, total=steps if steps > 1 else None)
        yield lambda more: bars.advance(bar, more)
