"""The ledger's tables, and the records in them. docs/formats.md describes them."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from fractions import Fraction
from functools import lru_cache

from geodp.accounting.datasets import canonical, is_label
from geodp.accounting.identity import identity
from geodp.accounting.periods import Periods
from geodp.accounting.spending import Cap, Entry, Subject
from geodp.domain.budget import Budget
from geodp.domain.unit import Unit
from geodp.domain.urls import is_url

_AMONG = "IN (SELECT value FROM json_each(?))"


class Store:
    """The tables, within one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run, self._run_many = connection.execute, connection.executemany

    def add(self, entry: Entry, names: Collection[str], implied: Collection[str]) -> int:
        terms = _dump(entry.budget), _dump(entry.subject), entry.mu, str(entry.share)
        added = "INSERT INTO charges VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)"
        charge = self._run(added, (entry.time, *terms, entry.note)).lastrowid
        assert charge is not None
        if entry.periods:
            self.set_periods(charge, entry.periods)
        for group, is_folder in ((names, False), (implied, True)):
            self._run(
                "INSERT INTO datasets SELECT NULL, value, ?, ? FROM json_each(?) WHERE true "
                "ON CONFLICT (name) DO UPDATE SET load = load + excluded.load, "
                "folder = folder AND excluded.folder",
                (is_folder, entry.size, json.dumps(sorted(group))),
            )
        linked = f"INSERT INTO charged SELECT id, ? FROM datasets WHERE name {_AMONG}"
        self._run(linked, (charge, json.dumps([*names, *implied])))
        return charge

    def set_budget(self, charge: int, budget: Budget, mu: float | None) -> None:
        self._run("UPDATE charges SET budget = ?, mu = ? WHERE id = ?", (_dump(budget), mu, charge))

    def set_share(self, charge: int, share: Fraction) -> None:
        self._run("UPDATE charges SET share = ? WHERE id = ?", (str(share), charge))

    def set_periods(self, charge: int, periods: Periods) -> None:
        stored = json.dumps(periods.to_json())
        self._run("UPDATE charges SET periods = ? WHERE id = ?", (stored, charge))

    def charged(self, names: Collection[str]) -> dict[str, tuple[int, ...]]:
        """The charges made to each of these names that has any."""
        rows = self._run(
            "SELECT name, (SELECT json_group_array(charge) FROM charged WHERE dataset = id) "
            f"FROM datasets WHERE name {_AMONG}",
            (json.dumps(list(names)),),
        )
        parsed = lru_cache(None)(lambda charges: tuple(json.loads(charges)))
        return {name: parsed(charges) for name, charges in rows}

    def add_members(self, members: Mapping[str, Collection[str]]) -> None:
        pairs = ((name, member) for name, group in members.items() for member in group)
        self._run_many("INSERT OR IGNORE INTO members VALUES (?, ?)", pairs)

    def members(self, names: Collection[str]) -> dict[str, list[str]]:
        query = f"SELECT name, json_group_array(member) FROM members WHERE name {_AMONG} GROUP BY 1"
        rows = self._run(query, (json.dumps(list(names)),))
        return {name: json.loads(members) for name, members in rows}

    def holders(self, members: Collection[str]) -> set[str]:
        """The data sets that have any of these members."""
        query = f"SELECT DISTINCT name FROM members WHERE member {_AMONG}"
        return {name for (name,) in self._run(query, (json.dumps(list(members)),))}

    def entries(self, charges: Collection[int]) -> list[Entry]:
        rows = self._run(
            "SELECT time, budget, subject, mu, share, note, periods FROM charges "
            f"WHERE id {_AMONG} ORDER BY id",
            (json.dumps(list(charges)),),
        ).fetchall()
        if len(rows) != len(charges):
            raise sqlite3.DatabaseError("a charge is missing")
        return [_entry(*row) for row in rows]

    def names(self) -> list[str]:
        """The labels and files that were charged."""
        return [name for (name,) in self._run("SELECT name FROM datasets WHERE NOT folder")]

    def labels(self) -> list[str]:
        rows = self._run("SELECT name FROM datasets WHERE NOT folder AND substr(name, 1, 1) != '/'")
        return [name for (name,) in rows if is_label(name)]

    def caps(self) -> dict[str, Cap]:
        rows = self._run("SELECT name, budget, subject FROM caps ORDER BY name")
        return {name: Cap(_budget(cap), whom and _subject(whom)) for name, cap, whom in rows}

    def set_cap(self, name: str, cap: Cap | None) -> None:
        self._run("DELETE FROM caps WHERE name = ?", (name,))
        if cap is not None:
            row = name, _dump(cap.budget), cap.subject and _dump(cap.subject)
            self._run("INSERT INTO caps VALUES (?, ?, ?)", row)

    def upgrade(self) -> None:
        """Turn format 1 into format 2: add periods and members, and give each URL one spelling.

        Its charges name no periods, so they count against every moment.
        """
        self._run("ALTER TABLE charges ADD COLUMN periods TEXT")
        self._run(
            "CREATE TABLE members (name TEXT NOT NULL, member TEXT NOT NULL, "
            "PRIMARY KEY (name, member)) WITHOUT ROWID"
        )
        self._run("CREATE INDEX holders ON members (member)")
        for number, name in self._run("SELECT id, name FROM datasets").fetchall():
            if is_url(name) and canonical(name) != name:
                self._rename(number, canonical(name))
        labels = json.dumps(self.labels())
        self._run(
            "INSERT OR IGNORE INTO members SELECT label.name, file.name FROM datasets AS file "
            "CROSS JOIN charged AS read ON read.dataset = file.id CROSS JOIN "
            f"(SELECT DISTINCT name, charge FROM datasets JOIN charged ON dataset = id WHERE name "
            f"{_AMONG}) AS label USING (charge) WHERE NOT file.folder AND file.name NOT {_AMONG}",
            (labels, labels),
        )
        paths = filter(os.path.isabs, map(canonical, [*self.names(), *self.caps()]))
        for path, own in [(path, own) for path in paths if (own := identity(path))]:
            self._identify(path, own)
        self._run("PRAGMA user_version = 2")

    def _rename(self, number: int, name: str) -> None:
        self._copy(number, name)
        self._run("DELETE FROM charged WHERE dataset = ?", (number,))
        self._run("DELETE FROM datasets WHERE id = ?", (number,))

    def _identify(self, path: str, own: str) -> None:
        """Take the file that is at a path now for the one that was charged there."""
        labels = filter(is_label, self.holders([path]))
        self.add_members({name: [own] for name in (path, *labels)})
        for (number,) in self._run("SELECT id FROM datasets WHERE name = ?", (path,)).fetchall():
            self._copy(number, own, implied=True)

    def _copy(self, number: int, name: str, implied: bool = False) -> None:
        """Give a data set's charges to another name too."""
        self._run(
            "INSERT OR IGNORE INTO datasets SELECT NULL, ?, folder OR ?, load FROM datasets "
            "WHERE id = ?",
            (name, implied, number),
        )
        self._run(
            "INSERT OR IGNORE INTO charged SELECT id, charge FROM datasets, charged "
            "WHERE name = ? AND dataset = ?",
            (name, number),
        )

    def verify(self) -> None:
        if self._run("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its integrity check failed")


def _dump(value: Budget | Subject) -> str:
    return json.dumps(asdict(value))


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise sqlite3.DatabaseError("a record cannot be read") from None


@lru_cache
def _budget(text: str) -> Budget:
    with _parsing():
        return Budget(**json.loads(text))


@lru_cache
def _subject(text: str) -> Subject:
    with _parsing():
        stored = json.loads(text)
        return Subject(Unit(**stored["unit"]), stored["user"], stored["time"])


_fraction = lru_cache(Fraction)


def _entry(
    time: str, budget: str, whom: str, mu: float | None, share: str, note: str, periods: str | None
) -> Entry:
    with _parsing():
        terms, used = _budget(budget), _fraction(share)
        if not 0 < used <= 1 or terms.gaussian != (mu is not None and mu > 0):
            raise ValueError
        when = None if periods is None else Periods.from_json(json.loads(periods))
    return Entry(
        budget=terms, subject=_subject(whom), mu=mu, share=used, periods=when, time=time, note=note
    )
