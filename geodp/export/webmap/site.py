"""A folder that any static host serves as the web map.

It holds the release's figures in place of tiles. The browser draws and counts from them, so the
folder has the same few files at any zoom and for any choice of slices.
"""

from pathlib import Path

from geodp.export.destination import MARKER, contents
from geodp.export.drawing.surface import Surface
from geodp.export.options import Options
from geodp.export.tables import tidy
from geodp.export.webmap.appearance import Appearance, ask_for_words
from geodp.export.webmap.description import WebMap
from geodp.export.webmap.geojson import encoded
from geodp.export.webmap.packing import packed
from geodp.release.density_map import DensityMap
from geodp.release.zone_table import ZoneTable


def write(release: DensityMap | ZoneTable, folder: Path, options: Options) -> None:
    """Write the site, its privacy statement, and the list that marks them as geodp's own."""
    appearance = Appearance.from_options(options)
    shown = release if isinstance(release, ZoneTable) else Surface(release)
    layout, figures = packed(shown)
    page = WebMap(shown, appearance)
    files = page.files | {
        layout["url"]: figures,
        "backdrop.json": page.backdrop,
        "map.json": encoded(page.description | {"packed": layout}),
    }
    if page.zones:
        files["zones.json"] = page.zones
    if isinstance(release, ZoneTable) and (name := page.description["wholeTable"]):
        folder.mkdir(exist_ok=True)
        tidy.write(release, folder / name, options)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    (folder / MARKER).write_text("\n".join(contents(folder)), "utf-8")
    ask_for_words(release.manifest.about.updated(appearance.about))
