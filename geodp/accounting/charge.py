"""What a running build may still change about its charge, and the total that it reports."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from geodp.accounting.account import A_PLACE, Account, has_room, most_charged
from geodp.accounting.conversions import as_typed
from geodp.accounting.coverage import Reach, accounts_of
from geodp.accounting.datasets import is_label, is_place
from geodp.accounting.ledger_file import transaction
from geodp.accounting.spending import Entry
from geodp.accounting.store import Store
from geodp.domain.budget import Budget

_LABELS_SHOWN = 3


class Charge:
    """A build's entry in the ledger."""

    def __init__(self, path: Path, number: int, touched: Reach) -> None:
        self._path, self._number, self._touched = path, number, touched

    def reduce(self, fraction: Fraction) -> None:
        """Keep only this part of ε, or of μ², for a build that stopped and drew no more noise."""
        if not 0 < fraction <= 1:
            raise ValueError("A charge is reduced to a fraction above 0 and at most 1.")
        with transaction(self._path, write=True) as store:
            store.set_share(self._number, Fraction(fraction))

    def may_be_pure(self) -> bool:
        """Whether a build at (ε, δ) may go without Gaussian noise, and be charged ε alone.

        Laplace noise adds up faster. So a cap that has room for another such build is taken to be
        meant for a series, and keeps it Gaussian.
        """
        with transaction(self._path, write=True) as store:
            (entry,) = store.entries([self._number])
            if any(has_room(each, entry) for each in accounts_of(store, self._touched.capped)):
                return False
            return self._fits_as_pure(store, keep=False)

    def make_pure(self) -> bool:
        """Charge ε alone, unless that would pass a cap."""
        with transaction(self._path, write=True) as store:
            return self._fits_as_pure(store, keep=True)

    def _fits_as_pure(self, store: Store, keep: bool) -> bool:
        (entry,) = store.entries([self._number])
        store.set_budget(self._number, Budget(epsilon=entry.budget.epsilon), None)
        fits = not any(account.exceeded for account in accounts_of(store, self._touched.capped))
        if not (fits and keep):
            store.set_budget(self._number, entry.budget, entry.mu)
        return fits

    def count_undated(self, part: Fraction) -> bool:
        """Record that this part of the budget goes on rows with no readable time, if there is room.

        Every build over declared periods could see such a row. So that they never add to a total,
        finished builds together spend on it at most what this one spends on its own periods.
        """
        with transaction(self._path, write=True) as store:
            (entry,) = store.entries([self._number])
            if (before := entry.periods) is None:
                return True
            store.set_periods(self._number, replace(before, undated=before.undated + part))
            own = accounts_of(store, self._touched.names)
            capped = accounts_of(store, self._touched.capped)
            if all(_undated(account, entry) <= 1 for account in own) and not any(
                account.exceeded for account in capped
            ):
                return True
            store.set_periods(self._number, before)
            return False

    def settle(self, looks: Fraction) -> None:
        """Record what the first look took, in place of the most that it could have."""
        with transaction(self._path, write=True) as store:
            if periods := store.entries([self._number])[0].periods:
                store.set_periods(self._number, replace(periods, looks=looks))

    def summary(self) -> str:
        """The total so far on the label, else on the most charged file, and under other caps.

        With a file for each person, the names and the number of files are exact facts about
        people. So it names no path, and has one line for all the caps on paths.
        """
        names, capped = self._touched.names, self._touched.capped
        labels = sorted(filter(is_label, names))
        with transaction(self._path, write=False) as store:
            own = most_charged(accounts_of(store, labels or names))
            lines = [(own.names[0] if labels else "the input", own)]
            others = sorted(filter(is_label, capped - names))[:_LABELS_SHOWN]
            lines += [(label, accounts_of(store, [label])[0]) for label in others]
            if places := {name for name in capped if is_place(name)} - {*own.names}:
                lines.append((A_PLACE, place := most_charged(accounts_of(store, places))))
                if not labels and str(place).startswith(str(own)):  # It would say the same.
                    del lines[0]
        return "\n".join(f"Spent so far on {title}: {account}" for title, account in lines)


def _undated(account: Account, like: Entry) -> Fraction:
    """What finished builds spent on rows with no readable time, as a part of one build's budget."""
    power = 2 if like.mu else 1
    return sum(
        entry.periods.undated * (as_typed(entry.size) / as_typed(like.size)) ** power
        for entry in account.entries
        if entry.periods and entry.share == 1
    ) or Fraction(0)
