"""``geodp inspect``."""

import json as json_module
import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from geodp.domain.job.reading import Reading

if TYPE_CHECKING:
    from geodp.evaluate.inspection import Cause, Inspection

_WIDTH = 92
_MARGIN = 12


def inspect(
    inputs: list[str],
    /,
    *,
    user: str | None = None,
    count_column: str | None = None,
    zone_column: str | None = None,
    json: bool = False,
    reading: Annotated[Reading | None, Parameter(name="*", group="Reading the input")] = None,
) -> None:
    """Show what geodp reads in a file, and the command to run next. NOT private.

    Run this before a build, since budget spent on a misread file cannot be refunded. It costs
    nothing, but its figures are exact: do not publish them, and do not take the bounds from them.

    Parameters
    ----------
    inputs
        Files, folders, globs or URLs: CSV, Parquet, GeoPackage, Shapefile, GeoJSON and more.
    user
        The column that identifies a person or vehicle, to show how many rows each has.
    count_column
        The column that says how many different people a row stands for.
    zone_column
        The column of zone ids, for rows that name their zone and have no coordinates.
    json
        Print the findings as JSON.
    """
    from geodp.evaluate.inspection import Columns, inspect_files

    found = inspect_files(
        inputs, reading or Reading(), Columns(user=user, count=count_column, zone=zone_column)
    )
    print(json_module.dumps(asdict(found)) if json else _report(found))


def _report(found: "Inspection") -> str:
    facts = [
        ("Files", f"{found.files:,}" if found.files > 1 else ""),
        ("Columns", ", ".join(found.columns)),
        ("Read", ", ".join(f"{role} from {name!r}" for role, name in found.read.items())),
        ("CRS", found.crs[:80]),
        ("Rows", f"{found.rows:,}, of which {found.usable_rows:,} usable"),
        *(("Unusable", _cause(cause)) for cause in found.unusable),
        ("Extent", _extent(found)),
        *_times(found),
        ("People", _people(found)),
        *(("Note", warning) for warning in found.warnings),
    ]
    return "\n".join(
        [
            "NOT PRIVATE: these figures are exact. Do not publish them.\n",
            *(_wrapped(name, text) for name, text in facts if text),
            _next_step(found),
        ]
    )


def _next_step(found: "Inspection") -> str:
    if not found.usable_rows:
        return "\nA build would spend budget and count nothing. Mend the above, and inspect again."
    if found.bounds is None:
        return (
            "\nNext, choose the budget (see `geodp explain`) and fill in the words in capitals.\n\n"
            f"  {_printable(found.command)}"
        )
    return (
        "\nNext, choose the budget (see `geodp explain`) and take the bounds from a map. The "
        "extent above\nwould reveal where the outermost people are.\n\n"
        f"  {_printable(found.command)}"
    )


def _cause(lost: "Cause") -> str:
    more = ", ..." if lost.rows > len(lost.where) else ""
    return f"{lost.rows:,}: {lost.cause} ({', '.join(lost.where)}{more})"


def _extent(found: "Inspection") -> str:
    if found.bounds is None:
        return ""
    return "longitude {0:.6f} to {2:.6f}, latitude {1:.6f} to {3:.6f}".format(*found.bounds)


def _times(found: "Inspection") -> list[tuple[str, str]]:
    if (times := found.times) is None:
        return []
    hours = (f"{hour:02}h:{rows:,}" for hour, rows in enumerate(times.by_hour) if rows)
    span = f"{times.first} to {times.last}, on the clock of {times.timezone}"
    return [("Times", span), ("By hour", "  ".join(hours))]


def _people(found: "Inspection") -> str:
    if (people := found.people) is None:
        return ""
    return (
        f"{people.count:,} by {people.column!r}. Rows per person: median {people.median_rows:,}, "
        f"99th percentile {people.rows_at_99_percent:,}, most {people.most_rows:,}"
    )


def _wrapped(name: str, text: str) -> str:
    lines = textwrap.wrap(_printable(text), _WIDTH - _MARGIN, break_on_hyphens=False)
    return name.ljust(_MARGIN) + f"\n{' ' * _MARGIN}".join(lines)


def _printable(text: str) -> str:
    """Escape what a terminal would obey, since names come from the file."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
