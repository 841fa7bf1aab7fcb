"""``geodp export``."""

import logging
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from geodp.export.options import Options, plan
from geodp.location import location

_DEFAULTS = Options()


def export(
    release: str,
    output: Annotated[str, Parameter(alias="-o")],
    *,
    options: Annotated[Options, Parameter(name="*")] = _DEFAULTS,
    overwrite: bool = False,
) -> None:
    """Write a release as map tiles, a raster, a GIS layer or a picture. It costs no privacy.

    The output's ending chooses the format:

    - `.pmtiles` `.mbtiles`: tiles for web maps and QGIS
    - `.tif`: a Cloud Optimized GeoTIFF of counts
    - `.gpkg` `.parquet` `.geojson` `.fgb` `.shp` `.csv`: a layer of cells, hexagons or points
    - `.png` `.jpg` `.pdf` `.svg`: a figure with a legend
    - none: a folder that any static host serves as a web map

    For a table on zones, `.csv` and `.parquet` hold one row for each entry. The other layers, the
    tiles and the figures hold its zones or, with --lines, its flows.

    Parameters
    ----------
    release
        A file made by `geodp build`.
    output
        The file or folder to write.
    overwrite
        Replace the output if it exists.
    """
    from geodp.accounting.estimand import counted_words
    from geodp.api.release import open_release

    plan(output, asdict(options))
    opened = open_release(release)
    opened.export(output, overwrite=overwrite, **asdict(options))
    if counted := counted_words(opened.manifest):  # A CSV file has no place to say it.
        logging.getLogger("geodp").warning("Note: %s", counted)
    place = location(output)
    print(f"Wrote {place}" + ("" if place.suffix else ", a web map for any static host"))
