"""The style of a layer of changes."""

from geodp.export.layers.style import Range, Style
from geodp.release.change import DOWN, UNCLEAR, UP

_COLOURS = {DOWN: "#2166ac", UNCLEAR: "#d9d9d9", UP: "#b2182b"}


def trend_style(column: str) -> Style:
    """Blue for a fall, red for a rise, and grey for a change that cannot be told from noise."""
    cases = " ".join(f"WHEN \"{column}\" = '{trend}' THEN {n}" for n, trend in enumerate(_COLOURS))
    ranges = [Range(n - 0.5, n + 0.5, *look) for n, look in enumerate(_COLOURS.items())]
    description = "Grey where a change cannot be told from noise; blank where it is not known."
    return Style("change", description, f"CASE {cases} END", ranges, outline="#ffffff")
