"""What every exported file says about its release."""

from geodp.accounting.statement import plain_words
from geodp.domain.axes import selection
from geodp.domain.manifest import Manifest


def file_metadata(manifest: Manifest) -> dict[str, str]:
    """The privacy statement, and the slices that were added up."""
    slices = {"slices": selection.describe(manifest)} if manifest.slices else {}
    return {"description": plain_words(manifest), **slices}
