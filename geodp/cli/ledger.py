"""``geodp ledger``."""

import json as json_module
import logging
import os
from dataclasses import asdict
from typing import Annotated, Any

from cyclopts import App, Group, Parameter

from geodp.accounting.account import Account, most_charged, series
from geodp.accounting.ledger import Ledger
from geodp.accounting.periods import spans_words
from geodp.accounting.spending import Entry, Subject
from geodp.accounting.totals import Total
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.urls import redacted

_WHOM = Parameter(group=Group("Whom the cap protects (else as the first build does)", sort_key=2))
_NAMES_SHOWN = 3

ledger = App(name="ledger")


@ledger.default
def show(dataset: str | None = None, /, *, json: bool = False) -> None:
    """List the privacy budget spent on each data set, and its cap.

    Parameters
    ----------
    dataset
        A --dataset name, a file or a folder, to list its builds one by one.
    json
        Print every total and build as JSON.
    """
    book = Ledger()
    accounts = book.accounts(dataset)
    if json:
        print(json_module.dumps([_facts(account) for account in accounts]))
        return
    if not accounts:
        print(f"Nothing has been spent or capped in {book.path}.")
    if dataset is None:
        for group in series(accounts):
            _print(*group)
        return
    for account in accounts:
        _print(account)
        for entry in account.entries:
            when = f" over {spans_words(entry.periods.spans)}" if entry.periods else ""
            end = f", stopped after {float(entry.share):.0%}" if entry.share < 1 else ""
            print(f"  {entry.time}  {entry.budget} for {entry.subject}{when}, {entry.note}{end}")
    _warn_if_unknown(dataset, accounts)


@ledger.command
def cap(
    datasets: list[str],
    /,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    mu: float | None = None,
    unit: Annotated[str | None, _WHOM] = None,
    user: Annotated[str | None, _WHOM] = None,
    per: Annotated[str | None, _WHOM] = None,
    time: Annotated[str | None, _WHOM] = None,
    timezone: Annotated[str | None, _WHOM] = None,
    input_timezone: Annotated[str | None, _WHOM] = None,
    neighbours: Annotated[str | None, _WHOM] = None,
) -> None:
    """Limit all spending on a data set, past and future. A build past the cap is refused.

    Parameters
    ----------
    datasets
        A --dataset name, a file, or a folder, whose files then share the one cap.
    epsilon
        The most ε in all. Alone, it allows pure builds only.
    delta
        With --epsilon: allow Gaussian builds too, within (ε, δ) in all.
    mu
        Instead of --epsilon: the most μ in all.
    unit
        `row`, or `counted` for builds with --count-column.
    user
        The column that identifies a person.
    per
        With --user, --time and --timezone: `day`, `week` or `month`.
    time
        The column of times.
    timezone
        The time zone in which days begin.
    input_timezone
        The time zone of times that have no offset, if it is not --timezone.
    neighbours
        `add-remove` or `replace-one`.
    """
    if epsilon is None and mu is None:
        raise GeodpError("Give the cap, such as --epsilon 2: the most that all builds may spend.")
    budget = Budget(epsilon=epsilon, delta=delta, mu=mu)
    whom = unit, user, per, time, timezone, neighbours, input_timezone
    subject = Subject.from_options(*whom) if any(whom) else None
    for dataset in datasets:
        accounts = Ledger().cap(dataset, budget, subject)
        for account in accounts:
            _print(account)
        _warn_if_unknown(dataset, accounts)


@ledger.command
def uncap(dataset: str, /) -> None:
    """Lift a cap. What was spent stays on record.

    Parameters
    ----------
    dataset
        A --dataset name, a file or a folder.
    """
    for name in Ledger().uncap(dataset):
        print(f"{name} has no cap now.")


def _warn_if_unknown(dataset: str, accounts: list[Account]) -> None:
    """A mistyped name would pass for a data set that is capped, or that has spent nothing."""
    names = (name for account in accounts for name in account.names)
    if not any(account.entries for account in accounts) and not any(map(os.path.exists, names)):
        logging.getLogger("geodp").warning(
            "Note: %s matches nothing so far: it is no local file or folder, and no build has "
            "used it. Check its spelling. A name takes hold once a build has it as --dataset.",
            redacted(dataset),
        )


def _print(*alike: Account) -> None:
    names = [name for account in alike for name in account.names]
    more = len(names) - _NAMES_SHOWN
    print(", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else ""))
    on = " on the most charged" if len(alike) > 1 else " on each" * (len(names) > 1)
    print(f"  Spent{on}: {most_charged(alike)}")


def _build_facts(entry: Entry) -> dict[str, Any]:
    periods = entry.periods and entry.periods.to_json()
    return asdict(entry) | {"share": float(entry.share), "periods": periods}


def _facts(account: Account) -> dict[str, Any]:
    totals = []
    for subject in dict.fromkeys(entry.subject for entry in account.entries):
        total = Total.of([entry for entry in account.entries if entry.subject == subject], subject)
        assert total is not None
        epsilon = float(total.epsilon) if total.pure else None
        totals.append({"subject": asdict(subject), "epsilon": epsilon, "mu": total.mu})
    return {
        "datasets": account.names,
        "totals": totals,
        "cap": account.cap and asdict(account.cap),
        "builds": [_build_facts(entry) for entry in account.entries],
    }
