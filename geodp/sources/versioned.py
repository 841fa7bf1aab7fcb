"""Folders in which not every file is live: Delta, Iceberg and Hudi tables, and unfinished writes.

A table keeps the files of its earlier versions, so they hold deleted rows, and live ones again.
"""

import os
import posixpath
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from geodp.domain.errors import GeodpError

_DELTA, _ICEBERG, _HUDI = "a Delta table", "an Iceberg table", "a Hudi table"
_LOGS = {"_delta_log": _DELTA, ".hoodie": _HUDI}
_ICEBERG_LOG = re.compile(r"(?:^|/)metadata/v?\d[^/]*\.metadata\.json(?:\.gz)?$")
_UNFINISHED = re.compile(r"(?:^|/)(?:_temporary|\.(?:spark|hive)-staging[^/]*)/")
_DELTA_FILE = re.compile(r"\.parquet$|/_delta_log/|/deletion_vector_")
_EXPORT = (
    "Export its rows to Parquet in another folder, or pass them to geodp.privatize as a frame."
)


def check_archive(name: str, members: Iterable[str]) -> None:
    """Refuse an archive that holds a table."""
    for member in members:
        logs = [_LOGS[part] for part in member.split("/") if part in _LOGS]
        if logs or _ICEBERG_LOG.search(member):
            raise _refusal(name, logs[0] if logs else _ICEBERG, _EXPORT)


def no_live_files(name: str) -> GeodpError:
    return GeodpError(
        f"{name} has no live data: only what a Delta table has replaced or deleted, or what Spark "
        "has not finished writing. Name the table's or the output's own folder."
    )


class Versions:
    """Tells live files from stale ones, by the logs in the folders above them.

    Parameters
    ----------
    filesystem
        The fsspec file system, or None for local files, whose paths must be resolved.
    """

    def __init__(self, filesystem: Any = None) -> None:
        self._filesystem = filesystem
        self._tables: dict[str, set[str] | None] = {}

    def is_live(self, path: str, name: str) -> bool:
        """Refuses the input ``name`` if the file's table is one whose live rows cannot be told."""
        path = path.replace(os.sep, "/")
        if _UNFINISHED.search(path):
            return False
        live = self._live_above(posixpath.dirname(path), name)
        return live is None or path in live or not _DELTA_FILE.search(path)

    def _live_above(self, folder: str, name: str) -> set[str] | None:
        """The live files of the nearest table at or above a folder, if there is one."""
        if folder not in self._tables:
            parent = posixpath.dirname(folder)
            if kind := self._kind(folder):
                self._tables[folder] = self._live(kind, folder, name)
            else:
                is_top = parent in ("", folder)
                self._tables[folder] = None if is_top else self._live_above(parent, name)
        return self._tables[folder]

    def _kind(self, folder: str) -> str | None:
        for log, kind in _LOGS.items():
            if self._listing(posixpath.join(folder, log)):
                return kind
        logs = self._listing(posixpath.join(folder, "metadata"))
        return _ICEBERG if any(map(_ICEBERG_LOG.search, logs)) else None

    def _listing(self, folder: str) -> Collection[str]:
        if self._filesystem is None:
            names = os.listdir(folder) if os.path.isdir(folder) else ()
            return [f"{folder}/{name}" for name in names]
        # A user may have no right to list the folders above their own.
        with suppress(FileNotFoundError, PermissionError):
            if self._filesystem.isdir(folder):
                return self._filesystem.ls(folder, detail=False)
        return ()

    def _live(self, kind: str, root: str, name: str) -> set[str]:
        # Only a catalog knows an Iceberg table's current version, and Hudi merges logs on reading.
        if kind != _DELTA or self._filesystem is not None:
            raise _refusal(name, kind, _EXPORT)
        try:
            paths, obstacle = _delta_files(root)
        except ImportError:
            raise _refusal(name, kind, "Run `pip install deltalake` to read it.") from None
        except Exception:  # Its messages name files.
            paths, obstacle = set(), "Its log cannot be read"
        if obstacle:
            raise _refusal(name, kind, f"{obstacle}. {_EXPORT}")
        return paths


def _delta_files(root: str) -> tuple[set[str], str | None]:
    """A local Delta table's live files, and any reason why they alone would not give its rows."""
    from deltalake import DeltaTable

    table = DeltaTable(root)
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        return set(), "It maps its columns to other names"
    has_vectors = "deletionVectors" in (table.protocol().reader_features or ())
    if has_vectors and any(batch.num_rows for batch in table.deletion_vectors()):
        return set(), "It marks rows as deleted with deletion vectors"
    listed = table.get_add_actions().column("path").to_pylist()
    paths = {posixpath.normpath(posixpath.join(root, unquote(path))) for path in listed}
    is_whole = all(path.startswith(f"{root}/") and os.path.isfile(path) for path in paths)
    return paths, None if is_whole else "Some of its files are missing or kept elsewhere"


def _refusal(name: str, kind: str, remedy: str) -> GeodpError:
    return GeodpError(f"{name} leads to {kind}, whose files include deleted rows. {remedy}")
