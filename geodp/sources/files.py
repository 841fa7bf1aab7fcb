"""Paths, globs, folders and URLs as a list of files, each once."""

import glob
import io
import os
import posixpath
import stat
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from geodp.domain.errors import GeodpError
from geodp.domain.urls import is_url, local_path, url_of
from geodp.sources.naming import real_name, unnamed, with_name
from geodp.sources.versioned import Versions, no_live_files

FORMATS = {
    "text": (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".xyz"),
    "parquet": (".parquet", ".parq", ".pq", ".geoparquet"),
    "json": (".geojson", ".json"),
    "json lines": (".geojsonl", ".geojsons", ".geojsonseq", ".ndjson", ".jsonl"),
    "gis": (".gpkg", ".shp", ".fgb"),
    "gpx": (".gpx",),
    "workbook": (".xlsx", ".xlsm"),
    "zip": (".zip", ".shz"),
}
_FORMAT_OF = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}
_CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd", ".xml", ".crc")
_NOTES = (".txt", ".json", "")


@dataclass(frozen=True)
class File:
    """A local or remote file, or a member of a zip archive. It can be pickled.

    Attributes
    ----------
    name
        What messages call it: the path if the user typed it, else words that do not name it.
    path
        Where to open it. A link keeps its own name, which says the format.
    filesystem
        The fsspec file system, or None for a local file.
    has_ranges
        False if a web server sends the file only whole.
    url
        A remote file's canonical URL.
    is_discreet
        False if messages may name whatever is found, as those of ``inspect`` do.
    exists
        False for the stand-in that makes an empty folder zero rows, charged to that folder.
    """

    name: str
    path: str
    size: int
    filesystem: Any = field(default=None, repr=False)
    has_ranges: bool = True
    member: str | None = None
    codec: str | None = None
    url: str | None = None
    is_discreet: bool = True
    exists: bool = True

    @property
    def suffix(self) -> str:
        return suffix_of(self.member or self.path)

    @property
    def format(self) -> str | None:
        """The format that the file's name stands for."""
        return _FORMAT_OF.get(self.suffix)

    @property
    def places(self) -> list[str]:
        """The resolved path or URL, then the path at each link, whose folder may have a cap."""
        if self.url is not None:
            return [self.url]
        name = real_name(self.name)
        if os.path.abspath(name) == self.path and not os.path.islink(self.path):
            return [self.path]
        given = Path(name).absolute()
        links = (step for step in (given, *given.parents) if step.is_symlink())
        at_links = (link.parent.resolve() / given.relative_to(link.parent) for link in links)
        return [os.path.realpath(self.path), *map(str, at_links)]

    @property
    def seekable(self) -> bool:
        """Whether reading can start anywhere at no cost."""
        return self.codec is None and self.member is None and self.has_ranges

    @property
    def partition_keys(self) -> dict[str, str | None]:
        """The columns that folders such as ``day=3`` stand for."""
        name = real_name(self.name)
        if self.url is not None:  # A login or a query may hold "=" too.
            name = self.url + ("" if self.member is None else f"/{self.member}")
        folders = PurePath(name).parts[:-1] if "=" in name else ()
        keys = (folder.partition("=") for folder in folders)
        return {
            key: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            for key, equals, value in keys
            if equals
        }

    @contextmanager
    def open(self, seekable: bool = False) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked. If they must be ``seekable``, that may be in memory."""
        with ExitStack() as stack:
            stream = stack.enter_context(self._open_stored())
            if self.member is not None:
                packed = stream if self.has_ranges else io.BytesIO(stream.read())
                archive = stack.enter_context(zipfile.ZipFile(packed))
                stream = stack.enter_context(archive.open(self.member))
            if self.codec is not None:
                stream = stack.enter_context(pa.CompressedInputStream(stream, self.codec))
            yield io.BytesIO(stream.read()) if seekable and not self.seekable else stream

    def _open_stored(self) -> IO[bytes]:
        if self.filesystem is None:
            return open(self.path, "rb")
        if self.has_ranges:
            return self.filesystem.open(self.path, "rb")
        return io.BufferedReader(self.filesystem.open(self.path, "rb", block_size=0))

    def head(self, size: int | None) -> bytes:
        """The first bytes, or with no size all of them."""
        if not self.exists:
            return b""
        with self.open() as stream:
            return stream.read(size)  # type: ignore[arg-type]


@lru_cache(maxsize=16)
def suffix_of(path: str) -> str:
    """The extension in lower case, before any for compression and any URL query."""
    stem, suffix = posixpath.splitext(path.lower())
    if "://" in path and "?" in path:
        return suffix_of(path.partition("?")[0])
    return posixpath.splitext(stem)[1] if suffix in _CODECS else suffix


def find_files(patterns: Iterable[str | os.PathLike[str]], discreet: bool = True) -> list[File]:
    """The live files that paths, globs, folders and URLs stand for, each once however linked.

    If ``discreet``, no message names a file that the user did not type.
    """
    typed = [os.fspath(given) for given in patterns]
    # Several paths with one ending may be a glob that the shell has expanded.
    endings = Counter(suffix_of(text) for text in set(typed) if not glob.has_magic(text))
    found: dict[object, File] = {}
    stale: GeodpError | None = None
    local = Versions()
    for pattern in typed:
        if not pattern:
            raise GeodpError("The input's path is empty. Name a file, a folder or a glob.")
        is_expanded = endings[suffix_of(pattern)] > 1 and not glob.has_magic(pattern)
        search = _Search(pattern, discreet, discreet and is_expanded, local)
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
        twin = first.setdefault(stem if suffix.lower() in (*_CODECS, ".zip") else place, file)
        if (twin.url or twin.path) != place:
            raise GeodpError(
                "The input has a file and a packed one of the same name, which look like copies "
                "whose rows would count twice. Leave one out, or rename it if they differ.",
                f"They are {real_name(twin.name)} and {real_name(file.name)}",
            )


class _Search:
    """The search for the files of one path, glob, folder or URL."""

    def __init__(self, pattern: str, discreet: bool, is_private: bool, local: Versions) -> None:
        self._pattern, self._discreet, self._is_private = pattern, discreet, is_private
        self._local_versions, self._saw_stale = local, False
        self.name = unnamed("one of the inputs", pattern) if is_private else pattern

    def matches(self) -> list[tuple[object, File]]:
        """Each live file with what identifies it. Empty if there are stale files only."""
        try:
            is_remote = is_url(self._pattern)
            found = list(self._remote(self._pattern) if is_remote else self._local(self._pattern))
            found = found or self._empty_folder()
        except GeodpError as error:
            raise with_name(error, self.name) from None
        except Exception as error:  # Each remote file system has errors of its own.
            code = getattr(error, "errno", None)  # A driver's own words may name a file.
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
        if not is_empty or any(
            "_temporary" in path.parts for path in paths
        ):  # Still being written.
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
        matches = [pattern] if os.path.lexists(pattern) else _wanted(_local_matches(pattern))
        resolved = cache(os.path.realpath)
        for match in matches:
            is_folder = os.path.isdir(match)
            for real in data_files(match, _walk(match), self.name) if is_folder else [match]:
                name, status = self._named(real, real == pattern), os.stat(real)
                if not stat.S_ISREG(status.st_mode):
                    refusal = GeodpError(f"{name} is a pipe or a device. Save it to a file first.")
                    raise with_name(refusal, name)
                folder, base = os.path.split(real)
                path = os.path.join(resolved(folder), base)
                target = resolved(path) if os.path.islink(path) else path
                if self._is_live(self._local_versions, target):
                    identity = (status.st_dev, status.st_ino) if status.st_ino else target
                    yield identity, File(name, path, status.st_size, is_discreet=self._discreet)

    def _remote(self, url: str) -> Iterator[tuple[object, File]]:
        if (local := local_path(url)) is not None:
            yield from self._local(local)
            return
        filesystem, path = _filesystem(url)
        on_the_web = path.startswith(("http://", "https://"))
        literal = on_the_web or not glob.has_magic(path) or filesystem.exists(path)
        versions = Versions(filesystem)
        for match in [path] if literal else _wanted(filesystem.glob(path)):
            is_folder = not on_the_web and filesystem.isdir(match)
            paths = data_files(match, filesystem.find(match), self.name) if is_folder else [match]
            for found in (each for each in paths if on_the_web or self._is_live(versions, each)):
                address, size = url_of(found, url), filesystem.size(found) or 0
                name = self._named(url if found == path else address, found == path)
                has_ranges = not on_the_web or _serves_ranges(filesystem, found)
                file = File(name, found, size, filesystem, has_ranges, url=address)
                # A query may choose the data, and so may a login.
                identity = address, found.partition("?")[2], size
                yield identity, replace(file, is_discreet=self._discreet)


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


def _filesystem(url: str) -> tuple[Any, str]:
    import fsspec
    from fsspec.archive import AbstractArchiveFileSystem

    try:
        filesystem, path = fsspec.core.url_to_fs(url)
    except ImportError as error:
        raise GeodpError(f"Cannot open {url}: {error}") from None
    except ValueError:  # Its message may quote a piece of the password.
        raise GeodpError(
            f"Cannot open {url}: its protocol is not known, or it is no valid URL. Check it, and "
            "percent-encode any password."
        ) from None
    if isinstance(filesystem, AbstractArchiveFileSystem):  # Its paths do not name the archive.
        raise GeodpError(f"Instead of {url}, name the zip archive, and its file with --layer.")
    return filesystem, path


def _serves_ranges(filesystem: Any, url: str) -> bool:
    try:
        with filesystem.open(url, "rb", cache_type="none") as stream:
            stream.seek(1)
            return len(stream.read(1)) == 1
    except ValueError:
        return False


def _wanted(matches: Iterable[str]) -> list[str]:
    """A glob's matches, less what writers leave beside their data."""
    return sorted(
        match
        for match in matches
        if suffix_of(match) not in _SIDECARS
        and (suffix_of(match) in _FORMAT_OF or not os.path.basename(match).startswith("_"))
        and not os.path.basename(match).startswith("~$")
    )


def data_files(folder: str, paths: Iterable[str], name: str) -> list[str]:
    """The data files among those of a folder, which must all be of one format."""
    inside = {
        path: path[len(folder) :].replace(os.sep, "/").strip("/").split("/") for path in paths
    }
    found = without_notes(path for path, parts in inside.items() if not is_hidden(parts))
    formats = sorted({_FORMAT_OF.get(suffix_of(path), "") for path in found})
    if len(formats) > 1:
        raise GeodpError(
            f"{name} holds files of several formats ({', '.join(formats)}), which may be copies "
            f"of each other. Choose with a glob that ends in, say, '*{suffix_of(found[0])}'."
        )
    return found


def is_hidden(parts: Iterable[str]) -> bool:
    """Whether a path inside a folder or archive is a writer's own, such as ``_SUCCESS``."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts)


def without_notes(paths: Iterable[str]) -> list[str]:
    """The paths that are named like data. Plain text and JSON count only if nothing else does."""
    paths = sorted(p for p in paths if not os.path.basename(p).upper().startswith("README"))
    certain = [p for p in paths if suffix_of(p) in _FORMAT_OF and suffix_of(p) not in _NOTES]
    for suffix in _NOTES:
        certain = certain or [path for path in paths if suffix_of(path) == suffix]
    return certain
