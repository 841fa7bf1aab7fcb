"""A text file as UTF-8 bytes, whatever it was saved as."""

import codecs
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from geodp.domain.errors import GeodpError
from geodp.sources.files import File

MAX_ROW_BYTES = 1 << 27


@dataclass(frozen=True)
class Text:
    """A file and its encoding: None for UTF-8, which is passed on as it is."""

    file: File
    encoding: str | None

    @classmethod
    def of(cls, file: File, encoding: str | None) -> "Text":
        """Take the encoding from the option, else from the byte order mark."""
        # Three bytes hold a mark, and are too few for the library to guess from the first row.
        encoding = encoding or json.detect_encoding(file.head(3))
        return cls(file, None if codecs.lookup(encoding).name.startswith("utf-8") else encoding)

    @property
    def seekable(self) -> bool:
        return self.encoding is None and self.file.seekable

    @contextmanager
    def open(self, start: int = 0) -> Iterator[Callable[[int], bytes]]:
        """A function that reads about so many bytes, from ``start`` if the text is seekable."""
        with self.file.open() as stream:
            if start:
                stream.seek(start)
            if self.encoding is None:
                yield stream.read
            else:
                # Escapes keep apart two ids that differ only in bytes that do not decode.
                text = io.TextIOWrapper(stream, self.encoding, "backslashreplace", newline="")
                yield lambda size: text.read(size).encode(errors="backslashreplace")

    def check_length(self, length: int, remedy: str) -> None:
        """Refuse a row that would take unbounded memory."""
        if length > MAX_ROW_BYTES:
            raise GeodpError(
                f"{self.file.name} has a row that does not end within {MAX_ROW_BYTES >> 20} MB. "
                + remedy
            )
