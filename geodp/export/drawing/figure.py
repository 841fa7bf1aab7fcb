"""A picture of a release, with a legend. It is drawn as pixels, so any size is quick."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation

from geodp.accounting.statement import plain_words
from geodp.domain.arrays import Floats
from geodp.domain.axes import selection
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.export.drawing.scale import Scale, palette, ramp
from geodp.export.drawing.surface import Surface
from geodp.export.options import Options
from geodp.release.density_map import DensityMap

_INK, _FAINT_INK, _RULE = "#1f1b2e", "#6b6878", "#d5d3dc"
_MAP_INCHES, _DPI = 8.0, 200
_FEWEST_PIXELS, _SPECKS = 400, 2e-4

Box = str | Sequence[float] | None


def plot(
    release: DensityMap, ax: Axes | None = None, bbox: Box = None, title: str | None = None
) -> Axes:
    """Draw the density and its legend, on ``ax`` or on a new pyplot figure."""
    window = _window(release.lattice, bbox)
    if ax is None:
        from matplotlib import pyplot

        return _page(pyplot.figure(), release, window, title)
    _draw(ax, release, window, 1000)
    ax.set_title(title or "", parse_math=False)
    return ax


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Save the figure in the format that the ending names."""
    save(release, path, path.suffix[1:].lower(), options)


def save(
    release: DensityMap, file: Path | IO[bytes], kind: str, options: Options, dpi: int = _DPI
) -> None:
    """Save the figure with the privacy statement, and no date, in its metadata."""
    statement = plain_words(release.manifest)
    settings: dict[str, Any] = {
        "png": {"metadata": {"Description": statement, "Software": None}},
        "pdf": {"metadata": {"Subject": statement, "CreationDate": None}},
        "svg": {"metadata": {"Description": statement, "Date": None}},
    }.get(kind, {"pil_kwargs": {"quality": 92, "comment": statement}})
    # The user's own matplotlib settings would make the file differ from machine to machine.
    with style.context(["default", {"svg.hashsalt": "geodp"}]):
        figure = Figure(dpi=dpi)
        _page(figure, release, _window(release.lattice, options.bbox), options.title)
        figure.savefig(file, format=kind, **settings)


def _window(lattice: Lattice, bbox: Box) -> Floats:
    """The part to show, in lattice coordinates."""
    if bbox is None:
        return lattice.whole[0].astype(float)
    west, south, east, north = parse_bounds(bbox, "--bbox")
    width = east - west + 360 * (lattice.geographic and east < west)
    x, y = lattice.to_lattice(np.array([west + width / 2]), np.array([south, north]))
    half = width * lattice.scale[0] / 2
    window = np.clip([x[0] - half, y[0], x[0] + half, y[1]], 0, lattice.side)
    if window[0] >= window[2] or window[1] >= window[3]:
        bounds = " ".join(f"{edge:.10g}" for edge in lattice.bounds)
        raise GeodpError(
            f"--bbox covers none of the release. Give west south east north, within {bounds}."
        )
    return window


def _aspect(lattice: Lattice, window: Floats) -> tuple[float, float]:
    """The length on the ground of a unit of y over one of x, and the map's height over width."""
    west, south, east, north = lattice.to_map(window)
    stretch = 1 / math.cos(math.radians((south + north) / 2)) if lattice.geographic else 1.0
    return stretch, stretch * (north - south) / (east - west)


def _page(figure: Figure, release: DensityMap, window: Floats, title: str | None) -> Axes:
    """Lay out a heading, the map, its legend and the guarantee. Lengths are in inches."""
    shape = min(max(_aspect(release.lattice, window)[1], 0.3), 1.5)
    width, height = _MAP_INCHES / max(shape, 1), _MAP_INCHES * min(shape, 1)
    left, right, top = 0.9, 1.3, 0.95
    words = "Blank places are below the scale, or cannot be told from empty. " + plain_words(
        release.manifest
    )
    lines = textwrap.wrap(
        words.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"),
        int((width + right - 0.3) * 17.5),
    )
    bottom = 0.65 + 0.145 * len(lines)
    page = np.array([left + width + right, bottom + height + top])
    figure.set_size_inches(*page)
    ax = figure.add_axes((*(left, bottom) / page, *(width, height) / page))
    _draw(ax, release, window, round(_MAP_INCHES * _DPI))
    texts = (
        (title or "Density of points", page[1] - 0.3, 16, _INK, "bold"),
        (_subtitle(release, window), page[1] - 0.63, 10, _FAINT_INK, "normal"),
        ("\n".join(lines), bottom - 0.45, 7.5, _FAINT_INK, "normal"),
    )
    for text, y, size, colour, weight in texts:
        font: dict[str, Any] = {
            "size": size,
            "color": colour,
            "weight": weight,
            "linespacing": 1.35,
        }
        figure.text(left / page[0], y / page[1], text, va="top", parse_math=False, **font)
    return ax


def _subtitle(release: DensityMap, window: Floats) -> str:
    count = max(release.count(tuple(release.lattice.to_map(window))), 0)
    slices = selection.describe(release.manifest)
    if len(release.slices) > 1 and len(slices) > 70:
        slices = f"sum of {len(release.slices)} slices"
    parts = (
        f"About {float(f'{count:.3g}'):,.0f} points",
        slices[:70],
        str(release.manifest.budget),
    )
    return "  ·  ".join(filter(None, parts))


def _draw(ax: Axes, release: DensityMap, window: Floats, pixels: int) -> None:
    lattice = release.lattice
    stretch, shape = _aspect(lattice, window)
    densities = _visible(Surface(release), window, shape, pixels)
    scale = Scale.fit(densities, densities)
    west, south, east, north = lattice.to_map(window)
    image, extent = palette()[scale.levels(densities)], (west, east, south, north)
    ax.imshow(image, origin="lower", extent=extent, aspect=stretch, interpolation="auto")
    for axis, signs, inches in ((ax.xaxis, "WE", 1 / shape), (ax.yaxis, "SN", shape)):
        axis.set_major_locator(
            MaxNLocator(max(round(6 * min(inches, 1)), 1), steps=[1, 2, 3, 5, 10])
        )
        axis.set_major_formatter(_ticks(signs if lattice.geographic else ""))
    ax.tick_params(colors=_RULE, labelcolor=_FAINT_INK, labelsize=8)
    ax.spines[:].set_color(_RULE)
    _legend(ax, scale)


def _visible(surface: Surface, window: Floats, shape: float, pixels: int) -> Floats:
    """The densities to draw. Pixels are enlarged if too few would be coloured to see."""
    x0, y0, x1, y1 = window
    while True:
        columns, rows = (max(round(pixels * min(side, 1)), 1) for side in (1 / shape, shape))
        x, y = np.linspace(x0, x1, columns + 1), np.linspace(y0, y1, rows + 1)
        densities = surface.densities(x, y)
        # How many pixels the points would fill, were they all equally full.
        filled = densities.sum() ** 2 / max(np.square(densities).sum(), 1e-300)
        if pixels <= _FEWEST_PIXELS or filled > _SPECKS * densities.size:
            return densities
        pixels //= 2


def _ticks(signs: str) -> FuncFormatter:
    def label(value: float, _: object) -> str:
        if not signs:
            return f"{value:,.10g}"
        value = round(value - 360 * (value > 180), 8)
        return f"{abs(value):.10g}°{signs[int(value > 0)] if value % 180 else ''}"

    return FuncFormatter(label)


def _legend(ax: Axes, scale: Scale) -> None:
    """A bar of fixed size beside the map's top right corner, whatever the map's shape."""
    axes: Any = ax.transAxes
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 1, axes)
    bar = ax.inset_axes((0.2, -2.4, 0.16, 2.05), transform=inches)
    last = len(scale.breaks) - 1
    bar.imshow(ramp(255)[:, None], origin="lower", extent=(0, 1, 0, last), aspect="auto")
    bar.set_xticks([])
    bar.set_yticks(range(last + 1), [*scale.labels[:-1], scale.labels[-1] + "+"])
    bar.tick_params(left=False, labelleft=False, labelright=True, labelcolor=_INK, labelsize=8)
    bar.set_title("per km²", loc="left", size=9, color=_INK, pad=12)
    bar.spines[:].set_visible(False)
