"""Errors in reading, told without the library's words, which quote rows."""

import os
import traceback
from collections.abc import Callable, Iterator
from typing import TypeVar

from geodp.domain.errors import GeodpError
from geodp.sources.naming import with_name

Item = TypeVar("Item")

_DECODING_ERRORS = {
    "ArrowInvalid", "BadZipFile", "DataLayerError", "DataSourceError", "EOFError", "ExpatError",
    "InvalidFileException", "JSONDecodeError", "JSONError", "LZMAError", "OSError", "ParseError",
    "UnicodeError", "XMLSyntaxError", "_csv.Error", "struct.error", "zlib.error",
}  # fmt: skip
"""What the readers raise for bytes that do not decode; by name, so that none need be imported."""

_PAST_DECODING = ("geodp.sources.values", "geodp.sources.layout")


def withholding(name: str, produce: Callable[[], Iterator[Item]]) -> Iterator[Item]:
    """Pass on what ``produce`` yields, but no library's error.

    The error is raised outside the handler, so that it has no context to print or pickle.
    """
    fault = None
    try:
        yield from produce()
        return
    except GeodpError as error:
        refusal = type(error)(str(error), error.private_note)
    except MemoryError:
        refusal = GeodpError(f"Ran out of memory reading {name}. Allow more, or split the file.")
    except Exception as error:
        message, fault = _explained(name, error)
        refusal = GeodpError(message)
    with_name(refusal, name)
    refusal.private_note = ". ".join(filter(None, [refusal.private_note, fault])) or None
    raise refusal


def _explained(name: str, error: Exception) -> tuple[str, str | None]:
    """The message and, for a fault of geodp's, its place, which may depend on the rows."""
    kind = type(error).__name__
    if isinstance(error, OSError) and error.errno:
        reason = os.strerror(error.errno)
        return f"{name} cannot be read: {reason}. Check the path and its permissions.", None
    steps = traceback.walk_tb(error.__traceback__)
    places = [f"{frame.f_globals.get('__name__')}:{line}" for frame, line in steps]
    place = [each for each in places if each.startswith("geodp.")][-1]
    kinds = {n for k in type(error).__mro__ for n in (k.__name__, f"{k.__module__}.{k.__name__}")}
    if kinds & _DECODING_ERRORS and not place.startswith(_PAST_DECODING):
        return (
            f"{name} cannot be read ({kind}): it is damaged, cut short, or not in the format that "
            "its name says. Copy or export it again."
        ), None
    return (
        f"{name} cannot be read: geodp met an error that it does not know ({kind}), and the file "
        "may be sound. Save it as Parquet or CSV, and please report this."
    ), f"The error arose at {place}"
