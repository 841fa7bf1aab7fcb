"""A style inside a GeoPackage, which QGIS applies when the layer is opened."""

from xml.etree.ElementTree import Element, SubElement, tostring

import pandas

from geodp.export.drawing.scale import Scale


def style_table(layer: str, scale: Scale) -> pandas.DataFrame:
    """The ``layer_styles`` table that colours a layer by its ``shade`` column."""
    style = {
        "f_table_catalog": "",
        "f_table_schema": "",
        "f_table_name": layer,
        "f_geometry_column": "geom",
        "styleName": "density",
        "styleQML": _qml(scale),
        "styleSLD": "",
        "useAsDefault": True,
        "description": "Points per km². Blank where the count cannot be told from zero.",
        "owner": "",
        "ui": "",
        "update_time": pandas.Timestamp(0, tz="UTC"),  # QGIS needs the column.
    }
    return pandas.DataFrame([style])


def _qml(scale: Scale) -> str:
    root = Element("qgis", version="3.22.0", styleCategories="Symbology")
    renderer = SubElement(root, "renderer-v2", type="graduatedSymbol", attr="shade")
    ranges, symbols = SubElement(renderer, "ranges"), SubElement(renderer, "symbols")
    uppers = (*scale.breaks[1:], 1e300)
    ends = (*(f"to {label}" for label in scale.labels[1:]), "or more")
    for i, colour in enumerate(scale.colours):
        span = {"lower": repr(scale.breaks[i]), "upper": repr(uppers[i]), "symbol": str(i)}
        SubElement(ranges, "range", span, label=f"{scale.labels[i]} {ends[i]} per km²")
        symbol = SubElement(symbols, "symbol", name=str(i), type="fill", alpha="1")
        fill = SubElement(
            SubElement(symbol, "layer", {"class": "SimpleFill"}), "Option", type="Map"
        )
        rgba = ",".join(map(str, bytes.fromhex(colour[1:] + "ff")))
        # A hairline of the same colour closes the seams that antialiasing leaves between cells.
        look = {"color": rgba, "outline_color": rgba, "outline_width": "0", "style": "solid"}
        for name, value in look.items():
            SubElement(fill, "Option", name=name, value=value, type="QString")
    return tostring(root, encoding="unicode")
