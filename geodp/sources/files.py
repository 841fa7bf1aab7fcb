"""An input file: its format by its name, and its bytes."""

import io
import lzma
import os
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path, PurePath
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from geodp.domain.urls import is_web
from geodp.remote import open_remote
from geodp.sources.naming import real_name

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
FORMAT_OF = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}
CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz"}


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
        return FORMAT_OF.get(self.suffix)

    @property
    def named_as_packed(self) -> bool:
        """Whether its name ends as that of a compressed file does."""
        return _split_name(self.member or self.path)[1] in CODECS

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
            if self.codec == "xz":  # Arrow lacks it.
                stream = stack.enter_context(lzma.open(stream))
            elif self.codec is not None:
                stream = stack.enter_context(pa.CompressedInputStream(stream, self.codec))
            yield io.BytesIO(stream.read()) if seekable and not self.seekable else stream

    def _open_stored(self) -> IO[bytes]:
        if self.filesystem is None:
            return open(self.path, "rb")
        return open_remote(self.filesystem, self.path, self.name, self.has_ranges)

    def beside(self, suffix: str) -> "File":
        """The file with the same name and another ending, under the same query."""
        place, mark, query = self.path.partition("?") if is_web(self.path) else (self.path, "", "")
        stem, own = posixpath.splitext(self.member or place)
        name = stem + (suffix.upper() if own.isupper() else suffix)
        return (
            replace(self, member=name) if self.member else replace(self, path=name + mark + query)
        )

    def head(self, size: int | None) -> bytes:
        """The first bytes, or with no size all of them."""
        if not self.exists:
            return b""
        with self.open() as stream:
            return stream.read(size)  # type: ignore[arg-type]


@lru_cache(maxsize=16)
def suffix_of(path: str) -> str:
    """The extension in lower case, before any for compression and any URL query."""
    stem, suffix = _split_name(path)
    return posixpath.splitext(stem)[1] if suffix in CODECS else suffix


def _split_name(path: str) -> tuple[str, str]:
    return posixpath.splitext((path.partition("?")[0] if "://" in path else path).lower())
