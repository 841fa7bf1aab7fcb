"""The hint about what will be asked, as rectangles."""

import os
import re
from typing import Any

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.axes.lattice import Lattice
from geodp.domain.bounds import Bounds
from geodp.domain.errors import GeodpError
from geodp.location import location
from geodp.release.queries.answering import is_geometry
from geodp.release.queries.boxes import as_boxes, to_lattice, unwrapped
from geodp.release.queries.columns import read_boxes

MAX_SIZES = 1000
_SPREAD = 4096
"""The rectangles that stand for all the sizes together."""
_PLASTIC = 1.324717957244746
"""Its inverse powers step evenly over a square without ever lining up (Roberts' sequence)."""


class Workload:
    """Boxes in map coordinates, or the widths and heights in metres of boxes anywhere.

    Examples
    --------
    >>> lattice = Lattice(Bounds(0, 0, 1024, 1024), 8, "EPSG:27700", geographic=False)
    >>> first = Workload(None, "200", lattice.crs, None).rectangles(lattice)[0]
    >>> (first[2:] - first[:2]).round().tolist()
    [50.0, 50.0]
    """

    def __init__(self, workload: Any, sizes: Any, crs: str, bounds: Bounds | None) -> None:
        self._boxes: Floats = np.empty((0, 4))
        self._sizes: Floats = np.empty((0, 2))
        if sizes is not None or _gives_sizes(workload, bounds):
            self._sizes = _sizes(workload if sizes is None else sizes)
            return
        try:
            self._boxes = _boxes(workload, crs, bounds)
        except GeodpError as error:
            raise GeodpError(f"--workload: {error}") from None

    def rectangles(self, lattice: Lattice) -> Floats:
        """In lattice coordinates, each with some area. Sizes are spread evenly over the bounds."""
        if len(self._sizes):
            sides = np.minimum(self._sizes / lattice.cell_metres, lattice.side)
            sides = np.repeat(sides, _SPREAD // len(sides), axis=0)
            steps = np.arange(1, len(sides) + 1)[:, None] / (_PLASTIC, _PLASTIC**2)
            corners = steps % 1 * (lattice.side - sides)
            return np.c_[corners, corners + sides]
        boxes, _ = unwrapped(lattice, to_lattice(lattice, self._boxes))
        return boxes[np.all(boxes[:, :2] < boxes[:, 2:], axis=1)]


def _gives_sizes(workload: Any, bounds: Bounds | None) -> bool:
    if isinstance(workload, str):
        return bool(re.fullmatch(r"[\d\s,.]+", workload))
    try:
        values = np.empty((0, 4)) if is_geometry(workload) else np.asarray(workload, float)
    except (TypeError, ValueError):
        return False
    if values.shape != (4,):
        return values.ndim < 2 or values.shape[1:] == (2,)
    # Four numbers are one box if they can be, and four sizes otherwise.
    is_near = bounds is None or (values[1] < bounds.north and values[3] > bounds.south)
    return bool(values.min() > 0 and not is_near)


def _sizes(value: Any) -> Floats:
    given = value.replace(",", " ").split() if isinstance(value, str) else value
    try:
        sizes = np.array(given, float, ndmin=1)
        sizes = np.broadcast_to(sizes.reshape(len(sizes), -1), (len(sizes), 2))
    except (TypeError, ValueError):
        sizes = np.empty(0)
    if not (0 < len(sizes) <= MAX_SIZES and np.all((sizes > 0) & (sizes < np.inf))):
        raise GeodpError(
            f"--query-sizes takes up to {MAX_SIZES:,} lengths in metres, with no unit or "
            f"thousands separator, such as 200,1000, not {value!r:.80}."
        )
    return sizes


def _boxes(workload: Any, crs: str, bounds: Bounds | None) -> Floats:
    if isinstance(workload, str | os.PathLike) and location(workload).suffix.lower() == ".csv":
        return read_boxes(workload)[1]
    if not is_geometry(workload):
        return as_boxes(workload).reshape(-1, 4)
    import shapely

    from geodp.geometry.regions import polygons_in

    # Part by part, or a country with islands would stand for the ocean between them.
    parts = shapely.get_parts(polygons_in(crs, workload, bounds))
    return shapely.bounds(parts[~shapely.is_empty(parts)])
