"""``geodp compare``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from geodp.cli.build import flat
from geodp.domain.job.options import Area, Protection, Slicing
from geodp.domain.job.reading import Reading
from geodp.domain.job.tables import Measuring, Zoning

Several = Annotated[list[str] | None, Parameter(consume_multiple=True)]


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What to compare.

    Parameters
    ----------
    mechanisms
        Names with commas between them, or `all`; see `geodp mechanisms`. If left out, `auto`
        and five spatial ones; with --zones, only `auto` beside the table.
    epsilon
        The budgets to try. 0.1,0.3,1 if left out.
    delta
        With --epsilon: use Gaussian noise.
    mu
        Instead of --epsilon: the Gaussian budgets to try.
    sizes
        The sides in metres of the squares to ask about. If left out, five that suit the bounds;
        with --zones, none.
    regions
        A file of polygons to ask about as well.
    trials
        The builds for each mechanism and budget. 3 if left out.
    workload
        A file of regions that mechanisms are told to expect, as in `geodp build`.
    query_sizes
        Instead of --workload: the sizes in metres that they are told to expect.
    prior
        Public data that shows where points tend to be, as in `geodp build`.
    max_cells
        The most cells in a release.
    """

    mechanisms: Annotated[Several, Parameter(alias="--mechanism")] = None
    epsilon: Several = None
    delta: float | None = None
    mu: Several = None
    sizes: Several = None
    regions: str | None = None
    trials: int = 3
    workload: str | None = None
    query_sizes: str | None = None
    prior: str | None = None
    max_cells: int | None = None


def compare(
    inputs: list[str],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")] = Path("comparison.html"),
    overwrite: bool = False,
    choices: Annotated[Choices | None, flat(1, "What to compare")] = None,
    protection: Annotated[Protection | None, flat(2, "Whom to protect (required)")] = None,
    area: Annotated[Area | None, flat(3, "Where to count (required)")] = None,
    zoning: Annotated[Zoning | None, flat(4, "Zones")] = None,
    measuring: Annotated[Measuring | None, flat(5, "Sums, means and visitors, on zones")] = None,
    slicing: Annotated[Slicing | None, flat(6, "Slices, on zones")] = None,
    reading: Annotated[Reading | None, flat(7, "Reading the input")] = None,
) -> None:
    """NOT private: compare mechanisms against exact counts, on public or synthetic data.

        geodp compare stand-in.csv --unit row --bounds -74.3 40.45 -73.65 40.95

    The report shows the exact data, and the ledger is not charged. Even a choice of mechanism
    made from it reveals something about the input, so do not run it on the data to be protected.

    Parameters
    ----------
    inputs
        Files, folders, globs or URLs, as for `geodp build`.
    output
        The report to write; comparison.html if left out. Its table goes beside it, as .csv.
    overwrite
        Replace an earlier report and table.
    """
    groups = (
        choices or Choices(),
        protection or Protection(),
        area or Area(),
        zoning or Zoning(),
        measuring or Measuring(),
        slicing or Slicing(),
        reading or Reading(),
    )
    from geodp.evaluate import comparison
    from geodp.evaluate.comparison.result import output_paths

    page, table = output_paths(output, overwrite)
    options = {name: value for group in groups for name, value in vars(group).items()}
    result = comparison.compare(inputs, **options)
    result.save(page, overwrite)
    print(f"{result}\nWrote {page} and {table}")
