"""What users type, made ready for the parser, and the parser's refusals in plain words."""

import difflib
import re
import shlex
from collections.abc import Sequence

from cyclopts import (
    CycloptsError,
    MissingArgumentError,
    UnknownOptionError,
    UnusedCliTokensError,
)

_SEVERAL_VALUES = {"--bounds": 4, "--bbox": 4, "--circle": 3, "--value-range": 2}
_CONFUSED = {"--bbox": "--bounds", "--bounds": "--bbox", "--lon": "--x", "--lat": "--y"}


def tokenized(arguments: Sequence[str]) -> list[str]:
    """Make one token of an option and its numbers, which may be negative or comma-separated."""
    if arguments and arguments[0] == "help":
        return [*arguments[1:], "--help"]
    tokens: list[str] = []
    wanted = 0
    for argument in arguments:
        if wanted > 0 and not (argument.startswith("--") or argument == "-o"):
            value = argument
            tokens[-1] += value if tokens[-1].endswith("=") else f" {value}"
        else:
            option, _, value = argument.partition("=")
            wanted = _SEVERAL_VALUES.get(option, 0)
            tokens.append(f"{option}={value}" if wanted else argument)
        wanted = 0 if value == "private" else wanted - _numbers_in(value)
    return tokens


def _numbers_in(value: str) -> int:
    has_decimal_comma = re.fullmatch(r"-?\d+,\d+", value)
    return 1 if has_decimal_comma else len(value.replace(",", " ").split())


def usage_error(error: CycloptsError) -> str:
    """Say what is wrong with a command line, and where its help is."""
    message = str(error)
    if isinstance(error, UnknownOptionError):
        typed = (error.token.keyword or error.token.value).partition("=")[0]
        known = [name for argument in error.argument_collection for name in argument.names]
        close = difflib.get_close_matches(_CONFUSED.get(typed, typed), known, n=1, cutoff=0.8)
        message = f"Unknown option {typed}." + (f" Did you mean {close[0]}?" if close else "")
    elif isinstance(error, UnusedCliTokensError):
        message = (
            f"Did not expect {shlex.join(error.unused_tokens or [])}. A list takes commas, as in "
            "cash,card, and a value with spaces takes quotes."
        )
    elif isinstance(error, MissingArgumentError) and error.argument is not None:
        message = f"Give a value for {error.argument.name}."
    return f"{message} See `{' '.join(['geodp', *(error.command_chain or ()), '--help'])}`."
