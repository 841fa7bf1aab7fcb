"""The record of privacy budget spent on each data set, and the caps on it."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

from geodp.accounting.conversions import gaussian_mu
from geodp.accounting.coverage import Members, Reach, aliases, histories, reach, spellings
from geodp.accounting.datasets import canonical, is_label, is_place, meanings
from geodp.accounting.spending import Entry, Subject, Total, common_subject, describe
from geodp.accounting.store import Cap, Store, transaction
from geodp.domain.budget import Budget
from geodp.domain.errors import BudgetError, GeodpError
from geodp.domain.unit import Unit

_A_PLACE = "a file or folder of the input"
_LABELS_SHOWN = 3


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
        total = Total.of(self.entries, self.cap.subject)
        state = "" if total and total.within(self.cap.budget) else ", already exceeded"
        return f"{spent}. Cap: {self.cap.budget} for {self.cap.subject}{state}."


class Ledger:
    """The ledger in ``GEODP_HOME``, else in ``~/.geodp``.

    Examples
    --------
    >>> ledger = Ledger()
    >>> _ = ledger.cap("taxi", Budget(epsilon=2))
    >>> print(ledger.charge(["taxi"], Budget(epsilon=0.5), Unit(kind="row")).summary())
    Spent so far on taxi: ε = 0.5 for one row in 1 build. Cap: ε = 2 for one row.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        home = os.environ.get("GEODP_HOME") or "~/.geodp"
        self.path = Path(os.path.expanduser(path or Path(home, "ledger.sqlite"))).absolute()
        self._declared: set[str] = set()

    def check(
        self,
        datasets: Iterable[str],
        budget: Budget,
        unit: Unit,
        *,
        user: str | None = None,
        time: str | None = None,
    ) -> None:
        """Raise BudgetError if :meth:`charge` would. Nothing is written."""
        entry = _entry(budget, Subject(unit, user, time), "")
        with transaction(self.path, write=False) as store:
            _enforce(store, entry, reach(store, datasets, self._declared))

    def charge(
        self,
        datasets: Iterable[str],
        budget: Budget,
        unit: Unit,
        note: str = "",
        *,
        user: str | None = None,
        time: str | None = None,
    ) -> "Charge":
        """Record a build durably, unless it would pass a cap.

        Parameters
        ----------
        datasets
            Labels and resolved paths. Each is charged, as is every folder above a path.
        user, time
            The columns that define ``unit``.
        """
        entry = _entry(budget, Subject(unit, user, time), note)
        with transaction(self.path, write=True) as store:
            _enforce(store, entry, touched := reach(store, datasets))
            for name, cap in store.caps().items():
                if name in touched.capped and cap.subject is None:
                    store.set_cap(name, Cap(cap.budget, entry.subject))
            store.add_members(touched.members)
            return Charge(self, store.add(entry, touched.names, touched.implied), touched)

    def cap(
        self, dataset: str | os.PathLike[str], budget: Budget, subject: Subject | None = None
    ) -> list[Account]:
        """Limit all spending, past and future, on a label, a file or a folder.

        Without ``subject``, the cap protects whom it did before, else whom the builds so far
        protected, else whom the next one does.
        """
        if not isinstance(budget, Budget):
            raise GeodpError("Give the cap as a Budget, such as geodp.Budget(epsilon=2).")
        with transaction(self.path, write=True) as store:
            caps, names = store.caps(), _resolve(store, dataset)
            store.add_members(aliases(names))
            for name in names:
                whom = subject or (caps[name].subject if name in caps else None)
                store.set_cap(name, Cap(budget, whom))  # A label counts more once it is capped.
                if whom is None and (history := _accounts(store, [name])[0].entries):
                    store.set_cap(name, Cap(budget, common_subject(history) or history[0].subject))
            return _accounts(store, _worth_showing(store, names))

    def require(self, label: str, cap: Cap, budget: Budget, dry_run: bool = False) -> None:
        """Check that a job's build fits the cap that it declares, and set that cap if new.

        A job never changes a cap, which someone else may have set.
        """
        assert cap.subject is not None
        with transaction(self.path, write=not dry_run) as store:
            names = spellings(store, canonical(label))
            name = next((name for name in names if name in store.caps()), names[0])
            self._declared.add(name)
            standing = store.caps().get(name, cap)
            if standing.budget != cap.budget:
                raise GeodpError(
                    f"The job caps {name} at {cap.budget}, but the ledger has {standing.budget}. "
                    "Make the job agree, or change the ledger with `geodp ledger cap`."
                )
            spent = _accounts(store, [name])[0].entries
            _admit(Account((name,), spent, standing), _entry(budget, cap.subject, ""))
            if not dry_run:
                store.set_cap(name, standing)

    def uncap(self, dataset: str | os.PathLike[str]) -> list[str]:
        """Lift a cap, and return the names that it was on. The spending stays on record."""
        with transaction(self.path, write=True) as store:
            capped = [name for name in _resolve(store, dataset) if name in store.caps()]
            if not capped:
                raise GeodpError(f"{dataset} has no cap. `geodp ledger` lists the caps.")
            shown = _worth_showing(store, capped)
            for name in capped:
                store.set_cap(name, None)
            return shown

    def accounts(self, dataset: str | os.PathLike[str] | None = None) -> list[Account]:
        """The spending on one data set, or on every one that was charged or capped."""
        with transaction(self.path, write=False) as store:
            if dataset is not None:
                names = _resolve(store, dataset)
                return _accounts(store, _worth_showing(store, names), aliases(names))
            store.verify()
            return _accounts(store, {*store.names(), *_worth_showing(store, store.caps())})


class Charge:
    """A build's entry in the ledger."""

    def __init__(self, ledger: Ledger, number: int, touched: Reach) -> None:
        self._path, self._number, self._touched = ledger.path, number, touched

    def reduce(self, fraction: Fraction) -> None:
        """Keep only this part of ε, or of μ², for a build that stopped and drew no more noise."""
        if not 0 < fraction <= 1:
            raise ValueError("A charge is reduced to a fraction above 0 and at most 1.")
        with transaction(self._path, write=True) as store:
            store.set_share(self._number, Fraction(fraction))

    def summary(self) -> str:
        """The total so far on the label, else on the most charged file, and under other caps.

        With a file for each person, the names and the number of files are exact facts about
        people. So it names no path, and has one line for all the caps on paths.
        """
        names, capped = self._touched.names, self._touched.capped
        labels = sorted(filter(is_label, names))
        with transaction(self._path, write=False) as store:
            own = _most_charged(store, labels or names)
            lines = [(own.names[0] if labels else "the input", own)]
            others = sorted(filter(is_label, capped - names))[:_LABELS_SHOWN]
            lines += [(label, _accounts(store, [label])[0]) for label in others]
            if places := {name for name in capped if is_place(name)} - {*own.names}:
                lines.append((_A_PLACE, _most_charged(store, places)))
        return "\n".join(f"Spent so far on {title}: {account}" for title, account in lines)


def _most_charged(store: Store, names: Collection[str]) -> Account:
    def spent(account: Account) -> tuple[float, bool]:
        return sum(entry.size * entry.share for entry in account.entries), account.cap is not None

    return max(_accounts(store, names), key=spent)


def _entry(budget: Budget, subject: Subject, note: str) -> Entry:
    return Entry(
        budget=budget,
        subject=subject,
        mu=gaussian_mu(budget) if budget.gaussian else None,
        time=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        note=canonical(note),
    )


def _resolve(store: Store, dataset: str | os.PathLike[str]) -> list[str]:
    likely, possible = (
        [stored for name in names for stored in spellings(store, name)]
        for names in meanings(dataset)
    )
    known = {*store.caps(), *store.charged(possible)}
    return list(dict.fromkeys(likely + [name for name in possible if name in known]))


def _worth_showing(store: Store, names: Collection[str]) -> list[str]:
    """Leave out each folder that merely could have been meant by a label, until it exists."""
    caps, charged = store.caps(), store.charged(names)
    budgets = {name: cap.budget for name, cap in caps.items()}
    words = {name.casefold(): budgets.get(name) for name in names if is_label(name)}

    def is_guess(name: str) -> bool:
        word = os.path.basename(name).casefold()
        is_twin = os.path.isabs(name) and word in words and words[word] == budgets.get(name)
        return is_twin and name not in charged and not os.path.lexists(name)

    return [name for name in names if not is_guess(name)]


def _accounts(store: Store, names: Collection[str], new: Members | None = None) -> list[Account]:
    caps, history_of = store.caps(), histories(store, names, new or {})
    charges = sorted(set().union(*set(history_of.values())))
    entry_of = dict(zip(charges, store.entries(charges), strict=True))
    groups: dict[tuple[tuple[int, ...], Cap | None], list[str]] = {}
    for name in sorted(names, key=lambda name: (is_place(name), name)):
        groups.setdefault((history_of[name], caps.get(name)), []).append(name)
    return [
        Account(tuple(group), [entry_of[charge] for charge in history], cap)
        for (history, cap), group in groups.items()
    ]


def _enforce(store: Store, entry: Entry, touched: Reach) -> None:
    for account in _accounts(store, touched.capped, touched.members) if touched.capped else []:
        _admit(account, entry, is_own=account.names[0] in touched.names)


def _admit(account: Account, entry: Entry, is_own: bool = True) -> None:
    if reason := _refusal(account, entry):
        name, note = account.names[0], None
        if is_place(name):
            name, note = _A_PLACE, f"The cap is on {name}"
        elif not is_own:
            name += ", under which this input was built before"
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
        f"{entry.budget}{counted} would make {after.describe(cap)}."
    )
