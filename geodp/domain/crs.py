"""Coordinate reference systems, always with x first. pyproj is imported only when needed."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    import pyproj

LONLAT = "EPSG:4326"
METRES_PER_DEGREE = 111_319.49


def crs_name(crs: Any) -> str:
    """Name a horizontal CRS by its authority code if it has one, else by its WKT.

    Examples
    --------
    >>> crs_name(27700), crs_name("OGC:CRS84")
    ('EPSG:27700', 'EPSG:4326')
    """
    if isinstance(crs, str) and crs.upper() in (LONLAT, "OGC:CRS84"):
        return LONLAT
    import pyproj

    try:
        parsed = pyproj.CRS.from_user_input(crs).to_2d()
    except pyproj.exceptions.CRSError:
        raise GeodpError(
            f"{str(crs)[:80]!r} is not a known CRS. Use a code such as EPSG:4326 (longitude and "
            "latitude) or EPSG:27700."
        ) from None
    if not (parsed.is_geographic or parsed.is_projected):
        raise GeodpError(f"{parsed.name} is not a map CRS. Use a geographic or projected one.")
    if parsed.equals(LONLAT, ignore_axis_order=True):
        return LONLAT
    authority = parsed.to_authority(min_confidence=90)
    return ":".join(authority) if authority else parsed.to_wkt()


@lru_cache
def is_geographic(crs: str) -> bool:
    """Whether coordinates are longitude and latitude."""
    return crs == LONLAT or _parsed(crs).is_geographic


def metres_per_unit(crs: str) -> float:
    """The length of one unit of y: a degree of latitude, a metre, a foot."""
    if is_geographic(crs):
        return METRES_PER_DEGREE
    return _parsed(crs).axis_info[0].unit_conversion_factor


@lru_cache
def transformer(source: str, target: str) -> "pyproj.Transformer":
    """A transformer that takes and gives x first, whatever either CRS declares."""
    import pyproj

    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise GeodpError(
            f"Coordinates in {source[:40]!r} cannot be converted to {target[:40]!r}. Check that "
            "both are known systems for the Earth."
        ) from None


@lru_cache
def datum_warning(source: str, target: str, at: tuple[float, float] | None = None) -> str | None:
    """What to say if PROJ knows no shift between two datums, at a point or at all, and makes none.

    Examples
    --------
    >>> datum_warning("EPSG:27700", LONLAT) is None
    True
    """
    if source == target:
        return None
    sizes = [getattr(_parsed(crs).ellipsoid, "semi_major_metre", 0) for crs in (source, target)]
    if abs(sizes[0] - sizes[1]) < 1:  # Satellite-era datums agree to a metre or two.
        return None
    import pyproj

    try:
        exact = pyproj.Transformer.from_crs(source, target, always_xy=True, allow_ballpark=False)
        if (
            at is None
            or math.dist(exact.transform(*at), transformer(source, target).transform(*at)) < 1e-9
        ):
            return None
    except pyproj.exceptions.ProjError:
        pass
    return (
        f"No shift is known between the datums of {_parsed(source).name[:60]!r} and "
        f"{_parsed(target).name[:60]!r} here, so points may be some hundred metres off. Name the "
        "input's CRS by its EPSG code with --input-crs, or reproject it in your GIS."
    )


@lru_cache
def middle_meridian(crs: str) -> float | None:
    """The longitude opposite a projection's seam, or None if it draws the globe without one.

    Examples
    --------
    >>> middle_meridian("EPSG:3832"), middle_meridian("EPSG:3031")
    (150.0, None)
    """
    parsed: Any = _parsed(crs)
    projection = (parsed.source_crs if parsed.is_bound else parsed).coordinate_operation
    origins = (
        math.degrees(each.value * each.unit_conversion_factor)
        for each in getattr(projection, "params", ())
        if each.name.startswith("Longitude of")
    )
    middle = round(next(origins, 0.0), 12)
    sides = transformer(LONLAT, crs).transform([middle - 179.9999, middle + 179.9999], [45, 45])
    return middle if math.dist(*zip(*sides, strict=True)) * metres_per_unit(crs) > 1e5 else None


def _parsed(crs: str) -> "pyproj.CRS":
    import pyproj

    try:
        return pyproj.CRS(crs)
    except pyproj.exceptions.CRSError:
        raise GeodpError(
            f"{crs[:80]!r} is not a known CRS. If a release names it, upgrade pyproj or ask its "
            "publisher for the original."
        ) from None
