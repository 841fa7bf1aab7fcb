"""The live files of a table, from its log.

Each function takes an fsspec file system and the table's folder, and gives paths within that
folder. Logs are read through the same file system as the rows, and so with the same credentials.
"""

import json
import posixpath
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

ICEBERG_VERSION = r"v?(\d+)[^/]*\.metadata\.json(?:\.gz)?"


class NotPlainFiles(Exception):
    """The table's rows are not just those of its live files. The message says why."""


def delta(filesystem: Any, root: str) -> set[str]:
    from deltalake import DeltaTable

    if "file" in filesystem.protocol:
        return _delta_files(DeltaTable(root))
    with tempfile.TemporaryDirectory(prefix="geodp-") as copy:
        for path, content in filesystem.cat(_current_log(filesystem, root)).items():
            (local := Path(copy, posixpath.relpath(path, root))).parent.mkdir(0o700, True, True)
            local.write_bytes(content)
        return _delta_files(DeltaTable(copy))


def _current_log(filesystem: Any, root: str) -> list[str]:
    """The files of a Delta log, less the versions before its last checkpoint."""
    paths, first = filesystem.find(f"{root}/_delta_log"), 0
    if (note := f"{root}/_delta_log/_last_checkpoint") in paths:
        first = json.loads(filesystem.cat_file(note))["version"]
    versions = {path: re.search(r"/_delta_log/(\d{20})\.", path) for path in paths}
    return [path for path, version in versions.items() if not version or int(version[1]) >= first]


def _delta_files(table: Any) -> set[str]:
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        raise NotPlainFiles("It maps its columns to other names")
    if "deletionVectors" in (table.protocol().reader_features or ()):
        try:
            has_vectors = any(batch.num_rows for batch in table.deletion_vectors())
        except Exception:  # A copy of the log lacks the files that hold them.
            has_vectors = True
        if has_vectors:
            raise NotPlainFiles("It marks rows as deleted with deletion vectors")
    listed = table.get_add_actions().column("path").to_pylist()
    return {posixpath.normpath(unquote(path)) for path in listed}


def iceberg(filesystem: Any, root: str, metadata: str | None = None) -> set[str]:
    """By the given metadata file, else by the newest. The table may have been moved or copied."""
    from pyiceberg.io.fsspec import FsspecFileIO, FsspecInputFile
    from pyiceberg.serializers import FromInputFile

    newest = metadata or _newest(filesystem.ls(f"{root}/metadata", detail=False))
    table = FromInputFile.table_metadata(FsspecInputFile(newest, filesystem))

    def inside(location: str) -> str:
        if not location.startswith(home := table.location.rstrip("/") + "/"):
            raise NotPlainFiles("Some of its files are kept elsewhere")
        return posixpath.normpath(location.removeprefix(home).lstrip("/"))

    class WithinTable(FsspecFileIO):
        def new_input(self, location: str) -> FsspecInputFile:
            return FsspecInputFile(f"{root}/{inside(location)}", filesystem)

    snapshot, io = table.current_snapshot(), WithinTable({})
    manifests = snapshot.manifests(io) if snapshot else []
    files = [entry.data_file for each in manifests for entry in each.fetch_manifest_entry(io)]
    if any(file.content != 0 for file in files):
        raise NotPlainFiles("It marks rows as deleted with delete files")
    if any(file.file_format != "PARQUET" for file in files):
        raise NotPlainFiles("Its files are not Parquet")
    _check_names(table.schemas)
    return {inside(file.file_path) for file in files}


def _newest(paths: Iterable[str]) -> str:
    """A lost race to commit leaves a number twice; so does a new table in an old one's folder."""
    found = ((re.fullmatch(ICEBERG_VERSION, posixpath.basename(path)), path) for path in paths)
    numbers, ordered = zip(*sorted((int(m[1]), path) for m, path in found if m), strict=True)
    has_gap = len(set(numbers)) <= numbers[-1] - numbers[0]
    if has_gap or numbers.count(numbers[0]) > 1 or numbers.count(numbers[-1]) > 1:
        raise NotPlainFiles(
            "Only its catalog knows which version is current: give the table's metadata location, "
            "a .metadata.json file, as the input"
        )
    return ordered[-1]


def _check_names(schemas: Iterable[Any]) -> None:
    """Iceberg matches columns by id, and geodp by name."""
    pairs = {(s.find_column_name(field), field) for s in schemas for field in s.field_ids}
    if not len(pairs) == len({name for name, _ in pairs}) == len({field for _, field in pairs}):
        raise NotPlainFiles("Some of its columns have been renamed or replaced")


def stream(filesystem: Any, root: str) -> set[str]:
    """The files of the batches that Structured Streaming committed. A retried one leaves others."""
    names = map(posixpath.basename, filesystem.ls(f"{root}/_spark_metadata", detail=False))
    logs = sorted(
        (int(name.partition(".")[0]), name)
        for name in names
        if re.fullmatch(r"\d+(\.compact)?", name)
    )
    # A compacted log holds all the batches before it.
    first = max((number for number, name in logs if "." in name), default=0)
    current = {number: name for number, name in logs if number >= first}
    if list(current) != list(range(first, first + len(current))):
        raise NotPlainFiles("Its log lacks some batches")
    actions: dict[str, str] = {}
    for name in current.values():
        version, *lines = filesystem.cat_file(f"{root}/_spark_metadata/{name}").splitlines()
        if version != b"v1":
            raise NotPlainFiles("Its log is of an unknown version")
        actions |= {
            entry["path"]: entry["action"] for entry in map(json.loads, filter(None, lines))
        }
    present = {path[len(root) + 1 :] for path in filesystem.find(root)}
    return {_within(unquote(url), present) for url, action in actions.items() if action == "add"}


def _within(url: str, present: set[str]) -> str:
    """A logged URL as a path in the folder, which may since have been moved or copied."""
    parts = url.split("/")
    endings = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((ending for ending in endings if ending in present), url)
