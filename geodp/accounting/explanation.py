"""What a budget means, worked out for someone who has to choose one."""

import math
import os
import textwrap
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from geodp.accounting.belief import belief_after
from geodp.accounting.conversions import gaussian_epsilon, gaussian_mu, pure_mu
from geodp.accounting.curves import Curve, central_limit_mu, sampled_epsilon
from geodp.accounting.rounding import percent, round_up
from geodp.accounting.statement import belief_words, definition, strength_words
from geodp.atomic import atomic_output
from geodp.domain import checks
from geodp.domain.budget import Budget
from geodp.domain.limits import MAX_POINTS

_DELTA = 1e-6
"""The δ at which a guarantee is quoted when the budget names none."""
_FALSE_ALARMS = (0.001, 0.01, 0.05, 0.1, 0.25, 0.5)


@dataclass(frozen=True)
class Guarantee:
    """One guarantee in both languages: (ε, δ)-DP, and μ-GDP."""

    epsilon: float
    delta: float
    mu: float

    def __str__(self) -> str:
        delta = f" with δ = {self.delta:g}" if self.delta else ""
        return f"ε = {round_up(self.epsilon, 4)}{delta}, or μ = {round_up(self.mu, 4)}"


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The readings of a budget. ``print`` it for the words.

    Attributes
    ----------
    single, for_group, repeated
        The guarantee for one unit, for ``group`` units, and after ``releases`` builds.
    repeated_planned
        The ε at δ = 1e-6 of those builds if pure and all fixed in advance, else None.
    central_limit_mu
        An approximation to ``repeated.mu`` that can understate the loss; None for Gaussian noise.
    sampled_epsilon
        The ε, at ``single.delta``, if units are first sampled at ``sample_rate``.
    caught
        For several rates of false alarms, the most that any test detects.
    """

    budget: Budget
    belief: float
    belief_after: float
    caught: dict[float, float]
    single: Guarantee
    group: int
    for_group: Guarantee
    releases: int
    repeated: Guarantee
    repeated_planned: float | None
    central_limit_mu: float | None
    sample_rate: float
    sampled_epsilon: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"caught": {str(rate): most for rate, most in self.caught.items()}}

    def __str__(self) -> str:
        noise = "Gaussian" if self.budget.gaussian else "Laplace"
        sections = {
            "In short": f"{self.budget} is {strength_words(self.budget)}. With {noise} noise, "
            f"{definition(self.budget)} limits how much the map can depend on any one privacy unit "
            "(a row, a person or a person's day), whatever else a reader knows.",
            "Noise": "For rows, or people with few points or favourite places, plain ε is the most "
            "accurate. For thousands of people who each have many points all over the map, such as "
            "a fleet, Gaussian noise can halve the error. Add a δ to a build with a user column, "
            "and geodp picks the better of the two. A μ always gives Gaussian noise, which also "
            "suits many releases about the same people.",
            "Beliefs": belief_words(self.budget, "that a given person is in the data", self.belief),
            "Attacks": "A test for whether someone is in the data, if it wrongly accuses 5% of "
            f"those who are not, catches at most {percent(self.caught[0.05])} of those who are.",
            "Conversion": f"{self.single}.",
            "Groups": f"{self.group:,} units together, such as a household or one person's "
            f"{self.group:,} days, are protected at {self.for_group}.",
            "Repeats": f"{self.releases:,} builds on the same people add up to {self.repeated}, "
            f"and the ledger counts them so. {self._plans()}",
            "Sampling": f"If each unit is first kept in secret with chance {self.sample_rate:g}, ε "
            f"falls to {round_up(self.sampled_epsilon, 4)}. geodp does not sample for you, and "
            "the ledger gives no credit for it.",
        }
        return "\n".join(paragraph(title, text) for title, text in sections.items())

    def _plans(self) -> str:
        if self.repeated_planned is None or self.central_limit_mu is None:
            return ""
        limit = f"The central limit gives μ ≈ {self.central_limit_mu:.4g}, which is no guarantee."
        if (planned := round_up(self.repeated_planned, 4)) == round_up(self.repeated.epsilon, 4):
            return limit
        return (
            f"If all are planned in advance they also meet ε = {planned} with δ = {_DELTA:g}. "
            + limit
        )

    def plot(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Draw the best possible attack and the change in belief, as .png, .svg or .pdf."""
        from matplotlib.figure import Figure

        checks.one_of("ending for --plot", Path(path).suffix.lower(), (".png", ".svg", ".pdf"))
        figure = Figure(figsize=(11, 5.4), layout="constrained")
        attack, beliefs = figure.subplots(1, 2)
        rates, curve = np.linspace(0, 1, 1001), Curve.of(self.budget)
        for label, drawn in {
            "one release": curve,
            f"a group of {self.group:,}": curve.group(self.group),
            f"{self.releases:,} releases": Curve.of(self.budget, self.releases),
            f"sampled at {self.sample_rate:g}": curve.sampled(self.sample_rate),
        }.items():
            attack.plot(rates, drawn(rates), label=label, linewidth=3 if drawn is curve else 1.2)
        attack.set(title="No attack can get below its curve", xlabel="Absent people accused")
        attack.set(ylabel="Present people missed")
        priors = rates[1:-1]
        beliefs.plot(priors, [belief_after(self.budget, prior) for prior in priors], linewidth=3)
        odds = " (99 releases in 100)" * self.budget.gaussian
        beliefs.set(title=f"The most that a belief can grow{odds}", xlabel="Sure beforehand")
        beliefs.set(ylabel="Sure afterwards")
        for axes, heights in ((attack, [1, 0]), (beliefs, [0, 1])):
            axes.plot([0, 1], heights, ":", color="grey", label="nothing learned")
            axes.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
            axes.xaxis.set_major_formatter("{x:.0%}")
            axes.yaxis.set_major_formatter("{x:.0%}")
            axes.legend(loc="upper right" if axes is attack else "lower right")
        figure.suptitle(str(self.budget))
        with atomic_output(path, overwrite) as draft:
            figure.savefig(draft)


def explain(
    epsilon: float | None = None,
    delta: float | None = None,
    mu: float | None = None,
    *,
    belief: float = 0.1,
    group: int = 4,
    releases: int = 12,
    sample_rate: float = 0.1,
) -> Explanation:
    """Work out what a budget means. No data is read and nothing is spent.

    Parameters
    ----------
    epsilon, delta, mu
        The budget, as for a build.
    belief
        How sure an observer is beforehand, between 0 and 1.
    group, releases, sample_rate
        The size of a group, a number of builds, and a rate at which units are sampled.

    Examples
    --------
    >>> print(explain(epsilon=1, releases=4).repeated)
    ε = 4, or μ = 2.465
    """
    budget = Budget(epsilon=epsilon, delta=delta, mu=mu)
    group = checks.whole_number("--group", group, 1, 10_000)
    releases = checks.whole_number("--releases", releases, 1, MAX_POINTS)
    sample_rate = checks.number("--sample-rate", sample_rate, 1e-9, 1)
    single, repeated = _guarantee(budget), _guarantee(budget, releases=releases)
    planned = limit = None
    if budget.gaussian:
        before_sampling = gaussian_epsilon(single.mu, min(single.delta / sample_rate, 1))
    else:
        before_sampling = single.epsilon
        planned = min(Curve.of(budget, releases).epsilon(_DELTA), repeated.epsilon)
        limit = central_limit_mu(budget, releases)
    return Explanation(
        budget=budget,
        belief=belief,
        belief_after=belief_after(budget, belief),
        caught=dict(
            zip(_FALSE_ALARMS, (1 - Curve.of(budget)(_FALSE_ALARMS)).tolist(), strict=True)
        ),
        single=single,
        group=group,
        for_group=_guarantee(budget, group=group),
        releases=releases,
        repeated=repeated,
        repeated_planned=planned,
        central_limit_mu=limit if limit != math.inf else None,
        sample_rate=sample_rate,
        sampled_epsilon=sampled_epsilon(before_sampling, sample_rate),
    )


def paragraph(title: str, text: str) -> str:
    """Text wrapped beside its title, with each "ε = 1" kept on one line."""
    glued = text.replace(" = ", "\0=\0")
    lines = textwrap.fill(glued, 92, initial_indent=f"{title:<12}", subsequent_indent=" " * 12)
    return lines.replace("\0", " ")


def _guarantee(budget: Budget, group: int = 1, releases: int = 1) -> Guarantee:
    if not budget.gaussian:
        assert budget.epsilon is not None
        epsilon = budget.epsilon * group
        return Guarantee(epsilon * releases, 0.0, pure_mu(epsilon) * math.sqrt(releases))
    mu, delta = gaussian_mu(budget) * group * math.sqrt(releases), budget.delta or _DELTA
    return Guarantee(gaussian_epsilon(mu, delta), delta, mu)
