"""What to export: the formats, their options, and the checks on both."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from geodp.domain import checks
from geodp.domain.about import About
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.location import location

if TYPE_CHECKING:
    from geodp.domain.manifest import Manifest

LAYER = "counts"
LAYER_ENDINGS = (".gpkg", ".parquet", ".geoparquet", ".geojson", ".json", ".fgb", ".shp", ".csv")
MAX_ZOOM = 22
MEASURES = ("count", "sum", "mean")

_OF_TABLES = ("measure", "lines")
_WORDS = tuple(field.name for field in fields(About))
_KINDS = {
    "tiles.archives": ((".pmtiles", ".mbtiles"), ("max_zoom", "raster", *_OF_TABLES)),
    "geotiff": ((".tif", ".tiff"), ("grid",)),
    "layers.counts": (LAYER_ENDINGS, ("grid", "h3", "points", *_OF_TABLES)),
    "drawing.figure": ((".png", ".jpg", ".jpeg", ".pdf", ".svg"), ("bbox", "title", *_OF_TABLES)),
    "webmap.site": (("",), (*_WORDS, "basemap", "attribution", "outlines")),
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
    measure
        A table's layers, tiles and figures: colour by the `count`, the `sum` or the `mean`.
    lines
        A table of flows: lines from origin to destination, in place of the zones.
    slices
        Add up only these slices, with commas between them. By default, all.
    max_zoom
        Tiles: the deepest zoom. By default, the one that shows the release's detail.
    raster
        Tiles: coloured PNG, for clients without vector tiles.
    bbox
        Figure: the part to show, as west south east north.
    title
        Figure and web map: a heading, in place of the release's own. So too the next four.
    noun
        Web map: what is counted, in the plural.
    description
        Web map: a few sentences for readers who do not know the data.
    source
        Web map: who collected the data.
    period
        Web map: the time that the data covers, in words.
    basemap
        Web map: the street map that visitors can switch on, by its name in xyzservices;
        OpenStreetMap if left out. The address of XYZ tiles is shown from the start. Or `none`.
    attribution
        Web map: the credit that those tiles ask for.
    outlines
        Web map: a file of public polygons or lines to draw and name, such as districts.
    """

    grid: float | None = None
    h3: int | None = None
    points: bool = False
    measure: str | None = None
    lines: bool = False
    slices: str | Sequence[str] | None = None
    max_zoom: int | None = None
    raster: bool = False
    bbox: str | Sequence[float] | None = None
    title: str | None = None
    noun: str | None = None
    description: str | None = None
    source: str | None = None
    period: str | None = None
    basemap: str | None = None
    attribution: str | None = None
    outlines: Any = None

    def __post_init__(self) -> None:
        if self.grid is not None:
            checks.number("--grid (metres)", self.grid, 0.01, 1e6)
        for name, most in (("h3", 15), ("max_zoom", MAX_ZOOM)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checks.whole_number(_flag(name), value, 0, most))
        if self.measure is not None:
            checks.one_of("--measure", self.measure, MEASURES)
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
    "lines": checks.flag,
    "raster": checks.flag,
    **dict.fromkeys(_WORDS, checks.text),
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


def writer_for(
    manifest: "Manifest", kind: str, path: str | os.PathLike[str], options: Options
) -> str:
    """The module that writes what ``plan`` found for this release, if that makes sense."""
    ending = location(path).suffix.lower()
    if not manifest.zones:
        check_drawing(manifest, options)
        return kind
    if kind == "webmap.site":
        return kind
    if name := ending if kind == "geotiff" else _first_given(options, ("grid", "h3", "points")):
        raise GeodpError(
            f"{name} is for a map. This release is a table, which does not know where rows lie "
            "within a zone. Write its own zones, as .csv, .gpkg, .pmtiles or .png."
        )
    if ending == ".csv" or (ending == ".parquet" and not options.lines):
        if name := _first_given(options, _OF_TABLES):
            raise GeodpError(
                f"{ending} holds the whole table, and draws nothing. Leave out {name}."
            )
        return "tables.tidy"
    check_drawing(manifest, options)
    return {"layers.counts": "tables.layer", "tiles.archives": "tables.tiler"}.get(kind, kind)


def check_drawing(manifest: "Manifest", options: Options) -> None:
    """Refuse to draw what a release does not hold."""
    if not manifest.zones and (name := _first_given(options, _OF_TABLES)):
        raise GeodpError(f"{name} is for a table on zones, and this is a map. Leave it out.")
    if options.measure not in (None, "count") and manifest.value_range is None:
        raise GeodpError(
            f"--measure {options.measure} needs a release that was built with --value. This one "
            "has counts only."
        )
    if options.lines and not manifest.flows:
        raise GeodpError("--lines draws flows, and this table has no destinations. Leave it out.")
    if manifest.count == "people" and len(manifest.slices) > 1:
        raise GeodpError(
            "Distinct people do not add up across slices. Choose one with --slices, or write the "
            "whole table as .csv or .parquet."
        )


def check_layer_format(path: str | os.PathLike[str]) -> None:
    """Refuse a name whose ending is not that of a layer."""
    if location(path).suffix.lower() not in LAYER_ENDINGS:
        raise GeodpError(
            f"Cannot tell which format {location(path).name!r} is. End it with one of "
            f"{' '.join(LAYER_ENDINGS)}."
        )


def _first_given(options: Options, names: tuple[str, ...]) -> str | None:
    return next((_flag(name) for name in options.given if name in names), None)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
