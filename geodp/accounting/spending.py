"""What was spent, on whom, and what may be, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from geodp.accounting.periods import Clock, Periods
from geodp.domain.budget import Budget
from geodp.domain.job import Job
from geodp.domain.unit import Unit


@dataclass(frozen=True)
class Subject:
    """A privacy unit with the columns that define it, which a release does not record."""

    unit: Unit
    user: str | None = None
    time: str | None = None

    def __post_init__(self) -> None:
        if self.user is not None:
            object.__setattr__(self, "user", str(self.user))
        object.__setattr__(self, "time", str(self.time) if self.unit.per and self.time else None)

    @classmethod
    def from_options(
        cls,
        unit: str | None = None,
        user: str | None = None,
        per: str | None = None,
        time: str | None = None,
        timezone: str | None = None,
        neighbours: str | None = None,
        input_timezone: str | None = None,
    ) -> "Subject":
        """The subject of a build with these options; ``unit="counted"`` for a count column.

        Examples
        --------
        >>> print(Subject.from_options(user="cab"))
        one person [--user cab]
        """
        counted = {"unit": "row", "count_column": unit} if unit == "counted" else {"unit": unit}
        whom = {"user": user, "per": per, "time": time, "timezone": timezone, **counted}
        whom |= {"neighbours": neighbours, "input_timezone": input_timezone}
        # A job checks these options. Its budget and bounds play no part.
        job = Job.from_options(epsilon=1, bounds="private", **whom)
        return cls(job.unit, user, job.reading.time_source)

    def __str__(self) -> str:
        columns = {"--user": self.user, "--time": self.time}
        details = [f"{name} {column}" for name, column in columns.items() if column]
        if self.unit.neighbours == "replace-one":
            details.append("replace-one")
        return f"{self.unit} [{', '.join(details)}]" if details else str(self.unit)

    @property
    def is_whole_person(self) -> bool:
        return self.unit.kind == "person" and self.unit.per is None

    def is_placed_by(self, clock: Clock) -> bool:
        """Whether each unit lies at one time, or in one period, of a clock."""
        if self.unit.per:
            return (self.time, self.unit.timezone) == (clock.column, clock.timezone)
        return not self.is_whole_person

    def factor(self, other: "Subject") -> int | None:
        """How many times a budget spent on this subject counts for ``other``, if it bounds it.

        A change to part of a unit is that unit removed and added again: twice the budget. So is
        a replacement. A replace-one build needs no such factor for add-remove, because geodp
        makes it as an add-remove build of half the budget.
        """
        mine, theirs = self.unit, other.unit
        swap = 2 if (mine.neighbours, theirs.neighbours) == ("add-remove", "replace-one") else 1
        same_person = mine.kind == theirs.kind and self.user == other.user
        same_clock = (mine.timezone, self.time) == (theirs.timezone, other.time)
        if same_person and same_clock and mine.per == theirs.per:
            return swap
        part = (mine.kind, theirs.kind) == ("person", "row") or (
            same_person and (mine.per is None or (same_clock and theirs.per == "day"))
        )
        return 2 * swap if part else None


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One build's charge.

    Attributes
    ----------
    mu
        The μ of its Gaussian noise; None for a pure ε.
    share
        The part of ε, or of μ², that was used: under 1 if the build stopped early.
    periods
        The only times that it counted, if it declared any.
    """

    budget: Budget
    subject: Subject
    mu: float | None
    share: Fraction = Fraction(1)
    periods: Periods | None = None
    time: str = ""
    note: str = ""

    @property
    def size(self) -> float:
        """Its μ if Gaussian, else its ε."""
        return self.mu or self.budget.epsilon or 0


@dataclass(frozen=True)
class Cap:
    """The most that may be spent on a data set. With no subject, the next build sets it."""

    budget: Budget
    subject: Subject | None = None


def common_subject(entries: Sequence[Entry]) -> Subject | None:
    """The widest subject about which every entry gives a guarantee, if there is one."""
    spent = list(dict.fromkeys(entry.subject for entry in entries))
    # Add-remove first: nothing counts double for it on account of its neighbours.
    candidates = sorted(spent, key=lambda subject: subject.unit.neighbours)
    for candidate in [*candidates, Subject(Unit(kind="row"))]:
        if all(subject.factor(candidate) for subject in spent):
            return candidate
    return None
