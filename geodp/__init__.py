"""Publish location data safely: differentially private range counts and map tiles.

:func:`privatize` makes a :class:`Release`, and :func:`open` reads one back. Names are imported
on first use, so that the command line starts quickly and a query never loads a reader.
"""

import importlib
from typing import TYPE_CHECKING, Any

from geodp.domain.errors import BudgetError, GeodpError, MisreadError
from geodp.mechanisms import CLASS_NAMES, mechanism_class
from geodp.version import __version__

if TYPE_CHECKING:
    from geodp.api.release import Release
    from geodp.api.release import open_release as open
    from geodp.builder import privatize

__all__ = [
    "BudgetError",
    "GeodpError",
    "MisreadError",
    "Release",
    "__version__",
    "open",
    "privatize",
]

_HOMES = {
    "privatize": ("geodp.builder", "privatize"),
    "open": ("geodp.api.release", "open_release"),
    "Budget": ("geodp.domain.budget", "Budget"),
    "compare": ("geodp.evaluate.comparison", "compare"),
    "Release": ("geodp.api.release", "Release"),
}
_MECHANISMS = {class_name: name for name, class_name in CLASS_NAMES.items()}
_MODULES = ("accounting", "evaluate", "jobs", "linear", "sample")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        module, attribute = _HOMES[name]
        return getattr(importlib.import_module(module), attribute)
    if name in _MECHANISMS:
        return mechanism_class(_MECHANISMS[name])
    if name in _MODULES:
        return importlib.import_module(f"geodp.{name}")
    raise AttributeError(f"module 'geodp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_HOMES, *_MECHANISMS, *_MODULES})
