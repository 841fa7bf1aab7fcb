"""What a notebook shows for a release."""

import base64
import io
from html import escape

from geodp.accounting.statement import plain_words
from geodp.domain.axes import selection
from geodp.export.drawing.figure import save
from geodp.export.options import Options
from geodp.release.density_map import DensityMap


def summary_html(release: DensityMap) -> str:
    """The main facts and a picture, as HTML that needs nothing from the network."""
    manifest, lattice, picture = release.manifest, release.lattice, io.BytesIO()
    save(release, picture, "png", Options(), dpi=100)
    facts = {
        "Guarantee": f"{manifest.budget} for {manifest.unit}",
        "Total": f"about {max(release.total, 0):,.0f} points (noisy)",
        "Bounds": " ".join(f"{edge:.10g}" for edge in lattice.bounds) + f" in {lattice.crs[:40]}",
        "Mechanism": manifest.mechanism,
        "Cells": f"{sum(len(tree.leaves) for tree in release.trees):,}",
        "Slices": selection.describe(manifest),
    }
    left = 'style="text-align:left"'
    rows = "".join(
        f"<tr><th {left}>{name}</th><td {left}>{escape(fact)}</td></tr>"
        for name, fact in facts.items()
        if fact
    )
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    words = escape(f"A map of the density. {plain_words(manifest)}")
    image = f'<img src="{source}" alt="{words}" style="width:720px;max-width:100%">'
    return f"<div><table>{rows}</table>{image}</div>"
