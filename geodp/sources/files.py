"""Paths, globs, folders and URLs as a list of files, each once."""

import glob
import io
import os
import posixpath
import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path, PurePath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from geodp.domain.errors import GeodpError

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
        The path as the user gave it, or as their glob matched it.
    path
        Where to open it. A link keeps its own name, which says the format.
    filesystem
        The fsspec file system, or None for a local file.
    has_ranges
        False if a web server sends the file only whole.
    """

    name: str
    path: str
    size: int
    filesystem: Any = field(default=None, repr=False)
    has_ranges: bool = True
    member: str | None = None
    codec: str | None = None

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
        if self.filesystem is not None:
            return [self.filesystem.unstrip_protocol(self.path)]
        if os.path.abspath(self.name) == self.path and not os.path.islink(self.path):
            return [self.path]
        given = Path(self.name).absolute()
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
        folders = PurePath(self.name).parts[:-1] if "=" in self.name else ()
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
        with self.open() as stream:
            return stream.read(size)  # type: ignore[arg-type]


@lru_cache(maxsize=16)
def suffix_of(path: str) -> str:
    """The extension in lower case, before any for compression and any URL query."""
    stem, suffix = posixpath.splitext(path.lower())
    if "://" in path and "?" in path:
        return suffix_of(path.partition("?")[0])
    return posixpath.splitext(stem)[1] if suffix in _CODECS else suffix


def find_files(patterns: Iterable[str | os.PathLike[str]]) -> list[File]:
    """The files that paths, globs, folders and URLs stand for, each once however it is linked."""
    found: dict[object, File] = {}
    for pattern in [os.fspath(given) for given in patterns]:
        if not pattern:
            raise GeodpError("The input's path is empty. Name a file, a folder or a glob.")
        try:
            matches = list(_remote(pattern) if "://" in pattern else _local(pattern))
        except GeodpError:
            raise
        except Exception as error:  # Each remote file system has errors of its own.
            reason = getattr(error, "strerror", None) or type(error).__name__
            raise GeodpError(f"Cannot open {pattern}: {reason}. Check the path.") from None
        if not matches:
            raise GeodpError(f"No such file: nothing to read matches {pattern}. Check the path.")
        for identity, file in matches:
            found.setdefault(identity, file)
    _refuse_packed_copies(found.values())
    return list(found.values())


def _refuse_packed_copies(files: Iterable[File]) -> None:
    """Reading both ``a.csv`` and ``a.csv.gz`` would count each row twice."""
    first: dict[str, File] = {}
    for file in files:
        stem, suffix = posixpath.splitext(file.path)
        twin = first.setdefault(stem if suffix.lower() in (*_CODECS, ".zip") else file.path, file)
        if twin.path != file.path:
            raise GeodpError(
                f"{twin.name} and {file.name} look like copies, whose rows would count twice. "
                "Leave one out, or rename it if they differ."
            )


def _local(pattern: str) -> Iterator[tuple[object, File]]:
    if not os.path.lexists(pattern):
        pattern = os.path.expanduser(pattern)
    matches = [pattern] if os.path.lexists(pattern) else _wanted(_local_matches(pattern))
    resolved = cache(os.path.realpath)
    for match in matches:
        for name in data_files(match, _walk(match)) if os.path.isdir(match) else [match]:
            status = os.stat(name)
            if not stat.S_ISREG(status.st_mode):
                raise GeodpError(f"{name} is a pipe or a device. Save it to a file first.")
            folder, base = os.path.split(name)
            path = os.path.join(resolved(folder), base)
            identity = (status.st_dev, status.st_ino) if status.st_ino else resolved(path)
            yield identity, File(name, path, status.st_size)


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


def _remote(url: str) -> Iterator[tuple[object, File]]:
    import fsspec
    from fsspec.archive import AbstractArchiveFileSystem

    try:
        filesystem, path = fsspec.core.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise GeodpError(f"Cannot open {url}: {error}") from None
    if isinstance(filesystem, AbstractArchiveFileSystem):  # Its paths do not name the archive.
        raise GeodpError(f"Instead of {url}, name the zip archive, and its file with --layer.")
    if "file" in filesystem.protocol:
        yield from _local(path if os.path.lexists(path) else unquote(path))
        return
    on_the_web = url.startswith(("http://", "https://"))
    literal = on_the_web or not glob.has_magic(path) or filesystem.exists(path)
    for match in [path] if literal else _wanted(filesystem.glob(path)):
        is_folder = not on_the_web and filesystem.isdir(match)
        for name in data_files(match, filesystem.find(match)) if is_folder else [match]:
            address = filesystem.unstrip_protocol(name)
            size = filesystem.size(name) or 0
            has_ranges = not on_the_web or _serves_ranges(filesystem, name)
            yield address, File(address, name, size, filesystem, has_ranges)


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


def data_files(folder: str, paths: Iterable[str]) -> list[str]:
    """The data files among those of a folder, which must all be of one format."""
    inside = {
        path: path[len(folder) :].replace(os.sep, "/").strip("/").split("/") for path in paths
    }
    if any(p[0] == "_delta_log" or p[-1].endswith(".metadata.json") for p in inside.values()):
        raise GeodpError(
            f"{folder} is a Delta or Iceberg table, whose files include deleted rows. Export it "
            "to Parquet, or pass it to geodp.privatize as a frame."
        )
    found = without_notes(path for path, parts in inside.items() if not is_hidden(parts))
    formats = sorted({_FORMAT_OF.get(suffix_of(path), "") for path in found})
    if len(formats) > 1:
        raise GeodpError(
            f"{folder} holds files of several formats ({', '.join(formats)}), which may be copies "
            f"of each other. Choose with a glob, such as '{folder}/*{suffix_of(found[0])}'."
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
