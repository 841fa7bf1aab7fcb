"""What a release's counts are counts of, in words."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest


def counted_words(manifest: "Manifest") -> str:
    """A sentence to show beside every answer; empty if all rows are counted."""
    rows = manifest.counted_rows
    if rows is None:
        return ""
    period = f" per {manifest.unit.per}" if manifest.unit.per else ""
    return (
        f"Counts and intervals take in up to {rows:,} row{'s' * (rows > 1)} of each person"
        f"{period}. Someone with more counts as {rows:,}, spread over their places."
    )


def counted_fields(manifest: "Manifest") -> dict[str, int | str]:
    """The same for JSON and metadata: ``counted_rows`` and ``note``, or nothing."""
    if manifest.counted_rows is None:
        return {}
    return {"counted_rows": manifest.counted_rows, "note": counted_words(manifest)}
