"""The names under which spending is recorded: labels, files, and the folders that hold them."""

import os
import unicodedata
from collections.abc import Iterable

from geodp.accounting.identity import PREFIX
from geodp.domain.errors import GeodpError
from geodp.domain.urls import canonical_url, is_url, local_path, redacted


def is_place(name: str) -> bool:
    """Whether a name is a full path or URL."""
    return os.path.isabs(name) or is_url(name)


def is_label(name: str) -> bool:
    """Whether a name is one that a user made up for ``--dataset``."""
    return not (is_place(name) or name.startswith(PREFIX))


def canonical(name: str) -> str:
    """The name as stored. A URL loses its password and query, which may be secrets."""
    # A file name need not be valid Unicode, but SQLite's text must.
    name = name.strip().encode(errors="backslashreplace").decode()
    if not is_url(name):
        return name if os.path.isabs(name) else redacted(name)
    path = local_path(name)
    return canonical_url(name) if path is None else canonical(os.path.realpath(path))


def folded(name: str) -> str:
    """A name as compared. Letter case and spacing do not tell labels apart."""
    if not is_label(name):
        return name
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def folders(names: Iterable[str]) -> set[str]:
    """Every folder that holds one of these places, at any depth."""
    found: set[str] = set()
    for name in filter(is_place, names):
        while (name := os.path.dirname(name)) not in found and is_place(name):
            found.add(name)
    return found


def named_files(names: Iterable[str]) -> set[str]:
    """The files that labels name, as when a frame read from trips.csv is labelled so."""
    labels = (os.path.expanduser(name) for name in names if is_label(name))
    return {canonical(os.path.realpath(label)) for label in labels if os.path.isfile(label)}


def meanings(typed: str | os.PathLike[str]) -> tuple[list[str], list[str]]:
    """What a user may mean by a data set: the likely stored names, and the merely possible.

    ``trips`` may be a label or a folder, whether or not that folder exists yet.
    """
    text = os.fspath(typed).strip()
    if not text:
        raise GeodpError("Name a data set: the --dataset of its builds, a file or a folder.")
    label = canonical(text)
    path = label if is_url(text) else os.path.realpath(os.path.expanduser(text))
    place, exists = canonical(path), os.path.exists(path)
    if not exists and "*" in (label if is_url(text) else text):
        raise GeodpError(f"{text} is a pattern. Name the folder, which covers every file in it.")
    if is_url(text):
        return [place], []
    is_word = os.path.basename(text) == text and not text.startswith((".", "~"))
    if os.path.isabs(text) or text.startswith((".", "~")) or exists:
        return ([place, label], []) if is_word and os.path.isdir(path) else ([place], [label])
    return [label, place], []
