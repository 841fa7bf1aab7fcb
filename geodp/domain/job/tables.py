"""The options that make a release a table on zones, and that say what it adds up."""

import math
from dataclasses import dataclass
from typing import Any

from geodp.domain import checks
from geodp.domain.errors import GeodpError
from geodp.domain.measure import COUNTS, Measure

_LARGEST_VALUE = 1e18


@dataclass(frozen=True, kw_only=True)
class Zoning:
    """A table on your own zones, in place of a map. For those zones it is far more accurate.

    Parameters
    ----------
    zones
        A file of public polygons, whose extent is the default bounds. Or cells over the bounds:
        `h3:8` for H3 hexagons of that resolution, `grid:250` for squares of that many metres.
    zone_id
        The column of --zones that names each zone. Features with one id are one zone.
    within
        If --zones holds points or lines: a row belongs to the nearest within this many metres.
    zone_column
        The input's column of zone ids, for rows that name their zone and need no coordinates.
    to_x
        With --to-y: the other end of each trip, for a table of origins and destinations.
    to_y
        The latitude or northing of the other end.
    to_zone_column
        Instead of --to-x and --to-y: the column of the other end's zone id.
    """

    zones: Any = None
    zone_id: str | None = None
    within: float | None = None
    zone_column: str | None = None
    to_x: str | None = None
    to_y: str | None = None
    to_zone_column: str | None = None

    def __post_init__(self) -> None:
        given = [name for name, value in vars(self).items() if value is not None]
        if given and self.zones is None:
            raise GeodpError(
                f"--{given[0].replace('_', '-')} needs --zones: a file of zones, or cells such as "
                "h3:8. They are not read from the data, where a rare one would reveal a person."
            )
        if (self.to_x is None) != (self.to_y is None):
            raise GeodpError("Give both --to-x and --to-y, for the other end of each trip.")
        if self.to_x is not None and self.to_zone_column is not None:
            raise GeodpError("--to-x and --to-zone-column both give the other end. Keep one.")
        if self.within is not None:
            checks.number("--within", self.within, 1e-3, 1e6)
        if self.is_tiling and (self.zone_id is not None or self.within is not None):
            raise GeodpError(f"--zone-id and --within are for a file of zones, not {self.zones}.")

    @property
    def is_tiling(self) -> bool:
        """Whether the zones are H3 cells or a grid, and not a layer."""
        zones = self.zones
        return isinstance(zones, str) and zones.strip().lower().startswith(("h3:", "grid:"))

    @property
    def rule(self) -> str | None:
        """How a row finds its zone, as a manifest records it."""
        if self.zones is None:
            return None
        if not self.by_coordinates:
            return "id"
        return "cell" if self.is_tiling else "nearest" if self.within else "polygon"

    @property
    def flows(self) -> bool:
        return self.to_x is not None or self.to_zone_column is not None

    @property
    def by_coordinates(self) -> bool:
        """Whether some end of a row is placed by its coordinates."""
        return self.zone_column is None or self.to_x is not None

    @property
    def by_id(self) -> bool:
        return self.zone_column is not None or self.to_zone_column is not None


@dataclass(frozen=True, kw_only=True)
class Measuring:
    """What to publish beside, or in place of, numbers of rows.

    Parameters
    ----------
    value
        A numeric column, such as a fare, whose sums and means are published with the counts.
    value_range
        LOW HIGH: the public range to which --value is clamped. Noise grows with its width, so
        leave out rare extremes.
    count
        `people` counts the distinct people in each zone in place of `rows`. Needs --user and
        --zones.
    """

    value: str | None = None
    value_range: Any = None
    count: str = "rows"

    def __post_init__(self) -> None:
        checks.one_of("--count", self.count, COUNTS)
        if self.value is None and self.value_range is not None:
            raise GeodpError("--value-range needs --value COLUMN, the numbers to add up.")
        if self.value is None:
            return
        if self.count == "people":
            raise GeodpError("--value adds up rows, not distinct people. Leave out --count people.")
        if self.value_range is None:
            raise GeodpError(
                "--value needs --value-range LOW HIGH, such as 0 100, to which values are clamped. "
                "Take it from what you know, not from the data, whose extremes are someone's."
            )
        object.__setattr__(self, "value_range", _parse_range(self.value_range))

    @property
    def measure(self) -> Measure:
        return Measure(self.count, self.value_range)


def _parse_range(value: Any) -> tuple[float, float]:
    parts = value.replace(",", " ").split() if isinstance(value, str) else value
    try:
        low, high = (float(str(part).replace("−", "-")) for part in parts)
    except (TypeError, ValueError):
        low = high = math.nan
    if not max(abs(low), abs(high)) <= _LARGEST_VALUE or math.isnan(high):
        raise GeodpError(
            f"--value-range takes two finite numbers, LOW HIGH, such as 0 100, not {value!r}."
        )
    if not high - low > 1e-12 * max(abs(low), abs(high), 1e-9):
        raise GeodpError(f"--value-range {low:g} {high:g} is empty. Give LOW first, below HIGH.")
    return low, high
