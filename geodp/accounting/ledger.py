"""The record of privacy budget spent on each data set, and the caps on it."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

from geodp.accounting.account import A_PLACE, Account, admit, has_room, most_charged
from geodp.accounting.conversions import as_typed, gaussian_mu
from geodp.accounting.coverage import Members, Reach, aliases, histories, reach, spellings
from geodp.accounting.datasets import canonical, is_label, is_place, meanings
from geodp.accounting.periods import Periods
from geodp.accounting.spending import Entry, Subject, common_subject
from geodp.accounting.store import Cap, Store, check_home, homeless, transaction
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.unit import Unit

_LABELS_SHOWN = 3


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
        if found.parts[0] == "~":  # It would land in the working folder, a new ledger in each.
            raise homeless("this user has no home")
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
    ) -> "Charge":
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
            spent = _accounts(store, [name])[0].entries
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

    def may_be_pure(self) -> bool:
        """Whether a build at (ε, δ) may go without Gaussian noise, and be charged ε alone.

        Laplace noise adds up faster. So a cap that has room for another such build is taken to be
        meant for a series, and keeps it Gaussian.
        """
        with transaction(self._path, write=True) as store:
            (entry,) = store.entries([self._number])
            if any(has_room(each, entry) for each in _accounts(store, self._touched.capped)):
                return False
            return self._fits_as_pure(store, keep=False)

    def make_pure(self) -> bool:
        """Charge ε alone, unless that would pass a cap."""
        with transaction(self._path, write=True) as store:
            return self._fits_as_pure(store, keep=True)

    def _fits_as_pure(self, store: Store, keep: bool) -> bool:
        (entry,) = store.entries([self._number])
        store.set_budget(self._number, Budget(epsilon=entry.budget.epsilon), None)
        fits = not any(account.exceeded for account in _accounts(store, self._touched.capped))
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
            own = _accounts(store, self._touched.names)
            capped = _accounts(store, self._touched.capped)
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
            own = most_charged(_accounts(store, labels or names))
            lines = [(own.names[0] if labels else "the input", own)]
            others = sorted(filter(is_label, capped - names))[:_LABELS_SHOWN]
            lines += [(label, _accounts(store, [label])[0]) for label in others]
            if places := {name for name in capped if is_place(name)} - {*own.names}:
                lines.append((A_PLACE, place := most_charged(_accounts(store, places))))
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


def _accounts(
    store: Store,
    names: Collection[str],
    new: Members | None = None,
    declared: dict[str, Cap] | None = None,
) -> list[Account]:
    caps = (declared or {}) | store.caps()
    history_of = histories(store, names, new or {}, caps)
    charges = sorted(set().union(*set(history_of.values())))
    entry_of = dict(zip(charges, store.entries(charges), strict=True))
    groups: dict[tuple[tuple[int, ...], Cap | None], list[str]] = {}
    for name in sorted(names, key=lambda name: (is_place(name), name)):
        groups.setdefault((history_of[name], caps.get(name)), []).append(name)
    return [
        Account(tuple(group), [entry_of[charge] for charge in history], cap)
        for (history, cap), group in groups.items()
    ]


def _enforce(
    store: Store, entry: Entry, touched: Reach, declared: dict[str, Cap] | None = None
) -> None:
    if not touched.capped:
        return
    for account in _accounts(store, touched.capped, touched.members, declared):
        name = account.names[0]
        inherits = is_label(name) and len(account.entries) > len(
            store.charged([name]).get(name, ())
        )
        admit(account, entry, is_own=name in touched.names, inherits=inherits)
