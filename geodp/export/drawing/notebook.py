"""What a notebook shows for a release."""

import base64
import io
from html import escape
from typing import TYPE_CHECKING

from geodp.accounting.estimand import total_words, value_words
from geodp.accounting.statement import plain_words
from geodp.accounting.table_words import shape_words
from geodp.domain.axes import selection
from geodp.export.drawing.figure import save
from geodp.export.options import Options

if TYPE_CHECKING:
    from geodp.release.density_map import DensityMap
    from geodp.release.zone_table import ZoneTable


def summary_html(release: "DensityMap | ZoneTable") -> str:
    """The main facts and a picture, as HTML that needs nothing from the network."""
    manifest, lattice, picture = release.manifest, release.lattice, io.BytesIO()
    # Distinct people do not add up across slices, so the picture is of the first.
    is_first = manifest.count == "people" and manifest.slices
    save(
        release.select(manifest.slices[:1]) if is_first else release,
        picture,
        "png",
        Options(),
        dpi=100,
    )
    facts = {
        "Guarantee": f"{manifest.budget} for {manifest.unit}",
        "Total": total_words(release),
        "Table": shape_words(manifest) if manifest.zones else "",
        "Value": value_words(manifest),
        "Bounds": " ".join(f"{edge:.10g}" for edge in lattice.bounds) + f" in {lattice.crs[:40]}",
        "Mechanism": "" if manifest.zones else manifest.mechanism,
        "Cells": "" if manifest.zones else f"{release.size:,}",
        "Slices": selection.describe(manifest),
    }
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{name}</th><td {left}>{escape(fact)}</td></tr>"
        for name, fact in facts.items()
        if fact
    )
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    words = escape(
        f"A map of the {'zones' if manifest.zones else 'density'}. {plain_words(manifest)}"
    )
    image = f'<img src="{source}" alt="{words}" style="width:720px;max-width:100%">'
    return f"<div><table>{rows}</table>{image}</div>"
