"""A picture of a release, with a legend. A density is drawn as pixels, so any size is quick."""

import math
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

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
from geodp.domain.manifest import Manifest
from geodp.export.drawing.picture import FAINT_INK, INK, RULE, Picture
from geodp.export.drawing.scale import Scale, palette, ramp
from geodp.export.drawing.surface import Surface
from geodp.export.options import Options
from geodp.release.density_map import DensityMap

if TYPE_CHECKING:
    from geodp.release.zone_table import ZoneTable

_MAP_INCHES, _DPI = 8.0, 200
_FEWEST_PIXELS, _SPECKS = 400, 2e-4

Box = str | Sequence[float] | None


def plot(release: "DensityMap | ZoneTable", ax: Axes | None, options: Options) -> Axes:
    """Draw a release and its legend, on ``ax`` or on a new pyplot figure."""
    window = _window(release.lattice, options.bbox)
    picture = _picture(release, window, options)
    if ax is None:
        from matplotlib import pyplot

        return _page(pyplot.figure(), picture, release.manifest, window, options.title)
    _draw(ax, picture, release.lattice, window, 1000)
    ax.set_title(options.title or "", parse_math=False)
    return ax


def write(release: "DensityMap | ZoneTable", path: Path, options: Options) -> None:
    """Save the figure in the format that the ending names."""
    save(release, path, path.suffix[1:].lower(), options)


def save(
    release: "DensityMap | ZoneTable",
    file: Path | IO[bytes],
    kind: str,
    options: Options,
    dpi: int = _DPI,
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
        window = _window(release.lattice, options.bbox)
        _page(figure, _picture(release, window, options), release.manifest, window, options.title)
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


def _picture(release: "DensityMap | ZoneTable", window: Floats, options: Options) -> Picture:
    if not isinstance(release, DensityMap):
        from geodp.export.tables.picture import picture_of

        return picture_of(release, options)
    count = max(release.count(tuple(release.lattice.to_map(window))), 0)
    summary = f"About {float(f'{count:.3g}'):,.0f} points"
    note = "Blank places are below the scale, or cannot be told from empty."
    return Picture(partial(_density, release, window), "Density of points", summary, note, 1.3)


def _page(
    figure: Figure, picture: Picture, manifest: Manifest, window: Floats, title: str | None
) -> Axes:
    """Lay out a heading, the map, its legend and the guarantee. Lengths are in inches."""
    shape = min(max(_aspect(manifest.lattice, window)[1], 0.3), 1.5)
    width, height = _MAP_INCHES / max(shape, 1), _MAP_INCHES * min(shape, 1)
    left, right, top = 0.9, picture.legend_inches, 0.95
    words = f"{picture.note} {plain_words(manifest)}".strip()
    lines = textwrap.wrap(
        words.replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}"),
        int((width + right - 0.3) * 17.5),
    )
    bottom = 0.65 + 0.145 * len(lines)
    page = np.array([left + width + right, bottom + height + top])
    figure.set_size_inches(*page)
    ax = figure.add_axes((*(left, bottom) / page, *(width, height) / page))
    _draw(ax, picture, manifest.lattice, window, round(_MAP_INCHES * _DPI))
    texts = (
        (title or picture.heading, page[1] - 0.3, 16, INK, "bold"),
        (_subtitle(picture, manifest), page[1] - 0.63, 10, FAINT_INK, "normal"),
        ("\n".join(lines), bottom - 0.45, 7.5, FAINT_INK, "normal"),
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


def _subtitle(picture: Picture, manifest: Manifest) -> str:
    slices = selection.describe(manifest)
    if len(manifest.slices) > 1 and len(slices) > 70:
        slices = f"sum of {len(manifest.slices)} slices"
    return "  ·  ".join(filter(None, (picture.summary, slices[:70], str(manifest.budget))))


def _draw(ax: Axes, picture: Picture, lattice: Lattice, window: Floats, pixels: int) -> None:
    stretch, shape = _aspect(lattice, window)
    west, south, east, north = lattice.to_map(window)
    ax.set(xlim=(west, east), ylim=(south, north), aspect=stretch)
    picture.draw(ax, pixels)
    for axis, signs, inches in ((ax.xaxis, "WE", 1 / shape), (ax.yaxis, "SN", shape)):
        axis.set_major_locator(
            MaxNLocator(max(round(6 * min(inches, 1)), 1), steps=[1, 2, 3, 5, 10])
        )
        axis.set_major_formatter(_ticks(signs if lattice.geographic else ""))
    ax.tick_params(colors=RULE, labelcolor=FAINT_INK, labelsize=8)
    ax.spines[:].set_color(RULE)


def _density(release: DensityMap, window: Floats, ax: Axes, pixels: int) -> None:
    stretch, shape = _aspect(release.lattice, window)
    densities = _visible(Surface(release), window, shape, pixels)
    scale = Scale.fit(densities, densities)
    west, south, east, north = release.lattice.to_map(window)
    image, extent = palette()[scale.levels(densities)], (west, east, south, north)
    ax.imshow(image, origin="lower", extent=extent, aspect=stretch, interpolation="auto")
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
    bar.tick_params(left=False, labelleft=False, labelright=True, labelcolor=INK, labelsize=8)
    bar.set_title("per km²", loc="left", size=9, color=INK, pad=12)
    bar.spines[:].set_visible(False)
