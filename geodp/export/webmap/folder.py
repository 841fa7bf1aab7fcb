"""A folder that any static host serves as a web map."""

from pathlib import Path

from geodp.accounting.statement import disclosure
from geodp.export.options import Options
from geodp.export.target import MARKER, contents
from geodp.export.webmap import write_site
from geodp.release.density_map import DensityMap


def write(release: DensityMap, path: Path, options: Options) -> None:
    """Write the site, its privacy statement, and the list that marks them as geodp's own."""
    write_site(
        release, path, title=options.title, basemap=options.basemap, attribution=options.attribution
    )
    (path / "PRIVACY.md").write_text(disclosure(release.manifest) + "\n", "utf-8")
    (path / MARKER).write_text("\n".join(contents(path)), "utf-8")
