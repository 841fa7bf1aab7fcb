"""Where a release, a public file or an output is: a local path, or an fsspec URL."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal, TypeVar

from geodp import remote
from geodp.domain.errors import GeodpError
from geodp.domain.urls import canonical_url, is_url, is_web, local_path, redacted

Result = TypeVar("Result")

_SHAPEFILE = (".shx", ".dbf", ".prj", ".cpg")


class Url:
    """A remote file or folder, with those methods of ``pathlib.Path`` that geodp needs.

    As text it has no login and no query; ``os.fspath`` gives it whole.

    Examples
    --------
    >>> url = Url("https://example.org/a/zones.shp?sig=a.b")
    >>> url.suffix, str(url), os.fspath(url.with_name("zones.dbf"))
    ('.shp', 'https://example.org/a/zones.shp?***', 'https://example.org/a/zones.dbf?sig=a.b')
    """

    def __init__(self, text: str) -> None:
        address, mark, query = text.partition("?") if is_web(text) else (text, "", "")
        self._text, self._address, self._query = text, address.rstrip("/"), mark + query
        inside = PurePosixPath(self.as_posix())
        self.name, self.stem, self.suffix = inside.name, inside.stem, inside.suffix

    def __fspath__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return redacted(self._address) + (self._query and "?***")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and canonical_url(self._text) == canonical_url(other._text)

    def __hash__(self) -> int:
        return hash(canonical_url(self._text))

    def __truediv__(self, name: str) -> "Url":
        return Url(f"{self._address}/{name}{self._query}")

    @property
    def parent(self) -> "Url":
        return Url(self._address.removesuffix(f"/{self.name}") + self._query)

    def with_name(self, name: str) -> "Url":
        return self.parent / name

    def with_suffix(self, suffix: str) -> "Url":
        return self.with_name(self.stem + suffix)

    def as_posix(self) -> str:
        """The path alone, with no host, login or query."""
        return self._address.partition("://")[2].partition("/")[2]

    def is_relative_to(self, other: "Location") -> bool:
        if not isinstance(other, Url):
            return False
        return f"{canonical_url(self._text)}/".startswith(f"{canonical_url(os.fspath(other))}/")

    def resolve(self) -> "Url":
        return self

    def call(
        self, action: Callable[[Any, str], Result], verb: str = "read", name: str | None = None
    ) -> Result:
        """Give ``action`` the file system and the path there. See :func:`geodp.remote.attempt`."""
        return remote.attempt(name or str(self), lambda: action(*remote.connect(self._text)), verb)

    def exists(self) -> bool:
        return self._type() is not None

    def is_dir(self) -> bool:
        return self._type() == "directory"

    def is_file(self) -> bool:
        return self._type() not in (None, "directory")

    def _type(self) -> str | None:
        with suppress(FileNotFoundError):
            return self.call(lambda filesystem, path: filesystem.info(path)["type"], "reach")
        return None

    def files(self) -> list[str]:
        """The files in a folder and below it, by their paths from there."""
        return self.call(lambda fs, path: [each[len(path) + 1 :] for each in fs.find(path)])

    def stat(self) -> os.stat_result:
        """Only the size is filled in."""
        size = self.call(lambda filesystem, path: filesystem.size(path))
        return os.stat_result((0, 0, 0, 0, 0, 0, size or 0, 0, 0, 0))

    def open(self, mode: Literal["rb"]) -> IO[bytes]:
        def opened(filesystem: Any, path: str) -> IO[bytes]:
            has_ranges = remote.serves_ranges(filesystem, path)
            return remote.open_remote(filesystem, path, str(self), has_ranges)

        return self.call(opened)

    def read_bytes(self) -> bytes:
        with self.open("rb") as stream:
            return stream.read()


Location = Path | Url


def location(path: str | os.PathLike[str]) -> Location:
    """What a user's path or URL stands for, with ``~`` expanded."""
    # pathlib leaves one slash after the scheme.
    text = re.sub(r"^(?!file:)([a-z][a-z0-9]+):/(?!/)", r"\1://", os.fspath(path))
    if not is_url(text):
        return Path(os.path.expanduser(text))
    local = local_path(text)
    return Url(text) if local is None else Path(local)


@contextmanager
def local_copy(source: str | os.PathLike[str]) -> Iterator[Path]:
    """A local path as it is; for a URL, a temporary download, which errors then name by its URL."""
    if isinstance(place := location(source), Path):
        yield place
        return
    with tempfile.TemporaryDirectory(prefix="geodp-") as folder:
        copy = Path(folder, place.name or "download")
        try:
            _download(place, copy)
        except OSError as error:
            raise GeodpError(
                f"Cannot download {place}: {error.strerror}. Check the URL, and the room in TMPDIR."
            ) from None
        try:
            yield copy
        except GeodpError as error:
            raise GeodpError(str(error).replace(str(copy), str(place))) from None


def _download(url: Url, copy: Path) -> None:
    if url.is_dir():
        for name in url.files():
            if ".." not in name.split("/"):
                _fetch(url / name, copy / name)
        return
    _fetch(url, copy)
    for ending in _SHAPEFILE if url.suffix.lower() == ".shp" else ():
        ending = ending.upper() if url.suffix.isupper() else ending
        with suppress(FileNotFoundError):
            _fetch(url.with_suffix(ending), copy.with_suffix(ending))


def _fetch(url: Url, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    with url.open("rb") as stream, copy.open("wb") as file:
        shutil.copyfileobj(stream, file)
