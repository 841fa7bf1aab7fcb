"""The ledger's SQLite file: creating it, transactions on it, and its faults in plain words."""

import os
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from geodp.accounting.store import Store
from geodp.domain.errors import GeodpError

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"gdpL")
_PATIENCE = 120
"""Seconds to wait for another process's transaction."""

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE charges (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, budget TEXT NOT NULL, subject TEXT NOT NULL,
    mu REAL, share TEXT NOT NULL, note TEXT NOT NULL
);
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, folder INTEGER NOT NULL, load REAL NOT NULL
);
CREATE TABLE charged (
    dataset INTEGER NOT NULL REFERENCES datasets, charge INTEGER NOT NULL REFERENCES charges,
    PRIMARY KEY (dataset, charge)
) WITHOUT ROWID;
CREATE TABLE caps (name TEXT PRIMARY KEY, budget TEXT NOT NULL, subject TEXT);
"""
"""Format 1. A new ledger reaches the current format by the same steps as an old one."""


@contextmanager
def transaction(path: Path, write: bool) -> Iterator[Store]:
    """Open the ledger; a write holds its lock throughout, and is on disk when this returns."""
    try:
        if write and not os.path.lexists(path):
            _create(path)
        with closing(_connect(path)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if _format(connection, path) == FORMAT_VERSION:
                yield Store(connection)
            elif write:
                (store := Store(connection)).upgrade()
                yield store
            else:  # Reading changes nothing, so it upgrades a copy.
                with closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                    connection.backup(copy)
                    (store := Store(copy)).upgrade()
                    yield store
            connection.execute("COMMIT")
    except (OSError, sqlite3.DatabaseError) as error:
        raise _explained(error, path) from None


def check_home(path: Path) -> None:
    """Refuse a ledger that could not be written, before a build reads its input."""
    folder = next(parent for parent in path.parents if os.path.exists(parent))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise homeless(f"{path.parent} cannot be written")


def homeless(cause: str) -> GeodpError:
    return GeodpError(
        f"The ledger of spent budget needs a folder, and {cause}. Set GEODP_HOME to a writable "
        "folder that outlasts this run; in a container, a mounted volume."
    )


def _connect(path: Path) -> sqlite3.Connection:
    try:
        path.lstat()
    except FileNotFoundError:
        empty = sqlite3.connect(":memory:", isolation_level=None)
        empty.executescript(_SCHEMA)
        return empty
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", _PATIENCE, isolation_level=None, uri=True)


def _create(path: Path) -> None:
    """Make the file appear whole, so that an empty one can only be a damaged one."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".geodp-", dir=path.parent) as drafts:
        draft = Path(drafts, path.name)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        with suppress(FileExistsError):
            os.link(draft, path)


def _format(connection: sqlite3.Connection, path: Path) -> int:
    if connection.execute("PRAGMA application_id").fetchone() != (APPLICATION_ID,):
        raise sqlite3.DatabaseError("it is not a geodp ledger")
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise GeodpError(
            f"The ledger {path} has format version {version}, from a newer geodp. Upgrade geodp "
            "to use it."
        )
    return int(version)


def _explained(error: Exception, path: Path) -> GeodpError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_BUSY:
        return GeodpError(f"The ledger {path} is locked by another program. Close it and retry.")
    unusable = "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM"
    if isinstance(error, OSError) or code in [getattr(sqlite3, name) for name in unusable]:
        return GeodpError(
            f"Could not use the ledger {path}: {getattr(error, 'strerror', None) or error}. Free "
            "some space or check its permissions. GEODP_HOME sets its folder."
        )
    if re.search(r"syntax error|no such (function|table): json", str(error)):
        return GeodpError(
            f"This Python's SQLite, {sqlite3.sqlite_version}, cannot use the ledger, which is "
            "unharmed. Use a Python with SQLite 3.34 or later, built with its JSON functions."
        )
    return GeodpError(
        f"The ledger {path} is damaged: {error}. Restore it from a backup. Moving it away starts "
        "an empty one, which forgets all spending and caps."
    )
