"""The rules by which spending adds up.

They hold even if each build's budget is chosen after seeing the earlier releases: sums of
ε (Rogers, Roth, Ullman and Vadhan 2016) and sums of μ² (Smith and Thakurta 2022) both do. A build
that drops a unit's rows unseen has the same output with or without that unit, so it is left out of
that unit's sum.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from geodp.accounting.conversions import as_typed, gaussian_epsilon, largest_mu, pure_mu
from geodp.accounting.periods import Clock, Periods, overlaps, spans_words
from geodp.accounting.rounding import round_up
from geodp.accounting.spending import Entry, Subject, common_subject
from geodp.domain.budget import Budget

_READINGS = 3
"""The most times that an ambiguous date can be read as."""


class Loss(NamedTuple):
    """What the builds that see one unit may reveal about it.

    Attributes
    ----------
    epsilon
        The sum of ε over the pure builds before the first Gaussian one.
    later_mu_squared
        The sum of μ² from the first Gaussian build on, with pure builds converted.
    mu_squared
        The same over all builds.
    """

    epsilon: Fraction = Fraction(0)
    later_mu_squared: Fraction = Fraction(0)
    mu_squared: Fraction = Fraction(0)

    def epsilon_at(self, delta: float) -> float:
        return float(self.epsilon) + gaussian_epsilon(math.sqrt(self.later_mu_squared), delta)

    def within(self, cap: Budget) -> bool:
        """Whether all of it together keeps the guarantee ``cap``.

        Under (ε, δ), the pure builds that come first lose at most their sum whatever the noise,
        and what they leave is a fixed cap on μ for the rest. Later pure builds cannot be
        subtracted too: picking a kind of noise after seeing Gaussian results would exceed δ.
        """
        if cap.epsilon is None:
            assert cap.mu is not None
            return self.mu_squared <= as_typed(cap.mu) ** 2
        left = as_typed(cap.epsilon) - self.epsilon
        if left < 0 or not self.later_mu_squared:
            return left >= 0
        return self.later_mu_squared <= as_typed(largest_mu(float(left), cap.delta or 0)) ** 2


@dataclass(frozen=True)
class Total:
    """What a run of builds may reveal about the unit, of one subject, that they expose most.

    Attributes
    ----------
    dated
        The losses of units with a readable time, which differ with that time.
    doubtful
        The losses of units whose time is unreadable or ambiguous.
    """

    dated: frozenset[Loss]
    doubtful: frozenset[Loss] = frozenset()

    @classmethod
    def of(cls, entries: Sequence[Entry], subject: Subject) -> "Total | None":
        """Add up entries in the order charged. None if one gives ``subject`` no guarantee."""
        if any(spent.factor(subject) is None for spent in {entry.subject for entry in entries}):
            return None
        return _Adder(entries, subject).total()

    @property
    def losses(self) -> frozenset[Loss]:
        return self.dated | self.doubtful

    @property
    def pure(self) -> bool:
        return not any(loss.later_mu_squared for loss in self.losses)

    @property
    def epsilon(self) -> Fraction:
        return max(loss.epsilon for loss in self.losses)

    @property
    def mu(self) -> float:
        return math.sqrt(max(loss.mu_squared for loss in self.losses))

    def epsilon_at(self, delta: float) -> float:
        return max(loss.epsilon_at(delta) for loss in self.losses)

    def within(self, cap: Budget) -> bool:
        """Whether every unit keeps the guarantee ``cap``."""
        return all(loss.within(cap) for loss in self.losses)

    def describe(self, like: Budget) -> str:
        """The total in the same terms as ``like``, where it has such terms."""
        if like.mu is None and self.pure:
            return f"ε = {round_up(float(self.epsilon))}"
        if like.delta is not None:
            return f"ε = {round_up(self.epsilon_at(like.delta))}, δ = {like.delta:g}"
        return f"μ = {round_up(self.mu)}"


class _Adder:
    """Sums over entries, each known by its place in the order charged."""

    def __init__(self, entries: Sequence[Entry], subject: Subject) -> None:
        self._entries, self._subject = entries, subject
        self._first = next((at for at, entry in enumerate(entries) if entry.mu), len(entries))
        self._timeless: dict[int, Fraction] = {}
        self._by_clock: defaultdict[Clock, dict[int, Periods]] = defaultdict(dict)
        for at, entry in enumerate(entries):
            if entry.periods and subject.is_placed_by(entry.periods.clock):
                self._by_clock[entry.periods.clock][at] = entry.periods
            else:
                self._timeless[at] = entry.share

    def total(self) -> Total:
        timeless = self._loss(self._timeless)
        clocks = [self._on_one_clock(periods) for periods in self._by_clock.values()]
        if not clocks:
            return Total(frozenset([timeless]))
        doubtful = _sum([timeless, *(_most(doubts) for _, doubts in clocks)])
        if len(clocks) == 1 and self._subject.unit.neighbours == "add-remove":
            dated = [self._own_loss(self._timeless | seen) for seen in clocks[0][0]]
        else:  # A row may be anywhere on each clock, and its replacement somewhere else.
            worst = (_most([*map(self._loss, moments), *doubts]) for moments, doubts in clocks)
            dated = [_sum([timeless, *worst])]
        return Total(frozenset(dated), frozenset([doubtful]))

    def _on_one_clock(
        self, periods: dict[int, Periods]
    ) -> tuple[list[dict[int, Fraction]], list[Loss]]:
        """The shares that see each moment, and the losses of an undated and an ambiguous unit."""
        entries, moments = self._entries, list(overlaps(periods, self._subject.unit.per))
        looks = {at: min(own.looks, entries[at].share) for at, own in periods.items()}
        # A whole person votes with one of their rows, which an undated one can be in any look.
        undated = {
            at: looks[at] if entries[at].subject.is_whole_person else own.undated
            for at, own in periods.items()
        }
        by_moment = [self._loss({at: looks[at] for at in builds}) for builds in moments]
        readings = (sum(sorted(parts)[-_READINGS:]) for parts in zip(*by_moment, strict=True))
        ambiguous = Loss._make(map(min, readings, self._loss(looks)))
        seen = [{at: entries[at].share for at in builds} for builds in moments]
        return seen, [self._loss(undated), ambiguous]

    def _own_loss(self, shares: Mapping[int, Fraction]) -> Loss:
        """For a unit that no other build sees, so that only these builds' order matters."""
        gaussian = (at for at in shares if self._entries[at].mu)
        return self._loss(shares, min(gaussian, default=len(self._entries)))

    def _loss(self, shares: Mapping[int, Fraction], first: int | None = None) -> Loss:
        first = self._first if first is None else first
        alike = Counter(
            (entry.subject, entry.size, entry.mu is not None, share, at < first)
            for at, share in shares.items()
            if share and (entry := self._entries[at])
        )
        return _sum(
            _cost(spent.factor(self._subject), *terms, times)
            for (spent, *terms), times in alike.items()
        )


@lru_cache(4096)
def _cost(
    factor: int, size: float, gaussian: bool, share: Fraction, is_early: bool, times: int
) -> Loss:
    cost, none = factor * as_typed(size), Fraction(0)
    square = times * (cost**2 * share if gaussian else Fraction(pure_mu(float(cost * share))) ** 2)
    return Loss(times * cost * share, none, square) if is_early else Loss(none, square, square)


def _sum(losses: Iterable[Loss]) -> Loss:
    return Loss._make(map(sum, zip(Loss(), *losses, strict=True)))


def _most(losses: Iterable[Loss]) -> Loss:
    return Loss(*map(max, zip(*losses, strict=True)))


def describe(entries: Sequence[Entry]) -> str:
    """One total for each subject that all builds protect; other spending is shown apart."""
    by_subject: dict[Subject, list[Entry]] = {}
    for entry in entries:
        by_subject.setdefault(entry.subject, []).append(entry)
    parts = [_describe_for(own, subject) for subject, own in by_subject.items()]
    if len(parts) <= 1:
        return parts[0] if parts else "nothing"
    common = common_subject(entries)
    together = _describe_for(entries, common) if common else "no guarantee for any one unit"
    return f"{'; '.join(parts)}. These units differ. Together: {together}"


def _describe_for(entries: Sequence[Entry], subject: Subject) -> str:
    total = Total.of(entries, subject)
    assert total is not None
    like = next((entry for entry in reversed(entries) if entry.mu), entries[-1]).budget
    builds = f"{len(entries):,} build{'s' * (len(entries) > 1)}"
    words = f"{total.describe(like)} for {subject} in {builds}"
    if all(entry.periods for entry in entries):
        spans = (span for entry in entries if entry.periods for span in entry.periods.spans)
        words += f" over {spans_words(spans)}"
    if subject.unit.per and total.doubtful and total.dated != {_all_of(entries, subject)}:
        words += f" ({Total(total.doubtful).describe(like)} for their rows with no certain date)"
    return words


def _all_of(entries: Sequence[Entry], subject: Subject) -> Loss:
    """The plain sum, which covers rows of any date or none."""
    (loss,) = _Adder([replace(entry, periods=None) for entry in entries], subject).total().dated
    return loss
