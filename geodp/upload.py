"""Publishing finished local files at a URL, so that no reader sees part of one."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from geodp.domain.errors import GeodpError
from geodp.location import Url

_OBJECT_STORES = {"s3", "gs", "gcs", "abfs"}
"""An object appears only when its upload is complete, and there are no folders to make."""


def try_writing(url: Url) -> None:
    """Write and remove an empty file beside a URL, since nothing else tells whether that works."""
    probe = _hidden_beside(url)

    def write(filesystem: Any, path: str) -> None:
        _make_folder(filesystem, path)
        filesystem.pipe_file(path, b"")

    try:
        probe.call(write, "write", name=str(url))
    except FileNotFoundError:
        raise GeodpError(
            f"The bucket or folder of {url} does not exist. Create it first."
        ) from None
    _remove([probe])


def publish(draft: Path, url: Url) -> None:
    """Upload a file, a file with the sidecars beside it, or a folder that replaces another."""
    # What readers open first comes last.
    found = (path for path in draft.parent.rglob("*") if path.is_file())
    files = sorted(found, key=lambda path: (path in (draft, draft / "index.html"), path))
    targets = {path: url.parent / path.relative_to(draft.parent).as_posix() for path in files}
    if files == [draft] and url.call(lambda filesystem, _: _is_object_store(filesystem)):
        url.call(partial(_put, draft), "write")
        return
    old = {url / name for name in url.files()} if draft.is_dir() and url.is_dir() else set()
    _publish_together(targets, url)
    _remove(old - set(targets.values()))


def _publish_together(targets: Mapping[Path, Url], url: Url) -> None:
    """Upload all under hidden names, then rename them. A failure takes back the new files."""
    staged = {path: _hidden_beside(url, path.suffix) for path in targets}
    added = []
    try:
        for path, hidden in staged.items():
            hidden.call(partial(_put, path), "write", name=str(url))
        for path, target in targets.items():
            added += [] if target.exists() else [target]
            source = staged[path].call(lambda _, inside: inside)
            target.call(partial(_rename, source), "write")
        added.clear()
    finally:
        _remove([*staged.values(), *added])


def _hidden_beside(url: Url, ending: str = "") -> Url:
    """The ending is kept, since a store takes an object's media type from it."""
    return url.with_name(f".geodp-{os.urandom(8).hex()}{ending}")


def _is_object_store(filesystem: Any) -> bool:
    names = filesystem.protocol
    return bool(_OBJECT_STORES & {*([names] if isinstance(names, str) else names)})


def _make_folder(filesystem: Any, path: str) -> None:
    if not _is_object_store(filesystem):  # There it would make a mistyped bucket.
        filesystem.makedirs(posixpath.dirname(path), exist_ok=True)


def _put(local: Path, filesystem: Any, path: str) -> None:
    _make_folder(filesystem, path)
    filesystem.put_file(str(local), path)


def _rename(source: str, filesystem: Any, path: str) -> None:
    _make_folder(filesystem, path)
    (filesystem.cp_file if _is_object_store(filesystem) else filesystem.mv)(source, path)


def _remove(urls: Iterable[Url]) -> None:
    for url in urls:
        with suppress(GeodpError, FileNotFoundError):  # A role may write and yet not delete.
            url.call(lambda filesystem, path: filesystem.rm_file(path))
