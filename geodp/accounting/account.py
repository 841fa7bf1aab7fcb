"""The spending on one data set, and whether its cap has room for more."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from geodp.accounting.datasets import is_place
from geodp.accounting.spending import Cap, Entry
from geodp.accounting.totals import Total, describe
from geodp.domain.errors import BudgetError

A_PLACE = "a file or folder of the input"
_FEW = 3


@dataclass(frozen=True)
class Account:
    """Data sets that have the same charges, oldest first, and the same cap."""

    names: tuple[str, ...]
    entries: Sequence[Entry]
    cap: Cap | None

    def __str__(self) -> str:
        spent = describe(self.entries)
        if self.cap is None:
            return f"{spent}."
        if self.cap.subject is None:
            return f"{spent}. Cap: {self.cap.budget} for the unit of the next build."
        state = ", already exceeded" * self.exceeded
        return f"{spent}. Cap: {self.cap.budget} for {self.cap.subject}{state}."

    @property
    def exceeded(self) -> bool:
        """Whether the spending is past the cap."""
        if self.cap is None or self.cap.subject is None:
            return False
        total = Total.of(self.entries, self.cap.subject)
        return not (total and total.within(self.cap.budget))


def most_charged(accounts: Iterable[Account]) -> Account:
    """The account whose units are exposed most; among equals, one with a cap, then most builds."""
    widest: list[tuple[Account, set[int]]] = []
    for account in sorted(accounts, key=lambda each: (-len(each.entries), each.cap is None)):
        charges = set(map(id, account.entries))
        if not any(charges <= others for _, others in widest):
            widest.append((account, charges))
    return max((account for account, _ in widest), key=_exposure)


def _exposure(account: Account) -> tuple[float, bool]:
    subjects = {entry.subject for entry in account.entries}
    totals = (Total.of([e for e in account.entries if e.subject == s], s) for s in subjects)
    return sum(total.mu for total in totals if total), account.cap is not None


def series(accounts: Iterable[Account]) -> Iterator[list[Account]]:
    """Accounts one by one, but together where many are alike, such as a file for each day.

    They are alike if they have the same cap and units, and their labels, or the folders of their
    files, differ only in digits.
    """
    alike = defaultdict(list)
    for account in accounts:
        name = account.names[0]
        pattern = re.sub(r"\d+", "0", os.path.dirname(name) if is_place(name) else name)
        subjects = frozenset(entry.subject for entry in account.entries)
        alike[pattern, account.cap, subjects].append(account)
    for group in alike.values():
        yield from [group] if len(group) > _FEW else ([account] for account in group)


def has_room(account: Account, entry: Entry) -> bool:
    """Whether the account has a cap, which would admit the entry."""
    return account.cap is not None and _refusal(account, entry) is None


def admit(account: Account, entry: Entry, is_own: bool = True, inherits: bool = False) -> None:
    """Raise BudgetError unless the account's cap has room for the entry.

    ``is_own`` says that the build names the account, and ``inherits`` that the account holds
    builds that did not.
    """
    if reason := _refusal(account, entry):
        name, note = account.names[0], None
        if is_place(name):
            name, note = A_PLACE, f"The cap is on {name}"
        elif not is_own:
            name += ", under which this input was built before"
        if inherits:
            reason += " The cap counts builds on the same files with no name, or an uncapped one."
        raise BudgetError(
            f"Refused by the cap on {name}: {reason} Nothing was spent. "
            "`geodp ledger` lists the spending, and `geodp ledger cap` changes a cap.",
            note,
        )


def _refusal(account: Account, entry: Entry) -> str | None:
    assert account.cap is not None
    cap, subject = account.cap.budget, account.cap.subject or entry.subject
    factor = entry.subject.factor(subject)
    if factor is None:
        return (
            f"it protects {subject}, and a build that protects {entry.subject} gives no "
            "guarantee for that. Build with the cap's unit."
        )
    if entry.budget.gaussian and not cap.gaussian:
        return (
            f"it is a pure {cap}, which Gaussian noise cannot meet. Build with --epsilon alone, "
            "or set a cap with --delta or --mu."
        )
    before, after = Total.of(account.entries, subject), Total.of([*account.entries, entry], subject)
    if before is None or after is None:
        return f"it protects {subject}, and earlier builds gave no guarantee for that."
    if after.within(cap):
        return None
    counted = f" (counted {factor} times, as it protects {entry.subject})" if factor > 1 else ""
    return (
        f"it allows a budget of {cap} for {subject}, and {before.describe(cap)} is spent. Another "
        f"{entry.budget}{counted} would make {after.describe(cap)}.{_why_it_adds(account, entry)}"
    )


def _why_it_adds(account: Account, entry: Entry) -> str:
    """For a build that declares periods, and might be expected to have a budget of its own."""
    if entry.periods is None or not account.entries:
        return ""
    clock, cap = entry.periods.clock, account.cap
    subject = (cap and cap.subject) or entry.subject
    if subject.is_whole_person:
        return " A whole person is in every period; --per protects them period by period."
    if any(not other.periods or other.periods.clock != clock for other in account.entries):
        return (
            " Builds over other periods add up with it if they declared none in the ledger, or "
            "read the time differently: from another column, in another time zone or format."
        )
    return ""
