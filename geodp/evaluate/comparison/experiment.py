"""What to compare, checked before any data is read."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.mechanisms import CLASS_NAMES, as_mechanism
from geodp.mechanisms.base import Mechanism

USUAL = ("auto", "uniform-grid", "adaptive-grid", "quadtree", "kd-tree", "privtree")
MAX_TRIALS, MAX_CHOICES = 1000, 50

_COMMA_OUTSIDE_BRACKETS = re.compile(r",\s*(?=[\w-]+\s*(?:[(,]|$))(?![^(]*\))")


@dataclass(frozen=True)
class Experiment:
    """Mechanisms by their labels, and ascending budgets and sizes (none: fit the bounds)."""

    mechanisms: dict[str, Mechanism]
    budgets: list[Budget]
    sizes: list[float]
    trials: int

    @classmethod
    def parse(
        cls, mechanisms: Any, epsilon: Any, delta: Any, mu: Any, sizes: Any, trials: Any
    ) -> "Experiment":
        if epsilon is None and mu is None:
            epsilon = (0.1, 0.3, 1)
        budgets = [
            Budget(epsilon=one_epsilon, delta=delta, mu=one_mu)
            for one_epsilon in _numbers("--epsilon", epsilon) or [None]
            for one_mu in _numbers("--mu", mu) or [None]
        ]
        return cls(
            _mechanisms(USUAL if mechanisms is None else mechanisms),
            budgets,
            [checks.number("--sizes", size, 1e-3, 1e8) for size in _numbers("--sizes", sizes)],
            checks.whole_number("--trials", trials, 1, MAX_TRIALS),
        )


def _mechanisms(given: Any) -> dict[str, Mechanism]:
    choices: list[Any] = []
    for item in given if isinstance(given, list | tuple) else [given]:
        parts = _COMMA_OUTSIDE_BRACKETS.split(item.strip(" ,")) if isinstance(item, str) else [item]
        choices += CLASS_NAMES if parts == ["all"] else parts
    if not 0 < len(choices) <= MAX_CHOICES:
        raise GeodpError(f"--mechanisms takes 1 to {MAX_CHOICES} names, such as auto,quadtree.")
    labelled: dict[str, Mechanism] = {}
    for number, mechanism in enumerate(map(as_mechanism, choices), 1):
        # A long setting, such as a matrix, is left out of the name, so names can repeat.
        label = str(mechanism)
        labelled[f"{label} #{number}" if "..." in label else label] = mechanism
    return labelled


def _numbers(option: str, given: Any) -> list[Any]:
    """Distinct ascending numbers from one, a list of them, or text with commas between."""
    items: Any = [] if given is None else np.ravel(np.array(given, object))
    try:
        numbers = {float(word) for item in items for word in str(item).replace(",", " ").split()}
    except ValueError:
        numbers = set()
    if given is not None and not 0 < len(numbers) <= MAX_CHOICES:
        raise GeodpError(
            f"{option} takes 1 to {MAX_CHOICES} numbers with commas between them, such as "
            f"0.1,1, not {given!r:.80}."
        )
    return sorted(numbers)
