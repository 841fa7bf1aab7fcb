"""The release files that a path, a glob or a folder stands for."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from geodp.location import Location, location


def release_files(source: str | os.PathLike[str]) -> Sequence[Location]:
    """In order of name. A URL may have ``*`` in its last part only."""
    place = location(source)
    if isinstance(place, Path):
        text = os.fspath(place)
        if place.is_dir():
            text = os.path.join(glob.escape(text), "*.geodp")
        elif place.exists() or glob.escape(text) == text:
            return [place]
        return sorted(map(Path, glob.glob(text, recursive=True)))
    if "*" not in place.name and (place.suffix == ".geodp" or not place.is_dir()):
        return [place]
    folder, pattern = (place.parent, place.name) if "*" in place.name else (place, "*.geodp")
    return [folder / n for n in sorted(folder.files()) if "/" not in n and Path(n).match(pattern)]
