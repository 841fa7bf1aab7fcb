"""One description of a query, for the command line and job files.

This module stays light to import, so that ``--help`` is quick.
"""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from geodp.domain import checks
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.export.options import check_layer_format
from geodp.location import Location, location

SAY_WHERE = (
    "Say where to count with exactly one of --bbox WEST SOUTH EAST NORTH, --circle X Y METRES, "
    "--regions FILE (or grid:METRES, or h3:RESOLUTION) and --boxes FILE."
)


@dataclass(frozen=True, kw_only=True)
class Query:
    """What to count.

    Parameters
    ----------
    bbox
        WEST SOUTH EAST NORTH, in the release's CRS. West above east crosses the antimeridian.
    circle
        X Y METRES: a centre in the release's CRS, and a radius on the ground.
    regions
        A file of polygons in any CRS. Each keeps its attributes, and gains count, low and high.
        Or cells over the bounds, as in grid:500 or h3:8. A table's own zones if no place is given.
    boxes
        A CSV file with the columns west, south, east and north. Other columns are kept.
    layer
        The layer of --regions to read, if it has several.
    slices
        The slices to add up, such as 07-09, Sat,Sun or 2024-03-01..2024-03-07. All if left out.
    by_slice
        Give a row for each region and slice, in place of the sum of the slices.
    since
        An earlier release. Give the difference and the percentage change from it.
    since_slices
        The earlier slices to compare with: of --since, else of this release. Left out, they are
        chosen as --slices are.
    level
        The probability that the true count is between low and high. 0.95 if left out.
    """

    bbox: Any = None
    circle: Any = None
    regions: str | Path | None = None
    boxes: str | Path | None = None
    layer: str | None = None
    slices: Any = None
    by_slice: bool = False
    since: str | Path | None = None
    since_slices: Any = None
    level: float = 0.95

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.bbox, self.circle, self.regions, self.boxes)) > 1:
            raise GeodpError(SAY_WHERE)
        if self.layer is not None and self.regions is None:
            raise GeodpError("--layer names a layer of --regions. Add that, or leave it out.")
        checks.flag("--by-slice", self.by_slice)
        paths = {"--regions": self.regions, "--boxes": self.boxes, "--since": self.since}
        for name, path in paths.items():
            if not isinstance(path, str | os.PathLike | None):
                raise GeodpError(f"{name} takes the path or URL of a file.")
        if self.bbox is not None:
            object.__setattr__(self, "bbox", parse_bounds(self.bbox, "--bbox"))
        if self.circle is not None:
            object.__setattr__(self, "circle", _parse_circle(self.circle))

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "Query":
        """The query that a table of options describes."""
        for name in options:
            checks.one_of("option", name, [field.name for field in fields(cls)])
        return cls(**options)

    @property
    def file(self) -> str | Path | None:
        """The file of regions or boxes, if any."""
        return self.regions or self.boxes

    @property
    def is_table(self) -> bool:
        """Whether the answer has rows, and is not a single one."""
        return self.by_slice or (self.bbox is None and self.circle is None)

    def check_output(self, output: Location) -> None:
        """Refuse a file that cannot hold a table of answers, or is :attr:`file`."""
        if self.file and output.resolve() == location(self.file).resolve():
            raise GeodpError(f"Writing to {output} would replace the regions. Name a new file.")
        check_layer_format(output)


def _parse_circle(value: Any) -> tuple[float, float, float]:
    parts = value.replace(",", " ").split() if isinstance(value, str) else value
    try:
        x, y, metres = (float(str(part).replace("−", "-")) for part in parts)
    except (TypeError, ValueError):
        raise GeodpError(
            "--circle takes three numbers, x y metres, such as --circle -73.98 40.75 500, "
            f"not {value!r}."
        ) from None
    return x, y, metres
