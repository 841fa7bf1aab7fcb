"""Paths, globs, folders and URLs as a list of files, each once."""

import glob
import os
import posixpath
import stat
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from geodp.domain.errors import GeodpError
from geodp.domain.urls import is_url, is_web, local_path, unsigned_query, url_of
from geodp.remote import attempt, connect, serves_ranges
from geodp.sources.files import CODECS, File, suffix_of
from geodp.sources.folders import data_files, is_hidden, wanted
from geodp.sources.naming import real_name, unnamed, with_name
from geodp.sources.versioned import Versions, no_live_files, table_named_by


def find_files(patterns: Iterable[str | os.PathLike[str]], discreet: bool = True) -> list[File]:
    """The live files that paths, globs, folders and URLs stand for, each once however linked.

    If ``discreet``, no message names a file that the user did not type.
    """
    typed = [os.fspath(given) for given in patterns]
    # Several paths with one ending may be a glob that the shell has expanded.
    endings = Counter(suffix_of(text) for text in set(typed) if not glob.has_magic(text))
    found: dict[object, File] = {}
    stale: GeodpError | None = None
    versions = cache(Versions)  # One for each file system.
    for pattern in typed:
        if not pattern:
            raise GeodpError("The input's path is empty. Name a file, a folder or a glob.")
        is_expanded = endings[suffix_of(pattern)] > 1 and not glob.has_magic(pattern)
        search = _Search(pattern, discreet, discreet and is_expanded, versions)
        if not (matches := search.matches()):
            stale = with_name(no_live_files(search.name), search.name)
            if not is_expanded:
                raise stale
        for identity, file in matches:
            found.setdefault(identity, file)
    if stale and not found:
        raise stale
    _refuse_packed_copies(found.values())
    return list(found.values())


def _refuse_packed_copies(files: Iterable[File]) -> None:
    """Reading both ``a.csv`` and ``a.csv.gz`` would count each row twice."""
    first: dict[str, File] = {}
    for file in files:
        stem, suffix = posixpath.splitext(place := file.url or file.path)
        twin = first.setdefault(stem if suffix.lower() in (*CODECS, ".zip") else place, file)
        if (twin.url or twin.path) != place:
            raise GeodpError(
                "The input has a file and a packed one of the same name, which look like copies "
                "whose rows would count twice. Leave one out, or rename it if they differ.",
                f"They are {real_name(twin.name)} and {real_name(file.name)}",
            )


class _Search:
    """The search for the files of one path, glob, folder or URL."""

    def __init__(
        self, pattern: str, discreet: bool, is_private: bool, versions: Callable[..., Versions]
    ) -> None:
        self._pattern, self._discreet, self._is_private = pattern, discreet, is_private
        self._versions, self._saw_stale = versions, False
        self.name = unnamed("one of the inputs", pattern) if is_private else pattern

    def matches(self) -> list[tuple[object, File]]:
        """Each live file with what identifies it. Empty if there are stale files only."""
        try:
            is_remote = is_url(self._pattern)
            found = list(self._remote(self._pattern) if is_remote else self._local(self._pattern))
            found = found or self._empty_folder()
        except GeodpError as error:
            raise with_name(error, self.name) from None
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)  # The error's own words may name a file.
            reason = os.strerror(code) if isinstance(code, int) and code > 0 else None
            culprit = getattr(error, "filename", None)
            refusal = GeodpError(
                f"Cannot open {self.name}: {reason or type(error).__name__}. Check the path.",
                f"The file is {culprit}" if culprit not in (None, self.name) else None,
            )
            raise with_name(refusal, self.name) from None
        if not (found or self._saw_stale):
            # No shell's glob gives a path that does not exist.
            shown = self.name if os.path.lexists(self._pattern) else self._pattern
            missing = GeodpError(f"No such file: nothing to read matches {shown}. Check the path.")
            raise with_name(missing, shown)
        return found

    def _empty_folder(self) -> list[tuple[object, File]]:
        """With a file for each person, a folder with nothing live in it is a file with no rows."""
        typed = local_path(self._pattern) if is_url(self._pattern) else self._pattern
        if typed is None or not os.path.isdir(folder := os.path.expanduser(typed)):
            return []
        paths = [Path(path) for path in _walk(folder)]
        is_empty = self._saw_stale or all(is_hidden(p.relative_to(folder).parts) for p in paths)
        is_being_written = any("_temporary" in path.parts for path in paths)
        if not is_empty or is_being_written:
            return []
        path = os.path.join(os.path.realpath(folder), "(no files)")
        return [(path, File(self.name, path, 0, exists=False))]

    def _named(self, real: str, is_typed: bool) -> str:
        if self._is_private:
            return unnamed(self.name, real)
        return real if is_typed or not self._discreet else unnamed(f"a file in {self.name}", real)

    def _is_live(self, versions: Versions, path: str) -> bool:
        is_live = versions.is_live(path, self.name)
        self._saw_stale |= not is_live
        return is_live

    def _local(self, pattern: str) -> Iterator[tuple[object, File]]:
        if not os.path.lexists(pattern):
            pattern = os.path.expanduser(pattern)
        versions, resolved = self._versions(), cache(os.path.realpath)
        if (table := table_named_by(pattern)) is not None and os.path.isfile(pattern):
            versions.pin(resolved(pattern), self.name)
            pattern = table or os.curdir

        def place(real: str) -> str:
            folder, base = os.path.split(real)
            return os.path.join(resolved(folder), base)

        def target(real: str) -> str:
            return resolved(path) if os.path.islink(path := place(real)) else path

        for match in [pattern] if os.path.lexists(pattern) else wanted(_local_matches(pattern)):
            is_folder = os.path.isdir(match)
            paths = _walk(match) if is_folder else [match]
            live = [real for real in paths if self._is_live(versions, target(real))]
            for real in data_files(match, live, self.name) if is_folder else live:
                name, status = self._named(real, real == pattern), os.stat(real)
                if not stat.S_ISREG(status.st_mode):
                    refusal = GeodpError(f"{name} is a pipe or a device. Save it to a file first.")
                    raise with_name(refusal, name)
                identity = (status.st_dev, status.st_ino) if status.st_ino else target(real)
                yield identity, File(name, place(real), status.st_size, is_discreet=self._discreet)

    def _remote(self, url: str) -> list[tuple[object, File]]:
        if (local := local_path(url)) is not None:
            return list(self._local(local))
        try:
            return attempt(self.name, lambda: list(self._listed(url)), "open")
        except FileNotFoundError:
            return []

    def _listed(self, url: str) -> Iterator[tuple[object, File]]:
        filesystem, path = connect(url)
        for found in [path] if is_web(path) else self._stored(filesystem, path):
            address, size = url_of(found, url), filesystem.size(found) or 0
            name = self._named(url if found == path else address, found == path)
            file = File(
                name, found, size, filesystem, serves_ranges(filesystem, found), url=address
            )
            # A query may choose the data, and so may a login.
            yield (address, unsigned_query(found), size), replace(file, is_discreet=self._discreet)

    def _stored(self, filesystem: Any, path: str) -> Iterator[str]:
        """The live files of a path or a glob, in a file system that has folders."""
        versions = self._versions(filesystem)
        if (table := table_named_by(path)) is not None and filesystem.isfile(path):
            versions.pin(path, self.name)
            path = table
        literal = not glob.has_magic(path) or filesystem.exists(path)
        for match in [path] if literal else wanted(filesystem.glob(path)):
            is_folder = filesystem.isdir(match)
            paths = filesystem.find(match) if is_folder else [match]
            live = [each for each in paths if self._is_live(versions, each)]
            yield from data_files(match, live, self.name) if is_folder else live


def _local_matches(pattern: str) -> list[str]:
    """Glob, taking literally the folders that exist as they are written."""
    folder = next((str(up) for up in PurePath(pattern).parents if os.path.isdir(up)), "")
    if not glob.has_magic(folder):
        return glob.glob(pattern, recursive=True)
    rest = PurePath(pattern).relative_to(folder)
    return glob.glob(os.path.join(glob.escape(folder), rest), recursive=True)


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (os.path.join(parent, name) for name in names)
