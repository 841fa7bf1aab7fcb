"""The releases that a job's ``[combine]`` joins, and whether it must join them again."""

from geodp.api.release_files import release_files
from geodp.domain.errors import GeodpError
from geodp.jobs.file import JobFile
from geodp.jobs.receipt import Receipt, digest, output_key
from geodp.location import Location

_PART = "part "
"""Marks the entries of a receipt that stand for combined releases, and not for build options."""


def parts_of(file: JobFile) -> list[Location]:
    """The releases that the inputs name now: files, globs, or folders of ``.geodp`` files."""
    found = {place: None for text in file.inputs for place in release_files(text)}
    return [place for place in found if place.resolve() != file.release]


def part_digests(file: JobFile) -> dict[str, str]:
    return {_PART + output_key(file.release, part): digest(part) for part in parts_of(file)}


def is_combined(file: JobFile, parts: dict[str, str], receipt: Receipt, overwrite: bool) -> bool:
    """Whether the release holds every part as it is now. Refuses to lose one that has gone."""
    release, problem = file.release, None
    if release.exists():
        combined = all(name.startswith(_PART) for name in receipt.options)
        if release.is_dir() or not combined or digest(release) != receipt.release:
            problem = "exists, and this job has no record of combining it"
        elif parts.items() <= receipt.options.items():
            return True
        elif gone := sorted(receipt.options.keys() - parts.keys()):
            problem = f"holds {gone[0].removeprefix(_PART)}, which is no longer among the inputs"
    if problem and not overwrite:
        raise GeodpError(f"{release} {problem}. Choose a new output, or pass --overwrite.")
    if not parts:
        raise GeodpError(
            f"{file.path.name}, [combine]: no release matches {', '.join(file.typed_inputs)}. "
            "Run the job that builds them first."
        )
    return False
