"""A table as a GIS layer: its zones as they were given, or its flows as lines."""

from pathlib import Path

from geodp.export.layers.style import Range, Style
from geodp.export.layers.writing import write_draft
from geodp.export.metadata import file_metadata
from geodp.export.options import Options
from geodp.export.tables.choropleth import Choropleth
from geodp.export.tables.classes import UNCOVERED_COLOUR, UNSURE_COLOUR
from geodp.export.tables.lines import drawing_of
from geodp.release.zone_table import ZoneTable

_BEYOND = 1e300
# A graduated style draws nothing for NULL, so the two kinds of NULL get values below all others.
_SHADE = """CASE WHEN "count" IS NULL THEN -5e300 ELSE coalesce("shade", -3e300) END"""


def write(table: ZoneTable, path: Path, options: Options) -> None:
    """Write the layer in the format that the ending names. A GeoPackage holds its style."""
    drawing = drawing_of(table, options)
    metadata = file_metadata(table.manifest) | {"description": drawing.description}
    write_draft(drawing.layers(path.suffix.lower()), path, metadata, lambda: _style(drawing))


def _style(drawing: Choropleth) -> Style:
    classes = drawing.classes
    edges = (-_BEYOND, *classes.breaks, _BEYOND)
    ranges = [
        Range(-6 * _BEYOND, -4 * _BEYOND, "not covered", UNCOVERED_COLOUR),
        Range(-4 * _BEYOND, -2 * _BEYOND, drawing.unsure, UNSURE_COLOUR),
        *map(Range, edges, edges[1:], classes.labels, classes.colours),
    ]
    return Style(drawing.measure, drawing.title, _SHADE, ranges, drawing.symbol, outline="#8a8796")
