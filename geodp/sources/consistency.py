"""Checks that the files of one input fit the job and each other, from headers and metadata."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations

from geodp.domain.errors import GeodpError
from geodp.sources.layout import Layout
from geodp.sources.names import qualifiers
from geodp.sources.table import Page, Table


def check_time_of_day(table: Table, layout: Layout) -> None:
    """Refuse slices that cut days, if the time column's type or format has only dates."""
    reading = layout.reading
    if not layout.hourly or reading.clock is not None or reading.bare_dates is not None:
        return
    pattern = reading.time_format or "%s"
    if layout.positions.get("time") in table.dates or not re.search("%[HITRs]", pattern):
        raise GeodpError(
            f"The slices need a time of day, and {reading.time!r} (--time) in {table.name} holds "
            "only dates. Name the column of times of day with --clock, or slice by whole days."
        )


def check_same_coordinates(
    tables: Sequence[Table], layouts: Sequence[Layout], named: Mapping[str, str]
) -> None:
    """Refuse files whose coordinates, found by name, stand for different things."""
    if named.keys() & {"x", "point", "zone"}:
        return
    names = dict.fromkeys(
        table.columns[at]
        for table, layout in zip(tables, layouts, strict=True)
        for role, at in layout.positions.items()
        if role in ("x", "point")
    )
    for one, other in combinations(names, 2):
        if qualifiers(one) - qualifiers(other) and qualifiers(other) - qualifiers(one):
            raise GeodpError(
                f"The files have different coordinate columns, such as {one[:80]!r} and "
                f"{other[:80]!r}. Read one kind at a time or, if the columns were only renamed, "
                "give each name to --x and --y, as in 'old|new'."
            )


def check_all_pages(tables: Sequence[Table]) -> None:
    """Refuse pages of a web service's answer that say that others are missing."""
    pages = [table.page or Page(has_next=False) for table in tables]
    matched = max((page.matched or 0 for page in pages), default=0)
    if matched and all(page.returned is not None for page in pages):
        is_partial = sum(page.returned or 0 for page in pages) < matched
    else:
        is_partial = bool(pages) and all(page.has_next for page in pages)
    if is_partial:
        raise GeodpError(
            "The input says that it is only part of a web service's answer (exceededTransferLimit, "
            "numberMatched or a link to the next page). Pass every page, or download the whole "
            "layer, as ogr2ogr does."
        )
