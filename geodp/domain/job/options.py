"""The options of a build, declared once for the command line, job files and Python.

The parameter descriptions are the command line's help, and each name is also a keyword of
:func:`geodp.privatize`. This module stays light to import, so that ``--help`` is quick.
"""

import re
from dataclasses import dataclass
from typing import Any

from geodp.domain import checks
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError
from geodp.domain.limits import MAX_CELLS, MAX_DEPTH, MAX_POINTS
from geodp.domain.unit import NEIGHBOURS, PERIODS

_AMOUNTS = {
    *("fare", "price", "cost", "tip", "toll", "fee", "revenue", "dollar", "cent", "usd"),
    *("eur", "gbp", "amount", "amt", "duration", "tripduration", "second", "minute", "distance"),
}
_PEOPLE = {
    *("n", "no", "num", "number", "count", "pop", "population", "people", "person"),
    *("passenger", "rider", "visitor", "resident", "household", "user", "customer", "worker"),
}


@dataclass(frozen=True, kw_only=True)
class Protection:
    """Whom to protect.

    Parameters
    ----------
    unit
        `row`, if no two rows come from the same person. Otherwise use --user.
    user
        The column that identifies a person or vehicle. All their rows are protected together.
    max_points
        With --user: the most points that one person contributes, picked at random. Left out,
        limits are chosen privately, and the rows over them are counted too.
    per
        With --user and --time: protect a person per `day`, `week` or `month`, not for all time.
    count_column
        The column that says how many people a row stands for, if nobody is counted twice. Each
        of them is protected. To add up an amount, such as a fare, use --value.
    neighbours
        `add-remove` hides whether someone is in the data. `replace-one` hides one person's
        data against any other's at the same budget, and doubles the noise.
    kept_only
        With --user: count only the points kept under the limit, without scaling up to all rows.
    """

    unit: str | None = None
    user: str | None = None
    max_points: int | None = None
    per: str | None = None
    count_column: str | None = None
    neighbours: str = "add-remove"
    kept_only: bool = False

    def __post_init__(self) -> None:
        checks.one_of("--neighbours", self.neighbours, NEIGHBOURS)
        if self.user is None:
            self._check_rows()
            return
        if self.unit == "row" or self.count_column is not None:
            raise GeodpError(
                "--user cannot be combined with --unit row or --count-column, which both say "
                "that each point is a different person. Keep the one that is true of your data."
            )
        if self.unit is not None:
            checks.one_of("--unit", self.unit, ("user", "person"))
        if self.per is not None:
            checks.one_of("--per", self.per, PERIODS)
        if self.max_points is not None:
            limit = checks.whole_number("--max-points", self.max_points, 1, MAX_POINTS)
            object.__setattr__(self, "max_points", limit)

    def _check_rows(self) -> None:
        if self.unit != "row" and (self.unit is not None or self.count_column is None):
            raise GeodpError(
                "Say whom to protect. If one person can appear in several rows, name their id "
                "column with --user COLUMN. If every row is a different person, pass --unit row. "
                "There is no default, because protecting single rows exposes frequent visitors."
            )
        if self.max_points is not None or self.per is not None or self.kept_only:
            raise GeodpError(
                "--max-points, --per and --kept-only apply to people. Replace --unit row with "
                "--user COLUMN, or leave them out."
            )
        if _names_an_amount(self.count_column or ""):
            raise GeodpError(
                f"--count-column takes numbers of people, and {self.count_column!r} sounds like an "
                "amount, of which only one dollar or minute would be protected. To add it up, use "
                "--value and --value-range instead. If it does count people, rename it to say so."
            )


def _names_an_amount(column: str) -> bool:
    """Whole cents or seconds look just like people, so only the column's name can tell."""
    found = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", column)
    words = [word.lower().removesuffix("s") for word in found]
    return bool(_AMOUNTS & {*words[-1:]}) and not _PEOPLE & {*words}


@dataclass(frozen=True, kw_only=True)
class Area:
    """Where to count.

    Parameters
    ----------
    bounds
        WEST SOUTH EAST NORTH of the area to publish, longitude first, taken from a map and never
        from the data. `private` buys bounds with a tenth of the budget.
    region
        A file of public polygons, such as a city's outline. Only points inside count.
    exclude
        A file of public polygons, such as a sensitive site. No point inside counts.
    resolution
        The size of the finest cell in metres. About 1 if left out.
    depth
        Instead of --resolution: cut the bounds into 2^DEPTH by 2^DEPTH finest cells.
    """

    bounds: Any = None
    region: Any = None
    exclude: Any = None
    resolution: float | None = None
    depth: int | None = None

    def __post_init__(self) -> None:
        if self.bounds is not None and not self.private:
            object.__setattr__(self, "bounds", parse_bounds(self.bounds))
        if self.depth is not None and self.resolution is not None:
            raise GeodpError("--depth and --resolution both set the finest cell. Give one.")
        if self.depth is not None:
            depth = checks.whole_number("--depth", self.depth, 0, MAX_DEPTH)
            object.__setattr__(self, "depth", depth)
        if self.resolution is not None:
            checks.number("--resolution", self.resolution, 1e-3, 1e8)

    @property
    def private(self) -> bool:
        return isinstance(self.bounds, str) and self.bounds == "private"


@dataclass(frozen=True, kw_only=True)
class Method:
    """How to spend the budget.

    Parameters
    ----------
    mechanism
        Leave this at `auto`, the most accurate. `geodp mechanisms` lists the published
        alternatives; settings go in brackets, as in "quadtree(height=8)".
    workload
        A file of public regions like those that will be queried. `auto` takes only their typical
        size from it, and gains little. For counts in known zones, use --zones.
    query_sizes
        Instead of --workload: the sides in metres of typical queries, such as 200,1000.
    prior
        Public data that shows where points tend to be: a raster, or a file of points such as
        addresses. It is not protected.
    max_cells
        The most cells in the release. About a million if left out.
    """

    mechanism: Any = "auto"
    workload: Any = None
    query_sizes: Any = None
    prior: Any = None
    max_cells: int | None = None

    def __post_init__(self) -> None:
        if self.max_cells is not None:
            cells = checks.whole_number("--max-cells", self.max_cells, 1, MAX_CELLS)
            object.__setattr__(self, "max_cells", cells)
        if self.workload is not None and self.query_sizes is not None:
            raise GeodpError("--workload and --query-sizes both describe the queries. Give one.")


@dataclass(frozen=True, kw_only=True)
class Slicing:
    """Several maps in one release, at no extra cost in budget.

    Parameters
    ----------
    slice_by
        The column that holds each row's category.
    slices
        With --slice-by: the public list of categories, such as cash,card. With --time: the
        cycles `hour`, `weekday` or `month`; each day, week or month of a range, as in
        day:2024-03-01..2024-03-31; one date or month; or the edges of ranges, such as
        2024-01-01,2024-02-01. Cycles cross with each other and with periods: weekday,hour.
    time_slices
        With --slice-by and --time: cross the categories with these slices of time, such as hour.
    """

    slice_by: str | None = None
    slices: Any = None
    time_slices: Any = None

    def __post_init__(self) -> None:
        if self.time_slices is not None and self.slice_by is None:
            raise GeodpError(
                "--time-slices crosses time with the categories of --slice-by. For slices of "
                "time alone, use --slices."
            )


@dataclass(frozen=True, kw_only=True)
class Running:
    """Where the job runs and what it is charged to.

    Parameters
    ----------
    dataset
        The name under which the ledger records this spending. The input's path if left out.
        Use one name for all files about the same people.
    scheduler
        The address of a dask.distributed scheduler, or `threads`, `processes` or `synchronous`.
    """

    dataset: str | None = None
    scheduler: str | None = None
