"""``geodp query``."""

import json as json_module
import logging
import math
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from geodp.accounting.estimand import counted_fields, counted_words, noun, value_words
from geodp.api.query import Query
from geodp.atomic import check_writable, output_path
from geodp.cli.info import bounds_words
from geodp.domain.errors import GeodpError
from geodp.location import Location

if TYPE_CHECKING:
    import pandas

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

    Parameters
    ----------
    release
        A file made by `geodp build`.
    output
        With --regions or --boxes, the file to write: .gpkg, .geojson, .parquet, .shp, .fgb or .csv.
    overwrite
        Replace the output if it exists.
    json
        Print the answer as JSON: an object, or for a file a list of objects.
    """
    from geodp.api.release import open_release

    asked = options or Query()
    if output is not None:
        if asked.file is None:
            raise GeodpError("-o goes with --regions or --boxes. To keep one answer, use --json.")
        asked.check_output(output_path(output))
        check_writable(output, overwrite)
    selection = asked.selection(open_release(release))
    if asked.file is None:
        _print_one(selection, asked, json)
        return
    answers = asked.answers(selection)
    _warn_if_outside(selection, answers["covered"])
    if words := counted_words(selection.manifest):
        log.warning("Note: %s", words)
    if output is not None:
        _write(selection, answers, output_path(output), overwrite)
    if json or output is None:
        table = answers.drop(columns=answers.geometry.name)
        if json and (rows := selection.manifest.counted_rows) and "counted_rows" not in table:
            table["counted_rows"] = rows
        _print_many(table, json, selection.manifest.value_range is not None)


def _write(
    release: "Release", answers: "pandas.DataFrame", output: Location, overwrite: bool
) -> None:
    from geodp.export.layers.writing import write_layer
    from geodp.export.metadata import file_metadata

    write_layer(answers, output, overwrite, file_metadata(release.manifest))
    log.info("Wrote %s counts to %s", f"{len(answers):,}", output)


def _print_one(release: "Release", asked: Query, json: bool) -> None:
    answer = asked.estimate(release)
    if json:
        print(json_module.dumps(answer | counted_fields(release.manifest)))
    else:
        print(_sentence(answer, asked.level, release.manifest))
        if words := counted_words(release.manifest):
            print(words)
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
    text = f"About {count} {what} ({level * 100:g}% interval: {low} to {high})"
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


def _print_many(table: "pandas.DataFrame", json: bool, valued: bool) -> None:
    if json:
        # pandas would round numbers to ten decimals.
        known = table.notna() & ~table.isin([math.inf, -math.inf])
        records = table.astype(object).where(known, None).to_dict("records")
        print(json_module.dumps(records, default=_as_text))
        return
    if table.empty:
        log.warning("Note: the file holds nothing to count in.")
        return
    from geodp.release.answer import VALUE_FIGURES, Answer, remark

    answers, first = ["count", "low", "high"], table.head(_SHOWN_ROWS)
    values = list(VALUE_FIGURES) * valued
    names = list(table.columns.drop([*Answer._fields, *values])[:_SHOWN_COLUMNS])
    shown = first[names + answers + values]
    if any(remarks := list(map(remark, first["covered"]))):
        shown.insert(shown.shape[1], "", remarks, allow_duplicates=True)
    formatters = dict.fromkeys(answers, _shown) | dict.fromkeys(values, _value)
    text = shown.to_string(formatters=formatters, index=not names, na_rep="-")
    # Attributes come from someone else's file, and a terminal acts on control characters.
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text))
    if len(table) > len(shown):
        log.info("%s more rows. Use -o FILE or --json to get all.", f"{len(table) - len(shown):,}")


def _as_text(value: Any) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _shown(count: float) -> str:
    return f"{count:z,.{0 if abs(count) >= 10 else 1}f}"


def _warn_if_outside(release: "Release", covered: Any) -> None:
    if len(covered) and not any(covered):
        log.warning(
            "Note: the release covers none of this. Its bounds, x first, are %s.",
            bounds_words(release.lattice),
        )
