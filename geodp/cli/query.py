"""``geodp query``."""

import json as json_module
import logging
import math
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from geodp.accounting.estimand import noun, value_words
from geodp.api.query import Query
from geodp.atomic import check_writable, output_path
from geodp.cli.changes import change_sentences, change_table
from geodp.cli.info import bounds_words
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    import pandas

    from geodp.api.question import Question
    from geodp.api.release import Release
    from geodp.domain.manifest import Manifest

log = logging.getLogger("geodp")

_SHOWN_ROWS, _SHOWN_COLUMNS = 1000, 3


def query(
    release: str,
    /,
    *,
    options: Annotated[Query | None, Parameter(name="*")] = None,
    output: Annotated[str | None, Parameter(alias="-o")] = None,
    overwrite: bool = False,
    json: bool = False,
) -> None:
    """Count the points in a box, a circle or polygons, with the range that holds the true count.

    Queries read the release alone, so ask as many as you like: they cost no privacy.

        geodp query pickups.geodp --bbox -74.02 40.70 -73.97 40.76
        geodp query pickups.geodp --regions zones.geojson -o counts.gpkg
        geodp query march.geodp --since february.geodp --regions zones.geojson

    Parameters
    ----------
    release
        A file made by `geodp build`.
    output
        For a table of answers, the file to write: .gpkg, .geojson, .parquet, .shp, .fgb or .csv.
    overwrite
        Replace the output if it exists.
    json
        Print the answer as JSON: an object, or for a file a list of objects.
    """
    from geodp.api.question import Question
    from geodp.api.release import open_release

    asked = options or Query()
    if output is not None:
        if not asked.is_table:
            raise GeodpError(
                "-o goes with --regions, --boxes or --by-slice. To keep one answer, use --json."
            )
        asked.check_output(output_path(output))
        check_writable(output, overwrite)
    question = Question(asked, open_release(release))
    if not asked.is_table:
        _print_one(question, json)
        return
    answers = question.answers()
    _warn_if_outside(question.selection, answers["covered"])
    for line in _slice_lines(question):
        log.info("%s", line)
    for note in question.notes:
        log.warning("Note: %s", note)
    if output is not None:
        question.write(answers, output_path(output), overwrite)
        what = "changes" if question.before else "counts"
        log.info("Wrote %s %s to %s", f"{len(answers):,}", what, output_path(output))
    table = answers.drop(columns=answers.geometry.name)
    if json:
        _print_records(question, table)
    elif output is None:
        _print_many(question, table)


def _slice_lines(question: "Question") -> list[str]:
    from geodp.export.metadata import slice_lines

    return [*map(_printable, slice_lines(question.facts))]


def _print_one(question: "Question", json: bool) -> None:
    answer, asked, release = question.estimate(), question.query, question.selection
    if json:
        print(json_module.dumps(answer | question.facts))
    else:
        if question.before:
            print(change_sentences(answer, asked.level, noun(release.manifest)))
        else:
            print(_sentence(answer, asked.level, release.manifest))
        for line in (*_slice_lines(question), *question.notes):
            print(line)
    _warn_if_outside(release, [answer["covered"]])
    box, bounds = asked.bbox, release.lattice.bounds
    if box and box.west > box.east and 0 <= bounds.east - bounds.west < 180:
        log.warning("Note: west is above east, so this box goes round by the antimeridian.")


def _sentence(answer: dict[str, Any], level: float, manifest: "Manifest") -> str:
    from geodp.release.answer import remark

    if not answer["covered"]:
        return "Not covered: the release says nothing about this place."
    count, low, high = (_shown(answer[name]) for name in ("count", "low", "high"))
    what = noun(manifest) + " that start here" * manifest.flows
    verdict = f"Too fine to tell: up to {high}" if answer["too_fine"] else f"About {count}"
    text = f"{verdict} {what} ({level * 100:g}% interval: {low} to {high})"
    if manifest.value_range is not None:
        text += _value_lines(answer, manifest)
    if answer["covered"] < 1:
        text += f"\nThis place is {remark(answer['covered'])}, and only that part is counted."
    return text


def _value_lines(answer: dict[str, Any], manifest: "Manifest") -> str:
    text = ""
    for name in ("sum", "mean"):
        figure, low, high = (answer[name + end] for end in ("", "_low", "_high"))
        told = "too few to tell"
        if figure is not None:
            told = f"about {_value(figure)} ({_value(low)} to {_value(high)})"
        text += f"\n{name.capitalize()} of {manifest.value}: {told}"
    return f"{text}\n{value_words(manifest)}"


def _value(figure: float) -> str:
    return f"{figure:z,.0f}" if abs(figure) >= 1000 else f"{figure:z.4g}"


def _print_records(question: "Question", table: "pandas.DataFrame") -> None:
    from geodp.export.metadata import with_slices

    table = with_slices(table, question.facts)
    if (rows := question.facts.get("counted_rows")) and "counted_rows" not in table:
        table["counted_rows"] = rows
    # pandas would round numbers to ten decimals.
    known = table.notna() & ~table.isin([math.inf, -math.inf])
    records = table.astype(object).where(known, None).to_dict("records")
    print(json_module.dumps(records, default=_as_text))


def _print_many(question: "Question", table: "pandas.DataFrame") -> None:
    if table.empty:
        log.warning("Note: the file holds nothing to count in.")
        return
    first, names = table.head(_SHOWN_ROWS), list(table.columns.drop(list(question.columns)))
    names = names[:_SHOWN_COLUMNS] if not (question.query.bbox or question.query.circle) else []
    names += ["slice"] * question.query.by_slice
    if question.before:
        print(_printable(change_table(first, names, "rate" in question.columns)))
    else:
        print(_printable(_count_table(first, names, "sum" in question.columns)))
    if len(table) > len(first):
        log.info("%s more rows. Use -o FILE or --json to get all.", f"{len(table) - len(first):,}")


def _count_table(first: "pandas.DataFrame", names: list[str], valued: bool) -> str:
    from geodp.release.answer import VALUE_FIGURES, remark

    answers = ["count", "low", "high"]
    values = list(VALUE_FIGURES) * valued
    shown = first[names + answers + values]
    shown = shown.assign(count=first["count"].mask(first["too_fine"]))
    if any(remarks := list(map(remark, first["covered"], first["too_fine"]))):
        shown.insert(shown.shape[1], "", remarks, allow_duplicates=True)
    formatters = dict.fromkeys(answers, _shown) | dict.fromkeys(values, _value)
    return shown.to_string(formatters=formatters, index=not names, na_rep="-")


def _printable(text: str) -> str:
    """Attributes come from someone else's file, and a terminal acts on control characters."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _as_text(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _shown(count: float) -> str:
    return f"{count:z,.{0 if abs(count) >= 10 or count == 0 else 1}f}"


def _warn_if_outside(release: "Release", covered: Any) -> None:
    if len(covered) and not any(covered):
        log.warning(
            "Note: the release covers none of this. Its bounds, x first, are %s.",
            bounds_words(release.lattice),
        )
