"""What messages call a file. With a file for each person, its name tells who is in the data."""

from collections.abc import Iterator
from contextlib import contextmanager

from geodp.domain.errors import GeodpError


class Unnamed(str):
    """Words such as "a file in trips", which stand in messages for a name that is private."""

    real: str


def unnamed(words: str, real: str) -> Unnamed:
    name = Unnamed(words)
    name.real = real
    return name


def real_name(name: str) -> str:
    return name.real if isinstance(name, Unnamed) else name


def with_name(error: GeodpError, name: str) -> GeodpError:
    """The error about a file, with any private name as its note for a terminal."""
    if isinstance(name, Unnamed):
        if str(error).startswith(name):
            error.args = (str(error)[0].upper() + str(error)[1:],)
        error.private_note = error.private_note or f"The file is {name.real}"
    return error


@contextmanager
def about(name: str) -> Iterator[None]:
    """Mark the errors raised inside as being about this file."""
    try:
        yield
    except GeodpError as error:
        with_name(error, name)
        raise
