"""Which builds count against which data sets.

A build is charged to the names that it uses. A data set also has *members*, other names for its
data, whose charges count against it too:

- a path has the identity of each file that was seen there, which follows the file when renamed;
- a label has each file that was built under it;
- a URL and its vaguer form, such as one with no Azure account, have each other.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from geodp.accounting.account import Account
from geodp.accounting.datasets import canonical, folded, folders, is_label, is_place, named_files
from geodp.accounting.identity import identity
from geodp.accounting.spending import Cap
from geodp.accounting.store import Store
from geodp.domain.errors import GeodpError
from geodp.domain.urls import is_url, vaguer_url

Members = Mapping[str, Collection[str]]


@dataclass(frozen=True)
class Reach:
    """What one build touches.

    Attributes
    ----------
    names
        Its labels and files.
    implied
        What else it is charged to: the folders above the files, and the identities of both.
    members
        The members that it shows data sets to have.
    capped
        The names of the caps that it must meet.
    """

    names: set[str]
    implied: set[str]
    members: Members
    capped: set[str]


def reach(store: Store, datasets: Iterable[str], declared: Collection[str] = ()) -> Reach:
    """What a build on these labels and paths touches. ``declared`` labels count as capped."""
    given = {canonical(name) for name in ([datasets] if isinstance(datasets, str) else datasets)}
    if not given or "" in given:
        raise GeodpError("--dataset is empty. Give a name, such as taxi-2024, or leave it out.")
    labels = {name for label in filter(is_label, given) for name in spellings(store, label)}
    files = {name for name in given if not is_label(name)} | named_files(given)
    places = files | folders(files)
    members = aliases(places)
    identities = {name for place in places if not is_url(place) for name in members[place]}
    own_files = files.union(*(members[file] for file in files if not is_url(file)))
    members.update(dict.fromkeys(labels, own_files))
    holders = store.holders(places | identities)
    # A file that has left a folder still counts against that folder's cap.
    implied = (places | identities | folders(filter(os.path.isabs, holders))) - files
    caps = {*store.caps(), *declared}
    # A build under a capped name of its own is kept apart from the file's other names.
    if labels & caps:
        holders = {name for name in holders if not is_label(name)}
    touched = {*map(folded, {*members, *implied, *holders})}
    capped = {name for name in caps if folded(canonical(name)) in touched}
    return Reach(labels | files, implied, members, capped)


def aliases(names: Iterable[str]) -> defaultdict[str, set[str]]:
    """The members that paths and URLs have now."""
    members = defaultdict(set)
    for name in names:
        if os.path.isabs(name) and (own := identity(name)):
            members[name].add(own)
        elif is_url(name) and (vaguer := vaguer_url(name)):
            members[name].add(vaguer)
            members[vaguer].add(name)
        else:
            members.setdefault(name, set())
    return members


def spellings(store: Store, name: str) -> list[str]:
    """The stored names that mean the same, else the name itself.

    There are several only if a ledger of format 1 had both ``Trips`` and ``trips``.
    """
    key, stored = folded(name), {*store.caps(), *store.labels()}
    return sorted(other for other in stored if folded(canonical(other)) == key) or [name]


def accounts_of(
    store: Store,
    names: Collection[str],
    new: Members | None = None,
    declared: dict[str, Cap] | None = None,
) -> list[Account]:
    """The accounts of some data sets, given ``new`` members and ``declared`` caps not on file."""
    caps = (declared or {}) | store.caps()
    history_of = _histories(store, names, new or {}, caps)
    charges = sorted(set().union(*set(history_of.values())))
    entry_of = dict(zip(charges, store.entries(charges), strict=True))
    groups: dict[tuple[tuple[int, ...], Cap | None], list[str]] = {}
    for name in sorted(names, key=lambda name: (is_place(name), name)):
        groups.setdefault((history_of[name], caps.get(name)), []).append(name)
    return [
        Account(tuple(group), [entry_of[charge] for charge in history], cap)
        for (history, cap), group in groups.items()
    ]


def _histories(
    store: Store, names: Collection[str], new: Members, caps: Collection[str]
) -> dict[str, tuple[int, ...]]:
    """The charges that count against each data set, oldest first, given some ``new`` members."""
    labels = store.labels()
    alike = defaultdict(set)
    for label in labels:
        alike[folded(label)].add(label)
    own = {name: {name, canonical(name), *alike.get(folded(name), ())} for name in names}
    stored = store.members(set().union(*own.values()))
    members = {
        name: {member for each in same for member in (*stored.get(each, ()), *new.get(each, ()))}
        for name, same in own.items()
    }
    charged = store.charged({*labels}.union(*own.values(), *members.values()))

    def charges(datasets: Iterable[str]) -> set[int]:
        return set().union(*{charged.get(dataset, ()) for dataset in datasets})

    labelled, kept_apart = charges(labels), charges(label for label in labels if label in caps)
    found = {}
    for name in names:
        shared = charges(members[name])
        if is_label(name):
            shared -= kept_apart if name in caps else labelled
        found[name] = tuple(sorted(charges(own[name]) | shared))
    return found
