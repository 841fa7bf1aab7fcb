"""Access to files behind fsspec URLs, with retries, and errors that are true and hold no secret."""

import errno
import io
import os
import time
import zlib
from collections.abc import Callable, Iterator
from http import HTTPStatus
from typing import IO, Any, TypeVar

from geodp.domain.errors import GeodpError
from geodp.domain.urls import is_web

Result = TypeVar("Result")

RETRY_SECONDS = (0.5, 1, 2, 4, 8)
"""The waits before each further try, unless the server asks for longer."""
SILENCE_SECONDS = 60
"""How long a web server may send nothing. A download as a whole may take any time."""

_LONGEST_WAIT = 60
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PASSING_CODES = (errno.ECONNRESET, errno.ECONNABORTED, errno.EPIPE, errno.ETIMEDOUT)
_DROPPED = ("ClientPayloadError", "ServerDisconnectedError", "TimeoutError", "ReadTimeoutError")
_CHUNK_BYTES = 1 << 20


def connect(url: str) -> tuple[Any, str]:
    """A URL's file system, with nothing remembered from earlier listings, and its path there."""
    import fsspec
    from fsspec.archive import AbstractArchiveFileSystem

    try:
        filesystem, path = fsspec.core.url_to_fs(url, **_options(url))
    except ImportError as error:
        raise GeodpError(f"Cannot open {url}: {error}") from None
    except ValueError:  # Its message may quote a piece of the password.
        raise GeodpError(
            f"Cannot open {url}: its protocol is not known, or it is no valid URL. Check it, and "
            "percent-encode any password."
        ) from None
    if isinstance(filesystem, AbstractArchiveFileSystem):  # Its paths do not name the archive.
        raise GeodpError(f"Instead of {url}, name the zip archive, and its file with --layer.")
    filesystem.invalidate_cache()
    return filesystem, path


def _options(url: str) -> dict[str, Any]:
    if not is_web(url):
        return {}
    import aiohttp

    timeout = aiohttp.ClientTimeout(sock_connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS)
    # A signature covers the URL as it is spelled, so one that needs no escaping is sent as it is.
    return {"timeout": timeout, "encoded": url.isascii() and " " not in url}


def attempt(name: str, call: Callable[[], Result], verb: str = "read") -> Result:
    """Make a call to a file system, and repeat it after a failure that may pass.

    Raises FileNotFoundError for a file that is not there, and otherwise a GeodpError about
    ``name``. Neither repeats the driver's words, which may hold a secret or another file's name.
    """
    waits = iter(RETRY_SECONDS)
    while True:
        try:
            return call()
        except (GeodpError, MemoryError):
            raise
        except Exception as error:  # Each driver has errors of its own.
            cause = _cause(error)
        if not _may_pass(cause) or (wait := next(waits, None)) is None:
            break
        asked = str((getattr(cause, "headers", None) or {}).get("Retry-After", ""))
        time.sleep(min(max(wait, int(asked) if asked.isdecimal() else 0), _LONGEST_WAIT))
    if isinstance(cause, FileNotFoundError) or _status(cause) in (404, 410):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    raise GeodpError(f"Cannot {verb} {name}: {_explained(cause)}")


def _cause(error: BaseException) -> BaseException:
    """fsspec reports every failure to reach a web server as a missing file."""
    behind = error.__cause__
    is_masked = isinstance(error, FileNotFoundError) and is_web(str(error))
    return behind if behind and is_masked else error


def _status(error: BaseException) -> int | None:
    codes = (getattr(error, name, None) for name in ("status", "status_code", "code"))
    return next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None)


def is_access_failure(error: BaseException) -> bool:
    """Whether an error tells of the way to a file, and not of its content."""
    return isinstance(error, PermissionError) or bool(_status(error)) or _may_pass(error)


def _may_pass(error: BaseException) -> bool:
    return (
        _status(error) in _PASSING_STATUSES
        or getattr(error, "errno", None) in _PASSING_CODES
        or any(kind.__name__ in _DROPPED for kind in type(error).__mro__)
    )


def _explained(error: BaseException) -> str:
    status, kind = _status(error), type(error).__name__
    if status in (401, 403) or isinstance(error, PermissionError):
        return (
            f"access was refused{f' (HTTP {status})' if status else ''}. Check your credentials "
            "and what they allow, and that a signed URL has not expired."
        )
    if "Credentials" in kind:
        return "no valid credentials were found. Set them up as for the store's own tools."
    if status:
        phrase = next((f" {each.phrase}" for each in HTTPStatus if each == status), "")
        remedy = "Try again later." if _may_pass(error) else "Check the URL."
        return f"the server answered {status}{phrase}. {remedy}"
    if _may_pass(error):
        return "the connection broke or timed out, time after time. Try again later."
    code = getattr(error, "errno", None)
    is_system = isinstance(code, int) and code > 1 and "Certificate" not in kind
    reason = os.strerror(code) if code and is_system else f"the request failed ({kind})"
    return f"{reason}. Check the URL and the network."


def serves_ranges(filesystem: Any, path: str) -> bool:
    """Whether reading can start in the middle of a file. Some web servers send it only whole."""
    if not is_web(path):
        return True
    with filesystem.open(path, "rb", cache_type="none") as stream:
        try:
            stream.seek(1)
            return len(stream.read(1)) == 1
        except ValueError:
            return False


def open_remote(filesystem: Any, path: str, name: str, has_ranges: bool) -> IO[bytes]:
    """A file to read, which picks up where it was after a failure that may pass."""
    return io.BufferedReader(_Resuming(filesystem, path, name, has_ranges))


class _Resuming(io.RawIOBase):
    def __init__(self, filesystem: Any, path: str, name: str, has_ranges: bool) -> None:
        self._stream: Any = None
        self._filesystem, self._path, self._name = filesystem, path, name
        self._has_ranges, self._position, self._checksum = has_ranges, 0, 0
        self._size: int | None = None
        attempt(name, self._reopen)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._has_ranges

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if (position := offset + (0, self._position, self._size or 0)[whence]) < 0:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        data = self._next(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._next(16 * _CHUNK_BYTES), b""))

    def close(self) -> None:
        self._drop()
        super().close()

    def _next(self, size: int) -> bytes:
        data = attempt(self._name, lambda: self._read(size))
        self._position += len(data)
        if not self._has_ranges:
            self._checksum = zlib.crc32(data, self._checksum)
        return data

    def _read(self, size: int) -> bytes:
        try:
            if self._stream is None:
                self._reopen()
            if self._has_ranges:
                size = max(min(size, (self._size or 0) - self._position), 0)
                self._stream.seek(self._position)
            return self._stream.read(size)
        except Exception:
            self._drop()
            raise

    def _reopen(self) -> None:
        """Open the file again, and see that it is the one that was being read."""
        if self._has_ranges:
            self._stream = self._filesystem.open(self._path, "rb")
            self._stream.seek(0, os.SEEK_END)
            is_same, self._size = self._size in (None, self._stream.tell()), self._stream.tell()
        else:
            self._stream, checksum = self._filesystem.open(self._path, "rb", block_size=0), 0
            for chunk in self._start():
                checksum = zlib.crc32(chunk, checksum)
            is_same = checksum == self._checksum
        if not is_same:
            raise GeodpError(f"{self._name} changed while it was read. Try again, or download it.")

    def _start(self) -> Iterator[bytes]:
        left = self._position
        while left and (chunk := self._stream.read(min(left, _CHUNK_BYTES))):
            left -= len(chunk)
            yield chunk

    def _drop(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()
