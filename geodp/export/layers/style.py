"""A style inside a GeoPackage, which QGIS applies when the layer is opened."""

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import pandas

from geodp.export.drawing.scale import Scale


class Range(NamedTuple):
    lower: float
    upper: float
    label: str
    colour: str


class Style(NamedTuple):
    """Colours for ranges of a QGIS expression.

    ``symbol`` is ``"fill"``, ``"line"`` or ``"marker"``. With no ``outline``, a hairline of each
    cell's own colour closes the seams that antialiasing leaves between them.
    """

    name: str
    description: str
    expression: str
    ranges: list[Range]
    symbol: str = "fill"
    outline: str | None = None


def density_style(scale: Scale) -> Style:
    uppers = (*scale.breaks[1:], 1e300)
    ends = (*(f"to {label}" for label in scale.labels[1:]), "or more")
    labels = (f"{start} {end} per km²" for start, end in zip(scale.labels, ends, strict=True))
    words = "Points per km². Blank where the count cannot be told from zero."
    ranges = list(map(Range, scale.breaks, uppers, labels, scale.colours))
    return Style("density", words, "shade", ranges)


def style_table(layer: str, geometry: str, style: Style) -> pandas.DataFrame:
    """The ``layer_styles`` table that makes a style the layer's default."""
    row = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": geometry,
        "styleName": style.name,
        "styleQML": _qml(style),
        "styleSLD": "",
        "useAsDefault": True,
        "description": style.description,
        "owner": "",
        "ui": "",
        "update_time": pandas.Timestamp(0, tz="UTC"),  # QGIS needs the column.
    }
    return pandas.DataFrame([row])


def _qml(style: Style) -> str:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="graduatedSymbol", attr=style.expression)
    ranges, symbols = SubElement(renderer, "ranges"), SubElement(renderer, "symbols")
    for i, (lower, upper, label, colour) in enumerate(style.ranges):
        span = {"lower": repr(lower), "upper": repr(upper), "symbol": str(i)}
        SubElement(ranges, "range", span, label=label)
        symbol = SubElement(symbols, "symbol", name=str(i), type=style.symbol, alpha="1")
        part = SubElement(symbol, "layer", {"class": f"Simple{style.symbol.title()}"})
        options = SubElement(part, "Option", type="Map")
        outline = {"outline_color": _rgba(style.outline or colour), "outline_width": "0"}
        look = {
            "fill": {"color": _rgba(colour), **outline, "style": "solid"},
            "marker": {"color": _rgba(colour), **outline, "name": "circle", "size": "3"},
            "line": {"line_color": _rgba(colour), "line_width": "0.5"},
        }
        for name, value in look[style.symbol].items():
            SubElement(options, "Option", name=name, value=value, type="QString")
    return tostring(root, encoding="unicode")


def _rgba(colour: str) -> str:
    return ",".join(map(str, bytes.fromhex(colour[1:] + "ff")))
