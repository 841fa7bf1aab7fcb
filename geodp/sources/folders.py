"""Which files of a folder, glob or archive hold data, by their names alone."""

import os
import posixpath
import re
from collections.abc import Iterable

from geodp.domain.errors import GeodpError
from geodp.sources.files import CODECS, FORMAT_OF, suffix_of

_SIDECARS = (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx", ".qmd", ".xml", ".crc")
_UNREAD = (".orc", ".avro", ".feather", ".arrow", ".xls", ".snappy", ".deflate", ".lz4", ".lzo")
"""Endings of data that geodp cannot read. Passing over such a file would lose its rows."""
_NOTE = re.compile(
    r"(?i)(?<![a-z])(?:licen[cs]e|copying|notice|notes?|terms|citation|changelog|changes|authors"
    r"|about|info|meta|metadata|schema|manifest|datapackage|dictionary|codebook|description|version"
    r"|requirements|makefile|dockerfile|success|checksums?|(?:md5|sha\d+)(?:sums?)?)(?![a-z])"
)


def wanted(matches: Iterable[str]) -> list[str]:
    """A glob's matches, less what writers leave beside their data."""
    return sorted(
        match
        for match in matches
        if suffix_of(match) not in _SIDECARS
        and (suffix_of(match) in FORMAT_OF or not os.path.basename(match).startswith("_"))
        and not os.path.basename(match).startswith("~$")
    )


def data_files(folder: str, paths: Iterable[str], name: str) -> list[str]:
    """The data files among those of a folder, which must all be of one format."""
    inside = {
        path: path[len(folder) :].replace(os.sep, "/").strip("/").split("/") for path in paths
    }
    found = without_notes(path for path, parts in inside.items() if not is_hidden(parts))
    formats = sorted(
        {FORMAT_OF.get(ending, ending[1:]) for ending in map(_ending, found) if ending}
    )
    if len(formats) > 1:
        raise GeodpError(
            f"{name} holds files of several formats ({', '.join(formats)}), which may be copies "
            f"of each other. Choose with a glob that ends in, say, '*{max(map(_ending, found))}'."
        )
    return found


def is_hidden(parts: Iterable[str]) -> bool:
    """Whether a path inside a folder or archive is a writer's own, such as ``_SUCCESS``."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in parts)


def without_notes(paths: Iterable[str]) -> list[str]:
    """The paths that are named like data.

    Plain text, JSON and a file with no ending may be either. Beside data of another ending they
    are notes if they are named like notes or like a data file, or describe a GIS layer or workbook.

    Examples
    --------
    >>> without_notes(["jan.csv", "jan.json", "feb.txt", "notes.txt", "000000_0", "map.png"])
    ['000000_0', 'feb.txt', 'jan.csv']
    """
    paths = [path for path in paths if not os.path.basename(path).upper().startswith("README")]
    doubtful = [(".txt",), (".json",), ("",), _UNREAD]
    found = [path for path in paths if _ending(path) in FORMAT_OF.keys() - {".txt", ".json"}]
    if found and all(FORMAT_OF[_ending(path)] in ("gis", "gpx", "workbook") for path in found):
        return sorted(found)
    notes: list[str] = []
    for endings in doubtful:
        stems, own = set(map(_stem, found)), [p for p in paths if _ending(p) in endings]
        named = [path for path in own if _NOTE.search(os.path.basename(path))]
        data = {path for path in own if _stem(path) not in stems} - set(named)
        found += own if data and not found else data
        notes = notes or named
    return sorted(found or notes)


def _ending(path: str) -> str:
    """A file's ending, of which a part's number, as in ``trips.1`` or ``part.c000``, is none."""
    suffix = suffix_of(path)
    return "" if re.fullmatch(r"\.c?[-\d_]+", suffix) else suffix


def _stem(path: str) -> str:
    stem, suffix = posixpath.splitext(path)
    path = stem if suffix.lower() in CODECS else path
    return posixpath.splitext(path)[0] if _ending(path) else path
