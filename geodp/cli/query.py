"""``geodp query``."""

import json as json_module
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from geodp.atomic import check_writable, output_path
from geodp.cli.info import bounds_words
from geodp.domain.bounds import parse_bounds
from geodp.domain.errors import GeodpError

if TYPE_CHECKING:
    import pandas

    from geodp.api.release import Release

log = logging.getLogger("geodp")

_SHOWN_ROWS, _SHOWN_COLUMNS = 1000, 3


def query(
    release: Path,
    /,
    *,
    bbox: str | None = None,
    circle: str | None = None,
    regions: Path | None = None,
    boxes: Path | None = None,
    layer: str | None = None,
    slices: str | None = None,
    level: float = 0.95,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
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
    bbox
        WEST SOUTH EAST NORTH, in the release's CRS. West above east crosses the antimeridian.
    circle
        X Y METRES: a centre in the release's CRS, and a radius on the ground.
    regions
        A file of polygons in any CRS. Each keeps its attributes, and gains count, low and high.
    boxes
        A CSV file with the columns west, south, east and north. Other columns are kept.
    layer
        The layer of --regions to read, if it has several.
    slices
        The slices to add up, such as 07,08,09. All of them if left out.
    level
        The probability that the true count is between low and high. 0.95 if left out.
    output
        With --regions or --boxes, the file to write: .gpkg, .geojson, .parquet, .shp, .fgb or .csv.
    overwrite
        Replace the output if it exists.
    json
        Print count, low and high as JSON: an object, or for a file a list of objects.
    """
    from geodp.api.release import open_release

    if sum(option is not None for option in (bbox, circle, regions, boxes)) != 1:
        raise GeodpError(
            "Say where to count with exactly one of --bbox WEST SOUTH EAST NORTH, "
            "--circle X Y METRES, --regions FILE and --boxes FILE."
        )
    if layer is not None and regions is None:
        raise GeodpError("--layer names a layer of --regions. Add that, or leave it out.")
    if output is not None:
        output = output_path(output)
        _check_output(output, overwrite, regions or boxes)
    opened = open_release(release)
    if slices is not None:
        opened = opened.select(slices)
    if bbox is not None or circle is not None:
        place = parse_bounds(bbox, "--bbox") if circle is None else opened.circles(*_circle(circle))
        _print_one(opened, place, level, json)
        return
    from geodp.geometry.regions import read_layer
    from geodp.release.queries.columns import answer_boxes

    if boxes is not None:
        answers = answer_boxes(opened.content, boxes, level)
    else:
        answers = opened.query(read_layer(regions, layer), level)
    _warn_if_outside(opened, answers["count"], answers["high"])
    if output is not None:
        _write(opened, answers, output, overwrite)
    if json or output is None:
        _print_many(answers.drop(columns=answers.geometry.name), json)


def _circle(text: str) -> tuple[float, float, float]:
    try:
        x, y, metres = map(float, text.replace(",", " ").replace("−", "-").split())
    except ValueError:
        raise GeodpError(
            f"--circle takes three numbers, x y metres, such as -73.98 40.75 500, not {text!r}."
        ) from None
    return x, y, metres


def _check_output(output: Path, overwrite: bool, source: Path | None) -> None:
    from geodp.export.layers.writing import check_format

    if source is None:
        raise GeodpError("-o goes with --regions or --boxes. To keep one answer, use --json.")
    if output.resolve() == Path(os.path.expanduser(source)).resolve():
        raise GeodpError(f"Writing to {output} would replace the regions. Name a new file.")
    check_format(output)
    check_writable(output, overwrite)


def _write(release: "Release", answers: "pandas.DataFrame", output: Path, overwrite: bool) -> None:
    from geodp.export.layers.writing import describe, write_layer

    write_layer(answers, output, overwrite, describe(release.manifest))
    log.info("Wrote %s counts to %s", f"{len(answers):,}", output)


def _print_one(release: "Release", place: Any, level: float, json: bool) -> None:
    count, low, high = release.estimate(place, level)
    if json:
        print(json_module.dumps({"count": count, "low": low, "high": high}))
    else:
        ends = f"{_shown(low)} to {_shown(high)}"
        print(f"About {_shown(count)} points ({level * 100:g}% interval: {ends})")
    _warn_if_outside(release, [count], [high])
    if (
        isinstance(place, tuple)
        and place[0] > place[2]
        and 0 <= release.lattice.bounds.east - release.lattice.bounds.west < 180
    ):
        log.warning("Note: west is above east, so this box goes round by the antimeridian.")


def _print_many(table: "pandas.DataFrame", json: bool) -> None:
    if json:
        print(table.to_json(orient="records", date_format="iso", default_handler=str))
        return
    if table.empty:
        log.warning("Note: the file holds nothing to count in.")
        return
    answers = ["count", "low", "high"]
    names = list(table.columns.drop(answers)[:_SHOWN_COLUMNS])
    shown = table[names + answers].head(_SHOWN_ROWS)
    text = shown.to_string(formatters=dict.fromkeys(answers, _shown), index=not names)
    # Attributes come from someone else's file, and a terminal acts on control characters.
    print("".join(c if c.isprintable() or c == "\n" else " " for c in text))
    if len(table) > len(shown):
        log.info("%s more rows. Use -o FILE or --json to get all.", f"{len(table) - len(shown):,}")


def _shown(count: float) -> str:
    return f"{count:z,.{0 if abs(count) >= 10 else 1}f}"


def _warn_if_outside(release: "Release", counts: Any, highs: Any) -> None:
    if len(counts) and not any(counts) and max(highs) < 1e-6:
        log.warning(
            "Note: the release covers none of this. Its bounds, x first, are %s.",
            bounds_words(release.lattice),
        )
