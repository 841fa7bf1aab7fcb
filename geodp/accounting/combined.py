"""The guarantee of several builds together, from their manifests and by the ledger's rules."""

from collections.abc import Sequence
from fractions import Fraction

from geodp.accounting.conversions import gaussian_mu
from geodp.accounting.periods import Clock, Periods
from geodp.accounting.rounding import round_up
from geodp.accounting.spending import Entry, Subject
from geodp.accounting.totals import Total
from geodp.domain.axes.periods import Span
from geodp.domain.budget import WHOLE, Budget
from geodp.domain.manifest import Part
from geodp.domain.unit import Unit

_COLUMN = "time"
"""Stands for each part's own column, which counts among the options that tell clocks apart."""
_BEFORE_THE_LAST_LOOK = Fraction(1, 10)
"""Only the last of a first look's rounds counts undated rows, and the others take at most this."""


def combined_budget(
    parts: Sequence[Part], spans: Sequence[Sequence[Span]], unit: Unit, timezone: str | None
) -> Budget:
    """The most that the parts, each counting its ``spans`` or any time, reveal about one unit.

    Disjoint periods do not add up for a row, nor for a person-day, and do for a whole person.
    Totals under different readings of the time add up.
    """
    subject = Subject(unit, time=_COLUMN)
    clocks = [Clock(_COLUMN, timezone or "", tuple(sorted(p.time_reading.items()))) for p in parts]
    entries = [
        Entry(
            budget=part.budget,
            subject=subject,
            mu=gaussian_mu(part.budget) if part.budget.gaussian else None,
            periods=Periods(clock, tuple(own), *_looks(part)) if own else None,
        )
        for part, own, clock in zip(parts, spans, clocks, strict=True)
    ]
    total, budgets = Total.of(entries, subject), [part.budget for part in parts]
    assert total is not None
    if total.pure:
        return Budget(epsilon=float(round_up(float(total.epsilon), 10)))
    for budget in dict.fromkeys(budgets):
        if budget.gaussian and abs(total.mu / gaussian_mu(budget) - 1) < 1e-12:
            return budget
    if deltas := [budget.delta for budget in budgets if budget.delta]:
        return Budget(epsilon=float(round_up(total.epsilon_at(min(deltas)))), delta=min(deltas))
    return Budget(mu=float(round_up(total.mu)))


def _looks(part: Part) -> tuple[Fraction, Fraction]:
    """The share that saw rows with an ambiguous date, and that which saw rows with none."""
    looks = Fraction(round(part.stages.get("first look", 0) * WHOLE), WHOLE)
    return looks, looks * (looks > _BEFORE_THE_LAST_LOOK)
