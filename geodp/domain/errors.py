"""Errors that the user can mend.

A message names the cause and the remedy. It may repeat what the user typed, and never a value
from the data. It names options as flags, and :mod:`geodp.domain.spelling` respells them for
Python and job files.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from geodp.domain.spelling import CURRENT, Spelling


class GeodpError(ValueError):
    """A mistake in the options or the input. The command line exits with status 2."""

    spelling: Spelling | None = None
    """That of the call which failed, if it had its own."""

    def __str__(self) -> str:
        return (self.spelling or CURRENT.get()).apply(super().__str__())


class BudgetError(GeodpError):
    """Going on would spend more privacy budget than is allowed."""


class MisreadError(GeodpError):
    """The first stage found next to nothing usable, so the build stopped."""


@contextmanager
def spelled_as(spelling: Spelling) -> Iterator[None]:
    """Name options in this way in a block's messages, and in an error that leaves it."""
    token = CURRENT.set(spelling)
    try:
        yield
    except GeodpError as error:
        error.spelling = error.spelling or spelling
        raise
    finally:
        CURRENT.reset(token)
