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
    from geodp import accounting, evaluate, jobs, linear, sample
    from geodp.api.combining import combine
    from geodp.api.release import Release
    from geodp.api.release import open_release as open
    from geodp.builder import privatize
    from geodp.domain.budget import Budget
    from geodp.evaluate.comparison import compare
    from geodp.mechanisms.auto import Auto
    from geodp.mechanisms.buckets.dawa import Dawa
    from geodp.mechanisms.buckets.noise_first import NoiseFirst
    from geodp.mechanisms.buckets.structure_first import StructureFirst
    from geodp.mechanisms.grids.adaptive_grid import AdaptiveGrid
    from geodp.mechanisms.grids.identity import Identity
    from geodp.mechanisms.grids.partitions import Partitions
    from geodp.mechanisms.grids.uniform_grid import UniformGrid
    from geodp.mechanisms.iterative.dual_query import DualQuery
    from geodp.mechanisms.iterative.mwem import Mwem
    from geodp.mechanisms.iterative.net import Net
    from geodp.mechanisms.linear.compressive import Compressive
    from geodp.mechanisms.linear.efpa import Efpa
    from geodp.mechanisms.linear.fourier import Fourier
    from geodp.mechanisms.linear.fpa import Fpa
    from geodp.mechanisms.linear.matrix import Matrix
    from geodp.mechanisms.linear.projection import Projection
    from geodp.mechanisms.linear.wavelet import Wavelet
    from geodp.mechanisms.trees.hierarchy import Hierarchy
    from geodp.mechanisms.trees.kd_tree import KdTree
    from geodp.mechanisms.trees.privtree import PrivTree
    from geodp.mechanisms.trees.quadtree import Quadtree

__all__ = [
    "AdaptiveGrid",
    "Auto",
    "Budget",
    "BudgetError",
    "Compressive",
    "Dawa",
    "DualQuery",
    "Efpa",
    "Fourier",
    "Fpa",
    "GeodpError",
    "Hierarchy",
    "Identity",
    "KdTree",
    "Matrix",
    "MisreadError",
    "Mwem",
    "Net",
    "NoiseFirst",
    "Partitions",
    "PrivTree",
    "Projection",
    "Quadtree",
    "Release",
    "StructureFirst",
    "UniformGrid",
    "Wavelet",
    "__version__",
    "accounting",
    "combine",
    "compare",
    "evaluate",
    "jobs",
    "linear",
    "open",
    "privatize",
    "sample",
]

_HOMES = {
    "privatize": ("geodp.builder", "privatize"),
    "open": ("geodp.api.release", "open_release"),
    "combine": ("geodp.api.combining", "combine"),
    "Budget": ("geodp.domain.budget", "Budget"),
    "compare": ("geodp.evaluate.comparison", "compare"),
    "Release": ("geodp.api.release", "Release"),
}
_MECHANISMS = {class_name: name for name, class_name in CLASS_NAMES.items()}
_MODULES = ("accounting", "evaluate", "jobs", "linear", "sample")


def _imported(name: str) -> Any:
    if name in _HOMES:
        module, attribute = _HOMES[name]
        return getattr(importlib.import_module(module), attribute)
    if name in _MECHANISMS:
        return mechanism_class(_MECHANISMS[name])
    if name in _MODULES:
        return importlib.import_module(f"geodp.{name}")
    raise AttributeError(f"module 'geodp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # A type checker would otherwise accept any name, however mistyped.
    __getattr__ = _imported
