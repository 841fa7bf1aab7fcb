"""Helpful errors for the public functions that take options as keywords."""

import inspect
import os
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import ParamSpec, TypeVar

from geodp.domain import checks
from geodp.domain.errors import spelled_as
from geodp.domain.spelling import CURRENT

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def takes_options(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Suggest the nearest keyword for a mistyped one, and repeat arguments exactly in errors."""
    parameters = inspect.signature(function).parameters
    names = [name for name in parameters if name != "self"]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    @wraps(function)
    def checked(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
        with spelled_as(replace(CURRENT.get(), typed=_texts([*arguments, *options.values()]))):
            for name in () if takes_any else options:
                checks.one_of("option", name, names)
            return function(*arguments, **options)

    return checked


def _texts(arguments: list[object]) -> tuple[str, ...]:
    """The names and paths among some arguments that could be mistaken for a flag."""
    lists = (each if isinstance(each, list) else [each] for each in arguments)
    texts = (str(each) for items in lists for each in items if isinstance(each, str | os.PathLike))
    return tuple(text for text in texts if "--" in text)
