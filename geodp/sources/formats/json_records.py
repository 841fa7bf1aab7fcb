"""The records of a JSON document or of JSON lines, streamed.

Numbers keep every digit. No value in a record makes the file unreadable.
"""

import io
import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import ijson

from geodp.domain.errors import GeodpError
from geodp.sources.files import File

BLOCK_CHARACTERS = 1 << 16
LONGEST_LINE = 1 << 27
NOT_JSON = object()
"""Stands for a line that cannot be parsed."""

_BROKEN = (NOT_JSON,)
_BEFORE_RECORD = re.compile(r"(?<=\})\s*(?=\{)")
_SEPARATOR, _PADDING = "\x1e", "\x1e\ufeff \t\r\n,"
_KEYWORDS = ("crs", "next", "exceededTransferLimit", "numberMatched", "numberReturned")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)
# A run of tokens that ijson reads exactly, then one that it may not: it refuses NaN and raw tabs,
# crashes on very long numbers, and turns different lone surrogates into one character.
_TOKENS = re.compile(
    r"""((?:[ \t\r\n,:{}\[\]a-z]++|"[^"\\\x00-\x1f]*+"|[-.0-9]{1,99}+(?![-+.0-9eEI]))*+)"""
    r"""(?:("(?:[^"\\]++|\\.)*+")|(NaN|-?Infinity|[-.0-9][-+.0-9eE]*+)|(".*)|(.))?""",
    re.DOTALL,
)

Event = tuple[str, Any]


@contextmanager
def _opened(file: File, encoding: str | None) -> Iterator[IO[str]]:
    # Three bytes hold a byte order mark, and are too few to guess from the first record.
    encoding = encoding or json.detect_encoding(file.head(3))
    with file.open() as stream:
        yield io.TextIOWrapper(stream, encoding, "surrogateescape", newline="\n")


def line_records(file: File, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Each record with its line's number. A broken or overlong line is ``NOT_JSON``.

    A record that starts with a record separator (RFC 8142) may go on until the next one. If its
    lines are not one value, each is read by itself.
    """
    held: list[tuple[int, str]] = []
    length = 0
    with _opened(file, encoding) as text:
        for number, line in enumerate(_lines(text), 1):
            if held and (line[0] == _SEPARATOR or length > LONGEST_LINE):
                yield from _held_records(held)
                held, length = [], 0
            if not held and line.strip(_PADDING):
                records = _decoded(line)
                if records is not _BROKEN or line[0] != _SEPARATOR:
                    for record in records:
                        yield number, record
                    continue
            if held or line[0] == _SEPARATOR:
                held.append((number, line))
                length += len(line)
    yield from _held_records(held)


def _lines(text: IO[str]) -> Iterator[str]:
    for line in iter(lambda: text.readline(LONGEST_LINE), ""):
        is_whole, rest = len(line) < LONGEST_LINE or line.endswith("\n"), line
        while not is_whole and rest and not rest.endswith("\n"):
            rest = text.readline(BLOCK_CHARACTERS)
        yield line if is_whole else "too long"


def _held_records(lines: list[tuple[int, str]]) -> list[tuple[int, Any]]:
    if (records := _decoded("".join(line for _, line in lines))) is not _BROKEN:
        return [(lines[0][0], record) for record in records]
    return [(number, record) for number, line in lines for record in _decoded(line)]


def _decoded(line: str) -> Sequence[Any]:
    """A line's records. Some writers put several in a list, or one straight after another."""
    line, start = line.strip(_PADDING), 0
    records: list[Any] = []
    try:
        while line:
            value, end = _DECODER.raw_decode(line, start)
            is_list = type(value) is list and value and type(value[0]) is dict
            records += value if is_list else [value]
            if end == len(line):
                break
            if not (gap := _BEFORE_RECORD.match(line, end)):
                return _BROKEN
            start = gap.end()
    except (ValueError, RecursionError):
        return _BROKEN
    return records


def document_records(file: File, encoding: str | None, path: list[str]) -> Iterator[Any]:
    """The items of the list at ``path`` in each top-level object, or of a top-level list.

    An object with no such list is itself a record.
    """
    with _events(file, encoding) as events:
        for event in events:
            yield from _records(event, events, path, is_top=True)


def collection_members(file: File, encoding: str | None) -> dict[str, Any]:
    """The members of a collection, such as ``crs``, that stand before its features or after."""
    if not (wanted := _mentioned(file, encoding)):
        return {}
    found: dict[str, Any] = {}
    has_features = False
    with _events(file, encoding) as events:
        for key in _keys(events) if next(events)[0] == "start_map" else ():
            event = next(events)
            if key == "features" and event[0] == "start_array":
                if wanted <= found.keys():
                    return found
                has_features = True
                deque(_items(events), maxlen=0)
            else:
                found[key] = _value(event, events)
    return found if has_features else {}


def _mentioned(file: File, encoding: str | None) -> set[str]:
    """The keywords in the text. This search spares most files a second parse."""
    block, found = "", set[str]()
    with _opened(file, encoding) as text:
        while more := text.read(BLOCK_CHARACTERS):
            block = block[-32:] + more
            found.update(word for word in _KEYWORDS if f'"{word}"' in block)
    return found


def _records(first: Event, events: Iterator[Event], path: list[str], is_top: bool) -> Iterator[Any]:
    if first[0] == "start_array":
        yield from _items(events)
    elif first[0] == "start_map" and path:
        members, is_record = {}, is_top
        for key in _keys(events):
            event = next(events)
            if key == path[0] and event[0] == ("start_map" if path[1:] else "start_array"):
                is_record = False
                yield from _records(event, events, path[1:], is_top=False)
            else:
                members[key] = _value(event, events)
        if is_record:
            yield members
    else:
        yield _value(first, events)


def _keys(events: Iterator[Event]) -> Iterator[str]:
    return (key for _, key in iter(events.__next__, ("end_map", None)))


def _items(events: Iterator[Event]) -> Iterator[Any]:
    return (_value(first, events) for first in iter(events.__next__, ("end_array", None)))


def _value(first: Event, events: Iterator[Event]) -> Any:
    """The value that an event starts. This is much faster than ijson's ``ObjectBuilder``."""
    whole: list[Any] = []
    parent: Any = whole
    ancestors: list[Any] = []
    key = None
    for kind, value in chain([first], events):
        if kind == "map_key":
            key = value
            continue
        if kind in ("end_map", "end_array"):
            parent = ancestors.pop()
        else:
            child = {} if kind == "start_map" else [] if kind == "start_array" else value
            if type(parent) is list:
                parent.append(child)
            else:
                parent[key] = child
            if child is not value:
                ancestors.append(parent)
                parent = child
        if not ancestors:
            break
    return whole[0]


@contextmanager
def _events(file: File, encoding: str | None) -> Iterator[Iterator[Event]]:
    with _opened(file, encoding) as text:
        try:
            yield ijson.basic_parse(ijson.from_iter(_blocks(text)), multiple_values=True)
        except (ijson.JSONError, json.JSONDecodeError, ArithmeticError):
            raise GeodpError(
                f"{file.name} is not valid JSON. It may be cut short. Export it again."
            ) from None


def _blocks(text: IO[str]) -> Iterator[bytes]:
    """The text as UTF-8, with each token that ijson would not read exactly made a plain string."""
    rest = ""
    while more := text.read(max(BLOCK_CHARACTERS, len(rest))):
        # Outside a string, no token goes on past a comma or a line's end.
        block = rest + more
        end = max(block.rfind(","), block.rfind("\n")) + 1
        safe, unclosed = _made_safe(block[:end])
        rest = unclosed + block[end:]
        if safe:
            yield safe
    safe, unclosed = _made_safe(rest)
    yield safe + (b'"' if unclosed else b" []")  # The empty list lets a blank file parse.


def _made_safe(block: str) -> tuple[bytes, str]:
    """The block up to any string that it leaves open, and the start of that string."""
    parts, left_open = [], ""
    # Bytes that did not decode become escapes, as lone surrogates do below.
    for plain, string, number, unclosed, other in _TOKENS.findall(_escaped(block)):
        parts += [plain, " " if other in ("\x1e", "\ufeff") else other]
        if string or number:
            parts.append(json.dumps(number or _escaped(_DECODER.decode(string))))
        left_open += unclosed
    return "".join(parts).encode(), left_open


def _escaped(text: str) -> str:
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
