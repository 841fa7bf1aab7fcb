"""The report's charts. Each is a picture of its own, so that a narrow page can stack them."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, PercentFormatter


class Look(NamedTuple):
    """How a mechanism is drawn, and the character that stands for its marker in a legend."""

    colour: str
    marker: str
    symbol: str


# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_COLOURS = ("#000000", "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
LOOKS = tuple(map(Look, _COLOURS, "osD^vPX", "●■◆▲▼✚✖"))
OTHERS = Look("#c4c1cb", "", "—")

_STYLE = {"font.size": 10, "axes.spines.top": False, "axes.spines.right": False, "axes.grid": True}
_LABELS = {
    "rmse": "RMSE",
    "bias": "Mean error",
    "coverage": "Truths inside their interval",
    "epsilon": "ε",
    "mu": "μ",
    "metres": "Side of the square, in metres",
}
_DIGITS_ACROSS = 28


def chart(rows: pd.DataFrame, x: str, y: str, title: str, looks: Mapping[str, Look]) -> bytes:
    """An SVG of one column against another. Mechanisms with no look are drawn behind in grey."""
    with matplotlib.style.context(["default", _STYLE | {"grid.color": "#ebe9ee"}]):
        figure = Figure((3.5, 2.9), layout="constrained")
        axes = figure.add_subplot(title=title)
        for name, line in rows.groupby("mechanism", sort=False):
            colour, marker, _ = looks.get(str(name), OTHERS)
            width, order = (1.4, 3 - _COLOURS.index(colour) / 10) if marker else (0.8, 2)
            axes.plot(line[x], line[y], c=colour, marker=marker, ms=4.5, lw=width, zorder=order)
        _label(axes, rows, x, y)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def spaced(values: Sequence[float]) -> list[float]:
    """Those of some ascending values whose labels fit side by side on a logarithmic axis.

    Examples
    --------
    >>> spaced([100, 200, 250, 300, 1000, 5000])
    [100, 200, 1000, 5000]
    """
    chosen, span = [values[0]], np.log(values[-1] / values[0])
    for value in values[1:]:
        room = _DIGITS_ACROSS * np.log(value / chosen[-1]) / span
        if room >= (len(_plain(value)) + len(_plain(chosen[-1]))) / 2 + 1:
            chosen.append(value)
    return chosen


def _plain(value: float, _: object = None) -> str:
    return f"{value:,.10g}"


def _label(axes: Axes, rows: pd.DataFrame, x: str, y: str) -> None:
    axes.set(xscale="log", xlabel=_LABELS[x], ylabel=_LABELS[y])
    axes.set_xticks(spaced(sorted(rows[x].unique())))
    if y == "rmse" and rows[y].max() > 3 * rows[y].min() > 0:
        axes.set_yscale("log")
        ratio = rows[y].max() / rows[y].min()
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if ratio > 300 else (1, 2, 5)))
    elif y == "bias" and rows[y].abs().max() > 10:
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale_view()
    else:
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_plain))
    axes.minorticks_off()
    if y != "rmse":
        axes.axhline(0.95 if y == "coverage" else 0, color="#888", linewidth=1, zorder=1.8)
    if y == "coverage":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
