"""A choropleth of a table, or its flows as arrows."""

import textwrap
from functools import partial
from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.patches import Patch
from matplotlib.path import Path

from geodp.accounting.estimand import known_total
from geodp.accounting.table_words import shape_words
from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.export.drawing.picture import INK, Picture
from geodp.export.options import Options
from geodp.export.tables.choropleth import Choropleth, drawn_shapes
from geodp.export.tables.classes import UNCOVERED_COLOUR, UNSURE_COLOUR
from geodp.export.tables.lines import FlowLines, drawing_of
from geodp.geometry.regions import Polygons, folded, polygons_in
from geodp.release.zone_table import ZoneTable

_MOST_ARROWS = 150
_BORDER, _LAND = "#8a8796", "#f3f2f6"
_MOST_VECTORS = 20_000  # Beyond this, a PDF or SVG holds the zones as pixels.
_BEND = 0.12  # Of an arrow's length, so that the two directions between a pair lie apart.


def picture_of(table: ZoneTable, options: Options) -> Picture:
    drawing, words = drawing_of(table, options, _MOST_ARROWS), shape_words(table.manifest)
    is_lines, total = isinstance(drawing, FlowLines), known_total(table)
    place = "from zone to zone" if is_lines else "by origin" if table.manifest.flows else "by zone"
    if total is not None:
        words = f"about {float(f'{max(total, 0):.3g}'):,.0f} {words}"
    heading, summary = f"{drawing.title} {place}", words[0].upper() + words[1:]
    return Picture(partial(_draw, drawing), heading, summary, drawing.note, legend_inches=2.15)


def _draw(drawing: Choropleth, ax: Axes, pixels: int) -> None:
    table, classes = drawing.table, drawing.classes
    shapes, covered = _unfolded(table.zones.shapes, table.lattice), table.zones.covered
    colours = np.array([*classes.colours, UNSURE_COLOUR])[classes.of(drawing.shades)]
    width = min(0.4, 8 / len(shapes) ** 0.5) * (len(shapes) < _MOST_VECTORS)
    left_out = _unfolded(_left_out(table), table.lattice)
    _fill(ax, left_out, UNCOVERED_COLOUR, "white", width, hatch="////")
    if isinstance(drawing, FlowLines):
        _fill(ax, shapes[covered], _LAND, UNCOVERED_COLOUR, width)
        _arrows(ax, drawing, np.where(np.isnan(drawing.shades), _BORDER, colours))
    elif table.manifest.within:
        _places(ax, table, colours)
    else:
        _fill(ax, shapes[covered], colours[covered], _BORDER, width)
    _legend(ax, drawing, len(left_out) > 0 or not covered.all())


def _left_out(table: ZoneTable) -> Polygons:
    """The zones, as given, that a mask or the bounds took all of, or a mask some of."""
    zones, masked = table.zones, {"region", "exclude"} & {*table.manifest.public_inputs}
    if not masked or table.manifest.within:
        return drawn_shapes(table)[~zones.covered]
    given = polygons_in(table.lattice.crs, zones.layer)
    return given[shapely.area(zones.shapes) < 0.99 * shapely.area(given)]


def _unfolded(shapes: Polygons, lattice: Lattice) -> Polygons:
    """In the longitudes of the bounds, which can run on past 180."""
    return folded(shapes, lattice.bounds.west + lattice.width / 2) if lattice.geographic else shapes


def _fill(ax: Axes, shapes: Polygons, colours: Any, edge: str, width: float, **more: Any) -> None:
    parts, owners = shapely.get_parts(shapely.orient_polygons(shapes), return_index=True)
    rings, polygons = shapely.get_rings(parts, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    codes = np.where(np.diff(ring_of, prepend=-1), Path.MOVETO, Path.LINETO).astype(np.uint8)
    cuts = np.searchsorted(owners[polygons[ring_of]], np.arange(1, len(shapes)))
    paths = list(map(Path, np.split(points, cuts), np.split(codes, cuts)))
    look: dict[str, Any] = {"facecolors": colours, "edgecolors": edge, "linewidths": width}
    look |= {"rasterized": len(shapes) >= _MOST_VECTORS, "antialiased": width > 0}
    ax.add_collection(PathCollection(paths, **look, **more), autolim=False)


def _places(ax: Axes, table: ZoneTable, colours: Any) -> None:
    """Stores and roads are drawn as such, since the areas round them can be too small to see."""
    lattice, given = table.lattice, table.zones.layer.geometry.to_crs(table.lattice.crs).to_numpy()
    colours = np.where(table.zones.covered, colours, UNCOVERED_COLOUR)
    parts, owners = shapely.get_parts(given, return_index=True)
    outlines = np.where(shapely.get_dimensions(parts) == 2, shapely.boundary(parts), parts)
    parts, within = shapely.get_parts(outlines, return_index=True)
    points, part_of = shapely.get_coordinates(parts, return_index=True)
    points[:, 0], colours = _near(points[:, 0], lattice), colours[owners[within]]
    lines = np.split(points, np.searchsorted(part_of, np.arange(1, len(parts))))
    for colour, width in (_BORDER, 2.2), (colours, 1.6):
        ax.add_collection(LineCollection(lines, colors=colour, linewidths=width), autolim=False)
    alone = (shapely.get_dimensions(parts) == 0)[part_of]
    size = np.clip(20_000 / len(given), 2, 60)
    ax.scatter(
        points[alone, 0],
        points[alone, 1],
        s=size,
        c=colours[part_of[alone]],
        edgecolors=_BORDER,
        linewidths=0.4,
    )


def _near(x: Floats, lattice: Lattice) -> Floats:
    west = lattice.bounds.west + lattice.width / 2 - 180
    return (x - west) % 360 + west if lattice.geographic else x


def _arrows(ax: Axes, flows: FlowLines, colours: Any) -> None:
    """Bent bands, as wide as their counts, which taper to a point at the destination."""
    lattice, counts = flows.table.lattice, flows.figures["count"]
    ends, stretch = flows.ends(lattice.crs), float(ax.get_aspect())
    start, end = (_near(ends[..., 0], lattice) + 1j * stretch * ends[..., 1]).T[:, :, None]
    along = np.linspace(0, 1, 17)
    middle = start + (end - start) * (along - 4j * _BEND * along * (1 - along))
    widest = np.ptp(ax.get_xlim()) * 0.009 * np.sqrt(counts / counts.max(initial=1))
    side = 1j * np.exp(1j * np.angle(end - start)) * widest[:, None] * (1 - along)
    outlines = np.hstack([middle + side, (middle - side)[:, ::-1]])
    corners = np.stack([outlines.real, outlines.imag / stretch], axis=-1)
    bands = PolyCollection(list(corners), facecolors=colours, edgecolors="white", linewidths=0.15)
    ax.add_collection(bands, autolim=False)


def _legend(ax: Axes, drawing: Choropleth, any_left_out: bool) -> None:
    classes, is_lines = drawing.classes, isinstance(drawing, FlowLines)
    entries = dict(zip(classes.labels[::-1], classes.colours[::-1], strict=True))
    if np.isnan(drawing.shades).all():
        entries = {}
    if (np.isnan(drawing.shades) & ~np.isnan(drawing.figures["count"])).any():
        entries[drawing.unsure] = _BORDER if is_lines else UNSURE_COLOUR
    patches = [Patch(fc=fill, ec=_BORDER, lw=0.4, label=label) for label, fill in entries.items()]
    if any_left_out:
        patches.append(Patch(fc=UNCOVERED_COLOUR, ec="white", hatch="////", label="not covered"))
    title = textwrap.fill(drawing.title[:80], 24) + "\nnarrowing to the destination" * is_lines
    look: dict[str, Any] = {"frameon": False, "fontsize": 8, "labelcolor": INK, "alignment": "left"}
    legend = ax.legend(handles=patches, loc="upper left", bbox_to_anchor=(1.01, 1), **look)
    legend.set_title(title)
    legend.get_title().set(size=8.5, parse_math=False)
