"""One description of a build, for the command line, job files and Python."""

from dataclasses import dataclass
from typing import Any, get_type_hints

from geodp.domain import checks
from geodp.domain.about import About
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.job.options import Area, Method, Protection, Running, Slicing
from geodp.domain.job.reading import Reading
from geodp.domain.job.tables import Measuring, Zoning
from geodp.domain.limits import MIN_BUDGET_PER_POINT
from geodp.domain.unit import Unit


@dataclass(frozen=True, kw_only=True)
class Job:
    """Every option of a build, checked."""

    budget: Budget
    protection: Protection
    area: Area
    reading: Reading
    method: Method
    slicing: Slicing
    running: Running
    about: About
    zoning: Zoning
    measuring: Measuring

    def __post_init__(self) -> None:
        self._check_budget_per_point()
        has_extent = self.zoning.zones is not None and not self.zoning.is_tiling
        if self.area.bounds is None and self.area.region is None and not has_extent:
            private = " Or pass --bounds private to find it with part of the budget."
            alternative = private if self.zoning.zones is None else ""
            raise GeodpError(
                "Declare the area to publish with --bounds WEST SOUTH EAST NORTH, such as "
                "--bounds -74.3 40.45 -73.65 40.95. Take it from a map: the extent of the data "
                f"would reveal where its outermost people are.{alternative}"
            )
        if self.measuring.count == "people" and (
            self.protection.user is None or self.zoning.zones is None
        ):
            raise GeodpError(
                "--count people needs --user COLUMN, to tell people apart, and --zones: distinct "
                "people do not add up, so a map of them could answer no region."
            )
        if self.zoning.zones is not None:
            self._check_table()
        if self.protection.per is not None and self.reading.time is None:
            raise GeodpError("--per needs --time COLUMN, to tell which period a row is in.")
        by_time = self.slicing.slices is not None and self.slicing.slice_by is None
        if by_time and self.reading.time is None:
            raise GeodpError("--slices needs --slice-by COLUMN for categories, or --time COLUMN.")
        crossed = self.slicing.time_slices is not None
        if crossed and self.reading.time is None:
            raise GeodpError("--time-slices needs --time COLUMN.")
        if self.reading.time is not None and not (self.protection.per or by_time or crossed):
            option = "--time-slices" if self.slicing.slice_by else "--slices"
            raise GeodpError(f"--time has no effect alone. Add --per or {option}, or leave it out.")
        if self.reading.time is not None and self.reading.timezone is None:
            raise GeodpError(
                "--time needs --timezone, such as America/New_York or UTC, to tell where one day "
                "ends and the next begins."
            )

    def _check_budget_per_point(self) -> None:
        budget, limit = self.budget.mu or self.budget.epsilon or 0, self.protection.max_points or 1
        if limit > (most := round(budget / MIN_BUDGET_PER_POINT)):
            raise GeodpError(
                "The budget per point is too small to measure anything. Raise the budget, or lower "
                f"--max-points to far below {most:,}."
            )

    def _check_table(self) -> None:
        method, area, reading = self.method, self.area, self.reading
        for_maps = vars(method) | {"depth": area.depth, "resolution": area.resolution}
        for name, value in for_maps.items():
            if value is not None and (name != "mechanism" or value != "auto"):
                raise GeodpError(
                    f"--{name.replace('_', '-')} shapes a map, but with --zones each zone is "
                    "counted directly. Leave one of them out."
                )
        if area.private:
            raise GeodpError("--zones must be known in advance. Leave out --bounds private.")
        if self.zoning.zone_column is not None and (reading.x, reading.point) != (None, None):
            raise GeodpError("--zone-column and the coordinates both place a row. Give one.")
        if not self.zoning.by_coordinates and area.exclude is not None:
            raise GeodpError(
                "--exclude needs coordinates, and rows with --zone-column have none. Take the zone "
                "out of --zones instead."
            )

    @classmethod
    def from_options(cls, **options: Any) -> "Job":
        """Sort flat keywords into their groups.

        Examples
        --------
        >>> str(Job.from_options(epsilon=1, user="cab", bounds=(0, 0, 1, 1)).unit)
        'one person'
        """
        groups = get_type_hints(cls)
        hints = {name: get_type_hints(group) for name, group in groups.items()}
        group_of = {option: name for name in groups for option in hints[name]}
        sorted_options: dict[str, dict[str, Any]] = {name: {} for name in groups}
        for option, value in options.items():
            group = group_of[checks.one_of("option", option, group_of)]
            if value is not None:
                sorted_options[group][option] = _typed(option, value, hints[group][option])
        return cls(**{name: group(**sorted_options[name]) for name, group in groups.items()})

    @property
    def unit(self) -> Unit:
        protection = self.protection
        rows = "row" if protection.count_column is None else "counted"
        return Unit(
            kind=rows if protection.user is None else "person",
            per=protection.per,
            timezone=self.reading.timezone if protection.per else None,
            neighbours=protection.neighbours,
        )


def _typed(option: str, value: Any, hint: Any) -> Any:
    """Give a value from Python or a job file the type that the command line would have."""
    if option == "line_breaks" and isinstance(value, bool):
        return "yes" if value else "no"
    if hint is bool:
        return checks.flag(option, value)
    return checks.text(option, value) if hint == str | None and option != "scheduler" else value
