"""Mechanisms, one to a file. They see noisy answers only."""

import ast
import importlib
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from geodp.domain import checks
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    from geodp.mechanisms.base import Mechanism

CLASS_NAMES = {
    "auto": "Auto",
    "uniform-grid": "UniformGrid",
    "adaptive-grid": "AdaptiveGrid",
    "quadtree": "Quadtree",
    "kd-tree": "KdTree",
    "privtree": "PrivTree",
    "identity": "Identity",
    "hierarchy": "Hierarchy",
    "wavelet": "Wavelet",
    "fourier": "Fourier",
    "matrix": "Matrix",
    "dawa": "Dawa",
    "noise-first": "NoiseFirst",
    "structure-first": "StructureFirst",
    "partitions": "Partitions",
    "fpa": "Fpa",
    "efpa": "Efpa",
    "compressive": "Compressive",
    "projection": "Projection",
    "mwem": "Mwem",
    "dual-query": "DualQuery",
    "net": "Net",
}
"""Each mechanism's name and class. Its module has the same name, with underscores."""

_FAMILIES = {
    "grids": ("uniform-grid", "adaptive-grid", "identity", "partitions"),
    "trees": ("quadtree", "kd-tree", "privtree", "hierarchy"),
    "linear": ("wavelet", "fourier", "matrix", "fpa", "efpa", "compressive", "projection"),
    "buckets": ("dawa", "noise-first", "structure-first"),
    "iterative": ("mwem", "dual-query", "net"),
}


def mechanism_class(name: str) -> type["Mechanism"]:
    checks.one_of("--mechanism", name, CLASS_NAMES)
    family = [family for family, names in _FAMILIES.items() if name in names]
    module = importlib.import_module(".".join([__name__, *family, name.replace("-", "_")]))
    return getattr(module, CLASS_NAMES[name])


def as_mechanism(choice: Any) -> "Mechanism":
    """A mechanism from itself, its name, or its name with literal settings in brackets.

    Examples
    --------
    >>> as_mechanism("quadtree(height=8)").height
    8
    """
    from geodp.mechanisms.base import Mechanism

    if isinstance(choice, Mechanism):
        return _with_true_switches(choice)
    if isinstance(choice, type) and issubclass(choice, Mechanism):
        return choice()
    name, bracket, rest = str(choice).partition("(")
    chosen = mechanism_class(name.strip().lower().replace("_", "-"))
    settings = _settings(rest) if bracket else {}
    known = [field.name for field in fields(chosen)]
    if unknown := settings.keys() - known:
        raise GeodpError(
            f"{chosen.name} has no setting {min(unknown)!r}. It has: {', '.join(known) or 'none'}."
        )
    return _with_true_switches(chosen(**settings))


def _with_true_switches(mechanism: "Mechanism") -> "Mechanism":
    """Refuse text such as "no" for a switch, which Python would take for True."""
    for field in fields(mechanism):
        if field.type is bool and (value := getattr(mechanism, field.name)) not in (True, False):
            raise GeodpError(f"{field.name} must be True or False, not {value!r}.")
    return mechanism


def _settings(text: str) -> dict[str, Any]:
    try:
        call = ast.parse(f"settings({text}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except (SyntaxError, TypeError, ValueError):
        pass
    raise GeodpError(
        "Write a mechanism's settings as name=value, with text in quotes, as in "
        "\"quadtree(height=8, shares='equal')\"."
    )
