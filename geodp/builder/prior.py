"""Reading a public prior: a raster, or points in any form that a build takes."""

import math
import os
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from geodp.domain.arrays import Floats, Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import transformer
from geodp.domain.errors import GeodpError
from geodp.domain.job.reading import Reading
from geodp.geometry.zorder import z_key
from geodp.inference.prior import Prior
from geodp.location import local_copy, location
from geodp.sources import open_source
from geodp.sources.rows import Columns, Source

_RASTERS = (".tif", ".tiff", ".vrt", ".asc", ".img", ".jp2", ".nc", ".bil")
_FINEST_RASTER = 2048


class PriorSource:
    """A prior whose header has been checked."""

    def __init__(self, prior: Any, reading: Reading, crs: str) -> None:
        self._prior, self._points = prior, None
        self._name = str(location(prior)) if isinstance(prior, str | os.PathLike) else ""
        if isinstance(prior, str | os.PathLike) and location(prior).suffix.lower() in _RASTERS:
            self._download = ExitStack()  # A download lasts as long as this object.
            self._prior = self._download.enter_context(local_copy(prior))
            _open_raster(self._prior, self._name).close()
        else:
            self._points = _open_points(prior, reading, crs)
        self.paths = self._points.paths if self._points else ()

    def read(self, lattice: Lattice) -> Prior | None:
        """The prior on a lattice, or None if it has nothing there."""
        if self._points is None:
            values = _warped(self._prior, self._name, lattice)
            return Prior.of_grid(lattice, values) if values.any() else None
        keys = _keys(self._points, lattice)
        return Prior.of_points(lattice, keys) if len(keys) else None


def _open_points(points: Any, reading: Reading, crs: str) -> Source:
    """Open points by the input's column names if they have them, else by the usual names."""
    alike = Reading(x=reading.x, y=reading.y, crs=crs, input_crs=reading.input_crs)
    for attempt in (alike, Reading(crs=crs)):
        try:
            return open_source(points, attempt, Columns())
        except GeodpError as error:
            cause = error
    raise GeodpError(
        "--prior takes a raster such as a GeoTIFF, or points with a geometry or with columns "
        f"named lon and lat. Reading it failed: {cause}"
    )


def _keys(source: Source, lattice: Lattice) -> Ints:
    found = [np.empty(0, np.int64)]
    for part in source.parts:
        for rows in part.read() if part.needs is None else part.read(part.needs.compute()):
            x, y = rows.x, rows.y
            if part.crs != lattice.crs:
                x, y = transformer(part.crs, lattice.crs).transform(x, y)
            with np.errstate(invalid="ignore"):
                places = np.array(lattice.to_lattice(x, y))
            inside = np.all((places >= 0) & (places < lattice.side), axis=0)
            found.append(z_key(*places[:, inside].astype(np.int64)))
    return np.concatenate(found)


def _open_raster(path: Path, name: str) -> Any:
    import rasterio

    try:
        with warnings.catch_warnings(
            action="ignore", category=rasterio.errors.NotGeoreferencedWarning
        ):
            raster = rasterio.open(path)
    except rasterio.errors.RasterioError:
        raise GeodpError(f"--prior: cannot open {name} as a raster. Check the path.") from None
    if raster.count != 1 or not raster.crs:
        raster.close()
        raise GeodpError(
            f"--prior: {name} must declare its CRS and have one band, of counts or densities. "
            "gdal_translate mends both, with -a_srs and -b."
        )
    return raster


def _warped(path: Path, name: str, lattice: Lattice) -> Floats:
    """A raster on a square grid over the bounds, row 0 in the south. Missing values are 0."""
    import rasterio.warp
    from rasterio.vrt import WarpedVRT

    west, _, _, north = lattice.bounds
    with _open_raster(path, name) as raster:
        extent = rasterio.warp.transform_bounds(lattice.crs, raster.crs, *lattice.bounds)
        pixels = np.nan_to_num((extent[3] - extent[1]) / raster.res[1], nan=np.inf)
        # A few cells to a pixel, since the two grids do not line up.
        side = 1 << int(math.log2(min(4 * abs(pixels) + 1, lattice.side, _FINEST_RASTER)))
        values = np.zeros((side, side), np.float32)
        options = {"crs": lattice.crs, "width": side, "height": side, "dtype": "float32"}
        for turn in (0, 360) if lattice.geographic and west + lattice.width > 180 else (0,):
            steps = lattice.width / side, -lattice.height / side
            grid = rasterio.Affine(steps[0], 0, west - turn, 0, steps[1], north)
            average = rasterio.warp.Resampling.average
            try:
                with WarpedVRT(raster, transform=grid, resampling=average, **options) as view:
                    values = np.fmax(values, view.read(1, masked=True).filled(0))
            except rasterio.errors.RasterioError as error:
                raise GeodpError(f"--prior: cannot read {name} over the bounds: {error}") from None
    return np.where(np.isfinite(values), values, 0)[::-1]
