"""What every exported file says about its release."""

from collections.abc import Mapping
from typing import Any

from geodp.accounting.statement import plain_words
from geodp.domain.axes import selection
from geodp.domain.manifest import Manifest

_TITLES = {"slices": "Slices", "since_slices": "Earlier slices"}


def file_metadata(manifest: Manifest) -> dict[str, str]:
    """The privacy statement, and the slices that were added up."""
    slices = {"slices": selection.describe(manifest)} if manifest.slices else {}
    return {"description": plain_words(manifest), **slices}


def slice_lines(metadata: Mapping[str, Any]) -> list[str]:
    """The slices that were added up, and those that they were compared with, in words."""
    return [f"{title}: {metadata[name]}" for name, title in _TITLES.items() if name in metadata]


def with_slices(frame: Any, metadata: Mapping[str, Any]) -> Any:
    """The same as columns, for a format with no room for metadata, unless rows name their own."""
    taken = {str(name).lower() for name in frame.columns}
    names = () if "slice" in taken else [name for name in _TITLES if name not in taken]
    return frame.assign(**{name: metadata[name] for name in names if name in metadata})
