"""Answers as columns beside the user's own."""

import os
import warnings
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from geodp.domain.arrays import Floats
from geodp.domain.bounds import Bounds
from geodp.domain.errors import GeodpError
from geodp.location import local_copy, location
from geodp.release.queries.boxes import as_boxes

if TYPE_CHECKING:
    import geopandas


def with_columns(frame: Any, answers: dict[str, Any]) -> Any:
    """Add answers to a data frame. GIS formats ignore the case of names, so this does too."""
    for name in [name for name in frame.columns if str(name).lower() in answers]:
        taken = {str(column).lower() for column in frame.columns}
        spare = (f"{name}_{number}" for number in range(1, len(taken) + 1))
        frame = frame.rename(columns={name: next(n for n in spare if n.lower() not in taken)})
    return frame.assign(**answers)


def box_layer(boxes: Any, crs: str, table: Any = None) -> "geopandas.GeoDataFrame":
    """Boxes as a layer, with the columns of ``table`` or their own sides."""
    import geopandas
    import pandas
    import shapely

    boxes = as_boxes(boxes).reshape(-1, 4)
    table = pandas.DataFrame(boxes, columns=Bounds._fields) if table is None else table
    west, south, east, north = boxes.T
    outlines = shapely.box(west, south, east + 360 * (east < west), north)
    return geopandas.GeoDataFrame(table, geometry=outlines, crs=crs)


def read_boxes(source: str | os.PathLike[str]) -> tuple[Any, Floats]:
    """A CSV file's columns as they were typed, and its boxes.

    The separator is the one that parts the sides' names in the header. Unless that is a comma,
    the numbers may have decimal commas.
    """
    import pandas

    wanted = "It needs a header with west,south,east,north and a number in each on every row."
    path = location(source)
    try:
        with local_copy(path) as copy, warnings.catch_warnings():
            # pandas would drop the values past the last name, as after unquoted decimal commas.
            warnings.simplefilter("error", pandas.errors.ParserWarning)
            read = partial(pandas.read_csv, copy, dtype=str, keep_default_na=False, index_col=False)
            separator = max(",;\t|", key=lambda each: len(_sides(read(sep=each, nrows=0))))
            table = read(sep=separator)
        sides = table[_sides(table)]
        if separator != ",":
            sides = sides.replace(",", ".", regex=True)
        return table, np.array(sides, float).reshape(len(table), 4)
    except GeodpError:
        raise
    except OSError as error:
        raise GeodpError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise GeodpError(f"{path} is not text in UTF-8. Save it as CSV UTF-8.") from None
    except (ValueError, pandas.errors.ParserWarning):
        raise GeodpError(f"{path} is not a table of boxes. {wanted}") from None


def _sides(table: Any) -> list[str]:
    """The columns that are named for the sides of a box, in their order."""
    names = {name.strip().lower(): name for name in table.columns}
    return [names[side] for side in Bounds._fields if side in names]
