"""The parts of a release's bounds that are no place on Earth, and the hexagons that count them."""

import h3.api.basic_int as h3
import numpy as np
import shapely

from geodp.domain.axes.lattice import Lattice
from geodp.domain.crs import LONLAT, transformer
from geodp.domain.errors import GeodpError
from geodp.geometry.extents import in_own_crs, lonlat_extent, within_reach

_STEP_DEGREES = 1.0
_SLIVER = 1e-6


def off_globe(lattice: Lattice, resolution: int) -> dict[int, shapely.Geometry]:
    """Polygons in the release's CRS, by the H3 cell at the nearest point of the globe's edge."""
    if lattice.geographic:
        return {}
    reach = within_reach(lonlat_extent(lattice))
    window, project = shapely.box(*reach), transformer(LONLAT, lattice.crs).transform
    (globe,) = in_own_crs(lattice, np.array([window]))
    is_drawn = np.isfinite(shapely.get_coordinates(globe)).all()
    within = project(*np.linspace(reach[:2], reach[2:], 5)[1:-1].T)
    # Round the antipode of an azimuthal projection, an outline is inside out.
    if not (is_drawn and shapely.contains_xy(globe, *within).all()):
        raise GeodpError(
            "Hexagons cannot be drawn in this release's CRS, since its bounds reach round to the "
            "far side of the globe. Use --grid, or build in longitude and latitude."
        )
    bounds = shapely.box(*lattice.to_map(lattice.whole)[0])
    beyond = bounds - shapely.make_valid(globe, method="structure")
    if beyond.area < _SLIVER * bounds.area:
        return {}
    lon, lat = shapely.get_coordinates(shapely.segmentize(window, _STEP_DEGREES)).T
    # A pole is often one point, or nearly.
    edge, first = np.unique(np.column_stack(project(lon, lat)).round(-2), axis=0, return_index=True)
    nearest = shapely.voronoi_polygons(shapely.multipoints(edge), extend_to=bounds, ordered=True)
    places = zip(lat[first], lon[first], strict=True)
    cells = np.array([h3.latlng_to_cell(*place, resolution) for place in places])
    areas = shapely.get_parts(nearest)
    parts = {cell: shapely.union_all(areas[cells == cell]) & beyond for cell in set(cells.tolist())}
    return {cell: part.buffer(0) for cell, part in parts.items() if part.area}
