"""What to export: the formats, their options, and the checks on both."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from geodp.domain import checks
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.location import location

LAYER = "counts"
LAYER_ENDINGS = (".gpkg", ".parquet", ".geoparquet", ".geojson", ".json", ".fgb", ".shp", ".csv")
MAX_ZOOM = 22

_KINDS = {
    "tiles.archives": ((".pmtiles", ".mbtiles"), ("max_zoom", "raster")),
    "geotiff": ((".tif", ".tiff"), ("grid",)),
    "layers.counts": (LAYER_ENDINGS, ("grid", "h3", "points")),
    "drawing.figure": ((".png", ".jpg", ".jpeg", ".pdf", ".svg"), ("bbox", "title")),
    "webmap.site": (("",), ("title", "basemap", "attribution")),
}
"""The module that writes each kind of output, its endings, and its options besides ``slices``."""

ENDINGS = tuple(ending for endings, _ in _KINDS.values() for ending in endings if ending)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of an export.

    Parameters
    ----------
    grid
        Layers and GeoTIFF: square cells of this many metres, in place of the release's own.
    h3
        Layers: H3 hexagons of this resolution, from 0 to 15.
    points
        Layers: synthetic points drawn from the release. None is a real person's.
    slices
        Add up only these slices, with commas between them. By default, all.
    max_zoom
        Tiles: the deepest zoom. By default, the one that shows the release's detail.
    raster
        Tiles: coloured PNG, for clients without vector tiles.
    bbox
        Figure: the part to show, as west south east north.
    title
        Figure and web map: a heading.
    basemap
        Web map: the address of XYZ tiles to show underneath.
    attribution
        Web map: the credit that the base map asks for.
    """

    grid: float | None = None
    h3: int | None = None
    points: bool = False
    slices: str | Sequence[str] | None = None
    max_zoom: int | None = None
    raster: bool = False
    bbox: str | Sequence[float] | None = None
    title: str | None = None
    basemap: str | None = None
    attribution: str | None = None

    def __post_init__(self) -> None:
        if self.grid is not None:
            checks.number("--grid (metres)", self.grid, 0.01, 1e6)
        for name, most in (("h3", 15), ("max_zoom", MAX_ZOOM)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checks.whole_number(_flag(name), value, 0, most))
        if self.bbox is not None:
            parse_bounds(self.bbox, "--bbox")
        for name in _TYPES.keys() & self.given:
            object.__setattr__(self, name, _TYPES[name](_flag(name), getattr(self, name)))
        if len({"grid", "h3", "points"} & set(self.given)) > 1:
            raise GeodpError("Choose only one of --grid, --h3 and --points.")

    @property
    def given(self) -> list[str]:
        return [f.name for f in fields(self) if getattr(self, f.name) is not f.default]


_TYPES = {
    "points": checks.flag,
    "raster": checks.flag,
    "title": checks.text,
    "basemap": checks.text,
    "attribution": checks.text,
}


def plan(path: str | os.PathLike[str], given: dict[str, Any]) -> tuple[str, Options]:
    """The module that writes a path, and its checked options. No file is touched."""
    for name in given:
        checks.one_of("export option", name, [field.name for field in fields(Options)])
    options, ending = Options(**given), location(path).suffix.lower()
    kind = next((kind for kind, (endings, _) in _KINDS.items() if ending in endings), None)
    if ending == ".geodp":
        raise GeodpError(f"{path} names a release. Give the release first, then the file to write.")
    if kind is None:
        raise GeodpError(
            f"Cannot tell which format {location(path).name!r} is. End it with one of "
            f"{' '.join(ENDINGS)}. For a web map, name a folder, without a dot."
        )
    for name in options.given:
        if name not in ("slices", *_KINDS[kind][1]):
            suits = [
                e or "a folder" for ends, names in _KINDS.values() if name in names for e in ends
            ]
            raise GeodpError(
                f"{_flag(name)} does not apply to {ending or 'a folder'}. Leave it out, or write "
                f"one of: {', '.join(suits)}."
            )
    return kind, options


def check_layer_format(path: str | os.PathLike[str]) -> None:
    """Refuse a name whose ending is not that of a layer."""
    if location(path).suffix.lower() not in LAYER_ENDINGS:
        raise GeodpError(
            f"Cannot tell which format {location(path).name!r} is. End it with one of "
            f"{' '.join(LAYER_ENDINGS)}."
        )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
