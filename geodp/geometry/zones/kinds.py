"""From the option ``--zones`` to candidate zones: a layer, H3 cells or a metric grid."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from geodp.domain import checks
from geodp.domain.arrays import Ints
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.crs import LONLAT, crs_name, is_geographic, metres_per_unit, transformer
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_ZONES
from geodp.geometry import grids
from geodp.geometry.extents import extent_of, in_own_crs, lonlat_extent
from geodp.geometry.layers import read_layer
from geodp.geometry.regions import CIRCLE_VERTICES, Polygons, circles, folded, polygons_in
from geodp.geometry.skimming import has_more_features
from geodp.geometry.zones import finders
from geodp.geometry.zones.squares import InSquares
from geodp.memory import check_cells_fit

if TYPE_CHECKING:
    import geopandas

_MOST_LISTED = 40
_VERTEX_BYTES = 120
"""How much a build's peak grows with each vertex of the circles of ``--within``, as measured."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """Zones before the bounds and masks are applied.

    Attributes
    ----------
    shapes
        In the release's CRS, the area from which each takes rows. They may overlap.
    finder
        Makes the finder for the zones at some positions, which takes points in ``finder_crs``.
    kind
        ``"polygons"``, ``"nearest"``, ``"h3"`` or ``"grid"``.
    ranks
        For polygons: their precedence where they overlap.
    """

    layer: "geopandas.GeoDataFrame"
    id_column: str
    shapes: Polygons
    finder: Callable[[Ints], finders.Finder]
    finder_crs: str
    kind: str
    ranks: Ints | None = None


def tiling(spec: str, lattice: Lattice, option: str = "--zones") -> Candidates:
    """The cells that ``h3:RESOLUTION`` or ``grid:METRES`` stand for, over the bounds."""
    kind, _, size = spec.strip().lower().partition(":")
    try:
        number = float(size.removesuffix("m"))
    except ValueError:
        raise GeodpError(
            f"{option} takes a file, h3:RESOLUTION or grid:METRES, as in h3:8, not {spec!r}."
        ) from None
    if kind == "h3":
        return _hexagons(
            checks.whole_number(f"H3's resolution in {option}", number, 0, 15), lattice, option
        )
    return _squares(
        checks.number(f"The grid's size in {option}", number, 0.01, 1e7), lattice, option
    )


def _hexagons(resolution: int, lattice: Lattice, option: str) -> Candidates:
    import geopandas

    from geodp.geometry import hexagons

    batches = hexagons.covering(lonlat_extent(lattice), resolution, MAX_ZONES, f"{option} h3:")
    parts = [(cells, hexagons.outlines(cells, resolution)) for cells, _ in batches]
    cells, outlines = map(np.concatenate, zip(*parts, strict=True))
    ids = [f"{cell:x}" for cell in cells.tolist()]
    return Candidates(
        geopandas.GeoDataFrame({"h3": ids}, geometry=outlines, crs=LONLAT),
        "h3",
        in_own_crs(lattice, outlines.copy()),
        lambda kept: finders.InHexagons(cells[kept], outlines[kept]),
        LONLAT,
        "h3",
    )


def _squares(metres: float, lattice: Lattice, option: str) -> Candidates:
    import geopandas

    grid = grids.square_grid(lattice, metres, MAX_ZONES, f"{option} grid:")
    x_names, y_names = ([f"{v:.12g}" for v in edges[:-1].tolist()] for edges in grid[1:])
    ids, regions = [f"E{x}N{y}" for y in y_names for x in x_names], grid.regions(lattice)

    def finder(kept: Ints) -> finders.Finder:
        zones = np.full((len(grid.y_edges) - 1, len(grid.x_edges) - 1), -1)
        zones.flat[kept] = np.arange(len(kept))
        return InSquares(grid, zones, lattice, shapely.total_bounds(regions))

    layer = geopandas.GeoDataFrame({"cell": ids}, geometry=grid.squares, crs=grid.crs)
    return Candidates(layer, "cell", regions, finder, lattice.crs, "grid")


def from_layer(
    source: Any, id_column: str | None, within: float | None, crs: str, near: Bounds | None
) -> Candidates:
    """The zones of a layer. Features with one id are parts of one zone."""
    with _about_zones():
        features = read_layer(source, screen=_screen)
    if not 0 < len(features) <= MAX_ZONES:
        raise GeodpError(f"--zones must hold 1 to {MAX_ZONES:,} zones, not {len(features):,}.")
    features, id_column = _with_ids(features, id_column)
    if features.crs is None and near is not None:
        polygons_in(crs, features.envelope.buffer(1e-9), near)  # Refuses a doubtful CRS.
        features = features.set_crs(crs)
    if features.crs is None:
        raise GeodpError(
            "--zones declares no CRS. Assign one in your GIS (a Shapefile needs its .prj file), or "
            "with set_crs in geopandas."
        )
    dimensions = shapely.get_dimensions(features.geometry[~features.is_empty].dropna())
    if not len(dimensions):
        raise GeodpError("--zones holds no geometry. Check the file.")
    if within is None and dimensions.min() < 2:
        raise GeodpError(
            "--zones holds points or lines, which have no area. Add --within METRES, to count each "
            "row for the nearest one within that distance."
        )
    layer = _dissolved(features, id_column)
    if within is not None:
        return _nearest(layer, id_column, within, crs, only_points=dimensions.max() == 0)
    with _about_zones():
        shapes = polygons_in(crs, layer, near)
    shapes = folded(shapes, 0) if is_geographic(crs) else shapes
    ranks, geographic = finders.precedence(shapes), is_geographic(crs)
    return Candidates(
        layer,
        id_column,
        shapes,
        lambda _: finders.InPolygons(shapes, ranks, geographic),
        crs,
        "polygons",
        ranks,
    )


def _screen(path: Path) -> None:
    if has_more_features(path, MAX_ZONES):
        raise GeodpError(
            f"The file has over {MAX_ZONES:,} zones, the limit. Use fewer, larger ones."
        )


@contextmanager
def _about_zones() -> Iterator[None]:
    try:
        yield
    except GeodpError as error:
        raise GeodpError(f"--zones: {error}") from None


def _with_ids(features: Any, name: str | None) -> tuple[Any, str]:
    if name is not None and name not in features.columns and name in features.index.names:
        features = features.reset_index()
    columns = [str(column) for column in features.columns if column != features.geometry.name]
    found = [c for c in columns if c == name] or [
        c for c in columns if name and c.strip().casefold() == name.strip().casefold()
    ]
    if len(found) != 1:
        listed = ", ".join(repr(column[:80]) for column in columns[:_MOST_LISTED]) or "none"
        problem = "Name the column of" if name is None else f"--zones has no column {name!r}. Name"
        raise GeodpError(f"{problem} the zones' ids with --zone-id. Their columns are: {listed}.")
    features = features.rename(columns=str).reset_index(drop=True)
    ids = features[found[0]]
    if ids.isna().any() or not ids.map(np.isscalar).all():
        raise GeodpError(
            f"Some zones have no number or text in {found[0]!r} (--zone-id). Give each an id, or "
            "name another column."
        )
    return features, found[0]


def _dissolved(features: Any, id_column: str) -> Any:
    """One row for each id, with the attributes of its first feature."""
    repeated = features[id_column].duplicated(keep=False)
    layer = features.drop_duplicates(id_column).copy()
    for _, parts in features[repeated].groupby(id_column, sort=False, observed=True):
        whole = shapely.union_all(shapely.make_valid(parts.geometry.to_numpy(), method="structure"))
        layer.loc[parts.index[0], layer.geometry.name] = whole
    return layer.reset_index(drop=True)


def _nearest(layer: Any, id_column: str, metres: float, crs: str, only_points: bool) -> Candidates:
    degrees = layer.geometry.to_crs(LONLAT).to_numpy()
    if only_points:
        places, zones = shapely.get_coordinates(degrees, return_index=True)
        shapes = np.full(len(layer), shapely.Polygon())
        x, y = transformer(LONLAT, crs).transform(places[:, 0], places[:, 1])
        remedy = "Use fewer points in --zones, or cells such as --zones h3:9."
        check_cells_fit(len(x) * CIRCLE_VERTICES, _VERTEX_BYTES, remedy, "vertices of circles")
        owners, starts = np.unique(zones, return_index=True)
        for zone, rings in zip(
            owners, np.split(circles(crs, x, y, metres), starts[1:]), strict=True
        ):
            shapes[zone] = rings[0] if len(rings) == 1 else shapely.union_all(rings)
        shapes = folded(shapes, 0) if is_geographic(crs) else shapes
        finder: finders.Finder = finders.NearestPoint(places, zones, metres)
        return Candidates(layer, id_column, shapes, lambda _: finder, LONLAT, "nearest")
    west, south, east, north = extent_of(degrees, geographic=True)
    around = Bounds(
        max(west - 1e-3, -180), max(south - 1e-3, -90), east + 1e-3, min(north + 1e-3, 90)
    )
    plane = crs_name(grids.projection_for(Lattice(around, 0))[0])
    flat, distance = layer.geometry.to_crs(plane), metres / metres_per_unit(plane)
    shapes = polygons_in(crs, flat.buffer(distance, 4))
    finder = finders.NearestShape(flat.to_numpy(), distance)
    return Candidates(layer, id_column, shapes, lambda _: finder, plane, "nearest")
