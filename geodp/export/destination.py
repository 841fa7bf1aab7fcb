"""Where an export may go."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from geodp.atomic import atomic_output, output_path
from geodp.domain.errors import GeodpError
from geodp.location import Location, Url
from geodp.release.container import MAGIC

MARKER = ".geodp-export"
"""A file in each folder that geodp wrote. It lists the rest."""


def safe_output(path: str | os.PathLike[str], overwrite: bool) -> AbstractContextManager[Path]:
    """An atomic output that never replaces a release, nor a folder with anyone else's files."""
    path = output_path(path)
    if path.is_dir():
        marker = path / MARKER
        ours = marker.read_bytes().decode(errors="replace").splitlines() if marker.is_file() else []
        if path.suffix or not path.name or set(contents(path)) - {*ours, MARKER}:
            raise GeodpError(
                f"{path} is a folder that holds files geodp did not write, or is not a web map's. "
                "It is never replaced. Choose a new name."
            )
    elif is_release(path):
        raise GeodpError(
            f"{path} is a release, which an export never replaces. Choose another name."
        )
    return atomic_output(path, overwrite)


def is_release(path: Location) -> bool:
    if not (path.is_file() and (isinstance(path, Url) or os.access(path, os.R_OK))):
        return False
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def contents(folder: Location) -> list[str]:
    if isinstance(folder, Url):
        return folder.files()
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
