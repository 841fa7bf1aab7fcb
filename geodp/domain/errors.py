"""Errors that the user can mend.

A message names the cause and the remedy. It may repeat what the user typed, and never a value
from the data.
"""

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


class BudgetError(GeodpError):
    """Going on would spend more privacy budget than is allowed."""


class MisreadError(GeodpError):
    """The first stage found next to nothing usable, so the build stopped."""
