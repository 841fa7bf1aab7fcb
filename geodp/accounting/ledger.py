"""The record of privacy budget spent on each data set, and the caps on it."""

import os
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path

from geodp.accounting.account import Account, admit
from geodp.accounting.charge import Charge
from geodp.accounting.conversions import gaussian_mu
from geodp.accounting.coverage import (
    Reach,
    accounts_of,
    aliases,
    reach,
    spellings,
)
from geodp.accounting.datasets import canonical, is_label, meanings
from geodp.accounting.ledger_file import check_home, homeless, transaction
from geodp.accounting.periods import Periods
from geodp.accounting.spending import Cap, Entry, Subject, common_subject
from geodp.accounting.store import Store
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.unit import Unit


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
        found = Path(os.path.expanduser(path or Path(home, "ledger.sqlite")))
        if str(found).startswith("~"):  # It would land in the working folder, a new ledger in each.
            raise homeless(f"{found.parts[0][1:] or 'this user'} has no home")
        self.path = found.absolute()
        self._declared: dict[str, Cap] = {}  # A dry run's caps, which are not in the file.

    def check(
        self,
        datasets: Iterable[str],
        budget: Budget,
        unit: Unit,
        *,
        user: str | None = None,
        time: str | None = None,
        periods: Periods | None = None,
    ) -> None:
        """Raise BudgetError if :meth:`charge` would. Nothing is written."""
        check_home(self.path)
        entry = _entry(budget, Subject(unit, user, time), "", periods)
        with transaction(self.path, write=False) as store:
            _enforce(store, entry, reach(store, datasets, self._declared), self._declared)

    def charge(
        self,
        datasets: Iterable[str],
        budget: Budget,
        unit: Unit,
        note: str = "",
        *,
        user: str | None = None,
        time: str | None = None,
        periods: Periods | None = None,
    ) -> Charge:
        """Record a build durably, unless it would pass a cap.

        Parameters
        ----------
        datasets
            Labels and resolved paths. Each is charged, as is every folder above a path.
        user, time
            The columns that define ``unit``.
        periods
            The only times that the build counts, if it declares any.
        """
        entry = _entry(budget, Subject(unit, user, time), note, periods)
        with transaction(self.path, write=True) as store:
            _enforce(store, entry, touched := reach(store, datasets))
            for name, cap in store.caps().items():
                if name in touched.capped and cap.subject is None:
                    store.set_cap(name, Cap(cap.budget, entry.subject))
            store.add_members(touched.members)
            return Charge(self.path, store.add(entry, touched.names, touched.implied), touched)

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
                if whom is None and (history := accounts_of(store, [name])[0].entries):
                    store.set_cap(name, Cap(budget, common_subject(history) or history[0].subject))
            return accounts_of(store, _worth_showing(store, names))

    def require(
        self,
        label: str,
        cap: Cap,
        budget: Budget,
        periods: Periods | None = None,
        dry_run: bool = False,
    ) -> None:
        """Check that a job's build fits the cap that it declares, and set that cap if new.

        A job never changes a cap, which someone else may have set.
        """
        assert cap.subject is not None
        with transaction(self.path, write=not dry_run) as store:
            names = spellings(store, canonical(label))
            name = next((name for name in names if name in store.caps()), names[0])
            standing = store.caps().get(name, cap)
            if standing.budget != cap.budget:
                raise GeodpError(
                    f"The job caps {name} at {cap.budget}, but the ledger has {standing.budget}. "
                    "Make the job agree, or change the ledger with `geodp ledger cap`."
                )
            spent = accounts_of(store, [name])[0].entries
            admit(Account((name,), spent, standing), _entry(budget, cap.subject, "", periods))
            if dry_run:
                self._declared[name] = standing
            else:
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
                return accounts_of(store, _worth_showing(store, names), aliases(names))
            store.verify()
            return accounts_of(store, {*store.names(), *_worth_showing(store, store.caps())})


def _entry(budget: Budget, subject: Subject, note: str, periods: Periods | None) -> Entry:
    return Entry(
        budget=budget,
        subject=subject,
        mu=gaussian_mu(budget) if budget.gaussian else None,
        periods=periods,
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
    """What could be a label or a folder is capped as both. Leave out the one that was not meant."""
    caps, charged = store.caps(), store.charged(names)
    budgets = {name: cap.budget for name, cap in caps.items()}
    words = {name.casefold(): budgets.get(name) for name in names if is_label(name)}

    twins = {
        name: word
        for name in filter(os.path.isabs, names)
        if (word := os.path.basename(name).casefold()) in words
        and budgets.get(name) in (None, words[word])
    }
    real = {name for name in twins if name in charged or os.path.lexists(name)}
    meant = {twins[name] for name in real if name in caps}

    def is_guess(name: str) -> bool:
        if is_label(name):
            return name.casefold() in meant and name not in charged
        return name in twins and name not in real

    return [name for name in names if not is_guess(name)]


def _enforce(
    store: Store, entry: Entry, touched: Reach, declared: dict[str, Cap] | None = None
) -> None:
    if not touched.capped:
        return
    for account in accounts_of(store, touched.capped, touched.members, declared):
        name = account.names[0]
        inherits = is_label(name) and len(account.entries) > len(
            store.charged([name]).get(name, ())
        )
        admit(account, entry, is_own=name in touched.names, inherits=inherits)
