"""What one kind of release puts on a figure's page."""

from collections.abc import Callable
from typing import NamedTuple

from matplotlib.axes import Axes

INK, FAINT_INK, RULE = "#1f1b2e", "#6b6878", "#d5d3dc"


class Picture(NamedTuple):
    """A drawing and its words.

    Attributes
    ----------
    draw
        Draws, with its legend, on axes whose limits are set and that span about this many pixels.
    heading, summary, note
        The default title, the start of the line below it, and what precedes the guarantee.
    """

    draw: Callable[[Axes, int], None]
    heading: str
    summary: str
    note: str
    legend_inches: float
