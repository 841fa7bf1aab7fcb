"""The polygons of ``--region`` and ``--exclude`` as the arrays of a release file."""

from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.release.container import Arrays, Container

if TYPE_CHECKING:
    from geodp.geometry.mask import Mask

_NAMES = ("region", "exclude")
_FARTHEST = 1e12


def mask_arrays(mask: "Mask | None") -> tuple[list[str], Arrays]:
    """The names of the polygons that there are, and their arrays."""
    if mask is None:
        return [], {}
    import shapely

    polygons = dict(zip(_NAMES, (mask.region, mask.excluded), strict=True))
    names, arrays = [name for name in _NAMES if polygons[name] is not None], {}
    for name in names:
        parts = shapely.get_parts(polygons[name])
        rings = shapely.get_rings(parts)
        arrays[f"mask/{name}/points"] = shapely.get_coordinates(rings)
        arrays[f"mask/{name}/ring_sizes"] = shapely.get_num_points(rings)
        arrays[f"mask/{name}/holes"] = shapely.get_num_interior_rings(parts)
    return names, arrays


def read_mask(stored: Container, geographic: bool) -> "Mask | None":
    """Raises ValueError for arrays that make no polygons."""
    if not (names := stored.header.get("mask")):
        return None
    from geodp.geometry.mask import Mask

    region, excluded = (
        _polygon(stored, name, geographic) if name in names else None for name in _NAMES
    )
    return Mask(region, excluded, geographic)


def _polygon(stored: Container, name: str, geographic: bool) -> Any:
    import shapely

    sizes, holes = (stored.array(f"mask/{name}/{a}", np.int32) for a in ("ring_sizes", "holes"))
    points = stored.array(f"mask/{name}/points", float, [int(sizes.sum()), 2])
    sound = sizes.min() >= 4 and holes.min() >= 0 and holes.sum() + len(holes) == len(sizes)
    if not sound or np.abs(points).max() > (1000 if geographic else _FARTHEST):
        raise ValueError("unsound mask")
    rings = shapely.linearrings(points, indices=np.repeat(np.arange(len(sizes)), sizes))
    parts = shapely.polygons(rings, indices=np.repeat(np.arange(len(holes)), holes + 1))
    if not (polygon := shapely.multipolygons(parts)).is_valid:
        raise ValueError("unsound mask")
    return polygon
