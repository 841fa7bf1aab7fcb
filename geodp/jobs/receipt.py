"""What a job has done so far, kept in a hidden file beside its release.

It holds digests of options, of public files and of the release: nothing from the private input.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from geodp.atomic import atomic_output
from geodp.domain.errors import GeodpError
from geodp.domain.urls import canonical_url
from geodp.location import Location, Url, local_copy


@dataclass
class Receipt:
    """The build and the outputs of the job that writes one release.

    Attributes
    ----------
    options, release
        The digest of each build option or combined release, and of the release that they made.
    outputs
        Each output that the job has begun, by its path from the release's folder, with the
        digest of what it was made from; empty until it is finished.
    """

    options: dict[str, str] = field(default_factory=dict)
    release: str = ""
    outputs: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, release: Location) -> "Receipt":
        path = beside(release, "job")
        try:
            stored = json.loads(path.read_bytes())
            return cls(dict(stored["options"]), stored["release"], dict(stored["outputs"]))
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (ValueError, TypeError, KeyError):
            raise GeodpError(
                f"{path}, the record of this job's progress, is damaged. Restore it; or delete it "
                "and pass --overwrite to build again, which spends the budget again."
            ) from None

    def save(self, release: Location) -> None:
        with atomic_output(beside(release, "job"), overwrite=True) as draft:
            draft.write_text(json.dumps(asdict(self), indent=1))


def beside(release: Location, ending: str) -> Location:
    return release.with_name(f".{release.name}.{ending}")


def output_key(release: Location, output: Location) -> str:
    """Relative where both are local, so that a job's folders can move."""
    if isinstance(output, Url):
        return canonical_url(os.fspath(output))
    if isinstance(release, Url):
        return str(output)
    return os.path.relpath(output, release.parent)


def digest(value: Any) -> str:
    """Of plain data, in which a path stands for its file's content."""
    return hashlib.sha256(json.dumps(value, default=_plain, sort_keys=True).encode()).hexdigest()


def _plain(value: Any) -> str:
    if not isinstance(value, Location):
        return str(value)
    with local_copy(value) as path:
        return digest(sorted(path.iterdir())) if path.is_dir() else _file_digest(path)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
