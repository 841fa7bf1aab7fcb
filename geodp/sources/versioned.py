"""Folders in which not every file is live: Delta, Iceberg and Hudi tables, and Spark's output.

A table keeps the files of its earlier versions, so they hold deleted rows, and live ones again.
"""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from geodp.domain.errors import GeodpError
from geodp.remote import is_access_failure
from geodp.sources import table_logs


class _Kind(NamedTuple):
    """A kind of table: its name, its own files among any others, and the reader of its log."""

    words: str
    own_files: str = ""
    live: Callable[[Any, str], set[str]] | None = None
    library: str = ""


_DELTA = _Kind(
    "a Delta table", r"\.parquet$|/_delta_log/|/deletion_vector_", table_logs.delta, "deltalake"
)
_ICEBERG = _Kind(
    "an Iceberg table", r"\.(parquet|avro|orc|puffin)$|/metadata/", table_logs.iceberg, "pyiceberg"
)
_STREAM = _Kind("a Spark stream's output", r"/part-[^/]*$|/_spark_metadata/", table_logs.stream)
_HUDI = _Kind("a Hudi table")  # Hudi merges its logs into the rows as it reads them.
_LOGS = {"_delta_log": _DELTA, ".hoodie": _HUDI, "_spark_metadata": _STREAM}
_ICEBERG_LOG = re.compile(rf"(?:^|/)metadata/{table_logs.ICEBERG_VERSION}$")
_UNFINISHED = re.compile(r"(?:^|/)(?:_temporary|\.(?:spark|hive)-staging[^/]*)/")
_EXPORT = (
    "Export its rows to Parquet in another folder, or pass them to geodp.privatize as a frame."
)


def check_archive(name: str, members: Iterable[str]) -> None:
    """Refuse an archive that holds a table."""
    for member in members:
        logs = [_LOGS[part] for part in member.split("/") if part in _LOGS]
        if logs or _ICEBERG_LOG.search(member):
            raise _refusal(name, logs[0] if logs else _ICEBERG, _EXPORT)


def table_named_by(path: str) -> str | None:
    """The folder of the Iceberg table of which this is a metadata file, if it is one."""
    match = _ICEBERG_LOG.search(path.replace(os.sep, "/"))
    return path[: match.start()] if match else None


def no_live_files(name: str) -> GeodpError:
    return GeodpError(
        f"{name} has no live data: only what a table has replaced or deleted, or what Spark "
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
        self._tables: dict[str, tuple[_Kind, set[str]] | None] = {}

    def is_live(self, path: str, name: str) -> bool:
        """Refuses the input ``name`` if the file's table is one whose live rows cannot be told."""
        path = path.replace(os.sep, "/")
        if _UNFINISHED.search(path):
            return False
        table = self._live_above(posixpath.dirname(path), name)
        return table is None or path in table[1] or not re.search(table[0].own_files, path)

    def pin(self, metadata: str, name: str) -> None:
        """Take an Iceberg table as one of its metadata files describes it."""
        root = str(table_named_by(metadata := metadata.replace(os.sep, "/")))
        kind = _ICEBERG._replace(live=partial(table_logs.iceberg, metadata=metadata))
        live = self._live(kind, root, name)
        if (known := self._tables.get(root)) and known[1] != live:
            raise _refusal(name, kind, "Name only one of its metadata files, or its folder.")
        self._tables[root] = kind, live

    def _live_above(self, folder: str, name: str) -> tuple[_Kind, set[str]] | None:
        """The nearest table at or above a folder, if there is one, with its live files."""
        if folder not in self._tables:
            parent = posixpath.dirname(folder)
            if kind := self._kind(folder):
                self._tables[folder] = kind, self._live(kind, folder, name)
            else:
                is_top = parent in ("", folder)
                self._tables[folder] = None if is_top else self._live_above(parent, name)
        return self._tables[folder]

    def _kind(self, folder: str) -> _Kind | None:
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

    def _live(self, kind: _Kind, root: str, name: str) -> set[str]:
        import fsspec

        if kind.live is None:
            raise _refusal(name, kind, _EXPORT)
        filesystem = self._filesystem or fsspec.filesystem("file")
        try:
            paths = {f"{root}/{path}" for path in kind.live(filesystem, root)}
        except ImportError:
            raise _refusal(name, kind, f"Run `pip install {kind.library}` to read it.") from None
        except table_logs.NotPlainFiles as obstacle:
            raise _refusal(name, kind, f"{obstacle}. {_EXPORT}") from None
        except Exception as error:  # Its messages name files.
            if self._filesystem and is_access_failure(error):
                raise
            cause = f"Its log cannot be read ({type(error).__name__})"
            raise _refusal(name, kind, f"{cause}. {_EXPORT}") from None
        if not paths <= set(filesystem.find(root)):
            raise _refusal(
                name, kind, f"Some of its files are missing or kept elsewhere. {_EXPORT}"
            )
        return paths


def _refusal(name: str, kind: _Kind, remedy: str) -> GeodpError:
    stale = "repeated" if kind is _STREAM else "deleted"
    return GeodpError(f"{name} leads to {kind.words}, whose files include {stale} rows. {remedy}")
