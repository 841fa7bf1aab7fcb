"""Releases as files for GIS tools and web maps."""

import importlib
import os
from typing import TYPE_CHECKING

from geodp.domain.crs import crs_name, is_geographic
from geodp.domain.errors import GeodpError
from geodp.export.options import Options, writer_for

if TYPE_CHECKING:
    from geodp.release.density_map import DensityMap
    from geodp.release.zone_table import ZoneTable


def export(
    release: "DensityMap | ZoneTable",
    path: str | os.PathLike[str],
    writer: str,
    options: Options,
    overwrite: bool,
) -> None:
    """Write a release, whole or not at all, with the writer and options that ``plan`` gave."""
    from geodp.export.destination import safe_output

    if is_geographic(crs_name(release.lattice.crs)) != release.lattice.geographic:
        raise GeodpError(
            "This release contradicts its own CRS. Ask its publisher for the original."
        )
    writer = writer_for(release.manifest, writer, path, options)
    with safe_output(path, overwrite) as draft:
        importlib.import_module(f"geodp.export.{writer}").write(release, draft, options)
