"""``geodp build``."""

import logging
from typing import Annotated

from cyclopts import Group, Parameter

from geodp.atomic import check_writable, output_path
from geodp.domain.about import About
from geodp.domain.budget import Budget
from geodp.domain.errors import GeodpError
from geodp.domain.job import Job
from geodp.domain.job.options import Area, Method, Protection, Running, Slicing
from geodp.domain.job.reading import Reading
from geodp.domain.job.tables import Measuring, Zoning
from geodp.location import Location


def flat(order: int, title: str) -> Parameter:
    """Show a group of options under a heading, with no prefix on their names."""
    return Parameter(name="*", group=Group(title, sort_key=order))


def build(
    inputs: list[str],
    /,
    *,
    output: Annotated[str, Parameter(alias="-o")],
    overwrite: bool = False,
    budget: Annotated[Budget | None, flat(1, "The budget (required)")] = None,
    protection: Annotated[Protection | None, flat(2, "Whom to protect (required)")] = None,
    area: Annotated[Area | None, flat(3, "Where to count (required)")] = None,
    zoning: Annotated[Zoning | None, flat(4, "Zones")] = None,
    measuring: Annotated[Measuring | None, flat(5, "Sums, means and visitors")] = None,
    reading: Annotated[Reading | None, flat(6, "Reading the input")] = None,
    slicing: Annotated[Slicing | None, flat(7, "Slices")] = None,
    method: Annotated[Method | None, flat(8, "Accuracy")] = None,
    running: Annotated[Running | None, flat(9, "Ledger and cluster")] = None,
    about: Annotated[About | None, flat(10, "Words for the web map")] = None,
) -> None:
    """Turn points into a private release, which anyone may then query, export and serve.

    Three choices are yours alone: the budget, whom to protect, and the bounds.

        geodp build trips.csv -o pickups.geodp --epsilon 1 --user person \\
            --bounds -74.3 40.45 -73.65 40.95

    Each build spends budget again, even on the same file, so build once and keep the release.

    Parameters
    ----------
    inputs
        Files, folders, globs or URLs: CSV, Parquet, GeoPackage, Shapefile, GeoJSON and more.
    output
        The release file to write, such as pickups.geodp or s3://bucket/pickups.geodp.
    overwrite
        Replace the .geodp file if it exists.
    """
    job = Job(
        budget=budget or Budget(),
        protection=protection or Protection(),
        area=area or Area(),
        reading=reading or Reading(),
        slicing=slicing or Slicing(),
        method=method or Method(),
        running=running or Running(),
        about=about or About(),
        zoning=zoning or Zoning(),
        measuring=measuring or Measuring(),
    )
    from geodp.accounting.ledger import Ledger
    from geodp.builder import build_warnings, pipeline
    from geodp.builder.rescue import rescuing
    from geodp.cli.info import summary

    place = output_path(output)
    _check_output(place, overwrite)
    release = pipeline.build(inputs, job, ledger=Ledger(), progress=True)
    with rescuing(release):
        release.save(place, overwrite)
    print(f"Wrote {place}\n{summary(release)}")
    for message in build_warnings(release.manifest):
        logging.getLogger("geodp").warning("Warning: %s", message)


def _check_output(output: Location, overwrite: bool) -> None:
    from geodp.export.destination import is_release
    from geodp.export.options import ENDINGS

    if output.is_dir() or (
        output.exists() and output.suffix != ".geodp" and not is_release(output)
    ):
        raise GeodpError(f"{output} exists and is no .geodp file. Name a new file to write.")
    if output.suffix.lower() in ENDINGS:
        raise GeodpError(
            f"A build writes a release, not a {output.suffix} file. Name it {output.stem}.geodp, "
            f"then make {output.name} from it with `geodp export`."
        )
    check_writable(output, overwrite)
