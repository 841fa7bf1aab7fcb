"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from geodp.domain.errors import GeodpError
from geodp.domain.urls import is_web
from geodp.location import Location, Url, location
from geodp.memory import naming_lack_of_memory
from geodp.upload import publish, try_writing


def output_path(path: str | os.PathLike[str]) -> Location:
    """Expand ``~``, and refuse a web address or a path that the system cannot look up."""
    if isinstance(found := location(path), Url):
        if is_web(os.fspath(found)) or not found.name:
            raise GeodpError(
                f"Cannot write {found}. Name a local file, or one in a store, such as "
                "s3://bucket/name."
            )
        return found
    try:
        found.stat()
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        raise GeodpError(f"Cannot write {found}: {error.strerror}. Choose another name.") from None
    return found


def check_writable(path: str | os.PathLike[str], overwrite: bool) -> None:
    """Refuse an output that could not be written, before any work is spent on it."""
    _check_free(path := output_path(path), overwrite)
    if isinstance(path, Url):
        try_writing(path)


def _check_free(path: Location, overwrite: bool) -> None:
    if not overwrite and path.exists():
        raise GeodpError(f"{path} already exists. Choose another name, or pass --overwrite.")
    if isinstance(path, Url):
        return
    if not path.parent.is_dir():
        raise GeodpError(f"The folder {path.parent} does not exist. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise GeodpError(f"The folder {path.parent} is read-only. Choose another.")


@contextmanager
def atomic_output(path: str | os.PathLike[str], overwrite: bool) -> Iterator[Path]:
    """Yield a local draft path with the same name; on success, move what was written into place.

    The draft may be a file, a file with sidecars (a Shapefile) or a folder. A file never
    replaces a folder, nor a folder a file.
    """
    _check_free(path := output_path(path), overwrite)
    beside = path.parent if isinstance(path, Path) else None
    try:
        with (
            naming_lack_of_memory(),
            tempfile.TemporaryDirectory(prefix=".geodp-", dir=beside) as drafts,
        ):
            draft = Path(drafts, path.name)
            yield draft
            _check_free(path, overwrite)
            if isinstance(path, Url):
                if path.is_file() if draft.is_dir() else path.is_dir():
                    raise GeodpError(f"{path} exists, and cannot be replaced. Choose a new name.")
                publish(draft, path)
                return
            for sidecar in set(Path(drafts).iterdir()) - {draft}:
                _publish(sidecar, path.with_name(sidecar.name))
            _publish(draft, path)
    except OSError as error:
        remedy = "Check its bucket or folder" if error.errno == errno.ENOENT else "Free some space"
        raise GeodpError(
            f"Could not write {path}: {error.strerror or error}. {remedy} or choose another place."
        ) from None


def _publish(draft: Path, path: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
    elif path.is_dir():
        # The old folder leaves with the drafts, once the new one is in place.
        shutil.move(path, tempfile.mkdtemp(dir=draft.parent))
    draft.replace(path)
