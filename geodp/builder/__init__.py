"""From points to a release: the one place where ingest, curator and mechanisms meet."""

import warnings
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import Any, Literal, TypeAlias

from geodp.accounting.ledger import Ledger
from geodp.accounting.statement import weakness
from geodp.api.keywords import takes_options
from geodp.api.release import Release
from geodp.builder.first_look import concerns
from geodp.builder.pipeline import build, check
from geodp.domain.arrays import Floats
from geodp.domain.job import Job
from geodp.domain.manifest import Manifest
from geodp.domain.spelling import spelled
from geodp.mechanisms.base import Mechanism

__all__ = ["build", "build_warnings", "check", "privatize"]

Column: TypeAlias = str | int
"""A column's name, or its number from 1 in a file with no header."""


def build_warnings(manifest: Manifest) -> list[str]:
    """What to tell the user after a build: the first look's concerns, and a weak budget."""
    return [spelled(text) for text in [*concerns(manifest), weakness(manifest.budget)] if text]


@takes_options
def privatize(
    points: Any,
    *,
    epsilon: float | None = None,
    delta: float | None = None,
    mu: float | None = None,
    unit: str | None = None,
    user: Column | None = None,
    max_points: int | None = None,
    per: Literal["day", "week", "month"] | None = None,
    count_column: Column | None = None,
    neighbours: Literal["add-remove", "replace-one"] = "add-remove",
    kept_only: bool = False,
    bounds: Sequence[float] | Floats | str | None = None,
    region: Any = None,
    exclude: Any = None,
    resolution: float | None = None,
    depth: int | None = None,
    zones: Any = None,
    zone_id: str | None = None,
    within: float | None = None,
    zone_column: Column | None = None,
    to_x: Column | None = None,
    to_y: Column | None = None,
    to_zone_column: Column | None = None,
    value: Column | None = None,
    value_range: Sequence[float] | str | None = None,
    count: Literal["rows", "people"] = "rows",
    x: Column | None = None,
    y: Column | None = None,
    point: Column | None = None,
    point_order: Literal["lon,lat", "lat,lon"] | None = None,
    crs: Any = None,
    input_crs: Any = None,
    layer: str | int | None = None,
    time: Column | None = None,
    clock: Column | None = None,
    timezone: str | tzinfo | None = None,
    input_timezone: str | tzinfo | None = None,
    bare_dates: Literal["midnight"] | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    time_format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    line_breaks: bool | Literal["yes", "no"] | None = None,
    fields: int | None = None,
    short_rows: Literal["pad"] | None = None,
    long_rows: Literal["trim"] | None = None,
    decimal: Literal[".", ","] | None = None,
    slice_by: Column | None = None,
    slices: str | Iterable[Any] | None = None,
    time_slices: str | Iterable[Any] | None = None,
    mechanism: str | Mechanism | type[Mechanism] = "auto",
    workload: Any = None,
    query_sizes: float | str | Iterable[float] | None = None,
    prior: Any = None,
    max_cells: int | None = None,
    dataset: str | None = None,
    scheduler: Any = None,
    title: str | None = None,
    noun: str | None = None,
    description: str | None = None,
    source: str | None = None,
    period: str | None = None,
) -> Release:
    """Turn points into a differentially private map or table, and charge the ledger.

    A budget, a privacy unit (``user`` or ``unit``) and an area (``bounds``, ``region`` or a
    layer of ``zones``) are required.

    Parameters
    ----------
    points
        A path, glob or URL, or a list of them; a pandas, geopandas, polars or dask frame; an
        Arrow table; or an array of shape (n, 2) with x first.
    epsilon, delta, mu
        The budget: ``epsilon`` alone, or for Gaussian noise ``mu`` or ``epsilon`` with ``delta``.
        Smaller is more private and noisier; ``epsilon=1`` is a common choice. With ``user``, a
        ``delta`` is used only if Gaussian noise is the more accurate.
    unit
        ``"row"`` protects each row. Use it only if no two rows come from the same person.
    user
        Instead of ``unit``: the column that identifies a person.
    max_points
        With ``user``: the most points that a person contributes. Chosen privately if left out.
    per
        With ``user`` and ``time``: protect a person per period, not for all time.
    count_column
        The column that says how many people a row stands for. To add up an amount, use ``value``.
    neighbours
        Hide whether someone is in the data, or one person's data against any other's.
    kept_only
        With ``user``: count only the points kept, without scaling up to all rows.
    bounds
        West, south, east and north of the area to publish, taken from a map and never from the
        data. ``"private"`` buys bounds with a tenth of the budget.
    region, exclude
        Public polygons, or a file of them: only points inside ``region`` and outside ``exclude``
        count.
    resolution
        The size of the finest cell in metres. About 1 if left out.
    depth
        Instead of ``resolution``: the bounds have ``2**depth`` finest cells a side.
    zones, zone_id
        For a table in place of a map: a public layer, or a file of one, and its column of ids; its
        extent is the default bounds. Or ``"h3:8"`` or ``"grid:250"``, over the bounds.
    within
        If ``zones`` holds points or lines: a row belongs to the nearest within this many metres.
    zone_column
        The column of zone ids, for rows that name their zone and need no coordinates.
    to_x, to_y, to_zone_column
        The other end of each trip, for a table of origins and destinations.
    value, value_range
        A numeric column whose sums and means are published, and its public range, to which it is
        clamped.
    count
        ``"people"`` counts distinct people in each zone. It needs ``user`` and ``zones``.
    x, y
        The columns of longitudes and latitudes, or eastings and northings. Found by name if left
        out.
    point
        Instead of ``x`` and ``y``: one column that holds both.
    point_order
        The order of bare pairs of numbers in ``point``.
    crs, input_crs
        The coordinate system of the bounds and the release, and that of the input if it differs:
        anything that pyproj reads.
    layer
        The layer, sheet or member of a zip archive to read.
    time
        The column of dates and times, for ``per`` and ``slices``.
    timezone
        With ``time``: the time zone in which days begin, such as ``"America/New_York"``.
    clock
        With ``time``: the column of times of day, if ``time`` holds only dates.
    input_timezone
        With ``time``: the time zone of times that have no offset, if it is not ``timezone``.
    bare_dates
        That a date with no time of day stands for 00:00.
    date_order
        With ``time``: how to read dates such as 01/02/24.
    time_format
        With ``time``: how its text is written, in strptime's notation.
    separator, encoding
        Of a text file. By default the header's separator, and UTF-8.
    line_breaks
        Whether quoted values in a text file can span lines.
    fields
        The number of values in each row of a text file with no header.
    short_rows, long_rows
        That ragged rows of a text file only lack their last values, or end in spare separators.
    decimal
        The decimal mark, to read counts such as 1,000.
    slice_by
        The column that holds each row's category.
    slices
        With ``slice_by``: the public list of categories. With ``time``: the cycles ``"hour"``,
        ``"weekday"`` or ``"month"``; periods, such as ``"day:2024-03-01..2024-03-31"``, one date
        or month, or a list of edges; or several crossed, such as ``"weekday,hour"``.
    time_slices
        With ``slice_by`` and ``time``: slices of time to cross the categories with.
    mechanism
        A name, or a configured object such as ``geodp.Quadtree(height=8)``.
    workload
        Public boxes or polygons like those that will be queried, or a file of them. ``auto`` takes
        only their typical size; for counts in known zones, use ``zones``.
    query_sizes
        Instead of ``workload``: the sides in metres of typical queries.
    prior
        Public data that shows where points tend to be: a raster, or points. It is not protected.
    max_cells
        The most cells in the release. About a million if left out.
    dataset
        The name under which the ledger records this spending. By default, the input's path.
    scheduler
        A dask.distributed client or a scheduler's address, or ``"threads"``, ``"processes"`` or
        ``"synchronous"``.
    title, noun, description, source, period
        Public words for the web map: its heading, what is counted (in the plural), a few
        sentences, who collected the data, and the time that it covers.

    Raises
    ------
    GeodpError
        For a mistake in the options or the input. Nothing is charged, except the first stage
        after a ``MisreadError``.

    Examples
    --------
    >>> import geodp
    >>> trips = geodp.sample.city_trips(50_000)
    >>> release = geodp.privatize(trips, bounds=geodp.sample.BOUNDS, epsilon=1, unit="row")
    >>> round(release.total, -4)
    50000.0
    """
    options = {name: value for name, value in locals().items() if name != "points"}
    release = build(points, Job.from_options(**options), ledger=Ledger())
    for message in build_warnings(release.manifest):
        warnings.warn(message, stacklevel=3)
    return release
