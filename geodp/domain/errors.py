"""Errors that the user can mend.

A message names the cause and the remedy. It may repeat what the user typed, and never a value
from the data. It names options as flags, and :mod:`geodp.domain.spelling` respells them for
Python and job files.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from geodp.domain.spelling import CURRENT, Spelling
from geodp.domain.urls import redacted


class GeodpError(ValueError):
    """A mistake in the options or the input. The command line exits with status 2.

    Any URL in the message loses its login and its query.

    Attributes
    ----------
    private_note
        What helps to mend the mistake but must stay out of logs, such as the name of a file that
        a glob found. The command line shows it on a terminal only.
    """

    def __init__(self, message: str = "", private_note: str | None = None) -> None:
        super().__init__(redacted(str(message)))
        self.private_note = private_note and redacted(private_note)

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
