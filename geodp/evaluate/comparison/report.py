"""A comparison as one HTML page, with no script and no other file."""

import base64
from html import escape
from pathlib import Path
from string import Template

import pandas as pd

from geodp.evaluate.comparison.charts import LOOKS, OTHERS, Look, chart
from geodp.evaluate.comparison.entries import FEWEST_FOR_A_MEAN, PLAIN_NOISE
from geodp.evaluate.comparison.maps import Gallery
from geodp.evaluate.comparison.result import WARNING, Comparison
from geodp.evaluate.comparison.workloads import SQUARES
from geodp.version import __version__

_COLUMNS = {
    "mechanism": ("Mechanism", "{}"),
    "budget": ("Budget", "{}"),
    "workload": ("Workload", "{}"),
    "reason": ("Reason", "{}"),
    "error": ("Error ÷ best", "{:.2f}"),
    "wins": ("Cases won", "{}"),
    "mean_count": ("Mean count", "{:,.1f}"),
    "rmse": ("RMSE", "{:,.2f}"),
    "rmse_sd": ("± between trials", "{:,.2f}"),
    "bias": ("Bias", "{:+,.2f}"),
    "coverage": ("Coverage", "{:.1%}"),
    "seconds": ("Seconds", "{:,.2f}"),
    "cells": ("Cells", "{:,.0f}"),
}
_SQUARES = f" Each size of query is {SQUARES:,} squares, half over a point and half anywhere."
_ZONES = (
    " “Table” is what --zones builds, and “plain noise” its noisy entries with none below 0. Means "
    f"are judged where there are at least {FEWEST_FOR_A_MEAN} rows."
)


def report(comparison: Comparison) -> str:
    table, gallery = comparison.table, comparison.gallery
    squares, budget = table.dropna(subset="metres"), "epsilon" if table["mu"].isna().all() else "mu"
    looks = dict(zip(comparison.ranking.index, LOOKS, strict=False))
    legend = _legend(looks, table["mechanism"].nunique() - len(looks))

    def charts(y: str, by_size: bool) -> str:
        rows, x, panel = (squares, "metres", "budget") if by_size else (table, budget, "workload")
        images = (
            _image(chart(part, x, y, str(title), looks), "svg+xml", f"{y} against {x}: {title}")
            for title, part in rows.groupby(panel, sort=False)
        )
        return f'<div>{legend}<div class="charts">{"".join(images)}</div></div>'

    refusals, sized = pd.DataFrame(comparison.refusals), len(squares) > 0
    winners = comparison.winners.rename_axis(index="Workload", columns=None).reset_index()
    return Template(Path(__file__).with_name("report.html").read_text("utf-8")).substitute(
        warning=WARNING,
        setting=escape(comparison.setting),
        trials=table["trials"].iloc[0],
        workloads=_SQUARES * sized + _ZONES * (PLAIN_NOISE in set(table["mechanism"])),
        ranking=_table(comparison.ranking.reset_index()),
        winners=_html(winners, "words"),
        refusals=f"<h2>Refused</h2>{_table(refusals, 'words')}" if len(refusals) else "",
        by_budget=charts("rmse", False),
        by_size=f"<h2>Error against query size</h2>{charts('rmse', True)}" if sized else "",
        bias=charts("bias", sized),
        coverage=charts("coverage", sized),
        maps=_maps(gallery) if gallery else "",
        results=_table(table),
        version=__version__,
    )


def _legend(looks: dict[str, Look], others: int) -> str:
    entries = looks | ({f"{others} more, ranked lower": OTHERS} if others else {})
    items = (
        f'<li><span style="color:{look.colour}">{look.symbol}</span> {escape(name)}</li>'
        for name, look in entries.items()
    )
    return f'<ul class="legend">{"".join(items)}</ul>'


def _table(frame: pd.DataFrame, kind: str = "figures") -> str:
    columns = {
        title: frame[name].map(text.format, na_action="ignore")
        for name, (title, text) in _COLUMNS.items()
        if name in frame
    }
    return _html(pd.DataFrame(columns), kind)


def _html(frame: pd.DataFrame, kind: str) -> str:
    with pd.option_context("display.max_colwidth", None):
        table = frame.to_html(index=False, border=0, na_rep="", justify="inherit")
    return f'<div class="{kind}" tabindex="0">{table}</div>'


def _maps(gallery: Gallery) -> str:
    swatches = "".join(
        f'<span style="border-color:{colour}">{label}</span>'
        for colour, label in zip(gallery.scale.colours, gallery.scale.labels, strict=True)
    )
    figures = "".join(
        f"<figure>{_image(png, 'png', name)}<figcaption>{escape(name)}</figcaption></figure>"
        for name, png in {"Exact counts": gallery.truth, **gallery.releases}.items()
    )
    return (
        f"<h2>Maps at {gallery.budget}</h2>"
        "<p>One trial each, with the noise left in. Blue marks negative estimates.</p>"
        f'<p class="scale">{swatches} points per km²</p><div class="maps">{figures}</div>'
    )


def _image(content: bytes, kind: str, description: str) -> str:
    data = base64.b64encode(content).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{data}">'
