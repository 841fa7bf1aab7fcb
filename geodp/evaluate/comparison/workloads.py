"""The queries on which mechanisms are judged, with their true answers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from geodp.api.release import Release
from geodp.domain.arrays import Floats, Ints
from geodp.domain.errors import GeodpError
from geodp.evaluate.comparison.truth import ExactPoints
from geodp.geometry.regions import polygons_in
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.boxes import as_boxes, to_lattice

SQUARES = 1000
_FRACTIONS = (0.003, 0.01, 0.03, 0.1, 0.3)


class QuerySet(NamedTuple):
    """Regions in the release's CRS, or else a way to ``ask`` a release.

    ``metres`` is their side, or NaN if they are no squares.
    """

    name: str
    metres: float
    regions: Any
    truth: Ints | Floats
    ask: Callable[[Release], Floats] | None = None

    def answers(self, release: Release) -> Any:
        """The estimates, and the low and high ends of their intervals."""
        if self.ask is not None:
            return self.ask(release)
        return np.nan_to_num(release.estimate(self.regions))  # A table has none between its zones.


def default_sizes(points: ExactPoints) -> list[float]:
    """Round lengths from about a three-hundredth to a third of the bounds."""
    side = math.sqrt(math.prod(points.lattice.cell_metres)) * points.lattice.side
    return [float(f"{side * fraction:.1g}") for fraction in _FRACTIONS]


def squares(points: ExactPoints, sizes: Sequence[float]) -> list[QuerySet]:
    """Squares of each size: half over a point of the data, half anywhere. Always the same."""
    lattice, rng = points.lattice, np.random.default_rng(0)
    shape = (len(sizes), SQUARES, 2)
    anchors = rng.uniform(0, lattice.side, shape)
    chances = points.weights / points.weights.sum()
    chosen = rng.choice(len(chances), (len(sizes), SQUARES // 2), p=chances)
    anchors[:, : SQUARES // 2] = np.stack([points.across[chosen], points.up[chosen]], axis=-1)
    sides = np.clip(np.reshape(sizes, (-1, 1, 1)) / lattice.cell_metres, 1, lattice.side)
    corners = np.clip(anchors - sides * rng.random(shape), 0, lattice.side - sides)
    rects = np.concatenate([corners, corners + sides], axis=-1).astype(np.int32)
    truths = points.in_rects(rects.reshape(-1, 4)).reshape(-1, SQUARES)
    return [
        QuerySet(_length(size), size, lattice.to_map(boxes), truth)
        for size, boxes, truth in zip(sizes, rects, truths, strict=True)
    ]


def _length(metres: float) -> str:
    return f"{metres:g} m" if metres < 1000 else f"{metres / 1000:g} km"


def own_regions(points: ExactPoints, regions: Any) -> QuerySet:
    """The user's boxes, polygons, layer or file."""
    lattice = points.lattice
    asked: Any
    if is_geometry(regions):
        asked = shapes = polygons_in(lattice.crs, regions, lattice.bounds)
    else:
        asked = as_boxes(regions).reshape(-1, 4)
        west, south, east, north = lattice.to_map(to_lattice(lattice, asked)).T
        shapes = shapely.box(west, south, east + 360 * (east < west), north)
    truth = points.in_shapes(shapes)
    if not truth.any():
        raise GeodpError("No point lies in any of --regions. Check their CRS, and the bounds.")
    return QuerySet("your regions", math.nan, asked, truth)
