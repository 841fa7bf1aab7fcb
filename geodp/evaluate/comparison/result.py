"""The outcome of a comparison, and its files."""

import html
import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from geodp.atomic import atomic_output, check_writable, output_path
from geodp.domain.errors import GeodpError
from geodp.evaluate.comparison.maps import Gallery
from geodp.location import Location

WARNING = (
    "NOT private: these results come from exact counts. Share them only if the data is public "
    "or synthetic."
)
_CSV_START = b"mechanism,epsilon,delta,mu,workload,"


class Refusal(NamedTuple):
    """A job that a mechanism would not do."""

    mechanism: str
    budget: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """How mechanisms did. NOT private.

    Attributes
    ----------
    table
        One row for each mechanism, budget and workload, as in the CSV file.
    """

    table: pd.DataFrame
    refusals: list[Refusal]
    setting: str
    gallery: Gallery | None

    @property
    def ranking(self) -> pd.DataFrame:
        """One row for each mechanism, best first.

        ``error`` is its RMSE over the lowest of any mechanism, as a geometric mean over budgets
        and workloads; ``wins`` counts the cases in which its own was the lowest.
        """
        table = self.table.assign(rmse=self.table["rmse"].clip(lower=1e-9))
        best = table.groupby(["budget", "workload"])["rmse"].transform("min")
        table = table.assign(error=np.log(table["rmse"] / best), wins=table["rmse"] == best)
        ranking = table.groupby("mechanism", sort=False).agg(
            error=("error", "mean"),
            wins=("wins", "sum"),
            coverage=("coverage", "mean"),
            seconds=("seconds", "mean"),
            cells=("cells", "mean"),
        )
        return ranking.assign(error=np.exp(ranking["error"])).sort_values("error")

    @property
    def winners(self) -> pd.DataFrame:
        """The mechanism with the lowest RMSE, by workload and budget, and its lead on the next."""

        def winner(case: pd.DataFrame) -> str:
            best = case.nsmallest(2, "rmse")
            name, (rmse, *others) = best["mechanism"].iloc[0], best["rmse"].clip(lower=1e-9)
            return f"{name} ({others[0] / rmse:.2f}x)" if others else name

        cases = self.table.groupby(["workload", "budget"], sort=False)[["mechanism", "rmse"]]
        return cases.apply(winner).unstack(sort=False)

    def html(self) -> str:
        """The report, as one page that needs no other file."""
        from geodp.evaluate.comparison.report import report

        return report(self)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the report to an .html file, and the table beside it as .csv."""
        page, scores = output_paths(path, overwrite)
        with atomic_output(page, overwrite) as draft:
            draft.write_text(self.html(), "utf-8")
            # "ε" would be garbled in Excel, and the columns epsilon, delta and mu say the same.
            table = self.table.drop(columns="budget")
            table.to_csv(draft.with_name(scores.name), index=False, float_format="%.6g")

    def __repr__(self) -> str:
        formats = {
            "error": "{:.2f}x",
            "coverage": "{:.1%}",
            "seconds": "{:.2f}",
            "cells": "{:,.0f}",
        }
        ranking = self.ranking.rename_axis(None).to_string(
            formatters={name: text.format for name, text in formats.items()}
        )
        refused = [f"{name} refused {budget}: {reason}" for name, budget, reason in self.refusals]
        return "\n".join([ranking, *refused, WARNING])

    def _repr_html_(self) -> str:
        page = html.escape(self.html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:48rem;border:0"></iframe>'


def output_paths(path: str | os.PathLike[str], overwrite: bool) -> tuple[Location, Location]:
    """The report's and the table's paths, if both may be written."""
    page = output_path(path)
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise GeodpError(f"The report is a web page. Name a file such as report.html, not {page}.")
    scores = page.with_suffix(".csv")
    # The table's name is derived from the report's, so it could be that of the input.
    if scores.exists() and not _is_table(scores):
        raise GeodpError(
            f"The table would replace {scores}, which compare did not write. Choose another name "
            "for the report."
        )
    for output in (page, scores):
        check_writable(output, overwrite)
    return page, scores


def _is_table(path: Location) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_CSV_START)) == _CSV_START
