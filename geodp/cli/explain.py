"""``geodp explain``."""

import json as json_module
import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError

_BUDGET = Parameter(group=Group("The budget", sort_key=1))
_ERROR = Parameter(group=Group("Predict the error (round, public figures)", sort_key=2))
_CASES = Parameter(group=Group("What if", sort_key=3))
_COMMON_EPSILONS = (0.1, 0.25, 0.5, 1, 2, 5, 10)


def explain(
    *,
    epsilon: Annotated[float | None, _BUDGET] = None,
    delta: Annotated[float | None, _BUDGET] = None,
    mu: Annotated[float | None, _BUDGET] = None,
    people: Annotated[float | None, _ERROR] = None,
    points_each: Annotated[float, _ERROR] = 1,
    area: Annotated[float | None, _ERROR] = None,
    bounds: Annotated[str | None, _ERROR] = None,
    belief: Annotated[float, _CASES] = 0.1,
    group: Annotated[int, _CASES] = 4,
    releases: Annotated[int, _CASES] = 12,
    sample_rate: Annotated[float, _CASES] = 0.1,
    plot: Path | None = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Show what a budget means and the error to expect. Reads no data and spends nothing.

        geodp explain --epsilon 1 --people 100000 --area 800

    With no budget, it compares the common ones.

    Parameters
    ----------
    epsilon
        The privacy budget ε.
    delta
        With --epsilon: Gaussian noise, for (ε, δ)-differential privacy.
    mu
        Instead of --epsilon: Gaussian noise, for μ-Gaussian differential privacy.
    people
        About how many privacy units there are: people, person-days or rows.
    points_each
        About how many points each has. 1 if left out.
    area
        The area to publish, in square kilometres.
    bounds
        Instead of --area: WEST SOUTH EAST NORTH in degrees.
    belief
        How sure an observer is beforehand, from 0 to 1. 0.1 if left out.
    group
        The size of a group to protect together. 4 if left out.
    releases
        The number of builds on the same people. 12 if left out.
    sample_rate
        The chance with which each unit is sampled beforehand. 0.1 if left out.
    plot
        Draw the best possible attack and the change in belief to a .png, .svg or .pdf file.
    overwrite
        Replace the plot if it exists.
    json
        Print the figures as JSON.
    """
    if not json and {epsilon, delta, mu, people, area, bounds, plot} == {None}:
        _compare(belief, points_each)
        return
    from geodp.accounting import explanation
    from geodp.evaluate.forecast import forecast, rough

    meaning = explanation.explain(
        epsilon, delta, mu, belief=belief, group=group, releases=releases, sample_rate=sample_rate
    )
    if people is None and (area, bounds) != (None, None):
        raise GeodpError(
            "To predict the error for an area, add --people: about how many there are."
        )
    expected = forecast(
        meaning.budget, 1e6 if people is None else people, _km2(area, bounds), points_each
    )
    if plot is not None:
        meaning.plot(plot, overwrite)
        logging.getLogger("geodp").info("Wrote %s", plot)
    if json:
        print(json_module.dumps(meaning.to_json() | {"forecast": expected.to_json()}))
        return
    accuracy = (
        f"With {points_each:g} point{'s' * (points_each != 1)} per unit, counts from about "
        f"{rough(expected.smallest_useful)} up are good to 10%. Real errors are mostly within a "
        "factor of 2 of this forecast."
    )
    more = (
        "Add --people and --area for the error by size of region." if people is None else expected
    )
    print(meaning, explanation.paragraph("Accuracy", accuracy), "", more, sep="\n")


def _compare(belief: float, points_each: float) -> None:
    from geodp.accounting.belief import belief_after
    from geodp.accounting.rounding import percent
    from geodp.accounting.statement import strength_words
    from geodp.evaluate.forecast import rough, smallest_useful

    print(f"{'ε':>5}{f'{100 * belief:g}% sure becomes':>20}{'Good to 10% from':>20}  Protection")
    for epsilon in _COMMON_EPSILONS:
        budget = Budget(epsilon=epsilon)
        after, useful = belief_after(budget, belief), smallest_useful(budget, points_each)
        print(
            f"{epsilon:>5}{percent(after):>20}{rough(useful):>13} points  {strength_words(budget)}"
        )
    print("\nTake the smallest ε whose error you can live with. For more, add --epsilon.")


def _km2(area: float | None, bounds: str | None) -> float | None:
    if bounds is None:
        return area
    if area is not None:
        raise GeodpError("--area and --bounds both give the area. Keep one.")
    from geodp.domain.axes.lattice import Lattice
    from geodp.domain.bounds import parse_bounds
    from geodp.geometry.areas import rect_km2

    lattice = Lattice(parse_bounds(bounds), depth=0)
    return float(rect_km2(lattice, lattice.whole)[0])
